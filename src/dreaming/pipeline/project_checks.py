"""The checks that people wrote in a project's `.dreaming.toml`."""

import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from dreaming.errors import DreamingError
from dreaming.files import decode, parse_toml, read_bytes
from dreaming.records.checks import Check
from dreaming.settings import CHECKS_KEY, PROJECT_FILE, Settings

_TABLE_START = rf"\s*\[\[\s*{CHECKS_KEY}\s*\]\]"


class ProjectCheck(Struct, frozen=True):
    """A check, with where it is written."""

    check: Check
    path: str
    line: int


def has_checks(root: Path) -> bool:
    """Return whether a project's settings file seems to have checks. Its faults are reported when it is used."""
    try:
        data = read_bytes(root / PROJECT_FILE)
    except DreamingError:
        return False
    return CHECKS_KEY.encode() in (data or b"")


def project_checks(root: Path) -> list[ProjectCheck]:
    """Return the checks in a project's settings file, which has been found to be TOML already."""
    path = root / PROJECT_FILE
    data = read_bytes(path)
    tables = parse_toml(data).get(CHECKS_KEY, []) if data else []
    if not data or tables == []:
        return []
    if not isinstance(tables, list):
        raise DreamingError(f'{path}: "{CHECKS_KEY}" is not a list of tables. Start each check with [[{CHECKS_KEY}]].')
    from dreaming.adherence.check_files import CheckError, read_check

    starts = [number for number, text in enumerate(decode(data).split("\n"), 1) if re.match(_TABLE_START, text)]
    checks = []
    for position, table in enumerate(tables):
        line = starts[position] if len(starts) == len(tables) else 1
        misplaced = sorted(set(table) & set(Settings.__struct_fields__)) if isinstance(table, dict) else []
        if misplaced:
            raise DreamingError(
                f'{path}:{line}: the setting "{misplaced[0]}" stands under a [[{CHECKS_KEY}]], so TOML makes it a part '
                "of that check. Nothing was done. Move it to the top of the file."
            )
        try:
            check = read_check(table)
        except CheckError as error:
            raise DreamingError(
                f"{path}:{line}, check {position + 1}: {error}. Nothing was done. Correct the file."
            ) from error
        checks.append(ProjectCheck(replace(check, is_from_project_file=True), str(path), line))
    return checks
