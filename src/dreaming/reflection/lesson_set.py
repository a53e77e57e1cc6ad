"""A project's model-made lessons, each once, however often and in whatever words it comes."""

from collections.abc import Sequence

from msgspec.structs import replace

from dreaming.records.actions import (
    Add,
)
from dreaming.records.changes import Proposal
from dreaming.records.lessons import Lesson, split_situation
from dreaming.records.memories import Memory
from dreaming.records.signals import mostly_shared, together
from dreaming.text.compare import differs, subsumes
from dreaming.text.similarity import ALIKE, Index


def _of(proposal: Proposal) -> Lesson:
    change = proposal.change
    when, do = split_situation(change.text)
    return Lesson(proposal.key, change.title, when, do, "", together(change.evidence), 0, change.type, action=Add())


def _duplicates(new: Lesson, old: Lesson, score: float) -> bool:
    if score < ALIKE:
        return False
    if subsumes(old.text, new.do, when=new.when) or subsumes(new.text, old.do, when=old.when):
        return True
    return mostly_shared(new.evidence, old.evidence) and not differs(new.do, old.do)


def _rewords(new: Lesson, old: Lesson, score: float) -> bool:
    """One message in common is too little to let a lesson take the place of an unlike one."""
    smaller, larger = sorted(({item.mark for item in each.evidence} for each in (new, old)), key=len)
    return mostly_shared(new.evidence, old.evidence) and (score >= ALIKE or smaller <= larger)


class LessonSet:
    def __init__(self, lessons: Sequence[Lesson], proposals: Sequence[Proposal]) -> None:
        self.lessons = {lesson.key: lesson for lesson in lessons}
        self.touched: set[str] = set()  # The keys that this run has said something about.
        live = [each for each in proposals if each.change.status != "discarded"]
        self._names = {each.change.id: each.key for each in live}
        # What local rules proposed. A model's lesson that is one of these takes its place, and its history.
        self._local = {
            each.key: _of(each)
            for each in live
            if not (each.change.author or each.change.finding) and each.change.op != "escalate"
        }
        self._moved: dict[str, str] = {}

    def everything(self) -> dict[str, Lesson]:
        return {key: lesson for key, lesson in (self._local | self.lessons).items() if lesson.do}

    def name(self, key: str) -> str:
        """The id under which a model is shown it: its change's, if it has one."""
        return next((name for name, each in self._names.items() if each == key), key)

    def key(self, name: str) -> str | None:
        key = self._names.get(name, name)
        while key in self._moved:
            key = self._moved[key]
        return key if key in self.everything() else None

    def put(self, lesson: Lesson) -> None:
        self.lessons[lesson.key] = lesson
        self.touched.add(lesson.key)

    def stated_in(self, memory: Memory) -> str | None:
        """The key of a lesson from an earlier run that this memory was found to state."""
        for key, lesson in self.lessons.items():
            if lesson.written_in == memory and key not in self.touched:
                return key
        return None

    def add(self, new: Lesson, same_as: str | None = None) -> str:
        """Returns the key of the lesson that it is, or has joined. `same_as` is the one that a model says it is."""
        if same_as:
            self._join(self.everything()[same_as], new, reword=False)
            return same_as
        known = list(self.everything().values())
        scores = {position: score for score, position in Index([each.text for each in known]).near(new.text, 0)}
        for position in sorted(range(len(known)), key=lambda position: -scores.get(position, 0)):
            old = known[position]
            # Two lessons of one answer may rest on the same words. From one answer to the next, that is a rewording.
            reworded = old.key not in self.touched and _rewords(new, old, scores.get(position, 0))
            if reworded or old.key == new.key or _duplicates(new, old, scores.get(position, 0)):
                fuller = subsumes(new.text, old.do, when=old.when) and not subsumes(old.text, new.do, when=new.when)
                self._join(old, new, reword=reworded or fuller)
                return old.key
        self.put(new)
        return new.key

    def join(self, kept: str, other: str) -> None:
        """A model has said that these two are one."""
        if kept != other:
            self._join(self.everything()[kept], self.everything()[other], reword=False)
            self.lessons.pop(other, None)
            self._local.pop(other, None)
            self.touched.discard(other)
            self._moved[other] = kept

    def _join(self, old: Lesson, new: Lesson, *, reword: bool) -> None:
        words = new if reword or not old.author else old
        is_said_again = new.evidence[-1].at > old.evidence[-1].at
        self.put(
            replace(
                words,
                withdrawn="" if is_said_again else old.withdrawn,
                written_in=new.written_in or old.written_in,
                key=old.key,
                evidence=together(new.evidence, old.evidence),
                confidence=new.confidence
                if reword and old.key not in self.touched
                else max(old.confidence, new.confidence),
                sources=tuple({source.url: source for source in (*new.sources, *old.sources)}.values()),
                confirmed=old.confirmed or new.confirmed,
                action=old.action if words.text == old.text else new.action,
            )
        )
