"""`init` and `uninstall`: what is here, and the edits to settings. They are written through the journal."""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from dreaming import briefing
from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.hosts import wiring
from dreaming.intake.gather import shelves
from dreaming.ledger import journal, state
from dreaming.records import places
from dreaming.records.changes import Edit
from dreaming.settings import Options
from dreaming.transcripts import agents
from dreaming.transcripts.discovery import discover
from dreaming.workspace import Workspace, open_workspace


class Surroundings(Struct, frozen=True):
    agents: list[str]  # That can take hooks.
    transcripts: dict[str, int]  # By agent.
    stores: dict[str, int]  # With their memories. The first takes new lessons.
    model: str
    mode: str


def look(options: Options) -> Surroundings:
    with open_workspace(options, writing=False) as space:
        found = Counter(
            agents.agent_of(each.path) or "claude" for source in space.sources() for each in discover(source, [])
        )
        stores = space.context(space.project).by_name if space.project else {}
        counts = {name: len(each.memories) for at, (name, each) in enumerate(stores.items()) if each.memories or not at}
        return Surroundings(
            list(wiring.files(space)), dict(found), counts, space.settings(None).model, space.mode(None)
        )


def _configure(space: Workspace, draft: Draft, values: Mapping[str, str]) -> None:
    saved = (draft.read(space.user_file) or b"").decode(errors="surrogateescape")
    text = saved.removeprefix("\ufeff")
    mark, wanted = saved.removesuffix(text), tomllib.loads(text) | dict(values)
    for key, value in values.items():
        line = f"{key} = {json.dumps(value, ensure_ascii=False)}"
        old = re.search(rf"""(?m)^[ \t]*{key}[ \t]*=[ \t]*(?:"(?:[^"\\\n]|\\.)*"|'[^'\n]*')""", text)
        text = text[: old.start()] + line + text[old.end() :] if old else f"{line}\n{text}"
    if tomllib.loads(text) != wanted:
        raise ValueError("a key is written in an unusual way")
    draft.write(space.user_file, (mark + text).encode(errors="surrogateescape"))


def set_up(options: Options, *, hooks: bool | None, write: bool) -> tuple[list[Edit], list[str]]:
    """The edits and the warnings. The options' model and mode go into the user's settings."""
    with open_workspace(options, writing=write) as space:
        draft, settings = Draft(), space.settings(None)
        if options.model and options.model != "local":
            from dreaming.models.catalogue import open_model

            open_model(options.model, "map", settings.models, space.environ, space.home)
        if values := {key: value for key, value in (("mode", options.mode), ("model", options.model)) if value}:
            try:
                _configure(space, draft, values)
            except ValueError as error:
                raise DreamingError(f"Could not edit {space.user_file}: {error}. Set these by hand.") from error
        record = None if hooks is None else wiring.draft(space, draft, wanted=hooks)
        edits = list(draft.take_edits())
        if write:
            with journal.writing(space.db, edits):
                if record is not None:
                    state.save(space.data / wiring.MADE, record)
            if hooks:
                (space.data / places.FAULT).unlink(missing_ok=True)
                (space.data / places.BRIEFINGS).mkdir(0o700, exist_ok=True)
                briefing.refresh(space, filter(None, [space.project]))
        return edits, space.warnings


def catch_up(options: Options) -> None:
    """What a hook starts in the background: read what is new, and write the briefing."""
    with open_workspace(replace(options, workers=1), writing=False) as space:
        (space.data / places.BRIEFINGS).mkdir(0o700, exist_ok=True)
        try:
            if space.mode(None) != "off":
                shelves(space, needed=False)
        except DreamingError as error:
            state.save(space.data / places.FAULT, {"at": space.now, "message": str(error)})
        briefing.refresh(space, filter(None, [space.project]))
