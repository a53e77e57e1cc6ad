"""Whether a fix may take a line out of a person's file. Every fix that a pass proposes is held against this."""

from dreaming.records.actions import Action, Archive, GiveWay, Merge, Move, Supersede
from dreaming.records.memories import Memory
from dreaming.text.patterns import lazy_pattern
from dreaming.tidy.context import TidyContext

# The start of a numbered item, or of one to be ticked off: "3. ", "> 2) " or "- [ ] "
_STEP = lazy_pattern(r"[\s>]*(?:\d+[.)]\s|[-*+] +(?:\[[ xX]\]|\d+[.)]\s))")


def is_safe(context: TidyContext, action: Action) -> bool:
    """Return whether each hand-written rule that an action removes can go without harm to its file or its readers."""
    kept: Memory | None
    if isinstance(action, Merge):
        kept, *removed = action.targets
    elif isinstance(action, (Archive, GiveWay, Move, Supersede)):
        kept = action.keeps if isinstance(action, GiveWay) else None
        removed = list(action.targets)
    else:
        return True

    for memory in removed:
        if kept and not reaches_all_readers(context, kept, removed=memory):
            return False
        if memory.kind == "rule" and (is_step(context, memory) or _empties_its_section(context, memory, removed)):
            return False
    return True


def is_step(context: TidyContext, memory: Memory) -> bool:
    """Return whether a rule is one step of a procedure, where its place matters as much as its words."""
    return memory.kind == "rule" and bool(_STEP.match(context.lines(memory)[0].text))


def reaches_all_readers(context: TidyContext, kept: Memory, *, removed: Memory) -> bool:
    """Return whether `kept` gets to every person and every agent that `removed` does."""
    agents = context.store_of(removed).agents
    if not context.is_shared(removed):  # Then only this user reads it, and their agents are known.
        return agents.intersection(context.audience.in_use) <= context.store_of(kept).agents
    return context.is_shared(kept) and agents <= context.store_of(kept).agents


def _empties_its_section(context: TidyContext, rule: Memory, removed: list[Memory]) -> bool:
    """Return whether a heading or a label would be left with nothing under it, once all the fixes so far are made."""
    if not rule.title and not rule.lead:
        return False
    for line in _lines_of_section(context, rule):
        neighbour = context.memory_at(rule.file, line)
        if neighbour is None or neighbour.title != rule.title:
            continue
        if neighbour in removed or neighbour in context.altered:
            continue
        if not rule.lead or neighbour.lead == rule.lead:
            return False
    return True


def _lines_of_section(context: TidyContext, rule: Memory) -> range:
    """Return the numbers of the lines between the heading above a rule and the next heading."""
    lines = context.lines_of_file(rule.file)
    first = rule.line
    while first > 1 and not lines[first - 2].is_heading:
        first -= 1
    last = rule.end
    while last < len(lines) and not lines[last].is_heading:
        last += 1
    return range(first, last + 1)
