"""What devground keeps in a vault's `.dream/`, and vaults as people really have them."""

import json
import re
import shutil
from pathlib import Path

import pytest
from support.formats import NOW

import dreaming
from dreaming.agents.claude_folders import folder_name


@pytest.fixture(autouse=True)
def clock(machine, monkeypatch):
    machine.env["DREAMING_NOW"] = NOW
    monkeypatch.setenv("DREAMING_NOW", NOW)


def test_rows_of_the_saved_proposal_are_approved_by_number_and_the_history_grows(machine):
    earlier = {"ts": "2026-03-01T00:00:00Z", "sessions_reviewed": 3}
    state = machine.write(machine.vault / ".dream/state.json", json.dumps({"mine": 1, "history": [earlier]}))
    machine.write(machine.vault / ".dream/proposals/2026-04-01.md", "A model wrote this.\n")
    machine.hears_rules(3)
    first, second, _ = machine.run().changes
    assert "review --save" in machine.cli("apply", "1").stderr

    path = machine.folder / machine.json("review", "--save")["file"]
    page = path.read_text()
    assert path.name == "2026-04-01-2.md"
    assert re.findall(r"(?m)^\| (\d) \| ADD \|", page) == ["1", "2", "3"]
    assert machine.json("review", "--save")["file"] == str(path)

    assert machine.cli("apply", "1").exit_code == 0
    assert machine.cli("apply", "3").exit_code == 0
    assert machine.cli("apply", "4").exit_code == 2
    assert [change.id for change in dreaming.pending(machine.options())] == [second.id]
    note = (machine.vault / first.targets[0]).read_text()
    assert f"```\n{note}```" in page
    ours = {
        "ts": "2026-04-01T10:00:00.000Z",
        "sessions_reviewed": 6,
        "proposed": 3,
        "applied": 2,
        "proposal": f"proposals/{path.name}",
    }
    assert json.loads(state.read_text()) == {"last_dream_ts": ours["ts"], "mine": 1, "history": [earlier, ours]}

    dreaming.edit(second.id, "Something else.", machine.options())
    assert "out of date" in machine.cli("reject", "2").stderr


def test_a_damaged_state_is_named_and_left_while_the_lesson_is_written(machine):
    state = machine.write(machine.vault / ".dream/state.json", '{"history": [')
    machine.hears_rules(1)
    assert machine.run().incomplete == (str(state),)
    assert len(machine.apply().changes) == 1
    assert state.read_text() == '{"history": ['


@pytest.mark.parametrize(
    ("last", "words", "sessions"),
    [
        (None, ["--days", "30"], 3),
        ("2026-03-04T00:00:00Z", [], 2),
        ("2026-03-04T00:00:00Z", ["--since", "last", "--max-sessions", "1"], 1),
        ("2026-03-04T00:00:00Z", ["--since", "2026-03-03"], 3),
        ("2026-03-04T00:00:00Z", ["--since", "2026-03-05", "--force-days", "--days", "60"], 4),
    ],
)
def test_gather_takes_its_window_as_devground_does(machine, last, words, sessions):
    machine.write(machine.vault / ".dream/state.json", json.dumps({"last_dream_ts": last}))
    machine.hears("one", "two", "three", "four")
    summary = json.loads(machine.cli("gather", *words).stdout)
    assert summary["sessionsInWindow"] == sessions


def test_the_gathered_bundle_has_the_vault_and_each_session_without_secrets(machine):
    machine.note("host", "Staging is blue.", description="a | b", created="2026-01-01")
    session = machine.session()
    session.record("ai-title", aiTitle="Fix the export")
    session.runs("make", "No rule.", failed=True)
    session.says("the token is ghp_" + "a1B2" * 9, gitBranch="export")
    session.says("word " * 200)
    session.replies("All done.")
    session.save(machine.home)

    summary = json.loads(machine.cli("gather", "--days", "60", "--per-session-chars", "300").stdout)
    page = (machine.vault / ".dream/bundle-latest.md").read_text()
    assert summary["memories"] == 1
    assert summary["bundleChars"] == len(page)
    assert "ghp_" not in page
    assert "| host.md | reference | 2026-01-01 | — | 16 | a / b |" in page
    assert f"{session.id[:8]} — Fix the export" in page
    assert "branch: export" in page
    assert "- No rule." in page
    assert "1 more did not fit" in page
    assert "> All done." in page
    assert "something other than a bundle" in machine.cli("gather", "--out", machine.index).stderr


def test_since_last_is_the_last_dream(machine):
    machine.write(machine.vault / ".dream/state.json", '{"last_dream_ts": "2026-03-03T00:00:00Z"}')
    machine.hears("one", "two", "three")
    assert machine.mine(since="last").sessions == 2


def test_a_sweep_reaches_a_vault_whose_transcripts_are_gone_even_through_a_link(machine):
    machine.note("host", "Staging is blue.", listed=False)
    synced = machine.folder / "synced"
    shutil.move(machine.vault, synced)
    machine.vault.symlink_to(synced)
    machine.write(machine.home / ".claude/projects/-gone/memory/a.md", "Lost.\n")

    result = machine.run(project=None, all_projects=True)
    assert [change.op for change in result.changes] == ["fix-index"]
    assert "its project is gone" in " ".join(result.warnings)

    encoded_project = folder_name(str(machine.project))
    assert machine.cli("apply", "--all", f"--project={encoded_project}").exit_code == 0
    assert machine.vault.is_symlink()
    assert (synced / ".dream/state.json").exists()


@pytest.mark.parametrize(
    ("rule", "opposite", "why", "how"),
    [
        (
            "Usa pnpm para instalar las dependencias.",
            "Nunca usa pnpm para instalar las dependencias.",
            "**Por qué:** Es rápido.",
            "**Cómo aplicarlo:** Siempre.",
        ),
        (
            "依存関係のインストールには pnpm を使う。",
            "依存関係のインストールには pnpm を使わない。",
            "**理由:** 速い。",
            "**適用方法:** 常に。",
        ),
        (
            "Käytä pnpm:ää riippuvuuksien asentamiseen.",
            "Älä käytä pnpm:ää riippuvuuksien asentamiseen.",
            "**Miksi:** Nopea.",
            "**Miten:** Aina.",
        ),
    ],
)
def test_notes_in_any_language_are_sound_and_only_true_copies_merge(machine, rule, opposite, why, how):
    machine.note("ñandú", f"{rule}\n\n{why}\n\n{how}", type="feedback", created="2026-01-01")
    assert machine.check() == []
    machine.note("写し", f"{rule}\n\n{why}\n\n{how}", type="feedback", created="2026-02-01")
    machine.note("other", f"{opposite}\n\n{why}\n\n{how}", type="feedback")
    merges = [change.targets for change in machine.run().changes if change.op == "merge"]
    assert merges == [("ñandú.md", "写し.md")]
    assert len(dreaming.recall(rule[:9], machine.options()).hits) == 2


def test_an_accept_reads_no_note_that_is_neither_loaded_nor_written(machine, monkeypatch):
    machine.hears_rules(1)
    machine.note("listed", "The till is on port 9.")
    unlisted = machine.note("unlisted", "The safe is in the cellar.", listed=False)
    lesson, fix = sorted(machine.run().changes, key=lambda change: not change.adds)
    dreaming.reject([fix.id], machine.options())
    read_paths = []
    read_bytes = Path.read_bytes
    monkeypatch.setattr(Path, "read_bytes", lambda path: read_paths.append(path) or read_bytes(path))
    machine.apply(lesson.id)
    assert machine.index in read_paths
    assert unlisted not in read_paths
