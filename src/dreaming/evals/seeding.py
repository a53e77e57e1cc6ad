"""Makes the seed of a task: the memory that the agent has in the treatment arm.

It is the task's own rules, then a project's live memory, then what a real dream makes of the task's sessions.
"""

import tempfile
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from msgspec import Struct

from dreaming.files import Draft, decode
from dreaming.ledger import lessons
from dreaming.measure.detectors import rule_text
from dreaming.mining.registry import mine_signals
from dreaming.pipeline.auto.self_test import sandbox
from dreaming.pipeline.env import Env
from dreaming.pipeline.load import load
from dreaming.pipeline.read import gather
from dreaming.pipeline.run import sandbox_runner
from dreaming.planning import decay
from dreaming.planning.drafting import render
from dreaming.records.calls import Failure
from dreaming.records.changes import Run
from dreaming.records.evals import ScriptedTurn, Task
from dreaming.records.events import Project, stamp
from dreaming.reflection.local.lessons import certain_lessons
from dreaming.stores.editing import lesson_block, markdown
from dreaming.transcripts.projects import identify
from dreaming.transcripts.synthetic import Transcript

_Sessions = Sequence[Sequence[ScriptedTurn]]

_FIRST_SESSION_AT = datetime(2026, 3, 2, 9, tzinfo=UTC)  # Each of the others is a day after the last.


class Seed(Struct, frozen=True):
    """The memory of a task's treatment arm, and how it was made."""

    text: str  # Of the instruction file.
    project: str  # The root of the project whose memory it has, if any.
    contamination: tuple[str, ...]  # What was dreamed from the task's noise, which should yield nothing.
    failures: tuple[Failure, ...]  # Of its dreams.
    stages: dict[str, object]  # What each stage of its dreams produced, by the name of its artifact.


class _Dreamed(NamedTuple):
    """The result of one dream on invented sessions."""

    text: str  # Of the instruction file, with every lesson applied.
    run: Run
    stages: dict[str, object]


def make_seed(env: Env, eval_id: str, task: Task) -> Seed:
    """Return a task's seed. Any calls to a model are charged to the eval."""
    rules = list(task.memory)
    project_root = ""
    if task.project:
        project = identify(task.project, env.home)
        project_root = project.root
        rules += _live_rules(env, project)
    text = lesson_block.whole_file(rules)

    stages: dict[str, object] = {}
    failures: list[Failure] = []
    contamination = []
    if task.sessions:
        dreamed = _dream(env, eval_id, task, sessions=task.sessions, memory_text=text)
        text = dreamed.text
        failures += dreamed.run.failures
        stages.update(dreamed.stages)
    if task.noise:
        dreamed = _dream(env, eval_id, task, sessions=task.noise, memory_text=text)
        text = dreamed.text
        failures += dreamed.run.failures
        for stage, content in dreamed.stages.items():
            stages[f"noise-{stage}"] = content
        contamination = [change.text for change in dreamed.run.changes if change.sessions]

    return Seed(
        text=text,
        project=project_root,
        contamination=tuple(contamination),
        failures=tuple(failures),
        stages=stages,
    )


def write_task_files(task: Task, folder: Path) -> None:
    """Make a folder with the files that a task starts from."""
    folder.mkdir(parents=True)
    for name, text in task.files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())


def full_context_prompt(task: Task, seed: Seed) -> str:
    """Return the task's prompt, with all that its seed was made from pasted before it."""
    lines = ["From earlier work on this project:"]
    sessions = (*task.sessions, *task.noise)
    if sessions:
        lines += task.memory
    else:
        lines += [rule.text for rule in markdown.parse(seed.text).rules]

    for session in sessions:
        for turn in session:
            if turn.person:
                lines.append(f"Me: {turn.person}")
            if turn.agent:
                lines.append(f"Agent: {turn.agent}")
            if turn.command:
                lines.append(f"Ran: {turn.command} → {turn.output}")
    return "\n".join([*lines, "", task.prompt])


def _live_rules(env: Env, project: Project) -> list[str]:
    """Return what each of a project's memories asks, leaving out those that no agent is shown now."""
    project_memory = load(env, project)
    contents_by_store = project_memory.by_name
    rules = []
    for memory in project_memory.in_view:
        decay_settings = contents_by_store[memory.store].store_settings.decay
        if decay.is_live(memory, decay_settings, env.now):
            rules.append(rule_text(memory))
    return rules


def _dream(env: Env, eval_id: str, task: Task, *, sessions: _Sessions, memory_text: str) -> _Dreamed:
    """Dream on invented sessions, in a temporary project whose instruction file starts with `memory_text`."""
    with tempfile.TemporaryDirectory(prefix="dreaming-eval-") as temporary:
        root = Path(temporary).resolve() / "work"
        home = root.with_name("home")
        memory_file = root / "AGENTS.md"
        write_task_files(task, root)
        (root / ".git").mkdir()
        memory_file.write_bytes(memory_text.encode())
        _write_transcripts(sessions, root, home)

        now = stamp(_FIRST_SESSION_AT + timedelta(days=len(sessions)))
        with sandbox(env, root, home, f"instructions:{memory_file}", now) as (sandbox_env, billing_env):
            run = sandbox_runner(eval_id)(sandbox_env, billing_env)
            # A run does not return its signals and lessons, and they are wanted as artifacts.
            (history,) = gather(sandbox_env)
            signals = mine_signals(history.sessions)
            if sandbox_env.settings.model == "local":
                run_lessons = certain_lessons(signals)
            else:
                run_lessons = lessons.read(sandbox_env.db, history.project)

        draft = Draft()
        applied_ids = []
        for change in run.changes:
            if change.is_open and change.sessions:
                render(change, draft)
                applied_ids.append(change.id)
        text = decode(draft.read(memory_file) or b"")

    stages = {
        "signals": signals,
        "lessons": run_lessons,
        "set-aside": run.set_aside,
        "proposals": run.changes,
        "applied": {"changes": applied_ids, "memory": text},
    }
    return _Dreamed(text, run, stages)


def _write_transcripts(sessions: _Sessions, root: Path, home: Path) -> None:
    for day, session in enumerate(sessions):
        transcript = Transcript(f"eval-{day}", root, _FIRST_SESSION_AT + timedelta(days=day))
        for turn in session:
            if turn.person:
                transcript.says(turn.person)
            if turn.command:
                transcript.runs(turn.command, turn.output, failed=turn.failed)
            if turn.agent:
                transcript.replies(turn.agent)
        transcript.save(home)
