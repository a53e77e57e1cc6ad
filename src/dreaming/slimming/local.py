"""Slimming with no model. Text only moves, and whatever may be a rule for all work stays."""

import posixpath
from collections.abc import Iterator, Sequence

from dreaming.repository.checkout import Repository
from dreaming.slimming import reading
from dreaming.slimming.footprints import Footprints
from dreaming.slimming.sources import Source
from dreaming.slimming.suggestions import Suggestion
from dreaming.stores.editing.markdown import Passage
from dreaming.stores.editing.sections import Section
from dreaming.stores.editing.verbatim import code_spans
from dreaming.text.redaction import redact
from dreaming.text.terms import specific, terms

_MIN_PATHS = 3  # That a section must name in one folder to be about that folder, if its heading names none.
_MAX_SHARE_OF_FILES = 0.6  # A folder that holds more of the repository is not one part of the code.
_MIN_REFERENCE_SHARE = 0.5
_MAX_SHARE_OF_RULES = 0.25  # Of a section. With more, it is rules with examples, and not reference text.
_MAX_SHARE_OF_SESSIONS = 0.5  # Reference text that more sessions than this make use of is better left loaded.

# Without this, the lines that stay would read as the whole section.
_BEFORE_AN_EXCERPT = "These excerpts from it may apply to any task:"


def suggest(source: Source, repository: Repository, footprints: Footprints, min_tokens: int) -> list[Suggestion]:
    """Return a suggestion for each largest section that can move whole, and is of at least this size."""

    def within(sections: Sequence[Section]) -> Iterator[Suggestion]:
        for section in sections:
            if source.tokens_in(section) < min_tokens:
                continue
            suggestion = _for_section(source, section, repository, footprints)
            if suggestion:
                yield suggestion
            else:
                yield from within(section.children)

    return list(within(source.sections))


def _for_section(source: Source, section: Section, repository: Repository, footprints: Footprints) -> Suggestion | None:
    if reading.is_pinned(source, section):
        return None
    folder = _folder_in_heading(section, repository)
    if folder:
        return Suggestion(section=section, action="scope", paths=(folder,), reason=f"Its heading names {folder}/.")

    rules = reading.possible_rules(source, section)
    paths = reading.named_paths(source.body_of(section), repository)
    folder = _folder_called_by_heading(section, paths, repository)
    if folder and not reading.named_commands(source, section):  # A rule on a command holds with no file open.
        reason = f"Its heading names {folder}/, and so does each path in it."
        return Suggestion(section=section, action="scope", paths=(folder,), reason=reason)

    folder = _common_folder(paths, repository)
    if folder and all(reading.named_paths(rule.text, repository) for rule in rules):
        reason = f"All {len(paths)} paths that it names are in {folder}/."
        return Suggestion(section=section, action="scope", paths=(folder,), reason=reason)

    return _as_page(source, section, rules, repository, footprints)


def _as_page(
    source: Source, section: Section, rules: Sequence[Passage], repository: Repository, footprints: Footprints
) -> Suggestion | None:
    """Return a suggestion to link to a section, if it is mostly reference text that few sessions need."""
    if reading.has_imports(source, section) or reading.reference_share(source, section) < _MIN_REFERENCE_SHARE:
        return None
    staying = reading.excerpt_of(source, section, rules)
    if len(staying) > _MAX_SHARE_OF_RULES * len(source.body_of(section)) or redact(staying) != staying:
        return None
    needed_in = footprints.touching(reading.signs_of_use(source, section, repository))
    if needed_in > _MAX_SHARE_OF_SESSIONS * len(footprints.texts):
        return None

    reason = "It is reference text or a procedure."
    if rules:
        reason += " The lines that may be rules also stay where they are, as the diff shows."
        staying = f"{_BEFORE_AN_EXCERPT}\n\n{staying}"
    return Suggestion(section=section, action="page", text=staying, reason=reason)


def _folder_in_heading(section: Section, repository: Repository) -> str:
    """Return the one part of the code that a heading names by its path, or ""."""
    names = [f"{span}/" for span in code_spans(section.title) if (repository.root / span).is_dir()]
    paths = reading.named_paths(" ".join([section.title, *names]), repository)
    folders = [path for path in paths if (repository.root / path).is_dir()]
    if len(folders) == 1 and _is_one_part(folders[0], repository):
        return folders[0]
    return ""


def _folder_called_by_heading(section: Section, paths: Sequence[str], repository: Repository) -> str:
    """Return the folder that holds all these paths and whose name is a word of the heading, or "".

    An everyday word does not count: a section on "Tests" is not only for work in `tests/`.
    """
    if not paths:
        return ""
    folder = posixpath.commonpath([reading.folder_of(path, repository) for path in paths])
    while folder:
        name = specific(terms(posixpath.basename(folder)))
        if name and name <= set(terms(section.title)) and _is_one_part(folder, repository):
            return folder
        folder = posixpath.dirname(folder)
    return ""


def _common_folder(paths: Sequence[str], repository: Repository) -> str:
    if len(paths) < _MIN_PATHS:
        return ""
    folder = posixpath.commonpath([reading.folder_of(path, repository) for path in paths])
    is_about_code = not folder.startswith(".") and not all(path.endswith(".md") for path in paths)
    if folder and is_about_code and _is_one_part(folder, repository):
        return folder
    return ""  # A list of documents says where to look, and is needed before any of them is open.


def _is_one_part(folder: str, repository: Repository) -> bool:
    inside = [file for file in repository.files if file.startswith(f"{folder}/")]
    return len(inside) <= _MAX_SHARE_OF_FILES * len(repository.files)
