"""The parts of a note's text: the situation that it opens with, and its labelled paragraphs."""

import re

# How a note starts its reason and its use, in some of the languages that notes are written in.
WHY = r"\*\*(?:Why|Por qué|Por quê|Perché|Pourquoi|Warum|Почему|原因|为什么|理由|이유) ?[:\uff1a]\*\*"
HOW = (
    r"\*\*(?:How to apply|C[óo]mo aplicar\w*|Come applicar\w*|Comment (?:l')?appliquer|Anwendung|Wie anwenden"
    r"|Как применять|如何应用|適用方法|적용 방법) ?[:\uff1a]\*\*"
)
# Either of those, as in "**Why:** " or "**How to apply:** ".
LABEL = re.compile(rf"(?:{WHY}|{HOW})\s*")

# The first word of a text that opens with a situation, as in "When deploying, ..." or "**Before** a release".
SITUATION = re.compile(r"(?i)\W*(?:when|whenever|before|after|on|if|while|use when|during|once)\b")
# A first clause and the rest, as in "When deploying, tag first" or "When deploying — tag first".
_FIRST_CLAUSE = re.compile(r"(.+?)(?:[,:;]| -+| —)(?: |$)(.*)", re.DOTALL)


def split_summary(summary: str) -> tuple[str, str]:
    """Return the situation that a summary opens with, which is "" if it has none, and the rest."""
    if SITUATION.match(summary):
        match = _FIRST_CLAUSE.match(summary)
        if match:
            return match[1], match[2]
    return "", summary
