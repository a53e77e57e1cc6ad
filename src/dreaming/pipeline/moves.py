"""Following a project to another folder: for good once the folder has moved, and for one command in another clone."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from dreaming.agents import claude_folders
from dreaming.agents.claude import CLAUDE
from dreaming.errors import DreamingError
from dreaming.ledger import changes, moves, trail
from dreaming.ledger.database import transaction
from dreaming.pipeline.env import Env
from dreaming.planning.relocating import Relocation
from dreaming.records.changes import Change, Proposal
from dreaming.records.events import Project
from dreaming.records.trail import FolderMove
from dreaming.transcripts import projects


def follow(env: Env, project: Project) -> list[str]:
    """Move the records of the project's earlier folders to its present folder. Return a notice for each folder."""
    notices = []
    for logged in moves.logged_projects(env.db):
        if logged.root != project.root and _has_become(env, logged, project):
            _move_records(env, logged.root, project)
            notices.append(f"{logged.root} is gone, so its history now belongs to {project.root}.")
    for vault in old_vaults(env, project.root):
        _move_vault_records(env, project, vault)
    return list(dict.fromkeys(notices))


def in_clone(env: Env, proposal: Proposal, project: Project | None) -> Proposal:
    """Return a proposal of another clone of the project as it would be in this clone. Any other stays as it is."""
    old_root = proposal.change.project
    if project is None or proposal.project_key != project.key or old_root == project.root:
        return proposal
    proposal = Relocation(old_root, project.root).proposal(proposal)
    if not _is_unwritten_note(proposal.change):
        return proposal
    return _with_the_same_source(Relocation(str(vault_of(env, old_root)), str(vault_of(env, project.root))), proposal)


def as_seen_in(env: Env, proposals: Iterable[Proposal], project: Project | None) -> list[Proposal]:
    """Return the proposals, with those that are not applied aimed at this clone of their project."""
    seen_here = []
    for proposal in proposals:
        if proposal.change.status == "applied":
            seen_here.append(proposal)
        else:
            seen_here.append(in_clone(env, proposal, project))
    return seen_here


def require_folder(env: Env, change: Change) -> None:
    """Raise an error if the folder of a change's project is gone. A write would make the folder again."""
    if not os.path.isdir(change.project):
        raise DreamingError(
            f"{change.id} belongs to {change.project}, which is gone. Nothing was written. If the project has moved, "
            f"run this command in its new folder. With no git remote, first {how_to_alias(env, change.project)}"
        )


def how_to_alias(env: Env, old_folder: str, new_folder: str = "NEW FOLDER") -> str:
    """Return the end of a sentence that tells a person how to say that an old folder is a project's."""
    return f"add the line {projects.alias_line(old_folder, new_folder)} under [folders] in {env.user_file}."


def vault_of(env: Env, root: str) -> Path:
    """Return where Claude Code keeps the memory of a folder, unless its settings say otherwise."""
    return CLAUDE.folder(env.home, env.environ) / "projects" / claude_folders.folder_name(root) / "memory"


def old_vaults(env: Env, root: str) -> list[Path]:
    """Return the vaults that a project had in its earlier folders, the latest first. They need not exist."""
    old_roots = []
    for move in reversed(trail.read(env.db, FolderMove)):
        if move.project == root:
            old_roots.append(move.old_root)
    for folder in _aliases(env):
        if not os.path.isdir(folder) and _aliased_root(env, folder) == root:
            old_roots.append(folder)
    vaults = dict.fromkeys(vault_of(env, old_root) for old_root in old_roots)
    return [vault for vault in vaults if vault != vault_of(env, root)]


def is_old_vault(env: Env, folder: Path, root: str) -> bool:
    """Return whether a folder was the project's vault before the project moved."""
    return folder != vault_of(env, root) and folder in old_vaults(env, root)


def _has_become(env: Env, logged: Project, project: Project) -> bool:
    """Return whether a project in the log has left its folder, and is this project now."""
    if logged.key == project.key:
        return not os.path.exists(os.path.join(logged.root, ".git"))
    return not os.path.isdir(logged.root) and _aliased_root(env, logged.root) == project.root


def _aliases(env: Env) -> dict[str, str]:
    with suppress(DreamingError):  # Bad settings fail the commands that cannot do without them.
        return env.folder_aliases
    return {}


def _aliased_root(env: Env, folder: str) -> str:
    """Return the root of the project that the settings give a folder to, or "" if they do not name the folder."""
    new_folder = projects.follow_aliases(folder, _aliases(env))
    if new_folder == folder:
        return ""
    return projects.identify(new_folder, env.home).root


def _move_records(env: Env, old_root: str, project: Project) -> None:
    relocation = Relocation(old_root, project.root)
    with transaction(env.db):
        for proposal in changes.proposals(env.db, None):
            if proposal.change.project != old_root:
                continue
            moved = replace(relocation.proposal(proposal), project_key=project.key)
            _save(env, moved, relocation)
        moves.refile(env.db, old_root, project)
        moves.rename_paths(env.db, relocation.path)
        trail.add(env.db, FolderMove(env.now, project.root, old_root))


def _move_vault_records(env: Env, project: Project, old_vault: Path) -> None:
    """Aim the notes that are not written at the new vault, and all else too if a person has moved the old vault."""
    relocation = Relocation(str(old_vault), str(vault_of(env, project.root)))
    has_stayed = old_vault.exists()
    for proposal in changes.proposals(env.db, project):
        if has_stayed and not _is_unwritten_note(proposal.change):
            continue
        moved = _with_the_same_source(relocation, proposal)
        if moved != proposal:
            with transaction(env.db):
                _save(env, moved, relocation)


def _save(env: Env, moved: Proposal, relocation: Relocation) -> None:
    changes.save(env.db, [moved])
    changes.replace_edits(env.db, moved.change.id, relocation.edits(changes.edits_of(env.db, moved.change.id)))


def _is_unwritten_note(change: Change) -> bool:
    """Return whether a change can go to any vault. An edit of a note has to stay with that note."""
    return change.status != "applied" and change.adds and not change.rests_on


def _with_the_same_source(relocation: Relocation, proposal: Proposal) -> Proposal:
    """Return the proposal in its new vault. If it is a copy, it still names the old vault's note as its source."""
    moved = relocation.proposal(proposal)
    return replace(moved, change=replace(moved.change, copies=proposal.change.copies))
