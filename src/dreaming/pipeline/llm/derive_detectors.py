"""Asking a model what to look for, for the rules in which local rules find nothing."""

from collections.abc import Iterator, Sequence

from dreaming.errors import BusyError, DreamingError
from dreaming.ledger import trail
from dreaming.measure.detectors import asks
from dreaming.models import spending
from dreaming.models.registry import OpenedModel, count_tokens
from dreaming.pipeline import measure
from dreaming.pipeline.env import Env
from dreaming.pipeline.llm.client import RETRY_ROOM, ModelClient
from dreaming.records.answers import DetectorSpec
from dreaming.records.calls import Request
from dreaming.records.memories import Memory
from dreaming.records.triggers import Trigger
from dreaming.records.verdicts import DerivedDetector, Detector
from dreaming.reflection.llm import prompting
from dreaming.stores.project import ProjectMemory
from dreaming.text.display import literal
from dreaming.text.redaction import redact, shorten
from dreaming.text.tokens import cautious

_ANSWER = 120  # Tokens for one rule.


def _requests(memories: Sequence[Memory], offer: OpenedModel) -> Iterator[tuple[Request, Sequence[Memory]]]:
    entries = [literal(f"{each.title}: {shorten(asks(each), 600)}") for each in memories]
    room = offer.room - RETRY_ROOM - count_tokens(prompting.request("watch", offer.name))
    step = max(1, min(offer.profile.max_output // _ANSWER, room // (max(map(cautious, entries), default=0) + 10)))
    for at in range(0, len(entries), step):
        numbered = (f"{number}. {entry}" for number, entry in enumerate(entries[at : at + step], 1))
        yield prompting.request("watch", offer.name, prompting.section("Rules", numbered)), memories[at : at + step]


def _watch(given: DetectorSpec, author: str, place: str, warnings: list[str]) -> Detector:
    def checked(trigger: Trigger | None) -> Trigger | None:
        clean = trigger and Trigger(trigger.kind, tuple(map(redact, trigger.values)))
        if clean and (fault := clean.fault()):
            warnings.append(f"A trigger for {place} was left out: it {fault}.")
            return None
        return clean

    phrases = checked(Trigger("phrase_set", given.phrases) if given.phrases else None)
    mistake = checked(given.mistake)
    on_paths = mistake and mistake.kind == "path_glob"
    return Detector("", checked(given.situation), mistake, "edits" if on_paths else "", phrases, author=author)


def derive(env: Env, projects: Sequence[ProjectMemory]) -> None:
    """Each rule is asked about once, until its words change."""
    if env.settings.model == "local":
        raise DreamingError("--derive needs a model. Nothing was done. Choose one with --model.")
    client, asked = (
        ModelClient(env, env.new_id("run")),
        {each.digest for each in trail.read(env.db, DerivedDetector)},
    )
    offer, work = client.offers["watch"], list[tuple[ProjectMemory, Request, Sequence[Memory]]]()
    for project in projects:
        blind = {
            measure.digest(each.memory): each.memory for each in measure.rules(env, project) if not each.watch.is_usable
        }
        fresh = [memory for digest, memory in blind.items() if digest not in asked]
        work += ((project, *each) for each in _requests(fresh, offer))
        asked.update(blind)
    if work and env.options.notify:
        env.options.notify(str(spending.estimate([(offer, offer.tokens(request)) for _, request, _ in work])))
    for project, request, memories in work:
        if (answer := client.ask(request, project)) is not None:
            given = {each.rule: each for each in answer.watches}
            for number, memory in enumerate(memories, 1):
                watch = _watch(
                    given.get(number, DetectorSpec(number)), offer.name, memory.place, env.diagnostics.warnings
                )
                trail.add(env.db, DerivedDetector(env.now, measure.digest(memory), watch))
    if client.failures:
        failed = BusyError if all(each.code == "cap" for each in client.failures) else DreamingError
        raise failed(f"{client.failures[0].message} What was answered is kept.")
