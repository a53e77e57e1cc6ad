"""The pass that finds always-loaded text that is `over-budget`: in one file, or in all that one agent loads."""

import os
from collections import Counter
from collections.abc import Iterator

from dreaming.records.findings import Diagnosis
from dreaming.stores import inventory
from dreaming.stores.inventory import LoadedStore
from dreaming.text.display import listing
from dreaming.text.redaction import shorten
from dreaming.text.tokens import estimate
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.diagnoses import new_finding

_MAX_FILES_NAMED = 5
_MAX_SECTIONS_NAMED = 2
_MAX_HEADING_LENGTH = 50
_TOKENS_PER_ID = 1000  # A finding keeps its id, and so stays ignored, while the size is in the same thousand.


def budget(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield a diagnosis for each file past `file_tokens`, and one if an agent loads more than `total_tokens`."""
    weights = inventory.weights(context.stores, context.root)
    if not weights:
        raise NothingToDoError("Nothing is always loaded.")
    sizes = {name: weight.loaded for name, weight in weights.items()}

    file_limit = context.settings.file_tokens
    for name, size in sizes.items():
        if size > file_limit:
            message = (
                f"About {size:,} tokens are loaded into every session, against a budget of {file_limit:,} for one file."
            )
            store = context.stores_by_name[name]
            message += _largest_sections(store)
            yield _diagnose_store(context, store, message, id_parts=[str(size // _TOKENS_PER_ID)])

    agent, stores = inventory.heaviest(context.stores, weights)
    total = sum(sizes[store.name] for store in stores)
    total_limit = context.settings.total_tokens
    is_reported_already = len(stores) <= 1 and total > file_limit
    if total > total_limit and not is_reported_already:
        largest_files = []
        for store in stores[:_MAX_FILES_NAMED]:
            largest_files.append(f"{os.path.basename(store.main_path)} {sizes[store.name]:,}")
        message = (
            f"{agent} loads about {total:,} tokens into every session, "
            f"against a budget of {total_limit:,} in all: {', '.join(largest_files)}."
        )
        yield _diagnose_store(context, stores[0], message, id_parts=["all", str(total // _TOKENS_PER_ID)])
    context.pass_details["budget"] = f"{agent} always loads about {total:,} tokens."


def _largest_sections(store: LoadedStore) -> str:
    """Return a sentence on where to start cutting an instruction file, or "" if it has too few sections for that."""
    tokens_by_heading: Counter[str] = Counter()
    for memory in store.contents.memories:
        if memory.kind == "rule" and memory.title:
            tokens_by_heading[memory.title] += estimate(memory.text)
    if len(tokens_by_heading) <= _MAX_SECTIONS_NAMED:
        return ""
    sections = []
    for heading, tokens in tokens_by_heading.most_common(_MAX_SECTIONS_NAMED):
        sections.append(f'"{shorten(heading, _MAX_HEADING_LENGTH)}" ({tokens:,})')
    return f" Its largest sections are {listing(sections)}."


def _diagnose_store(context: TidyContext, store: LoadedStore, message: str, *, id_parts: list[str]) -> Diagnosis:
    finding = new_finding(context, "over-budget", message, store=store.name, path=store.main_path, id_parts=id_parts)
    return Diagnosis(finding)
