"""ccgm's store: logs of events, a folder for each project."""
