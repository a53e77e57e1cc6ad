"""What the tests of the tidy passes share."""

from pathlib import Path

WHY_AND_HOW = "\n\n**Why:** It broke once.\n\n**How to apply:** When installing."


def places(findings):
    """Return the kind, the file's name and the line of each finding."""
    return [(finding.kind, Path(finding.path).name, finding.line) for finding in findings]


def kinds_of(findings):
    return [finding.kind for finding in findings]


def write_unrelated_notes(machine, count):
    for number in range(count):
        machine.note(f"n{number}", f"Topic{number} concerns area{number}.")


def tidy_and_undo(machine, ops):
    """Run, apply and undo. Return the text that each file had after the apply, by the file's name.

    The run must plan changes with exactly these sorted ops, the apply must leave nothing to do, and the undo must
    restore every byte.
    """
    before = machine.snapshot()
    planned_ops = sorted(change.op for change in machine.run().changes)
    assert planned_ops == ops
    assert machine.snapshot() == before

    machine.apply()
    texts = _texts_by_name(machine)
    assert machine.run().changes == ()
    assert [finding for finding in machine.check() if finding.fixable] == []

    machine.undo()
    assert machine.snapshot() == before
    assert machine.run().changes == ()
    return texts


def _texts_by_name(machine):
    texts = {}
    for path, (data, _) in machine.snapshot().items():
        if path.is_file() and ".git" not in path.parts:
            texts[path.name] = data.decode()
    return texts
