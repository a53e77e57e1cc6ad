"""Shows what `mine` gives an agent: a part of the history, or the JSON Schema of the bundle."""

import json

import msgspec

from dreaming.api.mine import BundlePart
from dreaming.records.signals import Bundle


def markdown(page: BundlePart, next_part: str) -> str:
    """Return one part of the history. Unless it is the last, it ends by saying how to go on.

    `next_part` holds the words for that, such as "run this command again with --part 2".
    """
    if page.parts == 1:
        return page.text
    if page.part == page.parts:
        return f"{page.text}\n\nThis is the last of {page.parts} parts."
    position = f"This is part {page.part} of {page.parts}. Each has its own instructions and schema."
    return f"{page.text}\n\n{position} Once you have answered this one, {next_part}."


def schema() -> str:
    """Return the JSON Schema of what `mine --json` prints."""
    document = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    document.update(msgspec.json.schema(Bundle))
    return json.dumps(document, indent=2)
