"""Picking a shell command apart, well enough to compare two of them."""

from functools import lru_cache

from dreaming.text.patterns import lazy_pattern

_WRAPPERS = ("sudo", "env", "time")  # They run the program that follows.
_MAX_PROGRAM_WORDS = 3

# A here-document, or a quoted text with a space in it: <<EOF ..., "fix the build"
_QUOTED_TEXT = lazy_pattern(r"""(?s)<<.*|"[^"]*\s[^"]*"|'[^']*\s[^']*'""")
# "&&", "||", "|", ";" or a line break
_SEPARATOR = lazy_pattern(r"&&|\|\||[|;\n]")
# Such as "commit", "test:unit"
_SUBCOMMAND = lazy_pattern(r"[a-z][a-z:_-]*")
# The start of ">out.txt" or "2>&1"
_REDIRECTION = lazy_pattern(r"\d?>")
# The start of "CI=1"
_ASSIGNMENT = lazy_pattern(r"\w+=")


def bare(command: str) -> str:
    """Return a command line with "…" for the messages and documents that it carries."""
    one_line = command.replace("\\\n", " ")
    return _QUOTED_TEXT.sub("…", one_line)


@lru_cache(maxsize=65536)
def parts(command: str) -> list[list[str]]:
    """Return the words of each program that a command line runs, less variables and changes of folder."""
    invocations = []
    for segment in _SEPARATOR.split(bare(command)):
        words = _program_and_arguments(segment)
        if words and words[0] != "cd":
            invocations.append(words)
    return invocations


def _program_and_arguments(segment: str) -> list[str]:
    # The tests with `in` spare most words a pattern. This runs on every call in every transcript.
    words: list[str] = []
    for raw_word in segment.split():
        if ">" in raw_word and _REDIRECTION.match(raw_word):
            continue
        words.append(raw_word.strip("\"'"))
    while words and _comes_before_program(words[0]):
        words.pop(0)
    return words


def _comes_before_program(word: str) -> bool:
    if word in _WRAPPERS:
        return True
    return "=" in word and bool(_ASSIGNMENT.match(word))


def program(words: list[str]) -> str:
    """Return the program with its subcommands, in at most three words: "gh pr create"."""
    name = words[:1]
    for word in words[1:_MAX_PROGRAM_WORDS]:
        if not _SUBCOMMAND.fullmatch(word):
            break
        name.append(word)
    return " ".join(name)


@lru_cache(maxsize=4096)
def prefix(command: str) -> str:
    """Return the first program that a command line runs, with its subcommands, or "" if it runs none."""
    invocations = parts(command)
    if not invocations:
        return ""
    return program(invocations[0])


def runs(command: str, start: str) -> bool:
    """Return whether a program on the command line starts with these words. Its options may stand further along."""
    wanted = start.split()
    for word in wanted:
        if word not in command:
            return False
    if wanted[0] in _WRAPPERS:  # `parts` would drop it.
        segments = _SEPARATOR.split(bare(command))
        return any(_starts_with(segment.split(), wanted) for segment in segments)

    wanted_names = [word for word in wanted if not word.startswith("-")]
    wanted_options = {word for word in wanted if word.startswith("-")}
    for words in parts(command):
        if _starts_with(words, wanted):
            return True
        if _starts_with(words, wanted_names) and _has_options(words, wanted_options):
            return True
    return False


def _starts_with(words: list[str], start: list[str]) -> bool:
    return words[: len(start)] == start


def _has_options(words: list[str], options: set[str]) -> bool:
    """Return whether the words have all the options. "--base=main" also counts as "--base"."""
    without_values = [word.partition("=")[0] for word in words]
    return options <= {*words, *without_values}
