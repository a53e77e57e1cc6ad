"""Finding the prompts that are typed nearly word for word in several sessions. This only counts words."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache

from dreaming.records.routines import MIN_SESSIONS
from dreaming.records.signals import Evidence, support
from dreaming.text.patterns import lazy_pattern
from dreaming.text.terms import overlap

Phrases = frozenset[str]  # Each run of three words in a text.

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"  # Scripts that put no space between words. Each character counts as a word.
_LETTER = rf"[^\W{_UNSPACED}]"
# A marker such as "[redacted key]", a character of an unspaced script, a word with any path or address that it is
# part of, or a mark of punctuation.
TOKEN = lazy_pattern(
    rf"\[redacted[^\]]*\]|[{_UNSPACED}]|[@./~-]{{0,6}}{_LETTER}(?:[@./~:=?&%'-]{{0,6}}{_LETTER})*/?|\S"
)
_WORD = lazy_pattern(rf"[{_UNSPACED}]|{_LETTER}+")
_WITH_A_NUMBER_OR_PATH = lazy_pattern(r"(?<!\S)(?=[!-~]*[\d/])[!-~]+")

_MIN_PHRASES = 4
_MIN_OVERLAP = 0.5


@lru_cache(maxsize=4096)
def phrases_in(text: str) -> Phrases:
    """Return each run of three words. Numbers and paths all count as one word, since they vary from day to day."""
    words = _WORD.findall(_WITH_A_NUMBER_OR_PATH.sub("0", text.lower()))
    return frozenset(map(" ".join, zip(words, words[1:], words[2:], strict=False)))


def retyped_groups(messages: Iterable[Evidence]) -> list[list[Evidence]]:
    """Return each group of messages that share most of their recurring words, and come from enough sessions."""
    by_text = defaultdict(list)
    for message in messages:
        by_text[message.quote].append(message)
    phrases_by_text = {text: phrases_in(text) for text in by_text}
    sessions_by_phrase: Counter[str] = Counter()  # At most so many.
    for text, copies in by_text.items():
        for _ in range(min(support(copies), MIN_SESSIONS)):
            sessions_by_phrase.update(phrases_by_text[text])
    recurring = {phrase for phrase, sessions in sessions_by_phrase.items() if sessions >= MIN_SESSIONS}

    # A message is known by its recurring phrases alone, so the day's task around a routine does not hide the routine.
    by_core: defaultdict[Phrases, list[Evidence]] = defaultdict(list)
    for text, copies in by_text.items():
        core = phrases_by_text[text] & recurring
        if len(core) >= _MIN_PHRASES:
            by_core[core] += copies

    groups = []
    for group in _join_similar(by_core, sessions_by_phrase):
        if support(group) >= MIN_SESSIONS:
            groups.append(sorted(group, key=lambda message: message.at))
    return sorted(groups, key=lambda group: -support(group))


def _join_similar(by_core: dict[Phrases, list[Evidence]], frequency: Counter[str]) -> Sequence[list[Evidence]]:
    """Return the messages of similar cores together. Such cores share a rare phrase, so few pairs are compared."""
    groups: dict[Phrases, list[Evidence]] = {}
    leaders_by_phrase: defaultdict[str, list[Phrases]] = defaultdict(list)
    for core in sorted(by_core, key=lambda core: (-len(by_core[core]), by_core[core][0].at)):
        rarest_first = sorted(core, key=lambda phrase: (frequency[phrase], phrase))
        rarest = rarest_first[: int(len(core) * (1 - _MIN_OVERLAP)) + 1]
        likeness: dict[Phrases, float] = {}
        for phrase in rarest:
            for leader in leaders_by_phrase[phrase]:
                if leader not in likeness:
                    likeness[leader] = overlap(core, leader)
        nearest = max(likeness, key=lambda leader: likeness[leader], default=None)
        if nearest is not None and likeness[nearest] >= _MIN_OVERLAP:
            groups[nearest] += by_core[core]
            continue
        groups[core] = list(by_core[core])
        for phrase in rarest:
            leaders_by_phrase[phrase].append(core)
    return list(groups.values())
