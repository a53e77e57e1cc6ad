"""Says, after an apply, which agents will get the new lessons. An agent that will not is a warning already."""

from collections import defaultdict
from collections.abc import Sequence

from dreaming.agents.registry import title_of
from dreaming.records.changes import Delivery
from dreaming.reports.formatting import with_tilde
from dreaming.text.display import listing

_SENTENCES = {
    "loaded": "{agents} will load this from {place}.",
    "on demand": "{agents} will read this in {place} when the work calls for it.",
    "hook": "{agents} will get this from our hooks.",
}
_SENTENCES_FOR_WORKTREES = {
    "hook": "Until {place} is committed, our hooks give this to {agents} in other worktrees.",
    "missing": (
        "In other worktrees, {agents} will have this only once {place} is committed, "
        'or with hooks ("dreaming init --hooks").'
    ),
}


def delivery_sentences(deliveries: Sequence[Delivery]) -> list[str]:
    """Return a sentence for each way in which some agents get the lessons."""
    in_the_checkout = defaultdict(list)
    in_worktrees = defaultdict(list)
    for delivery in deliveries:
        title = title_of(delivery.agent)
        if delivery.how in _SENTENCES:
            in_the_checkout[_SENTENCES[delivery.how], delivery.place].append(title)
        if delivery.in_worktrees:
            in_worktrees[_SENTENCES_FOR_WORKTREES[delivery.in_worktrees], delivery.place].append(title)

    sentences = []
    for (template, place), titles in (in_the_checkout | in_worktrees).items():
        sentences.append(template.format(agents=listing(list(dict.fromkeys(titles))), place=with_tilde(place)))
    return list(dict.fromkeys(sentences))
