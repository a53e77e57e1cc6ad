"""The rules by which an agent finds its instruction files. `stores/agent_files.py` applies them to a project."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping


class Loading:
    """Which instruction files an agent loads. Each agent's file overrides what applies to it."""

    main_file = ""  # The file at a project's root that its makers tell people to write.

    # Names and globs, from the project's root and from each subfolder that it works in.
    files: tuple[str, ...] = ()
    fallback_files: tuple[str, ...] = ()  # Hidden by any of the `files` that is no glob.
    falls_back_per_folder = False  # Each folder gives one file at most, and hides nothing in another.
    borrowed_files: tuple[str, ...] = ()  # Other agents' files. They count only where this one has sessions.
    added_files: tuple[str, ...] = ()  # From the project's root, by the user's settings.
    scoped_rules_folder = ""  # Where a file with `paths:` in its frontmatter is loaded only for work on those paths.
    reads_above_the_project = False
    inherited_files: tuple[str, ...] = ()  # Of the main checkout, which a worktree inside that loads too.

    # From its own folder, or from home with "~/". It loads these in every project.
    user_files: tuple[str, ...] = ()
    user_fallback_files: tuple[str, ...] = ()

    import_depth = 0  # How far it follows "@path" from file to file.
    imports_from_outside = False  # A project's file may import one that is not in the project.
    files_without_imports: tuple[str, ...] = ()

    byte_limit = 0  # For the project's files together, if it has one.
    byte_limit_setting = ""

    # The files of its settings that can change these rules: from its own folder, and from the project's root.
    user_settings: tuple[str, ...] = ()
    project_settings: tuple[str, ...] = ()

    def apply_settings(self, settings: Mapping[str, object]) -> None:
        """Change the rules as one of those files says."""

    def is_conditional(self, path: str, frontmatter: Mapping[str, str]) -> bool:
        """Return whether a file is loaded only for some work, by its frontmatter. The keys are in lower case."""
        return False


def is_narrow(globs: str | None) -> bool:
    """Return whether a rule file's list of globs confines it to some files."""
    return bool(globs) and globs != "**"


def names_in(value: object) -> tuple[str, ...]:
    """Return the names in a setting that is one name or a list of them."""
    if isinstance(value, str):
        return (value,)
    if isinstance(value, list):
        return tuple(name for name in value if isinstance(name, str))
    return ()
