"""No transcript and no memory file, however odd, ends in a traceback."""

from contextlib import suppress
from itertools import count

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import dreaming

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
