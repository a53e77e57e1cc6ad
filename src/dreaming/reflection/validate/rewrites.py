"""New text for a memory may neither lose what it said nor bring what the evidence does not.

Throughout, `findings` are the messages in which code has reported a dead path or command in the memory.
"""

from collections.abc import Sequence

from dreaming.records.actions import Action, Contest, Merge, Rewrite, Supersede, Update
from dreaming.records.lessons import Lesson
from dreaming.records.memories import Memory
from dreaming.records.note_text import LABEL
from dreaming.records.signals import Signal
from dreaming.reflection.validate import authority
from dreaming.reflection.validate.grounding import why_ungrounded
from dreaming.text.compare import subsumes
from dreaming.text.literals import exact_parts, facts, lacks
from dreaming.text.patterns import lazy_pattern
from dreaming.text.redaction import MARK, excerpt
from dreaming.text.similarity import content_terms

# The share of a memory's facts that may go. The figure is that of ccgm, the system behind the `learnings` format.
_MAY_LOSE = 0.05
_MUST_KEEP = 1 / 3  # The share of its words that must stay. A note in plain prose has no such facts.
_MAX_ADDED = 2000  # Characters.
_MAX_SHOWN_FACTS = 200  # Characters, as is the next.
_MAX_SHOWN_ORDER = 80

_LINK = lazy_pattern(r"\[\[[^\]\n]+\]\]")  # "[[oncall]]"
_EXCEPTION_START = lazy_pattern(r",? (?:except|unless) ")  # The ", except " in "Use trim, except for bun".


def completed(text: str, targets: Sequence[Memory]) -> str:
    """Return a rewrite with what it left out: the first target's Why and How to apply, and the targets' links."""
    paragraphs = [text]
    for paragraph in targets[0].text.split("\n\n"):
        label = LABEL.match(paragraph)
        if label and label[0].strip() not in text:
            paragraphs.append(paragraph)
    text = "\n\n".join(paragraphs)

    missing_links = []
    for memory in targets:
        for link in _LINK.findall(memory.text):
            if link not in text and link not in missing_links:
                missing_links.append(link)
    if missing_links:
        text += "\n\n" + " ".join(missing_links)
    return text


def what_it_loses(action: Action, lesson: Lesson, findings: Sequence[str]) -> str | None:
    """Return a reason that says what an action's new text would lose of its targets, or None.

    What a cited quote or a finding speaks of is what is being corrected, so that may go.
    """
    if not isinstance(action, (Update, Merge, Supersede)):
        return None
    quoted = " ".join(f"{item.quote} {item.context}" for item in lesson.evidence if item.session)
    for memory in action.targets:
        is_one_statement = memory.kind == "rule" or memory.gist
        if isinstance(action, Supersede) and is_one_statement:
            continue  # All of it is what is being replaced.
        loss = _loss_from(memory, action.text or lesson.text, quoted=quoted, reported=" ".join(findings))
        if loss:
            return loss
    return None


def what_it_invents(action: Action, lesson: Lesson, cited: Sequence[Signal], findings: Sequence[str]) -> str | None:
    """Return a reason that says what an action would write with no support, or None.

    These are the same checks as a lesson's, on whatever is neither in the targets nor in the lesson.
    """
    new_text = _all_that_it_writes(action)
    old_texts = []
    for memory in action.targets:
        old_texts.append(f"{memory.id} {memory.title}\n{memory.summary}\n{memory.text}")
    if len(new_text) > sum(map(len, old_texts)) + _MAX_ADDED:
        return f"it adds over {_MAX_ADDED} characters"

    lesson_quotes = tuple(item for item in lesson.evidence if item.session)
    signals = [*cited, Signal(id="", kind="turn", evidence=lesson_quotes, sessions=0)]
    problem = why_ungrounded(new_text, signals, [*old_texts, *findings, lesson.text])
    if problem:
        return problem

    old_phrases = []
    for text in (*old_texts, lesson.text):
        old_phrases += authority.phrases(text)
    is_hand_written = all(memory.kind == "rule" for memory in action.targets)
    for order in authority.orders_in(new_text):
        if _only_rewords(order, old_phrases) or _only_changes_a_path(order, old_phrases):
            continue
        if is_hand_written and _only_adds_an_exception(order, old_phrases):
            continue  # That asks for nothing new, and the rule's author will have to agree.
        problem = authority.why_unbacked(order, order, signals)
        if problem:
            return f'{problem}: "{excerpt(order, _MAX_SHOWN_ORDER)}"'
    return None


def _loss_from(memory: Memory, new_text: str, *, quoted: str, reported: str) -> str | None:
    """Return what a new text would lose of one memory, or None. What was quoted or reported may go."""
    if MARK in memory.text:
        return f"{memory.place} holds something redacted, which a rewrite would lose"

    old_facts = facts(memory.text)
    left_out = lacks(new_text, old_facts)
    unexplained = lacks(f"{quoted} {reported}", left_out)
    dead_names = [part.text for part in exact_parts(reported) if part.sort in ("path", "command")]
    lost_facts = []
    for fact in unexplained:
        if not any(name in fact for name in dead_names):
            lost_facts.append(fact)
    if len(lost_facts) > _MAY_LOSE * len(old_facts):
        return f"its new text lacks these words of {memory.place}: {excerpt(', '.join(lost_facts), _MAX_SHOWN_FACTS)}"

    old_terms = content_terms(memory.text)
    kept_terms = old_terms & content_terms(new_text)
    if len(kept_terms) < _MUST_KEEP * len(old_terms):
        return f"it would lose most of what {memory.place} says"
    return None


def _all_that_it_writes(action: Action) -> str:
    text = ""
    summary = ""
    reason = ""
    if isinstance(action, Rewrite):
        text = action.text
        summary = action.summary
    if isinstance(action, (Contest, Supersede)):  # Only their reasons go into memory.
        reason = action.reason
    return f"{text}\n{summary}\n{reason}"


def _only_rewords(order: str, old_phrases: Sequence[str]) -> bool:
    """Return whether an order only puts one of the old phrases, or several together, in other words."""
    if order in old_phrases:
        return True
    order_terms = content_terms(order)
    related = [phrase for phrase in old_phrases if content_terms(phrase) & order_terms]
    if any(subsumes(phrase, order) for phrase in related):
        return True
    return subsumes(". ".join(related), order)


def _only_changes_a_path(order: str, old_phrases: Sequence[str]) -> bool:
    return _without_paths(order) in map(_without_paths, old_phrases)


def _without_paths(text: str) -> str:
    for part in exact_parts(text):
        if part.sort == "path":
            text = text.replace(part.text, "")
    return text


def _only_adds_an_exception(order: str, old_phrases: Sequence[str]) -> bool:
    exception = _EXCEPTION_START.search(order)
    if exception is None:
        return False
    rule = order[: exception.start()]
    return any(rule == phrase.rstrip(".") for phrase in old_phrases)
