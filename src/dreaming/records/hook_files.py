"""The names of the files that hooks share with the rest. Hooks use this too, so it imports next to nothing."""

import zlib

HEALTH, FAULT, INDEXES, SHOWN = "health.json", "hook-fault.json", "briefings", "shown"


def name_for(text: str) -> str:
    data = text.encode(errors="replace")
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"
