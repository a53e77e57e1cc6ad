"""An invented project whose instruction file has something of each kind to slim, and prompts that are routines."""

import dreaming

RULE = "Never push to main."
BILLING_FACT = "An invoice is numbered when it is sent"
ERROR_FACT = "The till printed receipt"

GENERAL = f"## Working here\n\n- {RULE}\n- Run `make test` before you commit.\n\n"
BILLING = (
    "## Billing (`src/billing/`)\n\n"
    + "".join(f"{BILLING_FACT}, in the case number {number} of the tax office.\n\n" for number in range(12))
    + "### Rounding\n\nRound each line, and then add.\n\n"
)
ERRORS = "## Error codes\n\n| Code | Means |\n|---|---|\n" + "".join(
    f"| E{number} | {ERROR_FACT} {number} twice, or else not at all. |\n" for number in range(16)
)
INSTRUCTIONS = f"# Shop\n\n{GENERAL}{BILLING}{ERRORS}"
CODE = dict.fromkeys(["src/billing/invoice.py", "src/search/index.py", "src/cart.py", "web/app.js"], "pass\n")

RELEASE = "Bump the version to {}, update the changelog, tag the commit and publish the wheel."


def shop(machine, instructions=INSTRUCTIONS, name="CLAUDE.md"):
    """Commit the code with this instruction file, and return the file's path."""
    machine.commit(CODE | {name: instructions})
    return machine.project / name


def slim(machine, to_tokens=None, **options):
    return dreaming.slim(machine.options(**options), to_tokens=to_tokens)


def places(run):
    """Return where each section would go, by its heading."""
    return {change.cut.headings[-1]: change.cut.to for change in run.changes if change.cut.headings}


def hear_releases(machine, *versions):
    return machine.hears(*[RELEASE.format(version) for version in versions or ("1.2", "1.3", "2.0")])


def routines(run):
    return [change for change in run.changes if change.kind == "routine" and change.is_open]
