"""Recognising a way of working, or a recurring step, under its many wordings."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache

from msgspec import Struct

from dreaming.language import datafiles, terms
from dreaming.language.clauses import Clause
from dreaming.language.sieve import Sieve
from dreaming.language.vocabulary import cue, has


class Practice(Struct, frozen=True):
    when: str
    gist: str
    wish: str
    lapse: str = ""
    rule: str = ""
    step: str = ""


class Situation(Struct, frozen=True):
    when: str
    pattern: str
    thing: str = ""
    files: bool = False
    calls: tuple[str, ...] = ()


class _File(Struct, frozen=True):
    practice: dict[str, Practice]
    situation: dict[str, Situation]


@cache
def catalogue() -> _File:
    return datafiles.load("practices.toml", _File)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})" if pattern else "(?!)", re.IGNORECASE)


def _affirmed(pattern: str, text: str) -> str:
    """What the pattern matches, unless the words before it refuse it."""
    match = _compiled(pattern).search(text)
    if not match or set(terms.terms(match[0])) & (terms.refused(text) - terms.refused(match[0])):
        return ""
    return match[0]


def wish_for(name: str, clause: Clause) -> str:
    """The words in which the clause asks for this practice."""
    words = _affirmed(catalogue().practice[name].wish, clause.core) if clause.mood != "question" else ""
    # "We don't need X" has the form of a statement, and asks all the same.
    return words if clause.mood == "order" or (has("refusal", words) and clause.core.startswith(words)) else ""


def refuses(name: str, clause: Clause) -> bool:
    asks = _compiled(catalogue().practice[name].wish).search(re.sub(r"(?<=\w\w)ing\b", "", clause.core))
    return clause.mood == "order" and bool(asks) and bool(clause.refused) and not wish_for(name, clause)


@cache
def _wordings() -> tuple[Sieve, list[tuple[str, bool]]]:
    """A sieve of every wish and lapse, with the practice at each position and whether it is the lapse."""
    patterns = {
        (name, is_lapse): pattern
        for name, practice in catalogue().practice.items()
        for is_lapse, pattern in ((False, practice.wish), (True, practice.lapse))
        if pattern
    }
    return Sieve(patterns.values(), long=True), list(patterns)


@cache
def _steps() -> Sieve:
    return Sieve(step.pattern for step in catalogue().situation.values())


@lru_cache(maxsize=65536)
def practice_in(clause: Clause) -> str | None:
    """The practice that the clause asks for or misses."""
    known = catalogue().practice
    sieve, wordings = _wordings()
    likely = [wordings[position] for position in sieve.passing(clause.text)]
    if name := next((name for name, is_lapse in likely if not is_lapse and wish_for(name, clause)), None):
        return name
    missed = (name for name, is_lapse in likely if is_lapse and _compiled(known[name].lapse).search(clause.text))
    return next((name for name in missed if not refuses(name, clause)), None)


def states(name: str, rule: str) -> bool:
    """Whether a written rule asks for this practice."""
    practice = catalogue().practice[name]
    return bool(_affirmed(practice.wish, rule) or _affirmed(practice.rule, rule))


@cache
def _rules() -> tuple[Sieve, list[str]]:
    known = catalogue().practice
    return Sieve(("|".join(filter(None, [each.wish, each.rule])) for each in known.values()), long=True), list(known)


def likely_in(text: str) -> set[str]:
    """The practices that it could state, found in one pass."""
    sieve, names = _rules()
    return {names[position] for position in sieve.passing(text)}


def stated_in(titled: str, text: str) -> str:
    """The practice that a written rule asks for. Its heading may give the occasion, but is not enough by itself."""
    heading, likely = titled.removesuffix(text), likely_in(titled)
    names = (name for name in catalogue().practice if name in likely)
    return next(
        (name for name in names if states(name, text) or (states(name, titled) and not states(name, heading))), ""
    )


@lru_cache(maxsize=65536)
def situation_in(text: str) -> str | None:
    steps = catalogue().situation
    likely = (list(steps)[position] for position in _steps().passing(text))
    return next((name for name in likely if _compiled(steps[name].pattern).search(text)), None)


def situation_when(condition: str) -> str | None:
    """The step in "when filing an issue", and the like."""
    plain = (re.sub(r"(?<=\w\w)ing\b", ending, condition, count=1) for ending in ("ing", "", "e"))
    named = (name for name, step in catalogue().situation.items() if step.when == condition)
    return next(named, None) or next(filter(None, map(situation_in, plain)), None)


def situation_opening(order: str) -> str | None:
    """The step that is the order's own verb."""
    rest = re.sub(r"(?i)^(?:always|never|only|don'?t|do not) ", "", order)
    step = situation_in(rest)
    return step if step and _compiled(catalogue().situation[step].pattern).match(rest) else None


_PART_OF_THE_CODE = re.compile(r"\bin (?:(?:the|this|that|our) (?![A-Z])|(?=\S*[./_]\w))")
_MANNER = re.compile(
    r"\b(?:as|in|into|with|via|using|from|off|against|under|onto|including|referenc(?:e|ing)|citing)"
    r"((?: [\w./-]+){1,3})"
    r"|\b(\w{3,}ly|together)\b|(?<!\w)(--?[a-z][\w-]*)|\b\w+: ?((?-i:[A-Z])\w+)",
    re.IGNORECASE,
)


@lru_cache(maxsize=65536)
def singled_out(clause: Clause) -> Mapping[str, frozenset[str]]:
    """What the clause says to use and, marked with "!", what it rules out, each with the terms that pin it down."""
    found = {}
    for phrase in cue("means").findall(clause.core) if has("means", clause.core) else ():
        if named := [term for term in terms.terms(phrase) if term in terms.specific(clause.wanted)]:
            found[named[0]] = frozenset(named)
    for phrase in cue("ban").findall(clause.core) if has("ban", clause.core) else ():
        # "Never import X" is about X. "Never amend a commit" is about amending.
        if named := [term for term in terms.terms(phrase) if term in terms.specific(clause.refused)]:
            found[f"!{named[:2][-1]}"] = frozenset(terms.terms(phrase))
    return found


def qualifiers(clause: Clause, situation: str | None = None) -> frozenset[str]:
    """The terms that say how the step is to be done, as against what it is about."""
    text = cue("particular").sub(" ; ", clause.core)
    if not (situation and catalogue().situation[situation].files):
        text = _PART_OF_THE_CODE.sub(" ; ", text)
    phrases = [" ".join(groups) for groups in _MANNER.findall(text)]
    if situation and (thing := catalogue().situation[situation].thing):
        # "A signed commit" is a kind of commit. "The login commit" is one commit.
        phrases += re.findall(rf"(?<!the )(?<!this )(?<!that )(?<![\w-])([\w-]+) (?:{thing})\b", text, re.IGNORECASE)
    phrases = [re.split(r" (?:for|about|and|that|to|so)\b", phrase)[0] for phrase in phrases]
    return terms.specific(term for phrase in phrases for term in terms.terms(phrase)) & clause.wanted
