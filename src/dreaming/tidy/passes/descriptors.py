"""The pass that finds a `stale-scope`: a level of a tree whose descriptor does not say what belongs in it.

A descriptor has five sections, each under a key:

    WHAT: The retail department.
    STACK: python
    CHILDREN:
    - till/: The checkout
    PLACE-HERE: rules true for all of retail
    PLACE-ELSEWHERE: facts about one subfolder go down
"""

import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from dreaming.files import Draft, decode
from dreaming.records.actions import Repair
from dreaming.records.contents import Level, StoreContents
from dreaming.records.findings import Diagnosis
from dreaming.stores.editing import markdown
from dreaming.stores.editing.reading import FileReader
from dreaming.text.display import sanitize
from dreaming.text.patterns import lazy_pattern
from dreaming.text.redaction import MARK
from dreaming.text.sentences import markdown_sentences
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.diagnoses import diagnose_file, new_finding
from dreaming.tidy.levels import level_name

_KEYS = ("WHAT", "STACK", "CHILDREN", "PLACE-HERE", "PLACE-ELSEWHERE")
_NO_KEY = ""  # For whatever comes before the first section.

# In words.
_MAX_DESCRIPTOR_LENGTH = 120
_MAX_PURPOSE_LENGTH = 25
_MAX_CHILD_PURPOSE_LENGTH = 8
_MAX_NAME_LENGTH = 5

# The place before "WHAT:" at the start of a line. Its group is the key.
_SECTION_START = lazy_pattern(rf"(?m)^(?=({'|'.join(_KEYS)}):)")
# A line under CHILDREN: "- till/: The checkout". Its group is the folder's name.
_CHILD_LINE = lazy_pattern(r"(?m)^- ([^:\n]+?)/(?::.*)?$")

_FILES_BY_STACK = {
    "python": ("pyproject.toml", "setup.py", "requirements.txt"),
    "javascript": ("package.json",),
    "go": ("go.mod",),
    "rust": ("Cargo.toml",),
    "ruby": ("Gemfile",),
    "java": ("pom.xml", "build.gradle", "build.gradle.kts"),
    "php": ("composer.json",),
    "cmake": ("CMakeLists.txt",),
    "make": ("Makefile",),
    "docker": ("Dockerfile",),
}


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
            updated = _updated_descriptor(level, tree.levels)
            if _sections(updated) != _sections(level.descriptor):
                yield _diagnose_level(context, level, updated)


def _awaits_repair(tree: StoreContents, level: Level) -> bool:
    return any(defect.repair and defect.repair.name == level.folder for defect in tree.defects)


def _diagnose_level(context: TidyContext, level: Level, updated: str) -> Diagnosis:
    sections = _sections(level.descriptor)
    missing_keys = [key for key in _KEYS if key not in sections]
    if not sections:
        fault = "is empty"
    elif missing_keys:
        fault = f"lacks {', '.join(missing_keys)}"
    else:
        fault = "is out of step with its subfolders"
    finding = new_finding(
        context,
        "stale-scope",
        f"The descriptor of {level_name(level.folder)} {fault}.",
        store=level.store,
        path=level.path,
        line=level.line,
        id_parts=[level.folder, updated],
    )
    if MARK in updated:
        return Diagnosis(finding)
    repair = Repair("describe", level.store, level.folder, text=updated)
    return diagnose_file(context, finding, repair, quote=level.descriptor or "(empty)")


def _sections(descriptor: str | None) -> dict[str, str]:
    """Return the text of each section that is not empty, by its key. The text starts with the key."""
    pieces = _SECTION_START.split(descriptor or "")  # A text, and then a key and a text for each section.
    keys = [_NO_KEY, *pieces[1::2]]
    sections = {}
    for key, piece in zip(keys, pieces[::2], strict=True):
        text = piece.strip()
        if text and text != f"{key}:":
            sections[key] = text
    return sections


def _updated_descriptor(level: Level, levels: Sequence[Level]) -> str:
    """Return a level's descriptor, changed only where something is missing or out of step."""
    folder = Path(level.folder)
    children = [child for child in levels if Path(child.folder).parent == folder]
    has_parent = any(parent.folder == str(folder.parent) for parent in levels)

    written = _sections(level.descriptor)
    sections = _default_sections(folder, has_children=bool(children), has_parent=has_parent) | written
    sections["CHILDREN"] = _children_section(folder, children, written.get("CHILDREN", ""))
    is_too_long = len(" ".join(sections.values()).split()) > _MAX_DESCRIPTOR_LENGTH
    if is_too_long and "CHILDREN" not in written:
        sections["CHILDREN"] = _CHILD_LINE.sub(r"- \1/", sections["CHILDREN"])  # Only the names stay.
    return "\n".join(sections[key] for key in (_NO_KEY, *_KEYS) if key in sections)


def _default_sections(folder: Path, *, has_children: bool, has_parent: bool) -> dict[str, str]:
    """Return every section but CHILDREN, as far as the folder's files and its place in the tree tell."""
    name = _first_ascii_words(folder.name, _MAX_NAME_LENGTH)
    place_here = f"facts about {name}'s own files and work"
    place_elsewhere = []
    if has_children:
        place_here = f"rules true for all of {name}"
        place_elsewhere.append("facts about one subfolder go down")
    if has_parent:
        place_elsewhere.append(f"facts shared beyond {name} go up")
    texts = {
        "WHAT": _purpose(folder),
        "STACK": ", ".join(_stacks(folder)) or "not known",
        "PLACE-HERE": place_here,
        "PLACE-ELSEWHERE": "; ".join(place_elsewhere) or "nothing",
    }
    return {key: f"{key}: {text}" for key, text in texts.items()}


def _stacks(folder: Path) -> list[str]:
    stacks = []
    for stack, file_names in _FILES_BY_STACK.items():
        if any((folder / name).exists() for name in file_names):
            stacks.append(stack)
    return stacks


def _children_section(folder: Path, children: Sequence[Level], written: str) -> str:
    """Return the section with a line for each child. Written lines stay as they are if their folder is there."""
    lines_by_name = {}
    for line in _CHILD_LINE.finditer(written):
        if (folder / line[1]).is_dir():
            lines_by_name[line[1]] = line[0]
    for child in children:
        child_folder = Path(child.folder)
        purpose = _sections(child.descriptor).get("WHAT", "").removeprefix("WHAT:") or _purpose(child_folder)
        short_purpose = _first_ascii_words(purpose, _MAX_CHILD_PURPOSE_LENGTH).rstrip(".,;")
        lines_by_name.setdefault(child_folder.name, f"- {child_folder.name}/: {short_purpose}")

    if written and set(lines_by_name) == set(_CHILD_LINE.findall(written)):
        return written
    lines = list(lines_by_name.values()) or ["- none"]
    return "\n".join(["CHILDREN:", *lines])


def _purpose(folder: Path) -> str:
    """Return the first sentence of a folder's README, or else a sentence with its name."""
    readme = decode(FileReader(Draft(), folder).data(folder / "README.md") or b"")
    sentence = _first_ascii_words(sanitize(_first_sentence(readme)), _MAX_PURPOSE_LENGTH)
    return sentence or f"The {_first_ascii_words(folder.name, _MAX_NAME_LENGTH)} folder."


def _first_sentence(document: str) -> str:
    """Return the first sentence of plain prose in a Markdown text, or "" if there is none."""
    for passage in markdown.parse(document).rules:
        if passage.text[:1].isalpha() and not passage.anchors:
            return markdown_sentences(passage.text)[0]
    return ""


def _first_ascii_words(text: str, limit: int) -> str:
    ascii_text = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return " ".join(ascii_text.split()[:limit])
