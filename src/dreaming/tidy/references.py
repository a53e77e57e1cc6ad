"""Finding the paths, commands and skills that a memory names. `liveness.py` finds out whether they are there."""

import re
from typing import Literal

from msgspec import Struct

from dreaming.records.memories import Memory
from dreaming.text.patterns import lazy_pattern
from dreaming.tidy.context import TidyContext
from dreaming.tidy.lines import Line

# What a reference looks like. A "link" is a Markdown link or an import, which can only name a file. A "path" is
# written as people write paths, and may yet be a function or a branch. A "guess" is any other word with a slash or,
# in a drawing of a folder, with a dot. It counts only if the repository once had such a path.
Form = Literal["link", "path", "guess", "task", "skill"]

SHELL_LANGUAGES = ("sh", "bash", "shell", "console", "zsh")
_SAMPLE_LANGUAGES = ("md", "markdown", "diff")  # Such a block shows what some other text looks like.

# What a line needs to have a reference in it.
_SIGN_OF_REFERENCE = lazy_pattern(r"[`/@├└]|\]\(")
_STRUCK_THROUGH = lazy_pattern(r"~~[^~]{1,2000}~~|<(?:del|s)>[^<]{1,2000}</(?:del|s)>")
_MENTION = lazy_pattern(
    # The text and the target of a link: "[the guide](docs/guide.md#top)". Cursor puts "mdc:" before a path. A path may
    # have brackets of its own, as "app/(shop)/[id]/page.tsx" does.
    r"\[(?P<label>(?:\[{1,2}[\w.]{1,50}\]{1,2}|[^][\n]){0,500}+)\]"
    r"\(<?(?:mdc:)?(?P<link>(?:\([\w-]{1,50}\)|[^)\s>#]){1,500}+)[^)]{0,500}+\)"
    # A span of code, such as "`make test`"
    r"|`(?P<code>[^`]+)`"
    # An import: "@docs/style.md"
    r"|(?<!\S)@(?P<imported>[\w./-]{1,500}\.mdx?)(?![\w/-])"
    r"|(?P<other>[^`\[@]+)"
)
# The end of "app.py:12", "app.py:12-20", "app.py::main" or "app.py#L12"
_PLACE_IN_FILE = lazy_pattern(r"(?<=\w)(?:::?|#)[\w:.()-]{1,100}$")
# Such as "../src/app.py", "docs/" or "app/(shop)/[id]/page.tsx"
_PATH = lazy_pattern(r"[\w.@+-]+(?:/(?:\[{1,2}[\w.]+\]{1,2}|\([\w-]+\)|[\w.@+-]+))*+/?")
# The end of "app.py"
_EXTENSION = lazy_pattern(r"\.(?:[a-z][a-z0-9]{0,4}|MD)$")
# "src/app.py", "/src/api/", "app/[id]/page.tsx" or the "src/api/" of "src/api/*.py". It has ASCII alone, because in
# a language without spaces nothing else shows where it ends.
_WORD_WITH_SLASH = lazy_pattern(
    r"(?a)(?<![\w/:.~$}>*\])|,{-])/?[\w.-]{1,100}+/(?:(?:\([\w-]{1,50}\)/|\[[\w.]{1,50}\]|[\w./-]){0,300}+)"
)
# A last name with a placeholder or a wildcard in it: "/test_<name>.py", "/use*.ts"
_NAME_PATTERN = lazy_pattern(r"/[\w.-]{1,100}+[<{*$]\S*")
# The name in a drawing of a folder: "├── app.py" or "└── api/"
_NAME_IN_DRAWING = lazy_pattern(r"[├└][─ ]+([\w.-]+(?:\.\w+|/))(?!\S)")

_TASK = lazy_pattern(
    # "make test", "npm run build"
    r"(?:make|just|mise run|(?:npm|pnpm|yarn|bun) run|pnpm|yarn) [\w][\w:./-]*(?![\w:./=<{$*-])"
)
# "python tools/seed.py", "./scripts/ci.sh"
_SCRIPT = lazy_pattern(r"(?:(?:bash|sh|python3?|node|bun run) |(?=\./))(?P<script>[\w./-]+[/.][\w-]+)(?![\w./-])")
# Between two commands: "&&", "||", "|" or ";"
_COMMAND_SEPARATOR = lazy_pattern(r"&&|\|\||[|;]")
# What runs a command in another folder: "cd web", "make -C web", "--prefix"
_CHANGE_OF_FOLDER = lazy_pattern(r"\bcd |\s-C |--(?:prefix|filter|cwd)")

# "/deploy" or "/go:find-helpers", with any arguments
_SLASH_COMMAND = lazy_pattern(r"(/[a-z][a-z0-9-]+(?::[a-z][a-z0-9_-]+)*)(?: .*)?")
# The start of "`/users/:id`"
_SLASH_WORD = lazy_pattern(r"`(/[a-z][\w-]+)")
# Such as "code-reviewer", or with a prefix, "go:find-helpers"
_SKILL_NAME = lazy_pattern(r"[a-z][a-z0-9-]+(?::[a-z][a-z0-9_-]+)*")
# The agents' own words for these things, after a name: "`code-reviewer` subagent"
_SKILL_LABEL = lazy_pattern(r"(?i)\** ?(?:skill|(?:sub-?)?agent)\b")


class Reference(Struct, frozen=True):
    """A path, a command or a skill, at the place where a memory names it."""

    form: Form
    text: str  # As it is written.
    line: Line
    start: int  # Where it stands in the line, with any marks around it.
    end: int
    runner: str = ""  # For a script, the command's words before the path: "python ". `text` does not have them.
    is_run: bool = False  # Whether it is a script that a command runs.


def references(context: TidyContext, memory: Memory) -> list[Reference]:
    """Return every reference in a memory and the headings that it directly follows. None is struck through."""
    all_references = []
    for line in (*_lines_above(context, memory), *context.lines(memory)):
        if line.language in _SAMPLE_LANGUAGES:
            continue
        if not line.is_prose:
            all_references += _in_code(line, line.text, 0, len(line.text))
        elif _SIGN_OF_REFERENCE.search(line.text):
            all_references += _in_prose(line)
    return all_references


def slash_words(text: str) -> list[str]:
    """Return the start of each span of code that opens with a slash: "/users" for "`/users/:id`"."""
    return _SLASH_WORD.findall(text)


def _lines_above(context: TidyContext, memory: Memory) -> list[Line]:
    """Return the headings between a rule and the text before it, and above a file's first rule its frontmatter too.

    They belong to no memory of their own.
    """
    if memory.kind == "note":
        return []
    lines = context.lines_of_file(memory.file)
    if context.store_of(memory).contents.memories[0] == memory:
        return lines[: memory.line - 1]
    headings: list[Line] = []
    for index in reversed(range(memory.line - 1)):
        line = lines[index]
        if line.is_heading:
            headings.insert(0, line)
        elif line.text.strip() or not line.is_prose:
            break
    return headings


def _in_prose(line: Line) -> list[Reference]:
    text = _STRUCK_THROUGH.sub(lambda struck: " " * len(struck[0]), line.text)
    found = []
    for mention in _MENTION.finditer(text):
        if mention["link"]:
            found += _in_link(line, mention)
        elif mention["imported"]:
            found.append(Reference("link", mention["imported"], line, *mention.span()))
        elif mention["code"]:
            found += _in_code_span(line, mention)
        elif mention["other"]:
            found += _in_plain_text(line, mention)
    return found


def _in_link(line: Line, mention: re.Match[str]) -> list[Reference]:
    """Return the target of a link, and its text if that is a path too. A link to the web has neither."""
    target = mention["link"]
    label = mention["label"].strip("`").removeprefix("@")
    found = []
    if _is_literal_path(target):
        found.append(Reference("link", target, line, *mention.span()))
    if label != target and _is_literal_path(label) and "://" not in target:
        found.append(Reference("guess", label, line, *mention.span()))
    return found


def _in_plain_text(line: Line, mention: re.Match[str]) -> list[Reference]:
    found = []
    for word in _WORD_WITH_SLASH.finditer(mention.string, mention.start(), mention.end()):
        name = word[0].rstrip(".")
        looks_like_a_file = _is_literal_path(name) and _EXTENSION.search(name)
        found.append(Reference("path" if looks_like_a_file else "guess", name, line, *word.span()))
    return found


def _in_code_span(line: Line, mention: re.Match[str]) -> list[Reference]:
    start, end = mention.span()
    code = mention["code"]
    slash_command = _SLASH_COMMAND.fullmatch(code)
    if slash_command:
        return [Reference("skill", slash_command[1], line, start, end)]
    if _SKILL_NAME.fullmatch(code) and _SKILL_LABEL.match(line.text, end):
        return [Reference("skill", code, line, start, end)]
    name = _PLACE_IN_FILE.sub("", code)
    if _is_literal_path(name) and "/[" in name:  # "[id]" may be a folder's name, or a placeholder.
        folder, _, _ = name.partition("[")
        return [Reference("path", name, line, start, end), Reference("guess", folder, line, start, end)]
    if _is_literal_path(name):
        return [Reference("path", name, line, start, end)]
    return _in_code(line, code, start, end)


def _in_code(line: Line, code: str, start: int, end: int) -> list[Reference]:
    """Return the references in a line of a code block, or in a span of code that is more than a path."""
    found = []
    if not line.language or line.language in SHELL_LANGUAGES:
        found += _commands_in(line, code, start, end)
    scripts = {reference.text for reference in found}
    names = _NAME_IN_DRAWING.findall(code) or _WORD_WITH_SLASH.findall(_NAME_PATTERN.sub("/", code))
    for name in names:
        if name not in scripts:
            found.append(Reference("guess", name.rstrip("."), line, start, end))
    return found


def _commands_in(line: Line, code: str, start: int, end: int) -> list[Reference]:
    if _CHANGE_OF_FOLDER.search(code):
        return []  # They may be meant for some other place.
    without_comment, _, _ = code.partition(" #")
    commands = []
    for part in _COMMAND_SEPARATOR.split(without_comment):
        command = part.strip().removeprefix("$ ")
        task = _TASK.match(command)
        script = _SCRIPT.match(command)
        if script and _is_literal_path(script["script"]):
            runner = command[: script.start("script")]
            commands.append(Reference("path", script["script"], line, start, end, runner=runner, is_run=True))
        elif task:
            commands.append(Reference("task", task[0], line, start, end))
    return commands


def _is_literal_path(text: str) -> bool:
    if not _PATH.fullmatch(text) or "..." in text.replace("[...", "["):
        return False
    return "/" in text or bool(_EXTENSION.search(text))
