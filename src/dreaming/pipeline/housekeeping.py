"""Removing those of our own files, beside the ledger, that would otherwise pile up for ever."""

import shutil
from contextlib import suppress
from datetime import datetime
from pathlib import Path

from dreaming.ledger import trail
from dreaming.pipeline.env import Env
from dreaming.records import hook_files
from dreaming.records.evals import Evaluation
from dreaming.records.times import later

EVALS_KEPT = 10  # Of the real agent, and as many again of a stand-in.


def drop_old_hook_logs(env: Env) -> None:
    """Remove the logs of each session in which hooks have noted nothing for `retention_days`."""
    cutoff = later(env.now, days=-env.settings.auto.retention_days)
    cutoff_seconds = datetime.fromisoformat(cutoff).timestamp()
    for log in (*(env.data / hook_files.SHOWN).glob("*.jsonl"), *(env.data / hook_files.GUARDED).glob("*")):
        with suppress(OSError):  # A log that cannot be removed today harms nothing, and the next run tries again.
            if log.stat().st_mtime < cutoff_seconds:
                log.unlink()


def drop_old_eval_folders(env: Env, parent: Path) -> None:
    """Remove the folders under `parent` of all but the latest evals. The ledger keeps the results of every eval."""
    folders = []
    for evaluation in trail.read(env.db, Evaluation):  # Oldest first.
        if Path(evaluation.folder).parent == parent:
            folders.append(evaluation.folder)
    for folder in folders[:-EVALS_KEPT]:
        shutil.rmtree(folder, ignore_errors=True)
