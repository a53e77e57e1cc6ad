"""The work behind `init` and `uninstall`, which edit our settings and the agents', and behind `catch-up`."""

from collections import Counter

import tomlkit
from msgspec import Struct
from msgspec.structs import replace

from dreaming.agents.registry import AGENTS, HOOKS, title_of
from dreaming.errors import DreamingError
from dreaming.files import Draft
from dreaming.hosts import hook_install, mcp_install
from dreaming.hosts.agent_settings import AgentSettings
from dreaming.ledger import journal, side_files
from dreaming.ledger import transcripts as ledger_transcripts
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

_BYTE_ORDER_MARK = "\ufeff"


class FoundSetup(Struct, frozen=True):
    """What `init` finds on this machine, before it asks its questions."""

    agents: list[str]  # Those that can take hooks.
    mcp_agents: list[str]  # Those that can start our MCP server.
    transcripts: dict[str, int]  # How many each agent has.
    stores: dict[str, int]  # How many memories each has. The first takes new lessons.
    model: str
    mode: str


def find_setup(options: Options) -> FoundSetup:
    """Return the agents, transcripts and stores on this machine, and the model and mode that are set."""
    with open_env(options, writing=False) as env:
        transcripts = _count_transcripts(env)
        stores = _count_memories(env)
        return FoundSetup(
            agents=list(hook_install.settings_files(env)),
            mcp_agents=list(mcp_install.settings_files(env)),
            transcripts=transcripts,
            stores=stores,
            model=env.settings.model,
            mode=env.mode,
        )


def set_up(
    options: Options, *, hooks: bool | None, mcp: bool | None = None, write: bool
) -> tuple[list[FileEdit], list[str]]:
    """Return the edits that put the options' model and mode in the user's settings, and any warnings.

    With `hooks` True the edits also install our hooks, with False they remove them, and with None they leave them be.
    `mcp` does the same for our MCP server. `write` makes the edits too, through the journal.
    """
    if mcp:
        mcp_install.require_extra()
    with open_env(options, writing=write) as env:
        if options.model and options.model != "local":
            _check_model(env, options.model)
        draft = Draft()
        _draft_user_settings(env, draft, options)
        agent_settings = AgentSettings(env, draft)
        if hooks is not None:
            hook_install.draft_hooks(env, agent_settings, install=hooks)
        if hooks:
            _warn_of_agents_left_out(env)
        if mcp is not None:
            mcp_install.draft_server(env, agent_settings, install=mcp)
        edits = list(draft.take_edits())

        if write:
            with journal.writing(env.db, edits):
                agent_settings.save_additions()
            if hooks:
                (env.data / hook_files.FAULT).unlink(missing_ok=True)
                _switch_on_hook_indexes(env)
                _refresh_hook_index(env)
        return edits, env.diagnostics.warnings


def catch_up(options: Options) -> None:
    """Read the project's new transcripts, and write its hook index. A hook starts this in the background."""
    with open_env(replace(options, workers=1), writing=False) as env:
        _switch_on_hook_indexes(env)
        try:
            if env.mode != "off":
                transcript_sets(env, list_files(env), needed=False)
        except DreamingError as error:
            side_files.save(env.data / hook_files.FAULT, {"at": env.now, "message": str(error)})
        _refresh_hook_index(env)


def _count_transcripts(env: Env) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for source in sources(env):
        for transcript in discover(source, []):
            counts[registry.agent_of(transcript.path).name] += 1
    return dict(counts)


def _warn_of_agents_left_out(env: Env) -> None:
    """Warn of each agent that has sessions in this project, and no folder for the hooks to go in."""
    if not env.project:
        return
    with_a_folder = hook_install.settings_files(env)
    for agent in ledger_transcripts.agent_use(env.db, env.project).agents:
        if agent in HOOKS and agent not in with_a_folder:
            folder = AGENTS[agent].folder(env.home, env.environ)
            env.diagnostics.warn(
                f"{title_of(agent)} got no hooks, because {folder} does not exist. Start it once, and run this again."
            )


def _count_memories(env: Env) -> dict[str, int]:
    """Return the number of memories in the project's first store, and in each other store that has any."""
    if not env.project:
        return {}
    counts = {}
    for position, (name, contents) in enumerate(load(env, env.project).by_name.items()):
        if position == 0 or contents.memories:
            counts[name] = len(contents.memories)
    return counts


def _check_model(env: Env, model: str) -> None:
    """Raise if the model cannot be opened, so that a bad name is never saved."""
    from dreaming.models.registry import open_model

    open_model(model, "map", env.settings.models, env.environ, env.home)


def _draft_user_settings(env: Env, draft: Draft, options: Options) -> None:
    """Draft the user's settings with the options' mode and model, where given. Their comments and layout stay."""
    values: dict[str, str] = {}
    if options.mode:
        values["mode"] = options.mode
    if options.model:
        values["model"] = options.model
    if not values:
        return

    try:
        saved = (draft.read(env.user_file) or b"").decode(errors="surrogateescape")
        document = tomlkit.parse(saved.removeprefix(_BYTE_ORDER_MARK))
        document.update(values)
        text = tomlkit.dumps(document)
        if saved.startswith(_BYTE_ORDER_MARK):
            text = _BYTE_ORDER_MARK + text
        draft.write(env.user_file, text.encode(errors="surrogateescape"))
    except ValueError as error:
        raise DreamingError(f"Could not edit {env.user_file}: {error}. Set these by hand.") from error


def _switch_on_hook_indexes(env: Env) -> None:
    """Make the folder of hook indexes. Commands write an index only if it exists."""
    (env.data / hook_files.INDEXES).mkdir(0o700, exist_ok=True)


def _refresh_hook_index(env: Env) -> None:
    if env.project:
        hook_index.refresh(env, [env.project])
