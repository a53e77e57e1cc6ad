"""What a model or an agent is given to read, and how its lessons add up across calls and nights."""

import json
import re
import threading
import time

import pytest
from support.doubles import NOTHING, Fails

import dreaming


def reading(machine, model, route):
    if route == "mine":
        return machine.cli("mine").stdout
    model.run()
    return model.prompts[0]


@pytest.mark.parametrize("route", ["run", "mine"])
def test_a_request_has_memory_failures_and_the_messages_in_order_with_what_they_answer(machine, model, route):
    machine.write("CLAUDE.md", "- Prices are in cents.\n")
    first = (
        machine.session().replies("I pushed it to main.").says("zebra: why not a branch?").says("yes").says("proceed")
    )
    first.says("this log: " + "lorem ipsum " * 400 + "so check the exit code first").save(machine.home)
    for _ in range(2):
        session = machine.session().says("apple: open a draft").runs("make docs", "no sphinx", failed=True)
        session.replies("The root cause is that the docs extra is not installed by default.")
        session.runs("make docs EXTRAS=docs").save(machine.home)
    text = reading(machine, model, route)
    expected = [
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
    assert sorted(expected, key=text.index) == expected
    assert (text.count("apple"), "` yes `" in text, "` proceed `" in text) == (1, False, False)


def test_mine_gives_a_long_history_in_parts(machine):
    machine.hears(*(f"explain module{number} " + "and what it is for, " * 20 for number in range(40)))
    first = machine.cli("mine", "--budget", 5000).stdout
    parts = int(re.search(r"This is part 1 of (\d+).*--part 2", first)[1])
    pages = "".join(machine.cli("mine", "--budget", 5000, "--part", part + 1).stdout for part in range(parts))
    assert re.findall(r"explain module(\d+)", pages) == [str(number) for number in range(40)]
    assert "There is no part 99" in machine.cli("mine", "--part", 99).stderr


def test_citing_a_folded_message_counts_every_session_that_typed_it(machine, model):
    machine.hears(*["open a draft"] * 5)
    (cited,) = machine.citing("draft")
    model.will({"lessons": [machine.lesson("Open PRs as drafts.", signals=[cited], known="")]})
    assert [change["sessions"] for change in model.json()["changes"]] == [5]


def test_a_lesson_that_memory_states_is_shown_as_such_with_its_quotes(machine, model):
    machine.write("CLAUDE.md", "- Nothing is merged unreviewed.\n")
    machine.hears("have someone look before it goes in")
    model.will({"lessons": [machine.lesson("Have someone look first.", "someone", known="CLAUDE.md:1")]})
    result = model.json()
    (aside,) = result["set_aside"]
    assert (aside["reason"], len(aside["evidence"]), result["changes"]) == ("CLAUDE.md:1 says it already", 1, [])
    assert len(model.requests) == 1


def test_support_adds_up_across_nights_in_any_words(machine, model):
    name = ""
    for said, do in (
        ("sign the tag", "Sign tags."),
        ("where is the gpg mark?", "Put a gpg mark."),
        ("seal it", "Seal."),
    ):
        machine.hears(said)
        model.will({"lessons": [machine.lesson(do, said, confidence=5, known=name)]})
        changes = model.json()["changes"]
        machine.hears(f"explain day {machine.days}")
        (shown,) = model.json("--dry-run")["requests"]
        name = re.search(r"(?m)^- (\S+) (?:waiting|open): ` Sign tags", shown["prompt"])[1]
    assert [(change["text"], change["sessions"]) for change in changes] == [("Sign tags.", 3)]


def test_a_lesson_that_the_person_takes_back_on_a_later_night_is_withdrawn(machine, model):
    machine.hears("branch off the beta line")
    model.will({"lessons": [machine.lesson("Branch off the beta line.", "beta", known="")]})
    (change,) = model.json()["changes"]
    machine.hears("that line has been merged")
    model.will({"lessons": [], "edits": [{"op": "drop", "targets": [change["id"]], "reason": "It was merged."}]})
    assert [(each["status"], each["code"]) for each in model.json()["changes"]] == [("discarded", "reversed")]


def test_the_reduce_step_joins_rewords_and_drops(machine, model):
    machine.write("CLAUDE.md", "- Prices are in cents.\n")
    machine.hears("sign the tags", "seal them, but not nightly ones", "commit and push")
    words = {"Sign the tags.": "sign", "Seal all but nightly ones.": "seal", "Commit and push.": "commit"}
    lessons = {"lessons": [machine.lesson(do, word, known="") for do, word in words.items()]}
    edits = [
        {"op": "add", "lessons": [1, 2], "text": "Sign the tags, but not nightly ones."},
        {"op": "drop", "lessons": [3], "reason": "A routine request."},
    ]
    model.will(lessons, {"edits": edits})
    result = model.json("--reduce-model", model.model)
    assert [(each["text"], each["sessions"]) for each in result["changes"]] == [(edits[0]["text"], 2)]
    assert [aside["reason"] for aside in result["set_aside"]] == ["the model dropped it: A routine request"]


def test_a_later_night_is_cheap_however_large_memory_is(machine, model):
    machine.configure('ignore = ["duplicate", "contradiction", "size"]')
    machine.write("CLAUDE.md", "".join(f"- Service{n} keeps its queue{n} behind gateway{n}.\n" for n in range(900)))
    machine.hears("explain the avatars")
    model.run()
    machine.hears("why does gateway700 drop requests?")
    model.will(NOTHING)
    model.run()
    assert len(json.dumps(model.requests[0]["system"] + model.prompts[0])) / 4 < 6000
    assert "behind gateway700" in model.prompts[0]


def wait_for(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.02)
    assert condition()


def test_calls_go_out_together_and_other_commands_can_write_meanwhile(machine, model):
    machine.configure("[models.anthropic]\ncontext = 4096\ntimeout = 25")
    machine.hears_rules(1)
    machine.hears(*(f"explain module{number} " + "and what it is for, " * 10 for number in range(30)))
    machine.run()
    model.will(*[Fails("waits")] * 3, NOTHING)
    thread = threading.Thread(target=machine.run, kwargs={"model": model.model})
    thread.start()
    wait_for(lambda: len(model.requests) == 3)
    assert len(machine.apply().changes) == 1
    with pytest.raises(dreaming.BusyError, match="consulting a model"):
        machine.run(model=model.model)
    model.server.closing.set()
    thread.join()
    assert (len(model.requests) > 3, dreaming.pending(machine.options())) == (True, ())
    assert "pnpm" in machine.index.read_text()


def test_a_repeated_rule_in_a_file_that_sessions_do_not_load_is_brought_into_view(machine, model):
    machine.commit({"CLAUDE.md": "- Prices are in cents.\n", "docs/AGENTS.md": "- Releases need a second reviewer.\n"})
    machine.hears("have someone else check the release", "who else has checked this release?")
    model.will({"lessons": [machine.lesson("Have a release checked twice.", "release", known="AGENTS.md:1")]})
    (change,) = model.json()["changes"]
    assert "only some sessions load\n\n- ` AGENTS.md:1 `" in model.prompts[0]
    assert (change["op"], change["report"], "It is in docs/AGENTS.md:1" in change["reason"]) == (
        "escalate",
        False,
        True,
    )
    machine.apply()
    assert ("checked twice" in machine.index.read_text(), model.json()["changes"]) == (True, [])
