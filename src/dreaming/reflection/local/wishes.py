"""What people asked for, in order of time, and which of it repeats or goes against a rule."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from dreaming.records.packages import overrules
from dreaming.records.signals import MESSAGES, Evidence, Signal
from dreaming.text.clauses import Clause, clauses, is_passing, is_standing
from dreaming.text.stance import Rivals, choices
from dreaming.text.terms import specific
from dreaming.text.vocabulary import cue, has


class Mention(Struct, frozen=True):
    """One clause of a typed message."""

    clause: Clause
    evidence: Evidence


def messages_of(signals: Iterable[Signal]) -> list[Evidence]:
    """Return every typed message among the signals, oldest first."""
    messages = [signal.evidence[0] for signal in signals if signal.kind in MESSAGES]
    return sorted(messages, key=lambda message: message.at)


def sense_of(clause: Clause) -> frozenset[str]:
    """Return what two wordings of one order have in common. "Use pnpm" and "pnpm, not npm" are one choice."""
    chosen = choices(clause)
    limited_to = specific(clause.wanted) - chosen  # The "makefiles" of "use tabs in makefiles".
    if chosen and not limited_to:
        return chosen
    return clause.stance


class Wishes:
    """Every order in some messages that could outlive its day."""

    def __init__(self, messages: list[Evidence]) -> None:
        """Take the messages, oldest first. None is parsed until it is needed."""
        self._messages = messages

    @cached_property
    def firm(self) -> list[Mention]:
        """The orders that are meant in general, and can therefore overturn a rule."""
        return [wish for wish in self._all if wish.clause.mood == "order" and _is_firm(wish.clause)]

    def repeating(self, rule: Clause) -> list[Evidence]:
        """Return the messages that ask for just the same as a rule."""
        return [wish.evidence for wish in self._by_sense.get(sense_of(rule), ())]

    def against(self, rule: Clause, last_asked: Evidence) -> Evidence | None:
        """Return the latest message that goes against a rule since it was last asked for in a package, or None."""
        rival = self._rivals.last(rule, lambda wish: overrules(wish.evidence, last_asked))
        if rival:
            return rival.evidence
        return self._retractions.get(last_asked.mark)

    @cached_property
    def _all(self) -> list[Mention]:
        wishes = []
        for message in self._messages:
            for clause in clauses(message.quote):
                if _asks_for_something(clause, message) and _could_last(clause):
                    wishes.append(Mention(clause, replace(message, clause=clause.text)))
        return wishes

    @cached_property
    def _by_sense(self) -> dict[frozenset[str], list[Mention]]:
        by_sense = defaultdict(list)
        for wish in self._all:
            by_sense[sense_of(wish.clause)].append(wish)
        return by_sense

    @cached_property
    def _rivals(self) -> Rivals[Mention]:
        return Rivals((wish.clause, wish) for wish in self.firm)

    @cached_property
    def _retractions(self) -> dict[str, Evidence]:
        """The messages that take back the one before them in their session, by the mark of that one."""
        retractions = {}
        latest_by_session: dict[str, Evidence] = {}
        for message in self._messages:
            previous = latest_by_session.get(message.session)
            if previous and cue("retraction").match(message.quote):
                retractions[previous.mark] = message
            latest_by_session[message.session] = message
        return retractions


def _asks_for_something(clause: Clause, message: Evidence) -> bool:
    """Return whether a clause is an order, or a correction that rules something out, as "pnpm, not npm" does."""
    if clause.mood == "order":
        return True
    return message.correction and clause.mood == "statement" and bool(clause.refused)


def _could_last(clause: Clause) -> bool:
    return len(clause.terms) > 1 and not is_passing(clause) and not has("particular", clause.core)


def _is_firm(clause: Clause) -> bool:
    """Return whether an order is more than an exception that leaves a rule standing: "don't add tests for this"."""
    if is_standing(clause):
        return True
    names_its_subject = specific(clause.terms) and not has("pointing", clause.core)
    is_general = bool(choices(clause) or names_its_subject)
    return is_general and has("manner", clause.core)
