"""Failures that a user can act on."""


class DreamingError(Exception):
    """The message gives the cause, the state things are in, and the next step."""


class BusyError(DreamingError):
    """Another process is writing. Trying again later is enough."""
