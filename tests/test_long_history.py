"""A long history is studied once. What comes after must give what studying it whole would."""

import random
import subprocess
import sys

import pytest
from conftest import RULES

import dreaming
from dreaming import studying

SAID = (
    *RULES,
    "no, use yarn, not pnpm",
    "open a draft PR",
    "commit, push, then open a PR as a draft",
    "add a test",
    "is there a test for this?",
    "commit and push",
    "put the helper in utils",
    "thanks",
)


@pytest.fixture(autouse=True)
def wholes(monkeypatch):
    """Any history counts as long. Returns the list of whole studies."""
    monkeypatch.setattr(studying, "LONG", 2)
    made, whole = [], studying._whole
    monkeypatch.setattr(studying, "_whole", lambda *given: made.append(1) or whole(*given))
    return made


def outcome(result):
    changes = {
        (each.op, each.sessions, frozenset(item.mark for item in each.evidence))
        for each in result.changes
        if each.is_open
    }
    return result.sessions, changes, {each.message for each in result.findings}, result.verdicts


@pytest.mark.parametrize("seed", range(8))
def test_new_sessions_give_the_same_changes_as_a_whole_study(machine, wholes, seed):
    chance = random.Random(seed)
    machine.commit(
        {"CLAUDE.md": "- Prefer named exports.\n- Settings are in `config/shop.yml`.\n", "config/shop.toml": ""}
    )
    for count in (14, 1, 1, 4):
        for _ in range(count):
            session = machine.session().says(chance.choice(SAID))
            (
                session.reads("config/shop.yml", missing=True).reads("config/shop.toml")
                if chance.random() < 0.3
                else session
            ).save(machine.home)
        result = machine.at(0).run()
    assert len(wholes) == 1
    assert outcome(machine.run()) == outcome(result) == outcome(machine.run(force=True))
    assert len(wholes) == 2


def test_a_fork_of_an_old_session_is_no_repeat_and_a_resumed_one_counts_once(machine):
    first = machine.session().says("use pnpm, not npm")
    first.save(machine.home)
    machine.hears("thanks", "commit and push")
    assert not machine.at(0).lessons()
    fork = machine.session()
    fork.records[:0] = [each | {"sessionId": fork.id} for each in first.records]
    fork.says("use pnpm, not npm please").save(machine.home)
    first.replies("Done.").says("no, use pnpm").save(machine.home)
    assert not machine.lessons()
    machine.hears("use pnpm, not npm")
    assert [(each.text, each.sessions) for each in machine.run().changes] == [("Use pnpm, not npm.", 2)]


def test_with_nothing_new_memory_and_the_repository_are_still_looked_at(machine, wholes):
    machine.hears_rules(2)
    assert len(machine.at(0).lessons()) == 2
    machine.write("CLAUDE.md", "- Use pnpm, not npm.\n")
    assert machine.lessons() == ["Never edit the generated client."]
    assert (machine.run().sessions, len(wholes)) == (4, 1)


def test_it_is_studied_whole_again_after_a_week_or_for_another_window(machine, wholes):
    machine.hears_rules(2)
    for night in (0, 6, 7):
        machine.at(night).run()
    assert len(wholes) == 2
    assert machine.run(since="2026-03-04").sessions == 2
    assert machine.run().sessions == 4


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
