"""Reflection that an agent did by itself, from a bundle."""

from collections.abc import Sequence
from contextlib import nullcontext

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.ledger.database import transaction
from dreaming.pipeline.env import Env
from dreaming.pipeline.llm import web_sources
from dreaming.pipeline.llm.client import ModelClient
from dreaming.pipeline.llm.state import ReflectionState
from dreaming.pipeline.load import is_left_out, load
from dreaming.pipeline.mine import mine_for_a_model
from dreaming.pipeline.plan import plan
from dreaming.pipeline.read import ProjectSessions, gather
from dreaming.pipeline.results import DreamResult, summarize
from dreaming.pipeline.run import finish, is_gone
from dreaming.pipeline.tidy import TidyResult, tidy
from dreaming.records.answers import Answer, SuggestedEdit
from dreaming.records.changes import Run
from dreaming.records.events import Project
from dreaming.reflection.llm import memory_names

AUTHOR = "agent"


def propose_answer(env: Env, run_id: str, answer: Answer, *, only_propose: bool) -> Run:
    """Return the run that an agent's answer makes. It takes the place of reflection, and memory is not tidied."""
    judge = None  # Only the web pages that a lesson names are put to a model.
    if env.settings.model != "local" and env.settings.fetch_hosts:
        judge = ModelClient(env, run_id)
    histories = gather(env)
    states = _states(env, histories, answer)
    if not states and env.project:
        return Run(run_id, sessions=0, warnings=tuple(env.diagnostics.warnings), changes=(), new=0, net_tokens=0)
    if not states:
        raise DreamingError("There is no project to propose for. Give the options that made the bundle.")
    with env.lock.released() if judge else nullcontext():
        _take(env, list(states.values()), answer, judge)

    results = []
    for history in histories:
        state = states.get(history.project)
        if state is None:
            results.append(DreamResult(sessions=history.size))
            continue
        with env.isolate_failure(history.project):
            # Other commands may have written while the judge was thinking.
            memory = load(env, history.project) if judge else state.memory
            results.append(plan(env, run_id, history, memory, state.drawn()))
    run = replace(summarize(env, run_id, results), model=AUTHOR)
    if judge:
        run = replace(run, calls=tuple(judge.charges), failures=tuple(judge.failures))
    return finish(env, run, results, only_propose=only_propose)


def _states(env: Env, histories: Sequence[ProjectSessions], answer: Answer) -> dict[Project, ReflectionState]:
    """Return a state for each project that can take changes."""
    states = {}
    for history in histories:
        if is_gone(env, history.project):
            continue
        with env.isolate_failure(history.project):
            memory = load(env, history.project)
            if is_left_out(env, memory):
                continue
            evidence = mine_for_a_model(history, memory.settings)
            # An edit may rest on a path that tidying finds dead.
            findings = tidy(env, memory, evidence.signals) if answer.edits else TidyResult()
            states[history.project] = ReflectionState(env, memory, evidence, findings.issues)
    return states


def _citing(states: Sequence[ReflectionState], ids: Sequence[str]) -> ReflectionState | None:
    """Signals of any other project are unknown there, so projects cannot mix."""
    return next((state for name in ids for state in states if name in state.signals), None)


def _home_of(
    edit: SuggestedEdit, states: Sequence[ReflectionState], homes: dict[int, ReflectionState]
) -> ReflectionState:
    own = next((homes[number] for number in edit.lessons if number in homes), None) or _citing(states, edit.signals)
    holding = [state for state in states if all(memory_names.named(name, state.memories) for name in edit.targets)]
    if not own and len(holding) > 1:  # With every project's memories in view, the name is refused as ambiguous.
        holding[0].memories = tuple(dict.fromkeys(each for state in holding for each in state.memories))
    return own or (*holding, *states)[0]


def _take(env: Env, states: Sequence[ReflectionState], answer: Answer, judge: ModelClient | None) -> None:
    """Check each lesson and edit of the answer, and give it to the project that it belongs to."""
    homes = {number: _citing(states, lesson.signals) or states[0] for number, lesson in enumerate(answer.lessons, 1)}
    edits = [(edit, _home_of(edit, states, homes)) for edit in answer.edits]
    for state in states:
        keys = state.take_lessons(
            {number: answer.lessons[number - 1] for number in homes if homes[number] is state}, AUTHOR
        )
        state.take_edits([edit for edit, home in edits if home is state], keys, AUTHOR)
        state.conclude(keys.values())
        with transaction(env.db):
            state.save()
        if judge:
            web_sources.judge(state, judge)
