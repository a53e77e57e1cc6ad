"""Separating what a person wrote from what they pasted."""

import re

from dreaming.text.vocabulary import cue, has

_BLOCK = re.compile(r'(```|"""|~~~).*?(?:\1|\Z)|<(\w+)>.{0,4000}?</\2>|\[Pasted text[^\]]{0,80}\]', re.DOTALL)
_QUOTATION = re.compile(r'"[^"]{40,}"|“[^”]{40,}”')
_MACHINE_LINE = re.compile(
    r"^\s*[>$|{}\[#+\u23fa\u23bf\u2502\u276f]"  # Quoted, a prompt, data, a diff, or copied from an agent's screen.
    r"|^\s*@(?:@|[\w.]+(?:\(|$))"  # A hunk or a decorator. A message may well open with the mention of a file.
    r"|^(?:\s{4,}(?![-*]|\d+[.)])|\t|\s*at \S+[(:])|[{;]$"  # Code, or a stack trace.
    r"|^\W*(?:\w*(?:[Ee]rror|[Ww]arning)|fatal|hint):|^\s*(?:npm )?(?:WARN|ERR|INFO|DEBUG|FAIL|TODO|FIXME)"
    r"|\d\d:\d\d:\d\d|\.\w+:\d+|\w=\S+ \w+=\S"  # A log.
)
_IDENTIFIER = re.compile(r"[a-z][A-Z]|\w_\w|\w\(\)")
_FORMAL = 280  # Characters. People seldom write this much to an agent with never an "I", "we" or "you".


def own_words(message: str) -> str:
    """The message less its code, logs, quotations and review comments. What is left is still verbatim."""
    text = _QUOTATION.sub("\n", _BLOCK.sub("\n", message))
    if has("lead_in", text) and (lead_in := _lead_in(text)):
        text = text[: lead_in.end()]
    if has("document", text):
        return ""
    if len(text) > _FORMAL and text[0].isupper() and _IDENTIFIER.search(text) and not has("personal", text):
        return ""
    return "\n".join(line for line in text.splitlines() if not _MACHINE_LINE.search(line))


def _lead_in(text: str) -> re.Match[str] | None:
    for match in cue("lead_in").finditer(text):
        line = text[text.rfind("\n", 0, match.start()) + 1 : match.end()]
        if not has("lasting", line):  # "Remember this:" introduces the person's own rule.
            return match
    return None
