"""A model's actions, as the first release stored them: one record with every field."""

import json

import msgspec
import pytest

from dreaming.records import actions
from dreaming.records.lessons import Lesson
from dreaming.records.memories import Memory

MEMORY = {"id": "a", "store": "vault:/v", "text": "Old."}
UNUSED_FIELDS = {"keeps": None, "repair": None, "store": "", "scope": "", "rung": None, "trigger": None, "blocks": []}


@pytest.mark.parametrize(
    "op", ["add", "verify", "update", "supersede", "merge", "contest", "archive", "summarize", "known"]
)
def test_each_stored_op_is_read_whole(op):
    stored = {"op": op, "targets": [MEMORY], "reason": "Why.", "text": "New.", "summary": "S", "report": True}
    lesson = {"key": "k", "title": "", "when": "", "do": "", "because": "", "evidence": [], "score": 1}
    row = json.dumps(lesson | {"ruling": stored | UNUSED_FIELDS | {"judged": False}})
    action = msgspec.json.decode(row, type=Lesson).action
    assert action.op == op
    assert action.targets == (Memory(**MEMORY),)
    assert action.reason == "Why."
    assert action.is_imprecise
    if isinstance(action, actions.Rewrite):
        assert action.text == "New."
