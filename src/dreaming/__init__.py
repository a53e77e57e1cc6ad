"""Turns what you keep telling your coding agent into reviewed, undoable memory.

Only the names in `__all__` are public. Each is imported when it is first used, to keep the command quick to start.
"""

TYPE_CHECKING = False  # Importing `typing` would slow every hook.

if TYPE_CHECKING:
    from dreaming.api.check import check, ignore
    from dreaming.api.convert import convert
    from dreaming.api.decide import apply, deepen, destinations, edit, pending, pull_request_text, reject, reopen, undo
    from dreaming.api.enforce import enforce, preview_guard, rule_details
    from dreaming.api.history import log, why
    from dreaming.api.measure import backtest, verdicts
    from dreaming.api.memory_edits import edit_memory, move_memory, pin_memory, remove_memory
    from dreaming.api.mine import mine
    from dreaming.api.recall import recall
    from dreaming.api.remember import forget, remember
    from dreaming.api.report import report
    from dreaming.api.run import propose, run
    from dreaming.api.sessions import conversation, sessions
    from dreaming.api.slim import slim
    from dreaming.api.stats import stats
    from dreaming.api.status import status
    from dreaming.errors import BusyError, DreamingError, IncompleteError
    from dreaming.records.changes import Change, Entry, Explanation, Run
    from dreaming.records.findings import Audit, Finding
    from dreaming.records.health import Health, Report
    from dreaming.records.memories import Memory
    from dreaming.records.signals import Bundle, Evidence, Signal
    from dreaming.settings import Options

__all__ = [
    "Audit",
    "Bundle",
    "BusyError",
    "Change",
    "DreamingError",
    "Entry",
    "Evidence",
    "Explanation",
    "Finding",
    "Health",
    "IncompleteError",
    "Memory",
    "Options",
    "Report",
    "Run",
    "Signal",
    "apply",
    "backtest",
    "check",
    "conversation",
    "convert",
    "deepen",
    "destinations",
    "edit",
    "edit_memory",
    "enforce",
    "forget",
    "ignore",
    "log",
    "mine",
    "move_memory",
    "pending",
    "pin_memory",
    "preview_guard",
    "propose",
    "pull_request_text",
    "recall",
    "reject",
    "remember",
    "remove_memory",
    "reopen",
    "report",
    "rule_details",
    "run",
    "sessions",
    "slim",
    "stats",
    "status",
    "undo",
    "verdicts",
    "why",
]

# The module that each public name is imported from.
_NAMES_BY_MODULE = {
    "api.check": ("check", "ignore"),
    "api.convert": ("convert",),
    "api.decide": (
        "apply",
        "deepen",
        "destinations",
        "edit",
        "pending",
        "pull_request_text",
        "reject",
        "reopen",
        "undo",
    ),
    "api.enforce": ("enforce", "preview_guard", "rule_details"),
    "api.history": ("log", "why"),
    "api.measure": ("backtest", "verdicts"),
    "api.memory_edits": ("edit_memory", "move_memory", "pin_memory", "remove_memory"),
    "api.mine": ("mine",),
    "api.recall": ("recall",),
    "api.remember": ("forget", "remember"),
    "api.report": ("report",),
    "api.run": ("propose", "run"),
    "api.sessions": ("conversation", "sessions"),
    "api.slim": ("slim",),
    "api.stats": ("stats",),
    "api.status": ("status",),
    "errors": ("BusyError", "DreamingError", "IncompleteError"),
    "records.changes": ("Change", "Entry", "Explanation", "Run"),
    "records.findings": ("Audit", "Finding"),
    "records.health": ("Health", "Report"),
    "records.memories": ("Memory",),
    "records.signals": ("Bundle", "Evidence", "Signal"),
    "settings": ("Options",),
}

if not TYPE_CHECKING:  # Hidden from type checkers, so that they still catch a misspelt name.

    def __getattr__(name: str) -> object:
        from importlib import import_module

        for module, names in _NAMES_BY_MODULE.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
