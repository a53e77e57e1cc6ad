"""An index of what was said, so that new sessions can be mined with only the old messages that they bear on."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from msgspec import Struct

from dreaming.language import practices
from dreaming.language.clauses import Clause, clauses
from dreaming.language.terms import specific
from dreaming.language.vocabulary import has
from dreaming.mining import repeat
from dreaming.mining.evidence import Said
from dreaming.records.signals import Evidence


class Index(Struct, frozen=True):
    messages: list[Evidence]
    stances: list[tuple[int, tuple[str, ...]]]  # Of each clause, after its message.
    by_term: dict[str, list[int]]  # The clauses that have it.
    by_subject: dict[str, list[int]]  # The messages that ask for a practice, a manner or a means.


def _subjects(clause: Clause) -> Iterator[str]:
    if name := practices.practice_in(clause):
        yield f"practice:{name}"
    if clause.mood == "order" and (step := repeat.step_of(clause)):
        yield from (f"manner:{step}:{term}" for term in practices.qualifiers(clause, step))
    yield from (f"means:{term}" for term in practices.singled_out(clause))


def index(said: Sequence[Said]) -> Index:
    stances, by_term, by_subject = list[tuple[int, tuple[str, ...]]](), defaultdict(list), defaultdict(list)
    for at, clause in ((at, clause) for at, each in enumerate(said) for clause in each.clauses):
        for term in clause.stance:
            by_term[term].append(len(stances))
        for subject in _subjects(clause):
            by_subject[subject].append(at)
        stances.append((at, tuple(clause.stance)))
    return Index([each.evidence for each in said], stances, dict(by_term), dict(by_subject))


def _bearing_on(clause: Clause, corrects: bool, old: Index) -> Iterator[int]:
    """Each group that the clause could join, whole, and all the uses of a term that such a group is weighed against."""
    own, step = set(_subjects(clause)), repeat.step_of(clause)
    joins = {f"manner:{step}:{term}" for term in specific(clause.wanted)}
    joins |= {f"means:{term}" for term in clause.stance if corrects and len(clause.terms) <= 3}
    for subject in own | (joins & old.by_subject.keys()):
        if subject.startswith("practice:"):
            yield from old.by_subject.get(subject, ())
        else:
            term = subject.rpartition(":")[2]
            yield from (old.stances[at][0] for each in {term, term.lstrip("!")} for at in old.by_term.get(each, ()))
    # A request made only of everyday words is routine, however often it was typed.
    if (
        clause.mood != "question"
        and len(clause.terms) > 1
        and (specific(clause.terms) or has("manner", clause.core) or has("lasting", clause.sentence))
    ):
        for term in repeat.rarest(clause.stance, lambda term: len(old.by_term.get(term, ()))):
            near = (old.stances[at] for at in old.by_term.get(term, ()))
            yield from (at for at, stance in near if repeat.same_request(clause.stance, frozenset(stance)))


def related(said: Sequence[Said], old: Index, without: Collection[str]) -> list[Said]:
    """Oldest first. `without` are the sessions that have been loaded again."""
    found = {
        at for each in said for clause in each.clauses for at in _bearing_on(clause, each.evidence.correction, old)
    }
    messages = (old.messages[at] for at in sorted(found))
    return [Said(each, clauses(each.quote)) for each in messages if each.session not in without]
