"""`dreaming slim` for one project: from its instruction files and its history to changes in the ledger."""

from collections.abc import Sequence

from msgspec.structs import replace

from dreaming.files import Draft
from dreaming.ledger import changes, mining_cache
from dreaming.ledger.database import transaction
from dreaming.pipeline import moves, unchanged
from dreaming.pipeline.env import Env
from dreaming.pipeline.ingest.sources import list_files
from dreaming.pipeline.load import load
from dreaming.pipeline.read import read, transcript_sets
from dreaming.planning.drafting import is_still_drafted, unused_change_id, with_diff
from dreaming.planning.plan import discard
from dreaming.records.changes import REFUSED, Change, Proposal, Run
from dreaming.records.events import Project
from dreaming.records.lessons import Skipped
from dreaming.records.signals import short_id
from dreaming.records.slimming import LoadedFile
from dreaming.repository.checkout import Repository
from dreaming.slimming import copies, local
from dreaming.slimming.changes import Surroundings, change_for, change_for_copy
from dreaming.slimming.footprints import Footprints, footprints_of
from dreaming.slimming.places import Places
from dreaming.slimming.sources import Source, find_sources
from dreaming.slimming.suggestions import Suggestion
from dreaming.stores.project import ProjectMemory

_MAX_CHANGES = 12  # Unless a size is asked for.
_MIN_SECTION = 150  # Tokens. A smaller section is not worth a change, unless a size is asked for.
_MIN_SECTION_FOR_A_SIZE = 70
_MIN_SAVING = 30  # Tokens, after the line that stays behind.
_FOOTPRINTS_PAGE = "footprints"


def slim(env: Env, run_id: str, project: Project, to_tokens: int | None) -> Run:
    """Bring the project's open changes of `slim` up to date, and return them as a run."""
    footprints = _read_footprints(env, project)
    memory = load(env, project)
    repository = Repository(memory.location.root)
    warnings: list[str] = []
    all_sources = find_sources(memory, warnings)
    env.diagnostics.warn_all(warnings)

    slimming = _Slimming(
        env, run_id, memory, Surroundings(repository, footprints, Places(memory.location, repository), env.now)
    )
    sources = slimming.join_copies(all_sources)
    run = Run(run_id, footprints.sessions, warnings=(), changes=(), new=0, net_tokens=0, dry_run=env.dry_run)

    suggestions_by_name: dict[str, list[Suggestion]] = {}
    is_over = to_tokens is None or _heaviest(sources, {}) > to_tokens
    if is_over and env.settings.model != "local":
        from dreaming.pipeline.llm.slim_step import SlimStep

        step = SlimStep(env, run_id, memory, repository, sources, to_tokens)
        if env.dry_run and step.requests:
            return replace(step.report_on(run), requests=tuple(step.requests), warnings=env.diagnostics.messages())
        suggestions_by_name, notes = step.carry_out()
        slimming.notes += notes
        run = step.report_on(run)

    min_tokens = _MIN_SECTION if to_tokens is None else _MIN_SECTION_FOR_A_SIZE
    for source in sources:
        if source.name not in suggestions_by_name:
            suggestions_by_name[source.name] = local.suggest(source, repository, footprints, min_tokens)
    slimming.cut_sections(sources, suggestions_by_name, to_tokens)
    return slimming.finish(run, sources, incomplete=(*memory.unread, *warnings))


class _Slimming:
    """The changes of one `slim`, in the making."""

    def __init__(self, env: Env, run_id: str, memory: ProjectMemory, around: Surroundings) -> None:
        self._env = env
        self._run_id = run_id
        self._project = memory.project
        self._around = around
        past = moves.as_seen_in(env, changes.proposals(env.db, memory.project), memory.project)
        self._past = [proposal for proposal in past if proposal.change.cut]
        self._proposals: list[Proposal] = []
        self._saved: dict[str, int] = {}  # Tokens, by the name of the file.
        self.notes: list[Skipped] = []

    def join_copies(self, sources: Sequence[Source]) -> list[Source]:
        """Propose an import for each copy. Return the files whose sections may be cut, with all who then read them."""
        by_name = {source.name: source for source in sources}
        for found in copies.find_copies(sources):
            proposal = self._propose(change_for_copy(found, self._env.now), found.copy)
            if proposal:
                self._proposals.append(proposal)
                copy = by_name.pop(found.copy.name)
                original = by_name[found.original.name]
                by_name[original.name] = replace(
                    original,
                    readers=tuple(dict.fromkeys(original.readers + copy.readers)),
                    owners=tuple(dict.fromkeys(original.owners + copy.owners)),
                )
        self.notes += copies.near_copies(list(by_name.values()))
        return [source for source in by_name.values() if source.readers]

    def cut_sections(
        self, sources: Sequence[Source], suggestions_by_name: dict[str, list[Suggestion]], to_tokens: int | None
    ) -> None:
        """Propose the cuts that save most: a few of them, or as many as it takes to get down to `to_tokens`."""
        candidates = []
        for source in sources:
            for suggestion in suggestions_by_name[source.name]:
                if self._was_cut_already(source, suggestion):
                    continue
                outcome = change_for(suggestion, source, self._around)
                if isinstance(outcome, Skipped):
                    self.notes.append(outcome)
                    continue
                proposal = self._propose(outcome, source)
                if proposal and -proposal.change.tokens >= _MIN_SAVING:
                    candidates.append((proposal, source))

        candidates.sort(key=lambda candidate: candidate[0].change.tokens)
        if to_tokens is None and candidates[_MAX_CHANGES:]:
            self._env.diagnostics.warn("Smaller sections could go too. Decide on these changes, and run slim again.")
            del candidates[_MAX_CHANGES:]
        for proposal, source in candidates:
            loads = [_load_of(agent, sources, self._saved) for agent in source.readers]
            if to_tokens is None or max(loads) > to_tokens:
                self._proposals.append(proposal)
                self._saved[source.name] = self._saved.get(source.name, 0) - proposal.change.tokens

        reached = _heaviest(sources, self._saved)
        if to_tokens is not None and reached > to_tokens:
            advice = "A model can also condense: add --model." if self._env.settings.model == "local" else ""
            self._env.diagnostics.warn(
                f"These changes get down to about {reached:,} tokens, and not to {to_tokens:,}. "
                f"The rest may hold rules for all work. {advice}".strip()
            )

    def finish(self, run: Run, sources: Sequence[Source], incomplete: tuple[str, ...]) -> Run:
        """Save the proposals, discard those of an earlier `slim` that were not made again, and return the run."""
        env = self._env
        proposed = tuple(proposal.change for proposal in self._proposals)
        ids = {change.id for change in proposed}
        outdated = []
        for proposal in self._past:
            if proposal.change.is_open and proposal.change.id not in ids:
                outdated.append(discard(proposal, "overtaken", "A later slim did not propose it again.", env.now))
        new_ids = tuple(change.id for change in proposed if change.run == self._run_id)
        if not env.dry_run:
            with transaction(env.db):
                changes.save(env.db, [*self._proposals, *outdated])
                if new_ids:
                    entry = changes.LoggedEntry(self._run_id, "run", env.now, new_ids, sessions=run.sessions)
                    changes.log(env.db, self._project, entry)

        loaded = []
        for source in sources:
            loaded.append(LoadedFile(str(source.path), source.tokens, source.tokens - self._saved.get(source.name, 0)))
        refusals = [f'Refused "{note.title}": {note.reason}.' for note in self.notes if note.status == "refused"]
        return replace(
            run,
            warnings=(*env.diagnostics.warnings, *refusals),
            changes=proposed,
            new=len(new_ids),
            net_tokens=sum(change.tokens for change in proposed),
            set_aside=tuple(self.notes),
            incomplete=incomplete,
            loaded=tuple(loaded),
        )

    def _was_cut_already(self, source: Source, suggestion: Suggestion) -> bool:
        """Return whether a section holds only what an earlier cut has left there."""
        words = source.body_of(suggestion.section).split()
        applied = [proposal.change.cut for proposal in self._past if proposal.change.status == "applied"]
        return any(cut and cut.leaves.split() == words for cut in applied)

    def _propose(self, change: Change, source: Source) -> Proposal | None:
        """Return a change as a proposal with its diff. If a person refused it or it cannot be written, note that."""
        assert change.cut
        title = change.cut.headings[-1] if change.cut.headings else source.name
        for earlier in self._past:
            if earlier.change.status in REFUSED and _is_about_the_same_text(earlier.change, change):
                reason = f'it was {earlier.change.status} before. "dreaming reopen {earlier.change.id}" brings it back'
                self.notes.append(Skipped(title, "known", reason))
                return None

        key = f"slim:{source.name}:{short_id(*change.cut.headings, str(change.cut.occurrence))}"
        saves = change.cut.saves
        change = self._with_identity(replace(change, project=self._project.root), key)
        for earlier in self._past:
            if earlier.change.id == change.id and is_still_drafted(earlier, change):
                return earlier
        # The score puts cuts after lessons and fixes, the largest saving first.
        score = -1 / (1 + saves)
        proposal, problem = with_diff(Proposal(change, self._project.key, key, score), Draft())
        if problem:
            self.notes.append(Skipped(title, "refused", problem.rstrip(".")))
            return None
        return proposal

    def _with_identity(self, change: Change, key: str) -> Change:
        """Return the change with the id of the open proposal that does the same, or else with a new id."""
        for earlier in self._past:
            old = earlier.change
            if old.is_open and earlier.key == key and old.text == change.text:
                # A quote from a file is dated by when it was first read.
                evidence = tuple(replace(item, at=old.proposed_at) for item in change.evidence)
                return replace(change, id=old.id, run=old.run, proposed_at=old.proposed_at, evidence=evidence)
        change_id = unused_change_id([self._project.key, key, change.text], self._past)
        return replace(change, id=change_id, run=self._run_id, proposed_at=self._env.now)


def _is_about_the_same_text(first: Change, second: Change) -> bool:
    """Return whether two cuts are of one copy, of one section, or of a section and a part of that section."""
    assert first.cut
    assert second.cut
    if first.store != second.store or bool(first.cut.original) != bool(second.cut.original):
        return False
    depth = min(len(first.cut.headings), len(second.cut.headings))
    return first.cut.headings[:depth] == second.cut.headings[:depth]


def _load_of(agent: str, sources: Sequence[Source], saved: dict[str, int]) -> int:
    return sum(source.tokens - saved.get(source.name, 0) for source in sources if agent in source.readers)


def _heaviest(sources: Sequence[Source], saved: dict[str, int]) -> int:
    """Return how many tokens of these files the agent that loads most would load."""
    agents: set[str] = set()
    for source in sources:
        agents.update(source.readers)
    return max((_load_of(agent, sources, saved) for agent in agents), default=0)


def _read_footprints(env: Env, project: Project) -> Footprints:
    """Return what the project's sessions touched. For a long history that is kept until a transcript changes."""
    files = list_files(env)
    stamp = short_id(unchanged.history_stamp(env, project, files), env.since)
    saved = mining_cache.read(env.db, project.key, _FOOTPRINTS_PAGE, stamp, Footprints)
    if saved:
        return saved

    sessions = []
    for transcripts in transcript_sets(env, files, needed=False):
        sessions += read(env, transcripts).sessions
    footprints = footprints_of(sessions)
    if len(files) >= unchanged.LONG:
        with transaction(env.db):
            mining_cache.write(env.db, project.key, _FOOTPRINTS_PAGE, stamp, footprints)
    return footprints
