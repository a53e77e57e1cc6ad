"""One fact in two places: what is merged, what is only reported, and what is left alone."""

from pathlib import Path

import pytest
from support.tidying import WHY_AND_HOW, kinds_of, places, tidy_and_undo

from dreaming.text.compare import identical

LABELLED_PAIRS = Path(__file__).parents[2] / "bench/pairs.tsv"


def test_copies_are_merged_into_the_oldest_with_every_fact_and_link(machine):
    oldest = f"Use pnpm, not npm. The lockfile is pnpm-lock.yaml.{WHY_AND_HOW}"
    newer = "Always use pnpm instead of npm. CI needs version 9. See [[ci]].\n\n**Why:** It is faster."
    machine.note("b", oldest, created="2025-01-01", originSessionId="first")
    machine.note("a", newer, created="2026-01-01")
    machine.note("c", "Use pnpm, never npm.", created="2026-02-01")
    machine.note("ci", "The pipeline has two runners. Compare [[a|the installer]] and [[C]].")
    assert places(machine.check()) == [("duplicate", "a.md", 1)]

    after = tidy_and_undo(machine, ["merge"])
    merged = after["b.md"]
    assert "2025-01-01" in merged
    assert "first" in merged
    assert "pnpm-lock.yaml" in merged
    assert "CI needs version 9." in merged
    assert "[[ci]]" in merged
    assert "It broke once. It is faster." in merged
    assert merged.count("not npm") == 2  # In the description and in the body.
    assert "[[b|the installer]] and [[b]]" in after["ci.md"]
    assert after["MEMORY.md"].count("\n") == 2


def test_no_pair_of_different_rules_is_ever_the_same():
    rows = [line for line in LABELLED_PAIRS.read_text("utf-8").splitlines() if not line.startswith("#")]
    assert len(rows) >= 150
    for row in rows:
        label, first, second = row.split("\t")
        if label != "paraphrase":
            assert not identical(first, second)


@pytest.mark.parametrize(
    ("first", "second", "kinds", "ops"),
    [
        ("Rebase before opening a PR.", "Before opening a PR, always rebase.", ["duplicate"], ["merge"]),
        (
            "Integration tests need a running Postgres.",
            "Postgres has to be running for the integration tests.",
            ["duplicate"],
            [],
        ),
        (
            "Sign tags. Push them at once.",
            "Sign tags. Never push them at once.",
            ["contradiction", "duplicate"],
            ["contest"],
        ),
        ("Sign tags.", "Sign tags. " + "The key is on the build host and rotates yearly, so check it. " * 3, [], []),
        ("Sign the release tags.", "Sign the release tags. [[a]]", [], []),
        ("Tests need Redis.", "Tests use pytest.", [], []),
        ("Cache product pages for an hour.", "Never cache the checkout page.", [], []),
        ("Use tabs in makefiles.", "Use spaces in shell scripts.", [], []),
        ("Use pnpm, not npm.", "Use npm, not pnpm.", ["contradiction"], ["contest"]),
        ("Always squash migrations.", "Never squash migrations.", ["contradiction"], ["contest"]),
        ("The dev server is on port 3000.", "The dev server is on port 8080.", ["contradiction"], ["contest"]),
        ("Controllers call services.", "Services call controllers.", ["contradiction"], ["contest"]),
    ],
)
def test_only_what_is_certain_becomes_a_change(machine, first, second, kinds, ops):
    machine.note("a", first, description="")
    machine.note("b", second, description="")
    assert kinds_of(machine.check()) == kinds
    tidy_and_undo(machine, ops)


def test_a_scan_that_misses_its_control_says_so(machine, monkeypatch):
    machine.note("a", "Sign the tags.")
    machine.note("b", "Prices are in cents.")
    monkeypatch.setattr("dreaming.text.similarity.Index.between", lambda *_: 0.0)
    result = machine.cli("check")
    assert result.exit_code == 2
    assert "0 findings so far" in result.stdout
    assert "planted duplicate" in result.stderr
    assert "could not run" in machine.run().warnings[-1]


def test_a_note_that_a_loaded_rule_states_goes_and_the_rule_stays(machine):
    machine.write("CLAUDE.md", "- Always sign the tags.\n- Dates are stored in UTC.\n- Dates are stored in UTC.\n")
    machine.write(machine.home / ".claude/CLAUDE.md", "- Keep answers short.\n")
    machine.write("web/CLAUDE.md", "# Web\n\nKeep answers short.\n\nPrices are in cents.\n")
    machine.write("api/CLAUDE.md", "Prices are in cents.\n")
    machine.note("tags", "Sign the tags.")
    assert places(machine.check()) == [
        ("duplicate", "tags.md", 1),
        ("duplicate", "CLAUDE.md", 3),
        ("already-covered", "CLAUDE.md", 3),
    ]
    assert sorted(change.by_hand for change in machine.run().changes) == [False, True, True]

    machine.apply()
    assert (machine.project / "CLAUDE.md").read_text() == "- Always sign the tags.\n- Dates are stored in UTC.\n"
    assert (machine.project / "web/CLAUDE.md").read_text() == "# Web\n\nPrices are in cents.\n"
    assert machine.check() == []
    assert (machine.vault / ".dream/archive/tags.md").exists()


@pytest.mark.parametrize(
    "text",
    [
        "## Frontend\n\n- Indent with 2 spaces.\n- Run the linter.\n\n"
        "## Backend\n\n- Indent with 4 spaces.\n- Run the linter.\n",
        "**Fast mode**\n- Always skip the cache.\n- Logs go to disk.\n\n"
        "**Safe mode**\n- Never skip the cache.\n- Logs go to disk.\n",
        "- Orders\n  - Amounts are in cents.\n- Refunds\n  - Amounts are in cents.\n",
    ],
)
def test_a_heading_or_label_gives_a_rule_a_setting_of_its_own(machine, text):
    machine.write("CLAUDE.md", text)
    assert machine.check() == []


def test_the_files_of_two_agents_are_no_duplicates_until_they_drift_apart(machine):
    rules = "- Sign the tags.\n- Prices are in cents.\n- Wrap lines at 80 columns.\n"
    machine.write("CLAUDE.md", f"Guidance for Claude.\n\n{rules}")
    machine.write("AGENTS.md", f"Guidance for Codex.\n\n{rules}")
    assert machine.check() == []

    machine.write("AGENTS.md", rules.replace("80", "100"))
    (finding,) = machine.check()
    assert finding.kind == "already-covered"
    assert finding.line == 3
    assert "80 columns" in finding.message
    assert not finding.fixable


def test_a_note_that_moves_is_scanned_again_where_it_lands(machine):
    machine.write("web/CLAUDE.md", "- Install with pnpm.\n")
    machine.configure('ignore = ["duplicate"]')
    machine.note("tools", "Install with pnpm.", created="2026-01-01")
    machine.hears_rules(1)
    assert [change.op for change in machine.run().changes] == ["escalate"]
    assert "web/CLAUDE.md:1: Says the same as CLAUDE.md" in machine.apply().warnings[0]


@pytest.mark.parametrize("address", ["ops@example.com", "dev@example.com"])
def test_notes_with_something_redacted_are_never_merged(machine, address):
    machine.note("a", "Send alerts to ops@example.com.", description="Alerts")
    machine.note("b", f"Send alerts to {address}.", description="Alerts")
    (finding,) = machine.check("duplicate")
    assert not finding.fixable
    assert machine.run().changes == ()


def test_a_fact_that_only_a_description_has_survives_a_merge(machine):
    machine.note("a", "Sign the tags.", created="2025-01-01")
    machine.note("b", "Sign the tags.", created="2026-01-01", description="The key is release-2026.")
    after = tidy_and_undo(machine, ["merge"])
    assert "The key is release-2026." in after["a.md"]


def test_two_merges_whose_notes_link_to_each_others_copies_apply_together(machine):
    machine.note("tags", "Sign the tags. [[cents-copy]]", created="2025-01-01")
    machine.note("tags-copy", "Sign the tags.", created="2026-01-01")
    machine.note("cents", "Store prices in cents. [[tags-copy]]", created="2025-01-01")
    machine.note("cents-copy", "Store prices in cents.", created="2026-01-01")
    after = tidy_and_undo(machine, ["merge", "merge"])
    assert after["tags.md"].endswith("[[cents]]\n")
    assert after["cents.md"].endswith("[[tags]]\n")
