"""Which reminders and guards are in force. Applied changes set them, and later ones end them."""

from collections import defaultdict
from collections.abc import Sequence

from dreaming.records.changes import Change
from dreaming.records.checks import Check

NO_HOOKS = 'No hooks are installed, so the guard blocks nothing yet. Install them with "dreaming init --hooks".'

MemoryKey = tuple[str, str]  # A memory's store and id.


def changes_with_triggers(project_changes: Sequence[Change]) -> dict[MemoryKey, Change]:
    """Return the latest applied change that gave each memory a trigger."""
    latest = {}
    for change in _applied_in_order(project_changes):
        if change.trigger:
            latest[change.store, change.memory_id] = change
    return latest


def enforced_checks(project_changes: Sequence[Change]) -> dict[MemoryKey, list[Check]]:
    """Return the checks that hooks enforce for each memory, as they were when a person approved them."""
    checks_by_memory: defaultdict[MemoryKey, dict[str, Check]] = defaultdict(dict)
    for change in _applied_in_order(project_changes):
        for check in change.checks:
            by_rule = checks_by_memory[change.store, change.memory_id]
            if change.guard:
                by_rule[check.rule] = check
            else:
                by_rule.pop(check.rule, None)
    return {key: list(by_rule.values()) for key, by_rule in checks_by_memory.items() if by_rule}


def _applied_in_order(project_changes: Sequence[Change]) -> list[Change]:
    applied = [change for change in project_changes if change.status == "applied" and not change.report]
    return sorted(applied, key=lambda change: change.decided_at)
