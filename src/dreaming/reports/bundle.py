"""The evidence bundle as Markdown, and its JSON Schema."""

import json
from collections.abc import Iterator
from itertools import groupby

import msgspec

from dreaming.records.signals import Bundle
from dreaming.reports.terminal import count, safe


def _literal(text: str) -> str:
    """One line, in a code span that nothing inside it can close."""
    fence = "`"
    while fence in text:
        fence += "`"
    return f"{fence} {safe(' '.join(text.split()))} {fence}"


def markdown(bundle: Bundle) -> Iterator[str]:
    dropped = ", ".join(f"{number} {kind}" for kind, number in bundle.dropped.items()) or "nothing"
    used = bundle.usage
    yield f"# Evidence from {count(bundle.sessions, 'session')}\n"
    yield f"About {bundle.tokens:,} tokens as JSON, of a budget of {bundle.budget:,}. Left out: {dropped}.\n"
    yield (
        f"The sessions used {used.input:,} input and {used.output:,} output tokens, "
        f"and wrote {used.cache_write:,} to the cache and read {used.cache_read:,} from it."
    )
    for kind, signals in groupby(bundle.signals, lambda signal: signal.kind):
        yield f"\n## {kind}\n"
        for signal in signals:
            facts = [_literal(text) for text in (signal.project, signal.subject) if text]
            facts += [count(signal.sessions, "session")] * (signal.sessions > 1)
            facts += [f"what worked: {_literal(signal.worked)}"] * bool(signal.worked)
            yield f"- {', '.join([signal.id, *facts])}"
            for item in signal.evidence:
                context = f" after {_literal(item.context)}" if item.context else ""
                yield f"  - {safe(item.at[:10])} {_literal(item.quote)}{context}"
    if bundle.pull_requests:
        yield from ("\n## Pull requests\n", *(f"- {_literal(link)}" for link in bundle.pull_requests))
    for store, memories in groupby(bundle.memories, lambda memory: memory.store):
        yield f"\n## Memory in {_literal(store)}\n"
        yield from (f"- {_literal(memory.title or memory.id)}: {_literal(memory.text)}" for memory in memories)


def schema() -> str:
    return json.dumps(
        {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Bundle)}, indent=2
    )
