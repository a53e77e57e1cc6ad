"""Finding a memory by its words or by its place, and saying which change wrote it."""

import dreaming
from dreaming.api.recall import rank_memories


def test_a_search_goes_by_stems_and_a_lesson_is_not_lost_among_lines_that_mention_the_word(machine):
    commands = "".join(f"- `make test-{name}` runs the {name} tests.\n" for name in "abcdefghij")
    machine.write("CLAUDE.md", f"# Tests\n\n- Be brief.\n{commands}")
    machine.note("bugs", "When you fix a bug, add a test that shows it.")
    machine.note("long", "Deploys are slow.\n\n" + "They wait for the tests. " * 400)
    machine.note("prs", "Open each pull request as a draft.")

    hits = dreaming.recall("tests", machine.options(), limit=20).hits
    assert hits[0].memory.id == "bugs.md"
    assert hits[-1].memory.text == "Be brief."  # Only its heading has the word. The long note is over the budget.
    assert [hit.memory.id for hit in dreaming.recall("drafts", machine.options()).hits] == ["prs.md"]

    memories = [hit.memory for hit in dreaming.recall("", machine.options(), limit=20).hits]
    assert rank_memories("adding tests", memories)[0].id == "bugs.md"
    assert [memory.id for memory in rank_memories("draf", memories)] == ["prs.md"]


def test_forget_takes_the_line_that_was_named_and_undo_is_exact(machine, monkeypatch):
    text = "# Shop\n\n- Be brief.\n- Sign each commit,\n  with your own key.\n\n## Docs\n\n- Be brief.\n- Spell well.\n"
    file = machine.write("CLAUDE.md", text)
    users_own = machine.write(machine.home / ".claude/CLAUDE.md", text)
    nested = machine.write("web/CLAUDE.md", "- Use tabs.\n- Use hooks.\n")
    note = machine.note("cents", "Prices are in cents.")
    (machine.project / "src").mkdir()
    before = machine.snapshot()

    for name in ("CLAUDE.md:1", "CLAUDE.md:2", "CLAUDE.md:0", "CLAUDE.md:99", "CLAUDE.md", "OTHER.md:3"):
        assert "Nothing was done" in machine.cli("forget", name).stderr, name
    assert machine.snapshot() == before

    machine.cli("forget", "web/CLAUDE.md:2")
    assert nested.read_text() == "- Use tabs.\n"
    monkeypatch.chdir(machine.project / "src")
    machine.cli("forget", "CLAUDE.md:9")
    machine.cli("forget", "CLAUDE.md:5")
    assert file.read_text() == "# Shop\n\n- Be brief.\n\n## Docs\n\n- Spell well.\n"
    assert users_own.read_text() == text
    machine.cli("forget", "MEMORY.md:1")
    assert not note.exists()

    for _ in range(4):
        machine.undo()
    assert machine.snapshot() == before


def test_why_owns_the_line_that_a_fix_changed_and_no_other(machine):
    rules = "- Read `docs/style.md` first.\n- Never push to the main branch without a review.\n"
    machine.commit({"CLAUDE.md": rules, "docs/style.md": "Be brief.\n"})
    machine.commit({"docs/style.md": None, "guides/style.md": "Be brief.\n"}, day="2026-01-02")
    machine.note("push", "Never push to the main branch without a review.")
    applied = {change.finding: change for change in machine.run().changes}
    assert len(applied) == 2
    dreaming.apply(None, machine.options(), allow_mass_archive=True)

    changed = dreaming.why("CLAUDE.md:1", machine.options())
    assert [change.repair.swaps for change in changed.changes] == [(("docs/style.md", "guides/style.md"),)]
    assert not changed.memories
    untouched = dreaming.why("CLAUDE.md:2", machine.options())
    assert not untouched.changes
    assert [memory.line for memory in untouched.memories] == [2]


def test_a_lesson_that_a_run_discarded_can_be_reopened_and_stays_open(machine):
    machine.hears_rules(2)
    first, second = machine.run().changes
    dreaming.edit(first.id, f"{first.text} {second.text}", machine.options())
    machine.apply(first.id)
    machine.run()
    assert not dreaming.pending(machine.options())
    assert f"dreaming reopen {second.id}" in machine.cli("apply", second.id).stderr

    machine.cli("reopen", second.id)
    machine.run()
    assert [change.id for change in dreaming.pending(machine.options())] == [second.id]
    assert machine.apply(second.id).files


def test_a_discarded_fix_to_a_line_that_is_gone_is_not_reopened(machine):
    machine.commit({"CLAUDE.md": "- Read `docs/style.md` first.\n", "docs/style.md": "Be brief.\n"})
    machine.commit({"docs/style.md": None, "guides/style.md": "Be brief.\n"}, day="2026-01-02")
    (fix,) = machine.run().changes
    machine.write("CLAUDE.md", "- Be brief.\n")
    machine.run()
    assert "has changed or is gone" in machine.cli("reopen", fix.id).stderr
    assert not dreaming.pending(machine.options())
