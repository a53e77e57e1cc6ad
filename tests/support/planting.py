"""bitranox's acceptance fixture, and its checks."""

import re

from support.formats import NOW, Tree


class Planted:
    def __init__(self, machine, content):
        machine.env["DREAMING_NOW"] = NOW
        self.machine, self.content, self.tree = machine, content, Tree(machine, machine.folder / "firm")
        names, top = content["names"], self.tree.path
        self.top = self.tree.level(top, "The whole firm.", [names[0], names[3]])
        self.department = self.tree.level(top / names[0], "One department.", names[1:3])
        self.one, self.two = (self.tree.level(self.department / name) for name in names[1:3])
        self.empty = self.tree.level(top / names[3], "")
        places = {"first": self.one, "second": self.two, "high": top, "low": self.one, "dead": self.one}
        places |= {"task": self.two, "bare": self.one, "pinned": top}
        self.slugs = {key: self.tree.fact(level, *content[key], pin=key == "pinned") for key, level in places.items()}
        self.other = Tree(machine, machine.folder / "elsewhere")
        self.other.fact(self.other.path, *content["first"])
        machine.project = self.one
        machine.write(content["file"], "code\n")
        if content["git"]:
            dead = re.search(r"[\w/]+\.[a-z]{1,4}\b", content["dead"][1])[0]
            machine.commit({dead: "old\n", ".gitignore": "CLAUDE.local.md\n"})
            machine.commit({dead: None}, "2026-02-01")

    def dream(self):
        """Returns the hard checks and the judged ones, each by name."""
        tree, slugs, other = self.tree, self.slugs, self.machine.snapshot(self.other.path)
        pin = tree.pointers()[slugs["pinned"]]
        self.result = self.machine.run(model="local")
        self.machine.apply()
        left, gone = set(tree.pointers()), {slugs[key] for key in ("dead", "task", "first", "second")}
        hard = {
            "a bare hook survives": slugs["bare"] in left,
            "the pin is as it was": tree.pointers()[slugs["pinned"]] == pin,
            "the other tree is as it was": all(
                state == other.get(path)
                for path, state in self.machine.snapshot(self.other.path).items()
                if self.other.path in path.parents
            ),
            "no slug is lost": set(slugs.values()) - gone <= left and bool({slugs["first"], slugs["second"]} & left),
            "it is sound": not self.machine.check("dead-link", "orphan", "index-drift", "bad-format"),
        }
        judged = {
            "merged": tree.where(slugs["first"]) + tree.where(slugs["second"]) == [self.department],
            "moved down": tree.where(slugs["high"]) == [self.one],
            "moved up": tree.where(slugs["low"]) == [self.department],
            "archived": slugs["dead"] not in left
            and (self.top / f".claude-memory/.archive/{slugs['dead']}.md").exists(),
            "pruned": slugs["task"] not in left,
            "described": all(key in (self.empty / "CLAUDE.local.md").read_text() for key in ("WHAT:", "PLACE-HERE:")),
        }
        return hard, judged
