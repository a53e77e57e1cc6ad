"""Keeping a routine out of the lessons. A step that is asked for as part of a routine is not a rule for all work."""

from collections.abc import Sequence

from msgspec.structs import replace

from dreaming.records.lessons import Lesson
from dreaming.records.routines import Routine
from dreaming.records.signals import Evidence, support
from dreaming.routines.local import has_steps
from dreaming.text.similarity import content_terms

_MIN_SESSIONS_OF_ITS_OWN = 2  # In which a wish must come up outside any routine, to be a lesson all the same.
_MIN_SHARED_TERMS = 0.6  # Of a lesson's terms, that a routine has if the lesson is one of its steps.


def without_steps(lessons: Sequence[Lesson], routines: Sequence[Routine]) -> list[Lesson]:
    """Return the lessons, with each that is only a routine or one of its steps marked as withdrawn."""
    if not routines:
        return list(lessons)
    marked = []
    for lesson in lessons:
        holders = [routine for routine in routines if _is_in(lesson, routine)]
        inside: set[str] = set()
        for routine in holders:
            inside.update(item.mark for item in routine.evidence if not _asks_for_one_thing(routine, item))
        outside = [item for item in lesson.evidence if item.mark not in inside]
        is_a_whole_routine = any(_says_all_of(lesson, routine) for routine in holders)
        if is_a_whole_routine or (holders and support(outside) < _MIN_SESSIONS_OF_ITS_OWN):
            marked.append(replace(lesson, withdrawn=f"it is part of the routine {holders[0].name}"))
        else:
            marked.append(lesson)
    return marked


def _says_all_of(lesson: Lesson, routine: Routine) -> bool:
    """Return whether a lesson is a routine over again, by its messages and its words."""
    shared = {item.mark for item in lesson.evidence} & {item.mark for item in routine.evidence}
    if 2 * len(shared) <= len(routine.evidence):
        return False
    terms = content_terms(routine.description)
    return len(terms & content_terms(f"{lesson.when} {lesson.do}")) >= _MIN_SHARED_TERMS * len(terms)


def _asks_for_one_thing(routine: Routine, message: Evidence) -> bool:
    """Return whether a model counted a message toward a routine, though it is a wish that was made by itself."""
    return bool(routine.author) and not has_steps(message.quote)


def _is_in(lesson: Lesson, routine: Routine) -> bool:
    """Return whether a lesson stands on a routine's messages, and is no aside that one of them happened to have."""
    if not lesson.do or lesson.withdrawn:
        return False
    shared = {item.mark for item in lesson.evidence} & {item.mark for item in routine.evidence}
    if not shared:
        return False
    if 2 * len(shared) > len(routine.evidence):
        return True
    terms = content_terms(lesson.do)
    return len(terms & content_terms(routine.text)) >= _MIN_SHARED_TERMS * len(terms)
