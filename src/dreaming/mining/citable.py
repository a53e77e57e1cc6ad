"""What the id of each signal stands for when a model cites it: the quotes that the model was shown, and no others."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from dreaming.mining.signals.friction import commonest_error
from dreaming.records.signals import MESSAGES, Evidence, Signal, support
from dreaming.text.similarity import tokens
from dreaming.text.terms import words
from dreaming.text.vocabulary import vocabulary

QUOTES_OF_A_REPEAT = 4
_ASSENT = 40  # Characters. Anything longer says something.


def has_content(message: Signal) -> bool:
    """False for "yes", "go ahead" and "2"."""
    said = message.evidence[0]
    if said.correction or len(said.quote) > _ASSENT:
        return True
    more_than_a_letter = [word for word in words(said.quote) if len(word) > 1 or not word.isascii()]
    return not vocabulary().assent.issuperset(more_than_a_letter)


def spread(evidence: Sequence[Evidence], most: int) -> tuple[Evidence, ...]:
    """A few quotes, from as many sessions as possible, preferring the short ones. Oldest first."""
    seen: Counter[str] = Counter()
    ranked: list[tuple[int, int, Evidence]] = []
    for item in sorted(evidence, key=lambda item: (item.message is None, len(item.quote))):
        ranked.append((seen[item.session], len(ranked), item))
        seen[item.session] += 1
    chosen = [item for _, _, item in sorted(ranked)[:most]]
    return tuple(sorted(chosen, key=lambda item: item.at))


def _wording(message: Signal) -> str:
    return " ".join(message.evidence[0].quote.lower().split()).rstrip(".!")


def _with_copies(message: Signal, same_wording: Sequence[Signal]) -> Signal:
    """Its own quote stays first. A bare "no" means something else each time, so it has no copies."""
    if len(same_wording) == 1 or not tokens(message.evidence[0].quote):
        return message
    copies = [other.evidence[0] for other in same_wording if other is not message]
    evidence = (message.evidence[0], *copies)
    return replace(message, evidence=evidence, sessions=support(evidence))


def citable(signals: Sequence[Signal]) -> dict[str, Signal]:
    """By id. A message stands for every message with the same words, and a cluster of failures for one error."""
    by_wording = defaultdict(list)
    for signal in signals:
        if signal.kind in MESSAGES and has_content(signal):
            by_wording[_wording(signal)].append(signal)
    found = {}
    for signal in signals:
        if signal.kind in MESSAGES:
            found[signal.id] = _with_copies(signal, by_wording.get(_wording(signal), [signal]))
        elif signal.kind == "repeat":
            found[signal.id] = replace(signal, evidence=spread(signal.evidence, QUOTES_OF_A_REPEAT))
        elif signal.kind == "friction":
            evidence = tuple(commonest_error(signal.evidence))
            found[signal.id] = replace(signal, evidence=evidence, sessions=support(evidence))
        else:
            found[signal.id] = signal
    return found


def messages_to_show(signals: Sequence[Signal]) -> list[Signal]:
    """Of these citable signals, the messages that have content, each wording once, oldest first."""
    shown = []
    folded: set[Evidence] = set()
    messages = [signal for signal in signals if signal.kind in MESSAGES]
    for message in sorted(messages, key=lambda message: message.evidence[0].at):
        if message.evidence[0] not in folded and has_content(message):
            shown.append(message)
            folded.update(message.evidence)
    return shown
