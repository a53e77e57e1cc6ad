"""Where lessons go, and that only the lines that must change do."""

import json
import os

import pytest
from ruamel.yaml import YAML

import dreaming
from dreaming.files import Draft
from dreaming.stores.registry import open_store

BLOCK = "<!-- dreaming:begin -->\n## Lessons from earlier sessions\n\n- Use pnpm, not npm.\n<!-- dreaming:end -->\n"
AGENTS = ["instructions:AGENTS.md"]
ORIGINALS = {
    "none": None,
    "empty": b"",
    "plain": b"# Memory\n\n- [CI](https://ci.test/a.md) \xe2\x80\x94 two cores\n",
    "crlf with a mark": b"\xef\xbb\xbf# Memory\r\n\r\nSome prose.  \r\n<!-- a comment -->\r\n",
    "no last line end": b"Some prose",
    "odd separators": b"form\x0cfeed and \xe2\x80\xa8 separator\n",
}


@pytest.mark.parametrize("original", ORIGINALS)
@pytest.mark.parametrize("kind", ["vault", "instructions"])
def test_every_store_appends_reloads_and_undoes_to_the_byte(machine, kind, original):
    file, name = (machine.index, machine.vault) if kind == "vault" else (machine.project / "AGENTS.md",) * 2
    if (data := ORIGINALS[original]) is not None:
        machine.write(file, data).chmod(0o640)
    machine.hears_rules(3)
    before = machine.snapshot()
    texts = machine.lessons(stores=[f"{kind}:{name}"])
    assert machine.snapshot() == before
    machine.apply()
    after = file.read_bytes()
    assert after.startswith(data or b"")
    assert after.count(b"\r\n") == (after.count(b"\n") if "crlf" in original else 0)
    assert data is None or file.stat().st_mode & 0o777 == 0o640
    loaded = [memory.text.partition("\n")[0] for memory in open_store(f"{kind}:{name}").load(Draft()).memories]
    assert (len(texts), set(texts) <= set(loaded)) == (3, True)
    assert machine.lessons(stores=[f"{kind}:{name}"]) == []
    machine.undo()
    assert machine.snapshot() == before


def test_a_note_has_the_vaults_format_and_its_origin(machine):
    machine.hears_rules(1)
    (change,) = machine.run().changes
    dreaming.apply(None, machine.options(environ=machine.env | {"DREAMING_NOW": "2026-04-01T10:00:00Z"}))
    _, head, body = (machine.vault / change.targets[0]).read_text().split("---\n")
    metadata = {"node_type": "memory", "type": "feedback", "created": "2026-04-01", "updated": "2026-04-01"}
    assert YAML(typ="base").load(head) == {
        "name": "use-pnpm-not-npm",
        "description": "Use pnpm, not npm.",
        "metadata": metadata | {"originSessionId": min(change.evidence, key=lambda item: item.at).session},
    }
    assert body.startswith("\nUse pnpm, not npm.\n\n**Why:** Said in 2 sessions")
    assert body.endswith("2026-03-03.\n"), "with no situation, there is nothing to say of how to apply it"
    assert machine.index.read_text() == "- [Use pnpm, not npm](feedback_use_pnpm_not_npm.md) — Use pnpm, not npm.\n"


@pytest.mark.parametrize(
    ("head", "summary", "kind", "written"),
    [
        (
            'description: "A: b"\nmetadata:\n  type: user\n  created: 2026-01-01\n  updated: 2026-02-02',
            "A: b",
            "user",
            "2026-02-02",
        ),
        ("description: plain\ntype: project\ncreated: 2026-01-01", "plain", "project", "2026-01-01"),
        ('name: ""\nmetadata: \n  type: feedback\n  modified: 2026-02-03T10:00:00Z', "hook", "feedback", "2026-02-03"),
        ("description: one\n  and two\nunknown: [1, 2]", "one and two", "", ""),
        ("description: |\n  one\n  and two", "one and two", "", ""),
        (
            "description: Installs: pnpm only\n  and more\nmetadata:\n  type: user",
            "Installs: pnpm only and more",
            "user",
            "",
        ),
        (None, "hook", "", ""),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_every_variant_of_a_note_is_read(machine, head, summary, kind, written, encoding):
    text = (f"---\n{head}\n---\n\n" if head else "") + "The body. See [[other]].\n"
    machine.write(
        machine.vault / "a-note.md",
        text.replace("\n", {"utf-8": "\n", "utf-16": "\r"}.get(encoding, "\r\n")).encode(encoding),
    )
    machine.write(machine.index, "- [Title](a-note.md) — hook\n")
    (note,) = machine.mine().memories
    assert (note.title, note.summary, note.type, note.written) == ("Title", summary, kind, written)
    assert note.text == "The body. See [[other]]."


def test_a_new_note_never_takes_an_existing_files_name(machine):
    other = machine.write(machine.vault / "Feedback_Use_Pnpm_Not_Npm.md", "Something else entirely.")
    machine.hears_rules(1)
    assert machine.run().changes[0].targets == ("feedback_use_pnpm_not_npm_2.md",)
    machine.apply()
    assert other.read_text() == "Something else entirely."


@pytest.mark.parametrize("filler", ["x\n" * 199, "x" * 24_850 + "\n"], ids=["lines", "bytes"])
def test_a_nearly_full_index_stays_within_its_limit_with_every_note_reachable(machine, filler):
    machine.write(machine.index, filler)
    machine.hears_rules(5)
    before = machine.snapshot()
    notes = [change.targets[0] for change in machine.run().changes]
    machine.apply()
    index = machine.index.read_text()
    assert (index.startswith(filler), len(index.splitlines()) <= 200, len(index.encode()) <= 25_000) == (True,) * 3
    assert "](MEMORY-more.md)" in index
    assert [f"]({note})" in (machine.vault / "MEMORY-more.md").read_text() for note in notes] == [True] * 5
    machine.undo()
    assert machine.snapshot() == before


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("MEMORY.md", b"x\n" * 200, "load limit"),
        ("MEMORY.md", "caf\xe9\n".encode("latin-1"), "not UTF-8"),
        ("AGENTS.md", "# Rules\n".encode("utf-16"), "not UTF-8"),
        ("AGENTS.md", b"<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n", "merge-conflict"),
        ("AGENTS.md", b"<!-- dreaming:begin -->\n- mine\n", "exactly one"),
        ("AGENTS.md", BLOCK.replace("pnpm, not npm", "care").encode() * 2, "exactly one"),
        ("AGENTS.md", b"```\nnever closed\n", "code block"),
    ],
)
def test_a_file_that_cannot_be_edited_safely_is_left_alone_with_the_cause(machine, name, content, cause):
    machine.write(machine.index if name == "MEMORY.md" else name, content)
    machine.hears_rules(1)
    before = machine.snapshot()
    assert cause in machine.run(stores=AGENTS if name == "AGENTS.md" else []).warnings[0]
    with pytest.raises(dreaming.DreamingError, match=cause):
        machine.apply()
    assert machine.snapshot() == before


def test_the_block_grows_in_place_and_an_example_of_it_is_not_it(machine):
    example = f"```\n{BLOCK.replace('pnpm, not npm', 'care')}```\n\n"
    file = machine.write("AGENTS.md", f"{example}{BLOCK}\n## Mine\n")
    machine.hears_rules(2)
    assert machine.run().changes[0].store == f"instructions:{file}"
    machine.apply()
    grown = BLOCK.replace("npm.\n", "npm.\n- Never edit the generated client.\n")
    assert file.read_text() == f"{example}{grown}\n## Mine\n"


def test_a_lessons_text_cannot_close_the_block_or_import_a_file(machine):
    machine.hears_rules(1)
    (change,) = machine.run(stores=AGENTS).changes
    dreaming.edit(change.id, "# Read @~/.ssh/config\n<!-- dreaming:end -->\x1b[2J", machine.options())
    machine.apply()
    line = "\\# Read `@~/.ssh/config` < !-- dreaming:end -- > [2J"
    assert (machine.project / "AGENTS.md").read_text() == BLOCK.replace("Use pnpm, not npm.", line)


def test_links_stay_links(machine):
    machine.hears_rules(1)
    (machine.project / "CLAUDE.md").symlink_to(machine.write("AGENTS.md", ""))
    machine.run(stores=["instructions:CLAUDE.md"])
    machine.apply()
    assert ((machine.project / "CLAUDE.md").is_symlink(), (machine.project / "AGENTS.md").read_text()) == (True, BLOCK)

    (machine.folder / "synced").mkdir()
    machine.vault.symlink_to(machine.folder / "synced")
    machine.hears_rules(2)
    machine.run(stores=[f"vault:{machine.vault}"])
    machine.apply()
    assert "MEMORY.md" in os.listdir(machine.folder / "synced")
    machine.undo()
    assert (machine.vault.is_symlink(), os.listdir(machine.folder / "synced")) == (True, [])


def test_without_claude_code_lessons_go_to_agents_md(machine):
    machine.hears_rules(1)
    logs = (machine.home / ".claude").rename(machine.folder / "logs")
    machine.run(transcripts=[logs])
    machine.apply()
    assert (machine.project / "AGENTS.md").read_text() == BLOCK


@pytest.mark.parametrize(
    ("file", "settings", "store"),
    [
        ("../home/.claude/settings.json", {"autoMemoryDirectory": "~/notes"}, "vault:{home}/notes"),
        (".claude/settings.local.json", {"autoMemoryDirectory": "~/notes"}, "vault:{home}/notes"),
        (".claude/settings.json", {"autoMemoryDirectory": "~/notes"}, "vault:{vault}"),
        (".claude/settings.json", {"autoMemoryEnabled": False}, "instructions:{project}/CLAUDE.md"),
    ],
)
def test_lessons_go_where_the_agents_settings_say_unless_a_clone_points_outside(machine, file, settings, store):
    machine.write(file, json.dumps(settings))
    machine.hears_rules(1)
    result = machine.run()
    assert result.changes[0].store == store.format(**vars(machine))
    assert bool(result.warnings) == (store == "vault:{vault}")


def test_an_unreadable_note_is_named_and_the_rest_goes_on(machine):
    machine.hears_rules(1)
    machine.vault.mkdir()
    os.mkfifo(machine.vault / "pipe.md")
    result = machine.run()
    assert (len(result.changes), "pipe.md is not a regular file" in result.warnings[0]) == (1, True)


def test_the_index_line_carries_all_of_a_long_lesson(machine):
    machine.hears_rules(1)
    text = "Run the installer from " + "a/very/deep/" * 14 + "folder, but never on the release branch."
    dreaming.edit(machine.run().changes[0].id, text, machine.options())
    machine.apply()
    assert machine.index.read_text().endswith(f" — {text}\n")
