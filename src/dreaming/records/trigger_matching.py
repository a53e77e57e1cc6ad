"""Whether a trigger fires on a text, such as a prompt or an error. For a tool call, see `adherence/`.

Hooks use this too, so it imports next to nothing.
"""

import re
from fnmatch import fnmatchcase
from functools import lru_cache

MARK = "dreaming-memory"  # The tag around whatever a hook shows, so that it is never taken for evidence.
BLOCKED = "Blocked by a guard that the user approved:"

# These patterns are left as text, so that a hook compiles only those that it uses.
# Syntax in a regular expression that may leave a word out or spell it otherwise, as in "a|b", "ab?" or "\x41".
_UNCERTAIN_SYNTAX = r"[|?*{\[(]|\\[^bsdw\W]"
# A backslash and what it escapes, as in "\b" or "\.".
_ESCAPE = r"\\."
# A word in lower case, as in "push" or "s3".
_WORD = "[a-z0-9]+"
# A run of characters that could be a path, as "db/a.sql" is in `cat "db/a.sql";`.
_POSSIBLE_PATH = r"""[^\s"'`(),;:<>=]+"""

_MAX_PATH_PARTS = 60  # A glob is tried on only the last of a longer path's parts.


@lru_cache(maxsize=256)
def compiled(pattern: str) -> "re.Pattern[str] | None":
    """Return a pattern compiled to ignore letter case, or None if it is not valid.

    It is compiled by RE2, whose time is linear whatever a model wrote.
    """
    import re2

    options = re2.Options()
    options.case_sensitive = False
    options.log_errors = False
    try:
        regex: re.Pattern[str] = re2.compile(pattern, options)
    except re2.error:
        return None
    return regex


def tool_name(tool: str) -> str:
    """Return an MCP tool's own name without its server's, or "" for any other tool. That name counts as a command."""
    if "__" not in tool:
        return ""
    return tool.rpartition("__")[2]


def needle(kind: str, value: str) -> str:
    """Return a word, in lower case, that any text which fires this trigger must hold, or "" if there is no sure one."""
    if kind == "regex" and re.search(_UNCERTAIN_SYNTAX, value):
        return ""
    if kind == "path_glob" and "[" in value:
        return ""
    without_escapes = re.sub(_ESCAPE, " ", value.lower())
    return max(re.findall(_WORD, without_escapes), key=len, default="")


def fires(kind: str, value: str, text: str) -> bool:
    """Return whether one value of a trigger of this kind matches the text."""
    if kind == "regex":
        pattern = compiled(value)
        return pattern is not None and pattern.search(text) is not None
    if kind == "phrase_set":
        return _single_spaced(value.lower()) in _single_spaced(text.lower())
    if kind == "command_prefix":
        return _mentions(text, value)
    return _has_path(text, value)


def _single_spaced(text: str) -> str:
    return " ".join(text.split())


def _mentions(text: str, command: str) -> bool:
    """Return whether a text has the command as whole words. "git push --force" is not in "git push --force-if"."""
    as_whole_words = rf"(?<![\w-]){re.escape(_single_spaced(command))}(?![\w-])"
    return re.search(as_whole_words, _single_spaced(text)) is not None


def _has_path(text: str, glob: str) -> bool:
    """Return whether the text names a path that the glob matches at any depth, or one inside such a folder."""
    glob = glob.removeprefix("**/").removeprefix("./").rstrip("/")
    for word in re.findall(_POSSIBLE_PATH, text):
        parts = word.rstrip(".?!").split("/")[-_MAX_PATH_PARTS:]
        for start in range(len(parts)):
            tail = "/".join(parts[start:])
            if fnmatchcase(tail, glob) or fnmatchcase(tail, f"{glob}/*"):
                return True
    return False
