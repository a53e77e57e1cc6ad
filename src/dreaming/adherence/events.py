"""The things that an agent does, as checks see them. One tool call may be several events."""

import posixpath
import re
from functools import lru_cache

from dreaming.text import shell, shell_parser

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from collections.abc import Sequence

_READERS = ("cat", "head", "tail", "less", "more", "bat", "nl", "sed", "awk", "grep", "rg")
_PROSE_EXTENSIONS = (".md", ".mdx", ".txt", ".rst", ".adoc")
# A line that is only a comment, as in "// Later" or "# Later", or else what a formatter may add or take away.
_COMMENT_OR_LAYOUT = r"(?m)^[ \t]*(?://|# |\{?/\*|\* |\*/|<!--).*|[\s,;]"
_SKILL_TOOLS = ("skill", "slashcommand", "activate_skill")  # In lower case.
# Where such a tool's arguments name the skill: {"skill": "review"}.
_SKILL_ARGUMENT = r'"(?:skill|name|command)": ?"/?([^"\s]+)'
# A worktree inside the repository: ".claude/worktrees/coupons/".
WORKTREE_PREFIX = r"^(?:\.claude/worktrees|\.worktrees)/[^/]+/?"
# A sign that a command line may write a file: a redirect that is not to a descriptor or a device, `sed -i` or `tee`.
MAY_WRITE = r">\s*(?!/dev/)[^&\s]|\bsed\b.* -i|\btee\b"


class ToolEvent:
    """One command, one edit or read of a file, one use of a skill, or one call of any other tool."""

    def __init__(self, kind: str, name: str, text: str | None = "", *, branch: str = "") -> None:
        self.kind = kind  # "command", "edit", "read", "skill" or "tool".
        self.name = name  # A command's program, a path from the project's root, or the name of a skill or a tool.
        self.text = text  # What a pattern's `text` looks at, or None if that is not known.
        self.branch = branch  # Empty if it is not known.
        self.removed = ""  # The lines that an edit removes or changes.
        self.is_new = False  # An edit creates its file.
        self.folder = ""  # Where a command runs, from the project's root. Outside the project, it is absolute.
        self.line = ""  # The whole command line that a command is part of.
        # A command's words as typed, and then without each wrapper in turn: `sudo make`, `make`.
        self.spellings: list[list[str]] = []

    def describe(self) -> str:
        """Return the event in a few words, such as "git commit -m …" or "edit src/app.py"."""
        if self.kind == "command":
            return " ".join(shell.without_messages(self.spellings[0]))
        return f"{self.kind} {self.name}"

    @property
    def is_cosmetic(self) -> bool:
        """Whether it is an edit of code that changes only its layout or its comments."""
        if self.kind != "edit" or self.text is None or self.is_new or self.name.endswith(_PROSE_EXTENSIONS):
            return False
        return bool(self.text or self.removed) and _only_code(self.text) == _only_code(self.removed)

    @property
    def is_elsewhere(self) -> bool:
        """Whether it is a command that runs outside the project."""
        return is_outside(self.folder)


@lru_cache(maxsize=16384)
def _only_code(text: str) -> str:
    return re.sub(_COMMENT_OR_LAYOUT, "", text)


def is_outside(path: str) -> bool:
    """Return whether a path that `project_path` gave is outside the project, or is not known."""
    return path.startswith(("/", "~", "$")) or path[1:3] == ":/"


@lru_cache(maxsize=4096)
def project_path(path: str, checkouts: tuple[str, ...]) -> str:
    """Return a path from the project's root, whichever checkout it is in. A path outside them all stays absolute."""
    path = posixpath.normpath(path.replace("\\", "/"))
    for checkout in checkouts:
        top = checkout.replace("\\", "/").rstrip("/")
        if top and f"{path}/".startswith(f"{top}/"):
            return re.sub(WORKTREE_PREFIX, "", path[len(top) + 1 :]) or "."
    return path


def edit_event(path: str, added: str | None, removed: str, *, is_new: bool, branch: str) -> ToolEvent:
    """Return the event for an edit of the file at this path from the project's root."""
    event = ToolEvent("edit", path, added, branch="" if is_outside(path) else branch)
    event.removed = removed
    event.is_new = is_new
    return event


def tool_events(tool: str, arguments: str, *, read_path: str, branch: str) -> list[ToolEvent]:
    """Return the events of a call that is no command and no edit. `arguments` are JSON, and may be cut short."""
    events = [ToolEvent("tool", tool, arguments, branch=branch)]
    if read_path:
        events.append(ToolEvent("read", read_path, branch=branch))
    if read_path.endswith("/SKILL.md"):  # This is how an agent with no tool for skills uses one.
        events.append(ToolEvent("skill", read_path.split("/")[-2], branch=branch))
    skill = re.search(_SKILL_ARGUMENT, arguments) if tool.lower() in _SKILL_TOOLS else None
    if skill:
        events.append(ToolEvent("skill", skill[1], arguments, branch=branch))
    return events


@lru_cache(maxsize=65536)
def command_events(line: str, folder: str, branch: str, checkouts: tuple[str, ...]) -> list[ToolEvent]:
    """Return the events of a command line that starts in `folder`: its commands, and the files that they touch."""
    events: list[ToolEvent] = []
    # What stands for a secret has a space in it, and is still one word.
    for command in shell_parser.parse(line.replace("[redacted ", "[redacted-")):
        spellings = shell.spellings(command.words)
        if not spellings:
            continue
        words = spellings[-1]
        event = ToolEvent("command", shell.program_name(words[0]), command.source)
        event.spellings = spellings
        event.folder = project_path(_joined(folder, _folder_option(words)), checkouts)
        event.branch = "" if event.is_elsewhere else branch
        event.line = line
        events.append(event)

        for path in _files_read(event.name, words):
            events.append(ToolEvent("read", project_path(_joined(folder, path), checkouts), branch=event.branch))
        for path in _files_written(event.name, words, command.written_files):
            added = command.document if event.name in ("cat", "tee") else None
            edited_path = project_path(_joined(folder, path), checkouts)
            events.append(edit_event(edited_path, added, removed="", is_new=False, branch=event.branch))

        if event.name in ("cd", "pushd"):
            folder = _joined(folder, words[-1] if len(words) > 1 else "~")
        branch = _branch_after(words, branch)
    return events


def _joined(folder: str, path: str) -> str:
    if is_outside(path):
        return path
    return posixpath.join(folder, path)


def _folder_option(words: "Sequence[str]") -> str:
    """Return the folder in `git -C FOLDER` or `make -C FOLDER`, or else ""."""
    if len(words) > 2 and words[0] in ("git", "make") and words[1] == "-C":
        return words[2]
    return ""


def _branch_after(words: "Sequence[str]", branch: str) -> str:
    """Return the branch after a command, or "" if it may have changed to one that we cannot name."""
    if len(words) < 3 or words[0] != "git" or words[1] not in ("checkout", "switch") or "--" in words:
        return branch
    names = [word for word in words[2:] if not word.startswith("-")]
    return names[0] if names else ""


def _operands(words: "Sequence[str]") -> list[str]:
    return [word for word in words[1:] if word and not word.startswith("-")]


def _files_read(program: str, words: "Sequence[str]") -> list[str]:
    return _operands(words) if program in _READERS else []


def _files_written(program: str, words: "Sequence[str]", redirected: "Sequence[str]") -> list[str]:
    paths = list(redirected)
    if program == "tee":
        paths += _operands(words)
    elif program == "sed" and any(word.startswith(("-i", "--in-place")) for word in words):
        script_count = max(1, words.count("-e"))
        paths += _operands(words)[script_count:]
    return [path for path in paths if not path.startswith("/dev/")]
