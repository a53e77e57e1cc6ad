"""Where the files are that hooks share with the rest. Hooks import this, so it imports next to nothing."""

import os
import sys
import zlib

TYPE_CHECKING = False  # Importing `typing` would slow every hook.
if TYPE_CHECKING:
    from collections.abc import Mapping

HEALTH = "health.json"
FAULT = "hook-fault.json"  # The last error in a hook.
INDEXES = "briefings"  # A folder with each project's hook index. It exists once hooks are in use.
SHOWN = "shown"  # A folder with a log for each session of the memories that hooks showed it.
GUARDED = "guarded"  # A folder with a log for each session of what guards have noted, such as "a Go file was edited".

# For each kind of folder: the variable that moves it, and its place under the home folder on Linux.
_FOLDERS = {"data": ("XDG_DATA_HOME", ".local/share"), "config": ("XDG_CONFIG_HOME", ".config")}


def usual_folder(kind: str, environ: "Mapping[str, str]", home: str) -> str:
    """Return our "data" or "config" folder, as platformdirs would in this environment."""
    if sys.platform == "win32":
        return os.path.join(environ.get("LOCALAPPDATA") or os.path.join(home, "AppData", "Local"), "dreaming")
    variable, under_home = _FOLDERS[kind]
    if sys.platform == "darwin":
        under_home = "Library/Application Support"
    return os.path.join(environ.get(variable, "").strip() or os.path.join(home, under_home), "dreaming")


def name_for(text: str) -> str:
    """Return a file name for a project's root or a session's id."""
    data = text.encode(errors="replace")
    return f"{zlib.crc32(data):08x}{zlib.adler32(data):08x}"
