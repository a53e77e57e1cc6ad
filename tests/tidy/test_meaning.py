"""The `semantic` extra, with its real model. The first run fetches that, and keeps it in the virtual environment."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from support.machine import HUB

EXTRA = Path(sys.prefix) / "semantic"
MODELS = Path(sys.prefix) / "models"


def check_with_the_extra(machine, **variables):
    env = machine.env | HUB | {"PYTHONPATH": str(EXTRA)} | variables
    result = subprocess.run([sys.executable, "-m", "dreaming", "check", "--json"], env=env, capture_output=True)
    return json.loads(result.stdout)


@pytest.mark.skipif(not EXTRA.is_dir(), reason='"make thorough" installs the semantic extra')
def test_the_semantic_extra_finds_a_paraphrase_and_encodes_it_once(machine):
    machine.note("a", "Store money as integer cents.")
    machine.note("b", "Monetary amounts are kept as whole numbers of cents.")
    assert machine.check() == []
    MODELS.mkdir(exist_ok=True)
    model_cache = machine.ledger / "models"
    model_cache.symlink_to(MODELS)

    machine.configure(f'semantic = "{machine.folder}"')  # A folder with no model in it.
    assert "only words were compared" in check_with_the_extra(machine)["warnings"][0]

    machine.configure("")
    audit = check_with_the_extra(machine)
    assert audit["warnings"] == []
    (finding,) = audit["findings"]
    assert finding["kind"] == "duplicate"
    assert not finding["fixable"]

    # With the model out of reach, only the vectors in the ledger can give the same answer.
    model_cache.unlink()
    assert check_with_the_extra(machine, HF_HUB_OFFLINE="1") == audit
