"""All the passes. A new one is one function, and one line here."""

from collections.abc import Callable, Iterator
from typing import get_args

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.records.findings import Diagnosis, FindingKind, PassReport
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.passes import (
    contradictions,
    dead_references,
    descriptors,
    diverged_files,
    duplicates,
    essentials,
    hazards,
    index,
    levels,
    mirror,
    overlaps,
    patterns,
    placement,
    pruning,
    skills,
    stale_status,
    store_feedback,
    voice,
)

# What goes comes first, and then what merges, so that no later pass moves or sums up a memory that will not be there.
PASSES: dict[str, Callable[[TidyContext], Iterator[Diagnosis]]] = {
    "verdicts": store_feedback.verdicts,
    "pruning": pruning.pruning,
    "overlaps": overlaps.overlaps,
    "duplicates": duplicates.duplicates,
    "contradictions": contradictions.contradictions,
    "dead references": dead_references.dead_references,
    "placement": placement.placement,
    "references": levels.references,
    "descriptors": descriptors.descriptors,
    "mirror": mirror.mirror,
    "status": stale_status.stale_status,
    "index": index.index,
    "formats": index.formats,
    "agents' files": diverged_files.agents_drift,
    "voice": voice.voice,
    "secrets": hazards.secrets,
    "injections": hazards.injections,
    "budget": hazards.budget,
    "shared vault": hazards.shared_vault,
    "patterns": patterns.patterns,
    "essentials": essentials.essentials,
    "skills": skills.skill_gaps,
}


def inspect(survey: TidyContext) -> tuple[list[Diagnosis], list[PassReport]]:
    """The gravest first."""
    found: dict[tuple[str, str, int], Diagnosis] = {}
    reports = []
    for name, look in PASSES.items():
        try:
            for issue in look(survey):
                finding = replace(issue.finding, fixable=issue.fix is not None)
                found.setdefault((finding.id, finding.path, finding.line), replace(issue, finding=finding))
                if issue.fix and issue.fix.action:
                    survey.expect(issue.fix.action)
            reports.append(PassReport(name, "ran", survey.notes.get(name, "")))
        except NothingToDoError as reason:
            reports.append(PassReport(name, "nothing to do", str(reason)))
        except DreamingError as error:
            reports.append(PassReport(name, "could not run", str(error)))
    order = get_args(FindingKind)
    return sorted(
        found.values(), key=lambda each: (order.index(each.finding.kind), each.finding.path, each.finding.line)
    ), reports
