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
    note = machine.note("entry", "It all begins in `main.py`.", created="2026-01-15")

    reported = []
    for finding in machine.check():
        without_commit, _, _ = finding.message.partition(" (")
        reported.append((finding.line, without_commit))
    assert sorted(reported) == [
        (3, "`src/legacy/` was removed on 2026-02-01"),
        (4, "`lib/util/` was renamed to `core` on 2026-03-01"),
        (4, "`src/main.py` was moved, and then renamed to `src/app.py` on 2026-03-01"),
        (5, "`make verify` became `make check` on 2026-03-01"),
        (5, "`npm run e2e` is no task of this repository. It went on 2026-03-01"),
        (6, "`tools/seed.sh` was removed on 2026-02-01"),
        (8, "`main.py` was moved, and then renamed to `src/app.py` on 2026-03-01"),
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
        ("The limit is at `src/api/gone.py:12`.", True),
        ("Run `./scripts/gone.sh --fast`.", True),
        ("Check it with `make gone`.", True),
        ("Run this:\n\n```sh\n$ pnpm run gone  # all\n```", True),
        ("The routes are in `src/api/routes.py`, or `api/routes.py`, or `routes.py`.", False),
        ("Make one file for each, e.g. `src/api/users.py`.", False),
        ("Tests go in `src/<name>/test.py`, `src/**/*.py` or `src/foo/bar.py`.", False),
        ("Open PRs against `origin/main` or the `src/refactor` branch.", False),
        ("Read https://example.test/src/gone.py and `github.com/acme/src/gone.go`.", False),
        ("The bundle is `dist/app.js`, and `src/secrets.py` has the keys.", False),
        ("Look under `api/handlers`.", False),
        ("The archive holds `weights/model.bin`.", False),
        ("It reads:\n\n    - [Title](some_note.md)", False),
        ("The build writes the schema to `src/schema.json`.", False),
        ("There is no `src/gone.py`; `src/old.py` was removed.", False),
        ("Use `Node.js`, `os.path`, `application/json`, `@acme/ui`, `/etc/hosts` and `~/.zshrc`.", False),
        ("Like so:\n\n```python\nopen('src/gone.py')\n```", False),
        ("Run `make test`, `make -j4`, `pnpm install`, `pnpm run build` and `cd web && make other`.", False),
    ],
)
def test_with_no_history_a_reference_is_dead_only_if_the_text_relies_on_it(machine, line, is_dead):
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
    assert machine.check() == []

    for _ in range(3):
        session = machine.session()
        session.reads("app/cli/handlers/list.py", missing=True)
        session.reads("app/cli/main.py")
        session.save(machine.home)
    (finding,) = machine.check()
    assert places([finding]) == [("dead-path", "CLAUDE.md", 1)]
    assert "failed in 3 sessions" in finding.message
    assert len(finding.evidence) == 3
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


@pytest.mark.parametrize(
    "line",
    [
        "入口在 `src/my_old.py`。",
        "入口在src/my_old.py里。",
        "Copy an example such as `src/my_old.py`.",
        "Call `src/my_old.py::main`.",
        "## Start (`src/my_old.py`)\n\nIt is short.",
        "Run `pytest src/my_old.py -q`.",
        "```sh\ncat src/my_old.py\n```",
        "```\nsrc/\n├── app.py\n└── my_old.py\n```",
    ],
)
def test_a_line_that_is_older_than_the_removal_is_stale_in_any_language_and_form(machine, line):
    machine.commit({"src/my_old.py": "old", "src/app.py": "", "CLAUDE.md": f"{line}\n"})
    machine.commit({"src/my_old.py": None})
    (finding,) = machine.check()
    assert "my_old.py` was removed on 2026-01-01" in finding.message


def test_a_line_keeps_its_age_when_it_moves_to_another_file(machine):
    rules = "Every request to the shop is routed through `src/old.py` before anything else happens.\n"
    machine.commit({"src/old.py": "old", "src/app.py": "", "CLAUDE.md": rules})
    machine.commit({"src/old.py": None})
    machine.commit({"CLAUDE.md": "@AGENTS.md\n", "AGENTS.md": rules})
    assert places(machine.check()) == [("dead-path", "AGENTS.md", 1)]


def test_the_commit_that_is_named_is_the_one_that_removed_it(machine):
    machine.commit({"src/old.py": "old", "src/app.py": "", "CLAUDE.md": "Start at `src/old.py`.\n"})
    machine.commit({"src/old.py": None, "attic/old.py": "old"}, "2026-02-01")
    machine.commit({"attic/old.py": None}, "2026-03-01")
    (finding,) = machine.check()
    assert "was moved, and then removed on 2026-03-01" in finding.message


def test_a_path_that_moved_into_a_package_is_followed(machine):
    machine.commit({"src/app.py": "app", "CLAUDE.md": "Start at `src/app.py`, or at `app.py`.\n"})
    machine.commit({"src/app.py": None, "server/src/app.py": "app"})
    assert tidy_and_undo(machine, ["update"])["CLAUDE.md"] == "Start at `server/src/app.py`, or at `app.py`.\n"


def test_an_import_of_a_deleted_file_is_found_and_one_of_a_renamed_file_is_mended(machine):
    rules = "@docs/style.md\n\n@docs/tests.md\n\nAsk @dana, and use @acme/ui.\n"
    machine.commit({"docs/style.md": "- Be brief.\n", "docs/tests.md": "- Test it all.\n", "CLAUDE.md": rules})
    machine.commit({"docs/style.md": None, "docs/tests.md": None, "docs/testing.md": "- Test it all.\n"})
    assert places(machine.check()) == [("dead-path", "CLAUDE.md", 1), ("dead-path", "CLAUDE.md", 3)]
    assert tidy_and_undo(machine, ["update"])["CLAUDE.md"] == rules.replace("tests.md", "testing.md")


def test_a_name_that_is_dead_on_several_lines_is_one_finding(machine):
    rules = "Start at `src/old.py`.\n\nTest `src/old.py` well.\n"
    machine.commit({"src/old.py": "old", "src/app.py": "", "CLAUDE.md": rules})
    machine.commit({"src/old.py": None})
    (finding,) = machine.check()
    assert finding.message.endswith("It is also named on line 3.")


@pytest.mark.parametrize(
    "file", ["agents/planner.md", "commands/plan.md", "skills/plan/SKILL.md", "agent-memory/planner/notes.md"]
)
def test_a_stale_pointer_in_a_playbook_is_found_and_its_examples_are_not(machine, file):
    playbook = "---\nname: plan\n---\n\nRead `docs/gaps.md`.\n\nUsers have [their own](docs/theirs.md).\n"
    machine.commit({"docs/gaps.md": "Gaps", "docs/a.md": "", f".claude/{file}": playbook})
    machine.commit({"docs/gaps.md": None, "docs/plans.md": "Gaps"})
    assert [finding.line for finding in machine.check() + machine.unsure()] == [5]
    assert "`docs/plans.md`" in tidy_and_undo(machine, ["update"])[file.rpartition("/")[2]]


def test_a_pointer_that_git_never_had_is_found_in_a_playbook_once_an_agent_has_followed_it(machine):
    machine.commit({"docs/a.md": ""})
    machine.commit({".claude/agents/planner.md": "Read `docs/gaps.md` first.\n"})
    assert machine.check() == []
    session = machine.session()
    session.reads("docs/gaps.md", missing=True)
    session.save(machine.home)
    assert places(machine.check()) == [("dead-path", "planner.md", 1)]


def test_what_no_fact_settles_goes_to_a_model(machine, model):
    machine.commit({"src/app.py": ""})
    machine.commit({"CLAUDE.md": "- Be brief.\n- 路由在 `src/routes.py`。\n"})
    model.will({"edits": [{"op": "update", "targets": ["CLAUDE.md:2"], "text": "路由在 src 里。", "reason": "Gone."}]})
    (change,) = model.json()["changes"]
    assert "Git has no record of it" in model.prompts[0]
    assert change["by_hand"]


def test_a_name_in_a_nested_file_means_the_file_in_its_own_folder(machine):
    machine.commit({"web/parser.py": "web", "cli/parser.py": "cli", "web/CLAUDE.md": "Read `parser.py` first.\n"})
    machine.commit({"web/parser.py": None})
    assert places(machine.check()) == [("dead-path", "CLAUDE.md", 1)]


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("app/(shop)/[...id]/page.tsx", "See [app/(shop)/[...id]/page.tsx](mdc:app/(shop)/[...id]/page.tsx)."),
        ("docs/guide.md", "See [@docs/guide.md](/workspace/docs/guide.md)."),
        ("patches/till@4.0.1.patch", "See `patches/till@4.0.1.patch`."),
    ],
)
def test_a_path_with_brackets_or_an_at_sign_is_checked(machine, path, line):
    machine.commit({path: "old", "src/app.py": "", "CLAUDE.md": f"{line}\n"})
    machine.commit({path: None})
    (finding,) = machine.check()
    assert finding.message.startswith(f"`{path}` was removed")


def test_a_script_that_left_the_root_is_followed(machine):
    machine.commit({"serve.py": "serve", "CLAUDE.md": "Start it:\n\n```sh\npython serve.py\n```\n"})
    machine.commit({"serve.py": None, "tools/serve.py": "serve"})
    assert "python tools/serve.py" in tidy_and_undo(machine, ["update"])["CLAUDE.md"]


def test_a_control_character_in_a_former_files_name_does_not_spoil_the_log(machine):
    machine.commit({"a\x01b": "odd", "src/old.py": "old", "CLAUDE.md": "Start at `src/old.py`.\n"})
    machine.commit({"a\x01b": None, "src/old.py": None})
    assert places(machine.check()) == [("dead-path", "CLAUDE.md", 1)]


@pytest.mark.parametrize(
    "text",
    [
        '---\npaths:\n  - "web/locales/**"\n---\n\nKeep keys sorted.\n',
        "Put each language in `web/locales/[code]/`.\n",
        "Name each file `web/locales/text_<code>.json`.\n",
    ],
)
def test_the_folder_of_a_pattern_is_checked(machine, text):
    machine.commit({"web/locales/en.json": "{}", "web/app.ts": "", ".claude/rules/words.md": text})
    machine.commit({"web/locales/en.json": None})
    (finding,) = machine.check()
    assert finding.message.startswith("`web/locales/` was removed")
