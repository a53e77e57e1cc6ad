"""mhlavac's deep store of one subagent."""
