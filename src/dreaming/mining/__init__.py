"""Finding the signals in a project's sessions: the places where a lesson may be."""
