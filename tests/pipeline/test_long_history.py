"""A long history is not studied again while nothing changes, and can be read on a cluster."""

import subprocess
import sys

import pytest
from support.machine import RULES

import dreaming
from dreaming.pipeline import dream, unchanged


@pytest.fixture(autouse=True)
def wholes(monkeypatch):
    """Any history counts as long. Returns the list of whole studies."""
    monkeypatch.setattr(unchanged, "LONG", 2)
    made, whole = [], dream.mine
    monkeypatch.setattr(dream, "mine", lambda *given: made.append(1) or whole(*given))
    return made


def test_with_nothing_new_the_last_study_stands(machine, wholes):
    machine.commit({"CLAUDE.md": "- Settings are in `config/shop.yml`.\n", "config/shop.toml": ""})
    machine.hears_rules(2)
    machine.hears(*["open a draft PR"] * 2)
    for _ in range(2):
        machine.session().reads("config/shop.yml", missing=True).reads("config/shop.toml").save(machine.home)
    first, second = machine.at(0).run(), machine.run()
    assert (first.sessions, len(first.changes), len(first.recurring) > 0, len(wholes)) == (8, 3, True, 1)
    assert (second.changes, second.findings, second.recurring) == (first.changes, first.findings, first.recurring)


def test_a_new_session_or_another_window_is_studied(machine):
    machine.hears_rules(1)
    machine.at(0).run()
    machine.hears(RULES[1])
    assert len(machine.lessons()) == 2
    assert [machine.run(since="2026-03-04").sessions, machine.run().sessions] == [1, 3]


def test_a_new_memory_is_held_against_what_was_said_long_ago(machine):
    machine.hears("no, use pnpm", "thanks")
    assert machine.at(0).run().findings == ()
    machine.note("tools", "Use npm, not pnpm.", updated="2026-01-01")
    assert [finding.kind for finding in machine.run().findings] == ["contradiction"]


def test_a_warning_about_a_new_file_is_not_repeated(machine):
    with open(machine.hears("thanks", "commit and push")[0], "a") as file:
        file.write("not json\n")
    assert [len(machine.at(0).run().warnings) for _ in range(3)] == [1, 0, 0]


CLUSTER = """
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
    alone = machine.mine(environ=machine.env | {"DREAMING_HOME": str(machine.folder / "other")})
    script = machine.write(machine.folder / "cluster.py", CLUSTER)
    with subprocess.Popen(
        [sys.executable, script], env=machine.env, stdin=-1, stdout=-1, stderr=-3, text=True
    ) as cluster:
        remote = machine.mine(executor=cluster.stdout.readline().strip())
        assert int(cluster.communicate("")[0]) > 0, "the cluster did the reading"
    assert remote.signals == alone.signals != ()


def test_an_executor_that_cannot_be_used_is_named(machine, monkeypatch):
    machine.hears("thanks")
    with pytest.raises(dreaming.DreamingError, match="No Dask scheduler"):
        machine.mine(executor="nonsense://")
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "dreaming[dask]" in machine.cli("mine", "--executor", "tcp://127.0.0.1:1").stderr
