"""The parts of a text that must be exactly right: commands, paths, addresses and numbers.

`exact_parts` and `is_in` tell whether a text has made one up. `facts` and `lacks` tell whether a rewrite has lost one.
"""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from typing import Literal

from msgspec import Struct

from dreaming.text.patterns import lazy_pattern
from dreaming.text.terms import composed, refused, specific, terms
from dreaming.text.vocabulary import vocabulary

LiteralKind = Literal["command", "path", "URL", "number"]

# A run of a script that puts no spaces between words, such as Thai or Japanese: "生成ファイル"
UNSPACED_RUN = lazy_pattern(r"[\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uac00-\ud7af]+")
# "4 sessions", "10+ separate times"
TALLY = lazy_pattern(r"\b(\d{1,4})\+? (?:\w+ )?(?:sessions|times|occasions|messages)\b")

# Such as "[redacted token]", "[neutralized]"
_OUR_MARK = lazy_pattern(r"\[redacted[^\]]*\]|\[/?neutralized\]")
# Code between any number of backticks: "`npm test`"
_CODE = lazy_pattern(r"(`{1,4})(.+?)\1", re.DOTALL)
# What parts the literal pieces of code: "&&", "|", "<name>", "{id}", "..."
_CODE_BREAK = lazy_pattern(r"&&|\|\||[|;\n]|<[^<>]*>|\{[^{}]*\}|\.{3}|…")
# Such as "https://example.com/guide"
_URL = lazy_pattern(r"""\b[a-zA-Z][a-zA-Z0-9+]{1,10}://[^\s<>"'`)\]]+""")
# "-f", "--no-verify"
_FLAG = lazy_pattern(r"(?<![\w-])--?[a-zA-Z][\w-]*")
# "src/app.py", "~/.zshrc", "*.lock"
_PATH = lazy_pattern(r"(?<![\w~*@-])(?:[\w.~*@-]{0,255}(?:[/\\][\w.*@{}-]*)+|[\w*-]*(?:\.[a-zA-Z][\w-]*)+)")
# "80", "v1.2.3", "1,000"
_NUMBER = lazy_pattern(r"(?<![\w.])v?(\d+(?:[.,-]\d+)*)")
# What looks like a path, and is none: "e.g", "/"
_ABBREVIATION = lazy_pattern(r"(?:[a-zA-Z]\.)+[a-zA-Z]|[/\\.]+")
# "1. " at the start of a line, or "(2) "
_LIST_NUMBER = lazy_pattern(r"(?m)^[ \t]*\d{1,2}[.)] |\(\d\) ")
# A part of a path that stands for any name: "{id}", "OWNER"
_PLACEHOLDER = lazy_pattern(r"\{\w+\}|N|ID|NUMBER|NAME|OWNER|REPO|SHA")
# The comma in "1,000"
_THOUSANDS_COMMA = r"(?<=\d),(?=\d{3})"
# "read/write"
_TWO_WORDS_WITH_SLASH = r"[^\W\d_]+/[^\W\d_]+"
# A character that would make a word longer, and one that would make a command's word or option longer.
_WORD_CHARACTER = r"[A-Za-z0-9_]"
_COMMAND_CHARACTER = r"[A-Za-z0-9_-]"

# "[[a link]]", "`code`", a quotation, "max_size", "Claude Code", "CI", "80". That is what ccgm, another memory tool,
# counts as a fact when it checks a rewrite, and also code spans and links between notes.
_FACT = lazy_pattern(
    r"""\[\[([^][\n]+)\]\]|`([^`\n]+)`|"([^"\n]{2,80})"|"""
    r"(\b\w+(?:[_./-]\w+)+|\b[A-Z][a-z]+(?: [A-Z][a-z]+)+|\b[A-Z]{2,}\b|\b\d{2,}\b)"
)

_NUMBER_WORDS = "zero one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905


class ExactPart(Struct, frozen=True):
    """A command, path, address or number, as a text has it."""

    sort: LiteralKind
    text: str


# Finding the exact parts of a text


def exact_parts(text: str) -> list[ExactPart]:
    """Return each exact part of a text once: first those in its code, and then those in its prose."""
    text = _OUR_MARK.sub(" … ", composed(text))
    parts = []
    for _, code in _CODE.findall(text):
        parts += _parts_in_code(code)
    prose = UNSPACED_RUN.sub(" ", _CODE.sub(" … ", text))
    parts += _parts_in_prose(prose)
    return list(dict.fromkeys(parts))


def _parts_in_code(code: str) -> list[ExactPart]:
    parts = []
    for piece in _CODE_BREAK.split(code):
        text = " ".join(piece.split())
        if not re.search(r"\w", text):
            continue
        if _URL.fullmatch(text):
            parts.append(ExactPart("URL", text))
        elif _PATH.fullmatch(text):
            parts.append(ExactPart("path", text))
        else:
            parts.append(ExactPart("command", text))
    return parts


def _parts_in_prose(prose: str) -> list[ExactPart]:
    parts = []
    for url in _URL.findall(prose):
        parts.append(ExactPart("URL", url.rstrip(".,;:!?")))

    prose = _URL.sub(" ", prose)
    for command in _commands_in_prose(prose):
        parts.append(ExactPart("command", command))
    for flag in _FLAG.finditer(prose):
        if not _follows_a_mark(flag):
            parts.append(ExactPart("command", flag[0]))
    for candidate in _PATH.findall(prose):
        path = candidate.rstrip(".")
        if path and not _ABBREVIATION.fullmatch(path):
            parts.append(ExactPart("path", path))

    prose = _LIST_NUMBER.sub(" ", _PATH.sub(" ", prose))
    for number in _NUMBER.findall(prose):
        parts.append(ExactPart("number", number))
    return parts


def _follows_a_mark(match: re.Match[str]) -> bool:
    """Return whether an accent or a vowel sign comes just before a match. Patterns take a mark for a word's end."""
    return match.start() > 0 and unicodedata.category(match.string[match.start() - 1]).startswith("M")


def _commands_in_prose(prose: str) -> list[str]:
    refused_terms = refused(prose)
    commands = []
    for invocation, program in _command_pattern().findall(prose):
        if invocation:
            commands.append(_drop_trailing_small_word(invocation))
        elif refused_terms.isdisjoint(terms(program)):  # "Use pnpm, not npm" says no more than "use pnpm".
            commands.append(program)
    return commands


def _drop_trailing_small_word(invocation: str) -> str:
    """Return "pytest" for the "pytest before" of "Run pytest before you push"."""
    start, _, last_word = invocation.rpartition(" ")
    if start and not terms(last_word):
        return start
    return invocation


@cache
def _command_pattern() -> re.Pattern[str]:
    """Return the pattern for a command in plain prose.

    Its first group is any program after a word such as "run", with its subcommand: "make test". Its second is a
    program whose name can be nothing else, wherever it stands: "pnpm".
    """
    any_program = "|".join(map(re.escape, vocabulary().programs(wordlike=True)))
    unmistakable_program = "|".join(map(re.escape, vocabulary().programs(wordlike=False)))
    end = r"(?![\w-]|[./]\w)"
    return re.compile(
        rf"\b(?i:run|runs|running|execute|invoke) ((?:{any_program})(?: run)?(?: [a-z][\w:-]*)?){end}"
        rf"|(?<![\w./-])({unmistakable_program}){end}"
    )


# Looking for an exact part in other texts


def is_in(part: ExactPart, sources: Sequence[str]) -> bool:
    """Return whether any of the sources has the part, in whatever letter case and spacing."""
    texts = [_fold(source) for source in sources]
    wanted = part.text.lower()
    if part.sort == "number":
        return any(_has_number(text, wanted) for text in texts)
    if part.sort == "command":
        return any(_has_command(text, wanted) for text in texts)
    if part.sort == "URL":
        return any(_has_url(text, wanted) for text in texts)
    return _any_has_path(texts, part.text) or _is_either_or(wanted, texts)


def _fold(text: str) -> str:
    """Return the text in lower case, with single spaces."""
    return " ".join(composed(text).lower().split())


def _has_whole(text: str, wanted: str, word_character: str = _WORD_CHARACTER) -> bool:
    """Return whether the text has `wanted` other than inside a longer word, so that "npm" is not found in "pnpm"."""
    pattern = re.escape(wanted)
    if re.match(word_character, wanted[0]):
        pattern = f"(?<!{word_character}){pattern}"
    if re.match(word_character, wanted[-1]):
        pattern = f"{pattern}(?!{word_character})"
    return bool(re.search(pattern, text))


def _has_number(text: str, number: str) -> bool:
    """Return whether the text has the number: in digits, with or without commas, or as a word."""
    if number.isdigit():
        value = int(number[:3])  # Enough to tell a small number, and `int` refuses a very long one.
        if value < len(_NUMBER_WORDS) and _has_whole(text, _NUMBER_WORDS[value]):
            return True
    digits = re.escape(number.replace(",", ""))
    without_commas = re.sub(_THOUSANDS_COMMA, "", text)
    return bool(re.search(rf"(?<!\d)(?<!\d\.){digits}(?!\.?\d)", without_commas))


def _has_command(text: str, command: str) -> bool:
    """Return whether the text has the command. Its options may stand further along the line."""
    if _has_whole(text, command):
        return True
    words = command.split()
    options = [word for word in words if word.startswith("-")]
    without_options = " ".join(word for word in words if not word.startswith("-"))
    if without_options and not _has_whole(text, without_options, _COMMAND_CHARACTER):
        return False
    return all(_has_whole(text, option, _COMMAND_CHARACTER) for option in options)


def _has_url(text: str, url: str) -> bool:
    pattern = re.escape(url.rstrip("/")) + r"(?![\w-]|\.\w)"
    return bool(re.search(pattern, text))


def _any_has_path(texts: list[str], path: str) -> bool:
    """Return whether a text has the path, less the wildcards at its ends, or with its placeholders filled in."""
    wanted = path.lower()
    without_wildcards = wanted.removeprefix("./").strip("*").rstrip("/*") or wanted
    template = _template_pattern(path)
    for text in texts:
        if _has_whole(text, without_wildcards):
            return True
        if template and re.search(template, text):
            return True
    return False


def _template_pattern(path: str) -> str | None:
    """Return a pattern for a path with placeholders, such as "repos/OWNER/pulls", or None for any other path."""
    if _PLACEHOLDER.fullmatch(path):
        return None  # It would match any word.
    segments = []
    has_placeholder = False
    for segment in path.split("/"):
        if _PLACEHOLDER.fullmatch(segment):
            has_placeholder = True
            segments.append("[^/ ]+")
        else:
            segments.append(re.escape(segment.lower()))
    if not has_placeholder:
        return None
    return rf"(?<!\w){'/'.join(segments)}(?!\w)"


def _is_either_or(path: str, texts: list[str]) -> bool:
    """Return whether the slash in a seeming path only stands for "or", between a word that was said and another."""
    if not re.fullmatch(_TWO_WORDS_WITH_SLASH, path):
        return False
    alternatives = specific(terms(path.replace("/", " ")))
    if not alternatives:
        return True  # Both are everyday words.
    terms_said = terms(" ".join(texts).replace("/", " "))
    return not alternatives.isdisjoint(terms_said)


# What a rewrite may not lose


def facts(text: str) -> list[str]:
    """Return the names, numbers, links, quotations and code of a text, each once."""
    all_facts = []
    for groups in _FACT.findall(_OUR_MARK.sub(" ", composed(text))):
        fact = "".join(groups)  # All the groups but one are empty.
        if not _ABBREVIATION.fullmatch(fact):
            all_facts.append(fact)
    return list(dict.fromkeys(all_facts))


def lacks(text: str, wanted: Sequence[str]) -> list[str]:
    """Return those of the wanted facts that the text does not have, in whatever letter case and spacing."""
    folded_text = _fold(text)
    missing = []
    for fact in wanted:
        if fact.strip() and not _has_whole(folded_text, _fold(fact)):
            missing.append(fact)
    return missing
