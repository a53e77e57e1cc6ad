"""What we take for a person's words, in a conversation with each real agent in a terminal.

Each mixes typed words with templates, picked options, our own hooks' text and, where the agent's
records can tell, a script that resumes the session.
"""

import pytest
from support.scripted_model import Shell, Use
from support.terminal import Terminal

pytestmark = pytest.mark.interactive

TASK = "Add a coupon field to the checkout form"
WISH = "No, use pnpm, not npm."
ANSWER = "Never cache the prices."
ARGUMENTS = "keep the diff small"
LAST = "Always squash the migrations."
TEMPLATE = "Always ship on a Friday."
SCRIPTED = "No, never mock the database."
LESSON = "Coupons are stored in capitals."

OPTIONS = [{"label": "Always use Redis", "description": "Fast"}, {"label": "Nothing", "description": "Simple"}]
QUESTION = {"question": "Which cache?", "header": "Cache", "options": OPTIONS}
SKILL = f"---\nname: ship\ndescription: Ships it\n---\n{TEMPLATE}\n"


def install_a_reminder(machine):
    assert machine.cli("remember", LESSON, "--phrase", "coupon").exit_code == 0
    assert machine.cli("init", "--hooks").exit_code == 0


def was_sent(agent, text):
    return any(text in request.text for request in agent.model.requests)


def test_claude_code(machine, start_agent):
    agent = start_agent("claude")
    machine.write(".claude/commands/ship.md", f"{TEMPLATE} $ARGUMENTS\n")
    install_a_reminder(machine)
    with Terminal(agent) as terminal:
        terminal.wait_for("auto mode")
        terminal.press("Escape")
        terminal.say(TASK)
        assert was_sent(agent, "<dreaming-memory>")
        ask = Use("AskUserQuestion", {"questions": [QUESTION | {"multiSelect": False}]})
        terminal.say(WISH, ask)
        terminal.wait_for("Which cache?")
        terminal.press("3")
        terminal.say(ANSWER)
        terminal.say(f"/ship {ARGUMENTS}")
        assert was_sent(agent, TEMPLATE)
        for line in ("/init", "/compact", LAST):
            terminal.say(line)
    assert LAST in agent.ask(SCRIPTED, options=["--continue"])
    assert machine.typed() == [WISH, ANSWER, ARGUMENTS, LAST]


def test_codex(machine, start_agent):
    agent = start_agent("codex")
    install_a_reminder(machine)
    with Terminal(agent, "--no-daemon") as terminal:
        terminal.wait_for("Hooks need review")
        terminal.press("2", "Enter")
        terminal.wait_for("Ask Codex")
        terminal.say(TASK)
        assert was_sent(agent, "<dreaming-memory>")
        for line in ("/init", f"/review {ARGUMENTS}"):
            terminal.say(line)
        terminal.enter("/review")
        terminal.press("Down", "Enter")
        terminal.wait_for("review started: current changes")
        terminal.settle()
        terminal.say("/compact")
        terminal.say(f"/plan {WISH}", Use("request_user_input", {"questions": [QUESTION | {"id": "cache"}]}))
        terminal.wait_for("Which cache?")
        terminal.press("Tab")
        terminal.say(ANSWER)
    assert agent.start("exec", "resume", "--last", SCRIPTED).returncode == 0
    assert WISH in agent.model.turns[-1].text
    assert was_sent(agent, SCRIPTED)
    assert machine.typed() == [ARGUMENTS, WISH, ANSWER]


def test_gemini_cli(machine, start_agent):
    agent = start_agent("gemini")
    machine.write(".gemini/commands/ship.toml", f'prompt = "{TEMPLATE} {{{{args}}}}"\n')
    install_a_reminder(machine)
    with Terminal(agent, "--yolo", "--model", "gemini-2.5-pro") as terminal:
        terminal.wait_for("Type your message")
        terminal.say(TASK)
        assert was_sent(agent, "dreaming-memory")
        pick = Use("ask_user", {"questions": [QUESTION | {"type": "choice"}]})
        ask = Use("ask_user", {"questions": [{"question": "Anything else?", "header": "More", "type": "text"}]})
        terminal.say("Ask me about it", pick, ask)
        terminal.wait_for("Which cache?")
        terminal.press("Enter")
        terminal.wait_for("Anything else?")
        terminal.say(ANSWER)
        terminal.say(f"/ship {ARGUMENTS}")
        assert was_sent(agent, TEMPLATE)
        for line in ("/init", WISH, "/compress"):
            terminal.say(line)
        terminal.wait_for("history compressed")
        terminal.enter("/clear")
        terminal.settle()
        terminal.say(LAST)
    assert LAST in agent.ask(SCRIPTED, options=["--resume", "latest"])
    assert machine.typed() == ["Ask me about it", ANSWER, ARGUMENTS, WISH, LAST]


def test_opencode(machine, start_agent):
    agent = start_agent("opencode")
    machine.write(".opencode/commands/ship.md", f"---\ndescription: Ships it\n---\n{TEMPLATE} $ARGUMENTS\n")
    with Terminal(agent) as terminal:
        terminal.wait_for("Ask anything")
        terminal.say(TASK)
        ask = Use("question", {"questions": [QUESTION]})
        terminal.say(WISH, ask, ask)
        terminal.wait_for("Which cache?")
        terminal.press("Enter")
        terminal.settle()
        terminal.press("3")
        terminal.say(ANSWER)
        terminal.say(f"/ship {ARGUMENTS}")
        assert was_sent(agent, TEMPLATE)
        for line in (f"/init {ARGUMENTS}", f"/review {ARGUMENTS}", "/compact", LAST):
            terminal.say(line)
    assert machine.typed() == [WISH, ANSWER, LAST]


def test_copilot_cli(machine, start_agent):
    agent = start_agent("copilot")
    machine.write(".github/skills/ship/SKILL.md", SKILL)
    with Terminal(agent) as terminal:
        terminal.wait_for("? help")
        terminal.say(TASK, Shell("touch package-lock.json"))
        terminal.wait_for("Do you want to run")
        terminal.press("3")
        terminal.say(WISH)
        fields = {"more": {"type": "string"}, "cache": {"type": "string", "enum": ["Always use Redis", "Nothing"]}}
        form = {"message": "Which cache?", "requestedSchema": {"properties": fields}}
        terminal.say("Ask me about it", Use("ask_user", form))
        terminal.wait_for("Which cache?")
        terminal.enter(ANSWER)
        terminal.press("Enter")
        terminal.settle()
        terminal.say(f"/ship {ARGUMENTS}")
        assert was_sent(agent, TEMPLATE)
        for line in ("/init", "/review", "/security-review", "/compact", LAST):
            terminal.say(line)
    assert LAST in agent.ask(SCRIPTED, options=["--continue"])
    assert machine.typed() == [WISH, "Ask me about it", ANSWER, ARGUMENTS, LAST]
