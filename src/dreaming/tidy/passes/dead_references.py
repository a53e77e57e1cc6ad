"""`dead-path`, `dead-command` and `misleading`: what the repository no longer has, and who went looking for it."""

import os
import re
from collections.abc import Iterator
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dreaming.agents.claude import CLAUDE
from dreaming.records.actions import (
    Action,
    Archive,
    Mend,
    Repair,
)
from dreaming.records.findings import Diagnosis
from dreaming.records.lessons import Lesson
from dreaming.records.memories import Memory
from dreaming.records.signals import Evidence, support, together
from dreaming.reflection.support import strength
from dreaming.repository.history import Fate
from dreaming.text.display import count
from dreaming.tidy.context import NothingToDoError, TidyContext, cue
from dreaming.tidy.references import Reference, references

_MISSING = re.compile(
    r"(?i)not exist|no such|not found|no rule to make|missing script|no task|unknown (?:command|recipe)"
)


class _Dead(Struct, frozen=True):
    reference: Reference
    message: str
    successor: str = ""  # What to write in its place, when that is certain.
    evidence: tuple[Evidence, ...] = ()
    is_sure: bool = False  # Git saw it go, or an agent looked for it.


def _bases(survey: TidyContext, memory: Memory) -> list[str]:
    """The folders, from the root, that its paths may start at: its file's, and any that its heading names."""
    inside = not memory.hooked and Path(memory.file).parent.is_relative_to(survey.root)
    named = [
        name for name in re.findall(r"`([\w./-]+)`", memory.title) if os.path.isdir(survey.root / name.lstrip("/"))
    ]
    return [
        *(name.strip("/") for name in named),
        os.path.relpath(Path(memory.file).parent, survey.root) if inside else ".",
        ".",
    ]


def _new_name(fate: Fate, name: str, folder: str, *, linked: bool) -> str:
    """Written from where the old name was. `folder` is that of the memory's file."""
    if not re.fullmatch(r"[\w./+-]+", fate.successor):  # A file's name comes with a clone, and could be any text.
        return ""
    if linked or name.startswith("../"):
        new = os.path.relpath(fate.successor, folder)
    else:
        new = fate.successor.removeprefix(fate.path.removesuffix(os.path.normpath(name)))
    return "./" * name.startswith("./") + new + "/" * name.endswith("/")


def _path(survey: TidyContext, memory: Memory, reference: Reference, name: str) -> _Dead | None:
    repository, bases = survey.repository, _bases(survey, memory)
    places = [os.path.normpath(os.path.join(base, name)) for base in bases]
    tail = os.path.normpath(name)
    if any(os.path.lexists(survey.root / place) for place in places) or os.path.lexists(
        Path(memory.file).parent / name
    ):
        return None
    inside = [place for place in dict.fromkeys(places) if not place.startswith("..")]
    elsewhere = not reference.linked and repository.ending_in(tail)  # A link is never the end of a longer path.
    if not inside or elsewhere or cue("generated").search(tail) or repository.is_branch(tail):
        return None
    parent, _, last = tail.rpartition("/")
    fate = next(filter(None, map(repository.fate, [*inside, tail])), None)
    # Without a history of it, it is only known for a path if it has a home here.
    twin = repository.twin(tail)
    is_ours = cue("usual").match(tail) or name.startswith("./") or os.path.isdir(survey.root / tail.partition("/")[0])
    homes = [f"{home}/{last}" for home in repository.ending_in(parent)] if parent else []
    homed = homes or (parent and is_ours and repository.has_path(tail) is False)
    if not (fate or twin or homed or reference.linked) or any(map(repository.ignores, homes or inside)):
        return None
    if fate and fate.successor:
        message = f"`{name}` was renamed to `{fate.successor}` on {fate.day} ({fate.commit})."
        return _Dead(reference, message, _new_name(fate, name, bases[-2], linked=reference.linked))
    if fate:
        return _Dead(reference, f"`{name}` was removed on {fate.day} ({fate.commit}).", is_sure=True)
    return _Dead(reference, f"`{name}` is not in the repository." + f" There is `{twin}`." * bool(twin))


def _dead(survey: TidyContext, memory: Memory, reference: Reference) -> _Dead | None:
    if reference.sort == "path":
        is_note = memory.kind == "note" and reference.linked and "/" not in reference.text  # For the pass on links.
        return None if is_note else _path(survey, memory, reference, reference.text)
    if "/" in (script := reference.text.split()[-1]) and not reference.text.startswith(("make ", "just ")):
        return _path(survey, memory, reference, script)
    if survey.repository.has_command(reference.text) is not False:
        return None
    went = survey.repository.task_fate(reference.text)
    if went and went.successor:
        successor = f"{reference.text.rpartition(' ')[0]} {went.successor}"
        return _Dead(
            reference, f"`{reference.text}` became `{successor}` on {went.day} ({went.commit}).", went.successor
        )
    return _Dead(
        reference,
        f"`{reference.text}` is no task of this repository."
        + (f" It went on {went.day} ({went.commit})." if went else ""),
    )


def _run_into(survey: TidyContext, memory: Memory, dead: _Dead) -> _Dead:
    """With the calls that failed on it."""
    name = dead.reference.text.removeprefix("./").rstrip("/")
    mentions = re.compile(rf"(?<![\w.-]){re.escape(name)}(?![\w-]|\.\w)").search
    failed = [item for signal in survey.signals if signal.kind == "friction" for item in signal.evidence]
    evidence = together(item for item in failed if mentions(item.context) and _MISSING.search(item.quote))
    worked = {
        signal.worked for signal in survey.signals if signal.kind == "wrong-guess" and signal.subject.endswith(name)
    }
    twin = survey.repository.twin(name)
    found_it = twin and any(each.endswith(twin) for each in worked)
    # Only the agent that loads a file is misled by it.
    is_read = CLAUDE.name in survey.holding[memory.store].agents
    successor = dead.successor or (dead.reference.text.replace(name, twin) if found_it else "")
    return replace(
        dead, evidence=evidence if is_read else (), successor=successor, is_sure=dead.is_sure or bool(evidence)
    )


def _action(memory: Memory, found: list[_Dead]) -> Action | None:
    if memory.pinned or memory.read_only:
        return None
    swaps = []
    for dead in (dead for dead in found if dead.successor):
        head, space, _ = dead.reference.text.rpartition(" ")
        swaps.append((dead.reference.text, head + space + dead.successor.rpartition(" ")[2]))
    if swaps:
        return Mend(targets=(memory,), repair=Repair("swap", memory.store, memory.id, tuple(swaps)))
    (dead, *more), alone = found, memory.kind != "note" and memory.end == memory.line and not memory.anchors
    return Archive(targets=(memory,)) if alone and not more and dead.reference.subject and dead.is_sure else None


def _shared(fix: Lesson, settled: list[_Dead]) -> Lesson:
    because = " ".join(each.message for each in settled)
    if not (evidence := together(*(each.evidence for each in settled))):
        return replace(fix, because=because)
    because += f" Agents ran into that in {count(support(evidence), 'session')}."
    score = fix.score + strength(evidence, 0.9)
    return replace(fix, because=because, evidence=evidence, score=score, finding="misleading")


def _issues(survey: TidyContext, memory: Memory, found: list[_Dead]) -> Iterator[Diagnosis]:
    """A memory gets one change, which all its findings that it settles share."""
    action, fix = _action(memory, found), None
    settled = [each for each in found if action and (each.successor or isinstance(action, Archive))]
    for dead in found:
        line, name = dead.reference.line, dead.reference.text
        issue = survey.issue(
            "dead-path" if dead.reference.sort == "path" else "dead-command",
            [memory],
            dead.message,
            line=line,
            about=name,
            action=action if dead in settled else None,
            judgement=True,
        )
        if issue.fix and fix is None:
            fix = _shared(issue.fix, settled)
        yield replace(issue, fix=fix if issue.fix else None)
        if dead.evidence:
            sessions, last = count(support(dead.evidence), "session"), dead.evidence[-1].at[:10]
            message = f"Agents looked for `{name}` and failed in {sessions}, last on {last}."
            misled = survey.issue("misleading", [memory], message, line=line, about=name)
            yield Diagnosis(replace(misled.finding, evidence=dead.evidence), (memory,), fix if issue.fix else None)


def dead_references(survey: TidyContext) -> Iterator[Diagnosis]:
    # A file that other projects load too may be speaking of them.
    memories = [each for each in survey.memories if survey.holding[each.store].own]
    if not memories or not (survey.repository.files or any(each.hooked for each in memories)):
        raise NothingToDoError("The project has no memory, or no files.")
    # The other levels of a tree have files of their own.
    levels = {Path(each.folder) for _, contents in survey.contents() for each in contents.levels}
    levels = {each for each in levels if not each.is_relative_to(survey.root)}
    for memory in (each for each in memories if not (each.hooked and each in survey.altered)):
        folder, scene = survey.folder(memory), survey
        if folder and (memory.hooked or folder in levels):
            scene = replace(survey, root=folder, repository=survey.repository_at(folder))
        found = (_dead(scene, memory, reference) for reference in references(survey, memory))
        if dead := [_run_into(survey, memory, each) if scene.root == survey.root else each for each in found if each]:
            yield from _issues(survey, memory, dead)
    survey.notes["dead references"] = survey.repository.limits
