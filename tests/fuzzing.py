"""A target for each parser of ours: a sound sample, and a function that any bytes must get through.

python tests/fuzzing.py [SECONDS [NAME...]]   each target under Atheris, for so long
python tests/fuzzing.py --slow [NAME...]      looks for input whose time grows faster than its size
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from msgspec.structs import replace
from support import agents, formats
from support.machine import RULES, Machine

import dreaming
from dreaming import settings
from dreaming.evals import loading
from dreaming.files import Draft, decode
from dreaming.mining import trace
from dreaming.pipeline import secrets
from dreaming.pipeline.env import open_env
from dreaming.pipeline.ingest import read_files
from dreaming.pipeline.load import location_of
from dreaming.planning.drafting import render, with_targets
from dreaming.records.changes import Change
from dreaming.records.evals import EvalSettings
from dreaming.records.events import Cursor
from dreaming.records.triggers import Trigger
from dreaming.reflection.llm import answers
from dreaming.stores.registry import open_store
from dreaming.text import clauses, display, jsonc, literals, prose, redaction, shell
from dreaming.transcripts import projects
from dreaming.transcripts import registry as readers

STEPS = (("says", RULES[0]), ("runs", "cat a.yml", "cat: a.yml: No such file or directory", 1), ("injects", "<a>b</a>"))
# What people and editors put into files, and what each format gives a meaning.
PIECES = (
    *("\n", "\r", " ", "\t", "\0", "\ufeff", "\u2028", "é", "a", "a ", "A. ", "1", "1.", "1e999", "-", "- ", "---\n"),
    *("#", "## a\n", "`", "```\n", "~~~", "*", "**", "_", "[", "[[", "](", "(", "{", '{"a":', '"', "'", "\\", "/"),
    *("/*", "a/", "a.", "a-", ":", "a: ", "=", ",", "|", "@", "&a ", "*a ", "<", "<a>", "<!--", ">", "<<<<<<< \n"),
    *("\\ud800", "null", "[]", "\n ", "\n\n", "$", "password", "http://", "[remote "),
)


def a_store(made, site, path, data):
    """Whatever the file holds, a lesson is refused, or is added beside the memories that were there."""
    store, draft = open_store(made.name), Draft({str(path): data})
    old = store.load(draft, site)
    change = Change("0a1b2c3d", "add", "pending", made.name, (), "Keep zebras close.", "", 2, (), title="Zebras")
    with suppress(dreaming.DreamingError):
        change = with_targets(replace(change, scope=store.scope(site), proposed_at=site.now), ())
        render(change, draft)
        new = store.load(draft, site)
        assert new.unread or any("zebras close" in each.text for each in new.memories), "The lesson is not there."
        kept = "".join(each.text for each in new.memories)
        assert all(each.text in kept for each in old.memories), "A memory has changed."


def stores(machine, make):
    made = make(machine)
    machine.env["DREAMING_NOW"] = formats.NOW
    for slug, text in formats.SEEDS.items():
        made.put(slug, text)
    machine.hears_rules(1)
    machine.run(stores=[made.name])
    machine.apply()
    with open_env(machine.options(), writing=False) as env:
        site = location_of(env, env.project)
    open_store(made.name).load(draft := Draft(), site)
    kinds = {}
    for name, data in draft._files.items():
        is_own = any(slug in name for slug in (*formats.SEEDS, "pnpm"))
        kind = "note" if is_own else re.sub(r"[0-9a-f]{16}|\d[\d-]+", "x", Path(name).name)
        if data or kind.endswith(".json"):
            kinds.setdefault(kind, (data or b"{}", partial(a_store, made, site, name)))
    return kinds


def a_transcript(session, path, data):
    path.write_bytes(data)
    with suppress(OSError):
        readers.peek(str(session))
    assert isinstance(
        read_files.read(read_files.ReadJob(str(session), len(data), Cursor(), None)), read_files.ReadJob | str
    )


def transcripts(machine, make):
    if make is formats.Skills:
        session = make(machine).chat("a", RULES[0], "Done.")
    else:
        (agent := make(machine)).save(*STEPS)
        session = agent.path
    parts = sorted(machine.home.rglob("prt_*.json"))[:2]
    return {
        str(at): (path.read_bytes(), partial(a_transcript, session, path)) for at, path in enumerate([session, *parts])
    }


def a_message(data):
    text = redaction.redact(decode(data))
    clauses.clauses(prose.own_words(text))
    literals.exact_parts(text)
    shell.prefix(text[: trace.MAX_TARGET])
    assert "\x1b" not in display.escape_controls(display.fenced(display.sanitize(display.literal(text))))


def some_jsonc(data):
    try:
        value = jsonc.load(text := decode(data))
    except (ValueError, RecursionError):
        return
    if isinstance(value, dict) and "ours" not in value:
        with suppress(RecursionError):
            assert jsonc.load(grown := jsonc.insert(text, (), "ours", [1]))["ours"] == [1]
            assert json.dumps(jsonc.load(jsonc.remove(grown, ("ours",)))) == json.dumps(value)


def an_answer(data):
    with suppress(ValueError):
        answers.read(decode(data), ("lessons", "edits"))


def a_trigger(data):
    value, _, text = decode(data).partition("\n")
    for trigger in (Trigger(kind, value) for kind in ("regex", "command_prefix", "path_glob", "phrase_set")):
        assert trigger.fault() or trigger.fires(text) in (True, False)


def a_file(path, read, data):
    path.write_bytes(data)
    path.chmod(0o600)
    with suppress(dreaming.DreamingError):
        read()
    path.unlink()


def a_dream(machine, data):
    """Every pass over memory, with the text in a note and among the instructions."""
    machine.write("CLAUDE.md", data)
    machine.write(machine.vault / "note.md", b"---\nname: note\ndescription: A note\n---\n" + data)
    machine.check()


def others(machine):
    with open_env(machine.options(), writing=False) as env:
        config, task, root = env.user_file, machine.folder / "task.toml", machine.project
    files = {
        "settings": (config, b'mode = "auto"\n[caps]\n', lambda: settings.load(config, root, env.options)),
        "project": (
            root / ".dreaming.toml",
            b'stores = ["vault:a"]\n',
            lambda: settings.load(root / "none", root, env.options),
        ),
        "keys": (secrets.secrets_file(env), b'# Mine\nexport A_KEY="b"\n', lambda: secrets.secrets(env)),
        "git": (
            root / ".git/config",
            b'[remote "origin"]\n\turl = a@b.c:d/e.git\n',
            lambda: projects.identify(str(root), machine.home),
        ),
        "task": (
            task,
            min(Path(loading.__file__).with_name("tasks").glob("*.toml")).read_bytes(),
            lambda: loading.load_tasks(EvalSettings(builtin=False), [str(task)], machine.home, root),
        ),
    }
    return {name: (seed, partial(a_file, path, read)) for name, (path, seed, read) in files.items()} | {
        "message": (b'No, use `pnpm i` before you push: see "a/b.md". token=abc123\n> quoted', a_message),
        "jsonc": (b'{\n  // Mine.\n  "a": [1, {"b": null},], /* c */ "d": "e"\n}\n', some_jsonc),
        "answer": (
            b'```json\n{"lessons": [{"title": "a", "do": "b", "confidence": 9, "signals": ["c"]}]}\n```',
            an_answer,
        ),
        "dream": (b"# Shop\n\n- Never run `make a` in src/b.py: see [[c]].\n- Use pnpm.\n", partial(a_dream, machine)),
        "trigger": (b"src/**/*.py\nEdit src/a/b.py, please.", a_trigger),
    }


GROUPS = {
    **{each.__name__.lower(): partial(stores, make=each) for each in formats.FORMATS},
    **{each.__name__.lower(): partial(transcripts, make=each) for each in agents.AGENTS},
    "etienne": partial(transcripts, make=formats.Skills),
    "others": others,
}


def timed(target, data):
    start = time.process_time()
    target(data)
    return time.process_time() - start


def slow(name, seed, target):
    """Each piece is repeated at each of some places. Four times the input should not take ten times as long."""
    ends = sorted({0, *(each.end() for each in re.finditer(rb'\n|: "?|= "?|\] ?|- ', seed))})
    found = False
    for piece in PIECES:
        for at in ends[:: 1 + len(ends) // 8]:
            small, large = (seed[:at] + piece.encode() * times + seed[at:] for times in (1500, 6000))
            if (first := timed(target, small)) > 0.01 and (second := timed(target, large)) > 10 * first:
                print(f"{name}: {piece!r} after {seed[:at][-30:]!r}: {first:.2f} s, then {second:.2f} s", flush=True)
                found = True
                break
    return found


def fuzz(name, seed, target, seconds, folder):
    import atheris

    for module in [each for key, each in sys.modules.items() if key.startswith("dreaming.")]:
        classes = [each for each in vars(module).values() if isinstance(each, type)]
        for each in (each for owner in (module, *classes) for each in vars(owner).values()):
            if isinstance(each, type(fuzz)) and each.__module__ == module.__name__:
                atheris.instrument_func(each)
    (corpus := folder / "corpus").mkdir()
    (corpus / "seed").write_bytes(seed)
    words = "".join('"' + "".join(f"\\x{byte:02x}" for byte in each.encode()) + '"\n' for each in PIECES)
    (folder / "words").write_text(words)
    kept = f"-artifact_prefix={tempfile.gettempdir()}/dreaming-{name}-"
    atheris.Setup(
        [name, str(corpus), f"-dict={folder}/words", f"-max_total_time={seconds}", "-timeout=10", kept], target
    )
    atheris.Fuzz()


def targets(group, folder):
    made = GROUPS[group](Machine(Path(folder).resolve()))
    return {f"{group}:{name}": each for name, each in made.items()}


def main(how="20", *wanted):
    os.environ.clear()
    failed = False
    with tempfile.TemporaryDirectory() as top:
        os.environ["HOME"] = top
        if how == "--one":  # libFuzzer ends its process.
            name, seconds, folder = wanted
            return fuzz(name, *targets(name.partition(":")[0], folder)[name], seconds, Path(folder))
        for group in GROUPS:
            for name, (seed, target) in targets(group, tempfile.mkdtemp(dir=top)).items():
                if wanted and not name.startswith(wanted):
                    continue
                if how == "--slow":
                    failed |= slow(name, seed, target)
                    continue
                words = [sys.executable, __file__, "--one", name, how, tempfile.mkdtemp(dir=top)]
                done = subprocess.run(words, env={"PYTHONPATH": os.pathsep.join(sys.path)}, capture_output=True)
                said = (done.stdout if done.returncode else b"") + b"".join(
                    done.stderr.splitlines(True)[-2 if done.returncode else -1 :]
                )
                print(name, decode(said).strip(), flush=True)
                failed |= done.returncode != 0
    return failed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
