"""One contract for the APIs, and then what is peculiar to each back end.

The agents' programs are held to it in tests/real_agents. Here they have only what the real ones cannot be made to show.
"""

import json
import sys
import time
from pathlib import Path

import jsonschema
import pytest
from support.doubles import KEY, NOTHING, Fails, install

from dreaming.models.backends import sdk

APIS = ("anthropic:claude-sonnet-5", "openai:gpt-6-sol")
PROGRAMS = ("claude-cli", "codex-cli")
EVERY_API = pytest.mark.parametrize("name", APIS)
EVERY_PROGRAM = pytest.mark.parametrize("name", PROGRAMS)


def hear_pnpm_rule(machine):
    """Add two sessions that ask for pnpm, and return the answer that a model should give for them."""
    machine.hears_rules(1)
    return {"lessons": [machine.lesson("Use pnpm, not npm.", "pnpm")]}


def outcomes(result):
    return [call["outcome"] for call in result["calls"]]


# The contract.


@EVERY_API
def test_an_answer_becomes_a_change_and_its_call_is_logged(machine, double, name):
    model = double(name)
    model.will(hear_pnpm_rule(machine))
    before = machine.snapshot()
    result = model.json()

    (change,) = result["changes"]
    assert change["text"] == "Use pnpm, not npm."
    assert change["sessions"] == 2
    assert change["author"] == name

    (call,) = result["calls"]
    assert call["input_tokens"] == 1000
    assert call["output_tokens"] == 200
    assert call["outcome"] == "ok"
    assert call["usd"] > 0
    assert machine.json("log")["entries"][0]["calls"] == [call]

    second_result = model.json()
    assert second_result["changes"] == [change]
    assert len(model.requests) == 1
    assert machine.snapshot() == before


@EVERY_API
def test_the_request_is_the_one_that_a_dry_run_shows_with_a_strict_schema(machine, double, name):
    model = double(name)
    answer = hear_pnpm_rule(machine)
    (shown,) = model.json("--dry-run")["requests"]
    assert model.requests == []
    assert machine.json("log")["entries"] == []

    model.run()
    (sent,) = model.requests
    assert sent["system"] == shown["system"]
    assert sent["prompt"] == shown["prompt"]
    assert sent["schema"] == shown["schema"]

    schema = sent["schema"]
    lesson_schema = schema["properties"]["lessons"]["items"]
    assert lesson_schema["required"] == list(lesson_schema["properties"])
    assert lesson_schema["additionalProperties"] is False
    for keyword in ("$schema", "$ref", "minimum", "maxItems"):
        assert keyword not in json.dumps(schema)
    full_lesson = answer["lessons"][0] | {"type": "user", "trigger": None, "sources": [], "known": ""}
    jsonschema.validate({"lessons": [full_lesson], "edits": []}, schema)


@EVERY_API
def test_no_planted_secret_is_sent_or_kept(machine, double, name):
    token = "ghp_" + "a1B2" * 9
    password = "hunter2hunter2"
    aws_key = "AKIA" + "Q7" * 8
    email = "someone@example.com"
    for _ in range(2):
        session = machine.session().says(f"use pnpm, not npm. my token is {token}, mail {email}")
        session.runs(f"psql postgres://app:{password}@db/shop", f"denied for {aws_key}", failed=True).save(machine.home)
    machine.note(token, f"pnpm logs in with password={password}")
    machine.write("CLAUDE.md", f"- Deploy with the key {aws_key}.\n")

    model = double(name)
    model.will({"lessons": [machine.lesson(f"Use pnpm with {token}.", "pnpm")]}, NOTHING)
    recordings = machine.folder / "kept"
    output = model.run("--episodes", "--record", recordings).output
    assert len(model.requests) == 2
    assert "Use pnpm with [redacted" in output

    texts = [json.dumps(model.requests), output]
    for path in [*recordings.iterdir(), *machine.ledger.iterdir()]:
        texts.append(path.read_bytes().decode(errors="replace"))
    for text in texts:
        for secret in (token, password, aws_key, email):
            assert secret not in text


@EVERY_API
def test_an_invalid_answer_is_retried_with_its_fault_named(machine, double, name):
    model = double(name)
    answer = hear_pnpm_rule(machine)
    model.will("Certainly! Here are my thoughts.", {"lessons": [{"title": "Half a lesson"}]}, answer)
    result = model.json()
    assert outcomes(result) == ["invalid", "invalid", "ok"]
    assert "is not JSON" in model.prompts[1]
    assert "missing required field `do`" in model.prompts[2]
    assert len(result["changes"]) == 1


@EVERY_API
@pytest.mark.parametrize(
    ("turn", "cause", "fix"),
    [
        ("Prose again.", "invalid answer three times", "more capable --model"),
        (Fails("cut-off"), "was cut off", "Raise max_output"),
        (Fails("refusal"), "refused to answer", "another --model"),
        (Fails("timeout"), "timed out after 2 seconds", "raise timeout"),
        (Fails("rate-limit"), "429", "Run again later"),
        (Fails("too-long"), "too long", "Set context"),
        (Fails("error"), "No such model", "Check the model's name"),
    ],
    ids=lambda value: getattr(value, "how", ""),
)
def test_each_failure_has_its_message_writes_nothing_and_keeps_the_evidence(machine, double, name, turn, cause, fix):
    model = double(name)
    answer = hear_pnpm_rule(machine)
    timeout = 2 if turn == Fails("timeout") else 60
    machine.configure(f'[models."{name}"]\ntimeout = {timeout}')
    model.will(turn)
    before = machine.snapshot()

    result = model.run()
    assert result.exit_code == 2, result.stderr
    assert cause in result.stderr
    assert fix in result.stderr
    assert "nothing new" not in result.stdout
    assert machine.json("review")["changes"] == []
    assert machine.snapshot() == before

    first_prompt = model.prompts[0]
    machine.configure("")
    model.will(answer)
    assert len(model.json()["changes"]) == 1
    assert model.prompts == [first_prompt]


@pytest.mark.parametrize(
    ("name", "fix"),
    [
        ("anthropic:claude-sonnet-5", "Set ANTHROPIC_API_KEY"),
        ("openai:gpt-6-sol", "Set OPENAI_API_KEY"),
        ("codex-cli", "codex login"),
    ],
)
def test_a_bad_key_or_login_names_the_fix_and_never_the_key(machine, double, name, fix):
    model = double(name)
    hear_pnpm_rule(machine)
    model.will(Fails("denied"))
    result = model.run("--json")
    assert result.exit_code == 2
    assert fix in json.loads(result.stdout)["error"]
    assert KEY not in result.output


def test_a_transcript_of_our_own_call_is_never_mined(machine, model):
    hear_pnpm_rule(machine)
    model.run()
    before = machine.mine()
    our_texts = (model.prompts[0], machine.cli("mine").stdout, machine.cli("mine", "--json").stdout)
    for text in our_texts:
        session = machine.session()
        session.records.clear()
        session.says(text).replies("Use pnpm, because the fix is that npm is slow.").save(machine.home)
    assert machine.mine() == before
    assert model.json()["calls"] == []
    assert len(model.requests) == 1


# Recording and replay.


@EVERY_API
def test_a_recording_replays_to_the_same_changes_for_nothing(machine, double, name):
    for number in range(45):
        machine.hears(f"explain how module{number} talks to service{number} and why")
    machine.write("CLAUDE.md", "- Prices are in cents.\n")
    model = double(name)
    answer = hear_pnpm_rule(machine)
    machine.configure(f'[models."{name}"]\ncontext = 4096\nmax_output = 1000\nparallel = 1')
    model.will("Not JSON.", answer | {"edits": []})
    recordings = machine.folder / "kept"
    recorded = model.json("--record", recordings)

    for path in machine.ledger.iterdir():
        path.unlink()
    replayed = machine.json("run", "--model", f"replay:{recordings}")
    (change,) = replayed["changes"]
    assert change["diff"] == recorded["changes"][0]["diff"]
    assert outcomes(replayed) == outcomes(recorded)
    assert len(replayed["calls"]) > 3
    assert {call["usd"] for call in replayed["calls"]} == {0}


def test_a_replay_takes_a_written_answer_and_says_when_it_has_none(machine):
    answer = hear_pnpm_rule(machine)
    name = f"replay:{machine.folder}"
    result = machine.cli("run", "--model", name)
    assert result.exit_code == 2
    assert "--record" in result.stderr

    machine.write(machine.folder / "map.json", "{")
    assert "invalid answer three times" in machine.cli("run", "--model", name).stderr

    machine.write(machine.folder / "map.json", json.dumps(answer))
    assert machine.lessons(model=name) == ["Use pnpm, not npm."]


def test_a_folder_that_cannot_hold_a_recording_costs_nothing(machine, model):
    hear_pnpm_rule(machine)
    not_a_folder = machine.write("taken", "")
    result = model.run("--record", not_a_folder)
    assert result.exit_code == 2
    assert "Nothing was sent" in result.stderr
    assert model.requests == []


# The APIs.


@EVERY_API
def test_a_missing_key_stops_before_any_request(machine, monkeypatch, name):
    monkeypatch.setattr(sdk, "call", lambda *_: pytest.fail("It would have gone to the real service."))
    hear_pnpm_rule(machine)
    vendor, _, _ = name.partition(":")
    result = machine.cli("run", "--model", name)
    assert result.exit_code == 2
    assert f"{vendor.upper()}_API_KEY is not set" in result.stderr


@EVERY_API
def test_a_missing_sdk_names_its_extra(machine, double, monkeypatch, name):
    model = double(name)
    hear_pnpm_rule(machine)
    package, _, _ = name.partition(":")
    monkeypatch.setitem(sys.modules, package, None)
    assert f"dreaming[{package}]" in model.run().stderr


@EVERY_API
def test_a_busy_server_is_tried_again_and_a_slow_one_is_not(machine, double, name):
    model = double(name)
    answer = hear_pnpm_rule(machine)
    machine.configure(f'[models."{name}"]\ntimeout = 1')
    model.will(Fails("timeout"))
    (call,) = model.json()["calls"]
    assert len(model.requests) == 1
    assert call["outcome"] == "timeout"
    assert call["usd"] > 0.1
    assert call["assumed"] is True

    machine.configure("")
    model.will(Fails("rate-limit"), Fails("rate-limit"), answer)
    assert len(model.json()["changes"]) == 1
    assert {request["key"] for request in model.requests} == {KEY}
    assert "tools" not in model.requests[0]["body"]


@EVERY_API
@pytest.mark.parametrize("how", ["overloaded", "broken", "gateway"])
def test_a_fault_of_the_server_is_not_blamed_on_the_request(machine, double, name, how):
    model = double(name)
    hear_pnpm_rule(machine)
    model.will(Fails(how))
    result = model.json()
    (failure,) = result["failures"]
    assert failure["code"] == "unreachable"
    assert "Run again later" in failure["message"]
    assert "model's name" not in failure["message"]
    assert result["calls"][0]["usd"] == 0


def test_an_answer_that_the_api_could_not_hold_to_the_schema_is_paid_for_and_asked_again(machine, model):
    model.will(Fails("off-schema"), hear_pnpm_rule(machine))
    result = model.json()
    assert outcomes(result) == ["invalid", "ok"]
    assert result["calls"][0]["usd"] > 0
    assert "does not follow the schema" in model.prompts[1]


@EVERY_API
def test_an_address_that_is_no_such_api_is_named(machine, double, name):
    model = double(name)
    hear_pnpm_rule(machine)
    model.will(Fails("web-page"))
    assert "_BASE_URL" in model.run().stderr

    model.server.shutdown()
    model.server.server_close()
    assert "could not be reached" in model.run().stderr


def test_a_local_server_needs_no_key_and_is_met_half_way(machine, double, monkeypatch):
    model = double("openai:small", is_paid=False)
    answer = hear_pnpm_rule(machine)
    monkeypatch.delenv("OPENAI_API_KEY")
    wrapped_answer = f"<think>Hm.</think>\n```json\n{json.dumps(answer)}\n```"
    model.will(Fails("old-limit"), Fails("no-schema"), wrapped_answer)
    assert len(model.json()["changes"]) == 1

    first_request, _, last_request = model.requests
    assert first_request["body"]["max_tokens"] == 2048
    assert last_request["body"]["max_completion_tokens"] == 2048
    assert "response_format" not in last_request["body"]


def test_a_server_that_fails_on_a_schema_is_asked_without_one(machine, double):
    model = double("openai:small")
    failure = Fails("chokes-on-schema")
    model.will(failure, failure, failure, failure, hear_pnpm_rule(machine))
    assert len(model.json()["changes"]) == 1
    assert "response_format" not in model.requests[-1]["body"]


def test_a_server_that_drops_part_of_the_request_is_caught(machine, double):
    for number in range(70):
        machine.hears(f"explain how module{number} talks to its service, and why that is so slow")
    model = double("openai:small")
    model.will(Fails("truncated"))
    assert "read only 2048 tokens" in model.run().stderr


# The agents' programs.


@EVERY_PROGRAM
def test_a_program_is_found_off_the_path_or_by_setting_but_never_in_the_project(machine, double, monkeypatch, name):
    model = double(name)
    program = name.removesuffix("-cli")
    hear_pnpm_rule(machine)
    model.program.unlink()

    install(model, program, machine.project)
    monkeypatch.setenv("PATH", f".:{machine.bin}:")
    result = model.run()
    assert result.exit_code == 2
    assert f'no program "{program}"' in result.stderr
    assert model.requests == []

    odd_path = install(model, program, machine.folder / "odd")
    machine.configure(f'[models.{name}]\nprogram = "{odd_path}"')
    assert model.run().exit_code == 0

    machine.configure("")
    machine.hears("explain the cache")
    nvm_folder = machine.home / ".nvm/versions/node/v22.1.0/bin"
    install(model, program, nvm_folder)
    assert model.run().exit_code == 0
    assert str(nvm_folder) in model.requests[-1]["env"]["PATH"]


@pytest.mark.skipif(sys.platform != "linux", reason="it looks in /proc")
@EVERY_PROGRAM
def test_a_timeout_ends_the_programs_children_too(machine, double, name):
    model = double(name)
    hear_pnpm_rule(machine)
    machine.configure(f"[models.{name}]\ntimeout = 3")
    model.will(Fails("timeout"))
    assert "timed out after 3 seconds" in model.run().stderr

    child_pid = (model.folder / "child").read_text()
    stat_file = Path(f"/proc/{child_pid}/stat")
    time.sleep(0.2)
    if stat_file.exists():
        process_state = stat_file.read_text().split()[2]
        assert process_state == "Z"  # A zombie: it has ended, and nobody has waited for it yet.


@EVERY_PROGRAM
def test_a_crash_is_shown_as_text(machine, double, name):
    model = double(name)
    hear_pnpm_rule(machine)
    model.will(Fails("crash"))
    assert "\\x1b[31mSegmentation fault" in model.run().stderr


def test_a_claude_without_safe_mode_is_isolated_in_the_older_way(machine, double):
    model = double("claude-cli")
    machine.hears("explain the cache")
    model.will(Fails("old"), NOTHING)
    assert outcomes(model.json()) == ["ok"]

    request = model.requests[1]
    assert json.loads(request["words"][2]) == {"disableAllHooks": True, "autoMemoryEnabled": False}
    assert "--strict-mcp-config" in request["words"]
    assert request["env"]["CLAUDE_CODE_DISABLE_CLAUDE_MDS"] == "1"
    assert not Path(request["cwd"]).exists()


def test_codex_is_distrusted_if_it_uses_a_tool(machine, double):
    model = double("codex-cli")
    machine.hears("explain the cache")
    model.will(Fails("uses-a-tool"))
    assert "used a tool" in model.run().stderr


def test_a_codex_whose_tools_cannot_be_turned_off_is_sent_nothing(machine):
    machine.hears("explain the cache")
    log = machine.folder / "started"
    script = f'#!/bin/sh\necho "$1" >> {log}\necho "unrecognized subcommand" >&2\nexit 2\n'
    machine.write(machine.bin / "codex", script).chmod(0o755)
    result = machine.cli("run", "--model", "codex-cli")
    assert result.exit_code == 2
    assert "Update Codex" in result.stderr
    assert set(log.read_text().split()) == {"debug"}
