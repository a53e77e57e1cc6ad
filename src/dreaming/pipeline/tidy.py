"""The tidy stage: running the passes over one project's memory, less what a person has said to ignore."""

from collections.abc import Collection, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dreaming.agents.registry import AGENTS
from dreaming.errors import DreamingError
from dreaming.files import expand
from dreaming.ledger import changes, transcripts
from dreaming.ledger import findings as ledger_findings
from dreaming.pipeline import resting
from dreaming.pipeline.env import Env
from dreaming.pipeline.llm import judgements
from dreaming.pipeline.measured_rules import AppliedHistory
from dreaming.pipeline.packages import mixes_scopes
from dreaming.records.contents import Level
from dreaming.records.curation import Question
from dreaming.records.findings import Diagnosis, Finding, PassReport
from dreaming.records.memories import Memory
from dreaming.records.signals import Signal
from dreaming.repository.checkout import Repository
from dreaming.stores import inventory
from dreaming.stores.editing.entries import as_memory
from dreaming.stores.project import ProjectMemory
from dreaming.text.display import count
from dreaming.tidy import embeddings, naps, registry
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.ignoring import is_ignored
from dreaming.tidy.passes.duplicates import duplicates

AGENT_HAS_READ = "agent has read"  # Kept among the judged findings, once an agent has answered `mine`.


class TidyResult(Struct, frozen=True):
    """What the passes found in one project's memory."""

    issues: tuple[Diagnosis, ...] = ()
    ignored: tuple[Finding, ...] = ()
    passes: tuple[PassReport, ...] = ()
    memories: tuple[Memory, ...] = ()  # That were looked at.
    unread: tuple[str, ...] = ()  # Files that could not be.
    files: tuple[str, ...] = ()  # Those that could.
    questions: tuple[Question, ...] = ()  # That only a model can settle, and none has.
    reviewed: frozenset[Memory] = frozenset()  # The notes that a model has reviewed, or is to.
    to_show: tuple[Memory, ...] = ()  # The memories that a model may be shown with the questions.

    @property
    def findings(self) -> list[Finding]:
        """The findings that are sure enough to show."""
        return [diagnosis.finding for diagnosis in self.issues if not diagnosis.low_confidence]


def tidy(env: Env, memory: ProjectMemory, signals: Sequence[Signal]) -> TidyResult:
    """Return the findings for a run. A store that is switched off, too small or just dreamed on gets no new fixes."""
    result = inspect(env, memory, signals)
    open_keys = {proposal.key for proposal in changes.open_proposals(env.db, memory.project)}
    if env.options.nap:
        result = _as_a_nap(env, memory, result, open_keys)
    skip_reasons = {}
    for name, contents in memory.by_name.items():
        reason = resting.skip_reason(contents, env.options, env.now)
        if reason:
            skip_reasons[name] = reason

    diagnoses = []
    for diagnosis in result.issues:
        stores = {diagnosis.finding.store, *(entry.store for entry in diagnosis.memories)}
        resting_stores = sorted(stores & skip_reasons.keys())
        is_proposed_already = diagnosis.fix and diagnosis.fix.key in open_keys
        if not resting_stores or is_proposed_already or not (diagnosis.fix or diagnosis.judgement):
            diagnoses.append(diagnosis)
            continue
        for name in resting_stores:
            env.diagnostics.warn(f"{name} was not tidied: {skip_reasons[name]}. --force tidies it all the same.")
        diagnoses.append(replace(diagnosis, fix=None, judgement=False))

    passes = result.passes
    questions = [question for question in result.questions if question.store not in skip_reasons]
    if result.questions and not questions:  # No model would have been asked either.
        passes = tuple(map(_as_resting, passes))
    if signals and _are_strategies_left_out(env, memory):
        passes += (PassReport("strategies", "needs a model", "Only a model can draw them from whole conversations."),)
    return replace(result, issues=tuple(diagnoses), passes=passes, questions=tuple(questions))


def _are_strategies_left_out(env: Env, memory: ProjectMemory) -> bool:
    """Return whether the store wants strategies, and there is neither a model nor an agent to draw them."""
    if not learns_strategies(env, memory) or memory.settings.model != "local":
        return False
    return AGENT_HAS_READ not in ledger_findings.findings(env.db, memory.project, "judged")


def learns_strategies(env: Env, memory: ProjectMemory) -> bool:
    """Return whether the store that takes new lessons wants strategies, and --no-episodes has not said otherwise."""
    return memory.contents[0].store_settings.learns_strategies and env.options.episodes is not False


def _as_resting(report: PassReport) -> PassReport:
    if report.status != "needs a model":
        return report
    return PassReport(report.name, "nothing to do", "Its store is not due to be tidied.")


def _as_a_nap(env: Env, memory: ProjectMemory, result: TidyResult, open_keys: Collection[str]) -> TidyResult:
    """Return the result less what a nap defers, and say how much that is. An earlier dream's open fixes stay open."""
    levels: list[Level] = []
    for contents in memory.contents:
        levels += contents.levels
    if not levels:
        env.diagnostics.warn(f"{memory.project.root} is in no tree, so --nap made no difference.")
        return result

    root = memory.location.root
    kept = []
    for diagnosis in result.issues:
        is_proposed_already = diagnosis.fix and diagnosis.fix.key in open_keys
        if is_proposed_already or not naps.is_deferred(diagnosis, levels, root):
            kept.append(diagnosis)
    other_levels = [level for level in levels if not root.is_relative_to(level.folder)]
    env.diagnostics.warn(
        f"This nap left the descriptors and {count(len(other_levels), 'other level')} to the next whole dream, "
        f"with {count(len(result.issues) - len(kept), 'finding')}."
    )
    on_the_chain = [entry for entry in result.to_show if not entry.is_tree_fact or root.is_relative_to(entry.scope)]
    return replace(result, issues=tuple(kept), to_show=tuple(on_the_chain))


def inspect(env: Env, memory: ProjectMemory, signals: Sequence[Signal], *, repo_only: bool = False) -> TidyResult:
    """Run every pass. With `repo_only`, look at nothing outside the repository."""
    context = tidy_context(env, memory, signals, repo_only=repo_only)
    diagnoses, reports = registry.run_passes(context)
    ignored_ids = ledger_findings.findings(env.db, memory.project, "ignored")
    history = AppliedHistory([*changes.proposals(env.db, memory.project), *changes.applied_for_all_projects(env.db)])
    kept = []
    ignored = []
    for diagnosis in diagnoses:
        if _are_mirrors(diagnosis.memories, memory.mirrors) or mixes_scopes(diagnosis, memory, history):
            continue
        if diagnosis.finding.id in ignored_ids or is_ignored(context, diagnosis.finding):
            ignored.append(diagnosis.finding)
        else:
            kept.append(diagnosis)
    unread: list[str] = []
    for _, contents in context.contents():
        unread += contents.unread
    files: list[str] = []
    for store in context.stores_by_name.values():
        files += store.contents.texts
    return TidyResult(
        issues=tuple(kept),
        ignored=tuple(ignored),
        passes=tuple(reports),
        memories=tuple(context.memories),
        unread=tuple(unread),
        files=tuple(files),
        questions=tuple({question.id: question for question in context.questions}.values()),
        reviewed=frozenset(entry for entry in context.reviews if entry.kind == "note"),
        to_show=tuple(context.memories),
    )


def duplicates_of(env: Env, memory: ProjectMemory, stores_and_ids: Collection[tuple[str, str]]) -> list[Finding]:
    """Return the certain duplicates of these memories."""
    try:
        diagnoses = list(duplicates(replace(tidy_context(env, memory, ()), embeddings=None)))
    except (NothingToDoError, DreamingError):
        return []  # This follows a write that succeeded. The next run reports the error.
    findings = []
    for diagnosis in diagnoses:
        if diagnosis.fix and any((entry.store, entry.id) in stores_and_ids for entry in diagnosis.memories):
            findings.append(diagnosis.finding)
    return findings


def tidy_context(env: Env, memory: ProjectMemory, signals: Sequence[Signal], *, repo_only: bool = False) -> TidyContext:
    """Return all that the passes may look at."""
    root = Path(memory.project.root)
    repository = Repository(root)
    stores = inventory.all_stores(memory, repository.files)
    skill_folders = [root / ".claude"]
    if repo_only:
        stores = [store for store in stores if Path(store.main_path).is_relative_to(root)]
    elif memory.location.claude not in skill_folders:
        skill_folders.append(memory.location.claude)

    def load_session_ids() -> frozenset[str]:
        return frozenset(Path(path).stem for path in transcripts.heads(env.db))

    return TidyContext(
        root=root,
        now=env.now,
        settings=memory.settings,
        stores=stores,
        playbooks=inventory.playbooks(root, repository.files, stores),
        personal_folders=() if repo_only else _personal_folders(env),
        audience=memory.audience,
        skills=list(inventory.skills(skill_folders, env.diagnostics.warnings)),
        signals=signals,
        neighbours=memory.neighbours,
        repository=repository,
        embeddings=_embeddings(env),
        warnings=env.diagnostics.warnings,
        pass_details={},
        load_session_ids=load_session_ids,
        rare_lessons=_unwritten_elsewhere(env, memory),
        judgements=judgements.read(env, memory.project).judgements,
        is_nap=env.options.nap,
        dates=memory.dates,
    )


def _personal_folders(env: Env) -> list[Path]:
    folders = [agent.folder(env.home, env.environ) for agent in AGENTS.values()]
    return [*filter(None, folders), env.home / ".agents"]  # Several agents share the skills in the last.


def _embeddings(env: Env) -> embeddings.Embeddings | None:
    """Return the model that compares meanings, or None if it is switched off or not installed."""
    setting = env.settings.semantic
    if setting is False or not embeddings.is_installed():
        return None
    model_folder = expand(setting, env.home) if isinstance(setting, str) else None
    return embeddings.Embeddings(env.db, env.data / "models", model_folder, env.options.notify)


def _unwritten_elsewhere(env: Env, memory: ProjectMemory) -> list[Memory]:
    """Return other projects' lessons that were said too seldom there. They still bear out the same lesson here."""
    shared_stores = {name for name, contents in memory.by_name.items() if contents.global_scope}
    if not shared_stores:
        return []
    unwritten = []
    for proposal in changes.proposals(env.db, None):
        change = proposal.change
        if proposal.project_key == memory.project.key or change.store not in shared_stores:
            continue
        if change.op == "add" and change.code == "low_prevalence":
            lesson = Memory(
                id=change.id,
                store=change.store,
                text=change.text,
                created=change.proposed_at,
                scope=change.scope,
                sessions=as_memory(change).sessions,
            )
            unwritten.append(lesson)
    return unwritten


def _are_mirrors(memories: Sequence[Memory], mirrors: Collection[str]) -> bool:
    """Return whether these are one lesson in several agents' files, which is no duplicate."""
    stores = {memory.store for memory in memories if memory.store in mirrors and memory.kind == "lesson"}
    ids = {memory.id for memory in memories}
    return len(stores) > 1 and len(stores) == len(memories) and len(ids) == 1
