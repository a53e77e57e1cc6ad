"""The alarm for a transcript format that has changed under us.

A reader counts what it meets in a file:

    records               lines that parsed
    broken, unfinished    lines that did not
    oversized             lines that were too long to be read
    messages              messages of any kind (only the readers of whole sessions count these)
    turns                 messages of a person's or the agent's
    empty                 such messages that had no content
    replies               messages of the agent's
    calls, results        tool calls, and their results
    usage                 replies with a field that gives their tokens
    friction              results and hooks with a field that can report a failure
    unknown               records of a type that we do not know
    renamed               unknown records that carry a message
    foreign               unknown records that name no session

Each check applies only when the counts show that its field should be there, so a quiet week raises
no alarm.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from dreaming.records.events import Outline
from dreaming.transcripts.readers.line_logs import MAX_LINE

LINE_LIMIT = f"{MAX_LINE >> 20} MB"


def why_no_turns(counts: Mapping[str, int]) -> str | None:
    """Return why no turn could be read from a file, or None if it has turns or only bookkeeping."""
    if counts.get("turns"):
        return None
    seen = Counter(counts)
    if seen["empty"]:
        return "format drift in turn structure: its turns have no `message.content`"
    if seen["messages"]:
        return "format drift in turn structure: none of its messages is a person's or the agent's"
    if seen["renamed"] > seen["foreign"]:
        return "format drift in turn structure: no message has the `type` user or assistant"
    if seen["oversized"]:
        return f"no message was found, and a line of over {LINE_LIMIT} had to be skipped"
    has_lines = seen["records"] or seen["broken"]
    if has_lines and seen["foreign"] == seen["records"]:
        return "unknown format: no line is a record with the `type` user or assistant"
    return None


def alarms(traces: Iterable[Outline]) -> list[str]:
    """Return a warning for each field that a version of an agent no longer writes.

    Each version is judged on its own, so that older, sound transcripts cannot hide a change.
    """
    counts_by_version: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for trace in traces:
        seen = counts_by_version[trace.version]
        # Once both fields have been seen, no further counts can raise an alarm.
        if not seen["friction"] or not seen["usage"]:
            seen.update(trace.counts)

    warnings = []
    for version, seen in counts_by_version.items():
        for check in (_check_friction_fields, _check_usage_fields):
            problem = check(seen)
            if problem:
                warnings.append(
                    f"Format drift in transcripts of version {version or 'unknown'}: {problem}. "
                    "Upgrade dreaming, or report this with the agent's version."
                )
    return warnings


def _check_friction_fields(seen: Counter[str]) -> str | None:
    if seen["friction"] or not seen["calls"]:
        return None
    if seen["calls"] == 1 and not seen["results"]:
        return None  # A lone call may still be running.
    return "no tool result has `is_error` or `toolUseResult`, so failures and rejections cannot be found"


def _check_usage_fields(seen: Counter[str]) -> str | None:
    if seen["usage"] or not seen["replies"]:
        return None
    return "no reply has `message.usage` with `input_tokens` or `output_tokens`, so token totals are wrong"
