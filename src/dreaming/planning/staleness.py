"""Whether a change may still be applied as a person saw it, though its files have changed since it was planned."""

from collections import Counter
from pathlib import Path

from dreaming.files import Draft, digest, read_bytes
from dreaming.planning.drafting import with_diff
from dreaming.records.changes import Proposal
from dreaming.stores.editing.lesson_block import BEGIN, END, HEADING


def stale_file(proposal: Proposal) -> str:
    """Return a file that has changed in a way that matters to the proposal, or "" if none has.

    An edit does not matter if the memories that the change rests on are as they were, and the change would
    still add and remove the same lines.
    """
    changed = [path for path, planned in proposal.seen.items() if digest(read_bytes(Path(path))) != planned]
    if not changed:
        return ""
    if proposal.change.cut:
        return changed[0]  # Whether a section may go was judged on the whole file.
    from dreaming.planning.known import KnownMemories

    on_disk = KnownMemories([])  # It reads each store when first asked.
    if not all(map(on_disk.still_has, proposal.change.rests_on)):
        return changed[0]
    redrafted, problem = with_diff(proposal, Draft())
    if problem or _touched_lines(redrafted.change.diff) != _touched_lines(proposal.change.diff):
        return changed[0]
    return ""


def _touched_lines(diff: str) -> Counter[str]:
    """Return the lines that a diff adds or removes, and the files that it writes.

    Blank lines and the frame of our block are left out, since they only depend on what else is in the file.
    """
    lines: Counter[str] = Counter()
    for line in diff.split("\n"):
        is_touched = line.startswith(("+", "-")) and not line.startswith("--- ")
        if is_touched and line[1:].strip() not in ("", BEGIN, HEADING, END):
            lines[line] += 1
    return lines
