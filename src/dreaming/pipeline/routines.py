"""The routines stage: the prompts that a person keeps typing, by a model or else word for word."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from dreaming.ledger import mining_cache
from dreaming.pipeline.env import Env
from dreaming.records.events import Project, Session
from dreaming.records.routines import MIN_SESSIONS, Routine, Routines
from dreaming.records.signals import MESSAGES, Evidence, Signal, mostly_shared, support, together
from dreaming.routines.use import skill_starts, with_commands

_PAGE = "routines"
_STAMP = "1"


class ModelRoutines(Struct, frozen=True):
    """What a model has made of a project's messages so far. It cost money, so the ledger keeps it."""

    routines: tuple[Routine, ...] = ()
    read: frozenset[str] = frozenset()  # The marks of the messages that it has been shown.


def retyped(sessions: Sequence[Session], signals: Sequence[Signal]) -> Routines:
    """Return the routines that are retyped nearly word for word, and each start of a skill."""
    from dreaming.routines.local import retyped_routines

    messages = typed_messages(signals)
    starts = skill_starts(sessions, messages)
    return Routines(tuple(retyped_routines(with_commands(messages, starts))), tuple(starts))


def typed_messages(signals: Sequence[Signal]) -> list[Evidence]:
    """Return all that a person typed."""
    return [signal.evidence[0] for signal in signals if signal.kind in MESSAGES]


def with_those_of_a_model(env: Env, project: Project, local: Routines) -> Routines:
    """Return the routines that a model has found, and those of the local ones that it has had no say on."""
    saved = load_saved(env, project)
    found = list(saved.routines)
    for routine in local.found:
        same = [index for index, other in enumerate(found) if mostly_shared(routine.evidence, other.evidence)]
        unread = [item for item in routine.evidence if item.mark not in saved.read]
        if same and found[same[0]].author:
            found[same[0]] = replace(found[same[0]], evidence=together(routine.evidence, found[same[0]].evidence))
        elif support(unread) >= MIN_SESSIONS:
            found.append(routine)
    established = [routine for routine in found if support(routine.evidence) >= MIN_SESSIONS]
    return replace(local, found=tuple(established))


def load_saved(env: Env, project: Project) -> ModelRoutines:
    """Return what a model has made of the project's messages in earlier runs."""
    return mining_cache.read(env.db, project.key, _PAGE, _STAMP, ModelRoutines) or ModelRoutines()


def save(env: Env, project: Project, routines: ModelRoutines) -> None:
    """Keep a model's routines. Call it inside a transaction."""
    mining_cache.write(env.db, project.key, _PAGE, _STAMP, routines)
