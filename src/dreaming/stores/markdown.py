"""Reading Markdown as a list of rules, and making any text safe to put into it."""

import re
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from dreaming.language.redaction import redact
from dreaming.records.memories import Memory
from dreaming.records.signals import short_id
from dreaming.stores.frontmatter import split_frontmatter

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_CODE_OR_IMPORT = re.compile(r"`[^`]*`|(?<!\S)(@\S*[\w/])")


class Rule(Struct, frozen=True):
    """A paragraph or list item, with any code block that follows it."""

    text: str
    heading: str
    start: int  # Lines, from 0.
    end: int

    @property
    def id(self) -> str:
        return rule_id(self.text)

    def memory(self, store: str, path: str = "") -> Memory:
        return Memory(self.id, store, redact(self.text), title=redact(self.heading), path=path, line=self.start + 1)


class Document(Struct, frozen=True):
    rules: tuple[Rule, ...]
    code: frozenset[int]  # The lines inside code blocks.
    imports: tuple[str, ...]


def rule_id(text: str) -> str:
    return short_id(" ".join(text.split()))[:8]


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable("inline")


@lru_cache(maxsize=16)
def parse(text: str) -> Document:
    head, body = split_frontmatter(text)
    tokens = _parser().parse("\n" * head.count("\n") + body)
    rules: list[Rule] = []
    code: set[int] = set()
    imports: list[str] = []
    heading, previous = "", ""
    for token in tokens:
        start, end = token.map or (0, 0)
        if token.type == "inline" and previous == "heading_open":
            heading = token.content
        elif token.type == "inline":
            rules.append(Rule(token.content, heading, start, end))
            imports += filter(None, _CODE_OR_IMPORT.findall(token.content))
        elif token.type == "html_block" and (visible := re.sub(r"(?s)<!--.*?(?:-->|\Z)", "", token.content).strip()):
            rules.append(Rule(visible, heading, start, end))
        elif token.type in ("fence", "code_block"):
            code.update(range(start, end))
            if previous == "paragraph_close":
                spans = "\n".join(f"`{' '.join(line.split())}`" for line in token.content.splitlines() if line.strip())
                rules[-1] = replace(rules[-1], text=f"{rules[-1].text}\n{spans}", end=end)
            else:
                rules.append(Rule(token.content.strip(), heading, start, end))
        previous = token.type
    return Document(tuple(rules), frozenset(code), tuple(name[1:] for name in imports))


def inert(text: str) -> str:
    """Text that cannot open a comment or import a file."""
    text = _CODE_OR_IMPORT.sub(lambda match: f"`{match[1]}`" if match[1] else match[0], text)
    return text.replace("<!--", "< !--").replace("-->", "-- >")


def one_line(text: str) -> str:
    """Inert text that cannot start a block either."""
    text = inert(" ".join("".join(each if each.isprintable() else " " for each in text).split()))
    return re.sub(r"^(?=[#>*+<\[_~-]|```)|(?<=^\d)(?=[.)] )|(?<=^\d\d)(?=[.)] )", r"\\", text)
