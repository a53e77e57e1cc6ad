"""Bringing a project's proposed skills into line with its routines."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from dreaming.agents.registry import AGENTS
from dreaming.files import Draft
from dreaming.planning.drafting import unused_change_id, with_diff
from dreaming.planning.plan import RunInfo, discard
from dreaming.records.changes import REFUSED, Change, Proposal
from dreaming.records.lessons import Skipped
from dreaming.records.routines import Routine, Routines, RoutineUse, SkillFiles
from dreaming.records.signals import last_said, mostly_shared, support
from dreaming.routines.use import use_of
from dreaming.stores import skill_files
from dreaming.stores.editing.names import free_name
from dreaming.stores.inventory import Skill
from dreaming.text.display import listing
from dreaming.text.similarity import content_terms
from dreaming.text.terms import overlap

_MAX_OPEN = 6  # Proposed skills that wait for a decision at one time.
_SAME_TEXT = 0.6  # The share of terms that two wordings of a routine have in common.
_MIN_COVERED = 0.6  # The share of a routine's terms that an existing skill for it has.
_SKILL_OPENING = 2000  # Characters of an existing skill that are searched for those terms.


class RoutinePlan(Struct, frozen=True):
    """What a run proposes, and has to say, about one project's routines."""

    proposals: tuple[Proposal, ...] = ()  # Open, or just discarded.
    skipped: tuple[Skipped, ...] = ()
    uses: tuple[RoutineUse, ...] = ()


def plan_routines(
    routines: Routines, past: Sequence[Proposal], skills: Sequence[Skill], agents: Sequence[str], run: RunInfo
) -> RoutinePlan:
    """Return a proposal for each routine that needs a skill. `past` is every skill that was ever proposed here."""
    planner = _Planner(past, skills, {start.name for start in routines.starts}, agents, run)
    for routine in sorted(routines.found, key=lambda routine: -support(routine.evidence)):
        planner.consider(routine)

    uses = []
    for proposal in past:
        change = proposal.change
        assert change.skill
        if change.is_open and change.id not in planner.proposals:
            planner.proposals[change.id] = proposal  # That a run looked at less is no reason to discard it.
        if change.status == "applied" and any(skill.name == change.skill.name for skill in skills):
            uses.append(use_of(change, planner.routine_by_change.get(change.id), routines.starts))
    return RoutinePlan(tuple(planner.proposals.values()), tuple(planner.skipped), tuple(uses))


class _Planner:
    """The proposals for routines, in the making."""

    def __init__(
        self, past: Sequence[Proposal], skills: Sequence[Skill], started: set[str], agents: Sequence[str], run: RunInfo
    ) -> None:
        self._past = past
        self._skills = skills
        self._started = started  # The names of the skills that were started in this project's sessions.
        self._agents = agents
        self._run = run
        self.proposals: dict[str, Proposal] = {}  # By id.
        self.skipped: list[Skipped] = []
        self.routine_by_change: dict[str, Routine] = {}

    def consider(self, routine: Routine) -> None:
        """Propose a skill for a routine, refresh its open proposal, or note why there is none."""
        earlier = self._earlier_proposals(routine)
        for proposal in earlier:
            self.routine_by_change[proposal.change.id] = routine
        if any(self._is_settled(proposal.change, routine) for proposal in earlier):
            return

        still_open = next((proposal for proposal in earlier if proposal.change.is_open), None)
        skill = self._existing_skill(routine)
        if skill:
            command = skill_files.command_for(skill.name, self._agents)
            self._skip(routine, "known", f"{command} does this already ({skill.path})")
            if still_open:
                reason = f"{skill.path} does this by now."
                self.proposals[still_open.change.id] = discard(still_open, "overtaken", reason, self._run.now)
        elif routine.author and routine.known in self._started:
            command = skill_files.command_for(routine.known, self._agents)
            self._skip(routine, "known", f"{command}, which you have used here, does this already")
        elif routine.known and not routine.author:
            self._skip(routine, "known", f"it only starts the skill {routine.known}")
        elif not routine.text:
            self._skip(routine, "waiting", "its whole text is not on record. Save the prompt as a skill by hand")
        elif not still_open and len(self._open_ids()) >= _MAX_OPEN:
            self._skip(routine, "waiting", "it comes once you have decided on the open routines")
        else:
            self._propose(routine, still_open)

    def _earlier_proposals(self, routine: Routine) -> list[Proposal]:
        """Return the proposals that were made for this routine, by their evidence or their words."""
        earlier = []
        for proposal in self._past:
            change = proposal.change
            has_its_words = overlap(content_terms(change.text), content_terms(routine.text)) >= _SAME_TEXT
            is_spoken_for = change.is_open and change.id in self.routine_by_change
            if not is_spoken_for and (has_its_words or mostly_shared(change.evidence, routine.evidence)):
                earlier.append(proposal)
        return earlier

    def _is_settled(self, change: Change, routine: Routine) -> bool:
        """Return whether an earlier change rules out proposing the routine again."""
        if change.status in (*REFUSED, "applied"):
            return True
        has_lapsed = change.code == "backlog_closed" or (change.code == "needs_a_person" and self._run.unattended)
        return has_lapsed and last_said(routine.evidence) <= last_said(change.evidence)

    def _existing_skill(self, routine: Routine) -> Skill | None:
        """Return the skill that a model named, or that has most of the routine's words and is described by some."""
        terms = content_terms(routine.text)
        for skill in self._skills:
            if skill.name == routine.known:
                return skill
            if routine.author or not terms:
                continue
            heading = content_terms(f"{skill.name} {skill.description}")
            shared = terms & (heading | content_terms(skill.text[:_SKILL_OPENING]))
            if len(shared) >= _MIN_COVERED * len(terms) and len(terms & heading) > 1:
                return skill
        return None

    def _propose(self, routine: Routine, old: Proposal | None) -> None:
        if old and old.change.skill and (old.edited or (old.change.author and not routine.author)):
            # A person's or a model's wording is better than ours.
            routine = replace(
                routine,
                name=old.change.skill.name,
                text=old.change.text,
                description=old.change.summary,
                argument_hint=old.change.skill.argument_hint,
                author=old.change.author,
            )
        change = self._new_change(routine, old)
        if old:
            change = replace(change, id=old.change.id, run=old.change.run, proposed_at=old.change.proposed_at)
        key = old.key if old else f"routine:{routine.evidence[0].mark}"
        proposal = Proposal(change, self._run.project.key, key, score=0, edited=bool(old and old.edited))

        proposal, problem = with_diff(replace(proposal, score=round(1 - 1 / change.sessions, 3) / 10), Draft())
        if problem:
            self._skip(routine, "waiting", problem.rstrip("."))
        else:
            self.proposals[change.id] = proposal

    def _new_change(self, routine: Routine, old: Proposal | None) -> Change:
        taken = self._taken_names(old)
        name = free_name(routine.name, lambda name: name in taken)
        folders = skill_files.folders_for(self._agents)
        sessions = support(routine.evidence)
        command = skill_files.command_for(name, self._agents)
        reason = f"Typed in {sessions} sessions. As a skill in {listing(folders)}, you would start it with {command}."
        if name != routine.name:
            reason += f" The name {routine.name} is taken by {taken[routine.name]}."

        id_parts = [self._run.project.key, "routine", routine.name, routine.evidence[0].mark]
        return Change(
            id=unused_change_id(id_parts, self._past),
            op="add",
            status="pending",
            store=f"instructions:{Path(self._run.project.root, folders[0], name, skill_files.SKILL_FILE)}",
            targets=(name,),
            text=routine.text,
            reason=reason,
            sessions=sessions,
            evidence=routine.evidence,
            title=name,
            summary=routine.description,
            by_hand=True,
            run=self._run.run,
            project=self._run.project.root,
            proposed_at=self._run.now,
            author=routine.author,
            kind="routine",
            skill=SkillFiles(name, folders, command, routine.argument_hint),
        )

    def _taken_names(self, own: Proposal | None) -> dict[str, str]:
        """Return, for each name that a new skill cannot have, what has that name."""
        taken: dict[str, str] = {}
        for agent in AGENTS.values():
            if agent.name in self._agents:
                taken |= dict.fromkeys(agent.built_in_commands.split(), f"a command of {agent.title}")
        latest = {proposal.change.id: proposal for proposal in self._past} | self.proposals
        for proposal in latest.values():
            if proposal.change.is_open and proposal is not own:
                taken[proposal.change.title] = f"the change {proposal.change.id}"
        return taken | {skill.name: skill.path for skill in self._skills}

    def _open_ids(self) -> set[str]:
        return {proposal.change.id for proposal in (*self._past, *self.proposals.values()) if proposal.change.is_open}

    def _skip(self, routine: Routine, status: Literal["known", "waiting"], reason: str) -> None:
        sessions = support(routine.evidence)
        reason = f"this routine was typed in {sessions} sessions, but {reason}"
        self.skipped.append(Skipped(routine.description, status, reason, routine.text, sessions, routine.evidence))
