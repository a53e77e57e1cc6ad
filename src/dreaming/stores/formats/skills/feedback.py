"""The verdicts that people give on cards in Etienne's interface: good, bad or deepen."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dreaming.records.memories import Memory
from dreaming.records.signals import Feedback, FeedbackStatus, short_id
from dreaming.stores.editing.date_fields import parse_day
from dreaming.stores.editing.escaping import without_surrogates
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.formats.skills.artifacts import Artifact
from dreaming.stores.formats.skills.card import Card
from dreaming.text.patterns import lazy_pattern
from dreaming.text.redaction import redact

_Word = Literal["good", "bad", "deepen"]

_WIKI_FOLDER = ".agent/wiki/dreaming-feedback"
_WORDS_IN_THE_WIKI: dict[str, _Word] = {"good": "good", "bad": "bad", "deepen": "deepen"}
_WORDS_BY_ITEM_STATUS: dict[str, _Word] = {"deprecated": "bad", "investigating": "deepen"}
_OUR_STATUSES: dict[_Word, FeedbackStatus] = {"good": "accepted", "bad": "rejected", "deepen": "deepen"}

# A line of the wiki, as title, domain and word: "- **Warm the cache** (general) — good".
_WIKI_LINE = lazy_pattern(r"(?m)^[ \t]*[-*] \*\*(.+)\*\* \(([^()]*)\) *[—\u2013-]+ *(\w+)")


class _Verdict(Struct, frozen=True, kw_only=True):
    day: str
    title: str
    domain: str
    word: _Word


class Verdicts:
    """The latest verdict on each title in each domain."""

    def __init__(self, project: Path, artifacts: Sequence[Artifact], reader: FileReader) -> None:
        verdicts = _from_artifacts(artifacts) + _from_wiki(project, reader)
        self._latest: dict[tuple[str, str], _Verdict] = {}
        for verdict in sorted(verdicts, key=lambda verdict: verdict.day):
            self._latest[verdict.domain, verdict.title.lower()] = verdict

    def apply_to(self, card: Card) -> Memory:
        """Return a card's memory, with any verdict that is still to be acted on."""
        memory = card.memory
        if card.status == "deprecated":
            return replace(memory, verdict="bad")
        verdict = self._latest.get((memory.scope, memory.title.lower()))
        if verdict is None:
            return memory
        if verdict.day and verdict.day < memory.written:
            return memory  # It was about an earlier wording.
        if verdict.word == "good" and card.status == "active":
            return memory  # The card shows that already.
        return replace(memory, verdict=verdict.word)

    def refused(self, store_name: str) -> list[Memory]:
        """Return a memory for each title that was marked bad, so that it is not proposed again."""
        memories = []
        for verdict in self._latest.values():
            if verdict.word == "bad":
                title = verdict.title
                memories.append(Memory(id=title, store=store_name, text=title, kind="note", title=title))
        return memories

    def as_feedback(self) -> tuple[Feedback, ...]:
        """Return the verdicts as feedback on earlier changes, the newest first."""
        feedback = []
        for verdict in sorted(self._latest.values(), key=lambda verdict: verdict.day, reverse=True):
            feedback_id = short_id(verdict.day, verdict.title)[:8]
            feedback.append(Feedback(feedback_id, _OUR_STATUSES[verdict.word], verdict.title))
        return tuple(feedback)


def _from_artifacts(artifacts: Sequence[Artifact]) -> list[_Verdict]:
    """Return the verdicts that an item's status shows.

    A dismissed item that is still active may have had any of four verdicts. Only the wiki says which.
    """
    verdicts = []
    for artifact in artifacts:
        day = parse_day(artifact.generated_at)
        for item in artifact.items:
            word = _WORDS_BY_ITEM_STATUS.get(item.status)
            if item.dismissed_by_user and word:
                title = redact(without_surrogates(item.title))
                verdicts.append(_Verdict(day=day, title=title, domain=item.domain, word=word))
    return verdicts


def _from_wiki(project: Path, reader: FileReader) -> list[_Verdict]:
    """Return the verdicts in the wiki, which has a page for each day, named by its date."""
    verdicts = []
    for name in reader.names(project / _WIKI_FOLDER):
        if not name.endswith(".md"):
            continue
        day = parse_day(name)
        page = reader.text_or_empty(project / _WIKI_FOLDER / name)
        for title, domain, written_word in _WIKI_LINE.findall(page):
            word = _WORDS_IN_THE_WIKI.get(written_word.lower())
            if word:
                verdicts.append(_Verdict(day=day, title=redact(title), domain=domain, word=word))
    return verdicts
