"""The nightly job. Each scheduler is a stand-in that notes what it was asked."""

import json
import os
import plistlib
import shlex
import shutil
import subprocess
import sys
from xml.etree import ElementTree

import pytest
from support.doubles import ECHO, KEY

from dreaming.hosts.schedule.schedulers import PROGRAMS

VALIDATORS = {name: shutil.which(name) for name in ("systemd-analyze", "plutil")}
THEIRS = "MAILTO=me\n# backups\n0 1 * * * backup --all # dreaming-of-it\n"
STAND_IN = """
import pathlib, sys
here = pathlib.Path(sys.argv[0]).parent
with open(here / "asked", "a") as log:
    print(pathlib.Path(sys.argv[0]).name, *sys.argv[1:], file=log)
if (here / "refuse").exists() and (here / "refuse").read_text() in sys.argv:
    sys.exit("permission denied")
if sys.argv[1] == "-l":
    sys.stdout.write((here / "table").read_text() if (here / "table").exists() else sys.exit("no crontab for me"))
elif sys.argv[1] == "-":
    (here / "table").write_text(sys.stdin.read())
"""


@pytest.fixture(autouse=True)
def schedulers(machine, monkeypatch):
    monkeypatch.setattr(os, "environ", dict(os.environ))  # A night sets variables.
    machine.ledger = machine.folder / "it's 100% $odd"
    os.environ["DREAMING_HOME"] = machine.env["DREAMING_HOME"] = str(machine.ledger)
    for name in PROGRAMS.values():
        machine.write(machine.bin / name, f"#!{sys.executable} -S\n{STAND_IN}").chmod(0o755)


def install(machine, scheduler, *words):
    done = machine.json("init", "--schedule", "--scheduler", scheduler, *words)
    return [machine.folder / each for each in done["schedule"]["files"]]


def command(machine):
    return [sys.executable, "-P", "-m", "dreaming", "night", "--job", str(machine.ledger / "schedule.json")]


@pytest.mark.parametrize("scheduler", PROGRAMS)
def test_a_job_holds_no_secret_is_installed_once_and_only_ours_is_removed(machine, scheduler):
    os.environ["ANTHROPIC_API_KEY"] = KEY
    table = machine.write(machine.bin / "table", THEIRS)
    machine.write(machine.home / ".config/systemd/user/theirs.timer", "x")
    machine.write(machine.home / "Library/LaunchAgents/theirs.plist", "x")
    before = machine.snapshot()
    install(machine, scheduler)
    files = install(machine, scheduler, "--at", "4:30")
    assert table.read_text().count("night --job") == (scheduler == "cron")
    written = b"".join(each.read_bytes() for each in (*files, table, machine.ledger / "schedule.json"))
    assert KEY.encode() not in written.replace(b"\0", b"")
    assert machine.json("status")["schedule"] == f"{scheduler} at 04:30"
    assert machine.cli("uninstall").exit_code == 0
    assert (machine.snapshot(), table.read_text(), machine.json("status")["schedule"]) == (before, THEIRS, "")
    stop = {"launchd": "bootout", "systemd": "disable --now", "cron": "crontab -\n", "schtasks": "/Delete"}[scheduler]
    assert stop in (machine.bin / "asked").read_text().splitlines(keepends=True)[-1]


def test_the_systemd_units_catch_up_and_pass_their_validator(machine):
    assert machine.json("init", "--schedule")["schedule"]["scheduler"] == "systemd" or sys.platform != "linux"
    service, timer = install(machine, "systemd")
    assert "OnCalendar=*-*-* 03:00:00\nPersistent=true" in timer.read_text()
    assert "100%% $$odd" in service.read_text()
    if not VALIDATORS["systemd-analyze"]:
        pytest.skip("systemd-analyze is not installed")
    env = machine.env | {"XDG_RUNTIME_DIR": str(machine.folder)}
    done = subprocess.run(
        [VALIDATORS["systemd-analyze"], "--user", "verify", service, timer], env=env, capture_output=True
    )
    assert (done.returncode, b"dreaming-" in done.stderr) == (0, False), done.stderr


def test_the_plist_and_the_task_parse_and_catch_up(machine):
    (file,) = install(machine, "launchd", "--at", "02:15")
    plist = plistlib.loads(file.read_bytes())
    assert (plist["ProgramArguments"], plist["StartCalendarInterval"]) == (command(machine), {"Hour": 2, "Minute": 15})
    if VALIDATORS["plutil"]:
        subprocess.run([VALIDATORS["plutil"], "-lint", file], check=True)
    (task,) = install(machine, "schtasks")
    found = {each.tag.partition("}")[2]: each.text for each in ElementTree.parse(task).iter()}
    assert (shlex.split(f"{found['Command']} {found['Arguments']}"), found["StartWhenAvailable"]) == (
        command(machine),
        "true",
    )
    assert not file.exists()


def test_the_cron_line_runs_with_no_environment_once_a_night_and_catches_up(machine, model):
    model.will(ECHO)
    machine.hears_rules(1)
    machine.configure(f'mode = "auto"\nmodel = "{model.model}"\n')
    assert "secrets.env" in machine.at(0, "12:00:00").json("init", "--schedule", "--scheduler", "cron")["warnings"][0]
    machine.write(machine.ledger / "secrets.env", f"# Mine.\nexport ANTHROPIC_API_KEY='{KEY}'\n").chmod(0o600)
    line = (machine.bin / "table").read_text().split(maxsplit=5)[5]
    assert "%" not in line.replace("\\%", "")
    runs = []
    for now in ("04-01T13:00", "04-02T11:00", "04-02T12:00", "04-03T11:00"):
        env = {"HOME": str(machine.home), "TZ": "UTC", "DREAMING_NOW": f"2026-{now}:00Z"}
        subprocess.run(["/bin/sh", "-c", line.replace("\\%", "%")], env=env, cwd=machine.home, check=True)
        runs.append(sum(each["act"] == "run" for each in machine.json("log")["entries"]))
    assert (runs, "pnpm" in machine.index.read_text(), model.requests[0]["key"]) == ([0, 1, 1, 2], True, KEY)
    reports = sorted(each.name for each in (machine.ledger / "reports").iterdir())
    assert reports == ["2026-04-02-digest.md", "2026-04-02-scorecard.md", "2026-04-03-digest.md"]


def test_a_job_that_never_starts_turns_red_even_if_someone_runs_by_hand(machine):
    machine.hears_rules(1)
    _, timer = install(machine.at(0), "systemd")
    assert machine.at(1).health() == {}
    machine.at(2).run()
    assert machine.health() == {"no_recent_success": "red"}
    machine.cli("night")
    timer.unlink()
    (reason,) = machine.json("status")["reasons"]
    machine.cli(*reason["fix"].split()[1:])
    assert (reason["code"], machine.health()) == ("schedule_broken", {})


def test_a_key_file_that_others_can_read_is_refused_loudly(machine):
    machine.write(machine.ledger / "secrets.env", f"ANTHROPIC_API_KEY={KEY}\n").chmod(0o644)
    assert ("chmod 600" in machine.cli("night").stderr, machine.health()) == (True, {"run_failed": "red"})


def test_an_address_that_may_hold_a_secret_is_not_kept(machine):
    machine.configure('model = "openai:small"')
    os.environ["OPENAI_BASE_URL"] = "http://me:word@127.0.0.1:1/v1"
    assert "may hold a secret" in machine.json("init", "--schedule")["error"]


def test_a_crontab_that_cannot_be_read_is_not_overwritten(machine):
    table, _ = machine.write(machine.bin / "table", THEIRS), machine.write(machine.bin / "refuse", "-l")
    assert "permission denied" in machine.json("init", "--schedule", "--scheduler", "cron")["error"]
    assert (table.read_text(), machine.json("status")["schedule"]) == (THEIRS, "")


def test_a_refused_install_leaves_the_earlier_job(machine):
    install(machine, "cron")
    table = (machine.bin / "table").read_text()
    machine.write(machine.bin / "refuse", "enable")
    assert machine.cli("init", "--schedule", "--scheduler", "systemd").exit_code == 2
    assert ((machine.bin / "table").read_text(), list(machine.home.rglob("dreaming-*"))) == (table, [])
    assert json.loads((machine.ledger / "schedule.json").read_text())["scheduler"] == "cron"


@pytest.mark.parametrize("words", [("--json",), ("--schedule", "--at", "25:00"), ("--schedule", "--model", "nobody")])
def test_bad_input_installs_nothing(machine, words):
    assert (machine.cli("init", *words).exit_code, (machine.bin / "asked").exists()) == (2, False)
