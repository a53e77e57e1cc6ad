"""Each rule's check, from wherever it is written, with the line that gives the rule and the time that it appeared."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from dreaming.ledger import changes, trail
from dreaming.measure import detectors
from dreaming.pipeline import guards
from dreaming.pipeline.env import Env
from dreaming.pipeline.project_checks import ProjectCheck, project_checks
from dreaming.records.adherence import CheckOrigin
from dreaming.records.checks import Check, MemoryReading, WrittenRule
from dreaming.records.events import Project
from dreaming.records.memories import Memory
from dreaming.records.signals import short_id
from dreaming.records.verdicts import CheckedRule, MeasuredRule
from dreaming.stores.editing.markdown import PIN
from dreaming.stores.project import ProjectMemory
from dreaming.text.redaction import shorten
from dreaming.text.terms import words

_ID_LENGTH = 8
_MAX_RULE = 200  # Characters of a memory that name its rule.
_FEWEST_WORDS = 3  # By which a check's words can be found inside a longer memory.


class UncheckedDirective(Struct, frozen=True):
    """A rule for which a model could write no check."""

    id: str
    rule: str
    measured: MeasuredRule
    line: int


class RuleBook(Struct, frozen=True):
    """A project's rules, by what is known of each."""

    checked: list[CheckedRule]
    twins: list[CheckedRule]  # Each has the same check as one of those, and is not counted again.
    unchecked: list[UncheckedDirective]
    descriptions: set[Memory]  # A model read these, and found no rule.
    unread: list[Memory]  # No model has read these.


def reading_digest(memory: Memory) -> str:
    """Return a digest of a memory's words. What a model made of them is kept under that, pinned or not."""
    return short_id(memory.summary, " ".join(PIN.sub("", memory.text).split()))[:_ID_LENGTH]


def rule_id(memory: Memory, rule: str) -> str:
    """Return the id by which commands take one rule of a memory."""
    return short_id(memory.store, memory.id, rule)[:_ID_LENGTH]


def readings(env: Env, project: Project) -> dict[str, MemoryReading]:
    """Return a model's latest reading of each memory, by its digest."""
    return {reading.digest: reading for reading in trail.read(env.db, MemoryReading) if reading.project == project.key}


def rule_book(env: Env, memory: ProjectMemory, measured_rules: Sequence[MeasuredRule]) -> RuleBook:
    """Return the rules of a project. Of two checks for one rule, the file's wins, then a guard's, then a model's."""
    reading_by_digest = readings(env, memory.project)
    enforced = guards.enforced_checks(changes.all_changes(env.db, memory.project))
    written = {}
    for measured in measured_rules:
        reading = reading_by_digest.get(reading_digest(measured.memory))
        if reading:
            written[measured.memory] = reading.rules

    book = RuleBook(checked=[], twins=[], unchecked=[], descriptions=set(), unread=[])
    from_file = _FileChecks(project_checks(memory.location.root), measured_rules, written)
    readers_by_check: dict[tuple[Check, str], set[str]] = {}
    for measured in sorted(measured_rules, key=lambda measured: -len(_readers(measured, memory))):
        maker = _RuleMaker(measured, memory, enforced.get((measured.memory.store, measured.memory.id), []))
        rules = maker.rules(from_file.of(measured.memory), written.get(measured.memory))
        for rule in rules:
            # A rule that is written twice is listed where the agent is surest to see it.
            same_check = (replace(rule.check, rule="", asked=()), measured.package)
            readers = _readers(measured, memory)
            is_new = same_check not in readers_by_check or not readers <= readers_by_check[same_check]
            if is_new or rule.origin in ("file", "guard"):
                book.checked.append(rule)
            else:
                book.twins.append(rule)
            readers_by_check.setdefault(same_check, set()).update(readers)
        book.unchecked.extend(maker.unchecked(written.get(measured.memory, ()), rules))
        if measured.memory not in written:
            book.unread.append(measured.memory)
        elif not rules and not written[measured.memory]:
            book.descriptions.add(measured.memory)

    for entry in from_file.without_a_memory:
        check_id = short_id(entry.check.rule, repr(entry.check))[:_ID_LENGTH]
        rule = CheckedRule(
            id=check_id, check=entry.check, origin="file", measured=None, path=entry.path, line=entry.line
        )
        book.checked.append(rule)
    return book


def _readers(measured: MeasuredRule, memory: ProjectMemory) -> set[str]:
    """Return the agents that are in use here and get to see a rule."""
    in_use = set(memory.agent_use.agents)
    return in_use if measured.agents is None else in_use.intersection(measured.agents)


class _FileChecks:
    """The checks of the project's file, each with the memory whose words it has."""

    def __init__(
        self,
        entries: Sequence[ProjectCheck],
        measured_rules: Sequence[MeasuredRule],
        written: dict[Memory, tuple[WrittenRule, ...]],
    ) -> None:
        self.without_a_memory: list[ProjectCheck] = []
        self._by_memory: dict[Memory, list[ProjectCheck]] = {}
        if not entries:
            return
        # A person who corrects a model's check keeps the model's words for the rule.
        self._wordings: list[tuple[str, Memory]] = []
        for measured in measured_rules:
            memory = measured.memory
            for text in (memory.text, memory.summary, *(rule.rule for rule in written.get(memory, ()))):
                self._wordings.append((_plain(text), memory))
        for entry in entries:
            owner = self._memory_with(_plain(entry.check.rule))
            if owner:
                self._by_memory.setdefault(owner, []).append(entry)
            else:
                self.without_a_memory.append(entry)

    def of(self, memory: Memory) -> list[ProjectCheck]:
        return self._by_memory.get(memory, [])

    def _memory_with(self, rule: str) -> Memory | None:
        """Return the shortest memory that has a rule's words, in their order."""
        is_long_enough = len(rule.split()) >= _FEWEST_WORDS
        matches = []
        for wording, memory in self._wordings:
            if rule.strip() and (rule == wording or (is_long_enough and rule in wording)):
                matches.append((len(wording), memory))
        return min(matches, key=lambda match: match[0])[1] if matches else None


def _plain(text: str) -> str:
    """Return a text's words in lower case, with a space before and after each."""
    return f" {' '.join(words(text)).lower()} "


class _RuleMaker:
    """Makes the records for the rules of one memory."""

    def __init__(self, measured: MeasuredRule, project_memory: ProjectMemory, enforced: Sequence[Check]) -> None:
        self._measured = measured
        self._memory = measured.memory
        self._dates = project_memory.dates
        self._enforced = enforced

    def rules(self, entries: Sequence[ProjectCheck], written: Sequence[WrittenRule] | None) -> list[CheckedRule]:
        """Return the memory's rules that have a check. `written` is None if no model has read the memory."""
        quotes = {written_rule.rule: written_rule.quote for written_rule in written or ()}
        from_file = [entry.check for entry in entries]
        rules = []
        for entry in entries:
            rule = self._rule(entry.check, "file", quotes.get(entry.check.rule, entry.check.rule))
            rules.append(replace(rule, check_place=(entry.path, entry.line)))
        is_whole_memory = any(_plain(check.rule) == _plain(self._memory.text) for check in from_file)
        taken = {check.rule for check in from_file}
        for check in self._enforced:
            if check.rule not in taken:
                taken.add(check.rule)
                rules.append(self._rule(check, "guard", quotes.get(check.rule, check.rule)))
        for written_rule in written or ():
            if written_rule.check and written_rule.rule not in taken and not is_whole_memory:
                rule = self._rule(written_rule.check, "model", written_rule.quote)
                rules.append(replace(rule, is_confirmed=written_rule.is_confirmed))

        is_guarded = self._measured.rung == "guard" and not self._enforced
        if is_guarded or (not rules and written is None):
            rules += self._flat_ban(is_guarded=is_guarded)
        return rules

    def unchecked(self, written: Sequence[WrittenRule], rules: Sequence[CheckedRule]) -> list[UncheckedDirective]:
        """Return the memory's rules for which a model could write no check, and no person has written one."""
        taken = {rule.check.rule for rule in rules}
        directives = []
        for written_rule in written:
            if written_rule.check is None and written_rule.rule not in taken:
                directive_id = rule_id(self._memory, written_rule.rule)
                line = self._line_with(written_rule.quote)
                directives.append(UncheckedDirective(directive_id, written_rule.rule, self._measured, line))
        return directives

    def _flat_ban(self, *, is_guarded: bool) -> list[CheckedRule]:
        """Return the check for a rule such as "Never run `git push --force`", or for a guard from `remember`."""
        detector = self._measured.watch
        trigger = self._measured.trigger if is_guarded else detectors.banned_by(detector)
        if trigger is None or (detector.only == "failed" and not is_guarded):
            return []
        check = detectors.ban_on(trigger, shorten(detectors.rule_text(self._memory), _MAX_RULE))
        rule = self._rule(check, "words", quote="")
        return [replace(rule, is_enforced=is_guarded)]

    def _rule(self, check: Check, origin: CheckOrigin, quote: str) -> CheckedRule:
        line = self._line_with(quote)
        return CheckedRule(
            id=rule_id(self._memory, check.rule),
            check=check,
            origin=origin,
            measured=self._measured,
            path=self._memory.file,
            line=line,
            since=self._since(line),
            is_enforced=any(enforced.rule == check.rule for enforced in self._enforced),
        )

    def _line_with(self, quote: str) -> int:
        """Return the number of the memory's line that has most of a quote's words."""
        memory = self._memory
        if memory.kind != "rule" or memory.end <= memory.line:
            return memory.line
        wanted = set(_plain(quote).split())
        lines = self._dates.lines_of(memory)
        shared_by_number = {memory.line: 0}
        for number, text in enumerate(lines[memory.line - 1 : memory.end], memory.line):
            shared_by_number[number] = len(wanted.intersection(_plain(text).split()))
        return max(shared_by_number, key=shared_by_number.__getitem__)

    def _since(self, line: int) -> str:
        """Return when the rule on a line first appeared, or "" if nothing says."""
        if self._measured.dated and self._memory.kind != "rule":
            return self._measured.since
        since, was_new = self._dates.seen_from(self._memory, line)
        has_history = self._memory.kind != "note" and self._dates.history_of(self._memory).is_known
        return since if was_new or has_history else ""
