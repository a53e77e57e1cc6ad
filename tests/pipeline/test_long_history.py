"""A long history is not mined again while nothing changes, and can be read on a cluster."""

import subprocess
import sys
from unittest.mock import Mock

import pytest
from support.machine import RULES

import dreaming
from dreaming.pipeline import dream, unchanged


@pytest.fixture(autouse=True)
def every_history_is_long(monkeypatch):
    monkeypatch.setattr(unchanged, "LONG", 2)


def test_with_nothing_new_the_last_study_stands(machine, monkeypatch):
    mine = Mock(wraps=dream.mine)
    monkeypatch.setattr(dream, "mine", mine)
    machine.commit({"CLAUDE.md": "- Settings are in `config/shop.yml`.\n", "config/shop.toml": ""})
    machine.hears_rules(2)
    machine.hears("open a draft PR", "open a draft PR")
    for _ in range(2):
        session = machine.session()
        session.reads("config/shop.yml", missing=True).reads("config/shop.toml")
        session.save(machine.home)

    first = machine.at(0).run()
    assert first.sessions == 8
    assert len(first.changes) == 3
    assert first.recurring

    second = machine.run()
    assert mine.call_count == 1
    assert second.changes == first.changes
    assert second.findings == first.findings
    assert second.recurring == first.recurring


def test_a_new_session_or_another_window_is_studied(machine):
    machine.hears_rules(1)
    machine.at(0).run()
    machine.hears(RULES[1])
    assert len(machine.lessons()) == 2
    assert machine.run(since="2026-03-04").sessions == 1
    assert machine.run().sessions == 3


def test_a_new_memory_is_held_against_what_was_said_long_ago(machine):
    machine.hears("no, use pnpm", "thanks")
    assert machine.at(0).run().findings == ()
    machine.note("tools", "Use npm, not pnpm.", updated="2026-01-01")
    assert [finding.kind for finding in machine.run().findings] == ["contradiction"]


def test_a_warning_about_a_new_file_is_not_repeated(machine):
    transcripts = machine.hears("thanks", "commit and push")
    with open(transcripts[0], "a") as file:
        file.write("not json\n")
    machine.at(0)
    assert len(machine.run().warnings) == 1
    assert machine.run().warnings == ()
    assert machine.run().warnings == ()


# It prints its address, serves until its input closes, and then prints a count of the work that it saw.
CLUSTER_SCRIPT = """
import sys
from distributed import LocalCluster
if __name__ == "__main__":
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(host="127.0.0.1", n_workers=2, threads_per_worker=1, **quiet) as cluster:
        print(cluster.scheduler_address, flush=True)
        sys.stdin.read()
        print(sum(len(events) for events in cluster.scheduler.transition_log), flush=True)
"""


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_dask_cluster_gives_the_same_signals_as_one_process(machine):
    machine.hears_rules(4)
    machine.session().runs("make", "boom", failed=True).save(machine.home)
    # With a ledger of its own, so that the cluster still has every file to read.
    alone = machine.mine(environ=machine.env | {"DREAMING_HOME": str(machine.folder / "other")})
    assert alone.signals

    script = machine.write(machine.folder / "cluster.py", CLUSTER_SCRIPT)
    with subprocess.Popen(
        [sys.executable, script],
        env=machine.env,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
    ) as cluster:
        address = cluster.stdout.readline().strip()
        on_cluster = machine.mine(executor=address)
        work_count, _ = cluster.communicate("")
    assert int(work_count) > 0, "The cluster did none of the reading."
    assert on_cluster.signals == alone.signals


def test_an_executor_that_cannot_be_used_is_named(machine, monkeypatch):
    machine.hears("thanks")
    with pytest.raises(dreaming.DreamingError, match="No Dask scheduler"):
        machine.mine(executor="nonsense://")

    monkeypatch.setitem(sys.modules, "distributed", None)  # As if the extra were not installed.
    assert "dreaming[dask]" in machine.cli("mine", "--executor", "tcp://127.0.0.1:1").stderr


def test_saved_clauses_spare_the_parser_and_give_the_same_lesson(machine):
    session = machine.session().says(RULES[0])
    for number in range(500):
        session.replies("Done.").says(f"Is topic{number} near area{number}?")
    session.save(machine.home)
    machine.process("run")
    machine.hears(RULES[0])

    code = """
import dreaming, dreaming.text.clauses as clauses
parsed = []
parse = clauses._parse_message
clauses._parse_message = lambda message: parsed.append(message) or parse(message)
(change,) = dreaming.run().changes
print(change.sessions, len(parsed) < 10)
"""
    assert machine.process(code=code).stdout == "2 True\n"
