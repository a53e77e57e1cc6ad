"""Which of a model's lessons are proposed now, in which order, and which wait."""

import pytest
from support.results import pending_texts, skip_reasons

from dreaming.records.lessons import composite


def test_the_composite_score_is_etiennes():
    assert composite(confidence=0.9, backing=3, grounding=0.5, diversity=1) == pytest.approx(0.745)
    assert composite(confidence=1, backing=9, grounding=-1, diversity=1) == pytest.approx(0.75)


@pytest.mark.parametrize(
    ("said", "do", "confidence", "passes"),
    [
        ("From now on, sign the tags", "Sign the tags.", 7, True),
        ("no, don't touch the lock file", "Leave the lock file alone.", 9, True),
        ("提交之前请务必运行格式化工具", "提交之前运行格式化工具。", 9, True),
        ("usa siempre comillas simples en todos los archivos del proyecto", "Usa comillas simples.", 9, True),
        ("From now on, sign the tags", "Sign the tags.", 5, False),
        ("no, don't touch the lock file", "Leave the lock file alone.", 7, False),
        ("sign the tags", "Sign the tags.", 7, False),
        ("podpisuj tagi", "Podpisuj tagi.", 8, True),
        ("don't sign the tags for now", "Don't sign the tags.", 10, False),
    ],
)
def test_one_statement_is_enough_only_if_it_is_clearly_a_rule(machine, said, do, confidence, passes):
    machine.hears(said)
    result = machine.propose(machine.lesson(do, said, confidence=confidence))
    if passes:
        assert pending_texts(result) == [do]
        assert not result.set_aside
    else:
        assert pending_texts(result) == []
        assert [skipped.status for skipped in result.set_aside] == ["waiting"]


def test_a_lesson_that_falls_short_waits_for_more_support(machine):
    (first_transcript,) = machine.hears("sign the tags")
    said_once = machine.propose(machine.lesson("Sign the tags.", "sign", confidence=7))
    assert pending_texts(said_once) == []
    assert skip_reasons(said_once) == "it was said in 1 session, and may not be meant to last"

    first_transcript.unlink()
    machine.hears("that tag wants a signature")
    said_again = machine.propose(machine.lesson("Sign tags.", "signature"))
    assert said_again.changes[0].sessions == 2


def test_lessons_are_ranked_by_their_score_and_the_later_of_two_wishes_wins(machine):
    machine.hears(*["use tabs"] * 5)
    machine.hears(*["sign the tags"] * 2)
    machine.hears(*["squash the migrations"] * 4)
    machine.hears("from now on use spaces")
    result = machine.propose(
        machine.lesson("Use tabs.", "tabs"),
        machine.lesson("Sign the tags.", "sign"),
        machine.lesson("Squash the migrations.", "squash"),
        machine.lesson("Use spaces.", "spaces"),
    )
    assert pending_texts(result) == ["Squash the migrations.", "Sign the tags.", "Use spaces."]
    assert "a later wish" in skip_reasons(result)


REPOSITORY = {
    "scripts/check.sh": "",
    "server/api/routes.py": "",
    ".gitignore": "build/\n",
    "Makefile": "verify := 1\nlint docs: deps\n\techo\n",
    "web/package.json": '{"scripts": {"e2e": "x"}}',
    "justfile": "fmt *args:\n  echo\n",
    "mise.toml": '[tasks."test:ci"]\nrun = "x"\n',
}


@pytest.mark.parametrize(
    ("name", "may_exist"),
    [
        ("scripts/check.sh", True),
        ("scripts/old.sh", False),
        ("tools/check.py", False),
        ("api/routes.py", True),
        ("build/out.js", True),
        ("origin/main", True),
        ("make lint", True),
        ("make docs", True),
        ("make verify", False),
        ("pnpm run e2e", True),
        ("pnpm run smoke", False),
        ("just fmt", True),
        ("just ship", False),
        ("mise run test:ci", True),
        ("mise run audit", False),
        ("cargo clippy", True),
    ],
)
def test_a_lesson_waits_while_the_repository_lacks_what_it_names(machine, name, may_exist):
    (machine.project / ".git").rmdir()
    machine.git("init")
    for path, content in REPOSITORY.items():
        machine.write(path, content)
    for last_word in ("here", "please", "first"):
        machine.hears(f"always use `{name}` {last_word}")

    result = machine.propose(machine.lesson(f"Use `{name}`.", "always"))
    if may_exist:
        assert pending_texts(result)
        assert skip_reasons(result) == ""
    else:
        assert pending_texts(result) == []
        assert skip_reasons(result) == f"`{name}` is not in the repository"


def test_what_a_lesson_warns_against_need_not_exist(machine):
    machine.write("scripts/new.sh", "")
    machine.hears(*["use scripts/new.sh, not scripts/old.sh"] * 2)
    result = machine.propose(machine.lesson("Use `scripts/new.sh` instead of `scripts/old.sh`.", "new.sh"))
    assert pending_texts(result)


def test_an_agents_lessons_beyond_the_cap_come_with_any_later_run(machine):
    machine.configure("max_lessons = 1")
    machine.hears("sign the tags", "squash the migrations")
    first = machine.propose(
        machine.lesson("Sign the tags.", "sign"),
        machine.lesson("Squash migrations.", "squash"),
    )
    machine.apply()
    assert len(first.changes) == 1
    assert len(machine.lessons()) == 1
