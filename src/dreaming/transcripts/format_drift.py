"""The alarm for a transcript format that has changed under us.

A reader counts what it meets: `records` parsed, `broken` and `unfinished` lines, `turns`, `replies`, `calls` and
`results`; how often it saw `usage` and `friction` fields; turns that were `empty`; and `unknown` records, of which
the `renamed` ones carry a message and the `foreign` ones name no session.
Readers of whole sessions also count all `messages`.
Each invariant applies only when the counts show that its field should be there, so a quiet week raises nothing.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from dreaming.records.events import Outline


def turn_structure(counts: Mapping[str, int]) -> str | None:
    """Why no turn could be read from a file, or None if it has turns or is only bookkeeping."""
    if counts.get("turns"):
        return None
    seen = Counter(counts)
    if seen["empty"]:
        return "format drift in turn structure: its turns have no `message.content`"
    if seen["messages"]:
        return "format drift in turn structure: none of its messages is a person's or the agent's"
    if seen["renamed"] > seen["foreign"]:
        return "format drift in turn structure: no message has the `type` user or assistant"
    if seen["foreign"] == seen["records"] and (seen["records"] or seen["broken"]):
        return "unknown format: no line is a record with the `type` user or assistant"
    return None


def _friction(seen: Counter[str]) -> str | None:
    # A lone call may still be running.
    if seen["calls"] and (seen["results"] or seen["calls"] > 1) and not seen["friction"]:
        return "no tool result has `is_error` or `toolUseResult`, so failures and rejections cannot be found"
    return None


def _token_economics(seen: Counter[str]) -> str | None:
    if seen["replies"] and not seen["usage"]:
        return "no reply has `message.usage` with `input_tokens` or `output_tokens`, so token totals are wrong"
    return None


def alarms(traces: Iterable[Outline]) -> list[str]:
    """Each agent version is judged on its own, so that older, sound transcripts cannot hide a change."""
    by_version: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for trace in traces:
        seen = by_version[trace.version]
        if not (seen["friction"] and seen["usage"]):  # Then neither can be missing any more.
            seen.update(trace.counts)
    return [
        f"Format drift in transcripts of version {version or 'unknown'}: {fault}. "
        "Upgrade dreaming, or report this with the agent's version."
        for version, seen in by_version.items()
        for invariant in (_friction, _token_economics)
        if (fault := invariant(seen))
    ]
