"""Which ledger a program gets when it gives an environment of its own."""

import os

import platformdirs
import pytest

import dreaming
from dreaming.records.hook_files import usual_folder


@pytest.fixture(autouse=True)
def without_dreaming_home(machine, monkeypatch):
    monkeypatch.delenv("DREAMING_HOME")
    del machine.env["DREAMING_HOME"]
    machine.hears_rules(1)


@pytest.mark.parametrize("moved", [False, True])
def test_a_copy_of_the_environment_gets_the_commands_ledger_and_settings(machine, monkeypatch, moved):
    if moved:
        monkeypatch.setenv("XDG_DATA_HOME", str(machine.folder / "data"))
        monkeypatch.setenv("XDG_CONFIG_HOME", str(machine.folder / "config"))
    dreaming.run()

    options = dreaming.Options(environ=dict(os.environ))
    assert len(dreaming.pending(options)) == 1
    config_folder = usual_folder("config", os.environ, str(machine.home))
    assert config_folder == platformdirs.user_config_dir("dreaming", appauthor=False)
    assert not (machine.home / ".dreaming").exists()


def test_a_ledger_that_a_program_made_with_the_first_release_stays_in_use(machine):
    old_ledger = machine.home / ".dreaming"
    machine.run(environ=machine.env | {"DREAMING_HOME": str(old_ledger)})
    assert len(dreaming.pending(machine.options())) == 1
    assert machine.run().warnings == ()

    dreaming.run()  # As the command would, this makes a second ledger in the usual place.
    (warning,) = machine.run().warnings
    assert "set DREAMING_HOME" in warning
