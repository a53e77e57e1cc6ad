"""The demo's steps: run, apply and undo, through the same API as the commands."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from click import style

import dreaming
from dreaming.agents.claude_folders import folder_name
from dreaming.cli.demo.history import write_project, write_transcripts
from dreaming.errors import DreamingError
from dreaming.records.changes import Entry
from dreaming.reports.history import outcome_lines
from dreaming.reports.runs import describe_run
from dreaming.settings import Options


class Sandbox(NamedTuple):
    """An invented project and home folder, and the options that keep the API inside them."""

    project: Path
    home: Path
    options: Options


@contextmanager
def temporary_sandbox() -> Iterator[Sandbox]:
    """Create the invented project and its history in a folder that is deleted after the block."""
    with tempfile.TemporaryDirectory(prefix="dreaming-demo-") as name:
        folder = Path(name).resolve()
        project = folder / "shop"
        home = folder / "home"
        write_project(project)
        write_transcripts(project, home)

        environ = {"HOME": str(home), "DREAMING_HOME": str(folder / "ledger")}
        yield Sandbox(project, home, Options(project=project, environ=environ))


def tour_lines() -> Iterator[str]:
    """Take the tour, and yield its output as it goes."""
    yield "An invented project, in a temporary folder. Nothing of yours is read or written.\n"
    with temporary_sandbox() as sandbox:
        # The real path is long, and differs each time.
        claude_folder = sandbox.home / ".claude/projects" / folder_name(str(sandbox.project))
        for line in _run_apply_and_undo(sandbox):
            yield line.replace(str(claude_folder), "~/.claude/projects/-shop")
    yield '\nNext: "dreaming run" in a project of your own.'


def _run_apply_and_undo(sandbox: Sandbox) -> Iterator[str]:
    files_before = _snapshot(sandbox)

    yield style("$ dreaming run", fg="cyan")
    yield from describe_run(dreaming.run(sandbox.options))

    yield style("\n$ dreaming apply --all", fg="cyan")
    applied = dreaming.apply(None, sandbox.options)
    yield from outcome_lines(applied)

    yield style("\n$ cat MEMORY.md", fg="cyan")
    yield _written_index(applied).read_text("utf-8").rstrip()

    yield style("\n$ dreaming undo", fg="cyan")
    undone = dreaming.undo(None, sandbox.options)
    yield next(outcome_lines(undone))  # The rest would list the same files again.

    if _snapshot(sandbox) != files_before:
        raise DreamingError("Undo left the files different from how they began. Please report this.")
    yield "Every byte is as it was before."


def _written_index(applied: Entry) -> Path:
    indexes = [file for file in applied.files if file.endswith("MEMORY.md")]
    return Path(indexes[0])


def _snapshot(sandbox: Sandbox) -> dict[Path, bytes | None]:
    """Return the bytes of every file in the project and the home, and None for every folder."""
    contents = {}
    for folder in (sandbox.project, sandbox.home):
        for path in folder.rglob("*"):
            contents[path] = path.read_bytes() if path.is_file() else None
    return contents
