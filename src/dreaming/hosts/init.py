"""`init` and `uninstall`: what is here, and the edits to settings. They are written through the journal."""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.hosts import hook_install
from dreaming.ledger import journal, side_files
from dreaming.pipeline import hook_index
from dreaming.pipeline.ingest.sessions import transcript_sets
from dreaming.pipeline.workspace import Workspace, open_workspace
from dreaming.records import hook_files
from dreaming.records.changes import FileEdit
from dreaming.settings import Options
from dreaming.transcripts import registry
from dreaming.transcripts.discovery import discover


class FoundSetup(Struct, frozen=True):
    agents: list[str]  # That can take hooks.
    transcripts: dict[str, int]  # By agent.
    stores: dict[str, int]  # With their memories. The first takes new lessons.
    model: str
    mode: str


def look(options: Options) -> FoundSetup:
    with open_workspace(options, writing=False) as space:
        found = Counter(
            registry.agent_of(each.path) or "claude" for source in space.sources() for each in discover(source, [])
        )
        stores = space.context(space.project).by_name if space.project else {}
        counts = {name: len(each.memories) for at, (name, each) in enumerate(stores.items()) if each.memories or not at}
        return FoundSetup(
            list(hook_install.files(space)), dict(found), counts, space.settings(None).model, space.mode(None)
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


def set_up(options: Options, *, hooks: bool | None, write: bool) -> tuple[list[FileEdit], list[str]]:
    """The edits and the warnings. The options' model and mode go into the user's settings."""
    with open_workspace(options, writing=write) as space:
        draft, settings = Draft(), space.settings(None)
        if options.model and options.model != "local":
            from dreaming.models.registry import open_model

            open_model(options.model, "map", settings.models, space.environ, space.home)
        if values := {key: value for key, value in (("mode", options.mode), ("model", options.model)) if value}:
            try:
                _configure(space, draft, values)
            except ValueError as error:
                raise DreamingError(f"Could not edit {space.user_file}: {error}. Set these by hand.") from error
        record = None if hooks is None else hook_install.draft(space, draft, wanted=hooks)
        edits = list(draft.take_edits())
        if write:
            with journal.writing(space.db, edits):
                if record is not None:
                    side_files.save(space.data / hook_install.MADE, record)
            if hooks:
                (space.data / hook_files.FAULT).unlink(missing_ok=True)
                (space.data / hook_files.INDEXES).mkdir(0o700, exist_ok=True)
                hook_index.refresh(space, filter(None, [space.project]))
        return edits, space.warnings


def catch_up(options: Options) -> None:
    """What a hook starts in the background: read what is new, and write the briefing."""
    with open_workspace(replace(options, workers=1), writing=False) as space:
        (space.data / hook_files.INDEXES).mkdir(0o700, exist_ok=True)
        try:
            if space.mode(None) != "off":
                transcript_sets(space, needed=False)
        except DreamingError as error:
            side_files.save(space.data / hook_files.FAULT, {"at": space.now, "message": str(error)})
        hook_index.refresh(space, filter(None, [space.project]))
