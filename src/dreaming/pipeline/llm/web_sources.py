"""Web pages that a model named. One counts only after it has been read, and judged from its own text."""

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.ledger.database import transaction
from dreaming.models import fetch
from dreaming.pipeline.llm.client import RETRY_ROOM, ModelClient
from dreaming.pipeline.llm.state import ReflectionState
from dreaming.records.lessons import Lesson, WebSource
from dreaming.reflection.llm import prompting
from dreaming.text.display import literal

_PAGE = 12_000  # Characters.
_AROUND = 1000  # Tokens for the instructions and the lesson.


def _judged(source: WebSource, lesson: Lesson, state: ReflectionState, client: ModelClient) -> WebSource:
    hosts, offer = state.settings.fetch_hosts, client.offers["judge"]
    if source.stance != "unverified" or not fetch.is_allowed(source.url, hosts):
        return source
    try:
        page = fetch.read(source.url, hosts, min(_PAGE, offer.room - RETRY_ROOM - _AROUND))
    except DreamingError as error:
        state.env.diagnostics.warn(str(error))
        return source
    sections = prompting.section("Lesson", [literal(lesson.text)]), prompting.section("Page", [literal(page)])
    answer = client.ask(prompting.request("judge", offer.name, *sections), state.memory)
    return replace(source, stance=answer.stance) if answer and answer.stance else source


def judge(state: ReflectionState, client: ModelClient) -> None:
    for lesson in [each for key, each in state.shelf.lessons.items() if key in state.shelf.touched and each.sources]:
        state.shelf.put(replace(lesson, sources=tuple(_judged(each, lesson, state, client) for each in lesson.sources)))
        with transaction(state.env.db):
            state.save()
