"""What must hold for the list of formats. A new format that lacks a part fails here."""

import pkgutil
import re
from pathlib import Path

import pytest
from support import formats as writers

import dreaming.stores.formats
from dreaming.stores.registry import FORMATS, format_of

SOURCE = Path(dreaming.__file__).parent


def test_every_format_in_the_folder_is_listed():
    assert {module.name for module in pkgutil.iter_modules(dreaming.stores.formats.__path__)} == set(FORMATS)


def test_the_shared_store_tests_write_every_format(machine):
    assert {format_of(writer(machine).name).name for writer in writers.FORMATS} == set(FORMATS)


@pytest.mark.parametrize("name", FORMATS)
def test_a_store_knows_its_format_and_says_who_it_is_for(machine, name):
    store_format = FORMATS[name]
    store = store_format.open(machine.project)
    assert store.format is store_format
    assert store.name == f"{name}:{machine.project}"
    assert store_format.agents or store_format.is_instruction_file or store_format.is_for_one_subagent


def test_shared_code_never_tests_the_name_of_a_format():
    names = "|".join(FORMATS)
    # Such as `name == "vault"` or `store.startswith("tree:")`.
    test_of_a_name = re.compile(rf"""(?:startswith\(|removeprefix\(|[=!]= | in \()f?["'](?:{names})[:"']""")
    places = []
    for path in SOURCE.rglob("*.py"):
        if not path.is_relative_to(SOURCE / "stores/formats") and test_of_a_name.search(path.read_text("utf-8")):
            places.append(str(path.relative_to(SOURCE)))
    assert places == []
