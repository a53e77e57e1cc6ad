"""Drafting a change of `dreaming slim`: a section leaves its file, or a copied file becomes an import."""

import json
from pathlib import Path

from dreaming.errors import DreamingError
from dreaming.files import Draft, real
from dreaming.records.slimming import Cut
from dreaming.stores.editing import relinking, sections
from dreaming.stores.editing.lines import Lines
from dreaming.stores.editing.sections import Section


def draft_cut(cut: Cut, source: Path, root: Path, draft: Draft) -> None:
    """Draft a cut in the file `source`. Raise DreamingError if the files no longer allow it."""
    file = Lines(source, draft)
    if cut.original:
        _replace_copy_with_import(file, root / cut.original, draft)
        return

    section = sections.find(file.text, cut.headings, cut.occurrence)
    if section is None:
        raise DreamingError(f'{source} no longer has the section "{cut.headings[-1]}".')
    if cut.digest and cut.digest != sections.digest_of("".join(file.lines[section.body : section.end])):
        raise DreamingError(f'The section "{section.title}" of {source} has changed since a model shortened it.')

    if cut.to:
        _write_section(cut, section, file, root, draft)
    file.replace(section.body, section.end, "", *cut.leaves.splitlines())
    if cut.to and relinking.links_to_a_heading(file.text):
        link = relinking.relative_link(Path(real(source)), root / cut.to)
        file.lines = relinking.after_move(file.lines, link, _anchors(section) - _anchors_in(file))
    file.save()


def _write_section(cut: Cut, section: Section, source: Lines, root: Path, draft: Draft) -> None:
    """Draft the section at the end of its new file, and the files that import that file."""
    target = Lines(root / cut.to, draft)
    is_instruction_file = target.path.name == source.path.name  # Only such a file may hold other text already.
    if target.lines and not is_instruction_file:
        raise DreamingError(f"The name {target.path} is taken: a file is there already.")
    target.newline = source.newline
    if cut.paths:
        globs = [f"  - {json.dumps(glob, ensure_ascii=False)}" for glob in cut.paths]
        target.append("---", "paths:", *globs, "---")
    if target.lines:
        target.append_block()

    text = source.lines[section.start : section.end]
    target.lines += relinking.for_new_file(text, Path(real(source.path)), target.path, _anchors(section))
    target.save(shared=is_instruction_file)

    for name in cut.importers:
        importer = Lines(root / name, draft)
        line = _import_line(importer.path, target.path)
        if line not in importer.text.split():
            importer.append_block(line)
            importer.save()


def _replace_copy_with_import(copy: Lines, original: Path, draft: Draft) -> None:
    copied = sections.copied_lines(copy.text, Lines(original, draft).text)
    if not copied:
        raise DreamingError(f"{copy.path} is no longer a copy of {original}.")
    copy.replace(copied.start, copied.stop, _import_line(copy.path, original))
    copy.save()


def _import_line(importer: Path, target: Path) -> str:
    link = relinking.relative_link(importer, target)
    return f"@{link}" if link.startswith("../") else f"@./{link}"


def _anchors(section: Section) -> set[str]:
    return {relinking.anchor_of(part.title) for part in sections.walk([section])}


def _anchors_in(file: Lines) -> set[str]:
    return {relinking.anchor_of(part.title) for part in sections.walk(sections.outline(file.text))}
