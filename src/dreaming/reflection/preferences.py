"""Telling a standing preference from a routine request, a topic or a question, among the things that people repeat."""

import re
from collections import Counter
from collections.abc import Callable

from msgspec.structs import replace

from dreaming.language import practices
from dreaming.language.clauses import clauses, parse
from dreaming.language.stance import conflict
from dreaming.language.terms import specific
from dreaming.language.vocabulary import cue, has
from dreaming.records.changes import Lesson
from dreaming.records.signals import Signal
from dreaming.reflection import wording
from dreaming.reflection.wording import Mention, is_passing, is_standing, sessions


def _is_the_task(mention: Mention) -> bool:
    """It opens the session. It is the work that was asked for, and not something that the agent left out."""
    leads = clauses(mention.evidence.quote)[0] == mention.clause
    return leads and not mention.evidence.context and not has("manner", mention.clause.core)


def _practice(name: str, found: list[Mention]) -> Lesson | None:
    found = [mention for mention in found if not (practices.wish_for(name, mention.clause) and _is_the_task(mention))]
    wishes = [each for each in found if practices.wish_for(name, each.clause) and not is_passing(each.clause)]
    if sessions(found) < 2:
        return None
    when = practices.catalogue().practice[name].when
    emphatic = any(each.evidence.correction or is_standing(each.clause) for each in wishes)
    if not (sessions(wishes) >= 2 or (wishes and (emphatic or sessions(found) >= 3))):
        return wording.lesson(f"practice:{name}", when, "", found, 0.8)
    # The rest of a clause is usually that day's object ("add a test for the parser"), unless it too is repeated.
    shared = wording.shared_terms(wishes)
    whole = [each for each in wishes if is_standing(each.clause) or set(each.clause.terms) <= shared]
    if whole:
        words = wording.clearest(whole).core
    else:
        spans = [replace(each, clause=parse(practices.wish_for(name, each.clause))) for each in wishes]
        words = wording.clearest(spans).core
    return wording.lesson(f"practice:{name}", "" if re.search(r"(?i)\bbefore\b", words) else when, words, found, 1.0)


def _manner(name: str, found: list[Mention]) -> Lesson | None:
    step, _, term = name.partition(":")
    orders = [
        each
        for each in found
        if each.clause.mood == "order"
        and not is_passing(each.clause)
        and term in practices.qualifiers(each.clause, step)
    ]
    days = Counter(each.evidence.at[:10] for each in found)
    if sessions(orders) < 2 or sessions(found) < 3:
        return None
    clause = wording.clearest(orders)
    when = practices.catalogue().situation[step].when
    lesson = wording.lesson(f"manner:{name}", when, clause.core, found, 1.1 if len(days) > 1 else 0.7)
    return replace(lesson, terms=(term,))


def _means(term: str, found: list[Mention]) -> Lesson | None:
    found = [each for each in found if not is_passing(each.clause)]
    orders = [each for each in found if each.clause.mood == "order" and term in practices.singled_out(each.clause)]
    general = [each for each in orders if not has("particular", each.clause.core)]
    if not general or sessions(each for each in found if each in orders or each.evidence.correction) < 2:
        return None
    words = wording.clearest(general, among=found).core
    return replace(wording.lesson(f"means:{term}", wording.situation(found, words), words, found, 0.95), terms=(term,))


def _rides_along(found: list[Mention]) -> bool:
    """It comes with requests that otherwise differ."""
    hosts = {
        rest: each
        for each in found
        if (
            rest := specific(
                term for other in clauses(each.evidence.quote) if other != each.clause for term in other.terms
            )
        )
    }
    return sessions(hosts.values()) >= 2 and sessions(found) >= 3


def _wording(name: str, found: list[Mention]) -> Lesson | None:
    found = [each for each in found if not is_passing(each.clause) and not has("particular", each.clause.core)]
    # A statement counts when it sets something right: "the port is 4000, not 3000".
    orders = [
        each
        for each in found
        if each.clause.mood == "order" or (each.evidence.correction and ", not " in each.clause.text)
    ]
    if sessions(orders) < 2:
        return None
    clause = wording.clearest(orders)
    particular = specific(wording.shared_terms(found))
    marked = is_standing(clause) or (has("manner", clause.core) and (particular or len(clause.refused) > 1))
    corrected = sessions(each for each in orders if each.evidence.correction) >= 2
    implied = particular and not cue("task").match(clause.core) and (corrected or _rides_along(orders))
    if not (marked or implied):
        return None
    return wording.lesson(
        f"wording:{name}", wording.situation(found, clause.core), clause.core, found, 1.05 if marked else 0.9
    )


_JUDGES: dict[str, Callable[[str, list[Mention]], Lesson | None]] = {
    "practice": _practice,
    "manner": _manner,
    "means": _means,
    "wording": _wording,
}


def preference(signal: Signal) -> Lesson | None:
    sort, _, name = signal.subject.partition(":")
    found = wording.mentions(signal)
    # "Use port 4000" and "use port 5000" are alike, and only the later one is still wanted.
    last = next(
        (each.clause for each in reversed(found) if each.clause.mood == "order" and not is_passing(each.clause)), None
    )
    return _JUDGES[sort](name, [each for each in found if not (last and conflict(last, each.clause))])
