"""Seeded walks that mix our commands with real git, formatters, edits by hand and a move of the project's folder.

After every step: no text that a person wrote is lost, no command has claimed what it did not do, and `status` is
green exactly when it should be. To walk further, give the first seed and the number of seeds:

    PYTEST_WALKS=100,500 pytest tests/pipeline/test_ordinary_days.py
"""

import os
import random
import re
import subprocess
from contextlib import suppress
from pathlib import Path

import pytest
from support import checkouts
from support.checkouts import IN_CLAUDE_MD

import dreaming
from dreaming.agents.claude_folders import folder_name

FIRST_SEED, SEED_COUNT = map(int, os.environ.get("PYTEST_WALKS", "0,6").split(","))
SEED_THAT_APPLIES_TWICE = 1036  # On two branches, and then resets.
STEPS = 60

# Each lesson is known by one word, which nothing else has.
WISHES = {
    "pnpm": "use pnpm, not npm",
    "generated": "never edit the generated client",
    "squash": "always squash migrations before merging",
    "database": "never mock the database",
}
LESSON_WORD = re.compile(r"pnpm|generated|squash|database|ticket\d+x")
THEIR_WORD = re.compile(r"mine\d+x")
TOLD = (
    "Close *every* {} within __one__ working day of the release",
    "Ask about {} first",
    "Read {}, then its log_file",
)


class Walk:
    """One user's days. Each public method is a step that the walk may take."""

    def __init__(self, machine, seed):
        self._machine = machine
        self._random = random.Random(seed)
        self._has_remote = seed % 3 != 0
        self._serial = 0
        self._branches = ["main"]
        self._old_folders = []
        self._excused = set()  # The lessons that the user took out, took back or acknowledged as missing.
        self._history = []
        checkouts.start_repository(machine, "https://example.com/acme/shop" if self._has_remote else "")
        machine.hears("hello")

    def take_steps(self):
        weights = {
            self.run: 4,
            self.apply: 4,
            self.remember: 4,
            self.undo: 4,
            self.apply_again: 2,
            self.forget: 1,
            self.acknowledge: 0.5,
            self.commit: 3,
            self.stash: 1.5,
            self.pop_stash: 1.5,
            self.reset: 1.5,
            self.switch: 3,
            self.merge: 1,
            self.reformat: 2,
            self.write_by_hand: 3,
            self.edit_a_lesson: 1.5,
            self.move: 0.5,
        }
        for step in self._random.choices(list(weights), list(weights.values()), k=STEPS):
            self._history.append(step.__name__)
            self._machine.at(self._machine.days - 30, "23:00:00")  # The evening of the latest session.
            try:
                step()
                self._check_status()
            except AssertionError as error:
                error.add_note("\n".join([*self._history, self._rules()]))
                raise

    # Our commands

    def run(self):
        word = self._random.choice(sorted(WISHES))
        self._machine.hears(WISHES[word], WISHES[word])
        stores = self._random.choice([IN_CLAUDE_MD, IN_CLAUDE_MD, []])
        before = self._files()
        self._machine.run(stores=stores)
        assert self._files() == before

    def apply(self):
        waiting = dreaming.pending(self._machine.options())
        ids = []
        for change in waiting:
            # This user accepts no fix to their own text, since that would be asking us to change it.
            if LESSON_WORD.search(change.text) and not THEIR_WORD.search(repr(change.touched)):
                ids.append(change.id)
        if ids:
            self._write(lambda: self._machine.apply(*ids[: self._random.randint(1, 3)]))

    def remember(self):
        text = self._random.choice(TOLD).format(self._new_word("ticket"))
        stores = self._random.choice([IN_CLAUDE_MD, IN_CLAUDE_MD, []])
        assert self._write(lambda: dreaming.remember(text, self._machine.options(stores=stores)))

    def apply_again(self):
        change = self._some_change("applied", "undone")
        if change:
            self._write(lambda: self._machine.apply(change.id))

    def forget(self):
        change = self._some_change("applied")
        if change and change.adds:
            self._write(lambda: dreaming.forget(change.id, self._machine.options()))

    def undo(self):
        change = self._some_change("applied")
        if change is None or self._random.random() < 0.3:
            self._write(self._machine.undo)
            return
        word = _word_of(change)
        is_alone = [_word_of(other) for other in self._changes("applied")].count(word) == 1
        lines = [line for line in self._items() if word in line]
        is_plainly_there = change.store.startswith("instructions") and len(lines) == 1 and "mine" not in lines[0]
        entry = self._write(lambda: self._machine.undo(change.id))
        if change.op == "add" and is_alone and is_plainly_there:
            assert entry, "The lesson is there as we wrote it, so undo must take it out."

    def acknowledge(self):
        self._excused |= {_word_of(change) for change in self._changes("applied")} - self._loaded()
        assert dreaming.status(self._machine.options(), acknowledge=True).status == "green"

    # Git

    def commit(self):
        self._git("commit", "-am", "work")

    def stash(self):
        self._git("stash")

    def pop_stash(self):
        if not self._git("stash", "pop") and "<<<<<<<" in self._rules():
            self._git("reset", "--hard")

    def reset(self):
        if self._random.random() < 0.8 or not self._git("reset", "--hard", "HEAD~1"):
            self._git("reset", "--hard")

    def switch(self):
        if len(self._branches) < 3 and self._random.random() < 0.5:
            self._branches.append(self._new_word("topic"))
            self._git("switch", "-c", self._branches[-1])
            return
        self._random.choice([self.commit, self.commit, self.stash])()
        self._git("switch", self._random.choice(self._branches))

    def merge(self):
        self.commit()
        if not self._git("merge", "--no-edit", self._random.choice(self._branches)):
            self._git("merge", "--abort")

    # Editors

    def reformat(self):
        formatters = [checkouts.prettier, checkouts.with_windows_line_ends, checkouts.with_block_on_top]
        formatter = self._random.choice(formatters)
        self._history[-1] += f" {formatter.__name__}"
        self._machine.write("CLAUDE.md", formatter(self._rules()))

    def write_by_hand(self):
        word = self._new_word("mine")
        index = self._vault() / "MEMORY.md"
        place = self._random.choice(["block", "top", "end", "index"])
        if place == "block":
            self._machine.write("CLAUDE.md", checkouts.with_bullet_in_block(self._rules(), f"Water {word}."))
        elif place == "top":
            self._machine.write("CLAUDE.md", f"Feed {word}.\n\n{self._rules()}")
        elif place == "end":
            self._machine.write("CLAUDE.md", f"{self._rules()}\n- Paint {word}.\n")
        else:
            self._machine.write(index, f"{index.read_text() if index.exists() else ''}- Walk {word}.\n")

    def edit_a_lesson(self):
        """Delete one of our lines, or add a word to it."""
        lessons = [item for item in self._items() if LESSON_WORD.search(item)]
        if not lessons:
            return
        item = self._random.choice(lessons)
        edited = self._random.choice(["", f"{item.rstrip()} Says {self._new_word('mine')}.\n"])
        self._history[-1] += f" {item!r} -> {edited!r}"
        self._machine.write("CLAUDE.md", self._rules().replace(item, edited, 1))
        self._excused.update(LESSON_WORD.findall(item))

    def move(self):
        self._old_folders.append(checkouts.rename_project(self._machine, self._new_word("shop")))
        os.chdir(self._machine.project)
        if not self._has_remote:
            lines = [f"'{folder}' = '{self._machine.project}'" for folder in self._old_folders]
            self._machine.configure("\n".join(["[folders]", *lines]))

    # What must hold

    def _write(self, command):
        """Run a command that writes, check what it claims, and return its entry, or None if it refused."""
        before = self._files()
        entry = None
        try:
            entry = command()
        except dreaming.DreamingError as error:
            self._history[-1] += f": {error}"
        after = self._files()
        changed = {path for path in before.keys() | after.keys() if before.get(path) != after.get(path)}
        assert not any(folder.exists() for folder in self._old_folders)
        assert _their_words(after) >= _their_words(before)
        if entry is None:
            assert not changed
            return None

        self._history[-1] += f": {[(change.id, change.op, change.text, change.store[:5]) for change in entry.changes]}"
        assert set(entry.files) == changed
        for change in entry.changes:
            if change.edits_files and entry.act == "apply":
                self._check_applied(change)
            elif change.adds and change.edits_files:
                self._check_undone(change, has_written=bool(changed))
        return entry

    def _check_applied(self, change):
        word = _word_of(change)
        if change.adds:
            assert word in self._loaded()
            assert len([item for item in self._items() if word in item and "mine" not in item]) <= 1
            self._excused.discard(word)
        elif change.op == "archive" or change.keeps:
            self._excused.add(word)

    def _check_undone(self, change, *, has_written):
        word = _word_of(change)
        is_still_applied = word in map(_word_of, self._changes("applied"))
        if not is_still_applied:
            holder = self._rules() if change.store.startswith("instructions") else self._index(change.store)
            untouched = [line for line in holder.split("\n- ") if "Says mine" not in " ".join(line.split())]
            assert not any(word in line for line in untouched)  # A line that they have reworded is theirs, and stays.
        if not has_written and not is_still_applied and word not in self._excused:
            for branch in self._git_output("branch", "--no-merged").split():
                assert word not in self._git_output("show", f"{branch}:CLAUDE.md"), "Undo must say where it is."
        self._excused.add(word)

    def _check_status(self):
        health = dreaming.status(self._machine.options())
        applied = {_word_of(change) for change in self._changes("applied") if change.adds}
        absent = applied - self._loaded()
        if absent - self._excused:
            assert health.status != "green", f"{absent - self._excused} went missing in silence."
        words = [_word_of(change) for change in self._changes("applied") if change.adds]
        if not absent and len(words) == len(applied):
            assert health.status == "green", health.reasons

    # Looking

    def _new_word(self, stem):
        self._serial += 1
        return f"{stem}{self._serial}x"

    def _git(self, *words):
        """Run git, and return whether it succeeded."""
        self._history[-1] += f" ({' '.join(words)})"
        with suppress(subprocess.CalledProcessError):
            self._machine.git(*words)
            return True
        return False

    def _git_output(self, *words):
        return subprocess.run(["git", *words], cwd=self._machine.project, capture_output=True, text=True).stdout

    def _rules(self):
        return (self._machine.project / "CLAUDE.md").read_bytes().decode()

    def _items(self):
        return re.findall(r"(?m)^- .*\n(?:  .*\n)*", self._rules())

    def _vault(self):
        return self._machine.home / ".claude/projects" / folder_name(str(self._machine.project)) / "memory"

    def _index(self, store):
        index = Path(store.partition(":")[2]) / "MEMORY.md"
        return index.read_text() if index.exists() else ""

    def _loaded(self):
        return set(LESSON_WORD.findall(self._rules() + self._index(f"vault:{self._vault()}")))

    def _files(self):
        paths = [*self._machine.project.glob("*.md"), *self._machine.home.glob(".claude/projects/*/memory/**/*")]
        return {str(path): path.read_bytes() for path in paths if path.is_file()}

    def _changes(self, *statuses):
        change_by_id = {}
        for entry in dreaming.log(self._machine.options()):
            for change in entry.changes:
                if change.status in statuses and change.edits_files:
                    change_by_id[change.id] = change
        return sorted(change_by_id.values(), key=lambda change: (change.text, change.op, change.proposed_at))

    def _some_change(self, *statuses):
        """Return a change that holds no words of the user's. To undo a copy of those is to ask for their removal."""
        candidates = [change for change in self._changes(*statuses) if not THEIR_WORD.search(change.text)]
        return self._random.choice(candidates) if candidates else None


def _word_of(change):
    match = LESSON_WORD.search(change.text)
    return match[0] if match else "no word"


def _their_words(files):
    return set(THEIR_WORD.findall(b" ".join(files.values()).decode()))


@pytest.mark.parametrize("seed", [*range(FIRST_SEED, FIRST_SEED + SEED_COUNT), SEED_THAT_APPLIES_TWICE])
def test_memory_survives_a_programmers_ordinary_days(machine, seed):
    Walk(machine, seed).take_steps()
