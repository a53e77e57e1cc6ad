"""Whatever goes wrong in the middle, a store is exactly the old one or exactly the new one."""

import builtins
import ctypes
import errno
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from functools import partial
from itertools import count

import pytest
from support.machine import RULES

import dreaming
from dreaming.ledger import database
from dreaming.transcripts.readers import line_logs

resource = pytest.importorskip("resource", reason="These need fork, signals and limits.")


@pytest.fixture
def planned(machine, store):
    """A lesson to add and a memory to archive."""
    machine.hears_rules(1)
    machine.run()
    machine.propose(edits=[{"op": "archive", "targets": store.ids[:1], "reason": "It has changed."}])
    assert len(dreaming.pending(machine.options())) == 2
    return store


class Halting:
    """A file whose write, if it is the one to fail, gets half way."""

    def __init__(self, file, step):
        self.file, self.step = file, step

    def __getattr__(self, name):
        return getattr(self.file, name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.file.close()

    def write(self, data):
        self.file.write(data[: len(data) // 2])
        self.file.flush()
        self.step()
        return len(data) // 2 + self.file.write(data[len(data) // 2 :])


@contextmanager
def failing(number, fail):
    """`fail` is called at that write, rename, removal or sync. Yields a list, which is empty if there were fewer."""
    steps, reached, real_open = count(), [], open

    def step():
        if next(steps) == number:
            reached.append(number)
            fail()

    def opening(path, mode="r", *more, **named):
        file = real_open(path, mode, *more, **named)
        return file if mode.startswith("r") else Halting(file, step)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(builtins, "open", opening)
        for name in ("replace", "fsync"):
            patch.setattr(os, name, partial(lambda real, *given: step() or real(*given), getattr(os, name)))
        yield reached


def raising(error):
    def fail():
        raise error

    return fail


def by_error(action, number):
    with failing(number, raising(OSError(errno.EIO, "Input/output error"))) as reached:
        try:
            action()
        except dreaming.DreamingError as error:
            return "Input/output error" in str(error)
    assert not reached
    return False


def by_ctrl_c(action, number):
    with failing(number, raising(KeyboardInterrupt)):
        try:
            action()
        except KeyboardInterrupt:
            return True
    return False


def by_kill(action, number):
    if not (child := os.fork()):
        try:
            with failing(number, lambda: os.kill(os.getpid(), signal.SIGKILL)):
                action()
        finally:
            os._exit(0)
    return os.WIFSIGNALED(os.waitpid(child, 0)[1])


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("fails", [by_error, by_ctrl_c, by_kill])
def test_a_failure_at_every_step_of_an_apply_and_an_undo(machine, planned, fails):
    old = machine.snapshot()
    ids = [each.id for each in machine.undo(machine.apply().id).changes]
    machine.apply(*ids)
    new = machine.snapshot()
    machine.undo()
    for action, before, after in ((lambda: machine.apply(*ids), old, new), (machine.undo, new, old)):
        for number in count():
            if not fails(action, number):
                break
            said = machine.cli("log").stderr
            assert (machine.snapshot(), "interrupted" in said) == (before, fails is by_kill), number
        assert (machine.snapshot(), number > 1) == (after, True)


def start(machine, *words, first=None):
    return subprocess.Popen(
        [sys.executable, "-B", "-m", "dreaming", *words],
        env=machine.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=first,
    )


def finish(process):
    said = process.communicate(timeout=120)[0]
    assert "Traceback" not in said
    return process.returncode, said


@pytest.mark.parametrize("room", [0, 40_000, 500_000])
def test_a_full_disk_stops_the_ledger_or_the_store_and_loses_neither(machine, room):
    machine.note("long", "Mine.\n" * 100_000)
    machine.propose(edits=[{"op": "archive", "targets": ["long.md"], "reason": "It has changed."}])
    before = machine.snapshot()
    full = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (room, room))
    code, said = finish(start(machine, "apply", "--all", "--allow-mass-archive", first=full))
    assert (code, "disk" in said or "too large" in said, "set aside" in said) == (2, True, False)
    assert (machine.cli("log").exit_code, machine.snapshot()) == (0, before)
    assert len(dreaming.apply(None, machine.options(), allow_mass_archive=True).changes) == 1


def heed_modes():
    """Root ignores them, until it gives that right up: PR_CAPBSET_DROP of CAP_DAC_OVERRIDE."""
    if os.getuid() == 0:
        ctypes.CDLL(None).prctl(24, 1, 0, 0, 0)


@pytest.mark.parametrize("which", ["vault", "ledger"])
def test_a_read_only_folder_is_named(machine, which):
    machine.note("staging", "Staging is on the blue host.")
    machine.hears_rules(1)
    machine.run()
    (folder := getattr(machine, which)).chmod(0o500)
    if subprocess.run(["/bin/sh", "-c", ": > probe"], cwd=folder, preexec_fn=heed_modes).returncode == 0:
        pytest.skip("Modes do not bind this user.")
    before = machine.snapshot()
    code, said = finish(start(machine, "apply", "--all", first=heed_modes))
    assert (code, str(folder) in said, machine.snapshot()) == (2, True, before)
    folder.chmod(0o700)
    assert len(machine.apply().changes) == 1


def test_four_first_runs_at_once_write_each_lesson_once(machine):
    machine.hears_rules(3)
    for words in (["run"], ["apply", "--all"]):
        codes = [finish(each)[0] for each in [start(machine, *words) for _ in range(4)]]
        assert (0 in codes, set(codes) - {0, 3}) == (True, set())
    assert (machine.index.read_text().count("\n"), machine.lessons()) == (3, [])


@pytest.mark.parametrize("cut", [0, 30, -1])
def test_what_an_agent_appends_during_a_read_is_read_once(machine, monkeypatch, cut):
    path = machine.session().says(RULES[0]).says(RULES[1]).says(RULES[2]).save(machine.home)
    *first, second, third = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(first) + second[:cut])
    real, rest = line_logs.Blocks.__iter__, [second[cut:] + third[:20], third[20:]]

    def appending(blocks):
        for block in real(blocks):
            if rest and blocks._size > 2048:
                with path.open("ab") as file:
                    file.write(rest.pop(0))
            yield block

    monkeypatch.setattr(line_logs.Blocks, "__iter__", appending)
    while rest:
        machine.mine()
    assert (machine.typed(), machine.mine().warnings) == (list(RULES[:3]), ())


def test_a_clock_that_goes_back_loses_no_session_and_undo_keeps_its_order(machine):
    states = []
    for night, rule in zip((300, 0, -2000), RULES, strict=False):
        machine.hears(rule, rule)
        states.append(machine.at(night).snapshot())
        (change,) = (each for each in machine.run().changes if rule[-6:] in each.text)
        machine.apply(change.id)
    assert [machine.cli(each).exit_code for each in ("status", "report", "measure", "log")] == [0] * 4
    for state in reversed(states):
        machine.undo()
        assert machine.snapshot() == state


@pytest.fixture
def ledger(machine):
    """With one change applied, one rejected and one open."""
    machine.hears_rules(3)
    first, second, _ = machine.run().changes
    machine.apply(first.id)
    dreaming.reject([second.id], machine.options())
    return machine.ledger / database.FILE


def test_a_ledger_that_is_no_database_is_set_aside_and_the_command_goes_on(machine, ledger):
    before, junk = machine.snapshot(), b"not a database" * 100
    for name in (ledger, machine.ledger / "lock"):
        name.write_bytes(junk)
    result = machine.cli("run")
    (aside,) = machine.ledger.glob("damaged-*.sqlite3")
    assert (result.exit_code, f"set aside as {aside}" in result.stderr, aside.read_bytes()) == (0, True, junk)
    assert (machine.snapshot(), len(machine.lessons())) == (before, 2)


@pytest.mark.parametrize("column", ["transcripts SET head", "steps SET edits"])
def test_a_damaged_row_costs_only_itself(machine, ledger, column):
    with closing(sqlite3.connect(ledger, isolation_level=None)) as db:
        db.execute(f"UPDATE {column} = CAST('[]' AS BLOB)")
    before, undoable = machine.snapshot(), column.startswith("transcripts")
    result = machine.cli("run" if undoable else "undo")
    assert (result.exit_code, f"the undo of {undoable:d} of" in result.stderr, machine.snapshot()) == (2, True, before)
    assert len(machine.lessons()) == 1
    result = machine.cli("undo")
    assert (result.exit_code, machine.index.exists()) == ((0, False) if undoable else (2, True))


def test_no_damaged_page_takes_a_store_with_it(machine, ledger):
    before, data, size = machine.snapshot(), ledger.read_bytes(), 4096
    for at in range(0, len(data), size):
        for damaged in (data[: at + 100] + b"\xa5" * (size - 100) + data[at + size :], data[: at + 1])[
            : 2 - bool(at % 5)
        ]:
            shutil.rmtree(machine.ledger)
            machine.write(ledger, damaged)
            codes = [machine.cli(each).exit_code for each in ("run", "log", "status", "run", "log")]
            assert (codes[-2:], machine.snapshot()) == ([0, 0], before), at
