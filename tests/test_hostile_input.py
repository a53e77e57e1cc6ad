"""No transcript and no memory file, however odd, ends in a traceback."""

import os
from contextlib import suppress
from itertools import count
from random import Random

import fuzzing
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import agents

import dreaming
from dreaming.transcripts.readers import codex, documents

PIECES = (
    'use|never|always|not|pnpm|npm|before you|from now on|,|.|:|?|`|```|"|(|\n|\r|and|test|/|--x|é|😀|\0|@a.md|<!--|-|#'
)
TEXT = st.lists(st.sampled_from(PIECES.split("|")), max_size=9).map(" ".join) | st.text(max_size=12)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | TEXT,
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(["type", "text", "content", "message"]), inner)
    ),
    max_leaves=4,
)
FIELDS = st.sampled_from(["type", "uuid", "sessionId", "cwd", "timestamp", "message", "data", "origin", "hookErrors"])
ERRORS = st.sampled_from(
    ["File does not exist", "unknown flag: --x", "HTTP 404", "use: not found", "pnpm: No such file or directory"]
)
ROUNDS = count()


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(TEXT, min_size=1, max_size=3), ERRORS, st.dictionaries(FIELDS, VALUES, max_size=3), TEXT)
def test_any_history_is_dreamed_applied_and_undone(machine, texts, error, fields, memory):
    machine.env["DREAMING_HOME"] = str(machine.folder / f"ledger-{next(ROUNDS)}")
    machine.days = 0
    for _ in range(2):
        session = machine.session()
        for text in texts:
            session.says(text).runs(text, error, failed=True).calls("Read", {"file_path": text}, error, failed=True)
        session.says("odd").records[-1].update(fields)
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


@pytest.mark.parametrize("group", fuzzing.GROUPS)
def test_each_parser_takes_its_sample_cut_and_spliced(machine, group):
    random, found = Random(group), fuzzing.GROUPS[group](machine)
    for seed, target in found.values():
        data = seed
        for turn in range(24):
            target(data)
            data = data if turn % 4 else seed
            at = random.randrange(len(data) + 1)
            data = data[:at] + random.choice(fuzzing.PIECES).encode() + data[at + random.choice((0, 1, 9)) :]
    assert found


@pytest.mark.parametrize("opened", ["```\n", "<!-- later\n"])
def test_no_lesson_is_written_where_it_would_not_be_read(machine, opened):
    machine.write(machine.index, opened)
    machine.hears_rules(1)
    machine.run()
    assert ("not closed" in machine.cli("apply", "--all").stderr, machine.index.read_text()) == (True, opened)


@pytest.mark.parametrize(
    ("text", "cause"),
    [("a." * 9000 + "a = 1", "dots"), ("a = " + "[" * 5000, "nested"), ("\n" * 2**21, "1 MB")],
    ids=len,
)
def test_settings_past_a_limit_are_refused(machine, text, cause):
    machine.write(".dreaming.toml", text)
    assert cause in machine.cli("check").stderr


@pytest.mark.parametrize("make", [agents.LaterCodex, agents.Gemini])
def test_a_session_past_the_limit_is_named(machine, monkeypatch, make):
    (agent := make(machine)).save(("says", "Mine. " * 20_000))
    machine.hears_rules(1)
    for module in (codex, documents):
        monkeypatch.setattr(module, "MAX_SESSION", 100_000)
    assert any(str(agent.path) in each and "holds over" in each for each in machine.mine().warnings)


def test_text_that_would_take_a_careless_parser_hours_is_read(machine):
    laughs = "a0: &a0 [ha]\n" + "".join(f"a{at + 1}: &a{at + 1} [{f'*a{at}, ' * 9}]\n" for at in range(30))
    heads = (laughs, f"a: &a {'ha ' * 20_000}\n" + f"b: [{'*a, ' * 50_000}]\n", f"a: {'[' * 3000}\n")
    for at, head in enumerate(heads):
        machine.write(machine.vault / f"{at}.md", f"---\nname: n{at}\n{head}---\n\nA note.\n")
    machine.note("long", "A note.\n\n" + "\n\n".join(each * 10_000 for each in ("[[", "](", "- ", "`", "<<<<<<< \n")))
    assert len({each.path for each in machine.check()}) >= 3


@pytest.mark.parametrize(
    "spelled", ["2026-02-01", "2026/2/1 10:00", "'1 Feb 2026'", "February 1st, 2026", "01/02/2026"]
)
def test_a_date_is_read_as_people_spell_it_or_else_reported(machine, spelled):
    machine.write(machine.vault / "a.md", f"---\nname: a\ndescription: A note\nCreated: {spelled}\n---\nA note.\n")
    found = (machine.mine().memories[0].created, ["date" in each.message for each in machine.check("bad-format")])
    assert found == (("", [True]) if spelled == "01/02/2026" else ("2026-02-01", []))


ELSEWHERE = (".claude/settings.json", ".claude/CLAUDE.md", ".claude/rules/a.md", ".claude/projects/a/b.jsonl")


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="There are no named pipes.")
@pytest.mark.parametrize("loops", [False, True])
def test_no_pipe_and_no_loop_of_links_hangs_a_command(machine, store, loops):
    machine.hears_rules(2)
    machine.apply(machine.run().changes[0].id)
    own = [each for each in machine.snapshot() if each.is_file() and "backup" not in str(each)]
    own += [machine.project / each for each in ("CLAUDE.md", ".git/config", ".claude/settings.json", "package.json")]
    for path in {*own, *(machine.home / each for each in ELSEWHERE), machine.ledger / "health.json"}:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.unlink(missing_ok=True)
        path.symlink_to(path) if loops else os.mkfifo(path)
    (store.folder / "around").symlink_to(store.folder)
    results = [machine.cli(*each.split()) for each in ("status", "run", "check", "apply --all", "undo", "measure")]
    assert (results[2].exit_code != 0, str(store.folder) in results[2].output) == (True, True)
