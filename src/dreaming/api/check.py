"""What is wrong in existing memory. Nothing of the user's is written."""

import os
from collections.abc import Iterator, Sequence

from dreaming.errors import DreamingError
from dreaming.ledger import findings
from dreaming.ledger.database import transaction
from dreaming.mining.evidence import build_history
from dreaming.mining.registry import mine_for_local_rules
from dreaming.pipeline.env import Env, open_env
from dreaming.pipeline.load import load
from dreaming.pipeline.read import gather
from dreaming.pipeline.tidy import TidyResult, inspect
from dreaming.records.events import Project
from dreaming.records.findings import Audit, Finding
from dreaming.settings import Options


def _inspections(env: Env, repo_only: bool) -> Iterator[tuple[Project, TidyResult]]:
    if repo_only and not env.project:
        raise DreamingError("--repo-only and --all-projects exclude each other. Give one.")
    if repo_only and env.project:
        yield env.project, inspect(env, load(env, env.project), [], repo_only=True)
        return
    for each in gather(env, needed=False):
        if os.path.isdir(each.project.root):
            signals = mine_for_local_rules(build_history(each.sessions)) if each.sessions else []
            yield each.project, inspect(env, load(env, each.project), signals)


def check(options: Options | None = None, *, repo_only: bool = False) -> Audit:
    """With `repo_only`, only files in the repository are read, and no transcripts."""
    with open_env(options, writing=False) as env:
        found = [inspection for _, inspection in _inspections(env, repo_only)]
        return Audit(
            tuple(dict.fromkeys(finding for each in found for finding in each.findings)),
            tuple(report for each in found for report in each.passes),
            sum(len(each.memories) for each in found),
            tuple(finding for each in found for finding in each.ignored),
            tuple(issue.finding for each in found for issue in each.issues if issue.low_confidence),
            tuple(env.diagnostics.warnings),
            tuple(dict.fromkeys(path for each in found for path in each.unread)),
        )


def ignore(ids: Sequence[str], options: Options | None = None, *, undo: bool = False) -> tuple[Finding, ...]:
    """Stop reporting these findings until the text that they are about changes. `undo` reports them again."""
    ids = [ids] if isinstance(ids, str) else ids
    with open_env(options, writing=True) as env:
        named = [
            (project, finding)
            for project, each in _inspections(env, False)
            for finding in (*(issue.finding for issue in each.issues), *each.ignored)
            if finding.id in ids
        ]
        if unknown := [name for name in ids if name not in {finding.id for _, finding in named}]:
            raise DreamingError(f'No finding has the id "{unknown[0]}". Nothing was done. "dreaming check" lists them.')
        with transaction(env.db):
            for project, finding in named:
                (findings.unmark if undo else findings.mark)(env.db, project, "ignored", [finding.id])
        return tuple(finding for _, finding in named)
