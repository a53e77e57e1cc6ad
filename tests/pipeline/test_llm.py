"""Map and reduce, what they cost, and what is kept when they stop half-way."""

import json
import re
from datetime import date, timedelta
from unittest.mock import Mock

import pytest
from support.doubles import NOTHING, Fails

import dreaming

SMALL_CONTEXT = "[models.anthropic]\ncontext = 4096\nparallel = 1\n"
SMALL_INPUT_TOKENS = 3072  # What that context leaves for a request, beside the answer.
CHARACTERS_PER_TOKEN = 3
TOPICS = ("invoices", "avatars", "webhooks", "coupons")

# The start of a signal's line in a prompt, with its id as group 1: "- 0123456789 ".
SIGNAL_LINE = re.compile(r"(?m)^- ([0-9a-f]{10}) ")
# One of the questions of `save_questions`, with its number as group 1: "why is widget12".
QUESTION = re.compile(r"why is widget(\d+)")


def save_questions(machine, count):
    """Save one session with so many numbered questions, none of which holds a lesson."""
    session = machine.session()
    for number in range(count):
        comparison = f"why is widget{number} slower than gadget{number} beside thing{number}"
        session.says(f"{comparison}, and what calls helper{number}?").replies("Hm.")
    session.save(machine.home)


def all_prompts(model):
    return "".join(model.prompts)


def assert_each_fits_the_small_context(requests):
    for request in requests:
        text = request["system"] + request["prompt"] + json.dumps(request["schema"])
        assert len(text) / CHARACTERS_PER_TOKEN < SMALL_INPUT_TOKENS


def number_of_lesson(prompt, text):
    """Return the number under which a reduce prompt lists a lesson, as in "2. ` Open drafts."."""
    return int(re.search(rf"(\d)\. ` {text}", prompt)[1])


# What is sent.


def test_a_small_context_gets_everything_once_in_parts_that_fit_in_order_of_time(machine, model):
    machine.configure(SMALL_CONTEXT)
    machine.hears("is the invoices ledger reconciled?")
    save_questions(machine, 140)
    machine.hears("who reconciled that invoices ledger last?")
    result = model.json()

    sent_ids = []
    for prompt in model.prompts:
        sent_ids += SIGNAL_LINE.findall(prompt)
    assert len(sent_ids) == len(set(sent_ids))
    assert len(sent_ids) == len(machine.signals("turn"))
    assert len(model.requests) > 2
    assert_each_fits_the_small_context(model.requests)
    assert QUESTION.findall(all_prompts(model)) == [str(number) for number in range(140)]
    assert result["estimate"]["calls"] >= len(result["calls"])


def test_a_later_run_sends_what_is_new_with_the_older_words_that_it_echoes(machine, model):
    machine.hears("is the invoices ledger reconciled?", "explain the avatars")
    model.run()
    machine.hears("who reconciled that invoices ledger last?")
    model.run()

    later_prompt = model.prompts[1]
    assert "who reconciled" in later_prompt
    assert "is the invoices" in later_prompt
    assert "avatars" not in later_prompt


def test_the_whole_history_is_read_in_one_run_however_small_the_budget(machine, model):
    save_questions(machine, 150)
    assert len(model.json("--budget", 3000)["calls"]) > 2
    sent = all_prompts(model)
    for number in range(150):
        assert f"widget{number} " in sent
    assert model.json("--budget", 3000)["calls"] == []


def test_reduce_sees_memories_and_open_changes_and_may_be_another_model(machine, model, double):
    reducer = double("openai:gpt-6-sol")
    machine.note("tags", "Release tags go out bare.")
    machine.hears_rules(1)
    (open_change,) = machine.run().changes
    machine.hears("from now on, sign the tags", "the faster installer, always", "drafts only", "open it unready")
    lessons = [
        machine.lesson("Sign the tags.", "sign"),
        machine.lesson("Take the faster installer.", "faster"),
        machine.lesson("Open drafts.", "drafts"),
        machine.lesson("Open it unready.", "unready"),
    ]
    model.will({"lessons": lessons})

    # While the reduce step fails, only the lessons that are near no memory go ahead.
    reducer.will(Fails("rate-limit"))
    failed_run = model.json("--reduce-model", reducer.model)
    texts = [change["text"] for change in failed_run["changes"]]
    assert texts == ["Open drafts.", "Take the faster installer.", "Open it unready.", open_change.text]
    assert failed_run["failures"][0]["code"] == "rate-limit"
    prompt = reducer.prompts[0]
    assert "Release tags go out bare." in prompt
    assert f"{open_change.id} open" in prompt

    sign, faster, drafts, unready = [number_of_lesson(prompt, lesson["do"]) for lesson in lessons]
    edits = [
        {"op": "supersede", "lessons": [sign], "targets": ["tags.md"]},
        {"op": "known", "lessons": [faster], "targets": [open_change.id]},
        {"op": "add", "lessons": [drafts, unready]},
    ]
    reducer.will({"edits": edits})
    changes = model.json("--reduce-model", reducer.model)["changes"]
    pending = [change for change in changes if change["status"] == "pending"]
    assert [change["op"] for change in pending] == ["add", "add", "supersede"]
    assert [change["sessions"] for change in pending] == [3, 2, 1]
    assert changes[0]["id"] == open_change.id
    assert len(model.requests) == 1
    assert len(reducer.requests) == 1


def test_a_large_memory_is_reduced_in_requests_that_fit(machine, model):
    machine.configure(f'ignore = ["contradiction", "duplicate"]\n{SMALL_CONTEXT}')
    for number in range(60):
        topic = TOPICS[number % len(TOPICS)]
        machine.note(f"n{number}", f"The {topic} have quirk {number}.\n" + "It is long. " * 80)
    for topic in TOPICS:
        machine.hears(f"always log the {topic}")
    lessons = [machine.lesson(f"Log the {topic}.", topic) for topic in TOPICS]
    model.will({"lessons": lessons}, NOTHING)

    assert [change["op"] for change in model.json()["changes"]] == ["add"] * 4
    assert len(model.requests) > 2
    assert_each_fits_the_small_context(model.requests)


def test_accepts_rejects_and_requests_to_deepen_go_into_the_prompt(machine, model):
    machine.hears_rules(3)
    accepted, rejected, deepened = machine.run().changes
    model.run()
    machine.apply(accepted.id)
    machine.cli("review", input="r\nd\nwhich branches?\n")

    model.will(NOTHING)
    model.run()
    (prompt,) = model.prompts
    assert f"{accepted.id} accepted" in prompt
    assert f"{rejected.id} rejected" in prompt
    assert f"{deepened.id} deepen" in prompt
    assert "which branches?" in prompt
    assert deepened.evidence[0].quote in prompt

    assert model.json()["calls"] == []
    machine.cli("deepen", deepened.id)
    assert len(model.json()["calls"]) == 1


def test_episodes_are_windows_of_twelve_turns_with_their_outcome(machine, model):
    session = machine.session()
    for number in range(8):
        session.says(f"step {number} of the import, please").replies(f"Step {number} is done.")
    session.says("the import is slow, batch the inserts")
    session.runs("load", "timeout", failed=True)
    session.runs("load", "timeout", failed=True)
    session.runs("load --batch").replies("Batching made it finish.")
    session.save(machine.home)
    assert machine.signals("episode") == []

    episodes = [signal for signal in machine.mine(episodes=True).signals if signal.kind == "episode"]
    assert [episode.subject for episode in episodes] == ["outcome:failure", "outcome:success", "outcome:success"]
    assert [len(episode.evidence) for episode in episodes] == [11, 12, 12]
    assert episodes[1].evidence[6:] == episodes[2].evidence[:6]  # The windows overlap by half.

    lesson = machine.lesson("Batch the inserts with `load --batch`.", signals=[episodes[0].id])
    model.will({"lessons": [lesson]})
    result = model.json("--episodes")
    assert "person: ` the import is slow" in model.prompts[0]
    assert len(result["changes"]) == 1


def test_an_error_that_was_read_as_a_wrong_guess_is_not_sent_again_as_an_error(machine, model):
    for _ in range(3):
        session = machine.session().runs("tool diff --stat", "Exit code 1\nunknown flag: --stat", failed=True)
        session.runs("tool diff --name-only").save(machine.home)
    model.will({"lessons": [], "edits": []})
    machine.run(model=model.model)
    assert len(model.requests) == 1
    assert model.json("--dry-run")["requests"] == []


def test_a_dry_run_prints_the_requests_and_needs_no_key_or_program(machine):
    machine.hears_rules(1)
    machine.write("CLAUDE.md", "- Prices are in cents.\n")
    output = machine.cli("run", "--dry-run", "--model", "claude-cli").stdout
    assert "use pnpm, not npm" in output
    assert "Prices are in cents." in output
    assert "Request 1 of 2: map" in output
    assert "Request 2 of 2: checks" in output
    assert "Estimate: " in output
    assert "nothing was sent" in output

    assert len(machine.json("run", "--dry-run")["changes"]) == 1
    assert machine.json("review")["changes"] == []


# Failures.


def test_a_partial_failure_keeps_what_succeeded_and_only_the_rest_is_sent_again(machine, model):
    machine.configure(SMALL_CONTEXT)
    machine.hears_rules(1)
    save_questions(machine, 80)
    model.will({"lessons": [machine.lesson("Use pnpm.", "pnpm")]}, Fails("cut-off"), NOTHING)
    with pytest.raises(dreaming.IncompleteError, match="cut off") as caught:
        machine.run(model=model.model)
    assert [change.text for change in caught.value.run.changes] == ["Use pnpm."]
    failed_ids = set(SIGNAL_LINE.findall(model.prompts[1]))

    model.will(NOTHING)
    assert model.run().exit_code == 0
    sent_again = all_prompts(model)
    assert failed_ids <= set(SIGNAL_LINE.findall(sent_again))
    assert "pnpm, not" not in sent_again


def test_a_model_that_keeps_failing_is_not_paid_for_every_part(machine, model):
    machine.configure(SMALL_CONTEXT)
    save_questions(machine, 200)
    model.will(Fails("cut-off"))
    result = model.json()
    assert result["estimate"]["calls"] > 5
    assert len(result["calls"]) == 3
    assert len(result["failures"]) == 1


# Prices and caps.


def test_the_estimate_comes_before_the_first_call(machine, model):
    messages = []
    requests_so_far = []

    def notify(message):
        messages.append(message)
        requests_so_far.append(len(model.requests))

    machine.hears_rules(1)
    machine.run(model=model.model, notify=notify)
    assert requests_so_far == [0, 1]
    assert messages[0].startswith("Estimate: 1 call,")
    assert messages[1].startswith("Call 1 (map): ok,")


@pytest.mark.parametrize(
    ("name", "settings", "usd", "assumed"),
    [
        ("anthropic:claude-sonnet-5", "", 0.004, False),
        ("anthropic:claude-haiku-4-5-20251001", "", 0.002, False),
        ("anthropic:claude-sonnet-5", "input_price = 1\noutput_price = 100", 0.021, False),
        ("openai:unheard-of", "", 0.03, True),
        ("openai:unheard-of", "input_price = 0", 0.015, True),
        ("openai:unheard-of", "input_price = 0\noutput_price = 0", 0, False),
        ("claude-cli", "", 0.007, False),
        ("claude-cli", "input_price = 0\noutput_price = 0", 0, False),
    ],
)
def test_prices_can_be_overridden_and_an_unknown_one_is_not_zero(machine, double, name, settings, usd, assumed):
    machine.hears_rules(1)
    machine.configure(f'[models."{name}"]\n{settings}')
    result = double(name).json()

    (call,) = result["calls"]
    assert call["usd"] == usd
    assert call["assumed"] == assumed
    is_warned_of = any("is not known" in warning for warning in result["warnings"])
    assert is_warned_of == assumed


def test_a_server_that_reports_no_usage_is_not_free(machine, double):
    machine.hears_rules(1)
    model = double("openai:gpt-6-sol")
    model.will(Fails("no-usage"))
    calls = model.json()["calls"]
    assert calls
    for call in calls:
        assert call["usd"] > 0
        assert call["assumed"]


# Every call costs $4, and could cost no more.
FOUR_DOLLARS_A_CALL = "[models.anthropic]\ninput_price = 0\noutput_price = 20000\nmax_output = 200"


@pytest.mark.parametrize(
    ("caps", "days", "pause_reasons"),
    [
        ("", [1, 1, 1, 2], [None, None, "today", None]),
        ("", [1, 2, 3, 4, 5, 6, 7, 32], [None] * 6 + ["30 days", None]),
        ("run = 3", [1], ["this run"]),
        ("calls = 0", [1], ["cap of 0 calls"]),
    ],
)
def test_each_cap_is_enforced_before_the_call(machine, model, monkeypatch, caps, days, pause_reasons):
    machine.configure(f"[caps]\n{caps}\n{FOUR_DOLLARS_A_CALL}")
    for day, pause_reason in zip(days, pause_reasons, strict=True):
        today = date(2026, 5, 1) + timedelta(days=day - 1)
        monkeypatch.setenv("DREAMING_NOW", f"{today}T01:00:00Z")
        machine.hears(f"explain day {machine.days}")
        model.will(NOTHING)
        result = model.run()
        if pause_reason:
            assert result.exit_code == 3
            assert model.requests == []
            assert pause_reason in result.stderr
        else:
            assert result.exit_code == 0
            assert len(model.requests) == 1


def test_a_retry_counts_against_the_caps(machine, model):
    machine.hears_rules(1)
    machine.configure("[caps]\ncalls = 2")
    model.will("Prose.")
    assert model.run().exit_code == 3
    assert len(model.requests) == 2


def test_a_call_that_is_interrupted_stays_in_the_log(machine, model, monkeypatch):
    machine.hears_rules(1)
    machine.configure("[caps]\nday = 0.2")
    with monkeypatch.context() as patch:
        patch.setattr("dreaming.models.backends.sdk.call", Mock(side_effect=KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            machine.run(model=model.model)
    calls = machine.json("log")["entries"][0]["calls"]
    assert [call["outcome"] for call in calls] == ["interrupted"]

    # What it may have cost leaves too little of the day's cap for another.
    assert model.run().exit_code == 3
    assert model.requests == []


def test_projects_are_asked_about_apart_and_the_longest_waiting_goes_first(machine, model):
    machine.configure("[caps]\ncalls = 1")
    projects = [machine.folder / topic for topic in TOPICS[:3]]
    for project in projects:
        project.mkdir()
    for night in range(4):
        for project in projects:
            machine.hears(f"explain the {project.name} on night {night}", cwd=project)
        assert model.run("--all-projects").exit_code == 3

    asked_about = []
    for prompt in model.prompts:
        asked_about.append([topic for topic in TOPICS if f"the {topic} on" in prompt])
    assert asked_about == [["avatars"], ["invoices"], ["webhooks"], ["avatars"]]


# Web sources.


@pytest.mark.parametrize(
    ("path", "listed", "stance", "fetched", "passes"),
    [
        ("/page?q=private", False, "unverified", [], False),
        ("/page?q=private", True, "supports", ["/page"], True),
        ("/page", True, "neutral", ["/page"], False),
        ("/page", True, "contradicts", ["/page"], False),
        ("/away", True, "unverified", ["/away"], False),
    ],
)
def test_a_web_source_counts_only_when_its_host_is_listed_and_its_page_is_judged(
    machine, model, path, listed, stance, fetched, passes
):
    host = f"127.0.0.1:{model.server.server_port}"
    if listed:
        machine.configure(f'fetch_hosts = ["{host}"]')
    for _ in range(3):
        session = machine.session().runs("make", "exit 1", failed=True)
        session.replies("The root cause is that the driver drops idle connections after a while.")
        session.save(machine.home)
    lesson = machine.lesson(
        "The driver drops idle connections.",
        signals=[signal.id for signal in machine.signals("conclusion")],
        sources=[f"http://{host}{path}", "file:///nowhere"],
    )
    model.will({"lessons": [lesson]}, {"stance": stance})

    changes = model.json()["changes"]
    assert model.server.fetched == fetched

    judging_prompts = model.prompts[1:]
    if stance == "unverified":
        assert judging_prompts == []
    else:
        (prompt,) = judging_prompts
        assert prompt.endswith("` The manual's words. `")

    if passes:
        assert [source["stance"] for source in changes[0]["sources"]] == ["supports", "unverified"]
    else:
        assert changes == []


# Settings.


@pytest.mark.parametrize(
    ("settings", "words", "cause"),
    [
        ("", ["--model", "openai"], "is not a model"),
        ("", ["--model", "claude-cli:--bare"], "is not a model"),
        ("", ["--model", "claude-cli", "--reduce-model", "gpt"], '"gpt" is not a model'),
        ("", ["--record", "kept"], "need a model"),
        ("[caps]\nweek = 3", [], '"caps.week" is not a setting'),
        ("[caps]\nday = nan", [], "caps.day"),
        ("[models.openai]\ninput_price = -1", [], "input_price"),
        ("[models.openai]\ncontext = 2048", ["--model", "openai:x"], "4096 tokens or more"),
    ],
)
def test_a_bad_choice_of_model_or_cap_is_named(machine, settings, words, cause):
    machine.configure(settings)
    result = machine.cli("run", *words)
    assert result.exit_code == 2, result.stderr
    assert cause in result.stderr


@pytest.mark.parametrize(
    "line",
    [
        'reduce_model = "claude-cli"',
        'fetch_hosts = ["a.test"]',
        "[caps]\nday = 99",
        '[models.claude-cli]\nprogram = "/x"',
    ],
)
def test_a_project_cannot_choose_a_model_a_program_a_host_or_a_cap(machine, line):
    machine.write(".dreaming.toml", line)
    assert "may not set" in machine.cli("run").stderr
