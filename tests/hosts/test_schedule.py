"""The nightly job. Each scheduler's program is a stand-in that notes what it was asked."""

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

# Looked for now, because a test's own PATH has nothing on it.
SYSTEMD_ANALYZE = shutil.which("systemd-analyze")
PLUTIL = shutil.which("plutil")

THEIR_CRONTAB = "MAILTO=me\n# backups\n0 1 * * * backup --all # dreaming-of-it\n"
# What each scheduler's program is asked, to take a job back.
STOP_WORDS = {"launchd": "bootout", "systemd": "disable --now", "cron": "crontab -\n", "schtasks": "/Delete"}

# It uses three files beside itself. It logs each call in "asked", fails if an argument is the text of "refuse",
# and keeps the crontab in "table".
STAND_IN = """
import pathlib, sys

program = pathlib.Path(sys.argv[0])
refuse = program.with_name("refuse")
table = program.with_name("table")

with open(program.with_name("asked"), "a") as log:
    print(program.name, *sys.argv[1:], file=log)
if refuse.exists() and refuse.read_text() in sys.argv:
    sys.exit("permission denied")
if sys.argv[1] == "-l":
    if not table.exists():
        sys.exit("no crontab for me")
    sys.stdout.write(table.read_text())
elif sys.argv[1] == "-":
    table.write_text(sys.stdin.read())
"""


@pytest.fixture(autouse=True)
def schedulers(machine, monkeypatch):
    """Install the stand-ins, and move the ledger to a path that each scheduler has to quote."""
    monkeypatch.setattr(os, "environ", dict(os.environ))  # A night sets variables.
    machine.ledger = machine.folder / "it's 100% $odd"
    machine.env["DREAMING_HOME"] = str(machine.ledger)
    os.environ["DREAMING_HOME"] = str(machine.ledger)
    for name in PROGRAMS.values():
        machine.write(machine.bin / name, f"#!{sys.executable} -S\n{STAND_IN}").chmod(0o755)


def install(machine, scheduler, *words):
    """Install the job, and return its files."""
    result = machine.json("init", "--schedule", "--scheduler", scheduler, *words)
    return [machine.folder / file for file in result["schedule"]["files"]]


def job_command(machine):
    return [sys.executable, "-P", "-m", "dreaming", "night", "--job", str(machine.ledger / "schedule.json")]


@pytest.mark.parametrize("scheduler", PROGRAMS)
def test_a_job_holds_no_secret_is_installed_once_and_only_ours_is_removed(machine, scheduler):
    os.environ["ANTHROPIC_API_KEY"] = KEY
    crontab = machine.write(machine.bin / "table", THEIR_CRONTAB)
    machine.write(machine.home / ".config/systemd/user/theirs.timer", "x")
    machine.write(machine.home / "Library/LaunchAgents/theirs.plist", "x")
    before = machine.snapshot()

    install(machine, scheduler)
    files = install(machine, scheduler, "--at", "4:30")
    expected_lines = 1 if scheduler == "cron" else 0
    assert crontab.read_text().count("night --job") == expected_lines
    for file in (*files, crontab, machine.ledger / "schedule.json"):
        assert KEY.encode() not in file.read_bytes().replace(b"\0", b"")  # A task's XML is UTF-16.
    assert machine.json("status")["schedule"] == f"{scheduler} at 04:30"

    assert machine.cli("uninstall").exit_code == 0
    assert machine.snapshot() == before
    assert crontab.read_text() == THEIR_CRONTAB
    assert machine.json("status")["schedule"] == ""
    last_call = (machine.bin / "asked").read_text().splitlines(keepends=True)[-1]
    assert STOP_WORDS[scheduler] in last_call


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems have a scheduler of their own.")
def test_on_linux_the_default_scheduler_is_systemd(machine):
    assert machine.json("init", "--schedule")["schedule"]["scheduler"] == "systemd"


def test_the_systemd_units_catch_up_and_pass_their_validator(machine):
    service, timer = install(machine, "systemd")
    assert "OnCalendar=*-*-* 03:00:00\nPersistent=true" in timer.read_text()
    assert "100%% $$odd" in service.read_text()

    if not SYSTEMD_ANALYZE:
        pytest.skip("systemd-analyze is not installed")
    env = machine.env | {"XDG_RUNTIME_DIR": str(machine.folder)}
    result = subprocess.run([SYSTEMD_ANALYZE, "--user", "verify", service, timer], env=env, capture_output=True)
    assert result.returncode == 0, result.stderr
    assert b"dreaming-" not in result.stderr


def test_the_plist_and_the_task_parse_and_catch_up(machine):
    (plist_file,) = install(machine, "launchd", "--at", "02:15")
    plist = plistlib.loads(plist_file.read_bytes())
    assert plist["ProgramArguments"] == job_command(machine)
    assert plist["StartCalendarInterval"] == {"Hour": 2, "Minute": 15}
    if PLUTIL:
        subprocess.run([PLUTIL, "-lint", plist_file], check=True)

    (task_file,) = install(machine, "schtasks")
    task = ElementTree.parse(task_file)
    program = task.findtext(".//{*}Command")
    arguments = task.findtext(".//{*}Arguments")
    assert shlex.split(f"{program} {arguments}") == job_command(machine)
    assert task.findtext(".//{*}StartWhenAvailable") == "true"
    assert not plist_file.exists()


def test_the_cron_line_runs_with_no_environment_once_a_night_and_catches_up(machine, model):
    model.will(ECHO)
    machine.hears_rules(1)
    machine.configure(f'mode = "auto"\nmodel = "{model.model}"\n')
    installed = machine.at(0, "12:00:00").json("init", "--schedule", "--scheduler", "cron")
    assert "secrets.env" in installed["warnings"][0]
    machine.write(machine.ledger / "secrets.env", f"# Mine.\nexport ANTHROPIC_API_KEY='{KEY}'\n").chmod(0o600)

    command = (machine.bin / "table").read_text().split(maxsplit=5)[5]  # After the five fields of its time.
    assert "%" not in command.replace("\\%", "")

    def count_runs_after_a_start_at(now):
        env = {"HOME": str(machine.home), "TZ": "UTC", "DREAMING_NOW": now}
        subprocess.run(["/bin/sh", "-c", command.replace("\\%", "%")], env=env, cwd=machine.home, check=True)
        acts = [entry["act"] for entry in machine.json("log")["entries"]]
        return acts.count("run")

    assert count_runs_after_a_start_at("2026-04-01T13:00:00Z") == 0
    assert count_runs_after_a_start_at("2026-04-02T11:00:00Z") == 1
    assert count_runs_after_a_start_at("2026-04-02T12:00:00Z") == 1
    assert count_runs_after_a_start_at("2026-04-03T11:00:00Z") == 2
    assert "pnpm" in machine.index.read_text()
    assert model.requests[0]["key"] == KEY
    reports = sorted(path.name for path in (machine.ledger / "reports").iterdir())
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
    assert reason["code"] == "schedule_broken"
    machine.cli(*reason["fix"].split()[1:])
    assert machine.health() == {}


def test_a_key_file_that_others_can_read_is_refused_loudly(machine):
    machine.write(machine.ledger / "secrets.env", f"ANTHROPIC_API_KEY={KEY}\n").chmod(0o644)
    assert "chmod 600" in machine.cli("night").stderr
    assert machine.health() == {"run_failed": "red"}


def test_an_address_that_may_hold_a_secret_is_not_kept(machine):
    machine.configure('model = "openai:small"')
    os.environ["OPENAI_BASE_URL"] = "http://me:word@127.0.0.1:1/v1"
    assert "may hold a secret" in machine.json("init", "--schedule")["error"]


def test_a_crontab_that_cannot_be_read_is_not_overwritten(machine):
    crontab = machine.write(machine.bin / "table", THEIR_CRONTAB)
    machine.write(machine.bin / "refuse", "-l")
    assert "permission denied" in machine.json("init", "--schedule", "--scheduler", "cron")["error"]
    assert crontab.read_text() == THEIR_CRONTAB
    assert machine.json("status")["schedule"] == ""


def test_a_refused_install_leaves_the_earlier_job(machine):
    install(machine, "cron")
    crontab = machine.bin / "table"
    before = crontab.read_text()
    machine.write(machine.bin / "refuse", "enable")

    assert machine.cli("init", "--schedule", "--scheduler", "systemd").exit_code == 2
    assert crontab.read_text() == before
    assert list(machine.home.rglob("dreaming-*")) == []
    assert json.loads((machine.ledger / "schedule.json").read_text())["scheduler"] == "cron"


@pytest.mark.parametrize("words", [("--json",), ("--schedule", "--at", "25:00"), ("--schedule", "--model", "nobody")])
def test_bad_input_installs_nothing(machine, words):
    assert machine.cli("init", *words).exit_code == 2
    assert not (machine.bin / "asked").exists()


def test_a_project_whose_store_names_a_time_dreams_then_and_not_in_the_usual_night(machine):
    settings = {"enabled": True, "cronExpression": "0 22 * * *", "timeZone": "Asia/Tokyo"}  # That is 13:00 in UTC.
    machine.write(".etienne/dreaming.settings.json", json.dumps(settings))
    machine.hears_rules(1)
    machine.at(0, "14:00:00").run()
    install(machine, "cron")
    command = (machine.bin / "table").read_text().split(maxsplit=5)[5].replace("\\%", "%")

    def hours_of_runs_after_a_start_at(now):
        env = {"HOME": str(machine.home), "TZ": "UTC", "DREAMING_NOW": now}
        subprocess.run(["/bin/sh", "-c", command], env=env, cwd=machine.home, check=True)
        return sorted(entry["at"][8:13] for entry in machine.json("log")["entries"] if entry["act"] == "run")

    assert hours_of_runs_after_a_start_at("2026-04-02T11:00:00Z") == ["01T14"]
    assert hours_of_runs_after_a_start_at("2026-04-02T13:00:00Z") == ["01T14", "02T13"]
    assert hours_of_runs_after_a_start_at("2026-04-02T14:00:00Z") == ["01T14", "02T13"]
