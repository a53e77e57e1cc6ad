"""`dreaming propose`: checking and saving the lessons that an agent drew from the evidence which `mine` gave it."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.ledger import findings as ledger_findings
from dreaming.ledger.database import transaction
from dreaming.pipeline.env import Env
from dreaming.pipeline.global_lessons import join_projects
from dreaming.pipeline.llm import checks_from_agent, web_sources
from dreaming.pipeline.llm.client import ModelClient
from dreaming.pipeline.llm.curate import Curating
from dreaming.pipeline.llm.state import ReflectionState
from dreaming.pipeline.load import is_left_out, load
from dreaming.pipeline.mine import mine_for_a_model
from dreaming.pipeline.plan import plan
from dreaming.pipeline.read import ProjectSessions, gather
from dreaming.pipeline.results import DreamResult, summarize
from dreaming.pipeline.run import finish, is_gone
from dreaming.pipeline.tidy import AGENT_HAS_READ, TidyResult, tidy
from dreaming.records.answers import Answer, CurationAnswer, SuggestedEdit
from dreaming.records.changes import Run
from dreaming.records.checks import CheckAnswer
from dreaming.records.events import Project
from dreaming.records.lessons import Lesson, Skipped
from dreaming.reflection.llm import memory_names
from dreaming.stores.project import ProjectMemory
from dreaming.text.redaction import excerpt

AUTHOR = "agent"

_MAX_SHEET_ID = 40  # Characters.


def propose_answer(env: Env, run_id: str, answer: Answer, checks: CheckAnswer, *, only_propose: bool) -> Run:
    """Check and save an agent's lessons and edits, and return a run with the changes that they lead to.

    Of tidying's fixes, only those that rest on a judgement are proposed.
    Without `only_propose`, the mode `auto` goes on to decide on the changes.
    """
    judge = None  # A model is needed only to judge the web pages that a lesson cites.
    if env.settings.model != "local" and env.settings.fetch_hosts:
        judge = ModelClient(env, run_id)
    histories = gather(env)
    states, findings = _load_states(env, histories, answer)
    if not states and env.project:
        return Run(run_id, sessions=0, warnings=tuple(env.diagnostics.warnings), changes=(), new=0, net_tokens=0)
    if not states:
        raise DreamingError("There is no project to propose for. Give the options that made the bundle.")
    with env.lock.released() if judge else nullcontext():
        _check_and_save(env, list(states.values()), answer, judge)
    _take_curation(answer.curation, states, findings)
    with transaction(env.db):
        for project in states:
            if AGENT_HAS_READ not in ledger_findings.findings(env.db, project, "judged"):
                ledger_findings.mark(env.db, project, "judged", [AGENT_HAS_READ])

    projects = [(history, states[history.project].memory) for history in histories if history.project in states]
    checks_from_agent.keep(env, checks, projects)

    results = []
    for history in histories:
        state = states.get(history.project)
        if state is None:
            results.append(DreamResult(sessions=history.size))
            continue
        with env.isolate_failure(history.project):
            # Other commands may have written while the judge was thinking.
            memory = load(env, history.project) if judge else state.memory
            lessons = state.result()
            if answer.curation:
                lessons = replace(lessons, lessons=(*lessons.lessons, *_judged_fixes(env, memory, state)))
            results.append(plan(env, run_id, history, memory, lessons))
    results = join_projects(env, run_id, results)
    run = replace(summarize(env, run_id, results), model=AUTHOR)
    if judge:
        run = replace(run, calls=tuple(judge.charges), failures=tuple(judge.failures))
    return finish(env, run, results, only_propose=only_propose)


def _load_states(
    env: Env, histories: Sequence[ProjectSessions], answer: Answer
) -> tuple[dict[Project, ReflectionState], dict[Project, TidyResult]]:
    """Return a state for each project that can take changes, and what tidying finds there."""
    states = {}
    findings_by_project = {}
    for history in histories:
        if is_gone(env, history.project):
            continue
        with env.isolate_failure(history.project):
            memory = load(env, history.project)
            if is_left_out(env, memory):
                continue
            evidence = mine_for_a_model(history, memory.settings)
            # A rewrite may drop a path that is found to be dead, and curation answers the passes' questions.
            findings = tidy(env, memory, evidence.signals) if answer.edits or answer.curation else TidyResult()
            findings_by_project[history.project] = findings
            states[history.project] = ReflectionState(env, memory, evidence, findings.issues)
    return states, findings_by_project


def _take_curation(
    answers: Sequence[CurationAnswer], states: Mapping[Project, ReflectionState], findings: Mapping[Project, TidyResult]
) -> None:
    """Check and keep the answer to each sheet. One whose sheet is no longer open is refused."""
    if not answers:
        return
    open_sheets = {}
    for project, state in states.items():
        curating = Curating(state, findings[project], model=None)
        for sheet in curating.sheets:
            open_sheets[sheet.id] = (curating, sheet)
    for answer in answers:
        if answer.sheet in open_sheets:
            curating, sheet = open_sheets[answer.sheet]
            curating.take(sheet, answer, AUTHOR)
        else:
            reason = (
                'no open sheet has that id; "dreaming mine", with the same options, gives the sheets as they now are'
            )
            first_state = next(iter(states.values()))
            first_state.skipped.append(Skipped(f"sheet {excerpt(answer.sheet, _MAX_SHEET_ID)}", "refused", reason))


def _judged_fixes(env: Env, memory: ProjectMemory, state: ReflectionState) -> list[Lesson]:
    fixes = []
    for diagnosis in tidy(env, memory, state.mined).issues:
        if diagnosis.fix and diagnosis.fix.author:
            fixes.append(diagnosis.fix)
    return fixes


def _check_and_save(env: Env, states: Sequence[ReflectionState], answer: Answer, judge: ModelClient | None) -> None:
    """Check each lesson and edit of the answer, and give it to the project that it belongs to."""
    lessons = dict(enumerate(answer.lessons, 1))
    lesson_owners = {}
    for number, lesson in lessons.items():
        lesson_owners[number] = _owner_of_signals(lesson.signals, states) or states[0]
    edit_owners = [(edit, _owner_of_edit(edit, states, lesson_owners)) for edit in answer.edits]

    for state in states:
        own_lessons = {number: lesson for number, lesson in lessons.items() if lesson_owners[number] is state}
        own_edits = [edit for edit, owner in edit_owners if owner is state]
        keys = state.take_lessons(own_lessons, AUTHOR)
        state.take_edits(own_edits, keys, AUTHOR)
        state.conclude(keys.values())
        with transaction(env.db):
            state.save()
        if judge:
            web_sources.judge(state, judge)


def _owner_of_signals(ids: Sequence[str], states: Sequence[ReflectionState]) -> ReflectionState | None:
    """Return the state that holds the first known signal. That state will not accept other projects' signals."""
    for signal_id in ids:
        for state in states:
            if signal_id in state.citable:
                return state
    return None


def _owner_of_edit(
    edit: SuggestedEdit, states: Sequence[ReflectionState], lesson_owners: dict[int, ReflectionState]
) -> ReflectionState:
    """Return the state that holds the edit's lessons, or else its signals, or else the memories that it names."""
    for number in edit.lessons:
        if number in lesson_owners:
            return lesson_owners[number]
    owner = _owner_of_signals(edit.signals, states)
    if owner:
        return owner

    candidates = []
    for state in states:
        if all(memory_names.memories_named(name, state.memories) for name in edit.targets):
            candidates.append(state)
    if not candidates:
        return states[0]
    # If several projects have such a memory, the first is shown them all, and refuses the name as ambiguous.
    first = candidates[0]
    for other in candidates[1:]:
        first.memories = tuple(dict.fromkeys(first.memories + other.memories))
    return first
