"""The rows of the table of rules: the counts of those with a check, and the repeats of those without."""

from collections.abc import Sequence

from msgspec.structs import replace

from dreaming.agents.claude import CLAUDE
from dreaming.agents.registry import AGENTS
from dreaming.measure import standings
from dreaming.measure.detectors import rule_text
from dreaming.measure.observations import Observations
from dreaming.pipeline.checked_rules import RuleBook, UncheckedDirective, rule_id
from dreaming.records.adherence import Adherence, Occasion, UncheckedRule
from dreaming.records.memories import Memory
from dreaming.records.verdicts import CheckedRule, Detector, MeasuredRule, Verdict
from dreaming.repository.checkout import Repository
from dreaming.stores.exposure import was_passed_over
from dreaming.stores.project import ProjectMemory
from dreaming.text.display import listing

Counted = list[tuple[CheckedRule, Adherence]]


def count_rules(
    book: RuleBook, memory: ProjectMemory, observations: Observations, *, has_hooks: bool
) -> tuple[Counted, list[UncheckedRule]]:
    """Return each check's row, and apart from those the checks that may not count until a model has confirmed them."""
    repository = Repository(memory.location.root)
    counted = []
    unconfirmed = []
    for rule in book.checked:
        occasions = observations.occasions(rule.check)
        if rule.measured and not has_hooks:
            occasions = _where_it_was_shown(occasions, rule.measured.memory, memory)
        row = standings.adherence(rule, occasions)
        if rule.is_confirmed or not (row.before.broken or row.after.broken):
            counted.append((rule, replace(row, note=_why_it_could_not_be_kept(rule, row, occasions, repository))))
        else:
            unconfirmed.append(
                UncheckedRule(
                    id=row.id, rule=row.rule, path=row.path, line=row.line, standing="not confirmed", check=row.check
                )
            )
    return counted, unconfirmed


def _where_it_was_shown(occasions: Sequence[Occasion], rule: Memory, memory: ProjectMemory) -> list[Occasion]:
    return [item for item in occasions if not was_passed_over(memory, rule, item.session, item.at)]


def _why_it_could_not_be_kept(
    rule: CheckedRule, row: Adherence, occasions: Sequence[Occasion], repository: Repository
) -> str:
    if row.standing == "never loaded":
        names = sorted({occasion.agent or CLAUDE.name for occasion in occasions} & AGENTS.keys())
        verb = "does" if len(names) == 1 else "do"
        return f"{listing([AGENTS[name].title for name in names])} {verb} not load this"
    if row.after.kept or not row.after.broken or not rule.check.require:
        return ""
    wanted = rule.check.require[0]
    if wanted.skill and not _has_skill(repository, wanted.skill[0]):
        return "this skill is not in the repository"
    if wanted.command and not wanted.skill and repository.has_command(wanted.command[0]) is False:
        return "this task is not in the repository"
    return ""


def _has_skill(repository: Repository, skill: str) -> bool:
    name = skill.removeprefix("/").rpartition(":")[2]
    is_built_in = any(name in agent.built_in_commands.split() for agent in AGENTS.values())
    return is_built_in or repository.has_namesake(name)


def with_checks(rules: Sequence[MeasuredRule], counted: Counted, book: RuleBook) -> list[MeasuredRule]:
    """Return the rules to give verdicts on. A memory with checks is judged by the one that is broken most."""
    most_broken = {}
    for rule, _ in sorted(counted, key=lambda pair: standings.most_broken_first(pair[1]), reverse=True):
        if rule.measured and rule.origin != "words":
            most_broken[rule.measured.memory] = rule

    judged = []
    for measured in rules:
        checked = most_broken.get(measured.memory)
        if checked:
            detector = Detector(check=checked.check)
            judged.append(
                replace(measured, watch=detector, since=checked.since, dated=bool(checked.since), read_until="")
            )
        elif measured.memory not in book.descriptions or measured.watch.cited or measured.change:
            judged.append(measured)
    return judged


def unchecked_rules(book: RuleBook, verdicts: Sequence[Verdict]) -> list[UncheckedRule]:
    """Return the rules that have no check: those that came up again, and those that a model could not check."""
    directives: dict[Memory, list[UncheckedDirective]] = {}
    for directive in book.unchecked:
        directives.setdefault(directive.measured.memory, []).append(directive)
    checked_memories = {rule.measured.memory for rule in book.checked if rule.measured}

    rows = []
    for verdict in verdicts:
        memory = verdict.memory
        # Shared words alone do not show that a line was said again. It may only describe the code.
        is_prose = memory in directives or memory.kind == "rule"
        is_by_words_alone = is_prose and not verdict.watch.cited and not verdict.watch.mistake
        if verdict.evidence and memory not in checked_memories and not is_by_words_alone:
            named = directives.pop(memory, [])
            text = named[0].rule if len(named) == 1 else rule_text(memory)
            row = UncheckedRule(
                id=rule_id(memory, text),
                rule=text,
                path=memory.file,
                line=memory.line,
                standing="came up again",
                repeats=verdict.evidence,
            )
            rows.append(row)
    rows.sort(key=lambda row: -len(row.repeats))

    for memory, named in directives.items():
        for directive in named:
            row = UncheckedRule(
                id=directive.id,
                rule=directive.rule,
                path=memory.file,
                line=directive.line,
                standing="cannot be checked",
            )
            rows.append(row)
    return rows
