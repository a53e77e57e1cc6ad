"""The parts of a text that must be exactly right: commands, paths, addresses and numbers."""

import re
from collections.abc import Iterator, Sequence
from functools import cache
from typing import Literal

from msgspec import Struct

from dreaming.text.terms import refused, specific, terms
from dreaming.text.vocabulary import vocabulary

LiteralKind = Literal["command", "path", "URL", "number"]

UNSPACED = re.compile(r"[\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uac00-\ud7af]+")  # Scripts that run words together.
TALLY = re.compile(r"\b(\d{1,4})\+? (?:\w+ )?(?:sessions|times|occasions|messages)\b")

_OURS = re.compile(r"\[redacted[^\]]*\]|\[/?neutralized\]")
_SPAN = re.compile(r"(`{1,4})(.+?)\1", re.DOTALL)
_URL = re.compile(r"""\b[a-zA-Z][a-zA-Z0-9+]{1,10}://[^\s<>"'`)\]]+""")
_FLAG = re.compile(r"(?<![\w-])--?[a-zA-Z][\w-]*")
_PATH = re.compile(r"(?<![\w~*@-])(?:[\w.~*@-]{0,255}(?:[/\\][\w.*@{}-]*)+|[\w*-]*(?:\.[a-zA-Z][\w-]*)+)")
_NUMBER = re.compile(r"(?<![\w.])v?(\d+(?:[.,-]\d+)*)")
_ABBREVIATION = re.compile(r"(?:[a-zA-Z]\.)+[a-zA-Z]|[/\\.]+")
_LIST_NUMBER = re.compile(r"(?m)^[ \t]*\d{1,2}[.)] |\(\d\) ")
_PIECES = re.compile(r"&&|\|\||[|;\n]|<[^<>]*>|\{[^{}]*\}|\.{3}|…")
_PLACEHOLDER = re.compile(r"\{\w+\}|N|ID|NUMBER|NAME|OWNER|REPO|SHA")
_SPELLED = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905

# What ccgm's guard counts as a fact, and also code spans and links between notes.
_FACTS = re.compile(
    r"""\[\[([^][\n]+)\]\]|`([^`\n]+)`|"([^"\n]{2,80})"|"""
    r"(\b\w+(?:[_./-]\w+)+|\b[A-Z][a-z]+(?: [A-Z][a-z]+)+|\b[A-Z]{2,}\b|\b\d{2,}\b)"
)


class ExactPart(Struct, frozen=True):
    sort: LiteralKind
    text: str


@cache
def _commands() -> re.Pattern[str]:
    """A command in plain prose: any program after "run", or one whose name can be nothing else."""
    every, distinct = ("|".join(map(re.escape, vocabulary().programs(wordlike=each))) for each in (True, False))
    end = r"(?![\w-]|[./]\w)"
    return re.compile(
        rf"\b(?i:run|runs|running|execute|invoke) ((?:{every})(?: run)?(?: [a-z][\w:-]*)?){end}"
        rf"|(?<![\w./-])({distinct}){end}"
    )


def _in_prose(prose: str) -> Iterator[ExactPart]:
    yield from (ExactPart("URL", url.rstrip(".,;:!?")) for url in _URL.findall(prose))
    prose = _URL.sub(" ", prose)
    ruled_out = refused(prose)  # "Use pnpm, not npm" says no more than "use pnpm".
    for called, named in _commands().findall(prose):
        program, _, last = called.rpartition(" ")
        if called or not ruled_out.intersection(terms(named)):
            yield ExactPart("command", program if program and not terms(last) else called or named)
    yield from (ExactPart("command", flag) for flag in _FLAG.findall(prose))
    paths = (path.rstrip(".") for path in _PATH.findall(prose))
    yield from (ExactPart("path", path) for path in paths if path and not _ABBREVIATION.fullmatch(path))
    yield from (ExactPart("number", number) for number in _NUMBER.findall(_LIST_NUMBER.sub(" ", _PATH.sub(" ", prose))))


def exact_parts(text: str) -> list[ExactPart]:
    text = _OURS.sub(" … ", text)
    found = []
    for _, span in _SPAN.findall(text):
        for piece in filter(None, (" ".join(piece.split()) for piece in _PIECES.split(span))):
            sort: LiteralKind = "URL" if _URL.fullmatch(piece) else "path" if _PATH.fullmatch(piece) else "command"
            found += [ExactPart(sort, piece)] * bool(re.search(r"\w", piece))
    return list(dict.fromkeys([*found, *_in_prose(UNSPACED.sub(" ", _SPAN.sub(" … ", text)))]))


def _holds(text: str, wanted: str, edge: str = r"[A-Za-z0-9_]") -> bool:
    """Whole, so that "npm" is not found in "pnpm"."""
    start, end = (rf"(?{way}!{edge})" * bool(re.match(edge, wanted[at])) for way, at in (("<", 0), ("", -1)))
    return bool(re.search(start + re.escape(wanted) + end, text))


def _holds_number(text: str, number: str) -> bool:
    spelled = number.isdigit() and int(number[:3]) < len(_SPELLED) and _holds(text, _SPELLED[int(number[:3])])
    plain = re.sub(r"(?<=\d),(?=\d{3})", "", text)
    return spelled or bool(re.search(rf"(?<!\d)(?<!\d\.){re.escape(number.replace(',', ''))}(?!\.?\d)", plain))


def _holds_command(text: str, command: str) -> bool:
    """Its options may have stood further along the line."""
    words = command.split()
    head = " ".join(word for word in words if not word.startswith("-"))
    parts = [head] * bool(head) + [word for word in words if word.startswith("-")]
    return _holds(text, command) or all(_holds(text, part, r"[A-Za-z0-9_-]") for part in parts)


def is_in(part: ExactPart, sources: Sequence[str]) -> bool:
    texts, wanted = [" ".join(source.lower().split()) for source in sources], part.text.lower()
    if part.sort == "number":
        return any(_holds_number(text, wanted) for text in texts)
    if part.sort == "command":
        return any(_holds_command(text, wanted) for text in texts)
    if part.sort == "URL":
        return any(re.search(re.escape(wanted.rstrip("/")) + r"(?![\w-]|\.\w)", text) for text in texts)
    core = wanted.removeprefix("./").strip("*").rstrip("/*") or wanted
    pattern = "/".join(
        "[^/ ]+" if _PLACEHOLDER.fullmatch(each) else re.escape(each.lower()) for each in part.text.split("/")
    )
    open_ended = "[^/ ]+" in pattern and not _PLACEHOLDER.fullmatch(part.text)
    if any(_holds(text, core) or (open_ended and re.search(rf"(?<!\w){pattern}(?!\w)", text)) for text in texts):
        return True
    # A slash may only stand for "or", between a word that was said and another.
    alternatives = re.fullmatch(r"[^\W\d_]+/[^\W\d_]+", wanted) and specific(terms(wanted.replace("/", " ")))
    said = terms(" ".join(texts).replace("/", " "))
    return alternatives is not None and (not alternatives or not alternatives.isdisjoint(said))


def facts(text: str) -> list[str]:
    """The tokens that a rewrite may not lose."""
    found = ("".join(groups) for groups in _FACTS.findall(_OURS.sub(" ", text)))
    return [fact for fact in dict.fromkeys(found) if not _ABBREVIATION.fullmatch(fact)]


def lacks(text: str, wanted: Sequence[str]) -> list[str]:
    plain = " ".join(text.lower().split())
    return [fact for fact in wanted if fact.strip() and not _holds(plain, " ".join(fact.lower().split()))]
