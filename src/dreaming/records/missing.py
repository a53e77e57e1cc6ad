"""The record of an applied lesson that is not where we wrote it."""

from typing import Literal

from msgspec import Struct

# What became of the lesson.
Fate = Literal[
    "lost",  # It was never committed, and is nowhere now, as after `git reset --hard`.
    "stash",  # It is in the git stash that `place` names.
    "branch",  # It is on the branch that `place` names.
    "clone",  # It was written in the clone at `place`, and has not reached this clone.
    "old vault",  # It is in the vault at `place`, which agents loaded before the project's folder moved.
    "old folder",  # It belongs to the folder `place`, which is gone, and which seems to have become this project.
    "other file",  # A person moved it to the file `place`.
    "reworded",  # A person put it in other words.
    "removed",  # It was taken out on purpose.
]
BY_A_PERSON: tuple[Fate, ...] = ("other file", "reworded", "removed")  # These are no fault.


class MissingLesson(Struct, frozen=True):
    """An applied lesson that is not in its file as we wrote it."""

    change: str  # The id of the change that wrote it.
    text: str
    project: str  # The project's root.
    file: str
    fate: Fate
    place: str = ""
    advice: str = ""  # For "old folder": how to say in the settings that the project has moved.
