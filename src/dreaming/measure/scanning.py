"""Finding a watch in sessions: in what people typed, the agent's calls and their errors. Never in the agent's prose."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import accumulate
from typing import Generic, TypeVar

from msgspec.structs import replace

from dreaming.measure.steps import step_in
from dreaming.mining.evidence import calls_in, quote, turns_in, with_relative_paths
from dreaming.records import trigger_matching
from dreaming.records.events import Call, Session
from dreaming.records.signals import Evidence
from dreaming.records.triggers import Trigger
from dreaming.records.verdicts import BlockedCall, Detector, Observation, RequestPattern
from dreaming.reflection.local.wishes import Mention
from dreaming.text import shell
from dreaming.text.clauses import is_passing
from dreaming.text.prose import own_words
from dreaming.text.stance import singled_out

T = TypeVar("T")
Place = tuple[int, int]  # A session, and the exchange in it: each typed turn starts one.

_CURT = 3  # Terms.


class _Haystack(Generic[T]):
    """Many short texts, searched at once for the word that a trigger needs."""

    def __init__(self, items: Iterator[tuple[str, T]]) -> None:
        self._items: defaultdict[str, list[T]] = defaultdict(list)
        for text, item in items:
            self._items[text].append(item)
        self._texts = list(self._items)
        lowered = [f"{text.lower()}\n" for text in self._texts]
        self._ends, self._all = list(accumulate(map(len, lowered))), "".join(lowered)

    def near(self, trigger: Trigger) -> Iterator[tuple[str, list[T]]]:
        found = set()
        for needle in {trigger_matching.needle(trigger.kind, value) for value in trigger.values}:
            at = self._all.find(needle)
            while 0 <= at < len(self._all):
                found.add(position := bisect_right(self._ends, at))
                at = self._all.find(needle, self._ends[position])
        return ((self._texts[each], self._items[self._texts[each]]) for each in sorted(found))


def _command(call: Call) -> str:
    """As hooks have it."""
    return call.target if call.action == "shell" else trigger_matching.tool_name(call.tool)


def _does(trigger: Trigger, text: str) -> bool:
    """A message or a file's content that a command only carries is not something that it does."""
    if trigger.kind == "command_prefix":
        return any(shell.runs(text, value) for value in trigger.values)
    return trigger.fires(shell.bare(text))


class Scan:
    def __init__(self, sessions: Sequence[Session]) -> None:
        self.sessions = [each for each in sessions if any(each.threads)]
        self._said = [list(turns_in(each)) for each in self.sessions]
        self._times = [sorted(one.evidence.at for one in each) for each in self._said]
        self._spans = [
            (
                each.id,
                each.fork_of or each.id,
                each.agent,
                min(one[0].at for one in each.threads if one),
                max(one[-1].at for one in each.threads if one),
            )
            for each in self.sessions
        ]
        self._chances: dict[tuple[str, Trigger | None], set[Place]] = {}

    def _place(self, session: int, at: str) -> Place:
        return session, bisect_right(self._times[session], at)

    def _all_calls(self) -> Iterator[tuple[int, Call]]:
        return ((at, call) for at, session in enumerate(self.sessions) for call in calls_in(session))

    @cached_property
    def _commands(self) -> _Haystack[tuple[int, Call]]:
        return _Haystack((_command(call), (at, call)) for at, call in self._all_calls())

    @cached_property
    def _targets(self) -> _Haystack[tuple[int, Call]]:
        return _Haystack((call.target, (at, call)) for at, call in self._all_calls())

    @cached_property
    def _errors(self) -> _Haystack[tuple[int, Call]]:
        """A failed edit quotes the file, which may be the memory itself."""
        failed = ((at, call) for at, call in self._all_calls() if call.outcome == "failed" and call.action != "edit")
        return _Haystack((call.error, (at, call)) for at, call in failed)

    @cached_property
    def _typed(self) -> _Haystack[tuple[int, Evidence]]:
        return _Haystack(
            (each.evidence.quote, (at, each.evidence)) for at, own in enumerate(self._said) for each in own
        )

    @cached_property
    def _by_mark(self) -> dict[str, list[tuple[int, Evidence]]]:
        found = defaultdict(list)
        for position, messages in enumerate(self._said):
            for message in messages:
                found[message.evidence.mark].append((position, message.evidence))
        return found

    @cached_property
    def _mentions(self) -> dict[str, list[tuple[int, Mention]]]:
        """By each term and step."""
        found = defaultdict(list)
        for at, said in ((at, each) for at, own in enumerate(self._said) for each in own):
            for clause in said.clauses:
                step = step_in(clause.core) if clause.mood == "order" else ""
                for name in (*clause.stance, f"step {step}"):
                    found[name].append((at, Mention(clause, said.evidence)))
        return found

    def _doing(self, trigger: Trigger) -> Iterator[tuple[int, Call]]:
        haystack = self._commands if trigger.kind == "command_prefix" else self._targets
        return (item for text, items in haystack.near(trigger) if _does(trigger, text) for item in items)

    def _opportunities(self, watch: Detector) -> set[Place]:
        if (key := (watch.step, watch.situation)) not in self._chances:
            done = self._doing(watch.situation) if watch.situation else ()
            asked = self._mentions.get(f"step {watch.step}", []) if watch.step else []
            self._chances[key] = {self._place(at, call.at) for at, call in done}
            self._chances[key] |= {self._place(at, each.evidence.at) for at, each in asked}
        return self._chances[key]

    def _repeats(self, wish: RequestPattern, mention: Mention, watch: Detector, place: Place) -> bool:
        clause = mention.clause
        present = clause.stance.intersection(wish.terms)
        if is_passing(clause) or len(present) < math.ceil(2 * len(wish.terms) / 3):
            return False
        asks = clause.mood == "order" or mention.evidence.correction
        if len(present) > 1:
            return asks
        # One word proves little, unless it is singled out, or said of the step or straight after it.
        follows = (place[0], place[1] - 1) in self._opportunities(watch)
        is_curt = len(clause.terms) <= _CURT and (follows or mention.evidence.correction)
        is_tied = (watch.step and step_in(clause.sentence) == watch.step) or present <= singled_out(clause)
        return is_curt or (asks and bool(is_tied))

    def _corrections(self, watch: Detector) -> Iterator[tuple[int, Evidence]]:
        for wish in watch.wishes:
            for name in wish.terms:
                for at, mention in self._mentions.get(name, ()):
                    if self._repeats(wish, mention, watch, self._place(at, mention.evidence.at)):
                        yield at, replace(mention.evidence, clause=mention.clause.text)
        for mark in watch.cited:
            yield from self._by_mark.get(mark, ())
        for text, items in self._typed.near(watch.phrases) if watch.phrases else ():
            yield from items if watch.phrases and watch.phrases.fires(own_words(text)) else ()

    def _mistakes(self, watch: Detector, *, guarded: bool) -> Iterator[tuple[int, Evidence]]:
        for at, call in self._doing(watch.mistake) if watch.mistake else ():
            counts = {"": True, "failed": call.outcome == "failed", "edits": call.action == "edit"}[watch.only]
            if counts and not (guarded and call.outcome == "stopped"):
                yield at, quote(self.sessions[at], call, with_relative_paths(call.describe(), self.sessions[at]))
        for text, items in self._errors.near(watch.phrases) if watch.phrases else ():
            for at, call in items if watch.phrases and watch.phrases.fires(text) else ():
                yield at, quote(self.sessions[at], call, call.error, call.describe())

    def sightings(self, watch: Detector, *, guarded: bool = False) -> list[Observation]:
        """For each session with an opportunity. With no situation, every session is one."""
        failures: defaultdict[int, dict[str, Evidence]] = defaultdict(dict)
        for at, item in (*self._mistakes(watch, guarded=guarded), *self._corrections(watch)):
            failures[at].setdefault(item.mark, item)
        chances: defaultdict[int, set[int]] = defaultdict(set)
        for at, exchange in (
            self._opportunities(watch) if watch.situation else ((at, 0) for at in range(len(self._said)))
        ):
            chances[at].add(exchange)
        found = []
        for at in sorted({*chances, *failures}):
            evidence, failed = tuple(sorted(failures[at].values(), key=lambda item: item.at)), set[int]()
            for item in evidence:
                # A complaint is about the latest opportunity. With none on record, it shows that there was one.
                exchange = self._place(at, item.at)[1]
                failed.add(max((each for each in (*chances[at], *failed) if each <= exchange), default=exchange))
            found.append(Observation(*self._spans[at], len(chances[at] | failed), len(failed), evidence))
        return found

    def blocked_by(self, trigger: Trigger, objections: Sequence[Evidence]) -> tuple[BlockedCall, ...]:
        """By the hook's own test, which looks anywhere in a command."""
        on_paths = trigger.kind == "path_glob"
        said = {(item.session, item.at) for item in objections if item.typed}
        found = []
        for text, items in (self._targets if on_paths else self._commands).near(trigger):
            for at, call in items if trigger.fires(text) else ():
                session, following = self.sessions[at], self._times[at][self._place(at, call.at)[1] :][:1]
                harmless = call.outcome == "ok" and not any((session.id, each) in said for each in following)
                if call.action == "edit" or not on_paths:
                    found.append(
                        BlockedCall(call.at, session.id, with_relative_paths(call.describe(), session), harmless)
                    )
        return tuple(sorted(found, key=lambda each: each.at))
