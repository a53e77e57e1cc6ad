"""Sending a lesson to one person, the team or all projects, and the text for a pull request."""

import pytest
from support.formats import FORMATS

import dreaming

LESSON = "Use pnpm, not npm."


@pytest.fixture
def lesson(machine):
    machine.commit({"CLAUDE.md": "# Shop\n\n- Be brief.\n"})
    machine.hears("use pnpm, not npm. Kim keeps breaking this", "use pnpm, not npm")
    (change,) = machine.run().changes
    return change


def places(machine, change):
    return {place.to: place for place in dreaming.destinations(change.id, machine.options())}


def files_with(machine, words):
    found = []
    for path, (content, _) in machine.snapshot().items():
        if content and words.encode() in content:
            found.append(path)
    return found


@pytest.mark.parametrize(
    ("to", "file", "who"),
    [
        ("team", "shop/CLAUDE.md", "Everyone who works in this repository"),
        ("global", "home/.claude/CLAUDE.md", "Only you, in every project"),
        ("instructions:CLAUDE.local.md", "shop/CLAUDE.local.md", "as long as you do not commit"),
    ],
)
def test_a_lesson_goes_where_it_is_sent_and_is_not_proposed_again(machine, lesson, to, file, who):
    before = machine.snapshot()
    assert who in machine.cli("apply", lesson.id, "--to", to).stdout
    assert files_with(machine, LESSON) == [machine.folder / file]
    assert not machine.run().changes
    assert machine.json("why", f"{machine.folder / file}")["changes"][0]["id"] == lesson.id

    machine.undo()
    assert machine.snapshot() == before
    assert not machine.run().changes

    (reopened,) = dreaming.reopen([lesson.id], machine.options()).changes
    assert (reopened.store, reopened.diff, reopened.projects) == (lesson.store, lesson.diff, ())
    assert [change.id for change in machine.run().changes] == [lesson.id]


@pytest.mark.parametrize("kind", FORMATS, ids=lambda kind: kind.__name__.lower())
def test_a_lesson_can_be_sent_to_a_store_of_any_format(machine, lesson, kind):
    store = kind(machine)
    store.put("cents", "Prices are in cents.")
    before = machine.snapshot(store.folder)
    dreaming.apply([lesson.id], machine.options(), to=store.name)
    assert any(LESSON in memory.text for memory in store.load().memories)
    assert not [change for change in machine.run().changes if "pnpm" in change.text]
    machine.undo()
    assert machine.snapshot(store.folder) == before


def test_a_lesson_that_was_planned_for_the_team_can_be_kept_to_oneself(machine):
    machine.commit({"CLAUDE.md": "# Shop\n"})
    machine.configure('stores = ["instructions:CLAUDE.md"]')
    machine.hears_rules(2)
    changes = machine.run().changes
    assert places(machine, changes[0])["team"].is_planned

    result = machine.json("apply", "--all", "--to", "personal")
    assert result["pull_request"] == ""
    assert (machine.project / "CLAUDE.md").read_text() == "# Shop\n"
    assert len(machine.index.read_text().splitlines()) == 2
    assert not machine.run().changes


def test_each_place_says_who_sees_it_and_the_team_is_suggested_for_a_fact(machine, lesson):
    by_name = places(machine, lesson)
    assert [place.label for place in by_name.values()] == ["Just me", "My team", "All my projects"]
    assert by_name["personal"].who == "Only you, in this project, on this machine. Claude Code will load it."
    assert [place.to for place in by_name.values() if place.is_planned] == ["personal"]
    assert [place.to for place in by_name.values() if place.is_tracked] == ["team"]
    assert not by_name["team"].suggestion

    machine.hears("the prices are in cents here", "remember that prices are cents")
    run = machine.propose(machine.lesson("Prices are in cents.", "cents", type="project"))
    (fact,) = [change for change in run.changes if "cents" in change.text]
    assert "fact about the project" in places(machine, fact)["team"].suggestion

    machine.write(".gitignore", "CLAUDE.md\n")
    machine.git("rm", "--cached", "CLAUDE.md")
    ignored = places(machine, fact)["team"]
    assert "git ignores CLAUDE.md" in ignored.who
    assert not ignored.suggestion


def test_the_teams_file_is_never_a_personal_one_and_hides_no_other(machine):
    machine.commit({"AGENTS.md": "# Shop\n"})
    machine.write(machine.home / ".claude/settings.json", '{"autoMemoryEnabled": false}')
    machine.hears_rules(1)
    (change,) = machine.run().changes
    assert places(machine, change)["team"].place == "AGENTS.md"
    assert "would hide AGENTS.md" in places(machine, change)["personal"].problem
    assert "would hide AGENTS.md" in machine.cli("apply", change.id, "--to", "personal").stderr

    machine.write("CLAUDE.local.md", "- Be brief.\n")
    assert places(machine, change)["personal"].place == "CLAUDE.local.md"
    assert places(machine, change)["team"].place != "CLAUDE.local.md"


def test_a_lesson_of_one_package_names_its_folder_where_every_session_loads_it(machine):
    machine.commit({"CLAUDE.md": "# Shop\n", "apps/web/CLAUDE.md": "# Web\n"})
    machine.hears("use pnpm, not npm", "use pnpm, not npm", cwd=machine.project / "apps/web")
    (change,) = machine.run().changes
    assert places(machine, change)["team"].place == "apps/web/CLAUDE.md"
    dreaming.apply([change.id], machine.options(), to="personal")
    assert "When working in `apps/web/`" in machine.index.read_text() + "".join(
        path.read_text() for path in machine.vault.glob("*.md")
    )
    assert not machine.run().changes


def test_a_bad_place_or_a_fix_writes_nothing(machine, lesson):
    machine.commit({"CLAUDE.md": "- Read `docs/style.md` first.\n", "docs/style.md": "Be brief.\n"})
    machine.commit({"docs/style.md": None, "guides/style.md": "Be brief.\n"}, day="2026-01-02")
    (fix,) = [change for change in machine.run().changes if change.kind == "fix"]
    before = machine.snapshot()

    assert dreaming.destinations(fix.id, machine.options()) == ()
    assert "not a new lesson" in machine.cli("apply", lesson.id, fix.id, "--to", "global").stderr
    for to in ("everyone", "", "instructions:", "notes:x"):
        assert machine.cli("apply", lesson.id, "--to", to).exit_code == 2
    assert machine.snapshot() == before

    assert "1 change went as planned" in machine.cli("apply", "--all", "--to", "global").stderr
    assert "guides/style.md" in (machine.project / "CLAUDE.md").read_text()
    assert "Correct `docs/style.md` to `guides/style.md`" in dreaming.pull_request_text([fix.id], machine.options())


def test_the_pull_request_has_counts_and_nothing_from_a_session(machine, lesson):
    assert dreaming.pull_request_text([lesson.id], machine.options()) == ""
    preview = dreaming.pull_request_text([lesson.id], machine.options(), to="team")
    text = machine.json("apply", lesson.id, "--to", "team")["pull_request"]
    assert text == preview
    assert f"In `CLAUDE.md`:\n\n- Add: {LESSON}\n  Asked for in 2 sessions, from 2026-03-02 to 2026-03-03." in text
    for private in ("Kim", str(machine.folder), lesson.evidence[0].session[:8]):
        assert private not in text


def test_sending_one_lesson_to_the_team_does_not_send_the_next_there_too(machine, lesson):
    dreaming.apply([lesson.id], machine.options(), to="team")
    machine.hears(*["never edit the generated client"] * 2)
    (later,) = machine.run().changes
    assert later.store == lesson.store
