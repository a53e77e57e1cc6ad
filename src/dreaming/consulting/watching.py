"""Asking a model what to look for, for the rules in which local rules find nothing."""

from collections.abc import Iterator, Sequence

from dreaming import measuring
from dreaming.consulting.asker import RETRY_ROOM, Asker
from dreaming.errors import BusyError, DreamingError
from dreaming.language.display import literal
from dreaming.language.redaction import redact, shorten
from dreaming.language.tokens import cautious
from dreaming.ledger import trail
from dreaming.measure.watches import asks
from dreaming.models import spending
from dreaming.models.catalogue import Offer, size
from dreaming.records.answers import Lookout
from dreaming.records.calls import Request
from dreaming.records.effects import Derived, Watch
from dreaming.records.events import Project
from dreaming.records.memories import Memory
from dreaming.records.triggers import Trigger
from dreaming.reflection import prompting
from dreaming.workspace import Workspace

_ANSWER = 120  # Tokens for one rule.


def _requests(memories: Sequence[Memory], offer: Offer) -> Iterator[tuple[Request, Sequence[Memory]]]:
    entries = [literal(f"{each.title}: {shorten(asks(each), 600)}") for each in memories]
    room = offer.room - RETRY_ROOM - size(prompting.request("watch", offer.name))
    step = max(1, min(offer.profile.max_output // _ANSWER, room // (max(map(cautious, entries), default=0) + 10)))
    for at in range(0, len(entries), step):
        numbered = (f"{number}. {entry}" for number, entry in enumerate(entries[at : at + step], 1))
        yield prompting.request("watch", offer.name, prompting.section("Rules", numbered)), memories[at : at + step]


def _watch(given: Lookout, author: str, place: str, warnings: list[str]) -> Watch:
    def checked(trigger: Trigger | None) -> Trigger | None:
        clean = trigger and Trigger(trigger.kind, tuple(map(redact, trigger.values)))
        if clean and (fault := clean.fault()):
            warnings.append(f"A trigger for {place} was left out: it {fault}.")
            return None
        return clean

    phrases = checked(Trigger("phrase_set", given.phrases) if given.phrases else None)
    mistake = checked(given.mistake)
    on_paths = mistake and mistake.kind == "path_glob"
    return Watch("", checked(given.situation), mistake, "edits" if on_paths else "", phrases, author=author)


def derive(space: Workspace, projects: Sequence[Project]) -> None:
    """Each rule is asked about once, until its words change."""
    if space.settings(None).model == "local":
        raise DreamingError("--derive needs a model. Nothing was done. Choose one with --model.")
    asker, asked = Asker(space, space.new_id("run")), {each.digest for each in trail.read(space.db, Derived)}
    offer, work = asker.offers["watch"], list[tuple[Project, Request, Sequence[Memory]]]()
    for project in projects:
        blind = {
            measuring.digest(each.memory): each.memory
            for each in measuring.rules(space, project)
            if not each.watch.is_usable
        }
        fresh = [memory for digest, memory in blind.items() if digest not in asked]
        work += ((project, *each) for each in _requests(fresh, offer))
        asked.update(blind)
    if work and space.options.notify:
        space.options.notify(str(spending.estimate([(offer, offer.tokens(request)) for _, request, _ in work])))
    for project, request, memories in work:
        if (answer := asker.ask(request, project)) is not None:
            given = {each.rule: each for each in answer.watches}
            for number, memory in enumerate(memories, 1):
                watch = _watch(given.get(number, Lookout(number)), offer.name, memory.place, space.warnings)
                trail.add(space.db, Derived(space.now, measuring.digest(memory), watch))
    if asker.failures:
        failed = BusyError if all(each.code == "cap" for each in asker.failures) else DreamingError
        raise failed(f"{asker.failures[0].message} What was answered is kept.")
