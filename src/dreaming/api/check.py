"""What is wrong in existing memory. Nothing of the user's is written."""

import os
from collections.abc import Sequence

from dreaming.errors import DreamingError
from dreaming.ledger import findings as ledger_findings
from dreaming.ledger.database import transaction
from dreaming.mining.evidence import build_history
from dreaming.mining.registry import mine_for_local_rules
from dreaming.pipeline.env import Env, open_env
from dreaming.pipeline.load import load
from dreaming.pipeline.project_checks import project_checks
from dreaming.pipeline.read import gather
from dreaming.pipeline.tidy import TidyResult, inspect
from dreaming.records.events import Project
from dreaming.records.findings import Audit, Finding, PassReport
from dreaming.settings import Options
from dreaming.stores.project import ProjectMemory


def check(options: Options | None = None, *, repo_only: bool = False) -> Audit:
    """Return what is wrong in memory. With `repo_only`, only files in the repository are read, and no transcripts."""
    findings: list[Finding] = []
    ignored: list[Finding] = []
    nominated: list[Finding] = []
    passes: list[PassReport] = []
    unread: list[str] = []
    memory_count = 0
    files: set[str] = set()
    with open_env(options, writing=False) as env:
        results = [_inspect_repository(env)] if repo_only else _inspect_projects(env).values()
        for result in results:
            findings += result.findings
            ignored += result.ignored
            nominated += [diagnosis.finding for diagnosis in result.issues if diagnosis.low_confidence]
            passes += result.passes
            unread += result.unread
            memory_count += len(result.memories)
            files.update(result.files)
        return Audit(
            findings=tuple(dict.fromkeys(findings)),
            passes=tuple(passes),
            memories=memory_count,
            ignored=tuple(ignored),
            nominated=tuple(nominated),
            warnings=tuple(env.diagnostics.warnings),
            incomplete=tuple(dict.fromkeys(unread)),
            files=len(files),
        )


def ignore(ids: Sequence[str], options: Options | None = None, *, undo: bool = False) -> tuple[Finding, ...]:
    """Stop reporting these findings until the text that they are about changes. `undo` reports them again."""
    if isinstance(ids, str):
        ids = [ids]
    with open_env(options, writing=True) as env:
        named = []
        for project, result in _inspect_projects(env).items():
            reported = [diagnosis.finding for diagnosis in result.issues]
            for finding in (*reported, *result.ignored):
                if finding.id in ids:
                    named.append((project, finding))
        known_ids = {finding.id for _, finding in named}
        for name in ids:
            if name not in known_ids:
                raise DreamingError(f'No finding has the id "{name}". Nothing was done. "dreaming check" lists them.')
        with transaction(env.db):
            for project, finding in named:
                if undo:
                    ledger_findings.unmark(env.db, project, "ignored", [finding.id])
                else:
                    ledger_findings.mark(env.db, project, "ignored", [finding.id])
        return tuple(finding for _, finding in named)


def _inspect_repository(env: Env) -> TidyResult:
    if env.project is None:
        raise DreamingError("--repo-only and --all-projects exclude each other. Give one.")
    return inspect(env, _load_with_checks(env, env.project), [], repo_only=True)


def _load_with_checks(env: Env, project: Project) -> ProjectMemory:
    """Return a project's memory. Raise DreamingError if its settings have a faulty check, so that CI notices."""
    memory = load(env, project)
    project_checks(memory.location.root)
    return memory


def _inspect_projects(env: Env) -> dict[Project, TidyResult]:
    results = {}
    for history in gather(env, needed=False):
        if os.path.isdir(history.project.root):
            signals = mine_for_local_rules(build_history(history.sessions)) if history.sessions else []
            results[history.project] = inspect(env, _load_with_checks(env, history.project), signals)
    return results
