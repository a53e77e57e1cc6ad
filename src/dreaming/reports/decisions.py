"""Shows what the policy of `auto` mode decided about each change, in a terminal."""

from collections.abc import Iterator, Mapping, Sequence

from click import style
from msgspec.structs import asdict

from dreaming.records.changes import Change
from dreaming.records.trail import Decision, Score
from dreaming.reports.changes import gist
from dreaming.reports.formatting import as_words, wrap
from dreaming.text.display import count


def decision_lines(changes: Sequence[Change], decisions: Sequence[Decision]) -> Iterator[str]:
    """Yield each decision, with the change that it is about, its reason and its score."""
    changes_by_id = {change.id: change for change in changes}
    for decision in decisions:
        heading = f"{style(decision.change, fg='yellow')}  {describe_outcome(decision)}"
        if decision.code and decision.outcome != "wait":
            heading += f" · {decision.code}"
        yield heading
        yield style(wrap(gist(changes_by_id[decision.change]), max_lines=2), bold=True)
        if decision.detail:
            yield wrap(decision.detail)
        if decision.score:
            yield wrap(_describe_score(decision.score))
        yield ""


def describe_outcome(decision: Decision) -> str:
    """Return what the policy does as a verb, such as "write" or "wait for a person"."""
    if decision.outcome == "wait":
        return "wait for a person"
    if decision.outcome == "dwell":
        return "write after a wait"
    return decision.outcome


def describe_shadow_outcomes(outcomes: Mapping[str, int]) -> str:
    """Return what auto mode would have done. Each key is "integrate", or the code of a reason to hold a change back."""
    phrases = []
    for outcome, number in outcomes.items():
        if outcome == "integrate":
            phrases.append(f"{number} would be written")
        else:
            phrases.append(f"{number} would be held back ({as_words(outcome)})")
    return ", ".join(phrases)


def _describe_score(score: Score) -> str:
    terms = ", ".join(f"{name} {value:.2f}" for name, value in asdict(score.terms).items())
    origin = count(score.sessions, "session")
    if score.corrected:
        origin += ", as a correction"
    result = f"{score.total:.2f} ({score.refusal or 'passes'})"
    return f"Its score is {result}: {terms}; {origin}. The score counts only with [auto.eligibility] switched on."
