"""A project's model-made lessons, each once, however often and in whatever words it comes."""

from collections.abc import Sequence

from msgspec.structs import replace

from dreaming.records.actions import Add
from dreaming.records.changes import Proposal
from dreaming.records.lessons import Lesson, split_situation
from dreaming.records.memories import Memory
from dreaming.records.signals import mostly_shared, together
from dreaming.text.compare import differs, subsumes
from dreaming.text.redaction import redact
from dreaming.text.similarity import ALIKE, Index


class LessonSet:
    """The lessons that models have drawn for a project. A new one that repeats another is joined to it."""

    def __init__(self, lessons: Sequence[Lesson], proposals: Sequence[Proposal]) -> None:
        self.lessons = {lesson.key: lesson for lesson in lessons}
        self.touched: set[str] = set()  # The keys that this run has said something about.
        self._key_by_change_id: dict[str, str] = {}
        # What local rules proposed. A model's lesson that is one of these takes its place, and its history.
        self._local: dict[str, Lesson] = {}
        self._joined_to: dict[str, str] = {}  # From the key of a lesson to that of the one that absorbed it.

        for proposal in proposals:
            change = proposal.change
            # A lesson for all projects has other projects' quotes, which must not join this project's lessons.
            if change.status == "discarded" or change.projects or change.is_of_whole_files:
                continue
            self._key_by_change_id[change.id] = proposal.key
            if not change.author and not change.finding and change.op != "escalate":
                self._local[proposal.key] = _lesson_behind(proposal)

    def everything(self) -> dict[str, Lesson]:
        """Return by key the lessons of models and of the local rules, less the edits that stand on no lesson."""
        lessons = self._local | self.lessons
        return {key: lesson for key, lesson in lessons.items() if lesson.do}

    def name(self, key: str) -> str:
        """Return the id under which a model is shown a lesson: that of its change, or else its key."""
        for change_id, lesson_key in self._key_by_change_id.items():
            if lesson_key == key:
                return change_id
        return key

    def key(self, name: str) -> str | None:
        """Return the key of the lesson that a model means by a name, or None if there is no such lesson."""
        key = self._key_by_change_id.get(name, name)
        while key in self._joined_to:
            key = self._joined_to[key]
        return key if key in self.everything() else None

    def stated_in(self, memory: Memory) -> str | None:
        """Return the key of a lesson from an earlier run that this memory was found to state, or None."""
        for key, lesson in self.lessons.items():
            if lesson.written_in == memory and key not in self.touched:
                return key
        return None

    def put(self, lesson: Lesson) -> None:
        """Keep a lesson as it is, in place of any with its key."""
        self.lessons[lesson.key] = lesson
        self.touched.add(lesson.key)

    def add(self, new: Lesson, same_as: str | None = None) -> str:
        """Keep a lesson, or join it to one that it repeats. Return the key that it ends up under.

        `same_as` is the key of the lesson that a model says it repeats.
        """
        if same_as:
            self._absorb(self.everything()[same_as], new, reword=False)
            return same_as

        for old, similarity in self._most_similar_first(new):
            # Two lessons of one answer may rest on the same words. From one answer to the next,
            # that is a rewording.
            is_reworded = old.key not in self.touched and _rewords(new, old, similarity)
            if is_reworded or old.key == new.key or _duplicates(new, old, similarity):
                says_more = _says_all_of(new, old) and not _says_all_of(old, new)
                self._absorb(old, new, reword=is_reworded or says_more)
                return old.key
        self.put(new)
        return new.key

    def join(self, kept_key: str, other_key: str) -> None:
        """Make one of two lessons that a model says are the same."""
        if kept_key == other_key:
            return
        lessons = self.everything()
        self._absorb(lessons[kept_key], lessons[other_key], reword=False)
        self.lessons.pop(other_key, None)
        self._local.pop(other_key, None)
        self.touched.discard(other_key)
        self._joined_to[other_key] = kept_key

    def _most_similar_first(self, new: Lesson) -> list[tuple[Lesson, float]]:
        """Return every lesson, with how similar its text is to that of a new one."""
        lessons = list(self.everything().values())
        index = Index([lesson.text for lesson in lessons])
        similarities = [0.0] * len(lessons)
        for similarity, position in index.near(new.text, 0):
            similarities[position] = similarity
        return sorted(zip(lessons, similarities, strict=True), key=lambda pair: -pair[1])

    def _absorb(self, old: Lesson, new: Lesson, *, reword: bool) -> None:
        """Keep one lesson, under the old key, with the evidence of both.

        It has the new words with `reword`, or if the old ones are those of the local rules.
        """
        wording = new if reword or not old.author else old
        confidence = max(old.confidence, new.confidence)
        if reword and old.key not in self.touched:
            confidence = new.confidence
        is_said_again = new.evidence[-1].at > old.evidence[-1].at
        source_by_url = {source.url: source for source in (*new.sources, *old.sources)}
        joined = replace(
            wording,
            key=old.key,
            evidence=together(new.evidence, old.evidence),
            confidence=confidence,
            sources=tuple(source_by_url.values()),
            confirmed=old.confirmed or new.confirmed,
            action=old.action if wording.text == old.text else new.action,
            withdrawn="" if is_said_again else old.withdrawn,
            written_in=new.written_in or old.written_in,
        )
        self.put(joined)


def _lesson_behind(proposal: Proposal) -> Lesson:
    change = proposal.change
    when, do = split_situation(redact(change.text))  # A person's own wording is stored as they typed it.
    return Lesson(
        key=proposal.key,
        title=redact(change.title),
        when=when,
        do=do,
        because="",
        evidence=together(change.evidence),
        score=0,
        type=change.type,
        action=Add(),
    )


def _says_all_of(lesson: Lesson, part: Lesson) -> bool:
    return subsumes(lesson.text, part.do, when=part.when)


def _duplicates(new: Lesson, old: Lesson, similarity: float) -> bool:
    """Return whether two lessons look alike, and either one says all of the other or they share their evidence."""
    if similarity < ALIKE:
        return False
    if _says_all_of(old, new) or _says_all_of(new, old):
        return True
    return mostly_shared(new.evidence, old.evidence) and not differs(new.do, old.do)


def _rewords(new: Lesson, old: Lesson, similarity: float) -> bool:
    """Return whether a lesson stands on so much of an old one's evidence that it takes its place."""
    if not mostly_shared(new.evidence, old.evidence):
        return False
    if similarity >= ALIKE:
        return True
    # One message in common is too little to let a lesson take the place of an unlike one.
    new_marks = {item.mark for item in new.evidence}
    old_marks = {item.mark for item in old.evidence}
    return new_marks <= old_marks or old_marks <= new_marks
