"""Asking a model what to look for, for the rules in which local rules find nothing."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from dreaming.errors import BusyError, DreamingError
from dreaming.ledger import trail
from dreaming.measure.detectors import rule_text
from dreaming.models import spending
from dreaming.models.registry import OpenedModel, count_tokens
from dreaming.pipeline.env import Env
from dreaming.pipeline.llm.client import RETRY_ROOM, ModelClient
from dreaming.pipeline.measured_rules import rules_to_measure, wording_digest
from dreaming.records.answers import Answer, DetectorSpec
from dreaming.records.calls import Request
from dreaming.records.memories import Memory
from dreaming.records.triggers import Trigger
from dreaming.records.verdicts import DerivedDetector, Detector
from dreaming.reflection.llm import prompting
from dreaming.stores.project import ProjectMemory
from dreaming.text.display import literal
from dreaming.text.redaction import redact, shorten
from dreaming.text.tokens import cautious

_ANSWER_TOKENS = 120  # For one rule.
_NUMBERING_TOKENS = 10
_LONGEST_RULE = 600  # Characters.


class _Batch(Struct, frozen=True):
    """One request, and the rules that it asks about."""

    project: ProjectMemory
    request: Request
    memories: Sequence[Memory]


def derive(env: Env, projects: Sequence[ProjectMemory]) -> None:
    """Ask for a detector for each rule that has none, and keep it. A rule is asked about once, until it is reworded."""
    if env.settings.model == "local":
        raise DreamingError("--derive needs a model. Nothing was done. Choose one with --model.")
    client = ModelClient(env, env.new_id("run"))
    model = client.models["watch"]
    asked = {record.digest for record in trail.read(env.db, DerivedDetector)}
    batches: list[_Batch] = []
    for project in projects:
        unasked = {}
        for rule in rules_to_measure(env, project):
            digest = wording_digest(rule.memory)
            if not rule.watch.is_usable and digest not in asked:
                unasked[digest] = rule.memory
        batches += _batches(project, list(unasked.values()), model)
        asked.update(unasked)

    if batches and env.options.notify:
        estimate = spending.estimate([(model, model.tokens(batch.request)) for batch in batches])
        env.options.notify(str(estimate))
    for batch in batches:
        answer = client.ask(batch.request, batch.project)
        if answer is not None:
            _keep(env, answer, batch.memories, model.name)
    if client.failures:
        message = f"{client.failures[0].message} What was answered is kept."
        if all(failure.code == "cap" for failure in client.failures):
            raise BusyError(message)
        raise DreamingError(message)


def _batches(project: ProjectMemory, memories: Sequence[Memory], model: OpenedModel) -> Iterator[_Batch]:
    entries = [literal(f"{memory.title}: {shorten(rule_text(memory), _LONGEST_RULE)}") for memory in memories]
    room = model.room - RETRY_ROOM - count_tokens(prompting.request("watch", model.name))
    entry_tokens = max(map(cautious, entries), default=0) + _NUMBERING_TOKENS
    size = max(1, min(model.profile.max_output // _ANSWER_TOKENS, room // entry_tokens))
    for start in range(0, len(entries), size):
        numbered = [f"{number}. {entry}" for number, entry in enumerate(entries[start : start + size], 1)]
        request = prompting.request("watch", model.name, prompting.section("Rules", numbered))
        yield _Batch(project, request, memories[start : start + size])


def _keep(env: Env, answer: Answer, memories: Sequence[Memory], author: str) -> None:
    """Save a detector for each rule. One that the answer leaves out gets an empty one, and is not asked about again."""
    spec_by_number = {spec.rule: spec for spec in answer.watches}
    for number, memory in enumerate(memories, 1):
        spec = spec_by_number.get(number, DetectorSpec(number))
        phrases = _checked(env, Trigger("phrase_set", spec.phrases), memory) if spec.phrases else None
        mistake = _checked(env, spec.mistake, memory)
        detector = Detector(
            situation=_checked(env, spec.situation, memory),
            mistake=mistake,
            only="edits" if mistake and mistake.kind == "path_glob" else "",
            phrases=phrases,
            author=author,
        )
        trail.add(env.db, DerivedDetector(env.now, wording_digest(memory), detector))


def _checked(env: Env, trigger: Trigger | None, memory: Memory) -> Trigger | None:
    """Return the trigger redacted, or warn and return None if it cannot be used."""
    if trigger is None:
        return None
    redacted = Trigger(trigger.kind, tuple(map(redact, trigger.values)))
    fault = redacted.fault()
    if fault:
        env.diagnostics.warn(f"A trigger for {memory.place} was left out: it {fault}.")
        return None
    return redacted
