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
from dreaming.settings import Settings, _keys
from dreaming.stores.editing import frontmatter
from dreaming.transcripts.readers import documents, line_logs

ROOT = Path(__file__).parents[1]
PAGES = {
    each.relative_to(ROOT).as_posix(): each.read_text("utf-8")
    for each in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
}
MANUAL = "\n".join(PAGES.values())
# These wait for a browser, a scheduler or a paid agent. Their own tests run them against stand-ins.
ONLY_PARSED = re.compile(r"--web|--schedule|eval (?!--gate)")


def blocks(language):
    return {name: found for name, text in PAGES.items() if (found := re.findall(rf"(?s)```{language}\n(.*?)```", text))}


def lines(name):
    return re.findall(r"(?m)^dreaming .*", "".join(blocks("sh")[name]))


@pytest.mark.parametrize("name", [name for name in blocks("sh") if lines(name)])
def test_the_commands_on_a_page_run(machine, double, name):
    double("claude-cli").will(doubles.ECHO)
    machine.hears_rules(2)
    for line in lines(name):
        command, *words = shlex.split(line, comments=True)[1:]
        if ONLY_PARSED.search(line):
            assert cli.commands[command].make_context(command, words).args == []
            continue
        if words == ["ID"]:
            words = [machine.mine().memories[0].id]
        result = machine.cli(command, *words, input=("a\n" if command == "review" else "\n") * 9)
        assert result.exit_code == (3 if "--gate" in line else 0), result.output


def test_the_python_examples_run(machine, monkeypatch):
    machine.hears(*["use pnpm, not npm"] * 5)
    monkeypatch.chdir(machine.folder)
    for block in (each for found in blocks("python").values() for each in found):
        exec(block, {})
    assert "pnpm" in (machine.project / "AGENTS.md").read_text()


def test_the_files_in_the_examples_are_accepted(machine):
    for block in (each for found in blocks("toml").values() for each in found):
        if "prompt =" in block:
            task = str(machine.write("task.toml", block))
            assert loading.tasks(EvalSettings(builtin=False), [task], machine.home, machine.project)
        else:
            machine.configure(block)
            assert machine.cli("check").exit_code == 0
    machine.configure("")
    (answer,) = blocks("json")["docs/models.md"]
    assert [each.status for each in dreaming.propose(answer, machine.options()).set_aside] == ["refused"] * 2


def test_the_manual_names_every_command_flag_setting_and_function():
    commands, spans = dict(releasing.commands()), " ".join(re.findall(r"```.*?```|`[^`]+`", MANUAL, re.DOTALL))
    reference = {
        word for span in re.findall("`([^`\n]+)`", PAGES["docs/commands.md"]) for word in re.findall(r"[\w-]+", span)
    }
    functions = {name for name in dreaming.__all__ if name.islower()}
    assert ({name.split()[-1] for name in commands} | functions) - reference == set()
    flags = {flag for command in commands.values() for flag in releasing.flags(command)}
    flags = {flag for flag in flags if flag.replace("--no-", "--") not in flags - {flag}}
    assert (flags | {key.rpartition(".")[2] for key in _keys(Settings)}) - set(re.findall(r"[\w-]+", spans)) == set()


def test_every_command_and_flag_that_the_manual_or_a_message_names_exists():
    commands = dict(releasing.commands())
    texts = [MANUAL, *(each.read_text("utf-8") for each in ROOT.glob("src/**/*.py"))]
    for name, rest in (
        each for text in texts for each in re.findall(r'[`"](dreaming (?!is )[a-z-]+)( [^`"\n]*)?[`"]', text)
    ):
        known = {
            flag for each, command in commands.items() if each.startswith(name) for flag in releasing.flags(command)
        }
        assert (name in commands, set(re.findall(r"--[a-z-]+", rest)) - known) == (True, set()), name


def test_the_defaults_and_limits_are_the_codes():
    for keys, values in re.findall(
        r"(?m)^\| ((?:`\w+`(?:, )?)+)[^|]*\| ((?:`[^`]+`(?:, )?)+) \|", PAGES["docs/commands.md"]
    ):
        for key, value in zip(re.findall(r"\w+", keys), re.findall("`([^`]+)`", values), strict=False):
            if key in Settings.__struct_fields__ and key != "mode":
                found, stated = getattr(Settings(), key), files.parse_toml(f"a = {value}".encode())["a"]
                assert (list(found) if isinstance(found, tuple) else found) == stated, key
    sizes = (f"{each >> 20} MB" for each in (files.MAX_BYTES, files.MAX_TOML, line_logs.MAX_LINE))
    for limit in (*sizes, f"{documents.MAX_SESSION >> 30} GB", f"{frontmatter.MAX_YAML:,}", f"{files.MAX_DOTS} dots"):
        assert f" {limit}" in PAGES["docs/troubleshooting.md"]


@pytest.mark.parametrize("name", PAGES)
def test_links_and_named_source_files_lead_somewhere(name):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", re.sub(r"(?ms)```.*?```|^    .*?$", "", PAGES[name])
    ):
        path = (ROOT / name).parent / target if target else ROOT / name
        headings = re.findall(r"(?m)^#+ (.*)", path.read_text("utf-8")) if anchor else ()
        assert path.exists()
        assert anchor in {"", *(re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings)}
    ours = " ".join(each.as_posix() for folder in ("src", "tests", "bench") for each in (ROOT / folder).rglob("*.py"))
    for file in re.findall(r"`([\w/]+\.py)`", PAGES[name]) if name in ("ARCHITECTURE.md", "docs/extending.md") else ():
        assert f"/{file}" in ours
