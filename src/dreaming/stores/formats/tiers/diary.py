"""What a dream leaves in a `tiers` store: a snapshot, an entry in DREAMS.md, and a line in log.md."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from msgspec import Struct

from dreaming.files import Draft
from dreaming.records.changes import Change, Dream
from dreaming.records.events import instant
from dreaming.records.times import days_between
from dreaming.stores.editing import notes
from dreaming.stores.editing.escaping import one_line
from dreaming.stores.editing.lines import Lines
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.formats.tiers import logs, patterns
from dreaming.stores.formats.tiers.log_edits import importance_for
from dreaming.text.patterns import lazy_pattern

_DIARY = "memory/DREAMS.md"
_ACTIVITY_LOG = "log.md"
_LAST_HEADING = "### rationale"  # Of a diary entry, which ends with the line under it.

# "<!-- a comment -->" or a code block, where the template keeps its samples.
_COMMENT_OR_CODE = lazy_pattern(r"(?s)<!--.*?(?:-->|\Z)|```.*?```")
# The date in a diary entry's heading: "## 2026-03-01-2200" or "## [2026-03-01]".
_HEADING_DATE = lazy_pattern(r"(?m)^## +\[?(\d{4}-\d\d-\d\d)")


class _Size(Struct, frozen=True):
    """How much a store's logs hold."""

    entries: int
    lines: int
    average_importance: str

    def __str__(self) -> str:
        return f"{self.entries} entries / {self.lines} lines / avg importance {self.average_importance}"


class _Outcomes(Struct):
    """The lines of a diary entry, by section. Each says what became of one memory."""

    dropped: list[str] = []
    merged: list[str] = []
    promoted: list[str] = []
    enhanced: list[str] = []
    added: list[str] = []


def last_dream(store: Path, reader: FileReader) -> str:
    """Return the start of the day of the diary's latest entry, or "" if it has none."""
    text = _COMMENT_OR_CODE.sub("", reader.text_or_empty(store / _DIARY))
    return max(map(instant, _HEADING_DATE.findall(text)), default="")


def take_snapshot(store: Path, dream: Dream, draft: Draft) -> None:
    """Draft a copy of the store's memory and activity log, as they are before a dream."""
    snapshot = _snapshot_folder(store, dream)
    for path in (*draft.walk(store / "memory"), store / _ACTIVITY_LOG):
        draft.copy(path, snapshot / path.relative_to(store))


def _snapshot_folder(store: Path, dream: Dream) -> Path:
    start = datetime.fromisoformat(dream.local)
    return store / "cache/snapshots" / f"dream-{start:%Y-%m-%d-%H%M%S}"


def draft_entry_and_log(store_name: str, store: Path, dream: Dream, changes: Sequence[Change], draft: Draft) -> None:
    """Draft a dream's diary entry and log line, in place of any that its earlier changes left."""
    start = datetime.fromisoformat(dream.local)
    outcomes = _list_outcomes(store_name, changes)
    before = _measure(_snapshot_folder(store, dream), draft)
    after = _measure(store, draft)
    minutes = max(0, round(days_between(dream.at, changes[-1].decided_at) * 24 * 60))

    opening = [f"## {start:%Y-%m-%d-%H%M} — consolidation", "", "- by: dreaming"]
    entry = [
        *opening,
        f"- duration: {minutes}m",
        f"- before: {before}",
        f"- after: {after}",
        *_outcome_sections(outcomes),
        "",
        _LAST_HEADING,
        _rationale(store_name, dream, changes),
    ]
    diary = Lines(store / _DIARY, draft)
    earlier_start = _find_lines(diary, opening)
    _write_entry(diary, entry, earlier_start)

    prefix = f"## [{start:%Y-%m-%d %H:%M}] dream | "
    summary = (
        f"consolidated {before.entries} entries → {after.entries}, "
        f"{len(outcomes.promoted)} promoted, {len(outcomes.dropped)} dropped"
    )
    log = Lines(store / _ACTIVITY_LOG, draft)
    _write_log_line(log, prefix, summary, was_recorded=earlier_start is not None)


def _find_lines(file: Lines, wanted: list[str]) -> int | None:
    """Return the index at which these lines first stand one after another, or None."""
    lines = [line.strip() for line in file.lines]
    for index in range(len(lines)):
        if lines[index : index + len(wanted)] == wanted:
            return index
    return None


def _write_entry(diary: Lines, entry: Sequence[str], earlier_start: int | None) -> None:
    """Draft an entry in place of the earlier entry, if that is still whole, or else at the end."""
    lines = [line.strip() for line in diary.lines]
    if earlier_start is not None and _LAST_HEADING in lines[earlier_start:]:
        last_line = lines.index(_LAST_HEADING, earlier_start) + 1
        diary.replace(earlier_start, last_line + 1, *entry)
    else:
        diary.append_block(*entry)
    diary.save()


def _write_log_line(log: Lines, prefix: str, summary: str, *, was_recorded: bool) -> None:
    """Save a dream's line in place of its earlier one, if it has one, or else at the end."""
    same_minute = [index for index, line in enumerate(log.lines) if line.startswith(prefix)]
    if was_recorded and same_minute:
        log.replace(same_minute[-1], same_minute[-1] + 1, prefix + summary)
    else:
        log.append_block(prefix + summary)
    log.save()


def _measure(store: Path, draft: Draft) -> _Size:
    """Return the size of the logs of a store, or of a snapshot of one."""
    reader = FileReader(draft)
    entries: list[logs.LogEntry] = []
    line_count = 0
    for path in logs.paths(store / "memory", reader):
        text = reader.memory_text(path) or ""
        line_count += text.count("\n")
        try:
            entries += logs.parse(text)
        except logs.UnclosedBlockError:
            continue  # Loading has reported it, and no change touches it.

    scores = []
    for entry in entries:
        importance = notes.importance_in(entry.fields)
        if importance is not None:
            scores.append(importance)
    average = f"{sum(scores) / len(scores):.1f}" if scores else "n/a"
    return _Size(len(entries), line_count, average)


def _list_outcomes(store_name: str, changes: Sequence[Change]) -> _Outcomes:
    outcomes = _Outcomes()
    for change in changes:
        reason = one_line(change.reason)
        for memory in change.retires:
            if memory.store != store_name:
                continue
            if change.op == "merge":
                kept = change.revises or change.keeps or change.retires[0]
                outcomes.merged.append(f'"{kept.place}" + "{memory.place}" → "{kept.place}" — {reason}')
            else:
                name = memory.place if memory.kind == "note" else one_line(memory.text)  # A line has no lasting name.
                outcomes.dropped.append(f'"{name}" — {reason}')

        if change.store != store_name:
            continue
        if change.op == "summarize":
            outcomes.promoted.append(f'"{patterns.relative_path(change.memory_id)}" — {reason}')
        elif change.adds:
            outcomes.added.append(f'"{change.memory_id}" — {reason}')
        elif change.op != "merge" and (change.revises or change.repair):
            outcomes.enhanced.append(_describe_enhancement(change, reason))
    return outcomes


def _describe_enhancement(change: Change, reason: str) -> str:
    memory = change.revises
    if memory is None:
        return f'"{change.memory_id}" — {reason}'
    new_importance = importance_for(change.sessions)
    if change.repair and change.repair.action == "rescore":
        return f'"{memory.place}" — {memory.importance or "unscored"} → {change.repair.importance}, {reason}'
    if memory.kind != "note":
        return f'"{one_line(memory.text)}" — {reason}'
    if change.op == "verify" and 0 < memory.importance < new_importance:
        return f'"{memory.place}" — {memory.importance} → {new_importance}, {reason}'
    return f'"{memory.place}" — {reason}'


def _outcome_sections(outcomes: _Outcomes) -> list[str]:
    return [
        *_section("dropped", "-", outcomes.dropped),
        *_section("merged", "-", outcomes.merged),
        *_section("promoted episodic → semantic", "+", outcomes.promoted),
        *_section("enhanced / rescored", "~", outcomes.enhanced),
        *_section("added", "+", outcomes.added),
    ]


def _section(heading: str, sign: str, items: Sequence[str]) -> list[str]:
    bullets = [f"- {item}" for item in items]
    return ["", f"### {heading} ({sign}{len(items)})", *bullets]


def _rationale(store_name: str, dream: Dream, changes: Sequence[Change]) -> str:
    """Return what a model made of the store, if this dream took any of its advice. Code has no theme to offer."""
    rationale = dict(dream.rationales).get(store_name, "")
    if not rationale or not any(change.author for change in changes):
        rationale = "No model gave a rationale for these changes. Each has its own reason above."
    return f'{one_line(rationale)} "dreaming undo {dream.run}" takes them back.'
