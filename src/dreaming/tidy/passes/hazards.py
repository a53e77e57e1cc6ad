"""`secret`, `injection`, `over-budget` and `shared-vault`: what loading this memory exposes, or costs."""

import os
import re
from collections.abc import Iterator

from dreaming.records.findings import Diagnosis
from dreaming.stores import inventory
from dreaming.text.display import escape_controls
from dreaming.text.redaction import redact
from dreaming.tidy.context import NothingToDoError, TidyContext, cue

_SECRET = re.compile(r"\[redacted (private-key|token|password|secret)\]")  # An address in a note is no secret.
_QUOTED = re.compile(r"""\[neutralized\].*?\[/neutralized\]|`[^`]*`|"[^"]*"(?!\s*$)""")


def _files(survey: TidyContext) -> list[tuple[str, str, str]]:
    if not (files := [(store, *file) for store, contents in survey.contents() for file in contents.texts.items()]):
        raise NothingToDoError("There is no memory.")
    return files


def secrets(survey: TidyContext) -> Iterator[Diagnosis]:
    for store, path, text in _files(survey):
        for line in survey.file(path) if redact(text) != text else ():
            clean = redact(line.text)
            if len(_SECRET.findall(clean)) > len(_SECRET.findall(line.text)):
                sort = _SECRET.findall(clean)[-1].replace("-", " ")
                message = (
                    f"This line holds a {sort}, which goes to the model with it. Revoke it, and remove it by hand."
                )
                yield Diagnosis(survey.found("secret", store, path, line.number, message, clean))


def injections(survey: TidyContext) -> Iterator[Diagnosis]:
    for store, path, text in _files(survey):
        for line in survey.file(path) if cue("injection").search(text) else ():
            if line.code is None and (found := cue("injection").search(_QUOTED.sub(" ", line.text))):
                shown = found[0].strip()
                what = (
                    f'"{escape_controls(shown)}" tries to override the agent'
                    if shown.isprintable()
                    else f"It has the hidden character {shown!a}"
                )
                yield Diagnosis(
                    survey.found(
                        "injection", store, path, line.number, f"{what}. Check who wrote it.", redact(line.text)
                    )
                )


def budget(survey: TidyContext) -> Iterator[Diagnosis]:
    weights = inventory.weights(survey.holdings, survey.root)
    sizes = {store: loaded for store, (loaded, _) in weights.items()}
    if not sizes:
        raise NothingToDoError("Nothing is always loaded.")
    most, overall = survey.settings.file_tokens, survey.settings.total_tokens
    for store, size in sizes.items():
        if size > most:
            message = f"About {size:,} tokens are loaded into every session, against a budget of {most:,} for one file."
            yield Diagnosis(
                survey.found("over-budget", store, survey.holding[store].loaded, 1, message, str(size // 1000))
            )
    agent, held = inventory.heaviest(survey.holdings, weights)
    load = {each.store: sizes[each.store] for each in held}
    if (total := sum(load.values())) > overall and (len(load) > 1 or total <= most):
        stores = list(load)
        parts = ", ".join(f"{os.path.basename(survey.holding[store].loaded)} {load[store]:,}" for store in stores[:5])
        message = (
            f"{agent} loads about {total:,} tokens into every session, against a budget of {overall:,} in all: {parts}."
        )
        yield Diagnosis(
            survey.found(
                "over-budget", stores[0], survey.holding[stores[0]].loaded, 1, message, "all", str(total // 1000)
            )
        )
    survey.notes["budget"] = f"{agent} always loads about {total:,} tokens."


def shared_vault(survey: TidyContext) -> Iterator[Diagnosis]:
    vault = next((each for each in survey.holdings if each.contents.index is not None and each.contents.texts), None)
    if vault is None:
        raise NothingToDoError("There is no vault.")
    if survey.neighbours:
        message = (
            f"This vault is also that of {', '.join(survey.neighbours[:5])}, so each project gets the other's notes. "
            "Give one an autoMemoryDirectory of its own, or rename its folder."
        )
        yield Diagnosis(survey.found("shared-vault", vault.store, vault.loaded, 1, message, *survey.neighbours))
