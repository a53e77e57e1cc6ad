"""The curate step: the questions about existing memory that go to a model or to an agent, once."""

import pytest
from support.curating import answer, curate, edit, sheet_ids
from support.formats import NOW, Tree

import dreaming


@pytest.fixture
def tree(machine):
    machine.env["DREAMING_NOW"] = NOW
    shop = Tree(machine)
    shop.fact(shop.path, "Import", "When resuming, the import is half done.")
    shop.fact(shop.path, "Paper", "When the paper is low, run `make paper`.")
    shop.fact(shop.path, "Keys", "When closing, lock up.", pin=True)
    return shop


def test_a_question_is_in_the_dry_run_and_is_asked_again_only_when_its_memory_changes(machine, tree, model):
    assert "the import is half done" in model.run("--dry-run").stdout
    assert model.prompts == []
    model.will(answer(edit("archive", "import")))
    (change,) = model.json()["changes"]
    assert change["by_hand"]
    assert len(model.prompts) == 1

    model.will(answer())
    model.run()
    assert model.prompts == []
    assert sheet_ids(machine) == []
    assert [again.id for again in machine.run().changes] == [change["id"]]

    tree.append(tree.facts / "import.md", "It runs every night.\n")
    model.run()
    to_review, _ = model.prompts[0].split("## Other memories")
    assert "every night" in to_review
    assert "make paper" not in to_review
    assert machine.apply().changes == ()


def test_auto_leaves_what_a_model_has_judged_to_a_person(machine, tree):
    curate(machine, edit("archive", "import"))
    for night in range(3):
        machine.auto(night)
    assert "import" in tree.pointers()


@pytest.mark.parametrize(
    ("refused", "why"),
    [
        (edit("archive", "nothing"), "no memory that was shown"),
        (edit("archive", "import", reason=""), 'needs a "reason"'),
        (edit("move", "paper", level="../elsewhere/"), "only to a level that was shown"),
        (edit("update", "paper", summary="When the paper is low, run `make toner`."), "make toner"),
        (edit("update", "paper", text="Order some."), "make paper"),
        (edit("merge", "paper"), "two notes or more"),
        (edit("rescore", "paper", importance=3), "no importance"),
        (edit("describe", level="shop/", text="WHAT: A shop."), "not to be described"),
        (edit("distil", text="Lock up."), "no critical facts"),
    ],
)
def test_an_edit_that_cannot_be_taken_is_refused_with_its_reason(machine, tree, refused, why):
    result = curate(machine, refused)
    assert result.changes == ()
    assert why in result.set_aside[0].reason


def test_a_pinned_fact_is_not_archived_or_reworded_on_a_models_word(machine, tree):
    before = tree.pointers()["keys"]
    curate(machine, edit("archive", "keys"), edit("update", "keys", summary="Before leaving, lock up."))
    machine.apply()
    assert tree.pointers()["keys"] == before


def test_an_answer_to_a_sheet_that_has_changed_is_not_taken(machine, tree):
    (sheet_id,) = sheet_ids(machine)
    tree.append(tree.facts / "import.md", "It runs every night.\n")
    late_answer = answer(edit("archive", "import")) | {"sheet": sheet_id}
    result = dreaming.propose({"curation": [late_answer]}, machine.options())
    assert result.changes == ()
    assert sheet_id in str(result.set_aside)


def test_any_store_is_curated_on_request(machine, store, model):
    machine.configure(f'stores = ["{store.name}"]\ncurate_all = true')
    if store.format_name == "instructions":
        assert sheet_ids(machine) == []  # It has rules, and no notes.
        return
    model.will(answer(edit("archive", store.ids[0])))
    model.run("--force")
    machine.apply()
    assert sorted(store.texts()) == sorted(store.ids[1:])


def test_a_merge_goes_before_a_rewording_of_one_of_its_notes(machine, tree):
    (sheet_id,) = sheet_ids(machine)
    machine.hears("the import needs its lock file", "again, the import needs its lock file")
    lesson = machine.lesson("The import needs its lock file.", "lock file")
    text = tree.texts()["import"] + " The import needs its lock file."
    update = {"op": "update", "lessons": [1], "targets": ["import"], "text": text, "reason": "It adds to this."}
    merge = answer(edit("merge", "import", "paper")) | {"sheet": sheet_id}
    result = dreaming.propose({"lessons": [lesson], "edits": [update], "curation": [merge]}, machine.options())
    assert [change.op for change in result.changes] == ["merge"]
    assert "another open change" in str(result.set_aside)
