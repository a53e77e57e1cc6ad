"""Reading a note's frontmatter, in all the shapes that real vaults have."""

import re

from msgspec import Struct

from dreaming.text.patterns import lazy_pattern

# In characters. Aliases can make a longer block into gigabytes, so that is read line by line.
MAX_YAML = 16_000

_DASHES = "---"

# A block between two lines of three dashes: "---\nname: a\n---\n".
_BLOCK = lazy_pattern(r"\s*---[ \t]*\r?\n(?:.*?\n)??---[ \t]*(?:\r?\n|\Z)", re.DOTALL)
# A line that needs no YAML parser, as indent, key and value: `name: a`, `  type: "b"` or `metadata:`.
_SIMPLE_LINE = lazy_pattern(r"""(  )?([\w-]+):(?: +("[^"\\]*"|\w(?:[^:#\t]|:(?=\S))*))?""")
# A key whose text is the lines below it, as key and text: "description: |\n  one\n  two\n".
_LITERAL_BLOCK = lazy_pattern(r"(?m)^([\w-]+): \|-?\n((?:  \S.*\n)+)")
# Plain lines up to one with a second colon, which no YAML parser accepts: "name: a\ndescription: Note: b".
_UNQUOTED_COLON = lazy_pattern(r"\s*(?:[\w-]+: \w.*\n)*?[\w-]+: \w[^#\r\n]*: ")
# A key and its value, with any indented lines that go on from it: "description: one\n  and two".
_FIELD = lazy_pattern(r"^[ \t]*([\w-]+):[ \t]*(.*(?:\n[ \t]+(?![\w-]+:(?:\s|$))\S.*)*)", re.MULTILINE)

_Pairs = list[tuple[str, object]]  # Each key with its value.


class Frontmatter(Struct, frozen=True):
    """What a note's frontmatter says."""

    fields: dict[str, str]  # By lower-case name, from the top or under `metadata`. Lists get commas.
    is_yaml: bool


def split_frontmatter(text: str) -> tuple[str, str]:
    """Return a text's frontmatter, with its dashes, and the rest. The first is "" if it has none."""
    block = _BLOCK.match(text)
    if not block or not _FIELD.search(block[0]):  # Without a field, the dashes are a horizontal rule.
        return "", text
    return block[0], text[block.end() :]


def read(head: str) -> Frontmatter:
    """Return what is in frontmatter that `split_frontmatter` gave. Having none is no fault."""
    if not head:
        return Frontmatter({}, is_yaml=True)
    source = head.strip().removeprefix(_DASHES).removesuffix(_DASHES)
    pairs = _simple(source) or _parsed(source)
    if pairs:
        return Frontmatter(_as_texts(pairs), is_yaml=True)
    # Agents leave descriptions with colons unquoted, which is not YAML.
    pairs = [(key, value.strip().strip("\"'")) for key, value in _FIELD.findall(source)]
    return Frontmatter(_as_texts(pairs), is_yaml=False)


def _simple(source: str) -> _Pairs | None:
    """Return the fields of frontmatter that is only plain lines, or None if it needs a parser.

    Nearly all frontmatter is a few such lines, which a YAML parser reads twenty times more slowly.
    """
    values: dict[str, object] = {}
    is_under_metadata = False
    blocks = dict(_LITERAL_BLOCK.findall(source))
    for line in _LITERAL_BLOCK.sub(r"\1: text\n", source).split("\n"):
        if not line:
            continue
        match = _SIMPLE_LINE.fullmatch(line.rstrip(" "))
        if match is None:
            return None
        indent, key, value = match.groups()
        if key in values or (indent and not is_under_metadata):
            return None

        if value is None:
            if indent or key != "metadata":
                return None
            is_under_metadata = True
        else:
            is_under_metadata = bool(indent)
            if value.startswith('"'):
                value = value.strip('"')
        values[key] = blocks.get(key, value)
    return list(values.items())


def _parsed(source: str) -> _Pairs | None:
    """Return the fields as a YAML parser reads them, or None if it finds no mapping."""
    if len(source) > MAX_YAML or _UNQUOTED_COLON.match(source):
        return None

    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    try:
        mapping = YAML(typ="base", pure=True).load(source)
    except (YAMLError, RecursionError):
        return None
    if not isinstance(mapping, dict):
        return None
    pairs = list(mapping.items())
    metadata = mapping.get("metadata")
    if isinstance(metadata, dict):
        pairs.extend(metadata.items())
    return pairs


def _as_texts(pairs: _Pairs) -> dict[str, str]:
    """Return each text or list as one line, by its key in lower case. Other values are left out."""
    fields = {}
    for key, value in pairs:
        if isinstance(value, list):
            text = ", ".join(item for item in value if isinstance(item, str))
        elif isinstance(value, str):
            text = value
        else:
            continue
        fields[str(key).lower()] = " ".join(text.split())
    return fields
