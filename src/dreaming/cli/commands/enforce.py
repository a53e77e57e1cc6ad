"""`dreaming enforce` makes a rule's check a guard."""

import sys

import click

import dreaming
from dreaming.cli.common_options import common_options
from dreaming.cli.console import Console, print_lines, print_warning
from dreaming.errors import DreamingError


@common_options("--project", "--transcripts", "--store", "--json", refused=["--all-projects"])
@click.command()
@click.argument("rule", metavar="ID|FILE:LINE")
@click.option("--yes", is_flag=True, help="Do not ask.")
@click.option("--off", is_flag=True, help="End the guard. The rule stays, and is still counted.")
def enforce(console: Console, *, rule: str, yes: bool, off: bool) -> None:
    """Have hooks block what breaks a rule.

    It shows what would have been blocked in past sessions, and asks. "dreaming measure" lists the rules.
    """
    from dreaming.reports.guards import preview_lines

    if off:
        entry = dreaming.enforce(rule, console.options, off=True)
        console.show(entry, ["The guard is off. The rule stays, and is still counted."], entry.warnings)
        return

    preview = dreaming.preview_guard(rule, console.options)
    if console.as_json and not yes:
        console.show(preview, warnings=preview.warnings)
        return
    if not console.as_json:
        print_lines([*preview_lines(preview), ""])
    if not yes and not _person_agrees():
        console.advise("Nothing was changed.")
        return

    entry = dreaming.enforce(rule, console.options, seen=preview)
    change = entry.changes[0]
    lines = [f"The guard is saved. {console.command(f'enforce {rule} --off')} ends it."]
    if change.adds:
        lines.append(
            f'The rule was in no memory, so it is now in {change.store}. "dreaming undo {change.id}" undoes both.'
        )
    console.show(entry, lines, entry.warnings)
    if any(check.at_end for check in preview.checks):
        _warn_of_older_hooks(console)


def _person_agrees() -> bool:
    try:
        return click.confirm("Make it a guard?", default=False)
    except click.Abort:
        if sys.stdin.isatty():
            raise
        raise DreamingError("Nobody is there to answer, so nothing was changed. To say yes, add --yes.") from None


def _warn_of_older_hooks(console: Console) -> None:
    from dreaming.hosts.hook_install import agents_without_a_turn_end_hook

    for title in agents_without_a_turn_end_hook(console.options):
        print_warning(f'{title} has our hooks, but not yet the one for the end of a turn. Run "dreaming init --hooks".')
