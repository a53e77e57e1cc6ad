"""Answers to the curate step, as a model or an agent would give them."""

import re

import dreaming


def edit(op, *targets, **fields):
    return {"op": op, "targets": list(targets), "reason": "So it is.", **fields}


def answer(*edits, rationale=""):
    return {"edits": list(edits), "rationale": rationale}


def sheet_ids(machine):
    """Return the id of each sheet of questions that `mine` puts to an agent."""
    first_part = machine.cli("mine").stdout
    pages = [first_part]
    for part in range(2, 5):
        result = machine.cli("mine", "--part", part)
        if result.exit_code != 0:
            break
        pages.append(result.stdout)
    return re.findall(r'"sheet": "(\w+)"', "".join(pages))


def curate(machine, *edits, rationale=""):
    """Answer the one open sheet as an agent does, and return the run."""
    (sheet_id,) = sheet_ids(machine)
    sheet = answer(*edits, rationale=rationale) | {"sheet": sheet_id}
    return dreaming.propose({"curation": [sheet]}, machine.options())
