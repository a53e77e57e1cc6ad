"""A prompt that is typed again and again becomes a skill, and never a lesson."""

import re

import pytest
from ruamel.yaml import YAML
from support.agents import Codex
from support.doubles import NOTHING
from support.slimming import RELEASE, hear_releases, routines

import dreaming
from dreaming.pipeline import unchanged

SKILL = ".claude/skills/bump-version/SKILL.md"
WORDINGS = (
    "push this and open a pull request, then ask Kim to review",
    "ok, make a branch, open the PR and request a review from Kim",
    "commit it all, push, and get Kim on the pull request",
)


def read_skill(path):
    _, head, body = path.read_text().split("---\n", 2)
    return YAML(typ="safe").load(head), body.strip()


def start_skill(machine, name, arguments):
    message = f"<command-name>/{name}</command-name>\n<command-args>{arguments}</command-args>"
    machine.session().says(message).save(machine.home)


def ship(machine, **fields):
    """Return a routine as a model would give it."""
    text = "1. Push $ARGUMENTS.\n2. Open a pull request.\n3. Ask Kim to review."
    routine = {"name": "Ship PR", "description": "Opens a pull request for Kim.", "text": text}
    return {"routines": [routine | {"messages": machine.citing("Kim")} | fields]}


def test_a_retyped_prompt_becomes_a_valid_skill_with_what_varies_as_its_argument(machine):
    hear_releases(machine, "1.2", "1.3")
    assert routines(machine.run()) == []
    hear_releases(machine, "2.0")
    before = machine.snapshot()
    run = machine.run()
    (change,) = run.changes
    assert (change.kind, change.sessions, change.tokens) == ("routine", 3, 0)
    assert run.recurring == ()
    assert machine.check() == []
    assert machine.run().changes == run.changes

    machine.apply()
    fields, text = read_skill(machine.project / SKILL)
    assert text == RELEASE.format("$ARGUMENTS")
    assert fields["name"] == "bump-version"
    assert fields["description"].startswith("Bump the version")
    assert fields["disable-model-invocation"] is True
    machine.undo()
    assert machine.snapshot() == before
    assert routines(machine.run()) == []


@pytest.mark.parametrize(
    ("typings", "text"),
    [
        (
            [f"Fix issue #{number}, run the tests and open a PR that closes #{number}." for number in (7, 12, 31)],
            "Fix issue #$ARGUMENTS, run the tests and open a PR that closes #$ARGUMENTS.",
        ),
        (
            [
                f"Copy a/{n}.csv to the bucket, load it into the table t{n * 3} and check the row count."
                for n in range(3)
            ],
            "Copy <argument 1> to the bucket, load it into the table <argument 2> and check the row count."
            "\n\nThe arguments, in order: $ARGUMENTS",
        ),
        (
            [
                f"{task}.\nWrite a failing test first, fix the cause, run the suite and commit."
                for task in ("Totals are wrong", "Nobody can log in on Mondays", "Search hangs forever")
            ],
            "$ARGUMENTS.\nWrite a failing test first, fix the cause, run the suite and commit.",
        ),
        (
            [f"Pull main, rebase this branch, run the suite and push.{aside}" for aside in ("", " I am late.", "")],
            "Pull main, rebase this branch, run the suite and push.",
        ),
    ],
    ids=["one value twice", "two values", "the day's task", "an aside"],
)
def test_the_text_is_the_persons_own(machine, typings, text):
    machine.hears(*typings)
    assert [change.text for change in routines(machine.run())] == [text]


@pytest.mark.parametrize(
    "message",
    [
        "commit and push",
        "Always use pnpm. Never edit the generated client. Always squash migrations before merging.",
        "Error: the job failed at step 3\n  at run (src/job.js:10)\n  at main (src/job.js:44)\nexit status 1",
    ],
)
def test_what_has_no_steps_is_no_routine(machine, message):
    machine.hears(*[message] * 5)
    assert routines(machine.run()) == []


def test_three_times_in_one_session_is_no_routine(machine):
    session = machine.session()
    for version in ("1.2", "1.3", "2.0"):
        session.says(RELEASE.format(version)).replies("Done.").says("Thanks, now the docs").replies("Done.")
    session.save(machine.home)
    assert routines(machine.run()) == []


def test_a_step_is_no_lesson_but_an_aside_or_a_wish_of_its_own_is(machine):
    prompt = "Pull main, rebase this branch, run the suite and push. Never mock the database."
    machine.hears(prompt, prompt)
    assert machine.lessons() == ["Never mock the database."]

    machine.hears(f"{prompt} From now on, always use named exports.")
    lessons = [change.text for change in machine.run().changes if change.kind == "lesson" and change.is_open]
    assert len(lessons) == 1
    assert "named exports" in lessons[0]

    machine.hears("never mock the database", "never mock the database")
    assert "Never mock the database." in machine.lessons()


def test_an_agents_lesson_from_a_routines_steps_is_set_aside(machine):
    hear_releases(machine)
    machine.run()
    run = machine.propose(machine.lesson("Update the changelog.", "changelog"))
    assert [change.kind for change in run.changes] == ["routine"]
    assert "part of the routine bump-version" in run.set_aside[0].reason


@pytest.mark.parametrize("path", [".claude/skills/release/SKILL.md", "~/.claude/commands/release.md"])
def test_a_skill_or_command_that_exists_is_named_in_the_place_of_a_proposal(machine, path):
    hear_releases(machine)
    machine.run()
    machine.write(path.replace("~", str(machine.home)), RELEASE.format("the next number"))
    run = machine.run()
    assert routines(run) == []
    assert "/release does this already" in run.set_aside[0].reason


def test_a_name_that_is_taken_is_said_and_never_written_over(machine):
    hear_releases(machine)
    machine.run()
    other = machine.write(SKILL, "---\ndescription: Counts sheep\n---\n")
    with pytest.raises(dreaming.DreamingError, match="The name bump-version is taken"):
        machine.apply()

    (change,) = routines(machine.run())
    assert change.skill.name == "bump-version-2"
    assert f"The name bump-version is taken by {other}." in change.reason


def test_nothing_is_written_through_a_link_that_leads_out_of_the_project(machine):
    (machine.folder / "outside").mkdir()
    (machine.project / ".claude").symlink_to(machine.folder / "outside")
    hear_releases(machine)
    run = machine.run()
    assert routines(run) == []
    assert "leads out of the project" in run.set_aside[0].reason


def test_text_from_a_transcript_stays_text(machine):
    secret = "ghp_" + "a1B2c3D4e5F6g7H8i9J0k1L2m3N4o5P6q7R8"
    prompt = f"Read @notes.txt, run !`date`, check that it costs $1, log in with {secret} and tag it.\n```!\ndate\n```"
    machine.hears(prompt, prompt, prompt)
    machine.run()
    machine.apply()
    (skill,) = machine.project.glob(".claude/skills/*/SKILL.md")
    assert not re.search(r"!`|```!|\s@|[^\\]\$1|ghp_|redacted", skill.read_text())
    assert "log in with $ARGUMENTS and tag it" in skill.read_text()


def test_a_prompt_that_is_not_on_record_whole_is_not_proposed_in_part(machine):
    prompt = " ".join(f"Check the page number {number}, fix its links and save it." for number in range(60))
    machine.hears(prompt, prompt, prompt)
    run = machine.run()
    assert routines(run) == []
    assert "whole text is not on record" in run.set_aside[0].reason


def test_each_agent_in_use_gets_the_skill_in_its_own_folder(machine):
    hear_releases(machine)
    Codex(machine).save(("says", "Add a coupon field"))
    (change,) = routines(machine.run())
    assert "/bump-version or $bump-version" in change.reason
    machine.apply()
    fields, _ = read_skill(machine.project / ".agents/skills/bump-version/SKILL.md")
    assert set(fields) == {"name", "description"}
    assert "false" in (machine.project / ".agents/skills/bump-version/agents/openai.yaml").read_text()
    assert (machine.project / SKILL).exists()


def test_a_persons_wording_is_kept_and_a_rejection_holds(machine):
    hear_releases(machine)
    (change,) = routines(machine.run())
    dreaming.edit(change.id, "1. Bump it.\n2. Ship it.", machine.options())
    hear_releases(machine, "2.1")
    (edited,) = routines(machine.run())
    assert (edited.id, edited.text, edited.sessions) == (change.id, "1. Bump it.\n2. Ship it.", 4)

    dreaming.reject([change.id], machine.options())
    hear_releases(machine, "2.2")
    assert machine.run().changes == ()


def test_undo_leaves_a_skill_that_a_person_has_edited(machine):
    hear_releases(machine)
    machine.run()
    machine.apply()
    edited = (machine.project / SKILL).read_text() + "Then tell Kim.\n"
    machine.write(SKILL, edited)
    with pytest.raises(dreaming.DreamingError, match="was edited after the change"):
        machine.undo()
    assert (machine.project / SKILL).read_text() == edited


def test_auto_never_writes_a_skill_and_does_not_propose_it_anew_each_night(machine):
    hear_releases(machine)
    new_changes = [machine.auto(night).new for night in (0, 2, 10, 11)]
    assert new_changes == [1, 0, 0, 0]
    assert not (machine.project / SKILL).exists()


def test_later_runs_show_whether_the_skill_is_used_or_the_prompt_still_typed(machine, monkeypatch):
    monkeypatch.setattr(unchanged, "LONG", 1)
    hear_releases(machine)
    machine.at(-26).run()
    machine.apply()
    assert "neither used nor typed out yet" in machine.cli("run").stdout

    machine.days = 10
    start_skill(machine, "bump-version", "2.1")
    start_skill(machine, "bump-version", "")
    hear_releases(machine, "2.3")
    for _ in range(2):  # The second run takes the shortcut for a history that has not changed.
        run = machine.at(0).run()
        assert run.changes == ()
        assert [(use.command, use.used, use.typed) for use in run.routines] == [("/bump-version", 2, 1)]


def test_a_model_finds_a_routine_in_different_words_and_is_not_asked_twice(machine, model):
    machine.hears(*WORDINGS)
    assert routines(machine.run()) == []
    preview = model.json("--dry-run")
    assert [request["step"] for request in preview["requests"]] == ["map", "routines"]

    step_as_a_lesson = machine.lesson("Ask Kim to review each pull request.", "Kim", known="")
    model.will({"lessons": [step_as_a_lesson], "edits": []}, ship(machine))
    run = machine.run(model=model.model)
    (change,) = run.changes
    assert (change.kind, change.title, change.sessions) == ("routine", "ship-pr", 3)
    assert run.estimate.calls == preview["estimate"]["calls"] == len(model.requests) == 2

    assert machine.run(model=model.model).changes == machine.run().changes == run.changes
    assert len(model.requests) == 2


def test_a_wish_that_was_also_made_by_itself_stays_a_lesson_though_a_routine_cites_it(machine, model):
    machine.hears(*WORDINGS, "the reviewer should be Kim", "Kim as the reviewer, as usual")
    lesson = machine.lesson("Ask Kim to review each pull request.", "Kim", known="")
    routine = ship(machine, messages=machine.citing("Kim"), description="Commits, pushes and sends work for review.")
    model.will({"lessons": [lesson], "edits": []}, routine)
    assert sorted(change.kind for change in machine.run(model=model.model).changes) == ["lesson", "routine"]
    assert sorted(change.kind for change in machine.run().changes if change.is_open) == ["lesson", "routine"]


def test_a_lesson_that_says_all_that_a_routine_does_is_not_proposed_beside_it(machine, model):
    machine.hears(*WORDINGS, "the reviewer should be Kim", "Kim as the reviewer, as usual")
    lesson = machine.lesson("Ask Kim to review each pull request.", "Kim", known="")
    routine = ship(machine, messages=machine.citing("Kim"), description="Asks Kim to review the pull request.")
    model.will({"lessons": [lesson], "edits": []}, routine)
    assert [change.kind for change in machine.run(model=model.model).changes] == ["routine"]


def test_a_model_is_told_of_a_skill_that_is_only_known_from_its_use(machine, model):
    machine.hears(*WORDINGS)
    machine.session().says("send it off").calls("Skill", {"skill": "tools:send-off"}).save(machine.home)
    model.will(NOTHING, ship(machine, known="tools:send-off", text=""))
    run = machine.run(model=model.model)
    assert "` tools:send-off `, started 1 time" in model.prompts[-1]
    assert routines(run) == []
    assert "/tools:send-off, which you have used here" in str(run.set_aside)


def test_a_models_lesson_from_an_aside_does_not_take_the_routines_evidence(machine, model):
    hear_releases(machine)
    machine.hears(RELEASE.format("2.1") + " From now on, sign each tag with my key.")
    machine.run()
    lesson = machine.lesson("Sign each tag with the person's key.", "sign each", known="")
    model.will({"lessons": [lesson], "edits": []}, {"routines": []})
    written = [change for change in machine.run(model=model.model).changes if change.author]
    assert [(change.kind, change.sessions) for change in written] == [("lesson", 1)]


def test_a_model_adds_later_messages_to_a_routine_so_far(machine, model):
    machine.hears(*WORDINGS[:2], "fix the typo and rerun the build")
    model.will(NOTHING, ship(machine))
    assert routines(machine.run(model=model.model)) == []

    machine.hears("push this, open a pull request and get Kim to review")
    model.will(NOTHING, {"routines": [{"name": "ship-pr", "messages": machine.citing("get Kim")}]})
    (change,) = routines(machine.run(model=model.model))
    assert change.sessions == 3
    assert "- ship-pr: " in model.prompts[-1]


@pytest.mark.parametrize(
    ("fields", "fault"),
    [
        ({"messages": ["0123456789"]}, "cites no message"),
        ({"text": "Run `make deploy`, and open a pull request."}, "never typed"),
        ({"text": ""}, "has no text"),
    ],
)
def test_a_models_routine_that_the_messages_do_not_bear_out_is_refused(machine, model, fields, fault):
    machine.hears(*WORDINGS)
    model.will(NOTHING, ship(machine, **fields))
    run = machine.run(model=model.model)
    assert routines(run) == []
    assert any(fault in warning for warning in run.warnings)


def test_steps_that_are_pasted_after_each_days_task_take_that_task_as_the_argument(machine):
    steps = "Read the design notes. List the risks. Write a plan."
    tasks = (
        "The basket forgets its coupon after a reload of the page, but only on phones.",
        "Invoices for Norway show the wrong tax whenever shipping is free of charge.",
        "Search results come back in a different order on every second request now.",
    )
    machine.hears(*[f"{task}\n\n{steps}" for task in tasks])
    (change,) = routines(machine.run())
    assert change.text.startswith("$ARGUMENTS")
    assert change.text.endswith(steps)
