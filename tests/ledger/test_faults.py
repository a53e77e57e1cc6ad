"""Whatever goes wrong in the middle of a write, a store is exactly the old one or exactly the new one."""

import builtins
import ctypes
import errno
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from itertools import count

import pytest
from support.machine import RULES

import dreaming
from dreaming.transcripts.readers import line_logs

resource = pytest.importorskip("resource", reason="These need fork, signals and limits.")

# From Linux's headers.
PR_CAPBSET_DROP = 24
CAP_DAC_OVERRIDE = 1


# A failure at each step of a write.


class Tripwire:
    """Counts the steps of a write, and calls `fail` at one of them."""

    def __init__(self, failing_step, fail):
        self.failing_step = failing_step
        self.fail = fail
        self.steps = count()
        self.was_tripped = False

    def step(self):
        if next(self.steps) == self.failing_step:
            self.was_tripped = True
            self.fail()


class InterruptibleFile:
    """A file with a step in the middle of each write, so that a write that fails gets half way."""

    def __init__(self, file, tripwire):
        self.file = file
        self.tripwire = tripwire

    def __getattr__(self, name):
        return getattr(self.file, name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.file.close()

    def write(self, data):
        half = len(data) // 2
        self.file.write(data[:half])
        self.file.flush()
        self.tripwire.step()
        return half + self.file.write(data[half:])


@contextmanager
def failing_at(failing_step, fail):
    """Count each write, rename and sync in the block as a step, and call `fail` at one. Yield the tripwire."""
    tripwire = Tripwire(failing_step, fail)
    real_open = open

    def interruptible_open(path, mode="r", *arguments, **keywords):
        file = real_open(path, mode, *arguments, **keywords)
        if mode.startswith("r"):
            return file
        return InterruptibleFile(file, tripwire)

    def step_and_call(function, *arguments):
        tripwire.step()
        return function(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(builtins, "open", interruptible_open)
        patch.setattr(os, "replace", partial(step_and_call, os.replace))
        patch.setattr(os, "fsync", partial(step_and_call, os.fsync))
        yield tripwire


# Each of the next three stops an action at one step, and returns whether the action had that many steps.


def by_error(action, failing_step):
    def fail():
        raise OSError(errno.EIO, "Input/output error")

    with failing_at(failing_step, fail) as tripwire:
        try:
            action()
        except dreaming.DreamingError as error:
            return "Input/output error" in str(error)
    assert not tripwire.was_tripped
    return False


def by_ctrl_c(action, failing_step):
    def fail():
        raise KeyboardInterrupt

    with failing_at(failing_step, fail):
        try:
            action()
        except KeyboardInterrupt:
            return True
    return False


def by_kill(action, failing_step):
    def fail():
        os.kill(os.getpid(), signal.SIGKILL)

    child_pid = os.fork()
    if child_pid == 0:
        try:
            with failing_at(failing_step, fail):
                action()
        finally:
            os._exit(0)
    _, status = os.waitpid(child_pid, 0)
    return os.WIFSIGNALED(status)


@pytest.fixture
def planned(machine, store):
    """Plan a lesson to add and a memory to archive."""
    machine.hears_rules(1)
    machine.run()
    machine.propose(edits=[{"op": "archive", "targets": store.ids[:1], "reason": "It has changed."}])
    assert len(dreaming.pending(machine.options())) == 2
    return store


def assert_all_or_nothing(machine, action, interrupt, *, before, after):
    """Interrupt an action at each step in turn, until it has no more and so succeeds."""
    failing_step = 0
    while interrupt(action, failing_step):
        # A killed process cannot roll back, so the next command does, and says so.
        was_recovered = "interrupted" in machine.cli("log").stderr
        assert machine.snapshot() == before, failing_step
        assert was_recovered == (interrupt is by_kill), failing_step
        failing_step += 1
    assert machine.snapshot() == after
    assert failing_step > 1


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("interrupt", [by_error, by_ctrl_c, by_kill])
def test_a_failure_at_every_step_of_an_apply_and_an_undo(machine, planned, interrupt):
    old = machine.snapshot()
    entry = machine.apply()
    ids = [change.id for change in machine.undo(entry.id).changes]
    machine.apply(*ids)
    new = machine.snapshot()
    machine.undo()

    assert_all_or_nothing(machine, partial(machine.apply, *ids), interrupt, before=old, after=new)
    assert_all_or_nothing(machine, machine.undo, interrupt, before=new, after=old)


# Faults that need a process of their own.


def start(machine, *words, before_exec=None):
    return subprocess.Popen(
        [sys.executable, "-B", "-m", "dreaming", *words],
        env=machine.env,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        preexec_fn=before_exec,
    )


def finish(process):
    """Wait for a process, and return its output, which must have no traceback."""
    output, _ = process.communicate(timeout=120)
    assert "Traceback" not in output
    return output


@pytest.mark.parametrize("max_file_size", [0, 40_000, 500_000])
def test_a_full_disk_stops_the_ledger_or_the_store_and_loses_neither(machine, max_file_size):
    machine.note("long", "Mine.\n" * 100_000)
    machine.propose(edits=[{"op": "archive", "targets": ["long.md"], "reason": "It has changed."}])
    before = machine.snapshot()

    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (max_file_size, max_file_size))

    process = start(machine, "apply", "--all", "--allow-mass-archive", before_exec=limit_file_size)
    output = finish(process)
    assert process.returncode == 2
    assert "disk" in output or "too large" in output
    assert "set aside" not in output

    assert machine.cli("log").exit_code == 0
    assert machine.snapshot() == before
    entry = dreaming.apply(None, machine.options(), allow_mass_archive=True)
    assert len(entry.changes) == 1


def obey_file_modes():
    """Make root give up its right to ignore the modes of files."""
    if os.getuid() == 0:
        ctypes.CDLL(None).prctl(PR_CAPBSET_DROP, CAP_DAC_OVERRIDE, 0, 0, 0)


@pytest.mark.parametrize("folder_name", ["vault", "ledger"])
def test_a_read_only_folder_is_named(machine, folder_name):
    machine.note("staging", "Staging is on the blue host.")
    machine.hears_rules(1)
    machine.run()
    folder = getattr(machine, folder_name)
    folder.chmod(0o500)
    probe = subprocess.run(["/bin/sh", "-c", ": > probe"], cwd=folder, preexec_fn=obey_file_modes)
    if probe.returncode == 0:
        pytest.skip("Modes do not bind this user.")
    before = machine.snapshot()

    process = start(machine, "apply", "--all", before_exec=obey_file_modes)
    output = finish(process)
    assert process.returncode == 2
    assert str(folder) in output
    assert machine.snapshot() == before

    folder.chmod(0o700)
    assert len(machine.apply().changes) == 1


def test_four_first_runs_at_once_write_each_lesson_once(machine):
    machine.hears_rules(3)
    for words in (["run"], ["apply", "--all"]):
        processes = [start(machine, *words) for _ in range(4)]
        exit_codes = set()
        for process in processes:
            finish(process)
            exit_codes.add(process.returncode)
        assert 0 in exit_codes
        assert exit_codes <= {0, 3}
    assert machine.index.read_text().count("\n") == 3
    assert machine.lessons() == []


# A transcript that grows, and a clock that goes back.


@pytest.mark.parametrize("cut", [0, 30, -1])
def test_what_an_agent_appends_during_a_read_is_read_once(machine, monkeypatch, cut):
    path = machine.session().says(RULES[0]).says(RULES[1]).says(RULES[2]).save(machine.home)
    *first_lines, second_rule, third_rule = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(first_lines) + second_rule[:cut])
    pieces_to_append = [second_rule[cut:] + third_rule[:20], third_rule[20:]]
    real_iter = line_logs.Blocks.__iter__

    def iter_and_append(blocks):
        for block in real_iter(blocks):
            if pieces_to_append and blocks._size > 2048:
                with path.open("ab") as file:
                    file.write(pieces_to_append.pop(0))
            yield block

    monkeypatch.setattr(line_logs.Blocks, "__iter__", iter_and_append)
    while pieces_to_append:
        machine.mine()
    assert machine.typed() == list(RULES[:3])
    assert machine.mine().warnings == ()


def test_a_clock_that_goes_back_loses_no_session_and_undo_keeps_its_order(machine):
    snapshots = []
    for night, rule in zip((300, 0, -2000), RULES, strict=False):
        machine.hears(rule, rule)
        snapshots.append(machine.at(night).snapshot())
        end_of_rule = rule[-6:]
        (change_id,) = [change.id for change in machine.run().changes if end_of_rule in change.text]
        machine.apply(change_id)

    for command in ("status", "report", "measure", "log"):
        assert machine.cli(command).exit_code == 0, command
    for snapshot in reversed(snapshots):
        machine.undo()
        assert machine.snapshot() == snapshot
