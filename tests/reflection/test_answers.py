"""How an agent is told to answer, and how its answer is read."""

import json

import jsonschema
import pytest
from support.results import pending_texts, skip_reasons

from dreaming.records.answers import SuggestedEdit, SuggestedLesson


def test_the_bundle_tells_an_agent_how_to_answer_and_the_answer_can_be_applied(machine):
    machine.hears("open it as a draft please", "PRs start as drafts here", "draft, not ready")
    bundle = machine.json("mine")
    markdown = machine.cli("mine").stdout
    lesson = machine.lesson(
        "Open it as a draft",
        "draft",
        title="Draft PRs",
        when="opening a pull request",
        because="they review later",
    )
    answer = {"lessons": [lesson], "edits": []}
    jsonschema.validate(answer, bundle["answer_schema"])
    assert bundle["instructions"] in markdown
    assert json.dumps(bundle["answer_schema"]) in markdown
    for signal_id in lesson["signals"]:
        assert signal_id in markdown

    before = machine.snapshot()
    answer_file = machine.write("../answer.json", json.dumps(answer))
    (change,) = machine.json("propose", answer_file)["changes"]
    assert change["text"] == "When opening a pull request: open it as a draft."
    assert change["sessions"] == 3
    assert change["reason"] == "They review later. Said in 3 sessions from 2026-03-02 to 2026-03-04."
    assert [item["quote"] for item in change["evidence"]] == machine.typed()
    assert machine.snapshot() == before

    machine.apply()
    assert machine.index.read_text() == f"- [Draft PRs](feedback_draft_prs.md) — {change['text']}\n"

    repeated = machine.propose(lesson)
    assert pending_texts(repeated) == []
    assert skip_reasons(repeated) == "feedback_draft_prs.md says it already"


def test_the_schema_and_the_records_have_the_same_fields(machine):
    properties = machine.mine().answer_schema["properties"]
    assert set(properties["lessons"]["items"]["properties"]) == set(SuggestedLesson.__struct_fields__)
    assert set(properties["edits"]["items"]["properties"]) == set(SuggestedEdit.__struct_fields__)


def with_a_byte_order_mark(text):
    return text.encode("utf-8-sig")


def in_utf_16(text):
    return text.encode("utf-16")


def in_a_code_block(text):
    return f"Here it is:\r\n\r\n```json\r\n{text}\r\n```\r\n".encode()


def with_loose_types(text):
    loose_fields = '"confidence": "9", "type": "Feedback", "trigger": null'
    return text.replace('"confidence": 9', loose_fields).encode()


@pytest.mark.parametrize("save", [with_a_byte_order_mark, in_utf_16, in_a_code_block, with_loose_types])
def test_an_answer_is_read_as_agents_and_shells_save_it(machine, save):
    machine.hears_rules(1)
    answer = json.dumps({"lessons": [machine.lesson("Use pnpm.", "pnpm")]})
    result = machine.cli("propose", "-", input=save(answer))
    assert result.stdout.splitlines()[1] == "2 sessions: 1 new change."


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not JSON"),
        ('{"lessons": [', "not JSON"),
        ("[]", 'key "lessons" or "edits"'),
        ('{"lesson": []}', 'key "lessons" or "edits"'),
        ('{"lessons": [{"title": "a", "do": "b", "signals": [], "confidence": 0.9}]}', "lessons[0].confidence"),
        ('{"lessons": [{"title": "a", "do": "b", "signals": [], "confidence": NaN}]}', "lessons[0].confidence"),
        ('{"edits": [{"op": "delete"}]}', "edits[0].op"),
        ("[" * 100_000, "nested too deeply"),
        (None, "No such file"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_answer_names_its_fault_and_changes_nothing(machine, text, cause):
    if text is not None:
        machine.write("answer.json", text)
    result = machine.cli("propose", "answer.json")
    assert result.exit_code == 2
    assert cause in result.stderr
    assert machine.json("log")["entries"] == []
