"""Counting what happened to changes in a stretch of time."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from dreaming.records.changes import Change
from dreaming.records.health import Section, Tally
from dreaming.records.trail import Decision

_STATUS_ORDER = ("applied", "dwelling", "pending", "undone", "rejected", "discarded")


def sections(changes: Sequence[Change]) -> tuple[Section, ...]:
    """Return a section of a report for each project, with its changes in the order of their status."""
    changes_by_project = defaultdict(list)
    for change in sorted(changes, key=lambda change: _STATUS_ORDER.index(change.status)):
        changes_by_project[change.project].append(change)

    project_sections = []
    for project in sorted(changes_by_project):
        project_changes = changes_by_project[project]
        net_tokens = sum(change.tokens for change in project_changes if change.status == "applied")
        project_sections.append(Section(project, tuple(project_changes), net_tokens))
    return tuple(project_sections)


def tally(proposed: Sequence[Change], decided: Sequence[Change], dwelling: int, recalled: int) -> Tally:
    """Return the counts for the changes that were proposed, and those that were decided, in that time."""
    count_by_status: Counter[str] = Counter()
    unattended = 0
    for change in decided:
        is_applied = change.status == "applied"
        if is_applied and change.batch:
            unattended += 1
        if not (is_applied and change.report):  # To apply a report only marks it as read.
            count_by_status[change.status] += 1
    return Tally(
        captured=len(proposed),
        recalled=recalled,
        applied=count_by_status["applied"],
        unattended=unattended,
        undone=count_by_status["undone"],
        rejected=count_by_status["rejected"],
        discarded=count_by_status["discarded"],
        dwelling=dwelling,
    )


def discards(decided: Sequence[Change]) -> dict[str, int]:
    """Return how many changes were discarded for each reason, the commonest first."""
    codes = [change.code or "overtaken" for change in decided if change.status == "discarded"]
    return dict(Counter(codes).most_common())


def shadow(decisions: Sequence[Decision]) -> dict[str, int]:
    """Return how often shadow mode would have done each thing, by its latest decision on each change."""
    latest_by_change = {decision.change: decision for decision in decisions if decision.shadow}
    codes = [decision.code or "integrate" for decision in latest_by_change.values()]
    return dict(Counter(codes).most_common())
