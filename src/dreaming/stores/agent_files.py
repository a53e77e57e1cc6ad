"""The instruction files that one agent loads in one project, and why it leaves others out."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from msgspec import Struct

from dreaming.agents.agent import Agent
from dreaming.agents.loading import Loading
from dreaming.files import real
from dreaming.records.findings import MissingImport
from dreaming.stores.instruction_files import InstructionFiles


class UnfollowedImport(Struct, frozen=True):
    """An "@path" in a file that the agent loads, which does not bring that file in."""

    importer: Path
    target: Path
    reason: Literal["no imports", "too deep", "outside"]


class NotLoaded(Struct, frozen=True):
    """Why an agent does not load some text, in words for the user."""

    cause: str  # A clause, such as "it does not read AGENTS.md".
    remedy: str  # A sentence.
    missing_import: MissingImport | None = None  # If one line is all the remedy that it takes.


class AgentFiles:
    """What one agent loads. Files are known by their real paths, so that links count once."""

    def __init__(self, agent: Agent, files: InstructionFiles, subfolders: Sequence[Path], *, is_in_use: bool) -> None:
        """Work it out for a session at the project's root, and for one that goes on into `subfolders`."""
        self._agent = agent
        self._files = files
        self._root = files.location.root
        self.rules = _configured_rules(agent, files)

        self.loaded: dict[str, Path] = {}  # Each with the name under which it was found.
        self.conditional: set[str] = set()  # Those of them that are loaded only for some work.
        self.first_cut_line: dict[str, int] = {}  # In those that go past its limit.
        self.hidden_by: dict[str, Path] = {}  # The files that it would load, but for another.
        self.unfollowed: list[UnfollowedImport] = []

        user_files = self._user_files()
        project_files = self._project_files(subfolders, user_files, is_in_use=is_in_use)
        self._load_with_imports([*user_files, *project_files])
        if self.rules.byte_limit:
            self._apply_byte_limit(project_files)

    def loads_line(self, file: Path, line: int) -> bool:
        """Return whether it loads this line of a file, always or for some work."""
        real_path = real(file)
        return real_path in self.loaded and line < self.first_cut_line.get(real_path, line + 1)

    def why_not(self, file: Path, line: int) -> NotLoaded:
        """Return why it does not load a line of a file, and what would change that."""
        name = self._name(file)
        cut_line = self.first_cut_line.get(real(file))
        if cut_line and cut_line <= line:
            return NotLoaded(
                f"it stops reading {name} at line {cut_line}, after {self.rules.byte_limit:,} bytes",
                f"Shorten {name}, or raise {self.rules.byte_limit_setting} in its settings.",
            )
        for item in self.unfollowed:
            if real(item.target) == real(file):
                return self._why_not_imported(item)

        hiding_file = self.hidden_by.get(real(file))
        own_file = hiding_file or self._root / self.rules.main_file
        cause = f"it reads {self._name(own_file)} in the place of {name}" if hiding_file else f"it does not read {name}"
        if self.rules.import_depth and own_file.is_relative_to(self._root) and file.is_relative_to(self._root):
            import_path = Path(os.path.relpath(file, own_file.parent)).as_posix()
            remedy = f'Add the line "@{import_path}" to {self._name(own_file)}.'
            return NotLoaded(cause, remedy, MissingImport(str(own_file), f"@{import_path}"))
        if not own_file.is_relative_to(self._root):
            own_file = self._root / self.rules.main_file
        return NotLoaded(cause, f"Put the text in {self._name(own_file)}.")

    def _why_not_imported(self, item: UnfollowedImport) -> NotLoaded:
        importer = self._name(item.importer)
        if item.reason == "too deep":
            cause = f"it follows imports only {self.rules.import_depth} files deep"
            return NotLoaded(cause, f"Import it from {self.rules.main_file}.")
        if item.reason == "outside":
            return NotLoaded("it follows no import out of the project", "Copy the file into the project.")
        return NotLoaded(f'it does not follow "@" imports in {importer}', f"Put the text in {importer}.")

    def _name(self, file: Path) -> str:
        return file.relative_to(self._root).as_posix() if file.is_relative_to(self._root) else str(file)

    def _user_files(self) -> list[Path]:
        location = self._files.location
        folder = self._agent.folder(location.home, location.environ)
        if folder is None:
            return []
        own_files = self._files.find(folder, self.rules.user_files)
        return own_files or self._files.find(folder, self.rules.user_fallback_files)

    def _project_files(self, subfolders: Sequence[Path], user_files: Sequence[Path], *, is_in_use: bool) -> list[Path]:
        rules = self.rules
        at_start = [self._root]
        if rules.reads_above_the_project:
            at_start += self._root.parents
        folders = list(dict.fromkeys([*at_start, *subfolders]))
        files_by_folder = {folder: self._files.find(folder, rules.files) for folder in folders}

        hiding_files: dict[Path, Path] = {}  # By folder.
        for folder, files in files_by_folder.items():
            plainly_named = [folder / name for name in rules.files]
            for file in files:
                # In the home folder, the user's own file has the same name as a project's. It hides nothing.
                if file in plainly_named and file not in user_files:
                    hiding_files.setdefault(folder, file)

        project_files = self._files.find(self._root, rules.added_files) if is_in_use else []
        for folder in folders:
            project_files += files_by_folder[folder]
            in_view = [folder] if rules.falls_back_per_folder else [folder, *at_start, *folder.parents]
            project_files += self._fallbacks(folder, [hiding_files[name] for name in in_view if name in hiding_files])
            if is_in_use:
                project_files += self._files.find(folder, rules.borrowed_files)
        return project_files

    def _fallbacks(self, folder: Path, hiding_files: Sequence[Path]) -> list[Path]:
        """Return the folder's fallback files that are loaded, and note those that are hidden."""
        loaded: list[Path] = []
        for file in self._files.find(folder, self.rules.fallback_files):
            if hiding_files:
                self.hidden_by[real(file)] = hiding_files[0]
            elif loaded and self.rules.falls_back_per_folder:
                self.hidden_by[real(file)] = loaded[0]
            else:
                loaded.append(file)
        return loaded

    def _load_with_imports(self, files: Sequence[Path]) -> None:
        """Load what is always loaded first, so that a file which both kinds import counts as always loaded."""
        always = []
        conditional = []
        for file in files:
            if self.rules.is_conditional(file.as_posix(), self._files.frontmatter(file)):
                conditional.append(file)
            else:
                always.append(file)
        self._follow(always, depth=0)
        always_loaded = set(self.loaded)
        self._follow(conditional, depth=0)
        self.conditional = self.loaded.keys() - always_loaded
        self.unfollowed = [item for item in self.unfollowed if real(item.target) not in self.loaded]

    def _follow(self, files: Sequence[Path], depth: int) -> None:
        imported = []
        for file in files:
            if real(file) in self.loaded:
                continue
            self.loaded[real(file)] = file
            for target in self._files.imports(file):
                reason = self._why_not_followed(file, target, depth)
                if reason:
                    self.unfollowed.append(UnfollowedImport(file, target, reason))
                else:
                    imported.append(target)
        if imported:
            self._follow(imported, depth + 1)

    def _why_not_followed(
        self, importer: Path, target: Path, depth: int
    ) -> Literal["no imports", "too deep", "outside"] | None:
        rules = self.rules
        if not rules.import_depth or importer.name in rules.files_without_imports:
            return "no imports"
        if depth >= rules.import_depth:
            return "too deep"
        leaves_the_project = importer.is_relative_to(self._root) and not Path(real(target)).is_relative_to(self._root)
        if leaves_the_project and not rules.imports_from_outside:
            return "outside"
        return None

    def _apply_byte_limit(self, files: Sequence[Path]) -> None:
        """Note where each file is cut. The files of the folders above it use up the limit first."""
        for file in files:
            room = self.rules.byte_limit
            for other in files:
                if other.parent in file.parent.parents:
                    room -= len(self._files.data(other))
            data = self._files.data(file)
            room = max(room, 0)
            if len(data.rstrip()) > room:
                self.first_cut_line[real(file)] = data.count(b"\n", 0, room + 1) + 1


def _configured_rules(agent: Agent, files: InstructionFiles) -> Loading:
    """Return the agent's rules, as the user's settings and then the project's have changed them."""
    rules = agent.loading()
    location = files.location
    own_folder = agent.folder(location.home, location.environ)
    paths = [own_folder / name for name in rules.user_settings] if own_folder else []
    paths += [location.root / name for name in rules.project_settings]
    for path in paths:
        if not os.path.isfile(path):
            continue
        text = files.text(path)
        try:
            settings = _parse_settings(text, path)
        except (ValueError, RecursionError):
            files.broken_settings[agent.name] = path
            continue
        if isinstance(settings, dict):
            rules.apply_settings(settings)
    return rules


def _parse_settings(text: str, path: Path) -> object:
    """Return what is in a TOML or JSON file. The imports are late because many users have no such file."""
    if path.suffix == ".toml":
        import tomllib

        return tomllib.loads(text)
    from dreaming.text import jsonc

    return jsonc.load(text or "{}")
