"""Map and reduce, what they cost, and what is kept when they stop half-way."""

import json
import re
import sqlite3
from contextlib import closing

import pytest
from support.doubles import NOTHING, Fails

import dreaming
from dreaming.ledger import database, transcripts

SMALL = "[models.anthropic]\ncontext = 4096\nparallel = 1\n"
TOPICS = ("invoices", "avatars", "webhooks", "coupons")


def chatter(machine, number=80):
    session = machine.session()
    for each in range(number):
        session.says(
            f"why is widget{each} slower than gadget{each} beside thing{each}, and what calls helper{each}?"
        ).replies("Hm.")
    session.save(machine.home)


def cited(prompt):
    return re.findall(r"(?m)^- ([0-9a-f]{10}) ", prompt)


def test_a_small_context_gets_everything_once_in_parts_that_fit_in_order_of_time(machine, model):
    machine.configure(SMALL)
    machine.hears("is the invoices ledger reconciled?")
    chatter(machine, 140)
    machine.hears("who reconciled that invoices ledger last?")
    result = model.json()
    ids = [name for prompt in model.prompts for name in cited(prompt)]
    assert len(ids) == len(set(ids)) == len(machine.signals("turn"))
    assert len(model.requests) > 2
    assert all(len(each["system"] + each["prompt"] + json.dumps(each["schema"])) / 3 < 3072 for each in model.requests)
    assert re.findall(r"why is widget(\d+)", "".join(model.prompts)) == [str(number) for number in range(140)]
    assert result["estimate"]["calls"] >= len(result["calls"])


def test_a_later_run_sends_what_is_new_with_the_older_words_that_it_echoes(machine, model):
    machine.hears("is the invoices ledger reconciled?", "explain the avatars")
    model.run()
    machine.hears("who reconciled that invoices ledger last?")
    model.run()
    assert [word in model.prompts[1] for word in ("who reconciled", "is the invoices", "avatars")] == [
        True,
        True,
        False,
    ]


def test_the_whole_history_is_read_in_one_run_however_small_the_budget(machine, model):
    chatter(machine, 150)
    assert len(model.json("--budget", 3000)["calls"]) > 2
    assert all(f"widget{each} " in "".join(model.prompts) for each in range(150))
    assert model.json("--budget", 3000)["calls"] == []


def test_reduce_sees_memories_and_open_changes_and_may_be_another_model(machine, model, double):
    second = double("openai:gpt-6-sol")
    machine.note("tags", "Release tags go out bare.")
    machine.hears_rules(1)
    (local,) = machine.run().changes
    machine.hears("from now on, sign the tags", "the faster installer, always", "drafts only", "open it unready")
    lessons = {
        "Sign the tags.": "sign",
        "Take the faster installer.": "faster",
        "Open drafts.": "drafts",
        "Open it unready.": "unready",
    }
    model.will({"lessons": [machine.lesson(do, word) for do, word in lessons.items()]})
    second.will(Fails("rate-limit"))
    failed = model.json("--reduce-model", second.model)
    assert [change["text"] for change in failed["changes"]] == [
        "Open drafts.",
        "Take the faster installer.",
        "Open it unready.",
        local.text,
    ]  # Those that are near no memory.
    assert failed["failures"][0]["code"] == "rate-limit"
    prompt = second.prompts[0]
    number = {do: int(re.search(rf"(\d)\. ` {do}", prompt)[1]) for do in lessons}
    assert ("Release tags go out bare." in prompt, f"{local.id} open" in prompt) == (True, True)
    edits = [
        {"op": "supersede", "lessons": [number["Sign the tags."]], "targets": ["tags.md"]},
        {"op": "known", "lessons": [number["Take the faster installer."]], "targets": [local.id]},
        {"op": "add", "lessons": [number["Open drafts."], number["Open it unready."]]},
    ]
    second.will({"edits": edits})
    changes = model.json("--reduce-model", second.model)["changes"]
    assert [(change["op"], change["sessions"]) for change in changes if change["status"] == "pending"] == [
        ("add", 3),
        ("add", 2),
        ("supersede", 1),
    ]
    assert (changes[0]["id"], len(model.requests), len(second.requests)) == (local.id, 1, 1)


def test_a_large_memory_is_reduced_in_requests_that_fit(machine, model):
    machine.configure(f'ignore = ["contradiction", "duplicate"]\n{SMALL}')
    for number in range(60):
        machine.note(f"n{number}", f"The {TOPICS[number % 4]} have quirk {number}.\n" + "It is long. " * 80)
    machine.hears(*(f"always log the {topic}" for topic in TOPICS))
    model.will({"lessons": [machine.lesson(f"Log the {topic}.", topic) for topic in TOPICS]}, NOTHING)
    assert [change["op"] for change in model.json()["changes"]] == ["add"] * 4
    assert len(model.requests) > 2
    assert all(len(each["system"] + each["prompt"] + json.dumps(each["schema"])) / 3 < 3072 for each in model.requests)


def test_accepts_rejects_and_requests_to_deepen_go_into_the_prompt(machine, model):
    machine.hears_rules(3)
    first, second, third = machine.run().changes
    model.run()
    machine.apply(first.id)
    machine.cli("review", input="r\nd\nwhich branches?\n")
    model.will(NOTHING)
    model.run()
    (prompt,) = model.prompts
    lines = (
        f"{first.id} accepted",
        f"{second.id} rejected",
        f"{third.id} deepen",
        "which branches?",
        third.evidence[0].quote,
    )
    assert [line for line in lines if line not in prompt] == []
    assert model.json()["calls"] == []
    machine.cli("deepen", third.id)
    assert len(model.json()["calls"]) == 1


def test_episodes_are_windows_of_twelve_turns_with_their_outcome(machine, model):
    session = machine.session()
    for number in range(8):
        session.says(f"step {number} of the import, please").replies(f"Step {number} is done.")
    session.says("the import is slow, batch the inserts").runs("load", "timeout", failed=True).runs(
        "load", "timeout", failed=True
    )
    session.runs("load --batch").replies("Batching made it finish.").save(machine.home)
    assert machine.signals("episode") == []
    found = [signal for signal in machine.mine(episodes=True).signals if signal.kind == "episode"]
    assert [(each.subject, len(each.evidence)) for each in found] == [
        ("outcome:failure", 11),
        *[("outcome:success", 12)] * 2,
    ]
    assert found[1].evidence[6:] == found[2].evidence[:6]
    model.will({"lessons": [machine.lesson("Batch the inserts with `load --batch`.", signals=[found[0].id])]})
    result = model.json("--episodes")
    assert ("person: ` the import is slow" in model.prompts[0], len(result["changes"])) == (True, 1)


def test_a_partial_failure_keeps_what_succeeded_and_only_the_rest_is_sent_again(machine, model):
    machine.configure(SMALL)
    machine.hears_rules(1)
    chatter(machine)
    model.will({"lessons": [machine.lesson("Use pnpm.", "pnpm")]}, Fails("cut-off"), NOTHING)
    with pytest.raises(dreaming.IncompleteError, match="cut off") as caught:
        machine.run(model=model.model)
    assert [change.text for change in caught.value.run.changes] == ["Use pnpm."]
    failed = cited(model.prompts[1])
    model.will(NOTHING)
    assert model.run().exit_code == 0
    assert (set(cited("".join(model.prompts))) >= set(failed), "pnpm, not" in "".join(model.prompts)) == (True, False)


def test_a_model_that_keeps_failing_is_not_paid_for_every_part(machine, model):
    machine.configure(SMALL)
    chatter(machine, 200)
    model.will(Fails("cut-off"))
    result = model.json()
    assert (len(result["calls"]), result["estimate"]["calls"] > 5, len(result["failures"])) == (3, True, 1)


def test_the_estimate_comes_before_the_first_call(machine, model):
    machine.hears_rules(1)
    heard = []
    machine.run(model=model.model, notify=lambda message: heard.append((message[:17], len(model.requests))))
    assert heard == [("Estimate: 1 call,", 0), ("Call 1 (map): ok,", 1)]


def test_a_dry_run_prints_the_requests_and_needs_no_key_or_program(machine):
    machine.hears_rules(1)
    machine.write("CLAUDE.md", "- Prices are in cents.\n")
    output = machine.cli("run", "--dry-run", "--model", "claude-cli").stdout
    assert all(
        part in output for part in ("use pnpm, not npm", "Prices are in cents.", "Estimate: 1 call", "nothing was sent")
    )
    assert (len(machine.json("run", "--dry-run")["changes"]), machine.json("review")["changes"]) == (1, [])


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
    assert [(call["usd"], call["assumed"]) for call in result["calls"]] == [(usd, assumed)]
    assert any("is not known" in warning for warning in result["warnings"]) == assumed


def test_a_server_that_reports_no_usage_is_not_free(machine, double):
    machine.hears_rules(1)
    model = double("openai:gpt-6-sol")
    model.will(Fails("no-usage"))
    assert all(call["usd"] > 0 and call["assumed"] for call in model.json()["calls"])


@pytest.mark.parametrize(
    ("caps", "days", "paused"),
    [
        ("", [1, 1, 1, 2], [False, False, "today", False]),
        ("", [1, 2, 3, 4, 5, 6, 7, 32], [False] * 6 + ["30 days", False]),
        ("run = 3", [1], ["this run"]),
        ("calls = 0", [1], ["cap of 0 calls"]),
    ],
)
def test_each_cap_is_enforced_before_the_call(machine, model, monkeypatch, caps, days, paused):
    # Every call costs $4, and could cost no more.
    machine.configure(f"[caps]\n{caps}\n[models.anthropic]\ninput_price = 0\noutput_price = 20000\nmax_output = 200")
    for day, why in zip(days, paused, strict=True):
        monkeypatch.setenv("DREAMING_NOW", f"2026-{5 + day // 32:02}-{day % 32 or 1:02}T01:00:00Z")
        machine.hears(f"explain day {machine.days}")
        model.will(NOTHING)
        result = model.run()
        assert (result.exit_code, len(model.requests), bool(why) and why in result.stderr) == (
            (3, 0, True) if why else (0, 1, False)
        )


def test_a_retry_counts_against_the_caps(machine, model):
    machine.hears_rules(1)
    machine.configure("[caps]\ncalls = 2")
    model.will("Prose.")
    assert (model.run().exit_code, len(model.requests)) == (3, 2)


def test_a_call_that_is_interrupted_stays_in_the_log(machine, model, monkeypatch):
    machine.hears_rules(1)
    machine.configure("[caps]\nday = 0.2")
    with monkeypatch.context() as patch:
        patch.setattr("dreaming.models.backends.sdk.call", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        with pytest.raises(KeyboardInterrupt):
            machine.run(model=model.model)
    assert [call["outcome"] for call in machine.json("log")["entries"][0]["calls"]] == ["interrupted"]
    assert (model.run().exit_code, model.requests) == (3, [])


def test_projects_are_asked_about_apart_and_the_longest_waiting_goes_first(machine, model):
    machine.configure("[caps]\ncalls = 1")
    folders = [machine.folder / topic for topic in TOPICS[:3]]
    for folder in folders:
        folder.mkdir()
    for night in range(4):
        for folder in folders:
            machine.hears(f"explain the {folder.name} on night {night}", cwd=folder)
        assert model.run("--all-projects").exit_code == 3
    order = [[topic for topic in TOPICS if f"the {topic} on" in prompt] for prompt in model.prompts]
    assert order == [["avatars"], ["invoices"], ["webhooks"], ["avatars"]]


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
    machine.configure(f'fetch_hosts = ["{host}"]' * listed)
    for _ in range(3):
        session = machine.session().runs("make", "exit 1", failed=True)
        session.replies("The root cause is that the driver drops idle connections after a while.").save(machine.home)
    signals = [signal.id for signal in machine.signals("conclusion")]
    lesson = machine.lesson(
        "The driver drops idle connections.", signals=signals, sources=[f"http://{host}{path}", "file:///nowhere"]
    )
    model.will({"lessons": [lesson]}, {"stance": stance})
    result = model.json()
    assert (model.server.fetched, bool(result["changes"])) == (fetched, passes)
    assert [prompt.endswith("` The manual's words. `") for prompt in model.prompts[1:]] == [True] * (
        stance != "unverified"
    )
    if passes:
        assert [source["stance"] for source in result["changes"][0]["sources"]] == ["supports", "unverified"]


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
    assert (result.exit_code, cause in result.stderr) == (2, True), result.stderr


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


def test_a_ledger_of_the_first_schema_keeps_its_changes_and_their_undo(machine):
    machine.write(machine.vault / "npm.md", "Use npm, not pnpm.\n")
    machine.hears_rules(2)
    before, changes = machine.snapshot(), machine.run().changes
    machine.apply()
    with closing(sqlite3.connect(machine.ledger / database.FILE)) as db, db:
        heads = transcripts.heads(db)
        for name, data in db.execute("SELECT id, proposal FROM changes").fetchall():
            old = json.loads(data)
            old["change"] = {
                key: old["change"][key] for key in old["change"] if key not in ("revises", "author", "sources")
            }
            old["change"]["retires"] = next(iter(old["change"]["retires"]), None)
            db.execute("UPDATE changes SET proposal = ? WHERE id = ?", (json.dumps(old).encode(), name))
        later = ("calls", "lessons", "reflected", "findings", "vectors", "trail", "notebooks")
        db.executescript("DROP INDEX transcripts_by_project;" + "".join(f"DROP TABLE {name};" for name in later))
        db.execute("UPDATE transcripts SET head = CAST(json_remove(CAST(head AS TEXT), '$.outline') AS BLOB)")
        db.execute("PRAGMA user_version = 1")
    assert {each.retires for each in machine.undo().changes} == {each.retires for each in changes} != {()}
    with closing(sqlite3.connect(machine.ledger / database.FILE)) as db:
        assert (machine.snapshot(), transcripts.heads(db)) == (before, heads)
