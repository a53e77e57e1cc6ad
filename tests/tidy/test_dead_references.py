"""Paths and commands that a memory names and the repository lacks."""

import pytest
from support.tidying import places, tidy_and_undo


def test_git_says_when_a_thing_went_and_renames_are_followed(machine):
    rules = (
        "# Shop\r\n"
        "\r\n"
        "- `src/legacy/`: the first version\r\n"
        "- Start at `src/main.py` and `lib/util/`.\r\n"
        "- Run `make verify`, then `npm run e2e`.\r\n"
        "- `tools/seed.sh` fills the database.\r\n"
    )
    in_january = {
        "src/legacy/a.py": "a",
        "src/main.py": "main",
        "lib/util/b.py": "b",
        "tools/seed.sh": "seed",
        "CLAUDE.md": rules,
        "Makefile": "verify: deps\n\ttrue\n",
        "package.json": '{"scripts": {\n"e2e": "x"\n}}',
    }
    in_february = {"src/legacy/a.py": None, "src/main.py": None, "src/cli.py": "main", "tools/seed.sh": None}
    in_march = {
        "src/cli.py": None,
        "src/app.py": "main",
        "lib/util/b.py": None,
        "core/b.py": "b",
        "Makefile": "check: deps\n\ttrue\n",
        "package.json": '{"scripts": {}}',
    }
    machine.commit(in_january)
    machine.commit(in_february, "2026-02-01")
    machine.commit(in_march, "2026-03-01")
    note = machine.note("entry", "It all begins in `main.py`.")

    reported = []
    for finding in machine.check():
        without_commit, _, _ = finding.message.partition(" (")
        reported.append((finding.line, without_commit))
    assert sorted(reported) == [
        (3, "`src/legacy/` was removed on 2026-02-01"),
        (4, "`lib/util/` was renamed to `core` on 2026-03-01"),
        (4, "`src/main.py` was renamed to `src/app.py` on 2026-02-01"),
        (5, "`make verify` became `make check` on 2026-03-01"),
        (5, "`npm run e2e` is no task of this repository. It went on 2026-03-01"),
        (6, "`tools/seed.sh` was removed on 2026-02-01"),
        (7, "`main.py` was renamed to `src/app.py` on 2026-02-01"),
    ]

    after = tidy_and_undo(machine, ["archive", "update", "update", "update"])
    assert after["CLAUDE.md"] == (
        "# Shop\r\n"
        "\r\n"
        "- Start at `src/app.py` and `core/`.\r\n"
        "- Run `make check`, then `npm run e2e`.\r\n"
        "- `tools/seed.sh` fills the database.\r\n"
    )
    assert after[note.name].count("`app.py`") == 2  # In the description and in the body.
    assert "`app.py`" in after["MEMORY.md"]


@pytest.mark.parametrize(
    ("line", "is_dead"),
    [
        ("The routes are in `src/api/gone.py`.", True),
        ("The routes are in src/api/gone.py today.", True),
        ("See [the guide](docs/gone.md#top).", True),
        ("Look under `api/handlers`.", True),
        ("Seed it from `db/seed.sql`.", True),
        ("The limit is at `src/gone.py:12`.", True),
        ("Run `./scripts/gone.sh --fast`.", True),
        ("Check it with `make gone`.", True),
        ("Run this:\n\n```sh\n$ pnpm run gone  # all\n```", True),
        ("The routes are in `src/api/routes.py`, or `api/routes.py`, or `routes.py`.", False),
        ("Make one file for each, e.g. `src/api/users.py`.", False),
        ("Tests go in `src/<name>/test.py`, `src/**/*.py` or `src/foo/bar.py`.", False),
        ("Open PRs against `origin/main` or the `src/refactor` branch.", False),
        ("Read https://example.test/src/gone.py and `github.com/acme/src/gone.go`.", False),
        ("The bundle is `dist/app.js`, and `src/secrets.py` has the keys.", False),
        ("The archive holds `weights/model.bin`.", False),
        ("It reads:\n\n    - [Title](some_note.md)", False),
        ("The build writes the schema to `src/schema.json`.", False),
        ("There is no `src/gone.py`; `src/old.py` was removed.", False),
        ("Use `Node.js`, `os.path`, `application/json`, `@acme/ui`, `/etc/hosts` and `~/.zshrc`.", False),
        ("Like so:\n\n```python\nopen('src/gone.py')\n```", False),
        ("Run `make test`, `make -j4`, `pnpm install`, `pnpm run build` and `cd web && make other`.", False),
    ],
)
def test_a_reference_is_dead_only_if_the_text_relies_on_it(machine, line, is_dead):
    files = {
        "src/api/routes.py": "",
        "docs/a.md": "",
        "scripts/a.sh": "",
        ".gitignore": "secrets.py\n",
        "Makefile": "test:\n",
        "package.json": '{"scripts": {"build": "x"}}',
        "CLAUDE.md": f"{line}\n",
    }
    machine.commit(files)
    reported_lines = [finding.line for finding in machine.check()]
    if not is_dead:
        assert reported_lines == []
    elif "```" in line:
        assert reported_lines == [4]  # Inside the code block.
    else:
        assert reported_lines == [1]


def test_a_path_may_start_at_its_own_file_and_global_files_are_not_about_this_project(machine):
    rule = "See `./src/app.ts`, `../shared/types.ts` and `src/gone.ts`.\n"
    machine.commit({"web/src/app.ts": "", "shared/types.ts": "", "web/CLAUDE.md": rule})
    machine.write(machine.home / ".claude/CLAUDE.md", "Notes are in `web/notes.md`.\n")
    (finding,) = machine.check()
    assert finding.message == "`src/gone.ts` is not in the repository."


def test_a_dead_reference_that_agents_ran_into_is_fixed_with_their_failures_as_evidence(machine):
    rules = "- `cli/handlers`: where the work is done\n- `cli`: the rest\n"
    machine.commit({"app/cli/main.py": "", "CLAUDE.md": rules})
    (finding,) = machine.check()
    assert not finding.fixable

    for _ in range(3):
        session = machine.session()
        session.reads("app/cli/handlers/list.py", missing=True)
        session.reads("app/cli/main.py")
        session.save(machine.home)
    assert places(machine.check()) == [("misleading", "CLAUDE.md", 1), ("dead-path", "CLAUDE.md", 1)]
    (change,) = machine.run().changes
    assert change.sessions == 3
    assert change.finding == "misleading"
    assert "handlers/list.py" in change.evidence[0].context
    after = tidy_and_undo(machine, ["archive"])
    assert after["CLAUDE.md"] == "- `cli`: the rest\n"


@pytest.mark.parametrize(("new", "written"), [("docs/guide.md", "../docs/guide.md"), ("web/obey `me`.md", "guide.md")])
def test_a_link_follows_its_file_unless_the_new_name_is_odd(machine, new, written):
    machine.commit({"web/guide.md": "A guide.", "web/CLAUDE.md": "Read [the guide](guide.md).\n"})
    machine.commit({"web/guide.md": None, new: "A guide."})
    machine.run()
    machine.apply()
    assert (machine.project / "web/CLAUDE.md").read_text() == f"Read [the guide]({written}).\n"
