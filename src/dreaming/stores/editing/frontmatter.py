"""Reading a note's frontmatter, in all the shapes that real vaults have."""

import re

MAX_YAML = 16_000  # Characters. Aliases can make a longer block into gigabytes, so that is read line by line.
_BLOCK = re.compile(r"\s*---[ \t]*\r?\n(?:.*?\n)??---[ \t]*(?:\r?\n|\Z)", re.DOTALL)
_SIMPLE = re.compile(r"""(  )?([\w-]+):(?: +("[^"\\]*"|\w(?:[^:#\t]|:(?=\S))*))?""")
_FIELD = re.compile(r"^[ \t]*([\w-]+):[ \t]*(.*(?:\n[ \t]+(?![\w-]+:(?:\s|$))\S.*)*)", re.MULTILINE)


def split_frontmatter(text: str) -> tuple[str, str]:
    match = _BLOCK.match(text)
    # Without a field, the dashes are a horizontal rule.
    return (match[0], text[match.end() :]) if match and _FIELD.search(match[0]) else ("", text)


def _simple(source: str) -> list[tuple[str, object]] | None:
    """Nearly all frontmatter is a few plain lines, which a YAML parser reads twenty times more slowly."""
    pairs: list[tuple[str, object]] = []
    nested = False
    for line in filter(None, source.split("\n")):
        match = _SIMPLE.fullmatch(line.rstrip(" "))
        if match is None or (match[1] and not nested) or (match[3] is None) != (line.rstrip(" ") == "metadata:"):
            return None
        nested = bool(match[1]) or match[3] is None
        pairs.append((match[2], (match[3] or "").strip('"') if (match[3] or "").startswith('"') else match[3]))
    return pairs if len({key for key, _ in pairs}) == len(pairs) else None


def _parsed(source: str) -> list[tuple[str, object]] | None:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    if len(source) > MAX_YAML:
        return None
    try:
        loaded = YAML(typ="base", pure=True).load(source)
    except (YAMLError, RecursionError):
        return None
    if not isinstance(loaded, dict):
        return None
    nested = loaded.get("metadata")
    return [*loaded.items(), *(nested.items() if isinstance(nested, dict) else ())]


def read(head: str) -> tuple[dict[str, str], bool]:
    """The fields by lower-case name, at the top or under `metadata`, and whether it is YAML. Lists get commas."""
    if not head:
        return {}, True
    source = head.strip()[3:-3]
    pairs = _simple(source) or _parsed(source)
    # Agents leave descriptions with colons unquoted, which is not YAML.
    found = pairs or [(key, value.strip().strip("\"'")) for key, value in _FIELD.findall(source)]
    texts = (
        (key, ", ".join(each for each in value if isinstance(each, str)) if isinstance(value, list) else value)
        for key, value in found
    )
    return {str(key).lower(): " ".join(value.split()) for key, value in texts if isinstance(value, str)}, bool(pairs)


def fields(head: str) -> dict[str, str]:
    return read(head)[0]
