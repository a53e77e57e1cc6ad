"""What is wrong in existing memory."""

from collections.abc import Iterable
from typing import Literal

from msgspec import Struct

from dreaming.records.lessons import Lesson
from dreaming.records.memories import Memory
from dreaming.records.signals import Evidence

FindingKind = Literal[
    "secret",
    "injection",
    "misleading",  # Only of a change: the fix of a dead reference that agents ran into.
    "dead-path",
    "dead-command",
    "contradiction",
    "not-loaded",
    "index-overflow",
    "shared-vault",
    "duplicate",
    "already-covered",
    "dead-link",
    "orphan",
    "index-drift",
    "bad-format",
    "misplaced",
    "stale-status",
    "stale-scope",
    "expired",
    "verdict",
    "over-budget",
    "pattern",
    "import-candidate",
    "skill-gap",
    "voice",
]  # The gravest first.


class MissingImport(Struct, frozen=True):
    """A line that would make an agent load a file."""

    file: str  # That needs the line.
    line: str  # Such as "@AGENTS.md".


class Finding(Struct, frozen=True):
    """One thing that is wrong in memory, and where."""

    id: str  # Holds until the text that it is about changes, on any machine.
    kind: FindingKind
    store: str
    path: str
    line: int
    message: str
    fixable: bool = False  # A run turns it into a change, without a model.
    evidence: tuple[Evidence, ...] = ()
    missing_import: MissingImport | None = None  # For `not-loaded`, if that would mend it.


class Diagnosis(Struct, frozen=True):
    """A finding, with what can be done about it."""

    finding: Finding
    memories: tuple[Memory, ...] = ()
    fix: Lesson | None = None
    judgement: bool = False  # A model could settle it.
    low_confidence: bool = False  # Worth a model's look, and too likely wrong to put before a person.


class PassReport(Struct, frozen=True):
    """Whether one pass of tidying ran."""

    name: str
    status: Literal["ran", "nothing to do", "could not run", "needs a model"]
    detail: str = ""


def pass_warnings(passes: Iterable[PassReport]) -> list[str]:
    """Return a warning for each pass that could not run."""
    warnings = []
    for report in passes:
        if report.status == "could not run":
            warnings.append(f'The pass "{report.name}" could not run. {report.detail}')
    return warnings


def passes_left_for_a_model(passes: Iterable[PassReport]) -> list[str]:
    """Return the name of each pass that has questions which no model has answered, once."""
    names = [report.name for report in passes if report.status == "needs a model"]
    return list(dict.fromkeys(names))


class Audit(Struct, frozen=True):
    """The result of `dreaming check`."""

    findings: tuple[Finding, ...]
    passes: tuple[PassReport, ...]
    memories: int
    ignored: tuple[Finding, ...]
    nominated: tuple[Finding, ...]  # Those that no fact settles. `-v` lists them, and a model is asked.
    warnings: tuple[str, ...]
    incomplete: tuple[str, ...] = ()  # Files of memory that could not be read or parsed.
    files: int = 0  # How many were checked.
