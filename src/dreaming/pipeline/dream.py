"""One dream for one project. Each stage is in the file of its name, beside this one.

    transcripts ─read→ sessions ─mine→ evidence ─reflect→ lessons ─┐
    stores ─load→ memory ───────────────tidy→ findings ────────────┼─plan→ changes
                  memory and sessions ─measure→ verdicts ──────────┤
                               evidence ─find→ routines ───────────┘

Nothing here writes memory. The changes wait in the ledger for a person, or for `auto/`, and `commit.py` writes them.
"""

from typing import TYPE_CHECKING

from dreaming.pipeline import unchanged
from dreaming.pipeline.env import Env
from dreaming.pipeline.load import is_left_out, load
from dreaming.pipeline.measure import measure
from dreaming.pipeline.mine import mine
from dreaming.pipeline.plan import plan
from dreaming.pipeline.read import TranscriptSet, read
from dreaming.pipeline.reflect import ask_for_routines, reflect
from dreaming.pipeline.results import DreamResult
from dreaming.pipeline.routines import retyped
from dreaming.pipeline.tidy import tidy

if TYPE_CHECKING:
    from dreaming.pipeline.llm.client import ModelClient


def dream(env: Env, run_id: str, transcripts: TranscriptSet, client: "ModelClient | None") -> DreamResult:
    """Propose changes to one project's memory. With no `client`, local rules do the reflecting."""
    history = read(env, transcripts)
    memory = load(env, history.project)
    if is_left_out(env, memory):
        return DreamResult(sessions=history.size)

    evidence = mine(env, history, memory.settings)
    findings = tidy(env, memory, evidence.signals)
    lessons = reflect(env, history, memory, evidence, findings, client)
    routines = retyped(history.sessions, evidence.signals)
    if client:
        lessons = ask_for_routines(env, client, memory, evidence, routines, lessons)
        # Other commands may have written while the model was thinking.
        memory = load(env, history.project)
        findings = tidy(env, memory, evidence.signals)
    verdicts = measure(env, memory, history.observations)
    result = plan(env, run_id, history, memory, lessons, findings=findings, verdicts=verdicts, routines=routines)

    unchanged.save(env, transcripts, history, evidence, routines, result)
    return result
