"""What `dreaming slim` proposes for the instruction files."""

from msgspec import Struct


class Cut(Struct, frozen=True, kw_only=True):
    """The removal of one section's text from an instruction file. The section's heading stays.

    A cut names its section and does not hold the text, which may have a secret in it. Paths start at the
    project's root.
    """

    headings: tuple[str, ...] = ()  # The section's own heading, after each heading that the section is under.
    occurrence: int = 0  # How many earlier sections of the file have the same headings.
    leaves: str = ""  # What stands under the heading afterwards.

    # For a move.
    to: str = ""  # The file that takes the section.
    paths: tuple[str, ...] = ()  # If that is a rules file, the globs for which agents load it.
    importers: tuple[str, ...] = ()  # New files that import it, for the agents that look for another name.

    # For a section that a model has condensed or dropped.
    digest: str = ""  # Of the text that the model read.
    drops: tuple[str, ...] = ()  # Each fact that goes.

    # For a file that is a copy. Its cut has no headings: the copied text gives way to an import.
    original: str = ""

    # What the history shows.
    needed_in: int | None = None  # How many past sessions would still have loaded the text. None is unknown.
    saves: int = 0  # Tokens in the average session, after allowing for those sessions.


class LoadedFile(Struct, frozen=True):
    """An instruction file that goes into every session, and its size in tokens."""

    path: str
    before: int
    after: int  # Once every open change of `slim` is applied.
