"""The file of keys, for a job that gets none from a shell."""

import os
from pathlib import Path

from dreaming.errors import DreamingError
from dreaming.files import decode, read_bytes
from dreaming.pipeline.env import Env


def read_private(path: Path) -> str:
    """Return the text of a file that holds a secret, or nothing if it is missing. Refuse one that others can read."""
    content = read_bytes(path)
    if content and os.name == "posix" and path.stat().st_mode & 0o077:
        raise DreamingError(f"Others can read {path}, so it was not used. Run: chmod 600 {path}")
    return decode(content or b"")


def secrets_file(env: Env) -> Path:
    """Return the path of the file of keys, beside the user's settings."""
    return env.user_file.with_name("secrets.env")


def secrets(env: Env) -> dict[str, str]:
    """Return the variables in the file of keys. Its lines are `NAME=value` or `export NAME=value`."""
    path = secrets_file(env)
    variables = {}
    for number, raw_line in enumerate(read_private(path).splitlines(), 1):
        line = raw_line.strip()
        if not line or line.startswith("#"):
            continue
        name, equals, value = line.removeprefix("export ").partition("=")
        if not equals or not name.isidentifier() or not value.isprintable():
            raise DreamingError(f"Line {number} of {path} is not NAME=value. Correct it.")
        variables[name] = value.strip().strip("\"'")
    return variables
