"""Undo takes out our lines and keeps everyone else's, whatever editors and formatters have done to the file."""

from itertools import permutations

import pytest
from support import checkouts
from support.checkouts import BEGIN, END, IN_CLAUDE_MD, THEIR_RULES

import dreaming
from dreaming.stores.editing.markdown import rule_id

LESSONS = ("Keep *every* __init__ file empty, even in the packages that only tests import.", "Prices are whole cents.")

# What Prettier 3 made of THEIR_RULES with both LESSONS, given `--prose-wrap always --print-width 40`.
BY_THE_REAL_PRETTIER = """\
# Shop

- Keep the _cart_ small.

<!-- dreaming:begin -->

## Lessons from earlier sessions

- Keep _every_ **init** file empty, even
  in the packages that only tests
  import.
- Prices are whole cents.

<!-- dreaming:end -->
"""


def remember_all(machine, stores=IN_CLAUDE_MD):
    return [dreaming.remember(text, machine.options(stores=stores)).changes[0].id for text in LESSONS]


def rewrite(file, editor):
    file.write_bytes(editor(file.read_bytes().decode()).encode())


def test_our_imitation_of_prettier_gives_what_the_real_one_did(machine):
    rules = machine.write("CLAUDE.md", THEIR_RULES)
    remember_all(machine)
    assert checkouts.prettier(rules.read_text()) == BY_THE_REAL_PRETTIER


@pytest.mark.parametrize("order", list(permutations(range(2))), ids=str)
@pytest.mark.parametrize("editor", [checkouts.prettier, checkouts.with_windows_line_ends, checkouts.with_block_on_top])
def test_undo_leaves_the_file_as_the_editor_would_have_made_it_without_us(machine, editor, order):
    rules = machine.write("CLAUDE.md", THEIR_RULES)
    ids = remember_all(machine)
    rewrite(rules, editor)
    machine.undo(ids[order[0]])
    assert ("cents" in rules.read_text()) == (order[0] == 0)
    assert ("empty" in rules.read_text()) == (order[0] == 1)
    machine.undo(ids[order[1]])
    assert rules.read_bytes().decode().rstrip() == editor(THEIR_RULES).rstrip()


def test_a_bullet_of_theirs_keeps_the_block(machine):
    rules = machine.write("CLAUDE.md", THEIR_RULES)
    ids = remember_all(machine)
    rewrite(rules, lambda text: checkouts.with_bullet_in_block(text, "Mine."))
    machine.undo(ids)
    assert rules.read_text() == f"{THEIR_RULES}\n{BEGIN}\n## Lessons from earlier sessions\n\n- Mine.\n{END}\n"


def test_their_own_copy_of_our_line_stays(machine):
    rules = machine.write("CLAUDE.md", THEIR_RULES)
    ids = remember_all(machine)
    rewrite(rules, lambda text: checkouts.prettier(f"{text}\n# Money\n\n- {LESSONS[1]}\n"))
    machine.undo(ids)
    assert rules.read_text() == checkouts.prettier(f"{THEIR_RULES}\n# Money\n\n- {LESSONS[1]}\n")


def test_a_file_that_we_made_goes_even_after_a_formatter(machine):
    ids = remember_all(machine)
    rewrite(machine.project / "CLAUDE.md", checkouts.prettier)
    for change_id in ids:
        machine.undo(change_id)
    assert not (machine.project / "CLAUDE.md").exists()


def test_a_line_that_we_removed_comes_back_in_its_place_with_the_files_line_ends(machine):
    theirs = "# Shop\n\nRebase first.\n\nTag each release.\n\nShip on Mondays.\n"
    rules = machine.write("CLAUDE.md", theirs)
    dreaming.forget(rule_id("Tag each release."), machine.options())
    rewrite(rules, checkouts.with_windows_line_ends)
    machine.undo()
    assert rules.read_bytes().decode() == checkouts.with_windows_line_ends(theirs)


def test_a_vault_with_new_line_ends_and_a_new_line_is_undone(machine):
    ids = remember_all(machine, stores=[f"vault:{machine.vault}"])
    rewrite(machine.index, lambda text: text.replace("\n", "\n- Mine.\n", 1))
    for file in machine.vault.glob("*.md"):
        rewrite(file, checkouts.with_windows_line_ends)
    for change_id in ids:
        machine.undo(change_id)
    assert {file.name: file.read_bytes() for file in machine.vault.glob("*.md")} == {"MEMORY.md": b"- Mine.\r\n"}


def test_a_later_change_to_the_line_is_undone_first_after_a_formatter_too(machine):
    rules = machine.write("CLAUDE.md", THEIR_RULES)
    ids = remember_all(machine)
    rewrite(rules, checkouts.prettier)
    as_formatted = LESSONS[0].replace("*every* __init__", "_every_ **init**")
    forgotten = dreaming.forget(rule_id(as_formatted), machine.options()).changes[0]
    assert f"dreaming undo {forgotten.id}" in machine.cli("undo", ids[0]).stderr
