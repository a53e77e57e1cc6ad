"""The review page, for a browser on this machine. It calls the same API as the commands."""
