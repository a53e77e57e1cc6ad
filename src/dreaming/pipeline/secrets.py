"""The file of keys, for a job that gets none from a shell."""

import os
from pathlib import Path

from dreaming.errors import DreamingError
from dreaming.files import decode, read_bytes
from dreaming.pipeline.env import Env


def private(path: Path) -> str:
    if (data := read_bytes(path)) and os.name == "posix" and path.stat().st_mode & 0o077:
        raise DreamingError(f"Others can read {path}, so it was not used. Run: chmod 600 {path}")
    return decode(data or b"")


def secrets_file(env: Env) -> Path:
    return env.user_file.with_name("secrets.env")


def secrets(env: Env) -> dict[str, str]:
    path, found = secrets_file(env), {}
    for number, line in enumerate(private(path).splitlines(), 1):
        name, equals, value = line.strip().removeprefix("export ").partition("=")
        if equals and name.isidentifier() and value.isprintable():
            found[name] = value.strip().strip("\"'")
        elif line.strip() and not line.lstrip().startswith("#"):
            raise DreamingError(f"Line {number} of {path} is not NAME=value. Correct it.")
    return found
