"""The lock that keeps two commands apart has one holder at a time, and never outlasts that holder."""

import errno
import os
import signal
import subprocess
import sys
import threading
import time

import pytest

import dreaming
from dreaming.errors import BusyError, LedgerError
from dreaming.ledger import locks

POSIX_ONLY = pytest.mark.skipif(os.name != "posix", reason="It needs fork, signals or flock.")

# Takes the lock, starts a child, and waits. The child says when it is ready, and ends when its stdin closes.
HOLDER_WITH_A_CHILD = """
import os, subprocess, sys, time
from pathlib import Path
from dreaming.ledger import journal, locks

CHILD = "import sys; print('ready', flush=True); print(sys.stdin.read(), flush=True)"
with locks.lock(Path(sys.argv[1])):
    if sys.argv[2] == "program":
        subprocess.Popen([sys.executable, "-c", CHILD], close_fds=False)
    elif os.fork() == 0:
        exec(CHILD)
        os._exit(0)
    time.sleep(60)
"""

CHILD_LEAVES_THE_BLOCK = """
import os
from pathlib import Path
from dreaming.ledger import journal, locks

folder = Path(os.environ["DREAMING_HOME"])
with locks.lock(folder):
    if os.fork() != 0:
        os.wait()
        print(locks.is_locked(folder))
"""

STATUS_AND_ITS_IMPORTS = """
import sys
from dreaming.cli.main import cli

try:
    cli(["status"])
finally:
    print(*sys.modules)
"""


@pytest.fixture
def folder(machine):
    machine.ledger.mkdir()
    return machine.ledger


@pytest.mark.parametrize(
    ("name", "activity"),
    [(locks.WRITING, "is writing"), (locks.REFLECTING, "is consulting a model")],
)
def test_a_second_lock_in_the_same_process_is_refused_and_leaves_the_first_held(folder, name, activity):
    with locks.lock(folder, name=name):
        with pytest.raises(BusyError) as refusal, locks.lock(folder, wait=0, name=name):
            pass
        assert locks.is_locked(folder)
    assert not locks.is_locked(folder)
    expected = f"Another dreaming command {activity}. Nothing was done. Try again when it has finished."
    assert str(refusal.value) == expected


def test_a_second_thread_waits_its_turn(folder):
    turns = []

    def take_the_lock():
        with locks.lock(folder):
            turns.append("second")

    thread = threading.Thread(target=take_the_lock)
    with locks.lock(folder):
        thread.start()
        time.sleep(0.2)
        turns.append("first")
    thread.join()
    assert turns == ["first", "second"]


@POSIX_ONLY
@pytest.mark.parametrize("child", ["fork", "program"])
def test_the_lock_ends_with_its_process_though_a_child_lives_on(machine, folder, child):
    command = [sys.executable, "-c", HOLDER_WITH_A_CHILD, str(folder), child]
    with subprocess.Popen(command, env=machine.env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        try:
            assert holder.stdout.readline() == "ready\n"
            assert locks.is_locked(folder)
        finally:
            holder.kill()
        assert holder.wait() == -signal.SIGKILL
        assert not locks.is_locked(folder)

        holder.stdin.write("still alive")
        holder.stdin.close()
        assert holder.stdout.readline() == "still alive\n"


@POSIX_ONLY
def test_a_forked_child_cannot_free_its_parents_lock(machine, folder):
    assert machine.process(code=CHILD_LEAVES_THE_BLOCK).stdout == "True\n"


def test_a_lock_that_cannot_be_opened_is_named(machine, folder):
    lock_path = folder / locks.WRITING
    lock_path.mkdir()
    with pytest.raises(LedgerError, match="that you may write to that folder") as failure:
        machine.run()
    assert str(lock_path) in str(failure.value)


@POSIX_ONLY
def test_a_file_system_without_locks_is_an_error_and_gets_no_soft_lock(folder, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr("fcntl.flock", unsupported)
    with pytest.raises(dreaming.DreamingError, match="Function not implemented"), locks.lock(folder):
        pass


def test_status_does_not_import_the_lock_library(machine):
    machine.run()
    modules = machine.process(code=STATUS_AND_ITS_IMPORTS).stdout.split()
    assert "dreaming.ledger.journal" in modules
    assert "filelock" not in modules
