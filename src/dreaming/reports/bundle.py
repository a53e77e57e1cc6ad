"""What `mine` prints: a part of the history for an agent to read, or the JSON Schema of the bundle."""

import json

import msgspec

from dreaming.api.mine import BundlePart
from dreaming.records.signals import Bundle


def markdown(page: BundlePart, next_part: str) -> str:
    """`next_part` says how to get the part after this one."""
    if page.part == page.parts:
        return page.text
    return f"{page.text}\n\nThis is part {page.part} of {page.parts}. Once you have proposed its lessons, {next_part}."


def schema() -> str:
    return json.dumps(
        {"$schema": "https://json-schema.org/draft/2020-12/schema", **msgspec.json.schema(Bundle)}, indent=2
    )
