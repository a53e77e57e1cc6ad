"""Turns what you keep telling your coding agent into reviewed, undoable memory.

Only the names in `__all__` are public. Each is imported when it is first used, to keep the command quick to start.
"""

TYPE_CHECKING = False  # Importing `typing` would slow every hook.

if TYPE_CHECKING:
    from dreaming.audit import check, ignore
    from dreaming.converting import convert
    from dreaming.counting import stats
    from dreaming.decisions import apply, deepen, edit, pending, reject, reopen, undo
    from dreaming.dream import propose, run
    from dreaming.effects import backtest, verdicts
    from dreaming.errors import BusyError, DreamingError, IncompleteError
    from dreaming.evidence import mine
    from dreaming.provenance import log, why
    from dreaming.recalling import recall
    from dreaming.records.changes import Change, Entry, Explanation, Run
    from dreaming.records.findings import Audit, Finding
    from dreaming.records.health import Health, Report
    from dreaming.records.memories import Memory
    from dreaming.records.signals import Bundle, Evidence, Signal
    from dreaming.reporting import report, status
    from dreaming.settings import Options
    from dreaming.telling import forget, remember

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
    "convert",
    "deepen",
    "edit",
    "forget",
    "ignore",
    "log",
    "mine",
    "pending",
    "propose",
    "recall",
    "reject",
    "remember",
    "reopen",
    "report",
    "run",
    "stats",
    "status",
    "undo",
    "verdicts",
    "why",
]

_HOMES = {
    "audit": ("check", "ignore"),
    "converting": ("convert",),
    "counting": ("stats",),
    "recalling": ("recall",),
    "decisions": ("apply", "deepen", "edit", "pending", "reject", "reopen", "undo"),
    "dream": ("propose", "run"),
    "effects": ("backtest", "verdicts"),
    "evidence": ("mine",),
    "errors": ("BusyError", "DreamingError", "IncompleteError"),
    "provenance": ("log", "why"),
    "records.changes": ("Change", "Entry", "Explanation", "Run"),
    "records.findings": ("Audit", "Finding"),
    "records.health": ("Health", "Report"),
    "reporting": ("report", "status"),
    "records.memories": ("Memory",),
    "records.signals": ("Bundle", "Evidence", "Signal"),
    "telling": ("forget", "remember"),
    "settings": ("Options",),
}

if not TYPE_CHECKING:  # Hidden from type checkers, so that they still catch a misspelt name.

    def __getattr__(name: str) -> object:
        from importlib import import_module

        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"{__name__}.{module}"), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
