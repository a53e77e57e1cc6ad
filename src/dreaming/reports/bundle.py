"""The evidence bundle as Markdown, and its JSON Schema."""

import json
from collections.abc import Iterator
from itertools import groupby

import msgspec

from dreaming.language.display import count, literal
from dreaming.records.signals import Bundle
from dreaming.reflection.prompting import feedback_entry, memory_entry, signal_entry


def markdown(bundle: Bundle) -> Iterator[str]:
    dropped = ", ".join(f"{number} {kind}" for kind, number in bundle.dropped.items()) or "nothing"
    used = bundle.usage
    yield f"{bundle.instructions}\n"
    yield f"The answer's schema:\n\n```json\n{json.dumps(bundle.answer_schema)}\n```\n"
    yield f"# Evidence from {count(bundle.sessions, 'session')}\n"
    yield f"About {bundle.tokens:,} tokens as JSON, of a budget of {bundle.budget:,}. Left out: {dropped}.\n"
    yield (
        f"The sessions used {used.input:,} input and {used.output:,} output tokens, "
        f"and wrote {used.cache_write:,} to the cache and read {used.cache_read:,} from it."
    )
    for kind, signals in groupby(bundle.signals, lambda signal: signal.kind):
        yield f"\n## {kind}\n"
        yield from map(signal_entry, signals)
    if bundle.pull_requests:
        yield from ("\n## Pull requests\n", *(f"- {literal(link)}" for link in bundle.pull_requests))
    for store, memories in groupby(bundle.memories, lambda memory: memory.store):
        yield f"\n## Memory in {literal(store)}\n"
        yield from map(memory_entry, memories)
    if bundle.feedback:
        yield from ("\n## Earlier changes\n", *map(feedback_entry, bundle.feedback))


def schema() -> str:
    return json.dumps(
        {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Bundle)}, indent=2
    )
