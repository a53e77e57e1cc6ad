"""The pass that finds one fact in two places: a `duplicate`, or `already-covered` if one place is further up.

Certain copies have the same words, and can be merged. Doubtful ones only score as alike, and need judgement.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from dreaming.agents.registry import AGENTS
from dreaming.errors import DreamingError
from dreaming.records.findings import Diagnosis, FindingKind
from dreaming.records.memories import Memory
from dreaming.text.compare import differs, identical
from dreaming.text.normalize import normalized_tokens
from dreaming.text.patterns import lazy_pattern
from dreaming.text.similarity import tokens
from dreaming.tidy import merging
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.diagnoses import diagnose
from dreaming.tidy.levels import link_broken_by_merge
from dreaming.tidy.pairs import Pair, claims, first_claim, nearest_pairs, opens_with_an_order, pairs_with_the_same_words
from dreaming.tidy.relations import (
    are_linked,
    are_loaded_together,
    are_mirrored,
    is_loaded_from_above,
    qualifiers,
    refers_to,
)
from dreaming.tidy.removal import is_step

_NOMINATED_SCORE = 0.45  # From here a doubtful pair is worth a model's look,
_REPORTED_SCORE = 0.6  # and from here a person's.
_MIN_SCORE_OF_COPIES = 0.25  # For notes that open with the same statement, which may only be a template.

_COMPARED_LENGTH = 300  # Characters. Notes open with their point.
_DETAIL_RATIO = 3  # A text this many times as long as another is its detail, if anything.
_MIN_RULE_TOKENS = 2  # That a hand-written line needs to stand by itself.

# Two wordings of one rule, on a subject that no project has. Their score does not depend on the user's language.
_CONTROL = (
    "Rinse the teapot and warm the saucers before brewing oolong for the walrus.",
    "Please, before brewing oolong for the walrus, always warm the saucers and rinse the teapot.",
)

# A page to read: "docs/style.md"
_POINTER = lazy_pattern(r"\w\.mdx?\b")
# A bullet, an indented line or a blank one
_IN_A_LIST = lazy_pattern(r"[-*+] |\s|$")

_Groups = dict[int, list[int]]  # For the position of each certain copy, the sorted positions of its whole group.


def duplicates(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield a diagnosis for each group of certain copies, and then one for each doubtful pair."""
    memories = []
    for memory in context.memories:
        if memory not in context.altered and _says_something(memory) and not is_step(context, memory):
            memories.append(memory)
    if len(memories) < 2:
        raise NothingToDoError("There are fewer than two memories.")

    groups: _Groups = {}
    doubtful_pairs = []
    if all(memory.kind == "rule" for memory in memories):  # Among these, only exact repeats count.
        pairs = pairs_with_the_same_words([first_claim(memory) for memory in memories])
    else:
        texts = [_compared_text(memory) for memory in memories]
        pairs = _pairs_with_one_summary(memories) + _scan(context, texts)
    for pair in pairs:
        first = memories[pair.first]
        second = memories[pair.second]
        is_certain = _are_certain_copies(context, first, second, pair.score)
        if not is_certain and pair.score < _NOMINATED_SCORE:
            continue
        if not _could_be_redundant(context, first, second):
            continue
        if is_certain:
            _join_groups(context, groups, pair, memories)
        elif _is_worth_a_look(first, second):
            doubtful_pairs.append(pair)

    yield from _diagnose_groups(context, groups, memories)
    yield from _diagnose_doubtful_pairs(context, doubtful_pairs, groups, memories)


def _compared_text(memory: Memory) -> str:
    return " ".join(claims(memory))[:_COMPARED_LENGTH]


def _says_something(memory: Memory) -> bool:
    text = _compared_text(memory)
    if memory.kind == "rule":
        token_count = sum(len(normalized_tokens(claim)) for claim in claims(memory))
        return not text.endswith(":") and token_count >= _MIN_RULE_TOKENS
    return bool(tokens(text))


# Finding pairs


def _pairs_with_one_summary(memories: Sequence[Memory]) -> list[Pair]:
    """Return each note paired with the tree fact that has its summary, whatever their bodies are like."""
    facts_by_summary = {}
    for position, memory in enumerate(memories):
        if memory.is_tree_fact:
            facts_by_summary[normalized_tokens(memory.summary)] = position
    if not facts_by_summary:
        return []

    pairs = []
    for position, memory in enumerate(memories):
        if memory.is_tree_fact or not memory.summary:
            continue
        fact_position = facts_by_summary.get(normalized_tokens(memory.summary))
        if fact_position is not None:
            first, second = sorted((position, fact_position))
            pairs.append(Pair(1, first, second))
    return pairs


def _scan(context: TidyContext, texts: list[str]) -> list[Pair]:
    """Return the nearest pairs of texts, and note how the scan went.

    A broken scorer and a tidy store both find nothing. To tell them apart, a duplicate is planted as a control, and
    DreamingError is raised if the scan misses it.
    """
    with_control = [*texts, *_CONTROL]
    method = "meaning and words" if context.embeddings else "words"
    try:
        all_pairs = nearest_pairs(with_control, context.embeddings)
    except DreamingError as error:
        context.warnings.append(str(error))
        method = "words"
        all_pairs = nearest_pairs(with_control)

    control_positions = (len(texts), len(texts) + 1)
    control_score = 0.0
    pairs = []
    for pair in all_pairs:
        if (pair.first, pair.second) == control_positions:
            control_score = pair.score
        elif pair.second not in control_positions:
            pairs.append(pair)
    if control_score < _REPORTED_SCORE:
        raise DreamingError(
            f"A planted duplicate scored only {control_score:.2f}, so this scan proves nothing. Please report it."
        )
    context.pass_details["duplicates"] = (
        f"By {method}; {_REPORTED_SCORE} is reported. Control {control_score:.2f}. "
        f"Nearest neighbours: {_histogram(pairs, len(texts))}."
    )
    return pairs


def _histogram(pairs: list[Pair], text_count: int) -> str:
    """Return how many texts have their best score in each tenth: "0.0+ 12, 0.3+ 2"."""
    best_scores = [0.0] * text_count
    for pair in pairs:
        for position in (pair.first, pair.second):
            best_scores[position] = max(best_scores[position], pair.score)
    texts_by_tenth = Counter(min(9, int(10 * score)) for score in best_scores)
    bars = []
    for tenth, count in sorted(texts_by_tenth.items()):
        bars.append(f"{tenth / 10:.1f}+ {count}")
    return ", ".join(bars)


# Judging one pair


def _are_certain_copies(context: TidyContext, first: Memory, second: Memory, score: float) -> bool:
    if not _state_the_same(context, first, second):
        return False
    # An order is never a mere template.
    return score >= _MIN_SCORE_OF_COPIES or opens_with_an_order(first)


def _state_the_same(context: TidyContext, first: Memory, second: Memory) -> bool:
    are_notes = first.kind == second.kind == "note"
    if are_notes and first.is_tree_fact and not second.is_tree_fact:
        return _note_repeats_fact(note=second, fact=first)
    if are_notes and second.is_tree_fact and not first.is_tree_fact:
        return _note_repeats_fact(note=first, fact=second)

    one_covers_the_other = _covers(context, first, second) or _covers(context, second, first)
    if not one_covers_the_other and qualifiers(first) != qualifiers(second):
        return False
    if first.kind == second.kind == "rule":
        return identical(first.text, second.text)
    return identical(first_claim(first), first_claim(second))


def _note_repeats_fact(*, note: Memory, fact: Memory) -> bool:
    """Return whether a note has a tree fact's summary, or opens as that summary or the fact's body does."""
    if identical(fact.summary, note.summary):
        return True
    return any(identical(claim, first_claim(note)) for claim in claims(fact)[:2])


def _covers(context: TidyContext, upper: Memory, lower: Memory) -> bool:
    """Return whether `upper` holds, unconfined by any heading or label, wherever `lower` does."""
    return is_loaded_from_above(context, upper, lower) and not qualifiers(upper)


def _could_be_redundant(context: TidyContext, first: Memory, second: Memory) -> bool:
    """Return whether one agent gets both, and nothing shows that both are meant to be there."""
    if not are_loaded_together(context, first, second) or are_mirrored(context, first, second):
        return False
    return not _are_summary_and_detail(first, second) and not are_linked(first, second)


def _are_summary_and_detail(first: Memory, second: Memory) -> bool:
    if first.is_tree_fact or second.is_tree_fact:
        return False
    shorter, longer = sorted((_token_count(first), _token_count(second)))
    return longer > _DETAIL_RATIO * (shorter + 1)


def _token_count(memory: Memory) -> int:
    return len(normalized_tokens(" ".join(claims(memory))))


def _is_worth_a_look(first: Memory, second: Memory) -> bool:
    if first.kind == second.kind == "rule":
        return False  # A manual goes over one subject many times, so only its exact repeats are worth a word.
    return not differs(first_claim(first), first_claim(second), by_negation=False)


# Certain copies


def _join_groups(context: TidyContext, groups: _Groups, pair: Pair, memories: Sequence[Memory]) -> None:
    first_group = groups.get(pair.first, [pair.first])
    second_group = groups.get(pair.second, [pair.second])
    group = sorted({*first_group, *second_group})
    # Each may be a copy of the file above them, and still be unknown to the other.
    for position in group[1:]:
        if not are_loaded_together(context, memories[group[0]], memories[position]):
            return
    for position in group:
        groups[position] = group


def _diagnose_groups(context: TidyContext, groups: _Groups, memories: Sequence[Memory]) -> Iterator[Diagnosis]:
    memories_with_links = [memory for memory in context.memories if memory.links]
    for position, group in groups.items():
        if position != group[0]:
            continue
        members = [memories[member] for member in group]
        linked = []
        for member in members:
            if any(refers_to(source, member) for source in memories_with_links):
                linked.append(member)
        yield _diagnose_group(context, members, linked)


def _diagnose_group(context: TidyContext, group: Sequence[Memory], linked: Sequence[Memory]) -> Diagnosis:
    """Return the diagnosis of some certain copies. `linked` are those that some note links to."""
    topmost = _topmost(context, group)
    shared = [memory for memory in group if memory.kind == "rule" and context.is_shared(memory)]
    kept = topmost or merging.survivor(shared or group)
    copies = [memory for memory in group if memory != kept]
    action = None
    if _copies_may_go(context, kept, copies):
        action = merging.absorb(kept, copies, linked=linked)

    reported_copy = copies[0]
    the_rest = [kept, *copies[1:]]
    message = f"Says the same as {', '.join(map(context.label, the_rest))}."
    kind: FindingKind = "already-covered" if topmost else "duplicate"
    members = [reported_copy, *the_rest]
    if context.is_shared(reported_copy) and not context.is_shared(kept):
        message += " Others who use this repository do not have that file, so this line is needed."
        return replace(diagnose(context, kind, members, message), low_confidence=True)
    if _may_be_meant(context, reported_copy, kept):
        return replace(diagnose(context, kind, members, message, judgement=True), low_confidence=True)
    return diagnose(context, kind, members, message, action=action, judgement=True)


def _may_be_meant(context: TidyContext, copy: Memory, kept: Memory) -> bool:
    """Return whether a person may have repeated a rule on purpose.

    Only an order means the same wherever it stands. A description, a piece of code or a pointer to a file serves the
    text around it. And of two guides beside the main file, each may be meant to be whole.
    """
    if copy.kind != "rule" or kept.kind != "rule" or _are_in_one_list(context, copy, kept):
        return False
    if not all(line.is_prose for line in context.lines(copy)) or copy.anchors:
        return True
    main_files = {agent.loading.main_file for agent in AGENTS.values()}
    if copy.file != kept.file and main_files.isdisjoint([Path(copy.file).name, Path(kept.file).name]):
        return True
    return not opens_with_an_order(copy) or bool(_POINTER.search(copy.text))


def _are_in_one_list(context: TidyContext, first: Memory, second: Memory) -> bool:
    """Return whether two rules have nothing but other bullets between them."""
    if first.file != second.file:
        return False
    start, end = sorted((first.line, second.line))
    lines = context.lines_of_file(first.file)[start - 1 : end]
    return all(line.is_prose and _IN_A_LIST.match(line.text) for line in lines)


def _topmost(context: TidyContext, group: Sequence[Memory]) -> Memory | None:
    """Return the memory that is loaded from further up than all the others, or None."""
    for upper in group:
        if all(is_loaded_from_above(context, upper, lower) for lower in group if lower != upper):
            return upper
    return None


def _is_surely_spare(context: TidyContext, copy: Memory, kept: Memory) -> bool:
    """Return whether a repeated rule adds nothing where it stands. A guide beside another needs its own copy."""
    if copy.file == kept.file:
        return _are_in_one_list(context, copy, kept)
    is_a_private_copy = context.is_shared(kept) and not context.is_shared(copy)
    return is_a_private_copy or is_loaded_from_above(context, kept, copy)


def _copies_may_go(context: TidyContext, kept: Memory, copies: Sequence[Memory]) -> bool:
    for copy in copies:
        if not context.store_of(copy).own:
            return False
        if copy.kind == kept.kind == "rule" and not _is_surely_spare(context, copy, kept):
            return False
        # A tree fact cannot stand in for a copy that applies more widely.
        if kept.is_tree_fact and not (context.folder(copy) or Path()).is_relative_to(kept.scope):
            return False
    return link_broken_by_merge(context, kept, copies, kept.scope) is None


# Doubtful pairs


def _diagnose_doubtful_pairs(
    context: TidyContext, pairs: list[Pair], groups: _Groups, memories: Sequence[Memory]
) -> Iterator[Diagnosis]:
    """Yield a diagnosis for each pair of which neither has been reported as a copy yet."""
    reported = {position for position, group in groups.items() if position != group[0]}
    matched = set(groups)
    for pair in pairs:
        positions = {pair.first, pair.second}
        is_faint = pair.score < _REPORTED_SCORE
        # A faint pair counts only if neither has a better match.
        if positions & reported or (is_faint and positions & matched):
            continue
        matched |= positions
        kept = merging.survivor([memories[pair.first], memories[pair.second]])
        copy_position = pair.second if kept == memories[pair.first] else pair.first
        reported.add(copy_position)

        copy = memories[copy_position]
        kind: FindingKind = "already-covered" if is_loaded_from_above(context, kept, copy) else "duplicate"
        message = f"May say the same as {context.label(kept)} (similarity {pair.score:.2f})."
        diagnosis = diagnose(context, kind, [copy, kept], message, judgement=True)
        yield replace(diagnosis, low_confidence=is_faint)
