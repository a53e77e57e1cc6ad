"""`init` and `uninstall`: what is here, and the edits to settings. They are written through the journal."""

from collections import Counter
from collections.abc import Mapping

import tomlkit
from msgspec import Struct
from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.hosts import hook_install
from dreaming.ledger import journal, side_files
from dreaming.pipeline import hook_index
from dreaming.pipeline.env import Env, open_env
from dreaming.pipeline.ingest.sources import list_files, sources
from dreaming.pipeline.load import load
from dreaming.pipeline.read import transcript_sets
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
    with open_env(options, writing=False) as env:
        found = Counter(registry.agent_of(each.path).name for source in sources(env) for each in discover(source, []))
        stores = load(env, env.project).by_name if env.project else {}
        counts = {name: len(each.memories) for at, (name, each) in enumerate(stores.items()) if each.memories or not at}
        return FoundSetup(list(hook_install.files(env)), dict(found), counts, env.settings.model, env.mode)


def _configure(env: Env, draft: Draft, values: Mapping[str, str]) -> None:
    """Draft the user's settings with these values set. Their comments and layout stay."""
    saved = (draft.read(env.user_file) or b"").decode(errors="surrogateescape")
    byte_order_mark = "\ufeff" if saved.startswith("\ufeff") else ""
    document = tomlkit.parse(saved.removeprefix(byte_order_mark))
    document.update(values)
    draft.write(env.user_file, (byte_order_mark + tomlkit.dumps(document)).encode(errors="surrogateescape"))


def set_up(options: Options, *, hooks: bool | None, write: bool) -> tuple[list[FileEdit], list[str]]:
    """The edits and the warnings. The options' model and mode go into the user's settings."""
    with open_env(options, writing=write) as env:
        draft, settings = Draft(), env.settings
        if options.model and options.model != "local":
            from dreaming.models.registry import open_model

            open_model(options.model, "map", settings.models, env.environ, env.home)
        if values := {key: value for key, value in (("mode", options.mode), ("model", options.model)) if value}:
            try:
                _configure(env, draft, values)
            except ValueError as error:
                raise DreamingError(f"Could not edit {env.user_file}: {error}. Set these by hand.") from error
        record = None if hooks is None else hook_install.draft(env, draft, wanted=hooks)
        edits = list(draft.take_edits())
        if write:
            with journal.writing(env.db, edits):
                if record is not None:
                    side_files.save(env.data / hook_install.MADE, record)
            if hooks:
                (env.data / hook_files.FAULT).unlink(missing_ok=True)
                (env.data / hook_files.INDEXES).mkdir(0o700, exist_ok=True)
                hook_index.refresh(env, filter(None, [env.project]))
        return edits, env.diagnostics.warnings


def catch_up(options: Options) -> None:
    """What a hook starts in the background: read what is new, and write the briefing."""
    with open_env(replace(options, workers=1), writing=False) as env:
        (env.data / hook_files.INDEXES).mkdir(0o700, exist_ok=True)
        try:
            if env.mode != "off":
                transcript_sets(env, list_files(env), needed=False)
        except DreamingError as error:
            side_files.save(env.data / hook_files.FAULT, {"at": env.now, "message": str(error)})
        hook_index.refresh(env, filter(None, [env.project]))
