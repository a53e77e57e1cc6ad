"""Run, apply and undo, through the same API as the commands."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from click import style

from dreaming import decisions, dream
from dreaming.demo.history import lay_out
from dreaming.errors import DreamingError
from dreaming.reports import runs, terminal
from dreaming.settings import Options
from dreaming.transcripts.claude_code.folders import folder_name


def _snapshot(*folders: Path) -> dict[Path, bytes | None]:
    return {path: path.read_bytes() if path.is_file() else None for folder in folders for path in folder.rglob("*")}


def _steps(folder: Path) -> Iterator[str]:
    project, home = folder / "shop", folder / "home"
    lay_out(project, home)
    options = Options(project=project, environ={"HOME": str(home), "DREAMING_HOME": str(folder / "ledger")})
    before = _snapshot(project, home)

    yield style("$ dreaming run", fg="cyan")
    yield from runs.run(dream.run(options))

    yield style("\n$ dreaming apply --all", fg="cyan")
    applied = decisions.apply(None, options)
    yield from terminal.outcome(applied)
    index = next(Path(file) for file in applied.files if file.endswith("MEMORY.md"))
    yield style("\n$ cat MEMORY.md", fg="cyan")
    yield index.read_text("utf-8").rstrip()

    yield style("\n$ dreaming undo", fg="cyan")
    yield next(terminal.outcome(decisions.undo(None, options)))
    if _snapshot(project, home) != before:
        raise DreamingError("Undo left the files different from how they began. Please report this.")
    yield "Every byte is as it was before."


def tour() -> Iterator[str]:
    yield "An invented project, in a temporary folder. Nothing of yours is read or written.\n"
    with tempfile.TemporaryDirectory(prefix="dreaming-demo-") as name:
        folder = Path(name).resolve()
        vaults = str(folder / "home/.claude/projects" / folder_name(str(folder / "shop")))
        for line in _steps(folder):
            yield line.replace(vaults, "~/.claude/projects/-shop")
    yield '\nNext: "dreaming run" in a project of your own.'
