"""Whether a trigger fires. Hooks use this too, so it imports next to nothing."""

import re
from fnmatch import fnmatchcase
from functools import lru_cache

MARK = "dreaming-memory"  # The tag around whatever a hook shows, so that it is never taken for evidence.
BLOCKED = "Blocked by a guard that the user approved:"


@lru_cache(maxsize=256)
def compiled(pattern: str) -> "re.Pattern[str] | None":
    """By RE2, whose time is linear whatever a model wrote. None if it is no pattern."""
    import re2

    options = re2.Options()
    options.case_sensitive, options.log_errors = False, False
    try:
        found: re.Pattern[str] = re2.compile(pattern, options)
    except re2.error:
        return None
    return found


def tool_name(tool: str) -> str:
    """An MCP tool counts as a command by its own name, without its server's."""
    return tool.rpartition("__")[2] if "__" in tool else ""


def needle(kind: str, value: str) -> str:
    """A word, in lower case, that any text which fires it must hold. It may be empty."""
    if (kind == "regex" and re.search(r"[|?*{\[(]|\\[^bsdw\W]", value)) or (kind == "path_glob" and "[" in value):
        return ""
    return max(re.findall("[a-z0-9]+", re.sub(r"\\.", " ", value.lower())), key=len, default="")


def fires(kind: str, value: str, text: str) -> bool:
    if kind == "regex":
        return (pattern := compiled(value)) is not None and pattern.search(text) is not None
    if kind == "phrase_set":
        return " ".join(value.lower().split()) in " ".join(text.lower().split())
    if kind == "command_prefix":
        return bool(re.search(rf"(?<![\w-]){re.escape(' '.join(value.split()))}(?![\w-])", " ".join(text.split())))
    paths = (word.rstrip(".?!").split("/")[-60:] for word in re.findall(r"""[^\s"'`(),;:<>=]+""", text))
    tails = ("/".join(parts[start:]) for parts in paths for start in range(len(parts)))
    glob = value.removeprefix("**/").removeprefix("./").rstrip("/")
    return any(fnmatchcase(tail, glob) or fnmatchcase(tail, f"{glob}/*") for tail in tails)
