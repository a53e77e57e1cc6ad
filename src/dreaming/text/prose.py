"""Separating what a person wrote from what they pasted."""

import re

from dreaming.text.patterns import lazy_pattern
from dreaming.text.vocabulary import cue, has

# A block in ```, """ or ~~~, a "<log>...</log>", or the "[Pasted text #1]" that an agent shows
_PASTED_BLOCK = lazy_pattern(r'(```|"""|~~~).*?(?:\1|\Z)|<(\w+)>.{0,4000}?</\2>|\[Pasted text[^\]]{0,80}\]', re.DOTALL)
# Forty characters or more in quotation marks
_LONG_QUOTATION = lazy_pattern(r'"[^"]{40,}"|“[^”]{40,}”')
_MACHINE_LINE = lazy_pattern(
    # Quoted, a prompt, data, a diff, or copied from an agent's screen: "> ...", "$ ls", "+ added"
    r"^\s*[>$|{}\[#+\u23fa\u23bf\u2502\u276f]"
    # A hunk or a decorator: "@@", "@cache". But a message may well open with the mention of a file: "@app.py is slow".
    r"|^\s*@(?:@|[\w.]+(?:\(|$))"
    # Code, or a stack trace: an indented line, "at main(", "return x;"
    r"|^(?:\s{4,}(?![-*]|\d+[.)])|\t|\s*at \S+[(:])|[{;]$"
    # A program's complaint: "TypeError:", "npm WARN"
    r"|^\W*(?:\w*(?:[Ee]rror|[Ww]arning)|fatal|hint):|^\s*(?:npm )?(?:WARN|ERR|INFO|DEBUG|FAIL|TODO|FIXME)"
    # A log: "09:41:07", "app.py:12", "level=info msg=started"
    r"|\d\d:\d\d:\d\d|\.\w+:\d+|\w=\S+ \w+=\S"
)
# A part of "camelCase", "snake_case" or "call()"
_IDENTIFIER = lazy_pattern(r"[a-z][A-Z]|\w_\w|\w\(\)")

# People seldom write more characters than this to an agent with never an "I", "we" or "you".
_MAX_IMPERSONAL_LENGTH = 280
THIS_PROJECT = lazy_pattern(r"(?i)\bthis (?:repo|repository|project|codebase)\b")  # "this repo"


def own_words(message: str) -> str:
    """Return the message less its code, logs, quotations and review comments. What is left is still verbatim."""
    text = _PASTED_BLOCK.sub("\n", message)
    text = _LONG_QUOTATION.sub("\n", text)
    text = _cut_after_lead_in(text)
    if has("document", text) or _reads_like_a_report(text):
        return ""
    lines = [line for line in text.splitlines() if not _MACHINE_LINE.search(line)]
    return "\n".join(lines)


def _cut_after_lead_in(text: str) -> str:
    """Return the text up to the end of words such as "the review says:", which introduce someone else's."""
    if not has("lead_in", text):
        return text
    for lead_in in cue("lead_in").finditer(text):
        line_start = text.rfind("\n", 0, lead_in.start()) + 1
        line = text[line_start : lead_in.end()]
        if not has("lasting", line):  # "Remember this:" introduces the person's own rule.
            return text[: lead_in.end()]
    return text


def _reads_like_a_report(text: str) -> bool:
    """Return whether a text is long, formal, about code and impersonal, as a reviewer's comment is."""
    if len(text) <= _MAX_IMPERSONAL_LENGTH or not text[0].isupper():
        return False
    return bool(_IDENTIFIER.search(text)) and not has("personal", text)
