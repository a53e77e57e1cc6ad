"""What a dream gives for one project, and how the dreams of one run add up to a `Run`."""

from collections.abc import Sequence

from msgspec import Struct

from dreaming.pipeline.env import Env
from dreaming.pipeline.measure import Measured, tally
from dreaming.pipeline.tidy import TidyResult
from dreaming.planning import safety
from dreaming.records.calls import Estimate, Request
from dreaming.records.changes import Change, Proposal, Run
from dreaming.records.findings import Finding, PassReport, pass_warnings
from dreaming.records.lessons import ReflectionResult, Skipped
from dreaming.records.routines import RoutineUse
from dreaming.records.signals import Recurring
from dreaming.records.trail import Anomaly
from dreaming.records.verdicts import Verdict
from dreaming.stores.project import ProjectMemory


class DreamResult(Struct, frozen=True, kw_only=True):
    """One project's part of a run. The stages that did not happen have their defaults."""

    sessions: int
    memory: ProjectMemory | None = None  # None if the project was left out.
    lessons: ReflectionResult = ReflectionResult(())
    findings: TidyResult = TidyResult()
    verdicts: Measured = Measured()
    proposals: Sequence[Proposal] = ()  # Open or just discarded, best first.
    skipped: Sequence[Skipped] = ()
    recurring: Sequence[Recurring] = ()  # Less what has become a lesson.
    routine_uses: Sequence[RoutineUse] = ()

    @property
    def changes(self) -> list[Change]:
        """The change of each proposal."""
        return [proposal.change for proposal in self.proposals]


def summarize(env: Env, run_id: str, results: Sequence[DreamResult]) -> Run:
    """Return the run that these dreams make together, with every warning so far."""
    changes: list[Change] = []
    skipped: list[Skipped] = []
    recurring: list[Recurring] = []
    routine_uses: list[RoutineUse] = []
    findings: list[Finding] = []
    passes: list[PassReport] = []
    verdicts: list[Verdict] = []
    spikes: list[Anomaly] = []
    requests: list[Request] = []
    unread: list[str] = []
    estimate = Estimate()
    for result in results:
        changes += result.changes
        skipped += result.skipped
        recurring += result.recurring
        routine_uses += result.routine_uses
        findings += result.findings.findings
        passes += result.findings.passes
        verdicts += result.verdicts.verdicts
        requests += result.lessons.requests
        estimate += result.lessons.estimate
        if result.verdicts.spike:
            spikes.append(result.verdicts.spike)
        if result.memory:
            unread += result.memory.unread

    skipped = list(dict.fromkeys(skipped))
    open_changes = [change for change in changes if change.is_open]
    _warn(env, spikes, passes, open_changes)
    refusals = [f'Refused "{item.title}": {item.reason}.' for item in skipped if item.status == "refused"]
    return Run(
        run=run_id,
        sessions=sum(result.sessions for result in results),
        warnings=(*env.diagnostics.warnings, *refusals),
        changes=tuple(changes),
        new=len([change for change in changes if change.run == run_id]),
        net_tokens=sum(change.tokens for change in open_changes),
        set_aside=tuple(skipped),
        findings=tuple(findings),
        passes=tuple(passes),
        estimate=estimate,
        dry_run=env.dry_run,
        requests=tuple(requests),
        incomplete=tuple(unread),
        verdicts=tally(verdicts),
        spikes=tuple(spikes),
        recurring=tuple(recurring),
        routines=tuple(routine_uses),
    )


def _warn(env: Env, spikes: Sequence[Anomaly], passes: Sequence[PassReport], open_changes: Sequence[Change]) -> None:
    for spike in spikes:
        env.diagnostics.warn(
            f'Rules were broken more often after the last changes. {spike.detail} See "dreaming measure".'
        )
    env.diagnostics.warn_all(pass_warnings(passes))
    too_much = safety.mass_archive_warning(open_changes)
    if too_much:
        env.diagnostics.warn(f'{too_much} "apply --all" will take it only with --allow-mass-archive.')
