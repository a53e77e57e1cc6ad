"""Bringing what the ledger holds up to today's rules of redaction, before a command shows or sends any of it.

It works on the stored records, so it needs no transcript. It runs once after each change of the rules.
"""

import sqlite3
from functools import cache
from pathlib import Path

from dreaming.files import digest
from dreaming.ledger import mining_cache, rewriting
from dreaming.ledger.database import transaction

# Where the cache notes which rules have been applied. If that is lost, they are only applied once more.
_EVERY_PROJECT = ""
_PAGE = "redaction"


def catch_up_with_the_rules(db: sqlite3.Connection) -> None:
    """Redact every trace, change and lesson again, unless that has been done with these rules."""
    if mining_cache.read(db, _EVERY_PROJECT, _PAGE, _rules_digest(), bool):
        return
    from dreaming.ledger import search_index
    from dreaming.pipeline import redacted_records
    from dreaming.records.changes import Proposal
    from dreaming.records.events import Trace
    from dreaming.records.lessons import Lesson

    changed = rewriting.rewrite(db, "transcripts", "trace", Trace, redacted_records.trace)
    changed += rewriting.rewrite(db, "changes", "proposal", Proposal, redacted_records.proposal)
    changed += rewriting.rewrite(db, "lessons", "lesson", Lesson, redacted_records.lesson)
    with transaction(db):
        mining_cache.clear(db)
        had_an_index = search_index.drop(db)  # The next search builds it from the traces as they are now.
        mining_cache.write(db, _EVERY_PROJECT, _PAGE, _rules_digest(), record=True)
    if changed or had_an_index:
        rewriting.drop_earlier_bytes(db)


@cache
def _rules_digest() -> str:
    """Return a digest of the rules and of the code that applies them, so that nobody has to remember a version."""
    text = Path(__file__).parents[1] / "text"
    files = [text / "redaction.py", *text.glob("secrets/*.py"), *text.glob("data/secret*.toml")]
    return digest(b"".join(file.read_bytes() for file in sorted(files)))
