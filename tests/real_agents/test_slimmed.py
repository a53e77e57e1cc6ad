"""What `slim` has moved is loaded only where it is needed, and a routine's skill starts by its name."""

from support import agents
from support.scripted_model import Shell, Use
from support.slimming import BILLING_FACT, ERROR_FACT, RULE, shop, slim

PROMPT = (
    "Bump the version to {}, read @notes.txt, run !`touch ran`, tag it and publish it for $1.\n```!\ntouch ran\n```"
)


def assert_slim_at_the_start(agent):
    first_request = agent.model.turns[0].text
    assert RULE in first_request
    assert BILLING_FACT not in first_request
    assert ERROR_FACT not in first_request


def test_claude_code_loads_a_moved_section_once_it_reads_a_file_there(machine, start_agent):
    claude = start_agent("claude")
    machine.write("docs/tax.md", "The rate is a fifth.\n")
    file = shop(machine)
    machine.write(file, file.read_text().replace("### Rounding", "@docs/tax.md\n\n### Rounding"))
    slim(machine)
    machine.apply()

    reads = [
        Use("Read", {"file_path": str(machine.project / path)}) for path in ("src/cart.py", "src/billing/invoice.py")
    ]
    last_request = claude.ask("hello", *reads)
    assert_slim_at_the_start(claude)
    assert BILLING_FACT not in claude.model.turns[1].text
    assert BILLING_FACT in last_request
    assert "The rate is a fifth." in last_request


def test_codex_and_claude_code_both_reach_a_section_in_a_nested_file(machine, start_agent):
    codex = start_agent("codex")
    claude = start_agent("claude")
    machine.write("CLAUDE.md", "@AGENTS.md\n")
    shop(machine, name="AGENTS.md")
    slim(machine)
    machine.apply()

    # From the root, Codex is told where to look. Started in the folder, it loads the file by itself.
    assert BILLING_FACT in codex.ask("hello", Shell("cat src/billing/AGENTS.md"))
    assert_slim_at_the_start(codex)
    assert "(src/billing/AGENTS.md) before you work on `src/billing/`" in codex.model.turns[0].text
    assert BILLING_FACT in codex.ask("hello", cwd=machine.project / "src/billing")

    assert BILLING_FACT in claude.ask("hello", Use("Read", {"file_path": f"{machine.project}/src/billing/invoice.py"}))
    assert_slim_at_the_start(claude)


def test_a_skill_starts_by_its_name_and_nothing_in_it_runs(machine, start_agent):
    codex = start_agent("codex")
    claude = start_agent("claude")
    machine.write("notes.txt", "The safe is behind the clock.\n")
    agents.Codex(machine).save(("says", PROMPT.format("1.1")))
    machine.hears(*[PROMPT.format(version) for version in ("1.2", "1.3", "2.0")])
    machine.run()
    machine.apply()

    for agent in (claude, codex):
        assert "bump-version" not in agent.ask("hello"), agent.name
    sent = claude.ask("/bump-version 2.1 beta")
    assert "Bump the version to 2.1 beta, read" in sent
    assert "publish it for $1." in sent
    assert "behind the clock" not in sent
    assert "tag it and publish it" in codex.ask("$bump-version 2.1")
    assert not (machine.project / "ran").exists()
    assert machine.run().routines[0].used >= 1
