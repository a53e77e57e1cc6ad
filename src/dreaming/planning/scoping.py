"""Giving a lesson the scope of its evidence: the whole project, or the one package in which it came up."""

from collections.abc import Callable, Sequence

from msgspec import Struct
from msgspec.structs import replace

from dreaming.planning.choose import NoChange, PlanContext, choose
from dreaming.planning.known import KnownMemories
from dreaming.records.actions import Add, Known, Verify
from dreaming.records.changes import Change
from dreaming.records.lessons import Lesson, split_situation
from dreaming.records.memories import Memory
from dreaming.records.packages import contains, package_of
from dreaming.text.sentences import uncapitalized


class PackageView(Struct, frozen=True, kw_only=True):
    """What planning needs to know about one package."""

    context: PlanContext  # With the memory that a session there has, and with the place for the package's lessons.
    own: KnownMemories  # The memories that hold there, and not in the whole project.
    has_own_place: bool  # Only the package's sessions load that place. Otherwise a lesson has to name the folder.


class Packages(Struct, frozen=True, kw_only=True):
    """What planning needs to know about a project's packages."""

    view: Callable[[str], PackageView]
    folder_of: Callable[[Memory], str]  # The folder to which a memory is confined, from the root, or "".
    is_for_all_projects: Callable[[Memory], bool]  # Whether we wrote a memory on the evidence of several projects.


def choose_in_scope(
    lesson: Lesson, earlier: Sequence[Change], context: PlanContext, packages: Packages
) -> Change | NoChange:
    """Return what `choose` does, for the part of the project that the lesson's evidence comes from."""
    is_a_fix_or_a_verdict = lesson.finding or (lesson.action and not lesson.author)
    if is_a_fix_or_a_verdict or lesson.withdrawn:
        return choose(lesson, earlier, context)

    lesson = _without_evidence_already_met(lesson, packages)
    package = package_of(lesson.evidence)
    if _reaches_too_far(lesson, package, packages):
        if not lesson.do:
            return NoChange(f"it rests only on sessions in {package}, and the memory is not that package's")
        lesson = replace(lesson, action=Add())

    applied_elsewhere = []
    relevant = []
    for change in earlier:
        if change.status == "applied" and not contains(change.package, package):
            applied_elsewhere.append(change)
        else:
            relevant.append(change)
    if package:
        outcome = _choose_for_package(lesson, relevant, package, packages)
    else:
        outcome = choose(lesson, relevant, context)
    if isinstance(outcome, NoChange):
        return outcome
    if outcome.op == "supersede" and outcome.adds and any(map(packages.is_for_all_projects, outcome.retires)):
        places = " and ".join(memory.place for memory in outcome.retires)
        reason = f'{lesson.because} It is an exception to {places}, which stays unless you use "dreaming forget".'
        return replace(outcome, op="add", retires=(), reason=reason)
    return _replacing_narrower_copies(outcome, applied_elsewhere, packages)


def _without_evidence_already_met(lesson: Lesson, packages: Packages) -> Lesson:
    """Return the lesson less the evidence from each package whose own rules say it, unless that is all the evidence."""
    if not lesson.do or package_of(lesson.evidence):
        return lesson
    met = set()
    for package in {item.package for item in lesson.evidence} - {""}:
        memory = packages.view(package).own.stating(lesson) or _named_as_known(lesson, package, packages)
        if memory and memory.kind == "rule":
            met.add(package)
    if not met:
        return lesson
    rest = tuple(item for item in lesson.evidence if item.package not in met)
    if not rest:  # Every package has the rule. What is left to ask is whether the latest of them ignores it.
        rest = tuple(item for item in lesson.evidence if item.package == lesson.evidence[-1].package)
    because = f"{lesson.because} The instructions of {' and '.join(sorted(met))} have it already."
    return replace(lesson, evidence=rest, because=because)


def _named_as_known(lesson: Lesson, package: str, packages: Packages) -> Memory | None:
    """Return the memory of this package in which a model saw the lesson, or None."""
    if not isinstance(lesson.action, (Known, Verify)):
        return None
    for memory in lesson.action.targets:
        folder = packages.folder_of(memory)
        if folder and contains(folder, package):
            return memory
    return None


def _reaches_too_far(lesson: Lesson, package: str, packages: Packages) -> bool:
    """Return whether a model has tied the lesson to a memory of which the lesson's evidence says nothing."""
    if lesson.action is None:
        return False
    only_recognises = isinstance(lesson.action, (Known, Verify))
    is_a_wish = any(item.typed for item in lesson.evidence)
    for memory in lesson.action.targets:
        folder = packages.folder_of(memory)
        if folder == package:
            continue
        if contains(folder, package):  # One package's wish may rely on a wider memory, but may not rewrite it.
            is_too_far = is_a_wish and not only_recognises
        elif contains(package, folder):  # A lesson that we wrote for one package does not cover the others.
            is_too_far = only_recognises and memory.kind != "rule" and bool(lesson.do)
        else:
            is_too_far = True
        if is_too_far:
            return True
    return False


def _choose_for_package(
    lesson: Lesson, earlier: Sequence[Change], package: str, packages: Packages
) -> Change | NoChange:
    view = packages.view(package)
    if not view.context.exists(package):
        return NoChange(f"it came up only in {package}, which is gone")
    context = view.context
    exception_to = context.known.contradicting(lesson)
    if exception_to and packages.folder_of(exception_to) != package:
        # Only the package's own memory may stand against the lesson, or be replaced by it.
        context = replace(context, known=view.own)
    else:
        exception_to = None

    change = choose(lesson, earlier, context)
    if isinstance(change, NoChange) or not change.adds:
        return change
    raised = [change.promotes] if change.promotes else change.retires
    if change.op == "escalate" and any(packages.folder_of(memory) != package for memory in raised):
        return change  # A wider note that is ignored in one package still holds for all.
    reason = f"{change.reason} It came up only in sessions that were started in {package}."
    if exception_to:
        reason += f" It is an exception to {exception_to.place}, which stays."
    change = replace(change, package=package, reason=reason)
    if view.has_own_place and change.store == context.destination:
        return change
    return naming_the_folder(change)


def naming_the_folder(change: Change) -> Change:
    """Return the change with its package in its situation and its title, since every session will load it."""
    title = change.title
    if change.package not in title:
        title = f"{title} (in {change.package})"
    if f"`{change.package}/`" in change.text:
        return replace(change, title=title)
    when, do = split_situation(change.text)
    if when:
        text = f"{when} in `{change.package}/`: {do}"
    else:
        text = f"When working in `{change.package}/`: {uncapitalized(do)}"
    summary = text if change.summary else ""
    return replace(change, text=text, title=title, summary=summary)


def _replacing_narrower_copies(change: Change, applied: Sequence[Change], packages: Packages) -> Change:
    """Return a new lesson that also archives what we wrote for single packages, now that the lesson has gone up."""
    if change.op != "add":
        return change
    copies = []
    for earlier in applied:
        if not earlier.adds or not contains(change.package, earlier.package):
            continue
        memory = packages.view(earlier.package).own.find(earlier.store, earlier.memory_id)
        if memory and not memory.resists("archive") and not memory.read_only and not memory.cited:
            copies.append(memory)
    if not copies:
        return change
    folders = " and ".join(packages.folder_of(memory) for memory in copies)
    reason = f"{change.reason} It replaces the same lesson for {folders} alone."
    return replace(change, op="supersede", retires=tuple(dict.fromkeys(copies)), reason=reason)
