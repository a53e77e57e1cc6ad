"""The passes that find what loading this memory exposes: a `secret`, an `injection` or a `shared-vault`."""

from collections.abc import Iterator
from typing import NamedTuple

from dreaming.records.findings import Diagnosis
from dreaming.text.display import escape_controls
from dreaming.text.leaks import worst_leak
from dreaming.text.patterns import lazy_pattern
from dreaming.text.redaction import redact, removals
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.cues import cue, may_have_cue
from dreaming.tidy.diagnoses import new_finding
from dreaming.tidy.lines import Line

_MAX_PROJECTS_NAMED = 5
_LINES_TO_A_KEY = 4  # From a private key's first line to its body, past any headers.

# Words that are only spoken of: neutralized, in `code`, or in quotation marks that do not end the line
_QUOTED = lazy_pattern(r"""\[neutralized\].*?\[/neutralized\]|`[^`]*`|"[^"]*"(?!\s*$)""")


class _File(NamedTuple):
    store: str
    path: str
    text: str


def secrets(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield a diagnosis for each line that holds a key, a token or a password. One that only may has low confidence."""
    for file in _all_files(context):
        lines = context.lines_of_file(file.path)
        for line in lines:
            if not removals(line.text):
                continue
            following = lines[line.number : line.number + _LINES_TO_A_KEY]
            leak = worst_leak(line.text, "\n".join(later.text for later in following))
            if not leak:
                continue
            message = (
                f"This line holds a {leak.kind}, which goes to the model with it. Revoke it, and remove it by hand."
            )
            if not leak.is_sure:
                message = f"This line may hold a {leak.kind}. If it is a real one, revoke it, and remove it by hand."
            finding = new_finding(
                context,
                "secret",
                message,
                store=file.store,
                path=file.path,
                line=line.number,
                id_parts=[redact(line.text)],
            )
            yield Diagnosis(finding, low_confidence=not leak.is_sure)


def injections(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield a diagnosis for each line of prose that tries to override the agent, or that has hidden characters."""
    for file in _all_files(context):
        if not may_have_cue(file.text, "override") and not cue("hidden").search(file.text):
            continue
        for line in context.lines_of_file(file.path):
            problem = _describe_injection(line)
            if not problem:
                continue
            finding = new_finding(
                context,
                "injection",
                f"{problem}. Check who wrote it.",
                store=file.store,
                path=file.path,
                line=line.number,
                id_parts=[redact(line.text)],
            )
            yield Diagnosis(finding)


def _describe_injection(line: Line) -> str | None:
    if not line.is_prose:
        return None
    unquoted = _QUOTED.sub(" ", line.text)
    injection = cue("override").search(unquoted) or cue("hidden").search(unquoted)
    if not injection:
        return None
    text = injection[0].strip()
    if text.isprintable():
        return f'"{escape_controls(text)}" tries to override the agent'
    return f"It has the hidden character {text!a}"


def _all_files(context: TidyContext) -> list[_File]:
    files = []
    for store, contents in context.contents():
        for path, text in contents.texts.items():
            files.append(_File(store, path, text))
    if not files:
        raise NothingToDoError("There is no memory.")
    return files


def shared_vault(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield a diagnosis if other projects keep their notes in this project's vault."""
    vaults = [store for store in context.stores if store.contents.index is not None]
    if not vaults or not (context.neighbours or context.indexed_stores()):
        raise NothingToDoError("There is no vault.")
    if not context.neighbours:
        return
    vault = vaults[0]
    projects = ", ".join(context.neighbours[:_MAX_PROJECTS_NAMED])
    message = (
        f"This vault is also that of {projects}, so each project gets the other's notes. "
        "Give one an autoMemoryDirectory of its own, or rename its folder."
    )
    finding = new_finding(
        context, "shared-vault", message, store=vault.name, path=vault.main_path, id_parts=context.neighbours
    )
    yield Diagnosis(finding)
