"""Using memory directly. A person's command is their consent, so these write at once."""

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.ledger import changes
from dreaming.pipeline import commit
from dreaming.pipeline.env import Env, open_env
from dreaming.pipeline.load import load
from dreaming.planning.drafting import drafted, mirrored, named
from dreaming.planning.revisions import obstacle, revision
from dreaming.records.actions import (
    Archive,
)
from dreaming.records.changes import Change, Entry, Proposal
from dreaming.records.events import Project
from dreaming.records.memories import LABEL, Memory
from dreaming.records.signals import Evidence, short_id
from dreaming.records.triggers import Trigger
from dreaming.settings import Options
from dreaming.stores.project import ProjectMemory
from dreaming.text.display import full_stop
from dreaming.text.normalize import normalized_tokens
from dreaming.text.redaction import MARK, redact
from dreaming.text.sentences import title_of


def _project(env: Env) -> Project:
    if env.project is None:
        raise DreamingError("This works on one project. Nothing was done. Leave out --all-projects.")
    return env.project


def _told(env: Env, store: str, text: str, reason: str) -> Change:
    evidence = (Evidence("", None, env.now, text, "a command of yours"),)
    change = Change(env.new_id("")[1:], "add", "pending", store, (), text, reason, 0, evidence, by_hand=True)
    return replace(change, project=_project(env).root, proposed_at=env.now, title=title_of(text))


def _write(env: Env, context: ProjectMemory, change: Change, key: str) -> Entry:
    taken = [
        name for each in changes.proposals(env.db, env.project) if each.change.is_open for name in each.change.targets
    ]
    proposal, problem = drafted(
        Proposal(named(mirrored(change, context.mirrors), taken), _project(env).key, key, 0), Draft()
    )
    if problem:
        raise DreamingError(f"{problem} Nothing was written.")
    (step,) = commit.draft_steps(env, [proposal])
    done = replace(proposal, change=replace(proposal.change, status="applied", decided_at=env.now), dream=step.dream)
    return commit.commit(env, "apply", [done], commit.net_edits([step]), [step])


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
    given = (Trigger("command_prefix", command), Trigger("path_glob", path), Trigger("phrase_set", phrase))
    triggers, text = [each for each in given if each.value], " ".join(text.encode(errors="replace").decode().split())
    problems = {
        "There is no text to remember. Give some.": not text,
        "That seems to hold a secret or an address, which we never write. Reword it.": any(
            MARK in redact(each) for each in (text, command, path, phrase)
        ),
        "Give only one of --command, --path and --phrase.": len(triggers) > 1,
        "A guard needs --command or --path.": guard and not (command or path),
        **{f"That trigger {each.fault()}. Change it.": each.fault() for each in triggers},
    }
    if problem := next((problem for problem, holds in problems.items() if holds), None):
        raise DreamingError(f"Nothing was written. {problem}")
    with open_env(options, writing=True) as env:
        context = load(env, _project(env))
        same = (
            each for each in context.in_view if normalized_tokens(LABEL.split(each.text)[0]) == normalized_tokens(text)
        )
        if known := next(same, None):
            raise DreamingError(
                f'{known.place} says that already. To replace it, run "dreaming forget {known.id}" first.'
            )
        change = _told(env, context.destination.name, full_stop(text), "You asked for it to be remembered.")
        change = replace(change, scope=context.destination.scope(context.location), trigger=next(iter(triggers), None))
        return _write(env, context, replace(change, guard=guard), f"told-{short_id(text)}")


def _meant(env: Env, context: ProjectMemory, name: str) -> Memory:
    applied = (each.change for each in changes.proposals(env.db, env.project) if each.change.status == "applied")
    wrote = {(each.store, each.targets[0]) for each in applied if len(name) >= 4 and each.id.startswith(name)}
    memories = context.in_view
    found = [each for each in memories if name in (each.id, f"{each.store}:{each.id}")]
    found = found or [each for each in memories if each.answers_to(name) or (each.store, each.id) in wrote]
    found = found[:1] if {each.store for each in found} <= set(context.mirrors) else found
    if len(found) > 1:
        raise DreamingError(
            f'Several memories answer to that. Nothing was done. Give one, as "{found[0].store}:{found[0].id}".'
        )
    if not found:
        raise DreamingError(f'No memory has the id "{name}". Nothing was done. "dreaming recall WORDS" shows the ids.')
    return found[0]


def forget(id: str, options: Options | None = None) -> Entry:
    """Archive a memory, by its own id or that of the change that wrote it. The same evidence never brings it back."""
    with open_env(options, writing=True) as env:
        context = load(env, _project(env))
        memory = _meant(env, context, id)
        archive = Archive(targets=(memory,), reason="You asked for it to be forgotten.")
        problem = obstacle(archive, by_a_model=False)
        if problem:
            raise DreamingError(f"Nothing was done, because {problem}. Edit {memory.file} by hand.")
        change = revision(_told(env, memory.store, memory.text, ""), archive)
        return _write(env, context, change, f"forget:{memory.id}")
