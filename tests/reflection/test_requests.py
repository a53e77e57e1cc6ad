"""What a model or an agent is given to read, and how its lessons add up across calls and nights."""

import json
import re
import threading
import time

import pytest
from support.doubles import NOTHING, Fails

import dreaming

CHARACTERS_PER_TOKEN = 4

PART_COUNT = re.compile(r"This is part 1 of (\d+).*--part 2")  # "This is part 1 of 3. ... --part 2"
SIGN_TAGS_ENTRY = re.compile(r"(?m)^- (\S+) (?:waiting|open): ` Sign tags")  # With the lesson's name as its group.


def text_to_read(machine, model, route):
    """Return what an agent gets from `mine`, or what a model gets from `run`."""
    if route == "mine":
        return machine.cli("mine").stdout
    model.run()
    return model.prompts[0]


def hear_long_requests(machine, count, padding_count):
    padding = "and what it is for, " * padding_count
    for number in range(count):
        machine.hears(f"explain module{number} {padding}")


@pytest.mark.parametrize("route", ["run", "mine"])
def test_a_request_has_memory_failures_and_the_messages_in_order_with_what_they_answer(machine, model, route):
    machine.write("CLAUDE.md", "- Prices are in cents.\n")
    session = machine.session()
    session.replies("I pushed it to main.")
    session.says("zebra: why not a branch?").says("yes").says("proceed")
    session.says("this log: " + "lorem ipsum " * 400 + "so check the exit code first")
    session.save(machine.home)
    for _ in range(2):
        session = machine.session()
        session.says("apple: open a draft")
        session.runs("make docs", "no sphinx", failed=True)
        session.replies("The root cause is that the docs extra is not installed by default.")
        session.runs("make docs EXTRAS=docs")
        session.save(machine.home)

    text = text_to_read(machine, model, route)
    in_order = [
        "CLAUDE.md:1 `: ` Prices are in cents.",
        "error: ` no sphinx",
        "the docs extra is not installed",
        "worked next: ` make docs EXTRAS=docs",
        "agent: ` I pushed it to main.",
        "zebra",
        "this log: lorem",
        "so check the exit code first",
        "apple: open a draft ` (typed 2 times in 2 sessions",
    ]
    assert sorted(in_order, key=text.index) == in_order
    assert text.count("apple") == 1
    assert "` yes `" not in text
    assert "` proceed `" not in text


def test_mine_gives_a_long_history_in_parts(machine):
    hear_long_requests(machine, count=40, padding_count=20)
    first_part = machine.cli("mine", "--budget", 5000).stdout
    part_count = int(PART_COUNT.search(first_part)[1])
    all_parts = ""
    for part in range(1, part_count + 1):
        all_parts += machine.cli("mine", "--budget", 5000, "--part", part).stdout
    assert re.findall(r"explain module(\d+)", all_parts) == [str(number) for number in range(40)]
    assert "There is no part 99" in machine.cli("mine", "--part", 99).stderr


def test_citing_a_folded_message_counts_every_session_that_typed_it(machine, model):
    machine.hears(*["open a draft"] * 5)
    (cited,) = machine.citing("draft")
    model.will({"lessons": [machine.lesson("Open PRs as drafts.", signals=[cited], known="")]})
    (change,) = model.json()["changes"]
    assert change["sessions"] == 5


def test_a_lesson_that_memory_states_is_shown_as_such_with_its_quotes(machine, model):
    machine.write("CLAUDE.md", "- Nothing is merged unreviewed.\n")
    machine.hears("have someone look before it goes in")
    model.will({"lessons": [machine.lesson("Have someone look first.", "someone", known="CLAUDE.md:1")]})
    result = model.json()
    (skipped,) = result["set_aside"]
    assert skipped["reason"] == "CLAUDE.md:1 says it already"
    assert len(skipped["evidence"]) == 1
    assert result["changes"] == []
    assert len(model.requests) == 1


def test_support_adds_up_across_nights_in_any_words(machine, model):
    lesson_by_message = {
        "sign the tag": "Sign tags.",
        "where is the gpg mark?": "Put a gpg mark.",
        "seal it": "Seal.",
    }
    earlier_name = ""
    for message, do in lesson_by_message.items():
        machine.hears(message)
        model.will({"lessons": [machine.lesson(do, message, confidence=5, known=earlier_name)]})
        result = model.json()

        # The next request has the name by which a model can say that it means this lesson again.
        machine.hears(f"explain day {machine.days}")
        (request,) = model.json("--dry-run")["requests"]
        earlier_name = SIGN_TAGS_ENTRY.search(request["prompt"])[1]

    (change,) = result["changes"]
    assert change["text"] == "Sign tags."
    assert change["sessions"] == 3


def test_a_lesson_that_the_person_takes_back_on_a_later_night_is_withdrawn(machine, model):
    machine.hears("branch off the beta line")
    model.will({"lessons": [machine.lesson("Branch off the beta line.", "beta", known="")]})
    (proposed,) = model.json()["changes"]

    machine.hears("that line has been merged")
    drop = {"op": "drop", "targets": [proposed["id"]], "reason": "It was merged."}
    model.will({"lessons": [], "edits": [drop]})
    (withdrawn,) = model.json()["changes"]
    assert withdrawn["status"] == "discarded"
    assert withdrawn["code"] == "reversed"


def test_the_reduce_step_joins_rewords_and_drops(machine, model):
    machine.write("CLAUDE.md", "- Prices are in cents.\n")
    machine.hears("sign the tags", "seal them, but not nightly ones", "commit and push")
    lessons = [
        machine.lesson("Sign the tags.", "sign", known=""),
        machine.lesson("Seal all but nightly ones.", "seal", known=""),
        machine.lesson("Commit and push.", "commit", known=""),
    ]
    join = {"op": "add", "lessons": [1, 2], "text": "Sign the tags, but not nightly ones."}
    drop = {"op": "drop", "lessons": [3], "reason": "A routine request."}
    model.will({"lessons": lessons}, {"edits": [join, drop]})

    result = model.json("--reduce-model", model.model)
    (change,) = result["changes"]
    assert change["text"] == join["text"]
    assert change["sessions"] == 2
    (skipped,) = result["set_aside"]
    assert skipped["reason"] == "the model dropped it: A routine request"


def test_a_later_night_is_cheap_however_large_memory_is(machine, model):
    machine.configure('ignore = ["duplicate", "contradiction", "size"]')
    rules = [f"- Service{number} keeps its queue{number} behind gateway{number}.\n" for number in range(900)]
    machine.write("CLAUDE.md", "".join(rules))
    machine.hears("explain the avatars")
    model.run()

    machine.hears("why does gateway700 drop requests?")
    model.will(NOTHING)
    model.run()
    sent = json.dumps(model.requests[0]["system"] + model.prompts[0])
    assert len(sent) / CHARACTERS_PER_TOKEN < 6000
    assert "behind gateway700" in model.prompts[0]


def wait_for(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    assert condition()


def test_calls_go_out_together_and_other_commands_can_write_meanwhile(machine, model):
    machine.configure("[models.anthropic]\ncontext = 4096\ntimeout = 25")
    machine.hears_rules(1)
    hear_long_requests(machine, count=30, padding_count=10)
    machine.run()

    model.will(*[Fails("waits")] * 3, NOTHING)
    slow_run = threading.Thread(target=machine.run, kwargs={"model": model.model})
    slow_run.start()
    wait_for(lambda: len(model.requests) == 3)
    assert len(machine.apply().changes) == 1
    with pytest.raises(dreaming.BusyError, match="consulting a model"):
        machine.run(model=model.model)

    model.server.closing.set()  # The three calls stop waiting.
    slow_run.join()
    assert len(model.requests) > 3
    assert dreaming.pending(machine.options()) == ()
    assert "pnpm" in machine.index.read_text()


def test_a_repeated_rule_in_a_file_that_sessions_do_not_load_is_brought_into_view(machine, model):
    machine.commit({"CLAUDE.md": "- Prices are in cents.\n", "docs/AGENTS.md": "- Releases need a second reviewer.\n"})
    machine.hears("have someone else check the release", "who else has checked this release?")
    model.will({"lessons": [machine.lesson("Have a release checked twice.", "release", known="AGENTS.md:1")]})
    (change,) = model.json()["changes"]
    assert "only some sessions load\n\n- ` AGENTS.md:1 `" in model.prompts[0]
    assert change["op"] == "escalate"
    assert change["report"] is False
    assert "It is in docs/AGENTS.md:1" in change["reason"]

    machine.apply()
    assert "checked twice" in machine.index.read_text()
    assert model.json()["changes"] == []
