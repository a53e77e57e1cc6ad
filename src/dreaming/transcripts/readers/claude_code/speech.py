"""Telling a person's words from everything else that Claude Code files under the user's role."""

import re

from dreaming.transcripts.readers.claude_code.wire import PromptSource, WireRecord

# Added to a message that a person may have typed.
_INJECTED = re.compile(
    r"<(system[-_](?:reminder|instructions?)|ide_[a-z_]+|user-prompt-submit-hook|dreaming-memory)>.*?(?:</\1>|\Z)",
    re.DOTALL,
)
_ARGUMENTS = re.compile(r"<command-args>(.*?)</command-args>", re.DOTALL)
# The tags that agents open a message of their own with.
_AGENT_TAG = re.compile(
    r"<(?:(?:local-)?command-[a-z]+|bash-[a-z]+|task-notification|user-memory-input|[a-z-]+-hook"
    r"|environment_context|user_instructions|user_shell_command|user_action|turn_aborted|subagent_notification"
    r"|session_context|hook_context|state_snapshot)[ >]"
)
# Claude Code joins the words of its tags with hyphens. A message that is nothing but such an element is a new kind.
_ONE_ELEMENT = re.compile(r"<([a-z]+(?:-[a-z]+)+)[ >].*</\1>", re.DOTALL)
_FROM_A_TEAMMATE = re.compile(r"^<teammate-message[ >]", re.MULTILINE)
_AGENT_TEXT = re.compile(
    r"\[Request interrupted|Operation stopped by hook|Caveat: The messages below|Stop hook feedback:"
    r"|Base directory for this skill:|This session is being continued from|Implement the following plan:"
    r"|The user wants to clarify these questions|Tool loaded\.\Z|/[\w:-]+\Z|(?:\[Image[^\]\n]*\]\s*)+\Z"
)
_TASK_NOTICE = re.compile(r'\{\s*"task_id"\s*:')
_SLASH_COMMAND = re.compile(r"/[\w:-]+\s+")
# Anchored, because any tool's output can hold the words "the user said:".
_STOPPED = re.compile(
    r"(?:Error: )?(?:The user (?:doesn.t|does not) want to|The user (?:rejected|denied|declined)"
    r"|Permission (?:for|to) [^\n]{0,200}denied|\[Request interrupted|<tool_use_error>(?:Sibling tool call|Cancelled))"
)
_REASON = re.compile(
    r"[Tt]he user (?:said|provided the following reason for the rejection):"
    r"(.*?)(?:\n\nNote: The user's next message.*)?\Z",
    re.DOTALL,
)


def is_human(origin: PromptSource | str | None) -> bool:
    """Older versions record no origin, so its absence proves nothing."""
    kind = origin.kind if isinstance(origin, PromptSource) else origin
    return kind in (None, "human")


def is_typed(record: WireRecord) -> bool:
    """Whether a user record has none of the marks that Claude Code puts on text of its own or of a script."""
    if record.is_meta or record.is_compact_summary or bytes(record.plan_content) not in (b"", b"null"):
        return False
    if record.entrypoint == "sdk-cli" or record.prompt_source in ("system", "sdk"):
        return False
    return is_human(record.origin)


def typed_text(text: str) -> str:
    """What is left of a message once the agent's own text is taken out."""
    text = _INJECTED.sub("", text).strip()
    if text.startswith("<command-"):
        arguments = _ARGUMENTS.search(text)
        return arguments[1].strip() if arguments else ""
    if _AGENT_TAG.match(text) or _AGENT_TEXT.match(text):
        return ""
    if _ONE_ELEMENT.fullmatch(text) or _FROM_A_TEAMMATE.search(text):
        return ""
    return text


def queued_text(text: str) -> str:
    """The same for a queued message, which is recorded as it was entered: with its "!" or its slash command."""
    text = typed_text(text)
    if text.startswith("!") or _TASK_NOTICE.match(text):
        return ""
    command = _SLASH_COMMAND.match(text)
    return text[command.end() :] if command else text


def was_stopped(error: str) -> bool:
    return bool(_STOPPED.match(error))


def rejection_reason(error: str) -> str:
    reason = _REASON.search(error)
    return reason[1] if reason else ""
