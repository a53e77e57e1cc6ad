"""Drafts edits to the agents' settings files, so that they can be taken back to the byte.

To hold an entry of ours we may have to add a table, or the file itself. These additions are recorded beside the
ledger, and go again with the entry if they are empty by then.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple, get_args

import msgspec

from dreaming.errors import DreamingError
from dreaming.files import Draft, read_bytes
from dreaming.ledger import side_files
from dreaming.pipeline.env import Env

# What we install. Each has a record of its additions, in a file of its name.
Feature = Literal["hooks", "mcp"]

WHOLE_FILE = ""  # Among the additions, it means that we made the file.
RUN_DREAMING = ("-P", "-m", "dreaming")  # Python's arguments, in every command that we install.

_EMPTY_JSON = "{\n}\n"


class SettingsText(NamedTuple):
    """The text of a settings file, and what we added to it to hold our entries."""

    text: str
    additions: list[str]


class CannotEditError(Exception):
    """Something of the user's is in the way of our entry. The message says what, and the next step."""


# Returns a file's settings with or without our entries. It raises ValueError if it cannot parse them.
Edit = Callable[[SettingsText], SettingsText]


def dreaming_command(*arguments: str) -> list[str]:
    """Return the words that start this installation of `dreaming`, whatever an agent has on its PATH."""
    return [sys.executable.replace(os.sep, "/"), *RUN_DREAMING, *arguments]


class AgentSettings:
    """The agents' settings files in a draft. One that cannot be edited is left alone, with a warning."""

    def __init__(self, env: Env, draft: Draft) -> None:
        self._env = env
        self._draft = draft
        self._additions = {feature: self._read_additions(feature) for feature in get_args(Feature)}
        self._edited_features: set[Feature] = set()

    def files_with(self, feature: Feature) -> list[Path]:
        """Return the files that we have put a feature in, whether or not an agent still reads them."""
        return [Path(file) for file in self._additions[feature]]

    def add(self, feature: Feature, path: Path, edit: Edit) -> None:
        """Draft an edit that puts a feature in a file."""
        settings = self._edited(feature, path, edit)
        if settings:
            self._draft.write(path, settings.text.encode())
            self._additions[feature][str(path)] = list(dict.fromkeys(settings.additions))

    def remove(self, feature: Feature, path: Path, edit: Edit) -> None:
        """Draft an edit that takes a feature out of a file. A file that we made goes once it is empty."""
        settings = self._edited(feature, path, edit)
        if settings:
            is_only_ours = WHOLE_FILE in settings.additions and settings.text == _empty_text(path)
            self._draft.write(path, None if is_only_ours else settings.text.encode())
            self._additions[feature].pop(str(path), None)

    def save_additions(self) -> None:
        """Record the additions. Call this when the draft is written."""
        for feature in self._edited_features:
            side_files.save(self._record_file(feature), self._additions[feature])

    def _edited(self, feature: Feature, path: Path, edit: Edit) -> SettingsText | None:
        """Return a file's settings after an edit, or None if the file must be left alone."""
        self._edited_features.add(feature)
        try:
            return edit(self._read(feature, path))
        except DreamingError as error:
            warning = str(error)
        except CannotEditError as error:
            warning = f"{path} was left alone. {error}"
        except (ValueError, RecursionError) as error:
            cause = getattr(error, "msg", error)
            warning = f"{path} could not be parsed ({cause}), and was left alone. Repair it and try again."
        self._env.diagnostics.warn(warning)
        return None

    def _read(self, feature: Feature, path: Path) -> SettingsText:
        data = self._draft.read(path)
        if data is None:
            return SettingsText(_empty_text(path), [WHOLE_FILE])
        additions = list(self._additions[feature].get(str(path), []))
        # One file may hold both features, and only the last to leave can remove it.
        if any(WHOLE_FILE in by_file.get(str(path), []) for by_file in self._additions.values()):
            additions.append(WHOLE_FILE)
        return SettingsText(data.decode(), additions)

    def _record_file(self, feature: Feature) -> Path:
        return self._env.data / f"{feature}.json"

    def _read_additions(self, feature: Feature) -> dict[str, list[str]]:
        """Return what we added to each file that has this feature."""
        path = self._record_file(feature)
        try:
            return msgspec.json.decode(read_bytes(path) or b"{}", type=dict[str, list[str]])
        except msgspec.MsgspecError as error:
            raise DreamingError(f"{path} is damaged: {error}. Delete it, and try again.") from error


def _empty_text(path: Path) -> str:
    """Return the text that a new settings file starts with."""
    if path.suffix in (".json", ".jsonc"):
        return _EMPTY_JSON
    return ""
