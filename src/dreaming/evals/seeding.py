"""The memory of a task's treatment arm: its own, a project's, and what a real dream makes of its sessions."""

import tempfile
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path

from msgspec import Struct

from dreaming.files import Draft, decode
from dreaming.ledger import lessons
from dreaming.measure.detectors import asks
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
from dreaming.records.events import stamp
from dreaming.reflection.local.lessons import reflect
from dreaming.stores.editing import lesson_block, markdown
from dreaming.transcripts.projects import identify
from dreaming.transcripts.synthetic import Transcript

Sessions = Sequence[Sequence[ScriptedTurn]]

_START = datetime(2026, 3, 2, 9, tzinfo=UTC)


class Seed(Struct, frozen=True):
    text: str  # Of the instruction file.
    project: str
    contamination: tuple[str, ...]
    failures: tuple[Failure, ...]
    stages: dict[str, object]  # By the name of its artifact.


def lay_out(task: Task, folder: Path) -> None:
    folder.mkdir(parents=True)
    for name, text in task.files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def full_context(task: Task, seed: Seed) -> str:
    """All that memory was made from, pasted before the task."""
    said = (
        f"{who}: {text}"
        for session in (*task.sessions, *task.noise)
        for each in session
        for who, text in (
            ("Me", each.person),
            ("Agent", each.agent),
            ("Ran", each.command and f"{each.command} → {each.output}"),
        )
        if text
    )
    known = task.memory if task.sessions or task.noise else [each.text for each in markdown.parse(seed.text).rules]
    return "\n".join(["From earlier work on this project:", *known, *said, "", task.prompt])


def _write(sessions: Sessions, root: Path, home: Path) -> None:
    for day, session in enumerate(sessions):
        transcript = Transcript(f"eval-{day}", root, _START + timedelta(days=day))
        for each in session:
            if each.person:
                transcript.says(each.person)
            if each.command:
                transcript.runs(each.command, each.output, failed=each.failed)
            if each.agent:
                transcript.replies(each.agent)
        transcript.save(home)


def _dreamed(env: Env, name: str, task: Task, sessions: Sessions, text: str) -> tuple[str, Run, dict[str, object]]:
    """The memory with every change applied, the run, and each stage of it."""
    with tempfile.TemporaryDirectory(prefix="dreaming-eval-") as folder:
        root, home = (Path(folder).resolve() / each for each in ("work", "home"))
        lay_out(task, root)
        (root / ".git").mkdir()
        (file := root / "AGENTS.md").write_bytes(text.encode())
        _write(sessions, root, home)
        with sandbox(env, root, home, f"instructions:{file}", stamp(_START + timedelta(len(sessions)))) as (
            own,
            payer,
        ):
            result, (material,) = sandbox_runner(name)(own, payer), gather(own)
            signals, is_local = mine_signals(material.sessions), own.settings.model == "local"
            drawn = reflect(signals) if is_local else lessons.read(own.db, material.project)
        draft, applied = Draft(), [each for each in result.changes if each.is_open and each.sessions]
        for change in applied:
            render(change, draft)
        text = decode(draft.read(file) or b"")
    stages = {"signals": signals, "lessons": drawn, "set-aside": result.set_aside, "proposals": result.changes}
    return text, result, stages | {"applied": {"changes": [each.id for each in applied], "memory": text}}


def _live(env: Env, root: str) -> tuple[str, list[str]]:
    project = identify(root, env.home)
    context = load(env, project)
    rules = {name: each.store_settings.decay for name, each in context.by_name.items()}
    return project.root, [asks(each) for each in context.in_view if decay.is_live(each, rules[each.store], env.now)]


def seed(env: Env, name: str, task: Task) -> Seed:
    project, live = _live(env, task.project) if task.project else ("", [])
    text, stages, failures, noise = (
        lesson_block.whole_file([*task.memory, *live]),
        dict[str, object](),
        list[Failure](),
        list[str](),
    )
    for prefix, sessions in (("", task.sessions), ("noise-", task.noise)):
        if sessions:
            text, result, found = _dreamed(env, name, task, sessions, text)
            stages |= {prefix + stage: content for stage, content in found.items()}
            failures += result.failures
            noise += (each.text for each in result.changes if each.sessions and prefix)
    return Seed(text, project, tuple(noise), tuple(failures), stages)
