"""Web pages that a model named. One counts only after it has been read, and judged from its own text."""

from msgspec.structs import replace

from dreaming.consulting.asker import RETRY_ROOM, Asker
from dreaming.consulting.desk import Desk
from dreaming.errors import DreamingError
from dreaming.language.display import literal
from dreaming.ledger.database import transaction
from dreaming.models import pages
from dreaming.records.lessons import Lesson, Source
from dreaming.reflection import prompting

_PAGE = 12_000  # Characters.
_AROUND = 1000  # Tokens for the instructions and the lesson.


def _judged(source: Source, lesson: Lesson, desk: Desk, asker: Asker) -> Source:
    hosts, offer = desk.settings.fetch_hosts, asker.offers["judge"]
    if source.stance != "unverified" or not pages.is_allowed(source.url, hosts):
        return source
    try:
        page = pages.read(source.url, hosts, min(_PAGE, offer.room - RETRY_ROOM - _AROUND))
    except DreamingError as error:
        desk.space.warnings.append(str(error))
        return source
    sections = prompting.section("Lesson", [literal(lesson.text)]), prompting.section("Page", [literal(page)])
    answer = asker.ask(prompting.request("judge", offer.name, *sections), desk.project)
    return replace(source, stance=answer.stance) if answer and answer.stance else source


def judge(desk: Desk, asker: Asker) -> None:
    for lesson in [each for key, each in desk.shelf.lessons.items() if key in desk.shelf.touched and each.sources]:
        desk.shelf.put(replace(lesson, sources=tuple(_judged(each, lesson, desk, asker) for each in lesson.sources)))
        with transaction(desk.space.db):
            desk.save()
