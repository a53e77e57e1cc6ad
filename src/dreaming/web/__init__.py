"""The review page: a door to the same API as the commands, for a browser on this machine."""
