"""The last checks on a plan's new memories: that their store would take them, and that no hook says them already."""

from functools import cached_property

from msgspec.structs import replace

from dreaming.pipeline.env import Env
from dreaming.planning.plan import Plan, discard
from dreaming.records.changes import Change, Proposal
from dreaming.records.lessons import Skipped, split_situation
from dreaming.stores import hook_messages
from dreaming.stores.hook_messages import HookMessage
from dreaming.stores.project import ProjectMemory
from dreaming.stores.registry import open_store
from dreaming.text.compare import conflicts, subsumes
from dreaming.text.sentences import capitalized
from dreaming.text.similarity import Index


def apply_to(plan: Plan, env: Env, memory: ProjectMemory, run_id: str) -> Plan:
    """Return the plan less the new memories that fail a check, each with its reason."""
    hooks = _Hooks(memory)
    proposals = []
    unchosen = dict(plan.unchosen)
    warnings = list(plan.warnings)
    for proposal in plan.proposals:
        change = proposal.change
        if not _is_a_new_lesson(proposal):
            proposals.append(proposal)
            continue

        alike = hooks.like(change)
        skipped = _said_by_a_hook(change, alike) or _below_the_gate(change)
        if skipped:
            unchosen[proposal.key] = skipped
            if change.run != run_id:  # The ledger has it as open.
                proposals.append(discard(proposal, "overtaken", f"{capitalized(skipped.reason)}.", env.now))
        elif alike:
            # Likeness settles nothing, so a person decides.
            warnings.append(f'The hook {alike[0].path.name} may say what {change.id} does: "{alike[0].text}"')
            proposals.append(replace(proposal, change=replace(change, by_hand=True)))
        else:
            proposals.append(proposal)
    return replace(plan, proposals=tuple(proposals), unchosen=unchosen, warnings=tuple(warnings))


def _is_a_new_lesson(proposal: Proposal) -> bool:
    """Return whether a proposal adds what was drawn from sessions, in words that no person has chosen."""
    change = proposal.change
    is_drawn = change.sessions > 0 and not change.is_by_command and not proposal.edited
    return change.is_open and change.op == "add" and is_drawn


class _Hooks:
    """The messages of the user's hooks and of the project's, which are read only if a lesson needs them."""

    def __init__(self, memory: ProjectMemory) -> None:
        self._memory = memory

    def like(self, change: Change) -> list[HookMessage]:
        """Return the messages that are like a change's text and do not go against it, the nearest first."""
        alike = []
        for _, position in self._index.near(change.text, self._memory.settings.prefilter_threshold):
            message = self._messages[position]
            if not conflicts(message.text, change.text):
                alike.append(message)
        return alike

    @cached_property
    def _messages(self) -> list[HookMessage]:
        location = self._memory.location
        return hook_messages.read([location.claude, location.root / ".claude"])

    @cached_property
    def _index(self) -> Index:
        return Index([message.text for message in self._messages])


def _said_by_a_hook(change: Change, alike: list[HookMessage]) -> Skipped | None:
    when, do = split_situation(change.text)
    for message in alike:
        if subsumes(message.text, do, when=when):
            reason = f"the hook {message.path.name} says it already"
            return Skipped(change.title, "known", reason, change.text, change.sessions, change.evidence)
    return None


def _below_the_gate(change: Change) -> Skipped | None:
    reason = open_store(change.store).reason_to_wait(change)
    if reason is None:
        return None
    return Skipped(change.title, "waiting", reason, change.text, change.sessions, change.evidence)
