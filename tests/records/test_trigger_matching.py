"""The needle of a trigger, which a hook looks for before it tries the trigger itself."""

from hypothesis import given
from hypothesis import strategies as st

from dreaming.records import trigger_matching

KINDS = st.sampled_from(["regex", "phrase_set", "command_prefix", "path_glob"])
PIECES = st.sampled_from(["ab", "C", "d1", " ", "/", "*", "?", ".", "\\b", "\\s", "\\x41", "+", "|", "[a]"])
TEXTS = st.lists(PIECES, max_size=5).map("".join)


@given(KINDS, TEXTS, TEXTS)
def test_the_quick_look_never_hides_a_trigger_that_fires(kind, value, text):
    for searched in (text, value):  # The value itself is the text that is most likely to fire it.
        if trigger_matching.fires(kind, value, searched):
            assert trigger_matching.needle(kind, value) in searched.lower()
