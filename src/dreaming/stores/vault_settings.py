"""What Claude Code's settings say about its vault: where it is, and whether it is in use."""

import json
from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct

from dreaming.errors import DreamingError
from dreaming.files import Draft, decode, expand, real
from dreaming.stores.store import Location

_FOLDER_KEY = "autoMemoryDirectory"


class VaultSettings(Struct, frozen=True, kw_only=True):
    """The user's settings and the project's, taken together."""

    folder: Path
    is_on: bool
    is_shared: bool  # The user's own file set the folder, so every project has the same one.
    warnings: list[str]


def read(location: Location, draft: Draft) -> VaultSettings:
    """Return the settings for this project. A later file overrides an earlier one."""
    user_file = location.claude / "settings.json"
    cloned_file = location.root / ".claude/settings.json"
    merged: dict[str, object] = {}
    warnings = []
    is_shared = False
    for path in (user_file, cloned_file, location.root / ".claude/settings.local.json"):
        try:
            values = dict(json.loads(decode(draft.read(path) or b"").strip() or "{}"))
        except (DreamingError, ValueError, TypeError, RecursionError):
            warnings.append(f"{path} is not readable JSON, so any memory settings in it were not applied. Repair it.")
            continue
        folder = _chosen_folder(values, location)
        if folder and path == cloned_file and not Path(real(folder)).is_relative_to(location.root):
            del values[_FOLDER_KEY]
            warnings.append(
                f"{path} came with the clone and moves memory to {folder}. To use it, pass --store vault:{folder}."
            )
        elif folder:
            is_shared = path.parent == location.claude
        merged |= values

    is_off = merged.get("autoMemoryEnabled") is False or location.environ.get("CLAUDE_CODE_DISABLE_AUTO_MEMORY") == "1"
    return VaultSettings(
        folder=_chosen_folder(merged, location) or location.vault,
        is_on=not is_off,
        is_shared=is_shared and not is_off,
        warnings=warnings,
    )


def _chosen_folder(values: Mapping[str, object], location: Location) -> Path | None:
    value = values.get(_FOLDER_KEY)
    if not isinstance(value, str) or "\0" in value:
        return None
    folder = expand(value, location.home)
    return folder if folder.is_absolute() else None
