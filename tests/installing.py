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

# Each command to try, in order, and something that it must print.
COMMANDS = (
    ("demo", "Every byte is as it was before."),
    ("remember Prices --store instructions:AGENTS.md", "AGENTS.md"),
    ("report --html page.html", "page.html"),
    ("undo", "AGENTS.md"),
)


def with_every_extra():
    """Return the package's name with each extra that is meant for users, as pip takes it."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    extras = sorted(set(project["optional-dependencies"]) - {"dev"})
    return f"dreaming[{','.join(extras)}]"


def source_files():
    """Return the name that each file under src/ should have in the wheel."""
    names = set()
    for path in (ROOT / "src").rglob("*"):
        if path.is_file() and "__pycache__" not in path.parts:
            names.add(path.relative_to(ROOT / "src").as_posix())
    return names


def build_wheel(folder):
    """Build the wheel in a folder, check that no file is left out of it, and return its path."""
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(command, cwd=ROOT, check=True)
    (wheel,) = folder.glob("*.whl")
    with zipfile.ZipFile(wheel) as archive:
        missing = source_files() - set(archive.namelist())
    assert not missing, missing
    return wheel


def install(requirement, folder):
    """Make a folder a virtual environment with this requirement in it, and return the path of the command."""
    venv.create(folder)
    pip = [sys.executable, "-m", "pip", "--python", folder]
    subprocess.run([*pip, "install", "--quiet", "--no-compile", requirement], check=True)
    if os.name == "nt":
        return folder / "Scripts" / "dreaming"
    return folder / "bin" / "dreaming"


def environment(home):
    """Return an environment that keeps the command inside this folder, and off the network."""
    env = {"HF_HUB_OFFLINE": "1"}
    for name in ("HOME", "USERPROFILE", "DREAMING_HOME", "TEMP"):
        env[name] = str(home)
    if "SYSTEMROOT" in os.environ:  # Python needs it on Windows.
        env["SYSTEMROOT"] = os.environ["SYSTEMROOT"]
    return env


def try_out(requirement):
    """Install a requirement in a temporary folder, and run the COMMANDS there."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        program = install(requirement, folder / "env")
        project = folder / "project"
        project.mkdir()
        env = environment(folder)
        for command, expected in COMMANDS:
            result = subprocess.run([program, *command.split()], cwd=project, env=env, capture_output=True)
            assert result.returncode == 0, result
            assert expected.encode() in result.stdout, result
    print("It runs:", requirement, flush=True)


def main():
    with tempfile.TemporaryDirectory() as build_folder:
        urls = [build_wheel(Path(build_folder)).as_uri()]
        packages = ["dreaming"]
        if "--all" in sys.argv:
            urls.append(ROOT.as_uri().replace("file://", "git+file://localhost"))
            packages.append(with_every_extra())
        for url in urls:
            for package in packages:
                try_out(f"{package} @ {url}")


if __name__ == "__main__":
    main()
