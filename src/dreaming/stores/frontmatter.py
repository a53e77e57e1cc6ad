"""Reading a note's frontmatter, in all the shapes that real vaults have."""

import re

_BLOCK = re.compile(r"\s*---[ \t]*\r?\n(?:.*?\n)??---[ \t]*(?:\r?\n|\Z)", re.DOTALL)
_FIELD = re.compile(r"^[ \t]*([\w-]+):[ \t]*(.*(?:\n[ \t]+(?![\w-]+:(?:\s|$))\S.*)*)", re.MULTILINE)


def split_frontmatter(text: str) -> tuple[str, str]:
    match = _BLOCK.match(text)
    # Without a field, the dashes are a horizontal rule.
    return (match[0], text[match.end() :]) if match and _FIELD.search(match[0]) else ("", text)


def fields(head: str) -> dict[str, str]:
    """The text fields by lower-case name, whether they stand at the top or under `metadata`."""
    if not head:
        return {}
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    source = head.strip()[3:-3]
    try:
        loaded = YAML(typ="base", pure=True).load(source)
    except (YAMLError, RecursionError):
        loaded = None
    if isinstance(loaded, dict):
        nested = loaded.get("metadata")
        pairs = [*loaded.items(), *(nested.items() if isinstance(nested, dict) else ())]
    else:
        # Agents leave descriptions with colons unquoted, which is not YAML.
        pairs = [(key, value.strip().strip("\"'")) for key, value in _FIELD.findall(source)]
    return {str(key).lower(): " ".join(value.split()) for key, value in pairs if isinstance(value, str)}
