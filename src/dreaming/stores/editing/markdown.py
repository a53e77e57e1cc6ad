"""Reading Markdown as a list of rules, and making any text safe to put into it."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.records.memories import Memory
from dreaming.records.signals import short_id
from dreaming.stores.editing.frontmatter import split_frontmatter
from dreaming.stores.editing.lines import Lines
from dreaming.text.redaction import redact

if TYPE_CHECKING:
    from collections.abc import Sequence

    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_PIN = re.compile(r"<!--\s*(?:dreaming:)?pin(?:ned)?\s*-->")
_CODE_OR_IMPORT = re.compile(r"`[^`]*`|(?<!\S)(@\S*[\w/])")


class Passage(Struct, frozen=True):
    """A paragraph or list item, with any code block that follows it."""

    text: str
    heading: str
    start: int  # Lines, from 0.
    end: int
    anchors: bool = False
    lead: str = ""

    @property
    def id(self) -> str:
        return rule_id(self.text)

    def memory(self, store: str, path: str = "") -> Memory:
        memory = Memory(self.id, store, redact(self.text), title=redact(self.heading), path=path, line=self.start + 1)
        return replace(
            memory,
            end=self.end,
            anchors=self.anchors,
            lead=self.lead and rule_id(self.lead),
            pinned=bool(_PIN.search(self.text)),
            contested="(Contested: " in self.text,
        )


class Document(Struct, frozen=True):
    rules: tuple[Passage, ...]
    code: frozenset[int]  # The lines inside code blocks.
    imports: tuple[str, ...]


def rule_id(text: str) -> str:
    return short_id(" ".join(text.split()))[:8]


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable("inline")


def _anchors(tokens: "Sequence[Token]", position: int) -> bool:
    """Whether the paragraph leads into what follows, is one part of a list item, or is a table."""
    text, around = tokens[position].content, [each.type for each in tokens[max(0, position - 2) : position + 3]]
    in_part = tokens[position].level > 2 and (around[0], around[-1]) != ("list_item_open", "list_item_close")
    return in_part or text.startswith("|") or (text.rstrip("* ").endswith(":") and around[-1] != "fence")


def _lead(leads: dict[int, str], token: "Token") -> str:
    """What a list item hangs under: a label or another item. `leads` holds the latest paragraph at each depth."""
    for level in [level for level in leads if level >= token.level]:
        del leads[level]
    above = " ".join(leads.values())
    is_label = token.level > 1 or token.content.startswith("**") or token.content.rstrip("* ").endswith(":")
    leads |= {token.level: token.content} if is_label else {}
    return above


@lru_cache(maxsize=16)
def parse(text: str) -> Document:
    head, body = split_frontmatter(text)
    tokens = _parser().parse("\n" * head.count("\n") + body)
    rules: list[Passage] = []
    code: set[int] = set()
    imports: list[str] = []
    heading, previous = "", ""
    leads: dict[int, str] = {}
    for position, token in enumerate(tokens):
        start, end = token.map or (0, 0)
        if token.type == "inline" and previous == "heading_open":
            heading, leads = token.content, {}
        elif token.type == "inline":
            rules.append(Passage(token.content, heading, start, end, _anchors(tokens, position), _lead(leads, token)))
            imports += filter(None, _CODE_OR_IMPORT.findall(token.content))
        elif token.type == "html_block" and (visible := re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", token.content).strip()):
            rules.append(Passage(visible, heading, start, end, anchors=True))
        elif token.type in ("fence", "code_block"):
            code.update(range(start, end))
            if previous == "paragraph_close":
                spans = "\n".join(f"`{' '.join(line.split())}`" for line in token.content.splitlines() if line.strip())
                rules[-1] = replace(rules[-1], text=f"{rules[-1].text}\n{spans}", end=end)
            else:
                rules.append(Passage(token.content.strip(), heading, start, end, anchors=True))
        previous = token.type
    return Document(tuple(rules), frozenset(code), tuple(name[1:] for name in imports))


def insert(file: Lines, at: int, line: str) -> None:
    """A list item, where it will be read as one."""
    above = "".join(file.lines[:at])
    if re.search("```|~~~|<", above) and [each.text for each in parse(f"{above}\n\n- ours").rules[-1:]] != ["ours"]:
        raise DreamingError(f"{file.path} has a code block or a comment that is not closed by line {at}. Close it.")
    file.insert(at, line)


def inert(text: str) -> str:
    """Text that cannot open a comment or import a file."""
    text = _CODE_OR_IMPORT.sub(lambda match: f"`{match[1]}`" if match[1] else match[0], text)
    return text.replace("<!--", "< !--").replace("-->", "-- >")


def one_line(text: str) -> str:
    """Inert text that cannot start a block either."""
    text = inert(" ".join("".join(each if each.isprintable() else " " for each in text).split()))
    return re.sub(r"^(?=[#>+<\[~-]|```|[*_](?![*_]?[^\s*_]))|(?<=^\d)(?=[.)] )|(?<=^\d\d)(?=[.)] )", r"\\", text)
