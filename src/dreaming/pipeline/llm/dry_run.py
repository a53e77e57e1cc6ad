"""A dry run with a model: what would be sent, and what it would cost."""

from dreaming.pipeline.env import Env
from dreaming.pipeline.llm.client import ModelClient
from dreaming.pipeline.llm.from_model import ModelReflection
from dreaming.pipeline.llm.routines_step import RoutinesStep
from dreaming.pipeline.load import is_left_out, load
from dreaming.pipeline.mine import mine
from dreaming.pipeline.read import TranscriptSet, read
from dreaming.pipeline.results import DreamResult
from dreaming.pipeline.routines import retyped
from dreaming.pipeline.tidy import tidy
from dreaming.records.lessons import ReflectionResult


def preview(env: Env, transcripts: TranscriptSet, client: ModelClient) -> DreamResult:
    """Take a dream as far as its first call, and return the requests and their estimate."""
    history = read(env, transcripts)
    memory = load(env, history.project)
    if is_left_out(env, memory):
        return DreamResult(sessions=history.size)
    evidence = mine(env, history, memory.settings)
    findings = tidy(env, memory, evidence.signals)
    reflection = ModelReflection(env, client, history, memory, evidence, findings)
    routines = RoutinesStep(env, client, memory, evidence.signals, retyped(history.sessions, evidence.signals))
    unsent = ReflectionResult(
        lessons=(),
        estimate=reflection.estimate + routines.estimate,
        requests=(*reflection.requests, *routines.requests),
    )
    return DreamResult(sessions=history.size, memory=memory, lessons=unsent, findings=findings)
