"""The places that a person can send a lesson to."""

from msgspec import Struct


class Destination(Struct, frozen=True, kw_only=True):
    """One place for a lesson, in words for the person who chooses."""

    to: str  # What `apply` takes: "personal", "team", "global", or else FORMAT:PATH.
    label: str  # Such as "Just me".
    store: str = ""  # As FORMAT:PATH.
    place: str = ""  # The file or folder, from the project's root or from "~".
    who: str = ""  # Whole sentences on who will see the lesson, and which agents will load it.
    is_planned: bool = False  # The lesson goes here unless a person says otherwise.
    is_tracked: bool = False  # Git can commit the file.
    suggestion: str = ""  # A sentence on why this place suits the lesson better than the planned one.
    problem: str = ""  # A sentence on why nothing can be sent here. The fields from `store` on are then empty.
