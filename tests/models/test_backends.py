"""One contract for every way to call a model, and then what is peculiar to each."""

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
SECRETS = ("ghp_" + "a1B2" * 9, "hunter2hunter2", "AKIA" + "Q7" * 8, "someone@example.com")
EVERY = pytest.mark.parametrize("name", APIS + PROGRAMS)


def pnpm(machine):
    machine.hears_rules(1)
    return {"lessons": [machine.lesson("Use pnpm, not npm.", "pnpm")]}


@EVERY
def test_an_answer_becomes_a_change_and_its_call_is_logged(machine, double, name):
    model, answer = double(name), pnpm(machine)
    model.will(answer)
    before = machine.snapshot()
    result = model.json()
    (change,), (call,) = result["changes"], result["calls"]
    assert (change["text"], change["sessions"], change["author"]) == ("Use pnpm, not npm.", 2, name)
    assert (call["input_tokens"], call["output_tokens"], call["outcome"], call["usd"] > 0) == (1000, 200, "ok", True)
    assert machine.json("log")["entries"][0]["calls"] == [call]
    assert (model.json()["changes"], len(model.requests), machine.snapshot()) == ([change], 1, before)


@EVERY
def test_the_request_is_the_one_that_a_dry_run_shows_with_a_strict_schema(machine, double, name):
    model, answer = double(name), pnpm(machine)
    (shown,) = model.json("--dry-run")["requests"]
    assert (model.requests, machine.json("log")["entries"]) == ([], [])
    model.run()
    (sent,) = model.requests
    assert [sent[part] for part in ("system", "prompt", "schema")] == [
        shown["system"],
        shown["prompt"],
        shown["schema"],
    ]
    lesson = sent["schema"]["properties"]["lessons"]["items"]
    assert (lesson["required"], lesson["additionalProperties"]) == (list(lesson["properties"]), False)
    assert not any(word in json.dumps(sent["schema"]) for word in ("$schema", "$ref", "minimum", "maxItems"))
    jsonschema.validate(
        {
            "lessons": [answer["lessons"][0] | {"type": "user", "trigger": None, "sources": [], "known": ""}],
            "edits": [],
        },
        sent["schema"],
    )


@EVERY
def test_no_planted_secret_is_sent_or_kept(machine, double, name):
    token, password, aws, email = SECRETS
    for _ in range(2):
        session = machine.session().says(f"use pnpm, not npm. my token is {token}, mail {email}")
        session.runs(f"psql postgres://app:{password}@db/shop", f"denied for {aws}", failed=True).save(machine.home)
    machine.note(token, f"pnpm logs in with password={password}")
    machine.write("CLAUDE.md", f"- Deploy with the key {aws}.\n")
    model = double(name)
    model.will({"lessons": [machine.lesson(f"Use pnpm with {token}.", "pnpm")]}, NOTHING)
    output = model.run("--episodes", "--record", machine.folder / "kept").output
    kept = [
        path.read_bytes().decode(errors="replace")
        for path in [*(machine.folder / "kept").iterdir(), *machine.ledger.iterdir()]
    ]
    assert (len(model.requests), "Use pnpm with [redacted" in output) == (2, True)
    assert [
        secret for secret in SECRETS if any(secret in text for text in (json.dumps(model.requests), output, *kept))
    ] == []


@EVERY
def test_an_invalid_answer_is_retried_with_its_fault_named(machine, double, name):
    model, answer = double(name), pnpm(machine)
    model.will("Certainly! Here are my thoughts.", {"lessons": [{"title": "Half a lesson"}]}, answer)
    result = model.json()
    assert [call["outcome"] for call in result["calls"]] == ["invalid", "invalid", "ok"]
    assert ("is not JSON" in model.prompts[1], "missing required field `do`" in model.prompts[2]) == (True, True)
    assert len(result["changes"]) == 1


@EVERY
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
    model, answer = double(name), pnpm(machine)
    machine.configure(f'[models."{name}"]\ntimeout = {2 if turn == Fails("timeout") else 60}')
    model.will(turn)
    before = machine.snapshot()
    result = model.run()
    assert (result.exit_code, cause in result.stderr, fix in result.stderr) == (2, True, True), result.stderr
    assert ("nothing new" in result.stdout, machine.json("review")["changes"], machine.snapshot()) == (
        False,
        [],
        before,
    )
    first = model.prompts[0]
    machine.configure("")
    model.will(answer)
    assert (len(model.json()["changes"]), model.prompts) == (1, [first])


@pytest.mark.parametrize(
    ("name", "fix"),
    list(
        zip(
            APIS + PROGRAMS,
            ("Set ANTHROPIC_API_KEY", "Set OPENAI_API_KEY", "claude auth login", "codex login"),
            strict=True,
        )
    ),
)
def test_a_bad_key_or_login_names_the_fix_and_never_the_key(machine, double, name, fix):
    model, _ = double(name), pnpm(machine)
    model.will(Fails("denied"))
    result = model.run("--json")
    assert (result.exit_code, fix in json.loads(result.stdout)["error"], KEY in result.output) == (2, True, False)


@EVERY
def test_a_recording_replays_to_the_same_changes_for_nothing(machine, double, name):
    machine.hears(*(f"explain how module{number} talks to service{number} and why" for number in range(45)))
    machine.write("CLAUDE.md", "- Prices are in cents.\n")
    model, answer = double(name), pnpm(machine)
    overhead = {"claude-cli": 700, "codex-cli": 5000}.get(name, 0)
    machine.configure(f'[models."{name}"]\ncontext = {4096 + overhead}\nmax_output = 1000\nparallel = 1')
    model.will("Not JSON.", answer | {"edits": []})
    recorded = model.json("--record", machine.folder / "kept")
    for file in machine.ledger.iterdir():
        file.unlink()
    replayed = machine.json("run", "--model", f"replay:{machine.folder / 'kept'}")
    assert [change["diff"] for change in replayed["changes"]] == [recorded["changes"][0]["diff"]]
    assert [call["outcome"] for call in replayed["calls"]] == [call["outcome"] for call in recorded["calls"]]
    assert (len(replayed["calls"]) > 3, {call["usd"] for call in replayed["calls"]}) == (True, {0})


def test_a_replay_takes_a_written_answer_and_says_when_it_has_none(machine):
    answer, name = pnpm(machine), f"replay:{machine.folder}"
    missing = machine.cli("run", "--model", name)
    assert (missing.exit_code, "--record" in missing.stderr) == (2, True)
    machine.write(machine.folder / "map.json", "{")
    assert "invalid answer three times" in machine.cli("run", "--model", name).stderr
    machine.write(machine.folder / "map.json", json.dumps(answer))
    assert machine.lessons(model=name) == ["Use pnpm, not npm."]


def test_a_folder_that_cannot_hold_a_recording_costs_nothing(machine, model):
    pnpm(machine)
    result = model.run("--record", machine.write("taken", ""))
    assert (result.exit_code, "Nothing was sent" in result.stderr, model.requests) == (2, True, [])


@pytest.mark.parametrize("name", APIS)
def test_a_missing_key_stops_before_any_request(machine, monkeypatch, name):
    monkeypatch.setattr(sdk, "call", lambda *_: pytest.fail("It would have gone to the real service."))
    pnpm(machine)
    result = machine.cli("run", "--model", name)
    assert (result.exit_code, f"{name.partition(':')[0].upper()}_API_KEY is not set" in result.stderr) == (2, True)


@pytest.mark.parametrize("name", APIS)
def test_a_missing_sdk_names_its_extra(machine, double, monkeypatch, name):
    model, package = double(name), name.partition(":")[0]
    pnpm(machine)
    monkeypatch.setitem(sys.modules, package, None)
    assert f"dreaming[{package}]" in model.run().stderr


@pytest.mark.parametrize("name", APIS)
def test_a_busy_server_is_tried_again_and_a_slow_one_is_not(machine, double, name):
    model, answer = double(name), pnpm(machine)
    machine.configure(f'[models."{name}"]\ntimeout = 1')
    model.will(Fails("timeout"))
    (call,) = model.json()["calls"]
    assert (len(model.requests), call["outcome"], call["usd"] > 0.1, call["assumed"]) == (1, "timeout", True, True)
    machine.configure("")
    model.will(Fails("rate-limit"), Fails("rate-limit"), answer)
    assert (len(model.json()["changes"]), {request["key"] for request in model.requests}) == (1, {KEY})
    assert "tools" not in model.requests[0]["body"]


@pytest.mark.parametrize("name", APIS)
def test_an_address_that_is_no_such_api_is_named(machine, double, name):
    model, _ = double(name), pnpm(machine)
    model.will(Fails("web-page"))
    assert "_BASE_URL" in model.run().stderr
    model.server.shutdown()
    model.server.server_close()
    assert "could not be reached" in model.run().stderr


def test_a_local_server_needs_no_key_and_is_met_half_way(machine, double, monkeypatch):
    model, answer = double("openai:small"), pnpm(machine)
    monkeypatch.delenv("OPENAI_API_KEY")
    model.will(Fails("old-limit"), Fails("no-schema"), f"<think>Hm.</think>\n```json\n{json.dumps(answer)}\n```")
    assert len(model.json()["changes"]) == 1
    first, _, last = (request["body"] for request in model.requests)
    assert (first["max_tokens"], last["max_completion_tokens"], "response_format" in last) == (2048, 2048, False)


def test_a_server_that_drops_part_of_the_request_is_caught(machine, double):
    machine.hears(
        *(f"explain how module{number} talks to its service, and why that is so slow" for number in range(70))
    )
    model = double("openai:small")
    model.will(Fails("truncated"))
    assert "read only 2048 tokens" in model.run().stderr


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_program_is_found_off_the_path_or_by_setting_but_never_in_the_project(machine, double, monkeypatch, name):
    model, program = double(name), name.removesuffix("-cli")
    pnpm(machine)
    model.program.unlink()
    install(model, program, machine.project)
    monkeypatch.setenv("PATH", f".:{machine.bin}:")
    result = model.run()
    assert (result.exit_code, f'no program "{program}"' in result.stderr, model.requests) == (2, True, [])
    machine.configure(f'[models.{name}]\nprogram = "{install(model, program, machine.folder / "odd")}"')
    assert model.run().exit_code == 0
    machine.configure("")
    machine.hears("explain the cache")
    place = install(model, program, machine.home / ".nvm/versions/node/v22.1.0/bin").parent
    assert (model.run().exit_code, str(place) in model.requests[-1]["env"]["PATH"]) == (0, True)


@pytest.mark.skipif(sys.platform != "linux", reason="it looks in /proc")
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_timeout_ends_the_programs_children_too(machine, double, name):
    model, _ = double(name), pnpm(machine)
    machine.configure(f"[models.{name}]\ntimeout = 3")
    model.will(Fails("timeout"))
    model.run()
    state = Path(f"/proc/{(model.folder / 'child').read_text()}/stat")
    time.sleep(0.2)
    assert not state.exists() or state.read_text().split()[2] == "Z"


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_crash_is_shown_as_text(machine, double, name):
    model, _ = double(name), pnpm(machine)
    model.will(Fails("crash"))
    assert "\\x1b[31mSegmentation fault" in model.run().stderr


def test_claude_is_isolated_with_or_without_safe_mode(machine, double):
    model = double("claude-cli:opus")
    machine.hears("/deploy @secrets.txt now, please")
    model.will(Fails("old"), Fails("gives-up"), NOTHING)
    assert [call["outcome"] for call in model.json()["calls"]] == ["invalid", "ok"]
    new, old, _ = model.requests
    assert new["words"][:4] == ["-p", "--safe-mode", "--tools", ""]
    assert json.loads(old["words"][2]) == {"disableAllHooks": True, "autoMemoryEnabled": False}
    assert ("--strict-mcp-config" in old["words"], old["env"]["CLAUDE_CODE_DISABLE_CLAUDE_MDS"]) == (True, "1")
    for request in (new, old):
        assert request["words"][-3:] == ["--no-session-persistence", "--model", "opus"]
        assert (request["env"]["CLAUDE_CODE_DISABLE_ATTACHMENTS"], request["prompt"][0]) == ("1", "[")
        assert not Path(request["cwd"]).exists()


def test_codex_is_isolated_and_distrusted_if_it_uses_a_tool(machine, double):
    model = double("codex-cli")
    machine.hears("please use $deploy for that")
    model.will(Fails("uses-a-tool"))
    assert "used a tool" in model.run().stderr
    (request,) = model.requests
    wanted = {"--ephemeral", "--ignore-user-config", "read-only", "project_doc_max_bytes=0", 'web_search="disabled"'}
    assert set(request["words"]) >= wanted | {f"features.{name}=false" for name in ("shell_tool", "hooks", "memories")}
    assert ("$deploy" in request["prompt"], "deploy for that" in request["prompt"]) == (False, True)


def test_a_transcript_of_our_own_call_is_never_mined(machine, model):
    pnpm(machine)
    model.run()
    before = machine.mine()
    for text in (model.prompts[0], machine.cli("mine").stdout, machine.cli("mine", "--json").stdout):
        session = machine.session()
        session.records.clear()
        session.says(text).replies("Use pnpm, because the fix is that npm is slow.").save(machine.home)
    assert machine.mine() == before
    assert (model.json()["calls"], len(model.requests)) == ([], 1)
