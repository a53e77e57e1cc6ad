"""Telling a person's words from everything else that Claude Code files under the user's role."""

import re

from dreaming.transcripts.readers.claude_code.wire import PromptSource, WireRecord

# An element added to a message that a person may have typed: "<system-reminder>…</system-reminder>".
_INJECTED = re.compile(
    r"<(system[-_](?:reminder|instructions?)|ide_[a-z_]+|user-prompt-submit-hook|dreaming-memory)>.*?(?:</\1>|\Z)",
    re.DOTALL,
)
# What a person typed after a slash command: "<command-args>keep it small</command-args>".
_COMMAND_ARGUMENTS = re.compile(r"<command-args>(.*?)</command-args>", re.DOTALL)
# A skill or a shell command that a person ran: "<command-name>/review</command-name>", "<bash-input>make</bash-input>".
_COMMAND_NAME = re.compile(r"<command-name>/?([^<]+)</command-name>")
_SHELL_INPUT = re.compile(r"<bash-input>(.*?)</bash-input>", re.DOTALL)
# A tag that an agent opens a message of its own with: "<bash-input>".
_AGENT_TAG = re.compile(
    r"<(?:(?:local-)?command-[a-z]+|bash-[a-z]+|task-notification|user-memory-input|[a-z-]+-hook"
    r"|environment_context|user_instructions|user_shell_command|user_action|turn_aborted|subagent_notification"
    r"|session_context|hook_context|state_snapshot)[ >]"
)
# An element with hyphens in its name, as Claude Code's have: "<new-notice>…</new-notice>".
# A message that is nothing but such an element is a kind that is not listed above yet.
_HYPHENATED_ELEMENT = re.compile(r"<([a-z]+(?:-[a-z]+)+)[ >].*</\1>", re.DOTALL)
# A line that opens another agent's message: '<teammate-message teammate_id="qa">'.
_FROM_A_TEAMMATE = re.compile(r"^<teammate-message[ >]", re.MULTILINE)
# The start of a message of Claude Code's own, as in "[Request interrupted by user]", or a message
# with no words in it: "/clear", "[Image #1]".
_AGENT_TEXT = re.compile(
    r"\[Request interrupted|Operation stopped by hook|Caveat: The messages below|Stop hook feedback:"
    r"|Base directory for this skill:|This session is being continued from|Implement the following plan:"
    r"|The user wants to clarify these questions|Tool loaded\.\Z|/[\w:-]+\Z|(?:\[Image[^\]\n]*\]\s*)+\Z"
)
# The start of a background task's notice in the queue: '{"task_id":"b1", …}'.
_TASK_NOTICE = re.compile(r'\{\s*"task_id"\s*:')
# A slash command before its arguments: "/loop ".
_SLASH_COMMAND = re.compile(r"/[\w:-]+\s+")
# The error of a call that was refused or interrupted: "The user doesn't want to proceed".
# It is matched at the start only, because any tool's output can hold the words "the user said:".
_STOPPED = re.compile(
    r"(?:Error: )?(?:The user (?:doesn.t|does not) want to|The user (?:rejected|denied|declined)"
    r"|Permission (?:for|to) [^\n]{0,200}denied|\[Request interrupted|<tool_use_error>(?:Sibling tool call|Cancelled))"
)
# The reason in such an error: "the user said: use pnpm".
_REJECTION_REASON = re.compile(
    r"[Tt]he user (?:said|provided the following reason for the rejection):"
    r"(.*?)(?:\n\nNote: The user's next message.*)?\Z",
    re.DOTALL,
)


def is_human(origin: PromptSource | str | None) -> bool:
    """Return whether a prompt's origin may be a person.

    Older versions record no origin, so its absence proves nothing.
    """
    kind = origin.kind if isinstance(origin, PromptSource) else origin
    return kind in (None, "human")


def is_typed(record: WireRecord) -> bool:
    """Return whether a user record lacks every mark of Claude Code's own text, or of a script's."""
    if record.is_meta or record.is_compact_summary:
        return False
    if bytes(record.plan_content) not in (b"", b"null"):
        return False
    if record.entrypoint == "sdk-cli" or record.prompt_source in ("system", "sdk"):
        return False
    return is_human(record.origin)


def typed_text(text: str) -> str:
    """Return what is left of a message once the agent's own text is taken out."""
    text = _INJECTED.sub("", text).strip()
    if text.startswith("<command-"):
        arguments = _COMMAND_ARGUMENTS.search(text)
        if not arguments:
            return ""
        return arguments[1].strip()
    if _AGENT_TAG.match(text) or _AGENT_TEXT.match(text):
        return ""
    if _HYPHENATED_ELEMENT.fullmatch(text) or _FROM_A_TEAMMATE.search(text):
        return ""
    return text


def queued_text(text: str) -> str:
    """Return what a person wrote to the agent in a queued message.

    The queue records a message as it was entered: with the "!" of a shell command, or with its
    slash command.
    """
    text = typed_text(text)
    if text.startswith("!") or _TASK_NOTICE.match(text):
        return ""
    return without_command(text)


def without_command(text: str) -> str:
    """Return a message less the slash command that it opens with, if any."""
    command = _SLASH_COMMAND.match(text)
    if command:
        return text[command.end() :]
    return text


def command_in(text: str) -> str:
    """Return the skill or the shell command that a message records, as "/review" or "!make", or else ""."""
    shell_input = _SHELL_INPUT.match(text)
    if shell_input:
        return f"!{shell_input[1]}"
    name = _COMMAND_NAME.search(text) if text.startswith("<command-") else None
    return f"/{name[1]}" if name else ""


def is_interruption(text: str) -> bool:
    """Return whether a message records that a person interrupted the agent."""
    return text.startswith("[Request interrupted")


def is_approved_plan(text: str) -> bool:
    """Return whether a message is the prompt that Claude Code sends when a person approves a plan."""
    return text.startswith("Implement the following plan:")


def says_file_existed(result: str) -> bool:
    """Return whether the result of writing a whole file says that it replaced an earlier one."""
    return result.startswith("The file ")


def was_stopped(error: str) -> bool:
    """Return whether a call's error says that it was refused or interrupted."""
    return bool(_STOPPED.match(error))


def rejection_reason(error: str) -> str:
    """Return the reason that a person gave for refusing a call, or "" if they gave none."""
    reason = _REJECTION_REASON.search(error)
    if not reason:
        return ""
    return reason[1]
