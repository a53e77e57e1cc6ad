"""What ccgm's own nightly job keeps beside the store: its settings, proposals, spending and injection log.

These files are only ever read, so that a person who moves over from ccgm loses nothing.
"""

import gzip
import math
import zlib
from collections import defaultdict
from collections.abc import Iterator
from io import BytesIO
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from dreaming.files import MAX_BYTES, Draft, decode, expand
from dreaming.records.calls import Charge
from dreaming.records.contents import Exposure, Promotion, StoreContents, StoreSettings
from dreaming.records.events import instant
from dreaming.stores.editing.reading import FileReader
from dreaming.stores.formats.learnings import proposals
from dreaming.stores.formats.learnings.proposals import ProposalRow
from dreaming.stores.store import Location

_Row = TypeVar("_Row")
_Amount = Annotated[float, Meta(ge=0)]
_Count = Annotated[int, Meta(ge=1)]

_USD_COLUMN = 3  # A line of cost.log has the date, the input tokens, the output tokens, the dollars and the model.


class _Config(Struct):
    prefilter_threshold: _Amount | None = None
    friction_threshold: _Amount | None = None
    promotion_min_sessions: _Count = Promotion().sessions
    promotion_min_slugs: _Count = Promotion().projects
    promotion_min_agents: _Count = Promotion().writers
    daily_cost_cap_usd: _Amount | None = None
    module_budget_usd_30d: _Amount | None = None


class _Injection(Struct):
    """A line of the injection log: the entries that one session was given as it started."""

    timestamp: str
    session_id: str | None = None
    injected_ids: list[str] = []


def with_its_records(
    contents: StoreContents, store_name: str, slug: str, location: Location, draft: Draft
) -> StoreContents:
    """Return a store's contents with what the nightly job has recorded. `slug` is the project's."""
    folder = location.claude / "dreaming"
    chosen = location.environ.get("CCGM_DREAMING_DIR")
    if chosen:
        folder = expand(chosen, location.home)

    reader = FileReader(draft)
    store_settings = _with_config(contents.store_settings, folder / "config.json", reader)
    proposal_rows = []
    for row in _rows_in(folder / "proposals", ProposalRow, reader):
        if row.project in (slug, contents.global_scope):
            proposal_rows.append(row)
    charges = _charges(folder / "cost.log", reader)
    exposure = _exposure(folder / "injection-log", reader)

    # None of these files is memory, so a fault in one is a warning and leaves the store whole.
    warnings = [defect.message for defect in reader.defects]
    return replace(
        contents,
        store_settings=store_settings,
        warnings=(*contents.warnings, *warnings),
        proposals=tuple(proposals.pending(proposal_rows, contents.memories)),
        retired=(*contents.retired, *proposals.rejected(proposal_rows, store_name)),
        charges=tuple(charges),
        exposure=exposure,
    )


def _with_config(store_settings: StoreSettings, path: Path, reader: FileReader) -> StoreSettings:
    config = reader.json(path, _Config) or _Config()
    return replace(
        store_settings,
        settings=str(path),
        promotion=Promotion(config.promotion_min_sessions, config.promotion_min_slugs, config.promotion_min_agents),
        prefilter_threshold=config.prefilter_threshold,
        friction_threshold=config.friction_threshold,
        shared_day_cap=config.daily_cost_cap_usd,
        shared_month_cap=config.module_budget_usd_30d,
    )


def _rows_in(folder: Path, shape: type[_Row], reader: FileReader) -> Iterator[_Row]:
    """Yield the rows of each log in a folder, the oldest log first. A log with a bad line is reported."""
    for name in reader.names(folder):
        if not name.endswith((".jsonl", ".jsonl.gz")):
            continue
        for number, line in enumerate(_text_of(folder / name, reader).split("\n"), 1):
            if not line.strip():
                continue
            try:
                yield msgspec.json.decode(line, type=shape, strict=False)
            except (msgspec.DecodeError, RecursionError):
                _report_line(folder / name, number, reader)


def _text_of(path: Path, reader: FileReader) -> str:
    data = reader.data(path) or b""
    if path.suffix != ".gz":
        return decode(data)
    try:
        return decode(gzip.GzipFile(fileobj=BytesIO(data)).read(MAX_BYTES))
    except (OSError, EOFError, zlib.error):
        reader.mark_unread(path, f"{path} is not a whole gzip file, and was left out. Repair it, or remove it.")
        return ""


def _report_line(path: Path, number: int, reader: FileReader) -> None:
    """Report the first bad line of a file."""
    if not any(defect.path == str(path) for defect in reader.defects):
        reader.mark_unread(path, f"{path}:{number} is not as ccgm writes it, and was left out. Repair it.", number)


def _charges(path: Path, reader: FileReader) -> list[Charge]:
    """Return a charge for each line of cost.log. The log has only dates, so each is dated at the start of its day."""
    charges = []
    for number, line in enumerate(reader.text_or_empty(path).split("\n"), 1):
        if not line.strip():
            continue
        columns = line.split("\t")
        at = instant(columns[0])
        try:
            usd = float(columns[_USD_COLUMN])
        except (IndexError, ValueError):
            usd = math.nan
        if not at or not math.isfinite(usd):
            _report_line(path, number, reader)
            continue
        charge = Charge(
            run="",
            project="",
            at=at,
            model="",
            step="map",
            input_tokens=0,
            output_tokens=0,
            usd=max(0, usd),
            assumed=False,
            outcome="ok",
        )
        charges.append(charge)
    return charges


def _exposure(folder: Path, reader: FileReader) -> Exposure | None:
    """Return the sessions that each entry was put into, or None if there is no log."""
    times = []
    sessions_by_memory = defaultdict(set)
    for injection in _rows_in(folder, _Injection, reader):
        at = instant(injection.timestamp)
        if not at or not injection.session_id:
            continue
        times.append(at)
        for memory_id in injection.injected_ids:
            sessions_by_memory[memory_id].add(injection.session_id)
    if not times:
        return None
    frozen = {memory_id: frozenset(sessions) for memory_id, sessions in sessions_by_memory.items()}
    return Exposure(since=min(times), sessions_by_memory=frozen)
