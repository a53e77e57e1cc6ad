"""`stale-scope`: a level that does not say what belongs in it."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

from dreaming.files import Draft, decode
from dreaming.records.actions import Repair
from dreaming.records.contents import Level
from dreaming.records.findings import Diagnosis
from dreaming.stores.editing import markdown
from dreaming.stores.editing.reading import FileReader
from dreaming.text.display import sanitize
from dreaming.text.sentences import markdown_sentences
from dreaming.tidy.context import NothingToDoError, TidyContext

_KEYS = ("WHAT", "STACK", "CHILDREN", "PLACE-HERE", "PLACE-ELSEWHERE")
_WORDS = 120
_CHILD = re.compile(r"(?m)^- ([^:\n]+?)/(?::.*)?$")
_STACKS = {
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


def _ascii(text: str, words: int) -> str:
    return " ".join(unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode().split()[:words])


def _parts(descriptor: str) -> dict[str, str]:
    """Each key's lines, as they are. Whatever comes before the first has none."""
    found = re.split(rf"(?m)^(?=({'|'.join(_KEYS)}):)", descriptor)
    return {
        key: text.strip()
        for key, text in zip(["", *found[1::2]], found[::2], strict=True)
        if text.strip() not in ("", f"{key}:")
    }


def _what(folder: Path) -> str:
    """The first sentence of its README, or else its name."""
    text = decode(FileReader(Draft(), folder).data(folder / "README.md") or b"")
    prose = (each.text for each in markdown.parse(text).rules if each.text[:1].isalpha() and not each.anchors)
    return (
        _ascii(sanitize(" ".join(markdown_sentences(next(prose, ""))[:1])), 25)
        or f"The {_ascii(folder.name, 5)} folder."
    )


def _children(folder: Path, levels: Sequence[Level], listed: str) -> str:
    """Lines for folders that are there stay as they are."""
    lines = {each[1]: each[0] for each in _CHILD.finditer(listed) if (folder / each[1]).is_dir()}
    for child in (Path(each.folder) for each in levels if Path(each.folder).parent == folder):
        said = next(_parts(each.descriptor or "").get("WHAT", "") for each in levels if each.folder == str(child))
        lines.setdefault(child.name, f"- {child.name}/: {_ascii(said[5:] or _what(child), 8).rstrip('.,;')}")
    if set(lines) == set(_CHILD.findall(listed)) and listed:
        return listed
    return "\n".join(["CHILDREN:", *(lines.values() or ["- none"])])


def _fresh(level: Level, levels: Sequence[Level]) -> str:
    """Only what is missing or out of step is written."""
    folder, parts = Path(level.folder), _parts(level.descriptor or "")
    name, below = _ascii(folder.name, 5), any(Path(each.folder).parent == folder for each in levels)
    stack = [stack for stack, signs in _STACKS.items() if any((folder / each).exists() for each in signs)]
    up = f"facts shared beyond {name} go up" * any(each.folder == str(folder.parent) for each in levels)
    made = {
        "WHAT": _what(folder),
        "STACK": ", ".join(stack) or "not known",
        "PLACE-HERE": f"rules true for all of {name}" if below else f"facts about {name}'s own files and work",
        "PLACE-ELSEWHERE": "; ".join(filter(None, ["facts about one subfolder go down" * below, up])) or "nothing",
    }
    parts = {key: f"{key}: {text}" for key, text in made.items()} | parts
    parts["CHILDREN"] = _children(folder, levels, parts.get("CHILDREN", ""))
    if len(" ".join(parts.values()).split()) > _WORDS and "CHILDREN" not in _parts(level.descriptor or ""):
        parts["CHILDREN"] = _CHILD.sub(r"- \1/", parts["CHILDREN"])
    return "\n".join(parts[key] for key in ("", *_KEYS) if key in parts)


def descriptors(survey: TidyContext) -> Iterator[Diagnosis]:
    trees = [contents for _, contents in survey.whole() if contents.levels and contents.texts]
    if not trees:
        raise NothingToDoError("No store has levels, or they could not all be read.")
    for contents, level in ((each, level) for each in trees for level in each.levels if level.descriptor is not None):
        if any(each.repair and each.repair.name == level.folder for each in contents.defects):
            continue  # Healing may bring it a descriptor.
        old, fresh = _parts(level.descriptor or ""), _fresh(level, contents.levels)
        if old != _parts(fresh):
            missing = ", ".join(key for key in _KEYS if key not in old)
            fault = "is empty" if not old else f"lacks {missing}" if missing else "is out of step with its subfolders"
            message = f"The descriptor of {survey.level(level.folder)} {fault}."
            finding = survey.found("stale-scope", level.store, level.path, level.line, message, level.folder, fresh)
            repair = Repair("describe", level.store, level.folder, text=fresh)
            yield survey.repaired(finding, None if "[redacted" in fresh else repair, level.descriptor or "(empty)")
