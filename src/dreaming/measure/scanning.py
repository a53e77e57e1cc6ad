"""Running a detector over sessions: over what people typed, the agent's calls and their errors.

The agent's prose never counts. A session is counted in exchanges, each of which starts with a typed
message. An exchange in which a rule applied is an opportunity.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from dreaming.adherence import matching
from dreaming.adherence.events import command_events, tool_events
from dreaming.measure.detectors import pattern_of
from dreaming.measure.haystack import Haystack
from dreaming.measure.steps import step_in
from dreaming.mining.evidence import calls_in, quote, turns_in, with_relative_paths
from dreaming.records import trigger_matching
from dreaming.records.checks import EventPattern
from dreaming.records.events import Call, Session
from dreaming.records.signals import Evidence
from dreaming.records.triggers import Trigger
from dreaming.records.verdicts import Detector, Observation, RequestPattern
from dreaming.text import shell_parser
from dreaming.text.clauses import Clause, is_passing
from dreaming.text.prose import own_words
from dreaming.text.stance import singled_out

_MAX_TERMS_IF_CURT = 3  # As in "make it a draft".


class _ScannedSession:
    """A session that has events, divided into its exchanges."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self.turns = list(turns_in(session))
        self._turn_times = sorted(turn.evidence.at for turn in self.turns)
        threads = [thread for thread in session.threads if thread]
        self._start = min(thread[0].at for thread in threads)
        self._end = max(thread[-1].at for thread in threads)

    def exchange_at(self, at: str) -> int:
        """Return the number of the exchange that a time falls in. Before the first message, that is 0."""
        return bisect_right(self._turn_times, at)

    def observe(self, opportunities: Set[int], failures: Sequence[Evidence]) -> Observation:
        """Return the counts for a rule that applied in these exchanges, and failed as these quotes show."""
        failed_exchanges: set[int] = set()
        failures = sorted(failures, key=lambda item: item.at)
        for item in failures:
            # A complaint is about the latest opportunity. With none on record, it shows that there was one.
            exchange = self.exchange_at(item.at)
            known_opportunities = opportunities | failed_exchanges
            so_far = [number for number in known_opportunities if number <= exchange]
            failed_exchanges.add(max(so_far, default=exchange))
        return Observation(
            session=self.session.id,
            family=self.session.fork_of or self.session.id,
            agent=self.session.agent,
            start=self._start,
            end=self._end,
            opportunities=len(opportunities | failed_exchanges),
            failures=len(failed_exchanges),
            evidence=tuple(failures),
            package=self.session.package,
        )


class _SessionCall(Struct, frozen=True, gc=False):
    """A tool call, with the session that made it."""

    scanned: _ScannedSession
    call: Call


class _SessionQuote(Struct, frozen=True, gc=False):
    """A typed message, or a quote from a call, with its session."""

    scanned: _ScannedSession
    evidence: Evidence


class _SessionClause(Struct, frozen=True, gc=False):
    """One clause of a typed message, with the message and its session."""

    scanned: _ScannedSession
    evidence: Evidence
    clause: Clause


_Exchanges = Mapping[_ScannedSession, Set[int]]  # Their numbers, by session.


class Scan:
    """Sessions, ready to be searched for many detectors. Each index is built when it is first needed."""

    def __init__(self, sessions: Sequence[Session]) -> None:
        self._sessions = [_ScannedSession(session) for session in sessions if any(session.threads)]
        self._opportunity_cache: dict[tuple[str, Trigger | None], _Exchanges] = {}

    def observations(self, detector: Detector, *, guarded: bool = False) -> list[Observation]:
        """Return what each session with an opportunity or a failure shows.

        If the detector has no situation, every session is one opportunity. If the rule is `guarded`, a
        call that was stopped is no failure.
        """
        failures: defaultdict[_ScannedSession, dict[str, Evidence]] = defaultdict(dict)
        for failure in (*self._mistakes(detector, guarded=guarded), *self._corrections(detector)):
            failures[failure.scanned].setdefault(failure.evidence.mark, failure.evidence)

        opportunities = self._opportunities(detector) if detector.situation else self._whole_sessions
        observations = []
        for scanned in self._sessions:
            # A complaint in a session that never did the step is about something else.
            if scanned in opportunities or any(not item.typed for item in failures[scanned].values()):
                exchanges = opportunities.get(scanned, frozenset())
                observations.append(scanned.observe(exchanges, list(failures[scanned].values())))
        return observations

    # Opportunities

    @cached_property
    def _whole_sessions(self) -> _Exchanges:
        """One opportunity at the very start of each session, which every failure in it counts against."""
        return dict.fromkeys(self._sessions, frozenset({0}))

    def _opportunities(self, detector: Detector) -> _Exchanges:
        """Return the exchanges in which the agent did what the situation names, or a person asked for that step."""
        key = (detector.step, detector.situation)
        if key not in self._opportunity_cache:
            exchanges = defaultdict(set)
            if detector.situation:
                for hit in self._calls_doing(detector.situation):
                    exchanges[hit.scanned].add(hit.scanned.exchange_at(hit.call.at))
            if detector.step:
                for request in self._requests_by_step.get(detector.step, ()):
                    exchanges[request.scanned].add(request.scanned.exchange_at(request.evidence.at))
            self._opportunity_cache[key] = dict(exchanges)
        return self._opportunity_cache[key]

    # Failures

    def _mistakes(self, detector: Detector, *, guarded: bool) -> Iterator[_SessionQuote]:
        """Yield each call that makes the detector's mistake, and each error that has its phrases."""
        if detector.mistake:
            for hit in self._calls_doing(detector.mistake):
                if _counts_as_a_mistake(hit.call, detector, guarded=guarded):
                    session = hit.scanned.session
                    description = with_relative_paths(hit.call.describe(), session)
                    yield _SessionQuote(hit.scanned, quote(session, hit.call, description))
        if detector.phrases:
            for hit in self._calls_failing_with(detector.phrases):
                evidence = quote(hit.scanned.session, hit.call, hit.call.error, hit.call.describe())
                yield _SessionQuote(hit.scanned, evidence)

    def _corrections(self, detector: Detector) -> Iterator[_SessionQuote]:
        """Yield each message in which a person asks for the detector's rule again."""
        for pattern in detector.wishes:
            yield from self._messages_matching(pattern, detector)
        for mark in detector.cited:
            yield from self._messages_by_mark.get(mark, ())
        if detector.phrases:
            for text, messages in self._messages_by_text.candidates(detector.phrases):
                if detector.phrases.fires(own_words(text)):
                    yield from messages

    def _messages_matching(self, pattern: RequestPattern, detector: Detector) -> Iterator[_SessionQuote]:
        for term in pattern.terms:
            for said in self._clauses_by_term.get(term, ()):
                if self._asks_again(said, pattern, detector):
                    yield _SessionQuote(said.scanned, replace(said.evidence, clause=said.clause.text))

    def _asks_again(self, said: _SessionClause, pattern: RequestPattern, detector: Detector) -> bool:
        """Return whether a clause asks for a rule. It needs two thirds of the pattern's terms."""
        clause = said.clause
        shared_terms = clause.stance.intersection(pattern.terms)
        if len(shared_terms) < math.ceil(2 * len(pattern.terms) / 3) or is_passing(clause):
            return False
        is_a_demand = clause.mood == "order" or said.evidence.correction
        if len(shared_terms) > 1:
            return is_a_demand

        # One word proves little, unless it is singled out, or said of the step or straight after it.
        is_curt = len(clause.terms) <= _MAX_TERMS_IF_CURT
        if is_curt and (said.evidence.correction or self._follows_an_opportunity(said, detector)):
            return True
        if not is_a_demand:
            return False
        if detector.step and step_in(clause.sentence) == detector.step:
            return True
        return shared_terms <= singled_out(clause)

    def _follows_an_opportunity(self, said: _SessionClause, detector: Detector) -> bool:
        previous_exchange = said.scanned.exchange_at(said.evidence.at) - 1
        return previous_exchange in self._opportunities(detector).get(said.scanned, ())

    # Searching the calls

    def _calls_doing(self, trigger: Trigger) -> Iterator[_SessionCall]:
        """Yield the calls that do what a trigger names.

        A message or a file's content that a command only carries is not something that it does.
        """
        if trigger.kind == "command_prefix":
            pattern = pattern_of(trigger)
            for _, calls in self._calls_by_command.candidates(trigger):
                yield from (hit for hit in calls if _is_fitted_by(pattern, hit.call))
        else:
            for target, calls in self._calls_by_target.candidates(trigger):
                if trigger.fires(shell_parser.without_texts(target)):
                    yield from calls

    def _calls_failing_with(self, trigger: Trigger) -> Iterator[_SessionCall]:
        for error, calls in self._calls_by_error.candidates(trigger):
            if trigger.fires(error):
                yield from calls

    # The indexes

    @cached_property
    def _all_calls(self) -> list[_SessionCall]:
        calls = []
        for scanned in self._sessions:
            for call in calls_in(scanned.session):
                calls.append(_SessionCall(scanned, call))
        return calls

    @cached_property
    def _calls_by_command(self) -> Haystack[_SessionCall]:
        return Haystack((_command_of(hit.call), hit) for hit in self._all_calls)

    @cached_property
    def _calls_by_target(self) -> Haystack[_SessionCall]:
        return Haystack((hit.call.target, hit) for hit in self._all_calls)

    @cached_property
    def _calls_by_error(self) -> Haystack[_SessionCall]:
        errors = []
        for hit in self._all_calls:
            # A failed edit quotes the file, which may be the memory itself.
            if hit.call.outcome == "failed" and hit.call.action != "edit":
                errors.append((hit.call.error, hit))
        return Haystack(errors)

    @cached_property
    def _all_messages(self) -> list[_SessionQuote]:
        messages = []
        for scanned in self._sessions:
            for turn in scanned.turns:
                messages.append(_SessionQuote(scanned, turn.evidence))
        return messages

    @cached_property
    def _messages_by_text(self) -> Haystack[_SessionQuote]:
        return Haystack((message.evidence.quote, message) for message in self._all_messages)

    @cached_property
    def _messages_by_mark(self) -> dict[str, list[_SessionQuote]]:
        by_mark = defaultdict(list)
        for message in self._all_messages:
            by_mark[message.evidence.mark].append(message)
        return by_mark

    @cached_property
    def _all_clauses(self) -> list[_SessionClause]:
        clauses = []
        for scanned in self._sessions:
            for turn in scanned.turns:
                for clause in turn.clauses:
                    clauses.append(_SessionClause(scanned, turn.evidence, clause))
        return clauses

    @cached_property
    def _clauses_by_term(self) -> dict[str, list[_SessionClause]]:
        """A term that the clause refuses starts with "!"."""
        by_term = defaultdict(list)
        for said in self._all_clauses:
            for term in said.clause.stance:
                by_term[term].append(said)
        return by_term

    @cached_property
    def _requests_by_step(self) -> dict[str, list[_SessionClause]]:
        by_step = defaultdict(list)
        for said in self._all_clauses:
            if said.clause.mood == "order":
                by_step[step_in(said.clause.core)].append(said)
        return by_step


def _command_of(call: Call) -> str:
    """Return a call's command as hooks have it: a shell command, or the name of an MCP tool."""
    if call.action == "shell":
        return call.command
    return trigger_matching.tool_name(call.tool)


def _is_fitted_by(pattern: EventPattern, call: Call) -> bool:
    if call.action != "shell":
        events = tool_events(call.tool, call.details, read_path="", branch="")
    elif matching.may_fit_a_command_line(pattern, call.command):
        events = command_events(call.command, folder=".", branch="", checkouts=())
    else:
        return False
    return any(matching.fits(pattern, event) for event in events)


def _counts_as_a_mistake(call: Call, detector: Detector, *, guarded: bool) -> bool:
    if guarded and call.outcome == "stopped":
        return False
    if detector.only == "failed":
        return call.outcome == "failed"
    if detector.only == "edits":
        return call.action == "edit"
    return True
