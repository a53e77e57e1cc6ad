"""What is looked for in sessions to measure a rule: from its words, from its stored trigger, or by a model's choice."""

import json

import pytest
from support.measuring import first_verdict, save_installs, session_after

import dreaming
from dreaming.measure.detectors import derive
from dreaming.records.memories import Memory


@pytest.mark.parametrize(
    "text",
    [
        "The billing module talks to the ledger.",
        "Build tool: make",
        "**Don't:**\n\n- Use npm",
        "`run()` - Save the state",
    ],
)
def test_what_gives_no_usable_trigger_is_unmeasured(machine, text):
    machine.commit({"CLAUDE.md": f"{text}\n"})
    save_installs(machine, range(6), with_npm=6)
    assert dreaming.verdicts(machine.options()).counts.keys() == {"unmeasured"}


@pytest.mark.parametrize(
    ("text", "mistake"),
    [
        ("Never run `git push --force`.", ("git push --force",)),
        ("Don't edit `src/gen/client.ts`.", ("src/gen/client.ts",)),
        ("Use uv instead of pip.", ("pip",)),
        ("Never use sudo.", ("sudo",)),
        ("Never commit without running `make test`.", None),
        ("Never use npm for publishing.", None),
        ("Run `make test` before pushing.", None),
        ("Use `logging.info` instead of `fmt.Println`.", None),
    ],
)
def test_only_a_flat_ban_makes_a_call_a_mistake(text, mistake):
    detector = derive(Memory(id="id", store="instructions:x", text=text))
    if mistake is None:
        assert detector.mistake is None
    else:
        assert detector.mistake.values == mistake


def test_the_trigger_of_a_ccgm_learning_is_its_mistake(machine):
    learning = {
        "id": "0a1b2c3d4e5f",
        "op": "add",
        "type": "pitfall",
        "source": "observed",
        "confidence": 8,
        "content": "The schema cache goes stale.",
        "timestamp": "2026-03-30T00:00:00.000Z",
        "trigger": {"kind": "regex", "value": r"stale schema \d+"},
    }
    machine.write(machine.home / ".claude/learnings/shop/learnings.jsonl", json.dumps(learning) + "\n")
    for night in range(5):
        session_after(machine, night).runs("make", "stale schema 12", failed=True).save(machine.home)
    assert first_verdict(machine).verdict == "ineffective"
    assert first_verdict(machine).after.failures == 5
