"""The tidy stage: running the passes over one project's memory, less what a person has said to ignore."""

import os
import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dreaming.agents import claude_folders
from dreaming.agents.claude import CLAUDE
from dreaming.errors import DreamingError
from dreaming.files import expand
from dreaming.ledger import changes, transcripts
from dreaming.ledger import findings as audits
from dreaming.pipeline import resting
from dreaming.pipeline.env import Env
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
    issues: tuple[Diagnosis, ...] = ()
    ignored: tuple[Finding, ...] = ()
    passes: tuple[PassReport, ...] = ()
    memories: tuple[Memory, ...] = ()
    unread: tuple[str, ...] = ()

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


def _meaning(env: Env) -> meaning.Embeddings | None:
    wanted = env.settings.semantic
    if wanted is False or not meaning.is_installed():
        return None
    folder = expand(wanted, env.home) if isinstance(wanted, str) else None
    return meaning.Embeddings(env.db, env.data / "models", folder, env.options.notify)


def _unwritten(env: Env, project: Project, context: ProjectMemory) -> list[Memory]:
    """Other projects' lessons that were said too seldom there. They still bear out the same lesson here."""
    stores = {name for name, contents in context.by_name.items() if contents.widest}
    found = (
        (each.change for each in changes.proposals(env.db, None) if each.project_key != project.key) if stores else ()
    )
    return [
        Memory(
            each.id, each.store, each.text, created=each.proposed_at, scope=each.scope, sessions=written(each).sessions
        )
        for each in found
        if each.op == "add" and each.store in stores and each.code == "low_prevalence"
    ]


def tidy_context(
    env: Env, context: ProjectMemory, signals: Sequence[Signal], *, repo_only: bool = False
) -> TidyContext:
    project = context.project
    root, claude = Path(project.root), CLAUDE.folder(env.home, env.environ)
    repository = Repository(root)
    holdings = inventory.all_stores(context, repository.files)
    return TidyContext(
        root,
        env.now,
        context.settings,
        [each for each in holdings if not repo_only or Path(each.loaded).is_relative_to(root)],
        list(
            inventory.skills(
                list(dict.fromkeys([root / ".claude", *[claude] * (not repo_only)])), env.diagnostics.warnings
            )
        ),
        signals,
        _neighbours(transcripts.projects(env.db), project, context),
        repository,
        _meaning(env),
        env.diagnostics.warnings,
        {},
        lambda: frozenset(Path(path).stem for path in transcripts.heads(env.db)),
        unwritten=_unwritten(env, project, context),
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


def inspect(env: Env, context: ProjectMemory, signals: Sequence[Signal], *, repo_only: bool = False) -> TidyResult:
    found = tidy_context(env, context, signals, repo_only=repo_only)
    issues, reports = registry.inspect(found)
    mirrors = context.mirrors
    issues = [each for each in issues if not _is_mirrored(each.memories, mirrors)]
    cleared = audits.findings(env.db, context.project, "ignored")
    ignored = [
        each
        for each in issues
        if each.finding.id in cleared or _is_listed(found, each.finding) or _is_marked(found, each.finding)
    ]
    gone = {id(each) for each in ignored}
    kept = tuple(each for each in issues if id(each) not in gone)
    unread = tuple(path for _, contents in found.contents() for path in contents.unread)
    return TidyResult(kept, tuple(each.finding for each in ignored), tuple(reports), tuple(found.memories), unread)


def tidy(env: Env, memory: ProjectMemory, signals: Sequence[Signal]) -> TidyResult:
    """Return the findings for a run. A store that is switched off, too small or just dreamed on gets no new fixes."""
    result = inspect(env, memory, signals)
    open_keys = {proposal.key for proposal in changes.proposals(env.db, memory.project) if proposal.change.is_open}
    skip_reasons = {}
    for name, contents in memory.by_name.items():
        reason = resting.skip_reason(contents, env.options, env.now)
        if reason:
            skip_reasons[name] = reason

    diagnoses = []
    for diagnosis in result.issues:
        stores = {diagnosis.finding.store, *(entry.store for entry in diagnosis.memories)}
        resting_stores = sorted(stores & skip_reasons.keys())
        is_proposed_already = diagnosis.fix and diagnosis.fix.key in open_keys
        if not resting_stores or is_proposed_already or not (diagnosis.fix or diagnosis.judgement):
            diagnoses.append(diagnosis)
            continue
        for name in resting_stores:
            env.diagnostics.warn(f"{name} was not tidied: {skip_reasons[name]}. --force tidies it all the same.")
        diagnoses.append(replace(diagnosis, fix=None, judgement=False))
    return replace(result, issues=tuple(diagnoses))


def duplicates_of(env: Env, context: ProjectMemory, names: Collection[tuple[str, str]]) -> list[Finding]:
    """The certain ones, of the memories with these stores and ids."""
    with suppress(NothingToDoError, DreamingError):  # The next run says so. This follows a write that succeeded.
        issues = duplicates(replace(tidy_context(env, context, ()), meaning=None))
        return [
            each.finding for each in issues if each.fix and any((one.store, one.id) in names for one in each.memories)
        ]
    return []
