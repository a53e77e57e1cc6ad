"""What is wrong in existing memory. Nothing of the user's is written."""

import os
from collections.abc import Iterator, Sequence

from dreaming.errors import DreamingError
from dreaming.ledger import findings
from dreaming.ledger.database import transaction
from dreaming.mining.evidence import history
from dreaming.mining.registry import for_rules
from dreaming.pipeline.ingest.sessions import ProjectSessions, gather
from dreaming.pipeline.tidy import TidyResult, inspect
from dreaming.pipeline.workspace import Workspace, open_workspace
from dreaming.records.events import Project
from dreaming.records.findings import Audit, Finding
from dreaming.settings import Options


def _inspections(space: Workspace, repo_only: bool) -> Iterator[tuple[Project, TidyResult]]:
    if repo_only and not space.project:
        raise DreamingError("--repo-only and --all-projects exclude each other. Give one.")
    materials = [ProjectSessions(space.project, [], [])] if repo_only and space.project else gather(space, needed=False)
    for each in materials:
        if os.path.isdir(each.project.root):
            signals = for_rules(history(each.sessions)) if each.sessions else []
            yield each.project, inspect(space, each.project, signals, repo_only=repo_only)


def check(options: Options | None = None, *, repo_only: bool = False) -> Audit:
    """With `repo_only`, only files in the repository are read, and no transcripts."""
    with open_workspace(options, writing=False) as space:
        found = [inspection for _, inspection in _inspections(space, repo_only)]
        return Audit(
            tuple(dict.fromkeys(finding for each in found for finding in each.findings)),
            tuple(report for each in found for report in each.passes),
            sum(len(each.memories) for each in found),
            tuple(finding for each in found for finding in each.ignored),
            tuple(issue.finding for each in found for issue in each.issues if issue.low_confidence),
            tuple(space.warnings),
            tuple(dict.fromkeys(path for each in found for path in each.unread)),
        )


def ignore(ids: Sequence[str], options: Options | None = None, *, undo: bool = False) -> tuple[Finding, ...]:
    """Stop reporting these findings until the text that they are about changes. `undo` reports them again."""
    ids = [ids] if isinstance(ids, str) else ids
    with open_workspace(options, writing=True) as space:
        named = [
            (project, finding)
            for project, each in _inspections(space, False)
            for finding in (*(issue.finding for issue in each.issues), *each.ignored)
            if finding.id in ids
        ]
        if unknown := [name for name in ids if name not in {finding.id for _, finding in named}]:
            raise DreamingError(f'No finding has the id "{unknown[0]}". Nothing was done. "dreaming check" lists them.')
        with transaction(space.db):
            for project, finding in named:
                (findings.unmark if undo else findings.mark)(space.db, project, "ignored", [finding.id])
        return tuple(finding for _, finding in named)
