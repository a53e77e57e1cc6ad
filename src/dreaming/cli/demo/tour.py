"""Run, apply and undo, through the same API as the commands."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from click import style

from dreaming.agents.claude_folders import folder_name
from dreaming.api import decide
from dreaming.cli.demo.history import lay_out
from dreaming.errors import DreamingError
from dreaming.pipeline import dream
from dreaming.reports import history, runs
from dreaming.settings import Options


def _snapshot(*folders: Path) -> dict[Path, bytes | None]:
    return {path: path.read_bytes() if path.is_file() else None for folder in folders for path in folder.rglob("*")}


@contextmanager
def _invented() -> Iterator[tuple[Path, Path, Options]]:
    """A project, a home, and the options that keep to them."""
    with tempfile.TemporaryDirectory(prefix="dreaming-demo-") as name:
        project, home, ledger = (Path(name).resolve() / each for each in ("shop", "home", "ledger"))
        lay_out(project, home)
        yield project, home, Options(project=project, environ={"HOME": str(home), "DREAMING_HOME": str(ledger)})


@contextmanager
def dreamed() -> Iterator[Options]:
    with _invented() as (_, _, options):
        dream.run(options)
        yield options


def _steps(project: Path, home: Path, options: Options) -> Iterator[str]:
    before = _snapshot(project, home)

    yield style("$ dreaming run", fg="cyan")
    yield from runs.run_lines(dream.run(options))

    yield style("\n$ dreaming apply --all", fg="cyan")
    applied = decide.apply(None, options)
    yield from history.outcome_lines(applied)
    index = next(Path(file) for file in applied.files if file.endswith("MEMORY.md"))
    yield style("\n$ cat MEMORY.md", fg="cyan")
    yield index.read_text("utf-8").rstrip()

    yield style("\n$ dreaming undo", fg="cyan")
    yield next(history.outcome_lines(decide.undo(None, options)))
    if _snapshot(project, home) != before:
        raise DreamingError("Undo left the files different from how they began. Please report this.")
    yield "Every byte is as it was before."


def tour() -> Iterator[str]:
    yield "An invented project, in a temporary folder. Nothing of yours is read or written.\n"
    with _invented() as (project, home, options):
        vaults = str(home / ".claude/projects" / folder_name(str(project)))
        for line in _steps(project, home, options):
            yield line.replace(vaults, "~/.claude/projects/-shop")
    yield '\nNext: "dreaming run" in a project of your own.'
