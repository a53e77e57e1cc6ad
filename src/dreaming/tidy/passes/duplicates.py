"""`duplicate` and `already-covered`: one fact in two places."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.records.findings import Diagnosis, FindingKind
from dreaming.records.memories import Memory
from dreaming.text.clauses import parse
from dreaming.text.compare import differs, identical
from dreaming.text.normalize import normalized_tokens
from dreaming.text.similarity import tokens
from dreaming.tidy import merging, pairs
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.pairs import NOMINATED, REPORTED, claims, refers_to
from dreaming.tidy.passes import levels

_DETAIL = 3  # A text this many times as long as another is its detail, if anything.
_FEWEST = 2  # Words that a hand-written line needs to stand by itself.
_AKIN = 0.25  # For notes that open with the same statement, which may only be a template. An order is none.
_LONG = 16  # Terms.
_START = 300  # Characters that are compared. Notes open with their point.


def _text(memory: Memory) -> str:
    return " ".join(claims(memory))[:_START]


def _says_something(memory: Memory) -> bool:
    text = _text(memory)
    is_label = memory.kind == "rule" and (text.endswith(":") or len(normalized_tokens(text)) < _FEWEST)
    return bool(tokens(text)) and not is_label


def _control(text: str) -> str:
    """Another wording, which the scan has to find. A long text is also cut and turned about."""
    words = text.split()
    half = len(words) // 2 if len(tokens(text)) >= _LONG else 0
    return " ".join(["Please,", "always:", *words[half : len(words) - bool(half)], *words[:half]])


def _scan(survey: TidyContext, texts: list[str]) -> list[pairs.Pair]:
    """A broken scorer and a tidy store both find nothing. The control tells them apart."""
    longest = max(texts, key=lambda text: len(tokens(text)))
    planted = [*texts, _control(longest)]
    try:
        found, how = pairs.scored(planted, survey.meaning), "meaning and words" if survey.meaning else "words"
    except DreamingError as error:
        survey.warnings.append(str(error))
        found, how = pairs.scored(planted, None), "words"
    control = max((score for score, _, second in found if second == len(texts)), default=0)
    if control < REPORTED:
        raise DreamingError(
            f"A planted duplicate scored only {control:.2f}, so this scan proves nothing. Please report it."
        )
    found = [pair for pair in found if pair[2] < len(texts)]
    best = {position: score for score, *pair in reversed(found) for position in pair}
    bins = Counter(min(9, int(10 * best.get(position, 0))) for position in range(len(texts)))
    spread = ", ".join(f"{tenth / 10:.1f}+ {bins[tenth]}" for tenth in sorted(bins))
    survey.notes["duplicates"] = (
        f"By {how}; {REPORTED} is reported. Control {control:.2f}. Nearest neighbours: {spread}."
    )
    return found


def _hooked_twice(memories: Sequence[Memory]) -> list[pairs.Pair]:
    """A note whose description is a fact's hook, whatever their bodies are like."""
    hooks = {normalized_tokens(each.summary): at for at, each in enumerate(memories) if each.hooked}
    notes = (
        (at, normalized_tokens(each.summary))
        for at, each in enumerate(memories)
        if hooks and each.summary and not each.hooked
    )
    return [(1, min(at, hooks[said]), max(at, hooks[said])) for at, said in notes if said in hooks]


def _related(first: Memory, second: Memory) -> bool:
    """A summary and its detail, or notes that know of each other."""
    shorter, longer = sorted(len(normalized_tokens(" ".join(claims(each)))) for each in (first, second))
    return (
        (longer > _DETAIL * (shorter + 1) and not (first.hooked or second.hooked))
        or refers_to(first, second)
        or refers_to(second, first)
    )


def _certain(survey: TidyContext, first: Memory, second: Memory) -> bool:
    covers = any(_above(survey, *pair) and not pairs.setting(pair[0]) for pair in ((first, second), (second, first)))
    if first.hooked != second.hooked and first.kind == second.kind == "note":  # A fact, and its double in the vault.
        fact, note = (first, second) if first.hooked else (second, first)
        return identical(fact.summary, note.summary) or any(
            identical(each, claims(note)[0]) for each in claims(fact)[:2]
        )
    texts = (each.text if first.kind == second.kind == "rule" else claims(each)[0] for each in (first, second))
    return (covers or pairs.setting(first) == pairs.setting(second)) and identical(*texts)


def _above(survey: TidyContext, first: Memory, second: Memory) -> bool:
    """Whether `first` is always loaded, and from further up."""
    one, other = survey.folder(first), survey.folder(second)
    is_loaded = first.kind != "note" or first.hooked or one is None
    return is_loaded and one != other and other is not None and (one is None or other.is_relative_to(one))


def _issue(survey: TidyContext, group: Sequence[Memory], linked: Sequence[Memory]) -> Diagnosis:
    top = [each for each in group if all(_above(survey, each, other) for other in group if other != each)]
    kept = top[0] if top else merging.survivor(group)
    others = [each for each in group if each != kept]
    kind: FindingKind = "already-covered" if top else "duplicate"
    # A person may have repeated a rule under a second heading on purpose.
    twice = any(each.kind == "rule" and each.file == kept.file and each.title != kept.title for each in others)
    is_ours = all(survey.holding[each.store].own for each in others)
    narrows = kept.hooked and not all((survey.folder(each) or Path()).is_relative_to(kept.scope) for each in others)
    is_safe = is_ours and not (twice or narrows or levels.merge_strands(survey, kept, others, kept.scope))
    action = merging.absorb(kept, others, linked) if is_safe else None
    message = f"Says the same as {', '.join(map(survey.label, [kept, *others[1:]]))}."
    if top and not survey.holding[kept.store].own and others[0].kind == "rule":
        message += " Others who use this repository may not have that file."
    return survey.issue(kind, [others[0], kept, *others[1:]], message, action=action, judgement=True)


def duplicates(survey: TidyContext) -> Iterator[Diagnosis]:
    memories = [each for each in survey.memories if each not in survey.altered and _says_something(each)]
    if len(memories) < 2:
        raise NothingToDoError("There are fewer than two memories.")
    groups: dict[int, list[int]] = {}
    doubtful = []
    for score, one, other in (*_hooked_twice(memories), *_scan(survey, list(map(_text, memories)))):
        first, second = memories[one], memories[other]
        is_certain = _certain(survey, first, second) and (score >= _AKIN or parse(claims(first)[0]).mood == "order")
        if (
            not (is_certain or score >= NOMINATED)
            or not pairs.together(survey, first, second)
            or pairs.mirrored(survey, first, second)
            or _related(first, second)
        ):
            continue
        if is_certain:
            group = sorted({*groups.get(one, [one]), *groups.get(other, [other])})
            # Each may be a copy of the file above them, and still be unknown to the other.
            if all(pairs.together(survey, memories[group[0]], memories[each]) for each in group[1:]):
                groups |= dict.fromkeys(group, group)
        # A manual goes over one subject many times, so only its exact repeats are worth a word.
        elif (first.kind, second.kind) != ("rule", "rule") and not differs(
            claims(first)[0], claims(second)[0], by_negation=False
        ):
            doubtful.append((score, one, other))
    linkers = [each for each in survey.memories if each.links]
    for group in (group for first, group in groups.items() if first == group[0]):
        members = [memories[position] for position in group]
        yield _issue(survey, members, [each for each in members if any(refers_to(note, each) for note in linkers)])
    reported = {position for position, group in groups.items() if position != group[0]}
    paired = set(groups)
    for score, one, other in doubtful:
        # A faint pair counts only if neither has a better match.
        if reported.isdisjoint((one, other)) and (score >= REPORTED or paired.isdisjoint((one, other))):
            paired |= {one, other}
            kept = merging.survivor([memories[one], memories[other]])
            extra = other if kept == memories[one] else one
            reported.add(extra)
            kind: FindingKind = "already-covered" if _above(survey, kept, memories[extra]) else "duplicate"
            message = f"May say the same as {survey.label(kept)} (similarity {score:.2f})."
            issue = survey.issue(kind, [memories[extra], kept], message, judgement=True)
            yield replace(issue, low_confidence=score < REPORTED)
