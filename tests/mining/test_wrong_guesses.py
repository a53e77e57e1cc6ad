"""A wrong guess that recurs is a signal. It is a lesson only if what worked is plain, and still true."""

import pytest


def guess_a_file(session):
    session.reads("app.yml", missing=True)
    session.reads("README.md")
    session.reads("app.yaml")


def guess_a_folder(session):
    session.reads(f"src/views/{session.id}.py", missing=True)
    session.reads(f"src/pages/{session.id}.py")


def guess_a_flag(session):
    session.runs("cd web && vitest run --ci", "error: unknown option '--ci'", failed=True)
    session.runs("vitest run --silent")


def guess_a_program(session):
    session.runs("python x.py", "bash: python: command not found", failed=True)
    session.runs("python3 x.py")


def guess_a_task(session):
    session.runs("make test", "make: *** No rule to make target 'test'.", failed=True)
    session.runs("make tests")


def guess_an_endpoint(session):
    command = f"curl -f localhost:4000/api/orders/{session.id}"
    session.runs(command, "returned error: 404", failed=True)
    session.runs("curl -f localhost:4000/api/v2/orders/17")


def save_session(machine, script, cwd=None):
    session = machine.session(cwd)
    script(session)
    session.save(machine.home)


@pytest.mark.parametrize(
    ("script", "lesson"),
    [
        (guess_a_file, "There is no `app.yml`; what worked was `app.yaml`."),
        (guess_a_folder, "There is no `src/views`; what worked was `src/pages`."),
        (guess_a_flag, "`vitest run` has no `--ci` option; what worked was `vitest run --silent`."),
        (guess_a_program, "There is no `python`; what worked was `python3`."),
        (guess_a_task, "There is no `make test`; what worked was `make tests`."),
        (
            guess_an_endpoint,
            "There is no endpoint `localhost:4000/api/orders/{order_id}`; "
            "what worked was `localhost:4000/api/v2/orders/{order_id}`.",
        ),
    ],
    ids=["a file's name", "a folder", "a flag", "a program", "a task", "an endpoint"],
)
def test_the_same_wrong_guess_in_two_checkouts_gives_a_lesson_with_what_worked(machine, script, lesson):
    machine.write("app.yaml", "")
    machine.write("src/pages/index.py", "")
    save_session(machine, script)
    assert machine.lessons() == []

    save_session(machine, script, cwd=machine.project / ".worktrees/team/x")
    assert machine.lessons() == [lesson]
    assert len(machine.signals("wrong-guess")) == 1


def read_an_unrelated_file_next(session):
    session.reads("settings.py", missing=True)
    session.reads("conf/base.toml")


def find_a_replacement_that_is_gone_too(session):
    session.reads("app.yml", missing=True)
    session.reads("app.yaml")


def find_no_replacement(session):
    session.runs("cat -A notes", "cat: illegal option -- A", failed=True)


def meet_a_wrappers_error(session):
    error = "error: unexpected argument '--graph' found\n\nUsage: trim git [OPTIONS]"
    session.runs("git log --graph", error, failed=True)
    session.runs("git log --oneline")


def name_a_file_after_two_dashes(session):
    session.runs("git show --no-x", "unknown option --no-x", failed=True)
    session.runs("git show -- a.py")


@pytest.mark.parametrize(
    "script",
    [
        read_an_unrelated_file_next,
        find_a_replacement_that_is_gone_too,
        find_no_replacement,
        meet_a_wrappers_error,
        name_a_file_after_two_dashes,
    ],
)
def test_a_wrong_guess_needs_a_cause_and_a_replacement_that_exists(machine, script):
    machine.write("conf/base.toml", "")
    for _ in range(3):
        save_session(machine, script)
    assert machine.lessons() == []
    assert len(machine.signals("wrong-guess")) == 1


def test_a_path_that_exists_by_now_is_no_lesson(machine):
    machine.write("app.yaml", "")
    for _ in range(3):
        machine.session().reads("app.yml", missing=True).reads("app.yaml").save(machine.home)
    assert len(machine.lessons()) == 1

    machine.write("app.yml", "")
    assert machine.lessons() == []
