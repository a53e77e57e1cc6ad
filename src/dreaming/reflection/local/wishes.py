"""What people asked for, in order of time, and which of it repeats or goes against a rule."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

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
    """Every typed message, oldest first."""
    messages = [signal.evidence[0] for signal in signals if signal.kind in MESSAGES]
    return sorted(messages, key=lambda message: message.at)


def is_firm(clause: Clause) -> bool:
    """Not an exception, such as "don't add tests for this", which leaves a rule standing."""
    is_general = choices(clause) or (specific(clause.terms) and not has("pointing", clause.core))
    return is_standing(clause) or bool(is_general and has("manner", clause.core))


class Wishes:
    """Every order in some messages that could outlive its day."""

    def __init__(self, messages: list[Evidence]) -> None:
        self._messages = messages

    @cached_property
    def _all(self) -> list[Mention]:
        found = []
        for message in self._messages:
            for clause in clauses(message.quote):
                asks = clause.mood == "order" or (message.correction and clause.mood == "statement" and clause.refused)
                if asks and len(clause.terms) > 1 and not is_passing(clause) and not has("particular", clause.core):
                    found.append(Mention(clause, replace(message, clause=clause.text)))
        return found

    @cached_property
    def firm(self) -> list[Mention]:
        return [wish for wish in self._all if wish.clause.mood == "order" and is_firm(wish.clause)]

    @cached_property
    def _by_sense(self) -> dict[frozenset[str], list[Mention]]:
        found = defaultdict(list)
        for wish in self._all:
            found[sense(wish.clause)].append(wish)
        return found

    @cached_property
    def _rivals(self) -> Rivals[Mention]:
        return Rivals((wish.clause, wish) for wish in self.firm)

    @cached_property
    def _retractions(self) -> dict[str, Evidence]:
        """The messages that take back the one before them in their session, by the mark of that one."""
        found = {}
        previous: dict[str, Evidence] = {}
        for message in self._messages:
            if message.session in previous and cue("retraction").match(message.quote):
                found[previous[message.session].mark] = message
            previous[message.session] = message
        return found

    def repeating(self, rule: Clause) -> list[Evidence]:
        """The messages that ask for just the same."""
        return [wish.evidence for wish in self._by_sense.get(sense(rule), ())]

    def against(self, rule: Clause, last: Evidence) -> Evidence | None:
        """The latest message that goes against a rule since it was `last` asked for."""
        wish = self._rivals.last(rule, lambda wish: wish.evidence.at > last.at)
        return wish.evidence if wish else self._retractions.get(last.mark)


def sense(clause: Clause) -> frozenset[str]:
    """What two wordings of one order have in common. "Use pnpm" and "pnpm, not npm" are the same choice."""
    chosen = choices(clause)
    scope = specific(clause.wanted) - chosen
    return chosen if chosen and not scope else clause.stance
