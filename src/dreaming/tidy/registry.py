"""The list of all the passes, and running them. A new pass is one function, and one line here."""

from collections.abc import Callable, Iterator
from typing import get_args

from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.records.findings import Diagnosis, FindingKind, PassReport
from dreaming.text.display import count
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.passes import (
    budget,
    contradictions,
    dead_references,
    defects,
    descriptors,
    diverged_files,
    duplicates,
    essentials,
    hazards,
    index,
    listed_files,
    mirror,
    not_loaded,
    overlaps,
    patterns,
    placement,
    promotion,
    pruning,
    review,
    skills,
    stale_status,
    store_feedback,
    stranded_links,
    voice,
)

# What archives comes first, and then what merges, so that no later pass moves or sums up a memory that will be gone.
PASSES: dict[str, Callable[[TidyContext], Iterator[Diagnosis]]] = {
    "verdicts": store_feedback.verdicts,
    "pruning": pruning.pruning,
    "overlaps": overlaps.overlaps,
    "duplicates": duplicates.duplicates,
    "review": review.review,
    "contradictions": contradictions.contradictions,
    "dead references": dead_references.dead_references,
    "listed files": listed_files.listed_files,
    "placement": placement.placement,
    "promotion": promotion.promotion,
    "revisions": review.revisions,
    "references": stranded_links.stranded_links,
    "descriptors": descriptors.descriptors,
    "mirror": mirror.mirror,
    "status": stale_status.stale_status,
    "loading": not_loaded.not_loaded,
    "index": index.index,
    "formats": defects.defects,
    "agents' files": diverged_files.diverged_files,
    "voice": voice.voice,
    "secrets": hazards.secrets,
    "injections": hazards.injections,
    "budget": budget.budget,
    "shared vault": hazards.shared_vault,
    "patterns": patterns.patterns,
    "essentials": essentials.essentials,
    "skills": skills.skill_gaps,
}

_KINDS_GRAVEST_FIRST = get_args(FindingKind)


def run_passes(context: TidyContext) -> tuple[list[Diagnosis], list[PassReport]]:
    """Run every pass. Return the diagnoses, the gravest first, and a report of how each pass went."""
    diagnoses = []
    reports = []
    for name, run_pass in PASSES.items():
        questions_before = len(context.questions)
        try:
            for diagnosis in run_pass(context):
                diagnoses.append(diagnosis)
                # At once, so that the rest of this pass allows for the fix too.
                if diagnosis.fix and diagnosis.fix.action:
                    context.record_fix(diagnosis.fix.action)
        except NothingToDoError as reason:
            reports.append(PassReport(name, "nothing to do", str(reason)))
        except DreamingError as error:
            reports.append(PassReport(name, "could not run", str(error)))
        else:
            reports.append(_report_of_a_finished_pass(context, name, len(context.questions) - questions_before))
    distinct = map(_mark_fixable, _drop_repeats(diagnoses))
    return sorted(distinct, key=_gravest_first), reports


def _report_of_a_finished_pass(context: TidyContext, name: str, open_questions: int) -> PassReport:
    if open_questions:
        return PassReport(name, "needs a model", f"No model has answered {count(open_questions, 'question')}.")
    return PassReport(name, "ran", context.pass_details.get(name, ""))


def _drop_repeats(diagnoses: list[Diagnosis]) -> list[Diagnosis]:
    first_by_key: dict[tuple[str, str, int], Diagnosis] = {}
    for diagnosis in diagnoses:
        finding = diagnosis.finding
        first_by_key.setdefault((finding.id, finding.path, finding.line), diagnosis)
    return list(first_by_key.values())


def _mark_fixable(diagnosis: Diagnosis) -> Diagnosis:
    finding = replace(diagnosis.finding, fixable=diagnosis.fix is not None)
    return replace(diagnosis, finding=finding)


def _gravest_first(diagnosis: Diagnosis) -> tuple[int, str, int]:
    finding = diagnosis.finding
    return _KINDS_GRAVEST_FIRST.index(finding.kind), finding.path, finding.line
