"""The text for a pull request that commits changes to memory.

Teammates will read it. So it has the words that go into the repository, counts and dates. It has no quote, no session
id, and no reason that a model or a pass wrote, since that may repeat what was typed.
"""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from dreaming.files import real
from dreaming.ledger import changes
from dreaming.pipeline.env import Env
from dreaming.planning.rewording import as_one_line
from dreaming.records.changes import Change, Proposal
from dreaming.reflection.support import describe_days
from dreaming.repository import branches
from dreaming.stores.destination import PERSONAL_FILES
from dreaming.stores.editing.escaping import one_line
from dreaming.stores.registry import open_store
from dreaming.text.display import count, listing
from dreaming.text.redaction import redact, shorten

_MAX_TEXT = 400  # Characters. The diff has the rest.


def describe(env: Env, proposals: Sequence[Proposal]) -> str:
    """Return a title and a body in Markdown, or "" if no change writes a file that git can commit."""
    changes_by_files = defaultdict(list)
    for proposal in proposals:
        files = _tracked_files(env, proposal)
        if files:
            changes_by_files[listing([f"`{file}`" for file in files])].append(proposal.change)
    if not changes_by_files:
        return ""

    lines = ["Update the instructions for coding agents"]
    tokens = 0
    for files_in_words, its_changes in changes_by_files.items():
        lines += ["", f"In {files_in_words}:", ""]
        for change in its_changes:
            lines.append(f"- {_what_it_does(change)}")
            if change.sessions:
                lines.append(f"  {_how_often(change)}")
            if _is_tracked(change, open_store(change.store).main_path):
                tokens += change.tokens
    if tokens:
        direction = "more" if tokens > 0 else "fewer"
        lines += ["", f"Each session loads about {abs(tokens):,} {direction} tokens."]
    return "\n".join(lines) + "\n"


def _tracked_files(env: Env, proposal: Proposal) -> list[str]:
    """Return the files that a change writes and git can commit, from the project's root."""
    change = proposal.change
    paths = list(proposal.seen)
    if change.status == "applied":
        paths = [edit.path for edit in changes.edits_of(env.db, change.id) if edit.role == "memory"]
    tracked = [Path(real(Path(path))) for path in paths if _is_tracked(change, Path(path))]
    return sorted({path.relative_to(change.project).as_posix() for path in tracked})


def _is_tracked(change: Change, path: Path) -> bool:
    return path.name not in PERSONAL_FILES and branches.can_be_committed(Path(change.project), Path(real(path)))


def _what_it_does(change: Change) -> str:
    if change.skill:
        return f"Add the skill `{change.skill.name}`."
    if change.cut:
        return _what_a_cut_does(change)
    if change.repair and change.repair.swaps:
        return "Correct " + listing([f"`{old}` to `{new}`" for old, new in change.repair.swaps]) + "."
    if change.repair:
        return "Repair the index."
    is_written_here = _is_tracked(change, open_store(change.store).main_path)
    if change.adds and is_written_here:
        return f"Add: {_words(change.text)}"
    if change.revises and is_written_here:
        return f"Reword: {_words(change.text)}"
    # The change's own text may be that of a private note.
    texts = [_words(memory.text) for memory in change.touched if _is_tracked(change, Path(memory.file))]
    verb = "Move" if change.moves else "Remove"
    return f"{verb}: {' '.join(texts)}"


def _what_a_cut_does(change: Change) -> str:
    cut = change.cut
    assert cut
    if cut.original:
        return f"Import `{cut.original}` in the place of a copy of it."
    section = _words(cut.headings[-1]) if cut.headings else "the opening"
    if cut.to:
        return f'Move the section "{section}" to `{cut.to}`, which is read when it is needed.'
    return f'Shorten the section "{section}".'


def _how_often(change: Change) -> str:
    quotes = [item for item in change.evidence if item.session]
    verb = "Asked for" if any(item.typed for item in quotes) else "Came up"
    sentence = f"{verb} in {count(change.sessions, 'session')}"
    days = describe_days(quotes)
    if not days:
        return f"{sentence}."
    return f"{sentence}, {days}."


def _words(text: str) -> str:
    return shorten(one_line(as_one_line(redact(text))), _MAX_TEXT)
