"""The task runners that we know (make, just, mise and package.json scripts), and how each lists its tasks."""

import re

from msgspec import Struct

# A rule of a Makefile: "{name}: deps" or "other {name}:", but not "{name} := 1".
_MAKE_RULE = r"(?m)^(?:[\w./:-]+ )*?{name}(?:[ \t][^:=\n]*)?:(?!=)"
# A recipe of a justfile: "{name}: deps" or '@{name} mode="fast":', but not "{name} := 1".
_JUST_RECIPE = r"(?m)^@?{name}(?![ \t]*:=)(?:[ \t].*)?:"
_MATCHES_NOTHING = r"(?!)"


class Runner(Struct, frozen=True):
    """One task runner."""

    call: str  # A pattern for a command that runs a task. Its group is the task's name.
    files: tuple[str, ...]  # The names of the files that list its tasks.
    declaration: str  # A pattern for the line that declares the task `{name}`.
    open_ended: str = _MATCHES_NOTHING  # A pattern for a line which means that a file does not list every task.
    task_folders: tuple[str, ...] = ()  # The folders in which each file is a task.
    builds_files: bool = False  # Whether a path can be a task without being declared.


class Task(Struct, frozen=True):
    """The task that a command runs."""

    runner: Runner
    name: str

    @property
    def declaration(self) -> str:
        """A pattern for the line that declares this task."""
        return self.runner.declaration.format(name=re.escape(self.name))

    @property
    def may_be_a_file(self) -> bool:
        """Whether it may be a file to build, as in "make docs/index.html", which needs no declaration."""
        return self.runner.builds_files and ("." in self.name or "/" in self.name)


_RUNNERS = (
    Runner(
        call=r"make ([\w./-]+)",  # "make test"
        files=("Makefile", "makefile", "GNUmakefile"),
        declaration=_MAKE_RULE,
        open_ended=r"(?m)^[ \t]*[-s]?include |^(?:%|\$[({])[^=\n.]*:(?!=)",  # "include rules.mk", "%:" or "$(TARGETS):"
        builds_files=True,
    ),
    Runner(
        call=r"just ([\w-]+)",  # "just test"
        files=("justfile", "Justfile", ".justfile"),
        declaration=_JUST_RECIPE,
        open_ended=r"(?m)^(?:import|mod|alias)\b",  # "import 'ci.just'"
    ),
    Runner(
        call=r"mise run ([\w:.-]+)",  # "mise run test:unit"
        files=("mise.toml", ".mise.toml"),
        declaration=r"""(?m)^(?:\[tasks\.["']?{name}["']?\]|["']?{name}["']? *=)""",  # "[tasks.test]" or "test ="
        open_ended=r"(?m)^\[task_config\]|^alias\b",  # "[task_config]" or "alias = 't'"
        task_folders=("mise-tasks", ".mise-tasks", "mise/tasks", ".mise/tasks", ".config/mise/tasks"),
    ),
    Runner(
        # "npm run test" or "pnpm test:unit". Without "run" and without a colon, the word may as well be
        # a command of the tool's own, or a dependency's program.
        call=r"(?:(?:npm|pnpm|yarn|bun) run |(?:pnpm|yarn) (?=\w+:))([\w:.-]+)",
        files=("package.json",),
        declaration=r'"{name}"\s*:',  # '"test":'
    ),
)


def parse_task(command: str) -> Task | None:
    """Return the task that a command runs, or None if it does not call a known runner with a task's name."""
    for runner in _RUNNERS:
        call = re.match(runner.call, command)
        if call and not call[1].startswith("-"):
            return Task(runner, call[1])
    return None
