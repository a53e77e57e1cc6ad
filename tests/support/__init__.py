"""What the tests share: a throwaway machine, writers of each format, and stand-ins for paid models."""
