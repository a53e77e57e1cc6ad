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

_LONGEST_PAGE = 12_000  # Characters.
_TOKENS_BESIDE_THE_PAGE = 1000  # For the instructions and the lesson.


def judge(state: ReflectionState, client: ModelClient) -> None:
    """Read the pages that this run's lessons name, and keep whether each bears its lesson out."""
    for key, lesson in list(state.lesson_set.lessons.items()):
        if key not in state.lesson_set.touched or not lesson.sources:
            continue
        sources = tuple(_judge_source(source, lesson, state, client) for source in lesson.sources)
        state.lesson_set.put(replace(lesson, sources=sources))
        with transaction(state.env.db):
            state.save()


def _judge_source(source: WebSource, lesson: Lesson, state: ReflectionState, client: ModelClient) -> WebSource:
    """Return the source with the model's stance, or as it was if it may not or cannot be read."""
    hosts = state.settings.fetch_hosts
    if source.stance != "unverified" or not fetch.is_allowed(source.url, hosts):
        return source
    model = client.models["judge"]
    try:
        page = fetch.read(source.url, hosts, min(_LONGEST_PAGE, model.room - RETRY_ROOM - _TOKENS_BESIDE_THE_PAGE))
    except DreamingError as error:
        state.env.diagnostics.warn(str(error))
        return source
    lesson_section = prompting.section("Lesson", [literal(lesson.text)])
    page_section = prompting.section("Page", [literal(page)])
    answer = client.ask(prompting.request("judge", model.name, lesson_section, page_section), state.memory)
    if answer and answer.stance:
        return replace(source, stance=answer.stance)
    return source
