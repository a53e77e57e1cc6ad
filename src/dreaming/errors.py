"""The failures that a user can act on, and the wording of every other exception."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dreaming.records.changes import Run


class DreamingError(Exception):
    """A failure whose message gives the cause, the state that things are in, and the next step."""


class BusyError(DreamingError):
    """Another process is writing. Trying again later is enough."""


class LedgerError(DreamingError):
    """The ledger cannot be used."""


class DamageError(LedgerError):
    """Something in the ledger could not be read."""


class IncompleteError(DreamingError):
    """A run ended early: a model, a project or a write failed, or a cap was reached.

    `run` holds what did succeed, which is also in the ledger. `paused` is true if only a cap stopped it.
    """

    def __init__(self, run: "Run") -> None:
        super().__init__(run)
        self.run = run
        self.paused = all(failure.code == "cap" for failure in run.failures)

    def __str__(self) -> str:
        return "\n".join(failure.message for failure in self.run.failures)


def stale_plan_error(path: str) -> DreamingError:
    """Return the error to raise for a file that has changed since an edit to it was planned."""
    return DreamingError(f'{path} changed since this plan was made. Nothing was written. Run "dreaming run" again.')


def describe_error(error: BaseException) -> str:
    """Return what to tell the user about an exception of any kind."""
    if isinstance(error, DreamingError):
        return str(error)
    if isinstance(error, OSError):
        return f"Could not use {error.filename or 'a file'}: {error.strerror}. Check it and try again."
    if isinstance(error, MemoryError):
        return (
            "The system ran out of RAM. What was finished is kept. Close other programs and run again, "
            "or read fewer transcripts at a time with --project or --transcripts."
        )
    if isinstance(error, KeyboardInterrupt | SystemExit):
        return "It was interrupted. Run again."
    return f"It met a fault in dreaming itself ({type(error).__name__}). Upgrade dreaming, or report this."
