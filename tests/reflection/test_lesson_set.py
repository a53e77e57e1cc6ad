"""When a model's lesson is the same as another, as a change that was proposed before, or as a rule in memory."""

import pytest
from support.results import pending_texts, skip_reasons

import dreaming


@pytest.mark.parametrize(
    ("rule", "do", "is_known"),
    [
        ("Always use pnpm, not npm, to install packages.", "Use pnpm, not npm.", True),
        ("Run the linter before the tests.", "Always run the linter before tests.", True),
        ("Use npm, not pnpm.", "Use pnpm, not npm.", False),
        ("Never squash migrations.", "Always squash migrations.", False),
        ("Wrap commit subjects at 72 columns.", "Wrap commit subjects at 50 columns.", False),
        (
            "File every new issue under project Apollo in the tracker.",
            "File every new issue under project Hermes in the tracker.",
            False,
        ),
        ("Run the linter before the tests.", "Run the tests before the linter.", False),
        ("Run the linter before committing.", "Run the tests before committing.", False),
        ("Die Migrationen immer zusammenfassen.", "Die Migrationen nicht immer zusammenfassen.", False),
    ],
)
def test_similarity_to_loaded_text_nominates_and_the_words_decide(machine, rule, do, is_known):
    machine.write("CLAUDE.md", f"- {rule}\n- Prices are in cents.\n")
    machine.hears(f"From now on: {do}")
    result = machine.propose(machine.lesson(do, "From now on"))
    if is_known:
        assert pending_texts(result) == []
        assert skip_reasons(result) == "CLAUDE.md:1 says it already"
    else:
        assert pending_texts(result) == [do]
        assert skip_reasons(result) == ""


def test_a_loaded_rule_that_is_still_repeated_is_escalated(machine):
    machine.write("CLAUDE.md", "- Use pnpm, not npm.\n")
    machine.hears_rules(1)
    (change,) = machine.propose(machine.lesson("Use pnpm.", "pnpm")).changes
    assert change.op == "escalate"
    assert change.report


@pytest.mark.parametrize("first_author", ["local", "agent"])
def test_a_rejection_holds_against_new_words_and_new_evidence(machine, first_author):
    machine.hears_rules(1)
    if first_author == "local":
        first = machine.run()
    else:
        first = machine.propose(machine.lesson("Use pnpm, not npm.", "pnpm"))
    dreaming.reject([first.changes[0].id], machine.options(), reason="it varies")

    in_new_words = machine.propose(
        machine.lesson("Make pnpm the package manager.", "pnpm"),
        machine.lesson("Stick with pnpm for every installation.", "pnpm"),
    )
    assert in_new_words.changes == ()

    machine.hears("from now on pnpm it is, not npm")
    on_new_evidence = machine.propose(machine.lesson("Use pnpm, not npm.", "it is"))
    assert pending_texts(on_new_evidence) == []
    assert skip_reasons(on_new_evidence) == "it was rejected or undone before"
    assert machine.lessons() == []

    (feedback,) = machine.mine().feedback
    assert feedback.verdict == "rejected"
    assert feedback.comment == "it varies"


def test_near_duplicates_are_one_lesson_with_their_support_added(machine):
    machine.hears("we review drafts only", "open the PR as a draft")
    result = machine.propose(
        machine.lesson("Open PRs as drafts.", "drafts only", confidence=7),
        machine.lesson("Always create pull requests as drafts.", "as a draft", confidence=8),
    )
    (change,) = result.changes
    assert change.text == "Always create pull requests as drafts."
    assert change.sessions == 2


def test_two_lessons_from_the_same_messages_are_decided_apart(machine):
    machine.hears(*["always open signed draft PRs"] * 2)
    lessons = [
        machine.lesson("Open PRs as drafts.", "signed"),
        machine.lesson("Have everything signed.", "signed"),
    ]
    first, second = machine.propose(*lessons).changes
    dreaming.reject([first.id], machine.options())
    (remaining,) = machine.propose(*lessons).changes
    assert remaining.id == second.id
    assert remaining.text == second.text


def test_a_model_rewords_a_local_change_and_local_rules_leave_that_alone(machine):
    machine.hears_rules(1)
    (local,) = machine.run().changes
    (reworded,) = machine.propose(machine.lesson("Install packages with pnpm.", "pnpm")).changes
    assert reworded.id == local.id
    assert reworded.text == "Install packages with pnpm."
    assert machine.run().changes == (reworded,)


def test_a_new_lesson_that_shares_one_message_does_not_replace_an_open_one(machine):
    machine.hears("a labelled draft, please", "we review drafts only", "always tag it with a label")
    machine.propose(machine.lesson("Open PRs as drafts.", "draft"))
    result = machine.propose(machine.lesson("Label everything.", "label"))
    assert sorted(pending_texts(result)) == ["Label everything.", "Open PRs as drafts."]
