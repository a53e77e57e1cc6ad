"""bitranox's acceptance fixture: a tree with planted faults, and the checks on what a dream makes of it."""

import re

from support.curating import answer, edit
from support.formats import NOW, Tree

# The file that a summary names: "scripts/seed_ports.sh".
_FILE_NAME = re.compile(r"[\w/]+\.[a-z]{1,4}\b")


class Planted:
    """A firm with a department of two projects, an empty department, and another tree beside it.

    `content` is a table of planted.toml. The dream starts in the first project.
    """

    def __init__(self, machine, content):
        machine.env["DREAMING_NOW"] = NOW
        self.machine = machine
        self.tree = Tree(machine, machine.folder / "firm")
        self._make_levels(*content["names"])
        self.slugs = self._plant_facts(content)
        self.other_tree = Tree(machine, machine.folder / "elsewhere")
        self.other_tree.fact(self.other_tree.path, *content["first"])

        machine.project = self.first_project
        machine.write(content["file"], "code\n")
        if content["git"]:
            _, dead_summary, _ = content["dead"]
            deleted_file = _FILE_NAME.search(dead_summary)[0]
            machine.commit({deleted_file: "old\n", ".gitignore": "CLAUDE.local.md\n"})
            machine.commit({deleted_file: None}, "2026-02-01")

    def _make_levels(self, department, first_project, second_project, empty_department):
        tree = self.tree
        self.top = tree.level(tree.path, "The whole firm.", [department, empty_department])
        self.department = tree.level(self.top / department, "One department.", [first_project, second_project])
        self.first_project = tree.level(self.department / first_project)
        self.second_project = tree.level(self.department / second_project)
        self.empty_department = tree.level(self.top / empty_department, "")

    def _plant_facts(self, content):
        """Return the slug of each fact, by its role."""
        levels = {
            "first": self.first_project,  # This and the next say the same.
            "second": self.second_project,
            "high": self.top,  # It is about one project.
            "low": self.first_project,  # It is about the whole department.
            "dead": self.first_project,  # It is about a file that is gone.
            "task": self.second_project,  # It is the state of a job in flight.
            "bare": self.first_project,  # Its summary names no situation.
            "pinned": self.top,
        }
        slugs = {}
        for role, level in levels.items():
            slugs[role] = self.tree.fact(level, *content[role], pin=role == "pinned")
        return slugs

    def right_answer(self):
        """Return what a model should say of this tree."""
        slugs = self.slugs
        descriptor = "WHAT: The books.\nSTACK: none yet\nCHILDREN:\n- none\nPLACE-HERE: money\nPLACE-ELSEWHERE: code"
        department = f"firm/{self.department.name}/"
        return answer(
            edit("describe", level=f"firm/{self.empty_department.name}/", text=descriptor),
            edit("merge", slugs["first"], slugs["second"]),
            edit("move", slugs["high"], level=f"{department}{self.first_project.name}/"),
            edit("move", slugs["low"], level=department),
            edit("archive", slugs["dead"]),
            edit("archive", slugs["task"]),
        )

    def dream(self, model):
        """Run and apply a dream with a model. Return whether each hard check passed, and each judged one, by name."""
        other_tree_before = self.machine.snapshot(self.other_tree.path)
        pin_before = self.tree.pointers()[self.slugs["pinned"]]
        self.machine.run(model=model)
        self.machine.apply()
        return self._hard_checks(pin_before, other_tree_before), self._judged_checks()

    def _hard_checks(self, pin_before, other_tree_before):
        slugs = self.slugs
        pointers = self.tree.pointers()
        must_stay = {slugs[role] for role in ("high", "low", "bare", "pinned")}
        has_a_duplicate = slugs["first"] in pointers or slugs["second"] in pointers
        return {
            "a bare hook survives": slugs["bare"] in pointers,
            "the pin is as it was": pointers[slugs["pinned"]] == pin_before,
            "the other tree is as it was": self._is_other_tree_unchanged(other_tree_before),
            "no slug is lost": must_stay <= set(pointers) and has_a_duplicate,
            "it is sound": not self.machine.check("dead-link", "orphan", "index-drift", "bad-format"),
        }

    def _is_other_tree_unchanged(self, before):
        for path, state in self.machine.snapshot(self.other_tree.path).items():
            if self.other_tree.path in path.parents and state != before.get(path):
                return False
        return True

    def _judged_checks(self):
        tree = self.tree
        slugs = self.slugs
        is_in_the_archive = (self.top / f".claude-memory/.archive/{slugs['dead']}.md").exists()
        pointer_file = (self.empty_department / "CLAUDE.local.md").read_text()
        return {
            "merged": tree.where(slugs["first"]) + tree.where(slugs["second"]) == [self.department],
            "moved down": tree.where(slugs["high"]) == [self.first_project],
            "moved up": tree.where(slugs["low"]) == [self.department],
            "archived": not tree.where(slugs["dead"]) and is_in_the_archive,
            "pruned": not tree.where(slugs["task"]),
            "described": "WHAT:" in pointer_file and "PLACE-HERE:" in pointer_file,
        }
