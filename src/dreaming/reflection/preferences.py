"""Telling a standing preference from a routine request, a topic or a question, among the things that people repeat."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from dreaming.language import practices
from dreaming.language.clauses import Clause, clauses, parse
from dreaming.language.stance import conflict
from dreaming.language.terms import specific
from dreaming.language.vocabulary import cue, has
from dreaming.records.lessons import Lesson
from dreaming.records.signals import Signal
from dreaming.reflection import wording
from dreaming.reflection.wording import Mention, is_passing, is_standing, sessions


def _general(found: list[Mention]) -> list[Mention]:
    """The wordings that hold no link, ticket, commit or redaction of that one day."""
    return [each for each in found if not has("particular", each.clause.core)]


def is_the_task(mention: Mention) -> bool:
    """It opens the session. It is the work that was asked for, and not something that the agent left out."""
    leads = clauses(mention.evidence.quote)[0] == mention.clause
    return leads and not mention.evidence.context and not has("manner", mention.clause.core)


def _practice(name: str, found: list[Mention]) -> Lesson | None:
    found = [mention for mention in found if not (practices.wish_for(name, mention.clause) and is_the_task(mention))]
    wishes = [each for each in found if practices.wish_for(name, each.clause) and not is_passing(each.clause)]
    if sessions(found) < 2:
        return None
    when = practices.catalogue().practice[name].when
    emphatic = any(each.evidence.correction or is_standing(each.clause) for each in wishes)
    if not (sessions(wishes) >= 2 or (wishes and (emphatic or sessions(found) >= 3))):
        return wording.lesson(f"practice:{name}", when, "", found, 0.8)
    # The rest of a clause is usually that day's object ("add a test for the parser"), unless it too is repeated.
    shared = wording.shared_terms(wishes)
    whole = [each for each in _general(wishes) if is_standing(each.clause) or set(each.clause.terms) <= shared]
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
    if sessions(orders) < 2 or not (general := _general(orders)):
        return None
    # What comes up in a short burst may only be that day's subject.
    settled = sessions(found) >= 3 and len({each.evidence.at[:10] for each in found}) > 1
    when = practices.catalogue().situation[step].when
    lesson = wording.lesson(
        f"manner:{name}", when, wording.clearest(general, among=orders).core, found, 1.1 if settled else 0.8
    )
    return replace(lesson, terms=(term,))


def _means(term: str, found: list[Mention]) -> Lesson | None:
    found = [each for each in found if not is_passing(each.clause)]
    orders = [each for each in found if each.clause.mood == "order" and term in practices.singled_out(each.clause)]
    general = _general(orders)
    if not general or sessions(found) < 2:
        return None
    words = wording.clearest(general, among=found).core
    return replace(wording.lesson(f"means:{term}", wording.situation(found, words), words, found, 0.95), terms=(term,))


def _says_how(clause: Clause, orders: list[Mention]) -> bool:
    """It has the form of a rule: "use", "never", "X before Y"."""
    telling = specific(wording.shared_terms(orders)) or len(clause.refused) > 1
    ordered = has("sequence", clause.core) and len(clause.terms) >= 4
    return is_standing(clause) or ordered or bool(telling and has("manner", clause.core))


def _keeps_correcting(clause: Clause, orders: list[Mention]) -> bool:
    return sessions(each for each in orders if each.evidence.correction or has("reminder", each.clause.text)) >= 2


def _rides_along(clause: Clause, orders: list[Mention]) -> bool:
    """It comes with requests that otherwise differ."""
    hosts = {
        tuple(other.terms for other in clauses(each.evidence.quote) if other != each.clause): each for each in orders
    }
    return sessions(each for rest, each in hosts.items() if rest) >= 2 and sessions(orders) >= 3


def _is_all_manner(clause: Clause, orders: list[Mention]) -> bool:
    """A routine step, where the only news is how to do it: "write the comments in German"."""
    return sessions(orders) >= 3 and specific(clause.terms) <= practices.qualifiers(clause)


def _wording(name: str, found: list[Mention]) -> Lesson | None:
    found = [each for each in _general(found) if not is_passing(each.clause)]
    # A statement counts when it sets something right: "the port is 4000, not 3000".
    orders = [each for each in found if each.clause.mood == "order" or ", not " in each.clause.text]
    if sessions(orders) < 2:
        return None
    clause = wording.clearest(orders)
    outright = _says_how(clause, orders)
    may_be_implied = specific(wording.shared_terms(orders)) and not cue("task").match(clause.core)
    signs = (_keeps_correcting, _rides_along, _is_all_manner)
    if not (outright or (may_be_implied and any(sign(clause, orders) for sign in signs))):
        return None
    when = wording.situation(found, clause.core)
    return wording.lesson(f"wording:{name}", when, clause.core, found, 1.05 if outright else 0.9)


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
