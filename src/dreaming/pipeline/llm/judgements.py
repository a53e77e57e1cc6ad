"""What the ledger keeps of curating: a model's judgements, and which runs were naps.

Both are in the ledger's cache. When the rules of redaction change, the cache is emptied and the questions are asked
again.
"""

from collections.abc import Mapping

from dreaming.ledger import mining_cache
from dreaming.ledger.database import transaction
from dreaming.pipeline.env import Env
from dreaming.records.curation import Curation, Judgement
from dreaming.records.events import Project

_PAGE = "curation"
_NAPS_PAGE = "naps"
_EVERY_PROJECT = ""
_STAMP = "1"  # Change this if an older record could be misread.

# The newest so many are kept. An old judgement is needed again if a change is undone.
_MAX_JUDGEMENTS = 20_000
_MAX_NAPS = 100


def read(env: Env, project: Project) -> Curation:
    """Return all that has been judged in a project."""
    return mining_cache.read(env.db, project.key, _PAGE, _STAMP, Curation) or Curation()


def save(env: Env, project: Project, store: str, judgements: Mapping[str, Judgement], rationale: str) -> None:
    """Keep the answers to one sheet of questions about a store."""
    with transaction(env.db):
        old = read(env, project)
        newest = list({**old.judgements, **judgements}.items())[-_MAX_JUDGEMENTS:]
        rationales = dict(old.rationales)
        if any(judgement.edits for judgement in judgements.values()):  # Or it is the rationale of no change.
            rationales[store] = rationale
        mining_cache.write(env.db, project.key, _PAGE, _STAMP, Curation(dict(newest), rationales))


def naps(env: Env) -> list[str]:
    """Return the ids of the latest runs that were naps."""
    return mining_cache.read(env.db, _EVERY_PROJECT, _NAPS_PAGE, _STAMP, list[str]) or []


def note_nap(env: Env, run_id: str) -> None:
    """Record that a run is a nap, so that applying its changes does not count as a whole dream."""
    with transaction(env.db):
        mining_cache.write(env.db, _EVERY_PROJECT, _NAPS_PAGE, _STAMP, [*naps(env), run_id][-_MAX_NAPS:])
