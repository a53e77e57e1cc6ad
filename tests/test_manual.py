"""The manual's examples run, and its reference pages say what the code does."""

import re
import shlex
from pathlib import Path

import pytest
import releasing
from support import doubles

import dreaming
from dreaming import files
from dreaming.cli.main import cli
from dreaming.evals import loading
from dreaming.records.evals import EvalSettings
from dreaming.settings import Settings, dotted_keys
from dreaming.stores.editing import frontmatter
from dreaming.transcripts.readers import documents, line_logs

ROOT = Path(__file__).parents[1]
MEGABYTE = 2**20
GIGABYTE = 2**30

# Commands that wait for a browser, a scheduler or a paid agent: "dreaming review --web".
# Their own tests run them against stand-ins.
ONLY_PARSED = re.compile(r"--web|--schedule|CLAUDE.md:|eval (?!--gate)")
# A line of a shell example that runs the tool: "dreaming apply --all".
COMMAND_LINE = re.compile(r"(?m)^dreaming .*")
# A command in backticks or quotes, and its arguments: `dreaming run --force`. Not "dreaming is".
NAMED_COMMAND = re.compile(r'[`"](dreaming (?!is )[a-z][a-z-]*)( [^`"\n]*)?[`"]')
FLAG = re.compile(r"--[a-z-]+")  # --dry-run
WORD = re.compile(r"[\w-]+")  # max_lessons, --dry-run
CODE_SPAN = re.compile("`([^`\n]+)`")  # `run`
CODE_BLOCK_OR_SPAN = re.compile(r"(?s)```.*?```|`[^`]+`")  # A fenced block, or `run`
FENCED_OR_INDENTED_BLOCK = re.compile(r"(?ms)```.*?```|^    .*?$")
# The keys and the defaults in a row of settings: "| `model`, `mode` | `"local"`, `"propose"` |".
SETTINGS_ROW = re.compile(r"(?m)^\| ((?:`\w+`(?:, )?)+)[^|]*\| ((?:`[^`]+`(?:, )?)+) \|")
# The file and the anchor of a link within the repository: "](models.md#settings)".
LOCAL_LINK = re.compile(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)")
HEADING = re.compile(r"(?m)^#+ (.*)")  # ## Exit codes
NOT_IN_AN_ANCHOR = re.compile(r"[^\w -]")  # The comma in "Said again, and again".
SOURCE_FILE = re.compile(r"`([\w/]+\.py)`")  # `pipeline/dream.py`


def read_pages():
    pages = {}
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]):
        pages[path.relative_to(ROOT).as_posix()] = path.read_text("utf-8")
    return pages


PAGES = read_pages()
MANUAL = "\n".join(PAGES.values())


def code_blocks(text, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", text)


def command_lines(page):
    return COMMAND_LINE.findall("".join(code_blocks(PAGES[page], "sh")))


def flags_of(commands):
    flags = set()
    for command in commands:
        flags.update(releasing.flags(command))
    return flags


def anchors_in(path):
    anchors = set()
    for heading in HEADING.findall(path.read_text("utf-8")):
        anchors.add(NOT_IN_AN_ANCHOR.sub("", heading).lower().replace(" ", "-"))
    return anchors


def python_files():
    paths = []
    for folder in ("src", "tests", "bench"):
        paths.extend(path.as_posix() for path in (ROOT / folder).rglob("*.py"))
    return paths


@pytest.mark.parametrize("page", [page for page in PAGES if command_lines(page)])
def test_the_commands_on_a_page_run(machine, double, page):
    double("claude-cli").will(doubles.ECHO)
    machine.hears_rules(2)
    for line in command_lines(page):
        _program, command, *arguments = shlex.split(line, comments=True)
        if ONLY_PARSED.search(line):
            context = cli.commands[command].make_context(command, arguments)
            assert context.args == []
            continue

        if arguments == ["ID"]:
            arguments = [machine.mine().memories[0].id]
        # A review accepts each change, and any other question gets its default.
        answer = "a\n" if command == "review" else "\n"
        result = machine.cli(command, *arguments, input=answer * 9)

        # With no results yet, the eval's gate is paused.
        expected_exit_code = 3 if "--gate" in line else 0
        assert result.exit_code == expected_exit_code, result.output


def test_the_python_examples_run(machine, monkeypatch):
    machine.hears(*["use pnpm, not npm"] * 5)
    monkeypatch.chdir(machine.folder)
    for block in code_blocks(MANUAL, "python"):
        exec(block, {})
    assert "pnpm" in (machine.project / "AGENTS.md").read_text()


def test_the_files_in_the_examples_are_accepted(machine):
    for block in code_blocks(MANUAL, "toml"):
        is_eval_task = "prompt =" in block
        if is_eval_task:
            task = str(machine.write("task.toml", block))
            assert loading.load_tasks(EvalSettings(builtin=False), [task], machine.home, machine.project)
        elif "[[check]]" in block:
            machine.write(".dreaming.toml", block)
            assert len(machine.json("measure")["adherence"]) == block.count("[[check]]")
        else:
            machine.configure(block)
            assert machine.cli("check").exit_code == 0

    machine.configure("")
    (answer,) = code_blocks(PAGES["docs/models.md"], "json")
    # It fits the schema, but what it cites is not in this machine's history.
    skipped = dreaming.propose(answer, machine.options()).set_aside
    assert [lesson.status for lesson in skipped] == ["refused", "refused"]


def test_the_manual_names_every_command_flag_setting_and_function():
    commands = dict(releasing.commands())
    in_the_reference = set(WORD.findall(" ".join(CODE_SPAN.findall(PAGES["docs/commands.md"]))))
    in_the_manual = set(WORD.findall(" ".join(CODE_BLOCK_OR_SPAN.findall(MANUAL))))

    for name in commands:
        assert name.split()[-1] in in_the_reference
    for name in dreaming.__all__:
        is_function = name.islower()
        if is_function:
            assert name in in_the_reference

    flags = flags_of(commands.values())
    for flag in flags:
        negates_another = flag.startswith("--no-") and flag.replace("--no-", "--") in flags
        if not negates_another:
            assert flag in in_the_manual
    for key in dotted_keys(Settings):
        assert key.rpartition(".")[2] in in_the_manual


def test_every_command_and_flag_that_the_manual_or_a_message_names_exists():
    commands = dict(releasing.commands())
    sources = [path.read_text("utf-8") for path in ROOT.glob("src/**/*.py")]
    for text in (MANUAL, *sources):
        for name, arguments in NAMED_COMMAND.findall(text):
            assert name in commands
            with_subcommands = [commands[full] for full in commands if full.startswith(name)]
            assert set(FLAG.findall(arguments)) <= flags_of(with_subcommands), name


def test_the_defaults_and_limits_are_the_codes():
    for keys_cell, defaults_cell in SETTINGS_ROW.findall(PAGES["docs/commands.md"]):
        keys = CODE_SPAN.findall(keys_cell)
        defaults = CODE_SPAN.findall(defaults_cell)
        for key, default in zip(keys, defaults, strict=False):
            # In the code the mode is empty by default, so that a store's own setting can decide.
            if key not in Settings.__struct_fields__ or key == "mode":
                continue
            stated = files.parse_toml(f"value = {default}".encode())["value"]
            actual = getattr(Settings(), key)
            if isinstance(actual, tuple):
                actual = list(actual)
            assert actual == stated, key

    troubleshooting = PAGES["docs/troubleshooting.md"]
    assert f" {files.MAX_BYTES // MEGABYTE} MB" in troubleshooting
    assert f" {files.MAX_TOML // MEGABYTE} MB" in troubleshooting
    assert f" {line_logs.MAX_LINE // MEGABYTE} MB" in troubleshooting
    assert f" {documents.MAX_SESSION // GIGABYTE} GB" in troubleshooting
    assert f" {frontmatter.MAX_YAML:,}" in troubleshooting
    assert f" {files.MAX_DOTS} dots" in troubleshooting


@pytest.mark.parametrize("page", PAGES)
def test_links_and_named_source_files_lead_somewhere(page):
    prose = FENCED_OR_INDENTED_BLOCK.sub("", PAGES[page])
    for target, anchor in LOCAL_LINK.findall(prose):
        path = ROOT / page
        if target:
            path = path.parent / target
        assert path.exists()
        if anchor:
            assert anchor in anchors_in(path)

    if page in ("ARCHITECTURE.md", "docs/extending.md"):
        existing = " ".join(python_files())
        for file in SOURCE_FILE.findall(PAGES[page]):
            assert f"/{file}" in existing
