"""Where a command collects what went wrong along the way, to report it at the end."""

from collections.abc import Iterable

from dreaming.records.calls import Failure


class Diagnostics:
    """The problems that did not stop a command."""

    def __init__(self) -> None:
        self.warnings: list[str] = []
        self.failures: list[Failure] = []  # Of single projects, in a command that covers them all.
        self.drift: list[str] = []  # Signs that an agent has changed the format of its transcripts.

    def warn(self, message: str) -> None:
        """Add a warning, unless it has been given already."""
        if message not in self.warnings:
            self.warnings.append(message)

    def warn_all(self, messages: Iterable[str]) -> None:
        """Add each of these warnings."""
        for message in messages:
            self.warn(message)

    def messages(self) -> tuple[str, ...]:
        """Return the warnings and then the failures, for a result that has one list for both."""
        return (*self.warnings, *(failure.message for failure in self.failures))
