"""A target for each parser of ours: a sound sample, and a function that any bytes must get through."""

import json
import re
import tomllib
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

import dreaming
from dreaming import settings
from dreaming.adherence.check_files import as_toml, read_check
from dreaming.adherence.events import command_events
from dreaming.adherence.matching import any_is_done
from dreaming.adherence.wording import what_is_blocked
from dreaming.evals import loading
from dreaming.files import Draft, decode
from dreaming.mining import trace
from dreaming.pipeline import secrets
from dreaming.pipeline.env import open_env
from dreaming.pipeline.ingest import read_files
from dreaming.pipeline.load import location_of
from dreaming.pipeline.project_checks import project_checks
from dreaming.planning.drafting import render, with_targets
from dreaming.records.answers import Answer
from dreaming.records.changes import Change
from dreaming.records.checks import EventPattern
from dreaming.records.evals import EvalSettings
from dreaming.records.events import Cursor
from dreaming.records.signals import Evidence
from dreaming.records.triggers import Trigger
from dreaming.reflection.llm import answers
from dreaming.routines.local import retyped_routines
from dreaming.stores import hook_messages
from dreaming.stores.registry import open_store
from dreaming.text import clauses, display, jsonc, literals, prose, redaction, shell
from dreaming.transcripts import projects
from dreaming.transcripts import registry as readers
from support import agents, formats
from support.machine import RULES

# What people and editors put into files, and what each format gives a meaning.
PIECES = (
    *("\n", "\r", " ", "\t", "\0", "\ufeff", "\u2028", "é", "a", "a ", "A. ", "1", "1.", "1e999", "-", "- ", "---\n"),
    *("#", "## a\n", "`", "```\n", "~~~", "*", "**", "_", "[", "[[", "](", "(", "{", '{"a":', '"', "'", "\\", "/"),
    *("/*", "a/", "a.", "a-", ":", "a: ", "=", ",", "|", "@", "&a ", "*a ", "<", "<a>", "<!--", ">", "<<<<<<< \n"),
    *("\\ud800", "null", "[]", "\n ", "\n\n", "$", "password", "http://", "[remote "),
    *("pw=", "aB1", "aB1/", " -p ", "key ", "token: ", "a1.", "curl -b ", "login -p", "name=pw ", "<pw>"),
    *("cookie: a=b;", "ssh -a a@b.cc ", "[a](", "~~", "├─ "),
)


class Target(NamedTuple):
    sample: bytes  # Sound input, for a fuzzer to start from.
    feed: Callable[[bytes], None]  # It raises only where the product is at fault.


# Memory stores.

# A hash or a date in a file's name: "0a1b2c3d4e5f6a7b", "2026-04-01".
_HASH_OR_DATE = re.compile(r"[0-9a-f]{16}|\d[\d-]+")


def store_targets(machine, store_format):
    """Return a target for each kind of file that a store reads once a lesson has been applied to it."""
    store = store_format(machine)
    machine.env["DREAMING_NOW"] = formats.NOW
    for slug, text in formats.SEEDS.items():
        store.put(slug, text)
    machine.hears_rules(1)
    machine.run(stores=[store.name])
    machine.apply()

    with open_env(machine.options(), writing=False) as env:
        location = location_of(env, env.project)
    draft = Draft()  # It keeps each file that the store asks for.
    open_store(store.name).load(draft, location)

    targets = {}
    for path, data in draft._files.items():
        kind = _kind_of_file(path)
        if kind in targets:
            continue
        if data or kind.endswith(".json"):
            targets[kind] = Target(data or b"{}", partial(_feed_store, store.name, location, path))
    return targets


def _kind_of_file(path):
    """Return a name that is the same for all of a store's files that have the same form."""
    if any(slug in path for slug in (*formats.SEEDS, "pnpm")):
        return "note"
    return _HASH_OR_DATE.sub("x", Path(path).name)


def _feed_store(store_name, location, path, data):
    """Check that, whatever the file holds, a lesson is refused or is added beside the memories that were there."""
    store = open_store(store_name)
    draft = Draft({str(path): data})
    before = store.load(draft, location)
    with suppress(dreaming.DreamingError):
        change = Change(
            id="0a1b2c3d",
            op="add",
            status="pending",
            store=store_name,
            targets=(),
            text="Keep zebras close.",
            reason="",
            sessions=2,
            evidence=(),
            title="Zebras",
            scope=store.scope(location),
            proposed_at=location.now,
        )
        render(with_targets(change, ()), draft)
        after = store.load(draft, location)
        has_the_lesson = any("zebras close" in memory.text for memory in after.memories)
        assert after.unread or has_the_lesson, "The lesson is not there."
        all_text = "".join(memory.text for memory in after.memories)
        for memory in before.memories:
            assert memory.text in all_text, "A memory has changed."


# Transcripts.


def transcript_targets(machine, writer_class):
    """Return a target for the file of one agent's session, and for up to two of its parts if they are files too."""
    writer = writer_class(machine)
    writer.save(
        ("says", RULES[0]),
        ("runs", "cat a.yml", "cat: a.yml: No such file or directory", 1),
        ("injects", "<a>b</a>"),
    )
    part_files = sorted(machine.home.rglob("prt_*.json"))[:2]  # Only earlier OpenCode has them.
    return _session_targets(writer.path, part_files)


def etienne_targets(machine):
    chat = formats.Skills(machine).chat("a", RULES[0], "Done.")
    return _session_targets(chat, part_files=[])


def _session_targets(session_file, part_files):
    targets = {}
    for number, path in enumerate([session_file, *part_files]):
        targets[str(number)] = Target(path.read_bytes(), partial(_feed_transcript, session_file, path))
    return targets


def _feed_transcript(session_file, path, data):
    """Put the data in one of a session's files, and read the session."""
    path.write_bytes(data)
    with suppress(OSError):
        readers.peek(str(session_file))
    job = read_files.ReadJob(path=str(session_file), size=len(data), cursor=Cursor(), trace=None)
    assert isinstance(read_files.read(job), read_files.ReadJob | str)


# Everything else.


def other_targets(machine):
    """Return the targets for the files of settings, and for the parsers of plain text."""
    with open_env(machine.options(), writing=False) as env:
        user_file = env.user_file
    project = machine.project
    task_file = machine.folder / "task.toml"
    sample_task = min(Path(loading.__file__).with_name("tasks").glob("*.toml"))
    return {
        "settings": _file_target(
            user_file,
            sample=b'mode = "auto"\n[caps]\n',
            read=lambda: settings.load(user_file, project, env.options),
        ),
        "project": _file_target(
            project / ".dreaming.toml",
            sample=b'stores = ["vault:a"]\n',
            read=lambda: settings.load(project / "none", project, env.options),
        ),
        "keys": _file_target(
            secrets.secrets_file(env),
            sample=b'# Mine\nexport A_KEY="b"\n',
            read=lambda: secrets.secrets(env),
        ),
        "git": _file_target(
            project / ".git/config",
            sample=b'[remote "origin"]\n\turl = a@b.c:d/e.git\n',
            read=lambda: projects.identify(str(project), machine.home),
        ),
        "task": _file_target(
            task_file,
            sample=sample_task.read_bytes(),
            read=lambda: loading.load_tasks(EvalSettings(builtin=False), [str(task_file)], machine.home, project),
        ),
        "message": Target(
            sample=b'No, use `pnpm i` before you push: see "a/b.md". token=abc123\n> quoted',
            feed=_feed_message,
        ),
        "jsonc": Target(
            sample=b'{\n  // Mine.\n  "a": [1, {"b": null},], /* c */ "d": "e"\n}\n',
            feed=_feed_jsonc,
        ),
        "answer": Target(
            sample=b'```json\n{"lessons": [{"title": "a", "do": "b", "confidence": 9, "signals": ["c"]}]}\n```',
            feed=_feed_answer,
        ),
        "dream": Target(
            sample=b"# Shop\n\n- Never run `make a` in src/b.py: see [[c]].\n- Use pnpm.\n",
            feed=partial(_feed_memory, machine),
        ),
        "check": _file_target(
            project / ".dreaming.toml",
            sample=b'[[check]]\nrule = "a"\nat = { command = "git" }\nrequire = [{ edit = "*.{a,b}" }]\n',
            read=lambda: _read_checks(project, env.options),
        ),
        "shell": Target(
            sample=b"cd a && A=1 git -C b commit -m \"$(cat <<'E'\nc\nE\n)\" | tee d; bash -c 'sed -i s/a/b/ e'",
            feed=_feed_shell,
        ),
        "slim": Target(
            sample=b"# Shop\n\nSee [a](#deep).\n\n## Code (`src/`)\n\n### Deep\n\n@b.md [c](d.md)\n" + b"Words. " * 200,
            feed=partial(_feed_instructions, machine),
        ),
        "routine": Target(
            sample=b"Bump the version to 2, update `a/b.md`, tag the commit and publish the wheel.",
            feed=_feed_routine,
        ),
        "hook": _file_target(
            machine.home / ".claude/hooks/guard.py",
            sample=b'"""Never edit a."""\nprint(f"Blocked {b}. Use pnpm, not npm.")\n',
            read=lambda: hook_messages.read([machine.home / ".claude"]),
        ),
        "trigger": Target(
            sample=b"src/**/*.py\nEdit src/a/b.py, please.",
            feed=_feed_trigger,
        ),
    }


def _file_target(path, *, sample, read):
    """Return a target that puts the data in a file and calls `read`, which may refuse it."""

    def feed(data):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        path.chmod(0o600)
        with suppress(dreaming.DreamingError):
            read()
        path.unlink()

    return Target(sample, feed)


def _feed_message(data):
    text = redaction.redact(decode(data))
    clauses.clauses(prose.own_words(text))
    literals.exact_parts(text)
    shell.prefix(text[: trace.MAX_TARGET])
    fenced = display.fenced(display.sanitize(display.literal(text)))
    assert "\x1b" not in display.escape_controls(fenced)


def _feed_jsonc(data):
    """Check that a key can be added to any object that parses, and taken out again with no other change."""
    try:
        text = decode(data)
        document = jsonc.load(text)
    except (ValueError, RecursionError):
        return
    if not isinstance(document, dict) or "ours" in document:
        return
    with suppress(RecursionError):
        with_key = jsonc.insert(text, (), "ours", [1])
        assert jsonc.load(with_key)["ours"] == [1]
        without_key = jsonc.remove(with_key, ("ours",))
        assert json.dumps(jsonc.load(without_key)) == json.dumps(document)


def _feed_answer(data):
    with suppress(ValueError):
        answers.read(decode(data), ("lessons", "edits"), Answer)


def _feed_memory(machine, data):
    """Run every pass over memory, with the data in a note and among the instructions."""
    machine.write("CLAUDE.md", data)
    machine.write(machine.vault / "note.md", b"---\nname: note\ndescription: A note\n---\n" + data)
    machine.check()


def _feed_instructions(machine, data):
    """Plan the moves out of an instruction file, with their diffs."""
    machine.write("src/cart.py", "")
    machine.write("CLAUDE.md", data)
    with suppress(dreaming.DreamingError):
        dreaming.slim(machine.options(), to_tokens=1, dry_run=True)


def _feed_routine(data):
    """Take the data for a prompt that was typed in three sessions, with a different end each time."""
    text = redaction.excerpt(decode(data), 2000)
    typings = [Evidence(session=day, message=day, at=f"2026-03-0{day}", quote=f"{text} {day}") for day in "123"]
    for routine in retyped_routines(typings):
        assert routine.name


def nightly_targets(machine):
    """Return a target for each of the records that ccgm's nightly job keeps."""
    store = formats.Learnings(machine)
    store.put("", "Staging is blue.")
    proposal = {"id": "a", "kind": "learning_add", "project": "shop", "status": "pending", "content": "It is dawn."}
    injection = {"timestamp": "2026-03-02T09:00:00Z", "session_id": "a", "injected_ids": ["b"]}
    samples = {
        "proposals/2026-03-02.jsonl": json.dumps(proposal),
        "injection-log/2026-03-02.jsonl": json.dumps(injection),
        "config.json": '{"promotion_min_agents": 2, "daily_cost_cap_usd": 1.5}',
        "cost.log": "2026-03-02\t100\t10\t0.5\tsonnet\n",
    }
    targets = {}
    for name, sample in samples.items():
        path = machine.home / ".claude/dreaming" / name
        targets[path.parts[-2] if "/" in name else name] = _file_target(path, sample=sample.encode(), read=machine.run)
    return targets


def _read_checks(project, options):
    """Check that any check that is accepted can be shown, and read back as it was."""
    settings.load(project / "none", project, options)
    for entry in project_checks(project):
        assert what_is_blocked(entry.check)
        (table,) = tomllib.loads(as_toml(entry.check))["check"]
        assert as_toml(read_check(table)) == as_toml(entry.check)


def _feed_shell(data):
    line = decode(data)[:10_000]  # As much as a trace keeps. The parser is slow on a long run of errors.
    pattern = EventPattern(command=("git commit -m",), edit=("**/*.py",), line=("a",), flag=("-rf",))
    for event in command_events(line, "/shop", "main", ("/shop",)):
        assert event.describe() is not None
        assert any_is_done([pattern], event) in (True, False)


def _feed_trigger(data):
    """Take the first line as a trigger of each kind, and try it on the rest."""
    value, _, text = decode(data).partition("\n")
    for kind in ("regex", "command_prefix", "path_glob", "phrase_set"):
        trigger = Trigger(kind, value)
        if not trigger.fault():
            assert trigger.fires(text) in (True, False)


def _groups():
    groups = {}
    for store_format in formats.FORMATS:
        groups[store_format.__name__.lower()] = partial(store_targets, store_format=store_format)
    for writer_class in agents.AGENTS:
        groups[writer_class.__name__.lower()] = partial(transcript_targets, writer_class=writer_class)
    groups["etienne"] = etienne_targets
    groups["nightly"] = nightly_targets
    groups["others"] = other_targets
    return groups


# For each group, a function that sets it up on a new machine and returns its targets by name.
GROUPS = _groups()
