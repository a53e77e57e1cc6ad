"""`repeat`: the same request, or the same clause inside different requests, in independent sessions.

Clauses are grouped in four ways, and one clause may be in several groups. Whether a group is a preference,
a routine or a topic is for reflection to say.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from dreaming.language import practices
from dreaming.language.clauses import Clause
from dreaming.language.stance import choices
from dreaming.language.terms import overlap, specific
from dreaming.language.vocabulary import cue
from dreaming.mining.evidence import History, signal
from dreaming.records.signals import Evidence, Signal, support

Mention = tuple[Evidence, Clause]
Group = tuple[str, list[Mention]]

ALIKE = 0.6  # The share of terms that two wordings of one request have in common.
TIED = 0.5  # The share of a qualifier's uses that must be in its situation, or it is a topic.
_TEMPLATE = 200  # Characters. Nobody types this much twice.


def _by_practice(mentions: Sequence[Mention]) -> Iterator[Group]:
    groups = defaultdict(list)
    for evidence, clause in mentions:
        if name := practices.practice_in(clause):
            groups[f"practice:{name}"].append((evidence, clause))
    yield from groups.items()


def _by_manner(mentions: Sequence[Mention]) -> Iterator[Group]:
    """A word that keeps saying how one step is to be done."""
    uses = defaultdict(list)
    qualified = defaultdict(list)
    for evidence, clause in mentions:
        for term in specific(clause.wanted):
            uses[term].append((evidence, clause))
        if clause.mood == "order" and (step := step_of(clause)):
            for term in practices.qualifiers(clause, step):
                qualified[step, term].append(evidence)
    for (step, term), evidence_of in sorted(qualified.items()):
        if support(evidence_of) < 2:
            continue
        members = [use for use in uses[term] if step_of(use[1]) == step]
        if support(item for item, _ in members) >= TIED * support(item for item, _ in uses[term]):
            yield f"manner:{step}:{term}", members


def _one_thing(term: str, uses: Sequence[Mention]) -> list[Mention]:
    """The most uses that can mean the same: "the old parser" and "the old API" do not, though both are old."""
    phrases = [(use, phrase) for use in uses if (phrase := practices.singled_out(use[1]).get(term))]
    counts = Counter(phrase for _, phrase in phrases)
    fullest = max(counts, key=lambda phrase: sum(count for other, count in counts.items() if other <= phrase))
    return [use for use, phrase in phrases if phrase <= fullest]


def _by_means(mentions: Sequence[Mention]) -> Iterator[Group]:
    """A thing that people keep saying to use, or not to."""
    uses = defaultdict(list)
    for evidence, clause in mentions:
        for term in clause.stance:
            uses[term].append((evidence, clause))
    for term in sorted({term for _, clause in mentions for term in practices.singled_out(clause)}):
        named = _one_thing(term, uses[term])
        # A curt correction names it too: "pnpm, not npm!"
        members = named + [
            use
            for use in uses[term]
            if use[0].correction and len(use[1].terms) <= 3 and term not in practices.singled_out(use[1])
        ]
        tied = support(item for item, _ in named) >= TIED * support(
            item for item, _ in uses[term.lstrip("!")] + uses[term]
        )
        if tied or any(term in choices(clause) for _, clause in named):
            yield f"means:{term}", members


def step_of(clause: Clause) -> str | None:
    """A clause that names no step takes its sentence's, unless it is a piece of work of its own."""
    own = practices.situation_in(clause.core)
    return own or (None if cue("task").match(clause.core) else practices.situation_in(clause.sentence))


def rarest(stance: frozenset[str], frequency: Callable[[str], int]) -> list[str]:
    """Two sets that are alike share one of their rarest terms, so only those need an index."""
    return sorted(stance, key=lambda term: (frequency(term), term))[: int(len(stance) * (1 - ALIKE)) + 1]


def _by_wording(mentions: Sequence[Mention]) -> Iterator[Group]:
    wordings = defaultdict(list)
    for evidence, clause in mentions:
        if clause.mood != "question" and len(clause.terms) > 1:
            wordings[clause.stance].append((evidence, clause))
    frequency = Counter(term for stance in wordings for term in stance)
    groups: dict[frozenset[str], list[Mention]] = {}
    leaders: defaultdict[str, list[frozenset[str]]] = defaultdict(list)
    for stance in sorted(wordings, key=lambda each: (-len(wordings[each]), len(each), sorted(each))):
        rare = rarest(stance, frequency.__getitem__)
        near = (leader for term in rare for leader in leaders[term] if same_request(stance, leader))
        if (leader := next(near, None)) is None:
            leader = stance
            for term in rare:
                leaders[term].append(stance)
        groups.setdefault(leader, []).extend(wordings[stance])
    for leader, members in groups.items():
        yield "wording:" + " ".join(sorted(leader)), members


def same_request(first: frozenset[str], second: frozenset[str]) -> bool:
    """One may say more than the other. If each names something that the other does not, they differ."""
    if overlap(first, second) < ALIKE:
        return False
    own, other = (specific(term.lstrip("!") for term in part) for part in (first - second, second - first))
    flipped = any(f"!{term}" in first ^ second for term in first ^ second)
    # Nor is a plain request the same as a qualified one.
    only_qualifier = (own or other) and not specific(term.lstrip("!") for term in first & second)
    return not (own and other) and not flipped and not only_qualifier


def _mentions(history: History) -> Iterator[Mention]:
    """Every clause, less those that a template or a resent prompt brings in again."""
    earlier: set[str] = set()
    for said in history.said:
        found = said.clauses
        if len(said.evidence.quote) >= _TEMPLATE:
            fresh = tuple(clause for clause in found if clause.text not in earlier)
            earlier.update(clause.text for clause in found)
            found = fresh if 2 * len(fresh) <= len(found) and (len(found) - len(fresh) >= 3 or not fresh) else found
        yield from ((said.evidence, clause) for clause in found)


def repeats(history: History) -> list[Signal]:
    mentions = list(_mentions(history))
    found = []
    for grouping in (_by_practice, _by_manner, _by_means, _by_wording):
        for subject, members in grouping(mentions):
            if support(item for item, _ in members) >= 2:
                best = {item.mark: replace(item, clause=clause.text) for item, clause in _orders_last(members)}
                found.append(signal("repeat", best.values(), subject))
    return sorted(found, key=lambda each: -each.sessions)


def _orders_last(members: list[Mention]) -> list[Mention]:
    return sorted(members, key=lambda member: member[1].mood == "order")
