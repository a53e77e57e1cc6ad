"""What a signal's id stands for when a model cites it.

That is the quotes that the model was shown, and no others.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from dreaming.mining.signals.friction import commonest_error
from dreaming.records.signals import MESSAGES, Evidence, Signal, support
from dreaming.text.similarity import tokens
from dreaming.text.terms import words
from dreaming.text.vocabulary import vocabulary

QUOTES_OF_A_REPEAT = 4
_LONGEST_ASSENT = 40  # Characters. Anything longer says something.


def citable_by_id(signals: Sequence[Signal]) -> dict[str, Signal]:
    """Return the signals by id, each with the evidence that citing it brings.

    A message stands for every message with the same words, a repeat for a few of its quotes, and a
    cluster of failures for its commonest error.
    """
    messages_by_wording = defaultdict(list)
    for signal in signals:
        if signal.kind in MESSAGES and _has_content(signal):
            messages_by_wording[_wording(signal)].append(signal)

    by_id = {}
    for signal in signals:
        if signal.kind in MESSAGES:
            same_wording = messages_by_wording.get(_wording(signal), [signal])
            by_id[signal.id] = _with_copies(signal, same_wording)
        elif signal.kind == "repeat":
            evidence = sample_quotes(signal.evidence, QUOTES_OF_A_REPEAT)
            by_id[signal.id] = replace(signal, evidence=evidence)
        elif signal.kind == "friction":
            evidence = tuple(commonest_error(signal.evidence))
            by_id[signal.id] = replace(signal, evidence=evidence, sessions=support(evidence))
        else:
            by_id[signal.id] = signal
    return by_id


def messages_to_show(signals: Sequence[Signal]) -> list[Signal]:
    """Return the typed messages that have content, each wording once, oldest first.

    The signals must come from `citable`, which gives each message the quotes of its copies.
    """
    messages = [signal for signal in signals if signal.kind in MESSAGES]
    messages.sort(key=lambda message: message.evidence[0].at)
    shown = []
    covered: set[Evidence] = set()
    for message in messages:
        if message.evidence[0] not in covered and _has_content(message):
            shown.append(message)
            covered.update(message.evidence)
    return shown


def sample_quotes(evidence: Sequence[Evidence], limit: int) -> tuple[Evidence, ...]:
    """Return up to `limit` quotes from as many sessions as possible, oldest first.

    Quotes whose message has an id are preferred, and then short ones.
    """
    best_first = sorted(evidence, key=lambda item: (item.message is None, len(item.quote)))

    # Round 0 has the best quote of each session, round 1 the second best, and so on.
    rounds = defaultdict(list)
    quotes_seen: Counter[str] = Counter()
    for item in best_first:
        rounds[quotes_seen[item.session]].append(item)
        quotes_seen[item.session] += 1

    ranked = []
    for quotes in rounds.values():
        ranked.extend(quotes)

    # A sample from one package alone would confine a lesson that came up in several.
    first_by_package: dict[str, Evidence] = {}
    for item in ranked:
        first_by_package.setdefault(item.package, item)
    ranked.sort(key=lambda item: item is not first_by_package[item.package])
    return tuple(sorted(ranked[:limit], key=lambda item: item.at))


def _has_content(message: Signal) -> bool:
    """Return whether a message says more than "yes", "go ahead" or "2"."""
    evidence = message.evidence[0]
    if evidence.correction or len(evidence.quote) > _LONGEST_ASSENT:
        return True
    for word in words(evidence.quote):
        is_single_letter = len(word) <= 1 and word.isascii()
        if not is_single_letter and word not in vocabulary().assent:
            return True
    return False


def _wording(message: Signal) -> str:
    """Return a message's text without the differences of case, spacing and final punctuation."""
    return " ".join(message.evidence[0].quote.lower().split()).rstrip(".!")


def _with_copies(message: Signal, same_wording: Sequence[Signal]) -> Signal:
    """Return a message with the quotes of its copies added after its own."""
    if len(same_wording) == 1:
        return message
    if not tokens(message.evidence[0].quote):
        return message  # A bare "no" means something else each time, so it has no copies.
    copies = [copy.evidence[0] for copy in same_wording if copy is not message]
    evidence = (message.evidence[0], *copies)
    return replace(message, evidence=evidence, sessions=support(evidence))
