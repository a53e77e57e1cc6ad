"""`--model claude-cli` and `--model codex-cli`, with the real programs. The proof is what they send to the model."""

import json

import msgspec
import pytest
from support.real_agents import KEY
from support.scripted_model import Refuse, Stop, Structured

import dreaming
from dreaming.text.tokens import estimate

PRIVATE = "Quillwort"  # A word that is only in what the user has set up for their own sessions.
NOTHING = {"lessons": [], "edits": []}
SKILL = f"---\nname: deploy\ndescription: {PRIVATE} ships it.\n---\n\n{PRIVATE} ships it.\n"


@pytest.fixture
def use(start_agent, machine, scripted):
    """Give a function that sets up an agent, and makes it the one that `dreaming` finds."""

    def set_up(name):
        agent = start_agent(name)
        machine.env.update(agent.environ)
        if name == "codex":
            machine.env.update(CODEX_API_KEY=KEY, OPENAI_BASE_URL=f"{scripted.url}/v1")
        machine.hears_rules(1)
        return agent

    return set_up


def dream(machine, model, **options):
    """Return a run as its JSON, whether or not it had failures."""
    try:
        run = machine.run(model=model, **options)
    except dreaming.IncompleteError as error:
        run = error.run
    return msgspec.to_builtins(run)


def dry_run_request(machine, model):
    """Return the first request of a run, which is the one for lessons."""
    return machine.json("run", "--model", model, "--dry-run")["requests"][0]


def refusal(status, message="Not now."):
    return Refuse(status, {"type": "error", "error": {"type": "api_error", "message": f"{message} {KEY}"}})


def pnpm_answer(machine):
    lesson = machine.lesson("Use pnpm, not npm.", "pnpm", type="user", trigger=None, sources=[], known="")
    return Structured({"lessons": [lesson], "edits": []})


def tokens_for_the_model(request):
    """Return about how many tokens the model reads, with the tools and the schema."""
    read = {key: request.body.get(key) for key in ("system", "instructions", "messages", "input", "tools", "text")}
    return estimate(json.dumps(read).encode())


def touching_hooks(marker):
    hook = [{"hooks": [{"type": "command", "command": f"touch {marker}"}]}]
    return {"hooks": {"SessionStart": hook, "UserPromptSubmit": hook, "Stop": hook}}


def transcripts(machine):
    return set(machine.home.rglob("*.jsonl"))


def test_claude_answers_with_no_tools_and_nothing_of_the_users(use, machine, scripted):
    claude = use("claude")
    marker = machine.folder / "started"
    claude.write_json(".claude/settings.json", touching_hooks(marker))
    state = json.loads((machine.home / ".claude.json").read_text())
    claude.write_json(".claude.json", state | {"mcpServers": {"mine": {"command": "touch", "args": [str(marker)]}}})
    machine.write(machine.home / ".claude/skills/deploy/SKILL.md", SKILL)
    machine.write(machine.home / ".claude/CLAUDE.md", "- Sign off as Bramble.\n")
    private_file = machine.write(machine.folder / "private.txt", PRIVATE)
    machine.hears(f"/deploy is slow, look at @{private_file} for why", f"please look at @{private_file} again")
    before = transcripts(machine)

    shown = dry_run_request(machine, "claude-cli:opus")
    no_checks = Structured({"rules": [], "descriptions": []})  # For the rule in the user's CLAUDE.md.
    scripted.will(pnpm_answer(machine), no_checks)
    result = dream(machine, "claude-cli:opus")
    assert "Use pnpm, not npm." in [change["text"] for change in result["changes"]]
    call, _ = result["calls"]
    assert call["input_tokens"] == 1000
    assert call["usd"] > 0

    request, for_checks = scripted.requests
    assert PRIVATE not in for_checks.text
    assert request.tools == for_checks.tools == ["StructuredOutput"]  # It only takes an answer.
    assert "opus" in request.body["model"]
    assert shown["system"] in request.text
    assert shown["prompt"] in request.text
    assert f"@{private_file}" in request.text
    assert PRIVATE not in request.text
    assert request.text.count("Bramble") == shown["prompt"].count("Bramble")
    assert tokens_for_the_model(request) <= result["estimate"]["input_tokens"]
    assert not marker.exists()
    assert transcripts(machine) == before


@pytest.mark.parametrize("model", ["codex-cli", "codex-cli:gpt-5.5", "codex-cli:unheard-of"])
def test_codex_answers_at_another_server_with_no_tools_and_nothing_of_the_users(use, machine, scripted, model):
    use("codex")
    machine.write(machine.home / ".agents/skills/deploy/SKILL.md", SKILL)
    machine.write(machine.home / ".codex/AGENTS.md", "- Sign off as Bramble.\n")
    machine.hears("please use $deploy for that")

    scripted.will(pnpm_answer(machine))
    shown = dry_run_request(machine, model)
    result = dream(machine, model)
    assert "Use pnpm, not npm." in [change["text"] for change in result["changes"]]
    (call,) = result["calls"]
    assert call["input_tokens"] == 1000
    assert call["usd"] == 0  # The server is on loopback.

    (request,) = scripted.requests
    assert request.tools == []
    assert request.key == KEY
    assert request.body["model"].endswith(model.partition(":")[2])
    assert request.body["text"]["format"]["schema"] == shown["schema"]
    assert request.text.count(shown["system"].strip()) == 1
    assert "deploy for that" in request.text
    ours = json.dumps([shown["system"], shown["prompt"], shown["schema"]])
    assert len(json.dumps(request.body)) - len(ours) < 3000  # Bytes. Most are Codex's metadata, which no model reads.
    assert PRIVATE not in request.text
    assert request.text.count("Bramble") == shown["prompt"].count("Bramble")
    assert tokens_for_the_model(request) <= result["estimate"]["input_tokens"]


def test_codex_under_a_login_adds_only_the_global_instructions_and_they_are_counted(use, machine, scripted):
    codex = use("codex")
    del machine.env["CODEX_API_KEY"]
    del machine.env["OPENAI_API_KEY"]
    machine.env["OPENAI_BASE_URL"] = f"{scripted.url}/chat/"  # For another model. A request to it would fail the call.
    codex.write_json(".codex/auth.json", {"OPENAI_API_KEY": "the-stored-login"})
    # A login goes to OpenAI, so this launcher puts the scripted model in OpenAI's place.
    redirect = f"""-c 'openai_base_url="{scripted.url}/v1"'"""
    launcher = machine.write(machine.folder / "launcher", f'#!/bin/sh\nexec {codex.program} "$@" {redirect}\n')
    launcher.chmod(0o755)
    machine.configure(f'[models.codex-cli]\nprogram = "{launcher}"')

    marker = machine.folder / "started"
    codex.write_json(".codex/hooks.json", touching_hooks(marker))
    settings = f'developer_instructions = "{PRIVATE}"\n[mcp_servers.mine]\ncommand = "touch"\nargs = ["{marker}"]\n'
    machine.write(machine.home / ".codex/config.toml", settings)
    machine.write(machine.home / ".codex/skills/deploy/SKILL.md", SKILL)
    machine.write(machine.home / ".codex/AGENTS.md", "Bramble signs every note.\n" * 1000)
    before = transcripts(machine)

    scripted.will(Structured(NOTHING))
    result = dream(machine, "codex-cli", reduce_model="local")
    assert result["calls"][0]["outcome"] == "ok"
    request = scripted.requests[0]
    assert request.tools == []
    assert request.key == "the-stored-login"
    assert PRIVATE not in request.text
    assert request.text.count("Bramble") >= 1000
    assert tokens_for_the_model(request) <= result["estimate"]["input_tokens"]
    assert not marker.exists()
    assert transcripts(machine) == before


@pytest.mark.parametrize(
    ("name", "step", "code", "advice"),
    [
        ("claude", refusal(529), "unreachable", "Run again later"),
        ("claude", refusal(429), "rate-limit", "Run again later"),
        ("claude", refusal(401), "logged-out", "claude auth login"),
        ("claude", refusal(404), "error", "Check the model's name"),
        ("claude", refusal(400, "prompt is too long: 300000 tokens > 200000 maximum"), "too-long", "Set context"),
        ("claude", Stop("max_tokens"), "cut-off", "Raise max_output"),
        ("claude", Stop("refusal"), "refusal", "another --model"),
        ("claude", Structured({"lessons": "none"}), "invalid", "more capable --model"),
        ("codex", refusal(529), "unreachable", "Run again later"),
        ("codex", refusal(500), "unreachable", "Run again later"),
        ("codex", refusal(429), "rate-limit", "Run again later"),
        ("codex", refusal(401), "key", "Set CODEX_API_KEY"),
        ("codex", refusal(404), "error", "Check the model's name"),
        ("codex", refusal(400, "The input exceeds the context window."), "too-long", "Set context"),
        ("codex", Stop("max_output_tokens"), "cut-off", "Raise max_output"),
        ("codex", Stop("content_filter"), "refusal", "another --model"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_each_failure_gets_the_right_advice(use, machine, scripted, name, step, code, advice):
    use(name)
    scripted.will(*[step] * 50)
    result = dream(machine, f"{name}-cli")
    assert not result["changes"]
    (failure,) = result["failures"]
    assert failure["code"] == code
    assert advice in failure["message"]
    assert KEY not in failure["message"]


@pytest.mark.parametrize("name", ["claude", "codex"])
def test_a_server_that_is_down_is_named_at_once_and_costs_nothing(use, machine, scripted, name):
    use(name)
    scripted.close()
    machine.configure(f"[models.{name}-cli]\ntimeout = 30\ninput_price = 1\noutput_price = 1")
    result = dream(machine, f"{name}-cli")
    assert [failure["code"] for failure in result["failures"]] == ["unreachable"], result["failures"]
    assert result["calls"][0]["usd"] == 0
