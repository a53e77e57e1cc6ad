"""The record that a dream leaves in an agent's store: the snapshot, the entry in DREAMS.md, and a line in log.md."""

import re
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from dreaming.files import Draft, decode
from dreaming.records.changes import Change, Dream
from dreaming.records.events import instant
from dreaming.records.times import days_between
from dreaming.stores.editing import entries, markdown
from dreaming.stores.editing.lines import Lines
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.formats.tiers import logs
from dreaming.text.display import count

_OURS = "- by: dreaming"


def last_dream(store: Path, reading: FileReader) -> str:
    text = re.sub(r"(?s)<!--.*?(?:-->|\Z)|```.*?```", "", decode(reading.data(store / "memory/DREAMS.md") or b""))
    return max(map(instant, re.findall(r"(?m)^## +\[?(\d{4}-\d\d-\d\d)", text)), default="")


def _snapshot(store: Path, dream: Dream) -> Path:
    return store / "cache/snapshots" / f"dream-{datetime.fromisoformat(dream.local):%Y-%m-%d-%H%M%S}"


def take_snapshot(store: Path, dream: Dream, draft: Draft) -> None:
    for path in (*draft.walk(store / "memory"), store / "log.md"):
        draft.copy(path, _snapshot(store, dream) / path.relative_to(store))


def _size(memory: Path, draft: Draft) -> tuple[int, str]:
    reading, found, lines = FileReader(draft), list[logs.LogEntry](), 0
    for text in filter(None, map(reading.text, logs.paths(memory, reading))):
        lines += text.count("\n")
        try:
            found += logs.entries(text)
        except ValueError:
            continue  # Loading has reported it, and no change touches it.
    scores = [int(score[0]) for each in found if (score := re.match(r"\d{1,2}\b", each.meta.get("importance", "")))]
    average = f"{sum(scores) / len(scores):.1f}" if scores else "n/a"
    return len(found), f"{len(found)} entries / {lines} lines / avg importance {average}"


def _lists(name: str, changes: Sequence[Change]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {key: [] for key in ("dropped", "merged", "promoted", "enhanced", "added")}
    for change in changes:
        why, gone = (
            markdown.one_line(change.reason),
            [f'"{each.place}"' for each in change.retires if each.store == name],
        )
        if change.op == "merge":
            kept = f'"{(change.revises or change.keeps or change.retires[0]).place}"'
            found["merged"] += (f"{kept} + {each} → {kept} — {why}" for each in gone)
        else:
            found["dropped"] += (f"{each} — {why}" for each in gone)
        if change.store != name:
            continue
        if change.op == "summarize":
            found["promoted"].append(f'"{logs.SHARED}/{change.targets[0]}.md" — {why}')
        elif change.adds:
            found["added"].append(f'"{change.targets[0]}" — {why}')
        elif change.op != "merge" and (change.revises or change.repair):
            old = change.revises.importance if change.revises and change.op == "verify" else 0
            rescored = f"{old} → {entries.importance(change.sessions)}, " * (
                0 < old < entries.importance(change.sessions)
            )
            found["enhanced"].append(
                f'"{change.revises.place if change.revises else change.targets[0]}" — {rescored}{why}'
            )
    return found


def record(name: str, store: Path, dream: Dream, changes: Sequence[Change], draft: Draft) -> None:
    when, found = datetime.fromisoformat(dream.local), _lists(name, changes)
    (before, was), (after, now) = (_size(each / "memory", draft) for each in (_snapshot(store, dream), store))
    minutes = max(0, round(days_between(dream.at, changes[-1].decided_at) * 24 * 60))
    entry = [f"## {when:%Y-%m-%d-%H%M} — consolidation", "", _OURS, f"- duration: {minutes}m"]
    entry += [f"- before: {was}", f"- after: {now}"]
    headings = ("dropped (-{})", "merged (-{})", "promoted episodic → semantic (+{})", "enhanced / rescored (~{})")
    for heading, lines in zip((*headings, "added (+{})"), found.values(), strict=True):
        entry += ["", f"### {heading.format(len(lines))}", *(f"- {line}" for line in lines)]
    done = ", ".join(f"{len(lines)} {key}" for key, lines in found.items() if lines)
    drew = f"It drew on {count(dream.sessions, 'session')} and on the entries themselves."
    entry += ["", "### rationale", f'This dream left {done}. {drew} "dreaming undo {dream.run}" takes it back.']

    file = Lines(store / "memory/DREAMS.md", draft)
    plain = [line.strip() for line in file.lines]
    start = next((at for at in range(len(plain)) if plain[at : at + 3] == entry[:3]), None)
    if start is not None and "### rationale" in plain[start:]:
        file.replace(start, plain.index("### rationale", start) + 2, *entry)
    else:
        file.append(*entry)
    file.save()

    log, opening = Lines(store / "log.md", draft), f"## [{when:%Y-%m-%d %H:%M}] dream | "
    figures = f"{len(found['promoted'])} promoted, {len(found['dropped'])} dropped"
    line = f"{opening}consolidated {before} entries → {after}, {figures}"
    if start is not None and (own := [at for at, each in enumerate(log.lines) if each.startswith(opening)]):
        log.replace(own[-1], own[-1] + 1, line)
    else:
        log.append(line)
    log.save()
