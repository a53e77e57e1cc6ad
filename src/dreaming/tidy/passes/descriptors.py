"""The pass that finds a `stale-scope`: a level of a tree whose descriptor does not say what belongs in it.

A model writes the missing sections from the level's own documents. Code only brings the list of children into step,
where each new child has said for itself what it is.
"""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from dreaming.files import Draft, decode
from dreaming.records.actions import Repair
from dreaming.records.contents import Level, StoreContents
from dreaming.records.curation import Question
from dreaming.records.findings import Diagnosis, Finding
from dreaming.records.signals import short_id
from dreaming.stores.editing.reading import FileReader
from dreaming.text.redaction import MARK, excerpt
from dreaming.tidy import descriptor_text
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.diagnoses import as_judged, diagnose_file, new_finding
from dreaming.tidy.levels import level_name

_DOCUMENTS = ("README.md", "README.rst", "README.txt", "README", "CLAUDE.md", "AGENTS.md")
_DOCUMENT_LENGTH = 1200  # The characters of each that a model is shown.
_MAX_NAMES = 40  # Of files, and of subfolders.
_MAX_ROLE_WORDS = 8  # In a child's line.


def descriptors(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield a diagnosis for each descriptor that is empty, incomplete or out of step with its subfolders."""
    trees = [tree for tree in context.fully_read_trees() if tree.texts]
    if not trees:
        raise NothingToDoError("No store has levels, or they could not all be read.")
    for tree in trees:
        for level in tree.levels:
            # Repairing a level's defect may bring it a descriptor.
            if level.descriptor is None or _awaits_repair(tree, level):
                continue
            children = [child for child in tree.levels if Path(child.folder).parent == Path(level.folder)]
            fault = _fault_of(level, children)
            if fault:
                yield _diagnose_level(context, tree, level, children, fault)


def _awaits_repair(tree: StoreContents, level: Level) -> bool:
    return any(defect.repair and defect.repair.name == level.folder for defect in tree.defects)


def _fault_of(level: Level, children: Sequence[Level]) -> str:
    """Return the end of the sentence "The descriptor of shop/ ...", or "" if the descriptor is sound."""
    missing_keys = descriptor_text.missing_keys(level.descriptor)
    if not descriptor_text.sections(level.descriptor):
        return "is empty"
    if missing_keys:
        return f"lacks {', '.join(missing_keys)}"
    if set(_child_lines(level, children, suggested={})) != set(descriptor_text.child_lines(level.descriptor)):
        return "is out of step with its subfolders"
    return ""


def _diagnose_level(
    context: TidyContext, tree: StoreContents, level: Level, children: Sequence[Level], fault: str
) -> Diagnosis:
    child_names = [Path(child.folder).name for child in children]
    finding = new_finding(
        context,
        "stale-scope",
        f"The descriptor of {level_name(level.folder)} {fault}.",
        store=level.store,
        path=level.path,
        line=level.line,
        id_parts=[level.folder, level.descriptor or "", *child_names],
    )
    if MARK in (level.descriptor or ""):
        return Diagnosis(finding)  # What was redacted could not be written back.
    completed = _completed(level, children, suggestion="")
    if completed:
        return _with_descriptor(context, finding, level, completed)
    if context.is_nap:
        return Diagnosis(finding)

    judgement = context.ask(_question(tree, level, children))
    edit = judgement.edit("describe") if judgement else None
    if judgement and edit:
        completed = _completed(level, children, descriptor_text.in_ascii(edit.text))
    if judgement and completed:
        return as_judged(_with_descriptor(context, finding, level, completed), judgement)
    return Diagnosis(finding)


def _with_descriptor(context: TidyContext, finding: Finding, level: Level, descriptor: str) -> Diagnosis:
    repair = Repair("describe", level.store, level.folder, text=descriptor)
    return diagnose_file(context, finding, repair, quote=level.descriptor or "(empty)")


def _completed(level: Level, children: Sequence[Level], suggestion: str) -> str | None:
    """Return a level's descriptor with what it lacks taken from a suggestion, or None if something is still missing.

    What the descriptor says already stays as it is.
    """
    written = descriptor_text.sections(level.descriptor)
    suggested = descriptor_text.sections(suggestion)
    sections = {key: suggested[key] for key in descriptor_text.KEYS if key in suggested} | written

    lines = _child_lines(level, children, descriptor_text.child_lines(suggestion))
    if "" in lines.values():
        return None
    if "CHILDREN" not in written or set(lines) != set(descriptor_text.child_lines(level.descriptor)):
        sections["CHILDREN"] = "\n".join(["CHILDREN:", *(lines.values() or ["- none"])])
    descriptor = descriptor_text.joined(sections)
    if descriptor_text.missing_keys(descriptor) or MARK in descriptor:
        return None
    return descriptor


def _child_lines(level: Level, children: Sequence[Level], suggested: Mapping[str, str]) -> dict[str, str]:
    """Return the line for each child, by its name. The line is "" if nothing says what the child is."""
    lines = {}
    for name, line in descriptor_text.child_lines(level.descriptor).items():
        if Path(level.folder, name).is_dir():
            lines[name] = line
    for child in children:
        name = Path(child.folder).name
        what = descriptor_text.sections(child.descriptor).get("WHAT", "").removeprefix("WHAT:")
        role = " ".join(descriptor_text.in_ascii(what).split()[:_MAX_ROLE_WORDS]).rstrip(".,;")
        own_line = f"- {name}/: {role}" if role else ""
        lines.setdefault(name, suggested.get(name) or own_line)
    return lines


# What a model is shown


def _question(tree: StoreContents, level: Level, children: Sequence[Level]) -> Question:
    folder = Path(level.folder)
    documents = _documents(folder)
    parents = [parent for parent in tree.levels if Path(parent.folder) == folder.parent]
    child_folders = [child.folder for child in children]
    return Question(
        id=short_id("describe", level.folder, level.descriptor or "", *child_folders, *documents),
        kind="describe",
        store=level.store,
        state=level.descriptor or "",
        levels=(level, *parents, *children),
        top=tree.levels[0].folder,
        notes=(*documents, *_listing(folder)),
        words=descriptor_text.MAX_WORDS,
    )


def _documents(folder: Path) -> list[str]:
    """Return the start of each of a folder's own documents, redacted, after its name."""
    reader = FileReader(Draft(), folder)
    documents = []
    for name in _DOCUMENTS:
        text = decode(reader.data(folder / name) or b"").strip()
        if text:
            documents.append(f"{name} starts: {excerpt(text, _DOCUMENT_LENGTH)}")
    return documents


def _listing(folder: Path) -> list[str]:
    """Return the names of what is in a folder, and in its `docs`, which show its stack and its subjects."""
    reader = FileReader(Draft(), folder)
    notes = []
    for label, listed in (("It holds", folder), ("Its docs are", folder / "docs")):
        names = reader.names(listed)[:_MAX_NAMES]
        if names and not listed.is_symlink():
            notes.append(excerpt(f"{label}: {', '.join(names)}", _DOCUMENT_LENGTH))
    return notes
