"""Installs the wheel outside the checkout and runs it. `--all` adds a git URL of the last commit, and the extras."""

import os
import subprocess
import sys
import tempfile
import tomllib
import venv
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
EXTRAS = sorted(set(tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]) - {"dev"})


def build(folder):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder], cwd=ROOT, check=True)
    (wheel,) = folder.glob("*.whl")
    source = (each for each in (ROOT / "src").rglob("*") if each.is_file() and "__pycache__" not in each.parts)
    with zipfile.ZipFile(wheel) as archive:
        missing = {each.relative_to(ROOT / "src").as_posix() for each in source} - set(archive.namelist())
    assert not missing, missing
    return wheel.as_uri()


def try_out(requirement, folder):
    venv.create(folder / "env")
    scripts = folder / "env" / ("Scripts" if os.name == "nt" else "bin")
    pip = [sys.executable, "-m", "pip", "--python", folder / "env", "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, requirement], check=True)
    (project := folder / "project").mkdir()
    env = dict.fromkeys(("HOME", "USERPROFILE", "DREAMING_HOME", "TEMP"), str(folder)) | {"HF_HUB_OFFLINE": "1"}
    env |= {name: os.environ[name] for name in ("SYSTEMROOT",) if name in os.environ}
    for words, expected in (
        ("demo", "Every byte is as it was before."),
        ("remember Prices --store instructions:AGENTS.md", "AGENTS.md"),
        ("report --html page.html", "page.html"),
        ("undo", "AGENTS.md"),
    ):
        done = subprocess.run([scripts / "dreaming", *words.split()], cwd=project, env=env, capture_output=True)
        assert (done.returncode, expected.encode() in done.stdout) == (0, True), done
    print("It runs:", requirement, flush=True)


def main():
    everything = "--all" in sys.argv
    with tempfile.TemporaryDirectory() as built:
        for place in (build(Path(built)), *[ROOT.as_uri().replace("file://", "git+file://localhost")] * everything):
            for extras in ("", *[f"[{','.join(EXTRAS)}]"] * everything):
                with tempfile.TemporaryDirectory() as folder:
                    try_out(f"dreaming{extras} @ {place}", Path(folder).resolve())


if __name__ == "__main__":
    main()
