"""The pass that finds always-loaded text that is `over-budget`: in one file, or in all that one agent loads."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace

from dreaming.records.findings import Diagnosis
from dreaming.stores import inventory
from dreaming.stores.inventory import LoadedStore
from dreaming.text.display import listing
from dreaming.text.redaction import shorten
from dreaming.text.tokens import estimate
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.diagnoses import new_finding

SLIM_ADVICE = ' "dreaming slim" proposes what can move.'  # The page has a button in its place.

_MAX_FILES_NAMED = 5
_MAX_SECTIONS_NAMED = 2
_MAX_HEADING_LENGTH = 50
_TOKENS_PER_ID = 1000  # A finding keeps its id, and so stays ignored, while the size is in the same thousand.


def budget(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield a diagnosis for each file past `file_tokens`, and for an agent that loads more than `total_tokens`.

    If that agent's largest file is itself past `file_tokens`, that file's diagnosis gives the total too.
    """
    weights = inventory.weights(context.stores, context.root)
    if not weights:
        raise NothingToDoError("Nothing is always loaded.")
    sizes = {name: weight.loaded for name, weight in weights.items()}
    agent, stores = inventory.heaviest(context.stores, weights)
    total = sum(sizes[store.name] for store in stores)
    context.pass_details["budget"] = f"{agent} always loads about {total:,} tokens."
    total_message = ""
    if total > context.settings.total_tokens:
        total_message = _describe_total(context, agent, stores, sizes, total)

    file_limit = context.settings.file_tokens
    for name, size in sizes.items():
        if size <= file_limit:
            continue
        store = context.stores_by_name[name]
        message = f"About {size:,} tokens are loaded into every session, "
        message += f"against a budget of {file_limit:,} for one file.{_largest_sections(store)}"
        if total_message and len(stores) > 1 and store is stores[0]:
            message += f" {total_message}"
        diagnosis = _diagnose_store(context, store, message, id_parts=[str(size // _TOKENS_PER_ID)])
        yield replace(diagnosis, low_confidence=is_within_error(size, file_limit) and not total_message)

    if total_message and sizes[stores[0].name] <= file_limit:
        yield _diagnose_store(context, stores[0], total_message, id_parts=["all", str(total // _TOKENS_PER_ID)])


def is_within_error(size: int, limit: int) -> bool:
    """Return whether a size is less than a tenth past a limit. Tokens are only estimated, so it may not be past."""
    return 10 * size < 11 * limit


def _describe_total(
    context: TidyContext, agent: str, stores: Sequence[LoadedStore], sizes: Mapping[str, int], total: int
) -> str:
    largest_files = []
    for store in stores[:_MAX_FILES_NAMED]:
        largest_files.append(f"{os.path.basename(store.main_path)} {sizes[store.name]:,}")
    return (
        f"{agent} loads about {total:,} tokens into every session, "
        f"against a budget of {context.settings.total_tokens:,} in all: {', '.join(largest_files)}."
    )


def _largest_sections(store: LoadedStore) -> str:
    """Return a sentence on where to start cutting an instruction file, or "" if it has too few sections for that."""
    tokens_by_heading: Counter[str] = Counter()
    for memory in store.contents.memories:
        if memory.kind == "rule" and memory.title:
            tokens_by_heading[memory.title] += estimate(memory.text.encode())
    if len(tokens_by_heading) <= _MAX_SECTIONS_NAMED:
        return ""
    sections = []
    for heading, tokens in tokens_by_heading.most_common(_MAX_SECTIONS_NAMED):
        sections.append(f'"{shorten(heading, _MAX_HEADING_LENGTH)}" ({tokens:,})')
    return f" Its largest sections are {listing(sections)}."


def _diagnose_store(context: TidyContext, store: LoadedStore, message: str, *, id_parts: list[str]) -> Diagnosis:
    if store.format.is_instruction_file and Path(store.main_path).is_relative_to(context.root):
        message += SLIM_ADVICE
    finding = new_finding(context, "over-budget", message, store=store.name, path=store.main_path, id_parts=id_parts)
    return Diagnosis(finding)
