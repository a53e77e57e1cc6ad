"""Running the tidy passes on one project, less what a person has said to ignore."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dreaming.agents import claude_folders
from dreaming.errors import DreamingError
from dreaming.files import expand
from dreaming.ledger import changes, transcripts
from dreaming.ledger import findings as audits
from dreaming.pipeline.workspace import Workspace
from dreaming.records.events import Project
from dreaming.records.findings import Diagnosis, Finding, PassReport
from dreaming.records.memories import Memory
from dreaming.records.signals import Signal
from dreaming.repository.checkout import Repository
from dreaming.stores import inventory
from dreaming.stores.editing.entries import written
from dreaming.stores.project import ProjectMemory
from dreaming.tidy import meaning, registry
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.passes.duplicates import duplicates

_MARK = re.compile(r"<!--\s*dreaming:ignore\b([\w\s,-]*?)-->")


class TidyResult(Struct, frozen=True):
    issues: tuple[Diagnosis, ...]
    ignored: tuple[Finding, ...]
    passes: tuple[PassReport, ...]
    memories: tuple[Memory, ...]
    unread: tuple[str, ...]

    @property
    def findings(self) -> list[Finding]:
        return [each.finding for each in self.issues if not each.low_confidence]


def _neighbours(known: Iterable[Project], project: Project, context: ProjectMemory) -> list[str]:
    """Claude Code names a vault after its project's path, with a dash for any sign, or takes one folder for all."""
    others = {each.root for each in known if each.key != project.key}
    name = claude_folders.folder_name(project.root)
    return sorted(
        root for root in others - {"", project.root} if context.one_vault or claude_folders.folder_name(root) == name
    )


def _meaning(space: Workspace) -> meaning.Embeddings | None:
    wanted = space.settings(None).semantic
    if wanted is False or not meaning.is_installed():
        return None
    folder = expand(wanted, space.home) if isinstance(wanted, str) else None
    return meaning.Embeddings(space.db, space.data / "models", folder, space.options.notify)


def _unwritten(space: Workspace, project: Project, context: ProjectMemory) -> list[Memory]:
    """Other projects' lessons that were said too seldom there. They still bear out the same lesson here."""
    stores = {name for name, contents in context.by_name.items() if contents.widest}
    found = (
        (each.change for each in changes.proposals(space.db, None) if each.project_key != project.key) if stores else ()
    )
    return [
        Memory(
            each.id, each.store, each.text, created=each.proposed_at, scope=each.scope, sessions=written(each).sessions
        )
        for each in found
        if each.op == "add" and each.store in stores and each.code == "low_prevalence"
    ]


def survey(space: Workspace, project: Project, signals: Sequence[Signal], *, repo_only: bool = False) -> TidyContext:
    root, claude = Path(project.root), claude_folders.config_folder(space.home, space.environ)
    context, repository = space.context(project), Repository(root)
    holdings = inventory.holdings(context, root, claude, repository.files)
    return TidyContext(
        root,
        space.now,
        space.settings(project),
        [each for each in holdings if not repo_only or Path(each.loaded).is_relative_to(root)],
        list(inventory.skills(list(dict.fromkeys([root / ".claude", *[claude] * (not repo_only)])), space.warnings)),
        signals,
        _neighbours(transcripts.projects(space.db), project, context),
        repository,
        _meaning(space),
        space.warnings,
        {},
        lambda: frozenset(Path(path).stem for path in transcripts.heads(space.db)),
        unwritten=_unwritten(space, project, context),
        dates=context.dates,
    )


def _is_marked(found: TidyContext, finding: Finding) -> bool:
    """By a comment on its line, or alone on the line above."""
    texts = found.holding[finding.store].contents.texts if finding.store in found.holding else {}
    if "dreaming:ignore" not in texts.get(finding.path, ""):
        return False
    *above, own = [line.text for line in found.file(finding.path)[max(0, finding.line - 2) : finding.line]]
    marks = [_MARK.search(own), *(_MARK.fullmatch(each.strip()) for each in above)]
    # Whoever plants an injection could plant this too.
    return finding.kind != "injection" and any(
        each and (not each[1].strip() or finding.kind in re.split(r"[\s,]+", each[1])) for each in marks
    )


def _is_listed(found: TidyContext, finding: Finding) -> bool:
    path = Path(os.path.relpath(finding.path, found.root)).as_posix()
    rules = (rule.partition(":") for rule in found.settings.ignore)
    return any(name in (finding.id, finding.kind) and fnmatch(path, glob or "*") for name, _, glob in rules)


def _is_mirrored(memories: Sequence[Memory], mirrors: Collection[str]) -> bool:
    """One lesson in several agents' files is not a duplicate."""
    stores = {each.store for each in memories if each.store in mirrors and each.kind == "lesson"}
    return len(memories) == len(stores) > 1 and len({each.id for each in memories}) == 1


def inspect(space: Workspace, project: Project, signals: Sequence[Signal], *, repo_only: bool = False) -> TidyResult:
    found = survey(space, project, signals, repo_only=repo_only)
    issues, reports = registry.inspect(found)
    mirrors = space.mirrors(project)
    issues = [each for each in issues if not _is_mirrored(each.memories, mirrors)]
    cleared = audits.findings(space.db, project, "ignored")
    ignored = [
        each
        for each in issues
        if each.finding.id in cleared or _is_listed(found, each.finding) or _is_marked(found, each.finding)
    ]
    gone = {id(each) for each in ignored}
    kept = tuple(each for each in issues if id(each) not in gone)
    unread = tuple(path for _, contents in found.contents() for path in contents.unread)
    return TidyResult(kept, tuple(each.finding for each in ignored), tuple(reports), tuple(found.memories), unread)


def without_resting(space: Workspace, project: Project, found: TidyResult) -> TidyResult:
    """For a run: with nothing to do about a store that is switched off, too small, or only just dreamed on."""
    context, open_keys = (
        space.context(project),
        {each.key for each in changes.proposals(space.db, project) if each.change.is_open},
    )
    resting = {name: why for name, contents in context.by_name.items() if (why := space.resting(contents))}
    issues = []
    for issue in found.issues:
        stores = {issue.finding.store, *(each.store for each in issue.memories)} & resting.keys()
        if stores and (issue.fix or issue.judgement) and not (issue.fix and issue.fix.key in open_keys):
            said = (f"{name} was not tidied: {resting[name]}. --force tidies it all the same." for name in stores)
            space.warnings.extend(each for each in said if each not in space.warnings)
            issue = replace(issue, fix=None, judgement=False)
        issues.append(issue)
    return replace(found, issues=tuple(issues))


def duplicates_of(space: Workspace, project: Project, names: Collection[tuple[str, str]]) -> list[Finding]:
    """The certain ones, of the memories with these stores and ids."""
    with suppress(NothingToDoError, DreamingError):  # The next run says so. This follows a write that succeeded.
        issues = duplicates(replace(survey(space, project, ()), meaning=None))
        return [
            each.finding for each in issues if each.fix and any((one.store, one.id) in names for one in each.memories)
        ]
    return []
