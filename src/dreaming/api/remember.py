"""Using memory directly. A person's command is their consent, so these write at once."""

import os
from collections.abc import Sequence

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.ledger import changes
from dreaming.pipeline import commit
from dreaming.pipeline.env import Env, open_env
from dreaming.pipeline.ingest.catch_up import catch_up
from dreaming.pipeline.ingest.sources import list_files
from dreaming.pipeline.load import load
from dreaming.pipeline.memory_places import memories_at, memories_beside
from dreaming.planning.drafting import with_diff, with_mirrors, with_targets
from dreaming.planning.revisions import obstacle, revision
from dreaming.records.actions import Archive
from dreaming.records.changes import Change, Entry, Proposal
from dreaming.records.contents import IndexLine
from dreaming.records.events import Project
from dreaming.records.memories import Memory
from dreaming.records.note_text import LABEL
from dreaming.records.signals import Evidence, short_id
from dreaming.records.triggers import Trigger
from dreaming.settings import Options
from dreaming.stores.packages import load_package
from dreaming.stores.project import ProjectMemory
from dreaming.text.display import full_stop
from dreaming.text.leaks import worst_leak
from dreaming.text.normalize import normalized_tokens
from dreaming.text.redaction import warning_about
from dreaming.text.sentences import title_of


def remember(
    text: str,
    options: Options | None = None,
    *,
    command: str = "",
    path: str = "",
    phrase: str = "",
    guard: bool = False,
) -> Entry:
    """Write a lesson. With one of `command`, `path` and `phrase`, hooks show it when that comes up, or block on it."""
    text = " ".join(text.encode(errors="replace").decode().split())
    candidates = (Trigger("command_prefix", command), Trigger("path_glob", path), Trigger("phrase_set", phrase))
    triggers = [trigger for trigger in candidates if trigger.value]
    problem = _problem_with(text, triggers, guard=guard)
    if problem:
        raise DreamingError(f"Nothing was written. {problem}")
    with open_env(options, writing=True) as env:
        project = one_project(env)
        if warning_about(text):
            env.diagnostics.warn(warning_about(text))
        # Where the lesson goes depends on which agents have sessions here.
        quiet_env = env.with_own_diagnostics()
        catch_up(quiet_env, list_files(quiet_env), meanwhile=None)
        project_memory = load(env, project)
        for memory in project_memory.in_view:
            if normalized_tokens(LABEL.split(memory.text)[0]) == normalized_tokens(text):
                raise DreamingError(
                    f'{memory.place} says that already. To replace it, run "dreaming forget {memory.id}" first.'
                )
        destination = project_memory.destination
        change = replace(
            new_change(env, destination.name, full_stop(text)),
            reason="You asked for it to be remembered.",
            scope=destination.scope(project_memory.location),
            trigger=triggers[0] if triggers else None,
            guard=guard,
        )
        return write_change(env, project_memory, change, key=f"told-{short_id(text)}")


def forget(id: str, options: Options | None = None) -> Entry:  # noqa: A002 - a released name
    """Archive a memory, given as FILE:LINE, by its own id, or by that of the change that wrote it.

    The same evidence never brings it back.
    """
    with open_env(options, writing=True) as env:
        project_memory = load(env, one_project(env))
        memory = find_memory(env, project_memory, id)
        archive = Archive(targets=(memory,), reason="You asked for it to be forgotten.")
        problem = obstacle(archive, by_a_model=False)
        if problem:
            raise DreamingError(f"Nothing was done, because {problem}. Edit {memory.file} by hand.")
        change = replace(revision(new_change(env, memory.store, memory.text), archive), kind="fix")
        return write_change(env, project_memory, change, key=f"forget:{memory.id}")


def one_project(env: Env) -> Project:
    """Return the project that a command is about, or raise an error if it is about all."""
    if env.project is None:
        raise DreamingError("This works on one project. Nothing was done. Leave out --all-projects.")
    return env.project


def _problem_with(text: str, triggers: Sequence[Trigger], *, guard: bool) -> str:
    """Return what is wrong with the arguments of `remember`, or nothing."""
    if not text:
        return "There is no text to remember. Give some."
    written = [text]
    for trigger in triggers:
        written += trigger.values
    leak = worst_leak(" ".join(written))
    if leak and leak.is_sure:
        return f"That holds a {leak.kind}, which we never write. Reword it."
    if len(triggers) > 1:
        return "Give only one of --command, --path and --phrase."
    if guard and (not triggers or triggers[0].kind == "phrase_set"):
        return "A guard needs --command or --path."
    if triggers and triggers[0].fault():
        return f"That trigger {triggers[0].fault()}. Change it."
    return ""


def new_change(env: Env, store: str, text: str) -> Change:
    """Return a change that adds this text, with the command itself as its evidence."""
    return Change(
        id=os.urandom(4).hex(),
        op="add",
        status="pending",
        store=store,
        targets=(),
        text=text,
        reason="",
        sessions=0,
        evidence=(Evidence(session="", message=None, at=env.now, quote=text, context="a command of yours"),),
        title=title_of(text),
        by_hand=True,
        project=one_project(env).root,
        proposed_at=env.now,
    )


def write_change(env: Env, project_memory: ProjectMemory, change: Change, key: str) -> Entry:
    """Apply a change that a person gave by a command."""
    taken_names: list[str] = []
    for other in changes.open_proposals(env.db, env.project):
        taken_names += other.change.targets
    change = with_targets(with_mirrors(change, project_memory.mirrors), taken_names)
    proposal, problem = with_diff(Proposal(change, project_memory.project.key, key, score=0), Draft())
    if problem:
        raise DreamingError(f"{problem} Nothing was written.")
    steps = commit.draft_steps(env, [proposal])
    applied = replace(proposal.change, status="applied", decided_at=env.now)
    return commit.apply(env, [replace(proposal, change=applied)], steps)


def find_memory(env: Env, project_memory: ProjectMemory, name: str) -> Memory:
    """Return the memory that has this id or name, that the change with this id wrote, or that is at FILE:LINE."""
    memories = list(project_memory.in_view)
    for package in sorted({change.package for change in changes.all_changes(env.db, env.project)} - {""}):
        memories += [memory for memory in load_package(project_memory, package).memories if memory not in memories]
    matches = [memory for memory in memories if name in (memory.id, f"{memory.store}:{memory.id}")]
    if not matches:
        written = set()
        for change in changes.all_changes(env.db, env.project):
            if change.status == "applied" and change.answers_to(name):
                written.add((change.store, change.memory_id))
        matches = [memory for memory in memories if memory.answers_to(name) or (memory.store, memory.id) in written]
    if not matches:
        return _memory_on_line(project_memory, memories, name)

    are_mirrors = all(memory.store in project_memory.mirrors for memory in matches)
    if len(matches) > 1 and not are_mirrors:
        raise DreamingError(
            f'Several memories answer to that. Nothing was done. Give one, as "{matches[0].store}:{matches[0].id}".'
        )
    return matches[0]


def _memory_on_line(project_memory: ProjectMemory, memories: Sequence[Memory], name: str) -> Memory:
    """Return the memory at FILE:LINE, or the note that is all of FILE."""
    index: list[IndexLine] = []
    for contents in project_memory.contents:
        index += contents.index or ()
    known = dict.fromkeys([*memories, *project_memory.memories, *memories_beside(name, project_memory)])
    matches = memories_at(name, list(known), index, project_memory.project)
    advice = 'Nothing was done. "dreaming recall WORDS" shows the place and the id of each.'
    if matches is None:
        raise DreamingError(f'No memory has the id "{name}", or is in a file of that name. {advice}')
    if not matches:
        raise DreamingError(f"No memory is at {name}: a heading or a blank line is none. {advice}")
    has_a_line = name.rpartition(":")[2].isdecimal()
    if len(matches) > 1 or not (has_a_line or matches[0].kind == "note"):
        raise DreamingError(f"{name} does not name one memory. Give FILE:LINE. {advice}")
    return matches[0]
