"""Reading Markdown as a list of rules."""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from dreaming.records.memories import Memory
from dreaming.records.signals import short_id
from dreaming.stores.editing.escaping import CODE_OR_IMPORT, squeeze
from dreaming.stores.editing.frontmatter import split_frontmatter
from dreaming.text.patterns import lazy_pattern
from dreaming.text.redaction import redact

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

CONTESTED_MARK = "(Contested: "  # In a rule, it opens the reason to doubt the rule.

# "<!-- pin -->" or "<!-- dreaming:pinned -->".
PIN = lazy_pattern(r"<!--\s*(?:dreaming:)?pin(?:ned)?\s*-->")
# "<!-- a comment -->", or one that is never closed.
_COMMENT = lazy_pattern(r"(?s)<!--.*?(?:-->|\Z)")

# The parser's `level` for the text of a paragraph that is in no list or quote.
_TOP_LEVEL = 1


class Passage(Struct, frozen=True):
    """A paragraph or list item, with any code block that follows it."""

    text: str  # Each line of the code block comes last, as a code span on a line of its own.
    heading: str  # The nearest one above it.
    start: int  # Its first line, counted from 0.
    end: int  # The line after its last.
    anchors: bool = False  # Other text depends on it, so it cannot go by itself.
    lead: str = ""  # The labels and list items that it hangs under.

    @property
    def id(self) -> str:
        """The id of its memory."""
        return rule_id(self.text)

    def to_memory(self, store_name: str, path: str = "") -> Memory:
        """Return the passage as a rule of a store. `path` is its file, if that is not the store."""
        return Memory(
            id=self.id,
            store=store_name,
            text=redact(self.text),
            title=redact(self.heading),
            path=path,
            line=self.start + 1,
            end=self.end,
            anchors=self.anchors,
            lead=rule_id(self.lead) if self.lead else "",
            pinned=bool(PIN.search(self.text)),
            contested=CONTESTED_MARK in self.text,
        )


class Document(Struct, frozen=True):
    """What a Markdown file holds."""

    rules: tuple[Passage, ...]
    code: frozenset[int]  # The lines inside code blocks, counted from 0.
    imports: tuple[str, ...]  # The files that it names with "@path".


@lru_cache(maxsize=16)
def parse(text: str) -> Document:
    """Return the rules, code lines and imports of a Markdown text. Its frontmatter is skipped."""
    head, body = split_frontmatter(text)
    head_length = head.count("\n")
    blank_head = "\n" * head_length  # So that each line keeps its number.
    return _DocumentBuilder().build(_parser().parse(blank_head + body))


@lru_cache(maxsize=16384)
def rule_id(text: str) -> str:
    """Return the id of a rule with these words, however they are spaced."""
    return short_id(squeeze(text))[:8]


@cache
def _parser() -> "MarkdownIt":
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark").disable("inline")


class _DocumentBuilder:
    """Gathers a document in one pass over the parser's tokens."""

    def __init__(self) -> None:
        self._rules: list[Passage] = []
        self._code: set[int] = set()
        self._imports: list[str] = []
        self._heading = ""
        self._leads: dict[int, str] = {}  # The latest label or list item at each depth.

    def build(self, tokens: Sequence["Token"]) -> Document:
        previous_type = ""
        for position, token in enumerate(tokens):
            if token.type == "inline" and previous_type == "heading_open":
                self._heading = token.content
                self._leads = {}
            elif token.type == "inline":
                self._add_paragraph(token, anchors=_anchors_other_text(tokens, position))
            elif token.type == "html_block":
                self._add_html(token)
            elif token.type in ("fence", "code_block"):
                self._add_code(token, follows_paragraph=previous_type == "paragraph_close")
            previous_type = token.type
        return Document(tuple(self._rules), frozenset(self._code), tuple(self._imports))

    def _add_paragraph(self, token: "Token", *, anchors: bool) -> None:
        text = token.content
        for level in list(self._leads):
            if level >= token.level:
                del self._leads[level]
        self._add_rule(token, text, anchors=anchors, lead=" ".join(self._leads.values()))

        is_nested = token.level > _TOP_LEVEL
        if is_nested or text.startswith("**") or _ends_in_colon(text):
            self._leads[token.level] = text
        for name in CODE_OR_IMPORT.findall(text):
            if name:
                self._imports.append(name.removeprefix("@"))

    def _add_html(self, token: "Token") -> None:
        visible = _COMMENT.sub("", token.content).strip()
        if visible:
            self._add_rule(token, visible, anchors=True)

    def _add_code(self, token: "Token", *, follows_paragraph: bool) -> None:
        start, end = token.map or (0, 0)
        self._code.update(range(start, end))
        if not follows_paragraph:
            self._add_rule(token, token.content.strip(), anchors=True)
            return
        spans = [f"`{squeeze(line)}`" for line in token.content.splitlines() if line.strip()]
        paragraph = self._rules[-1]
        self._rules[-1] = replace(paragraph, text=paragraph.text + "\n" + "\n".join(spans), end=end)

    def _add_rule(self, token: "Token", text: str, *, anchors: bool, lead: str = "") -> None:
        start, end = token.map or (0, 0)
        self._rules.append(Passage(text=text, heading=self._heading, start=start, end=end, anchors=anchors, lead=lead))


def _anchors_other_text(tokens: Sequence["Token"], position: int) -> bool:
    """Return whether a paragraph is one part of a list item, is a table, or leads into what follows."""
    paragraph = tokens[position]
    # The tokens directly before and after its text only open and close the paragraph.
    before = tokens[max(0, position - 2)]
    after = tokens[min(position + 2, len(tokens) - 1)]

    is_in_a_list = paragraph.level > _TOP_LEVEL + 1  # One level for the list, and one for the item.
    is_a_whole_item = before.type == "list_item_open" and after.type == "list_item_close"
    if is_in_a_list and not is_a_whole_item:
        return True
    if paragraph.content.startswith("|"):
        return True
    # A code block that follows becomes part of the passage, so it is not other text.
    return _ends_in_colon(paragraph.content) and after.type != "fence"


def _ends_in_colon(text: str) -> bool:
    return text.rstrip("* ").endswith(":")
