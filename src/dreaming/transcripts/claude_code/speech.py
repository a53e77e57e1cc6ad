"""Telling a person's words from everything else that Claude Code files under the user's role."""

import re

from dreaming.transcripts.claude_code.wire import Record, Source

_INJECTED = re.compile(
    r"<(system[-_](?:reminder|instructions?)|ide_[a-z_]+|user-prompt-submit-hook|dreaming-memory)>.*?(?:</\1>|\Z)",
    re.DOTALL,
)
_ARGUMENTS = re.compile(r"<command-args>(.*?)</command-args>", re.DOTALL)
_WRAPPER = re.compile(
    r"<[a-z]+(?:[-_][a-z]+)+[ >]"  # Every wrapper's tag has two or more words; HTML's have one.
    r"|\[Request interrupted|Operation stopped by hook|Caveat: The messages below|Stop hook feedback:"
    r"|Base directory for this skill:|This session is being continued from|Implement the following plan:"
    r"|The user wants to clarify these questions|/[\w:-]+\Z"
)
# Anchored, because any tool's output can hold the words "the user said:".
_STOPPED = re.compile(
    r"(?:Error: )?(?:The user (?:doesn.t|does not) want to|The user (?:rejected|denied|declined)"
    r"|Permission (?:for|to) [^\n]{0,200}denied|\[Request interrupted|<tool_use_error>(?:Sibling tool call|Cancelled))"
)
_REASON = re.compile(r"[Tt]he user said:(.*?)(?:\n\nNote: The user's next message.*)?\Z", re.DOTALL)
_ANSWERED = ("User has answered your questions:", "Your questions have been answered:")
_PAIR = re.compile(
    r'"(?>(.{1,2000}?)"=")(.{0,20000}?)"(?=, "|\. You can now|\.?\s*\Z| user notes| selected preview)', re.DOTALL
)


def is_human(origin: Source | str | None) -> bool:
    """Older versions record no origin, so its absence proves nothing."""
    return (origin.kind if isinstance(origin, Source) else origin) in (None, "human")


def is_typed(record: Record) -> bool:
    generated = record.is_meta or record.is_compact_summary or bytes(record.plan_content) not in (b"", b"null")
    return not generated and is_human(record.origin) and record.prompt_source not in ("system", "sdk")


def typed_text(text: str) -> str:
    """What is left once the harness's own text is taken out."""
    text = _INJECTED.sub("", text).strip()
    if text.startswith("<command-") and (arguments := _ARGUMENTS.search(text)):
        return arguments[1].strip()
    return "" if _WRAPPER.match(text) else text


def was_stopped(error: str) -> bool:
    return bool(_STOPPED.match(error))


def rejection_reason(error: str) -> str:
    reason = _REASON.search(error)
    return reason[1] if reason else ""


def answers(result: str) -> list[tuple[str, str]]:
    return _PAIR.findall(result) if result.startswith(_ANSWERED) else []
