"""After each project has been planned: the wishes that several projects share become lessons for all projects."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from dreaming.files import Draft
from dreaming.ledger import changes
from dreaming.ledger.database import transaction
from dreaming.pipeline.env import Env
from dreaming.pipeline.results import DreamResult
from dreaming.planning.drafting import with_diff, with_targets
from dreaming.planning.global_lessons import (
    Wish,
    could_hold_anywhere,
    global_proposal,
    says_the_same,
    shared_wishes,
    stands_for,
    with_identity_of,
)
from dreaming.planning.known import KnownMemories
from dreaming.planning.plan import discard
from dreaming.records.changes import REFUSED, Change, Proposal
from dreaming.records.lessons import Lesson, split_situation
from dreaming.records.signals import short_id
from dreaming.stores import user_level
from dreaming.stores.registry import open_store
from dreaming.text.compare import conflicts

_ID_LENGTH = 8
_OUTDATED = ("overtaken", "reversed", "target_gone")  # A change that was discarded so says nothing against the wish.


def join_projects(env: Env, run_id: str, results: Sequence[DreamResult]) -> list[DreamResult]:
    """Return the results with a lesson for all projects in the place of each wish that several of them share.

    A run on one project proposes no such lesson. It only keeps up those that are open.
    """
    if env.project and not any(proposal.change.projects for proposal in changes.open_proposals(env.db, None)):
        return list(results)
    joining = _Joining(env, run_id, results)
    joining.propose_for_shared_wishes()
    joining.review_other_open_lessons()
    joining.take_out_separate_lessons()
    if not env.dry_run:
        joining.save()
    return [joining.revised(result) for result in results]


class _Joining:
    """The lessons for all projects, in the making. `join_projects` takes it through its steps."""

    def __init__(self, env: Env, run_id: str, results: Sequence[DreamResult]) -> None:
        self._env = env
        self._run_id = run_id
        self._results = [result for result in results if result.memory]
        self._past = changes.proposals(env.db, None)
        self._earlier_global = [proposal for proposal in self._past if proposal.change.projects]
        self._wishes: list[Wish] = []
        for result in self._results:
            self._wishes += self._wishes_of(result)

        self._updated: dict[str, Proposal] = {}  # By id, each proposal that is new or has changed.
        self._dropped_ids: set[str] = set()  # Of separate lessons that this run proposed, and nobody has seen.

    def propose_for_shared_wishes(self) -> None:
        """Propose a lesson for each wish that several projects share, or bring its open proposal up to date."""
        for group in shared_wishes(self._wishes):
            proposal = global_proposal(group)
            earlier = [old for old in self._earlier_global if stands_for(old.change, proposal.change)]
            if self._objection(proposal.change) or self._is_spoken_for(proposal.change):
                continue
            still_open = [old for old in earlier if old.change.is_open]
            if still_open:
                self._draft(with_identity_of(still_open[0], proposal))
            elif not any(_settles(old.change, proposal.change) for old in earlier):
                self._draft(self._as_new(proposal, earlier))

    def review_other_open_lessons(self) -> None:
        """Keep or discard each open lesson for all projects that this run has not brought up to date."""
        now = self._env.now
        for proposal in self._earlier_global:
            change = proposal.change
            if not change.is_open or change.id in self._updated:
                continue
            objection = self._objection(change)
            if objection:
                self._updated[change.id] = discard(proposal, "reversed", objection, now)
            elif not all(map(KnownMemories([]).still_has, change.retires)):
                reason = "A note that it would replace has changed, or is gone."
                self._updated[change.id] = discard(proposal, "target_gone", reason, now)
            elif self._is_written_already(change):
                self._updated[change.id] = discard(proposal, "overtaken", "Every project loads it by now.", now)
            else:
                self._draft(proposal)

    def take_out_separate_lessons(self) -> None:
        """Take out each project's own proposal for a wish that an open lesson for all projects stands for."""
        open_global = [proposal.change for proposal in self._updated.values() if proposal.change.is_open]
        for wish in self._wishes:
            change = wish.proposal.change
            covering = [
                other for other in open_global if change.project in other.projects and stands_for(other, change)
            ]
            if wish.written_as or not covering:
                continue
            if change.run == self._run_id:
                self._dropped_ids.add(change.id)
            else:
                reason = f"{covering[0].id} proposes it for all projects."
                self._updated[change.id] = discard(wish.proposal, "overtaken", reason, self._env.now)
            if self._env.project and covering[0].project != change.project:
                self._env.diagnostics.warn(
                    f'"{change.text}" is not proposed for this project, because {covering[0].id} proposes it for '
                    'all projects. Decide on that with "dreaming review --all-projects".'
                )

    def save(self) -> None:
        """Write the outcome to the ledger, and to this run's entries in the log."""
        db = self._env.db
        with transaction(db):
            changes.save(db, self._updated.values())
            if self._dropped_ids:
                changes.forget(db, before="", ids=self._dropped_ids)
            for proposal in self._updated.values():
                if proposal.change.run == self._run_id:
                    changes.add_to_entry(db, self._run_id, proposal.change)

    def revised(self, result: DreamResult) -> DreamResult:
        """Return a project's result with its changes as they now stand."""
        if result.memory is None:
            return result
        listed = {}
        for proposal in self._updated.values():
            if proposal.project_key == result.memory.project.key:
                listed[proposal.change.id] = proposal
        for proposal in result.proposals:
            if proposal.change.id not in self._dropped_ids:
                listed.setdefault(proposal.change.id, proposal)
        return replace(result, proposals=list(listed.values()))

    def _wishes_of(self, result: DreamResult) -> Iterator[Wish]:
        """Yield the project's lessons, open or written, that could hold in any project."""
        memory = result.memory
        assert memory
        scope = user_level.global_scope(memory)
        stores = (memory.destination.name,) if scope else tuple(user_level.user_files(memory))
        if not stores:
            return
        for proposal in result.proposals:
            change = proposal.change
            is_untouched = not proposal.edited and not change.deepen
            if change.is_open and is_untouched and could_hold_anywhere(change):
                yield Wish(proposal=proposal, written_as=None, stores=stores, scope=scope)

        in_view = {(entry.store, entry.id): entry for entry in memory.in_view}
        for proposal in self._past:
            change = proposal.change
            if proposal.project_key != memory.project.key or change.status != "applied":
                continue
            written = in_view.get((change.store, change.memory_id)) if could_hold_anywhere(change) else None
            if written is None or user_level.is_loaded_elsewhere(memory, written.store, written.scope):
                continue
            # A note to which a person has added is no longer just this wish.
            if says_the_same(written.gist or written.summary, change.text):
                yield Wish(proposal=proposal, written_as=written, stores=stores, scope=scope)

    def _objection(self, change: Change) -> str:
        """Return a sentence on what shows that the wish does not hold in every project, or "" if nothing does."""
        wish = _as_lesson(change)
        for proposal in self._past:
            other = proposal.change
            if other.status in REFUSED and could_hold_anywhere(other) and says_the_same(other.text, change.text):
                return f"It was turned down in {other.project}."
        for result in self._results:
            assert result.memory
            root = result.memory.project.root
            for lesson in result.lessons.lessons:
                if lesson.withdrawn and says_the_same(lesson.text, change.text):
                    return f"It was taken back in {root}."
                if not lesson.withdrawn and conflicts(wish.do, lesson.do):
                    return f"A wish in {root} goes against it: {lesson.text}"
            rival = KnownMemories(result.memory.in_view).contradicting(wish)
            if rival:
                return f"{rival.place} of {root} goes against it."
        return ""

    def _is_written_already(self, change: Change) -> bool:
        contents = open_store(change.store).load(Draft())
        memories = [memory for memory in contents.memories if memory.scope == change.scope]
        return KnownMemories(memories).stating(_as_lesson(change)) is not None

    def _is_spoken_for(self, change: Change) -> bool:
        """Return whether the wish is at the global level already, or another change needs a note that it replaces."""
        for result in self._results:
            for other in result.changes:
                if other.is_open and set(other.rests_on) & set(change.retires):
                    return True
        return self._is_written_already(change)

    def _as_new(self, proposal: Proposal, earlier: Sequence[Proposal]) -> Proposal:
        change = proposal.change
        digest = short_id(proposal.key, *change.projects, *(old.change.id for old in earlier))
        change = replace(change, id=digest[:_ID_LENGTH], run=self._run_id, proposed_at=self._env.now)
        return replace(proposal, change=change)

    def _draft(self, proposal: Proposal) -> None:
        taken_ids: list[str] = []
        for other in self._updated.values():
            taken_ids += other.change.targets
        drafted, problem = with_diff(replace(proposal, change=with_targets(proposal.change, taken_ids)), Draft())
        if problem:
            self._env.diagnostics.warn(f"Cannot be applied yet: {problem}")
        self._updated[drafted.change.id] = drafted


def _settles(earlier: Change, change: Change) -> bool:
    """Return whether what became of an earlier lesson for all projects rules out proposing the same again."""
    if earlier.status != "discarded":
        return True
    has_new_projects = not set(change.projects) <= set(earlier.projects)
    return earlier.code not in _OUTDATED and not has_new_projects


def _as_lesson(change: Change) -> Lesson:
    when, do = split_situation(change.text)
    return Lesson("", change.title, when, do, because="", evidence=(), score=0, type=change.type)
