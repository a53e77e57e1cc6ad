"""No transcript and no memory file, however odd, ends in a traceback."""

import os
from contextlib import suppress
from itertools import count
from random import Random

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import agents, fuzz_targets

import dreaming
from dreaming.transcripts.readers import codex, documents

# Words and marks that mean something to mining or to Markdown.
PIECES = (
    *("use", "never", "always", "not", "pnpm", "npm", "before you", "from now on"),
    *(",", ".", ":", "?", "`", "```", '"', "(", "\n", "\r"),
    *("and", "test", "/", "--x", "é", "😀", "\0", "@a.md", "<!--", "-", "#"),
)
TEXT = st.lists(st.sampled_from(PIECES), max_size=9).map(" ".join) | st.text(max_size=12)
TOOL_ERRORS = st.sampled_from(
    ["File does not exist", "unknown flag: --x", "HTTP 404", "use: not found", "pnpm: No such file or directory"]
)

# The keys of a transcript's record, and of what is nested in it.
RECORD_KEYS = st.sampled_from(
    ["type", "uuid", "sessionId", "cwd", "timestamp", "message", "data", "origin", "hookErrors"]
)
NESTED_KEYS = st.sampled_from(["type", "text", "content", "message"])
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(NESTED_KEYS, inner),
    max_leaves=4,
)

LEDGER_NUMBERS = count()


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    texts=st.lists(TEXT, min_size=1, max_size=3),
    error=TOOL_ERRORS,
    odd_fields=st.dictionaries(RECORD_KEYS, JSON_VALUES, max_size=3),
    memory=TEXT,
)
def test_any_history_is_dreamed_applied_and_undone(machine, texts, error, odd_fields, memory):
    # The examples share one machine, so each takes a new ledger and writes over the last one's sessions.
    machine.env["DREAMING_HOME"] = str(machine.folder / f"ledger-{next(LEDGER_NUMBERS)}")
    machine.days = 0
    for _ in range(2):
        session = machine.session()
        for text in texts:
            session.says(text)
            session.runs(text, error, failed=True)
            session.calls("Read", {"file_path": text}, error, failed=True)
        session.says("odd")
        session.records[-1].update(odd_fields)
        session.save(machine.home)
    machine.write("CLAUDE.md", memory)
    machine.write(machine.vault / "note.md", f"---\nname: {memory}\n---\n{memory}")
    before = machine.snapshot()

    assert machine.mine().sessions >= 1
    machine.run()
    with suppress(dreaming.DreamingError):
        machine.apply()
    dreaming.why(memory, machine.options())
    machine.undo()
    assert machine.snapshot() == before


def splice(data, chance):
    """Return the data with an odd piece put in somewhere, perhaps in the place of a few bytes."""
    start = chance.randrange(len(data) + 1)
    piece = chance.choice(fuzz_targets.PIECES).encode()
    end = start + chance.choice((0, 1, 9))
    return data[:start] + piece + data[end:]


@pytest.mark.parametrize("group", fuzz_targets.GROUPS)
def test_each_parser_takes_its_sample_cut_and_spliced(machine, group):
    chance = Random(group)
    targets = fuzz_targets.GROUPS[group](machine)
    assert targets
    for target in targets.values():
        data = target.sample
        for turn in range(24):
            target.feed(data)
            if turn % 4 == 0:  # Start afresh, before the damage leaves nothing to parse.
                data = target.sample
            data = splice(data, chance)


@pytest.mark.parametrize("opened", ["```\n", "<!-- later\n"])
def test_no_lesson_is_written_where_it_would_not_be_read(machine, opened):
    machine.write(machine.index, opened)
    machine.hears_rules(1)
    machine.run()
    assert "not closed" in machine.cli("apply", "--all").stderr
    assert machine.index.read_text() == opened


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a." * 9000 + "a = 1", "dots"),
        ("a = " + "[" * 5000, "nested"),
        ("\n" * 2**21, "1 MB"),
    ],
    ids=len,
)
def test_settings_past_a_limit_are_refused(machine, text, cause):
    machine.write(".dreaming.toml", text)
    assert cause in machine.cli("check").stderr


@pytest.mark.parametrize("writer_class", [agents.LaterCodex, agents.Gemini])
def test_a_session_past_the_limit_is_named(machine, monkeypatch, writer_class):
    writer = writer_class(machine)
    writer.save(("says", "Mine. " * 20_000))
    machine.hears_rules(1)
    monkeypatch.setattr(codex, "MAX_SESSION", 100_000)
    monkeypatch.setattr(documents, "MAX_SESSION", 100_000)
    warnings = machine.mine().warnings
    assert any(str(writer.path) in warning and "holds over" in warning for warning in warnings)


def test_text_that_would_take_a_careless_parser_hours_is_read(machine):
    billion_laughs = "a0: &a0 [ha]\n"
    for level in range(30):
        aliases = f"*a{level}, " * 9
        billion_laughs += f"a{level + 1}: &a{level + 1} [{aliases}]\n"
    many_copies = f"a: &a {'ha ' * 20_000}\nb: [{'*a, ' * 50_000}]\n"
    deep_nesting = f"a: {'[' * 3000}\n"
    for number, fields in enumerate((billion_laughs, many_copies, deep_nesting)):
        machine.write(machine.vault / f"{number}.md", f"---\nname: n{number}\n{fields}---\n\nA note.\n")

    paragraphs = [mark * 10_000 for mark in ("[[", "](", "- ", "`", "<<<<<<< \n")]
    machine.note("long", "\n\n".join(["A note.", *paragraphs]))

    reported_paths = {finding.path for finding in machine.check()}
    assert len(reported_paths) >= 3


@pytest.mark.parametrize(
    "spelled",
    ["2026-02-01", "2026/2/1 10:00", "'1 Feb 2026'", "February 1st, 2026", "01/02/2026"],
)
def test_a_date_is_read_as_people_spell_it_or_else_reported(machine, spelled):
    note = f"---\nname: a\ndescription: A note\nCreated: {spelled}\n---\nA note.\n"
    machine.write(machine.vault / "a.md", note)
    created = machine.mine().memories[0].created
    findings = machine.check("bad-format")
    if spelled == "01/02/2026":  # It could be in January or in February.
        assert created == ""
        assert len(findings) == 1
        assert "date" in findings[0].message
    else:
        assert created == "2026-02-01"
        assert findings == []


def paths_that_commands_read(machine):
    """Return the user's files, less any backups, and the other places where a command looks for one."""
    paths = {machine.ledger / "health.json"}
    for path in machine.snapshot():
        if path.is_file() and "backup" not in str(path):
            paths.add(path)
    for name in ("CLAUDE.md", ".git/config", ".claude/settings.json", "package.json"):
        paths.add(machine.project / name)
    for name in ("settings.json", "CLAUDE.md", "rules/a.md", "projects/a/b.jsonl"):
        paths.add(machine.home / ".claude" / name)
    return paths


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="There are no named pipes.")
@pytest.mark.parametrize("loops", [False, True])
def test_no_pipe_and_no_loop_of_links_hangs_a_command(machine, store, loops):
    machine.hears_rules(2)
    machine.apply(machine.run().changes[0].id)
    for path in paths_that_commands_read(machine):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        if loops:
            path.symlink_to(path)
        else:
            os.mkfifo(path)
    (store.folder / "around").symlink_to(store.folder)

    results = {}
    for command in ("status", "run", "check", "apply --all", "undo", "measure"):
        results[command] = machine.cli(*command.split())
    assert results["check"].exit_code != 0
    assert str(store.folder) in results["check"].output
