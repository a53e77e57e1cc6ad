"""`misplaced`: a memory that is loaded where it is of no use, or not loaded where it is needed."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from dreaming.records.actions import (
    Action,
    Move,
)
from dreaming.records.findings import Diagnosis
from dreaming.records.memories import Memory
from dreaming.records.signals import Evidence
from dreaming.text.compare import identical
from dreaming.tidy import pairs
from dreaming.tidy.context import NothingToDoError, TidyContext, cue
from dreaming.tidy.passes import levels as ladder
from dreaming.tidy.passes.levels import LevelChain
from dreaming.tidy.reach import Claim, reach

_SESSIONS = 3  # And two projects, before all projects get it: ccgm's rule.


def _company(memory: Memory, claims: Mapping[Memory, Claim]) -> list[Memory]:
    """With all that are bound for the same level and tied to it by links. Apart, one would strand another."""
    company, going = [memory], [each for each, claim in claims.items() if claim[0] == claims[memory][0]]
    for member in company:
        company += (
            each
            for each in going
            if each not in company and (pairs.refers_to(member, each) or pairs.refers_to(each, member))
        )
    return company


def _action(survey: TidyContext, levels: LevelChain, company: Sequence[Memory], target: Path) -> Action | str:
    """Or why they stay."""
    first = company[0]
    if not first.hooked:
        is_bound = (
            first.pinned
            or pairs.setting(first)
            or ("/" in first.text and target != survey.folder(first) and cue("file_name").search(first.text))
        )
        return (
            "its heading or its paths tie it to its file"
            if is_bound
            else Move(targets=(first,), store=levels[target].store)
        )
    if any(target in Path(each.scope).parents and ladder.is_held(survey, each, target, levels) for each in company):
        return "only one project has seen it, and the top takes two"
    broken = ladder.strands(survey, first.store, {each.id: replace(each, scope=str(target)) for each in company})
    return broken or Move(targets=tuple(company), scope=str(target), needs_a_person=True)


def _on_a_ladder(survey: TidyContext, levels: LevelChain, memories: Sequence[Memory]) -> Iterator[Diagnosis]:
    found = ((each, reach(survey, levels, each)) for each in memories if each not in survey.staying)
    claims = {memory: claim for memory, claim in found if claim and claim[0] != survey.folder(memory)}
    seen: set[Memory] = set()
    for memory, (target, why) in claims.items():
        if memory not in seen:
            seen.update(company := _company(memory, claims))
            action = _action(survey, levels, company, target)
            way = "down" if target.is_relative_to(survey.folder(memory) or target) else "up"
            message = f"It belongs further {way}, at {survey.level(target)}. {why}."
            message += f" {', '.join(each.id for each in company[1:])} would go with it." * (len(company) > 1)
            if isinstance(action, str):
                yield survey.issue(
                    "misplaced", company, f"{message} It stays, because {action}.", about=str(target.name)
                )
            else:
                yield survey.issue("misplaced", company, message, about=str(target.name), action=action)


def _promotion(survey: TidyContext, memory: Memory, twins: Sequence[Memory], widest: str) -> Diagnosis | None:
    """Only sessions whose transcripts we have seen count."""
    backed = [each for each in (memory, *twins) if not survey.sessions.isdisjoint(each.sessions)]
    sessions = {name: each for each in backed for name in each.sessions if name in survey.sessions}
    projects = sorted({each.scope for each in sessions.values()})
    if len(sessions) < _SESSIONS or len(projects) < 2:
        return None
    message = f"It has been learned in {len(sessions)} sessions of {len(projects)} projects, so it belongs in {widest}."
    issue = survey.issue("misplaced", [memory], message, action=Move(targets=(memory,), scope=widest))
    evidence = tuple(Evidence(name, None, each.created, memory.text, each.scope) for name, each in sessions.items())
    return replace(issue, fix=issue.fix and replace(issue.fix, evidence=evidence))


def _across_projects(survey: TidyContext) -> Iterator[Diagnosis]:
    for contents in (contents for _, contents in survey.contents() if contents.widest):
        others: dict[frozenset[str], list[Memory]] = {}
        for other in (*contents.elsewhere, *survey.unwritten):
            others.setdefault(pairs.outline(other.text), []).append(other)
        for memory in (each for each in contents.memories if each.scope != contents.widest and survey.is_free(each)):
            twins = [
                each
                for each in others.get(pairs.outline(memory.text), ())
                if identical(each.text, memory.text) and not each.contested
            ]
            if twins and not memory.contested and (issue := _promotion(survey, memory, twins, contents.widest)):
                yield issue


def placement(survey: TidyContext) -> Iterator[Diagnosis]:
    ladders = ladder.ladders(survey)
    if not ladders and not any(each.elsewhere or (each.widest and survey.unwritten) for _, each in survey.contents()):
        raise NothingToDoError("Memory has only one level, or its levels could not all be read.")
    for levels, memories in ladders:
        yield from _on_a_ladder(survey, levels, memories)
    yield from _across_projects(survey)
