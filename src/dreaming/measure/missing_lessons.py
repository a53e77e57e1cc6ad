"""What to tell a person about applied lessons that agents no longer get."""

import os
import shlex
from collections import defaultdict
from collections.abc import Sequence

from dreaming.records.health import Reason
from dreaming.records.missing import MissingLesson
from dreaming.text.display import count

_MAX_QUOTED = 60  # Characters of a lesson.
_ACKNOWLEDGE = 'If that is as you want it, run "dreaming status --acknowledge".'


def reasons(lessons: Sequence[MissingLesson]) -> list[Reason]:
    """Return one reason for each group of lessons that went missing from the same store in the same way."""
    groups = defaultdict(list)
    for lesson in lessons:
        is_of_a_whole_folder = lesson.fate in ("old vault", "old folder")
        file = "" if is_of_a_whole_folder else lesson.file
        groups[lesson.project, file, lesson.fate, lesson.place].append(lesson)
    return [_reason(group) for group in groups.values()]


def _reason(group: Sequence[MissingLesson]) -> Reason:
    first = group[0]
    subject = _subject(group)
    them = "it" if len(group) == 1 else "them"
    gone = f"{subject} no longer in {first.file}, so agents do not load {them}."
    apply_again = "dreaming apply " + " ".join(lesson.change for lesson in group)
    project = shlex.quote(first.project)
    match first.fate:
        case "branch":
            message = (
                f"{subject} on the branch {first.place}, and not in {first.file} as it is checked out. "
                f"Merge that branch, or write {them} here too. {_ACKNOWLEDGE}"
            )
            return Reason("lesson_elsewhere", "yellow", message, apply_again)
        case "stash":
            message = f"{gone} Git has {them} in {first.place}. {_ACKNOWLEDGE}"
            return Reason("lesson_elsewhere", "yellow", message, f"git -C {project} stash pop '{first.place}'")
        case "clone":
            message = (
                f"{subject} in the clone {first.place}, and not in {first.file}. "
                f"Commit and push {os.path.basename(first.file)} there, and pull here. {_ACKNOWLEDGE}"
            )
            return Reason("lesson_elsewhere", "yellow", message, f"git -C {project} pull")
        case "old vault":
            message = (
                f"{subject} in {first.place}, which agents stopped loading when the project's folder moved. "
                f"A run proposes to copy {them}, and you accept or reject that. {_ACKNOWLEDGE}"
            )
            fix = f"dreaming run --project {project} && dreaming review --project {project}"
            return Reason("notes_left_behind", "yellow", message, fix)
        case "old folder":
            message = (
                f"{subject} on record for {first.place}, which is gone, and {first.project} has the same commits. "
                f"If the project has moved, {first.advice} {_ACKNOWLEDGE}"
            )
            return Reason("project_moved", "yellow", message, f"dreaming run --project {project}")
    message = (
        f"{gone} No commit has {them}: a git reset, a checkout or an edit took {them} out. "
        f'If you meant that, "dreaming undo ID" drops a lesson for good, and "dreaming status --acknowledge" '
        "ends this notice."
    )
    return Reason("lesson_missing", "yellow", message, apply_again)


def _subject(group: Sequence[MissingLesson]) -> str:
    """Return the start of a sentence about the lessons, up to and with its verb."""
    text = " ".join(group[0].text.split())
    if len(text) > _MAX_QUOTED:
        text = text[:_MAX_QUOTED].rstrip() + "…"
    if len(group) == 1:
        return f'The applied lesson "{text}" is'
    return f'{count(len(group), "applied lesson")}, such as "{text}", are'
