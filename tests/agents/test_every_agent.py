"""What must hold for each agent's record. A new agent that lacks a part fails here."""

import pkgutil
from importlib import import_module

import pytest
from support import agents as writers

import dreaming.agents
from dreaming.agents.agent import Agent
from dreaming.agents.registry import AGENTS, HOOKS
from dreaming.hosts.init import find_setup
from dreaming.transcripts import registry

WITH_TRANSCRIPTS = [name for name, agent in AGENTS.items() if agent.reader]


def test_every_record_in_the_folder_is_listed():
    defined = set()
    for module in pkgutil.iter_modules(dreaming.agents.__path__, "dreaming.agents."):
        for value in vars(import_module(module.name)).values():
            if isinstance(value, type) and issubclass(value, Agent) and value is not Agent:
                defined.add(value.name)
    assert defined == set(AGENTS)


def test_every_reader_belongs_to_an_agent():
    folder = import_module("dreaming.transcripts.readers").__path__
    readers = set()
    for module in pkgutil.walk_packages(folder, "dreaming.transcripts.readers."):
        if hasattr(import_module(module.name), "REVISION"):
            readers.add(module.name.removeprefix("dreaming.transcripts.readers."))
    assert readers == {AGENTS[name].reader for name in WITH_TRANSCRIPTS}


@pytest.mark.parametrize("name", WITH_TRANSCRIPTS)
def test_its_reader_has_what_its_record_promises(name):
    agent = AGENTS[name]
    reader = registry.reader_of(agent)
    assert callable(reader.origin)
    assert callable(reader.parse if agent.only_appends else reader.trace)
    assert hasattr(reader, "sessions") == agent.has_database


def test_the_shared_reader_tests_write_every_agents_transcripts(machine):
    for number, writer in enumerate(writers.AGENTS):
        writer(machine).save(("says", "thanks"), name=f"ses_{number}")
    chat = '{"isAgent": false, "message": "thanks", "timestamp": "2026-03-01T09:00:00Z"}\n'
    machine.write(".etienne/chat.history-1.jsonl", chat)
    assert set(find_setup(machine.options()).transcripts) == set(WITH_TRANSCRIPTS)


@pytest.mark.parametrize("name", HOOKS)
def test_its_hooks_cover_every_moment_and_are_installed(machine, name):
    folder = AGENTS[name].folder(machine.home, machine.env)
    folder.mkdir(parents=True)
    assert set(HOOKS[name].events.values()) - {"stop"} == {"start", "prompt", "before", "after", "end"}
    assert machine.json("init", "--hooks")["files"] == [str(folder / HOOKS[name].settings_file)]


@pytest.mark.parametrize("name", AGENTS)
def test_a_scheduled_job_is_told_each_variable_that_moves_its_folders(machine, name):
    asked = set()

    class Environ(dict):
        def get(self, key, default=None):
            asked.add(key)
            return default

    AGENTS[name].folder(machine.home, Environ())
    AGENTS[name].transcript_folders(machine.home, Environ(), [machine.project])
    assert asked == set(AGENTS[name].variables)
