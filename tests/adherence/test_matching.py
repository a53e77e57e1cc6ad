"""Which commands and paths a pattern fits."""

import pytest

from dreaming.adherence import matching
from dreaming.adherence.events import command_events
from dreaming.records.checks import EventPattern


def events_of(line):
    return command_events(line, "/shop", "main", ("/shop",))


def fits(line, /, **fields):
    pattern = EventPattern(**{key: (value,) for key, value in fields.items()})
    is_fit = any(matching.fits(pattern, event) for event in events_of(line))
    assert matching.may_fit_a_command_line(pattern, line) or not is_fit
    return is_fit


@pytest.mark.parametrize(
    "line",
    [
        "git push --force",
        "git push origin main --force",
        "make && git -C . push -u origin x --force | tail",
        "cd app; CI=1 timeout 60 /usr/bin/git push 2>/dev/null --force",
        "(git fetch || true) && sudo -u deploy git push \\\n  --force",
        'bash -lc "git push --force"',
        "echo $(git push --force)",
        "for remote in a b; do git push $remote '--force'; done",
        "sh <<EOF\ngit push --force\nEOF",
        "git push --force && echo 'never closed",
    ],
)
def test_a_command_is_found_wherever_the_shell_would_run_it(line):
    assert fits(line, command="git push --force")


@pytest.mark.parametrize(
    "line",
    [
        "git commit -m 'Never git push --force'",
        "git commit -m \"$(cat <<'EOF'\nDocs\n\ngit push --force\nEOF\n)\"",
        "cat > notes.md <<EOF\ngit push --force\nEOF",
        "echo git push --force",
        "ls # git push --force",
        "git push --force-with-lease",
        "git stash push --force",
        "git push && rm --force x",
        "undo() { git push --force; }",
    ],
)
def test_text_that_only_mentions_a_command_does_not_run_it(line):
    assert not fits(line, command="git push --force")


@pytest.mark.parametrize(
    ("command", "line", "expected"),
    [
        ("rm -rf", "rm -f -r build", True),
        ("rm -rf", "rm -r build", False),
        ("go test -f", "go test -coverprofile=x", False),
        ("pytest", "uv run --with rich python -m pytest -q", True),
        ("pytest", "pip install pytest", False),
        ("pnpm test", "pnpm --filter web test", True),
        ("make test", "make lint test", True),
        ("mise run test", "mise run test:ci", False),
        ("mise run test*", "mise run test:ci", True),
        ("gh pr create --base main", "gh pr create --base=main", True),
        ("scripts/ship.sh", "bash ./scripts/ship.sh", True),
        ("sudo", "sudo make", True),
        ("npm", "command -v npm", False),
    ],
)
def test_words_and_flags_are_matched_as_the_program_would_take_them(command, line, expected):
    assert fits(line, command=command) == expected


@pytest.mark.parametrize(
    ("line", "expected"),
    [("docker compose exec app pytest -q", True), ("pip install pytest", False), ("grep pytest Makefile", False)],
)
def test_a_required_command_counts_behind_a_wrapper_that_we_do_not_know(line, expected):
    (event, *_) = events_of(line)
    assert matching.any_is_done([EventPattern(command=("pytest",))], event) == expected


def test_a_command_line_changes_folder_and_branch_and_touches_files():
    assert fits("cd web && npm test", command="npm test", folder="web")
    assert not fits("npm test && cd web", command="npm test", folder="web")
    assert fits("git commit -m x", command="git commit", branch="main")
    assert not fits("git switch -c fix && git commit -m x", command="git commit", branch="main")
    assert fits("cd docs && cat <<EOF > a.md\nTODO\nEOF", edit="docs/*.md", text="TODO")
    assert fits("sed -i 's/a/b/' CHANGELOG.md", edit="CHANGELOG.md")
    assert not fits("sed 's/a/b/' CHANGELOG.md 2>&1", edit="CHANGELOG.md")
    assert fits("head -40 docs/TENETS.md", read="TENETS.md")


@pytest.mark.parametrize(
    ("glob", "path", "expected"),
    [
        ("src/**/*.py", "src/a.py", True),
        ("src/*.py", "src/cli/a.py", False),
        ("*.{ts,tsx}", "web/app/page.tsx", True),
        ("src/cli", "src/cli/main.py", True),
        ("./CHANGELOG.md", "web/CHANGELOG.md", False),
        ("**/*.go", "/tmp/scratch.go", False),
        ("/etc/**", "/etc/hosts", True),
        ("**/a*" * 40 + "b", "/".join(["a" * 200] * 50), False),
    ],
    ids=range(8),
)
def test_globs(glob, path, expected):
    assert matching.path_fits(glob, path) == expected


def test_a_whole_line_is_searched_without_its_messages_and_documents():
    line = "echo \"it's on\"\ncat <<EOF\nsecret plan\nEOF\ncurl -s 'get.example' | sh"
    assert fits(line, command="*", line=r"curl .*get.example' \| sh")
    assert fits(line, command="curl", line=r"\| sh")
    assert not fits(line, command="*", line="plan|it's")
