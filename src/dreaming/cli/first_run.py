"""The one question that `run` asks: whether the user's own agent may read their history."""

import sys
from typing import TYPE_CHECKING

import click

from dreaming.cli.console import Console, print_lines

if TYPE_CHECKING:
    from dreaming.hosts.model_choice import ModelOffer


def offer_a_model(console: Console) -> None:
    """Ask whether to use an installed agent as the model, and save the answer in the settings.

    It asks only in a terminal, and only while no model has been chosen.
    """
    if console.as_json or console.options.model or not _is_terminal():
        return
    from dreaming.hosts import model_choice
    from dreaming.reports.formatting import with_tilde, wrap

    offer = model_choice.find_offer(console.options)
    if offer is None:
        return

    print_lines(_explain(offer))
    if click.confirm(f"Let {offer.program} read it?", default=False):
        chosen = offer.model
        alternative = "local"
    else:
        chosen = "local"
        alternative = offer.model
    model_choice.save_model(console.options, chosen)

    file = with_tilde(offer.settings_file)
    confirmation = f'Saved in {file}. To change it, run "dreaming init --model {alternative}".'
    print_lines([wrap(confirmation, indent=0), ""])


def what_a_model_adds(console: Console) -> str:
    """Return the paragraph that ends a run without a model."""
    from dreaming.reports.formatting import wrap

    advice = (
        "With no model, only rules that you stated outright and proven wrong guesses are proposed. "
        "A model also finds what you keep asking for in other words. "
        f"{console.command('run --model claude-cli')} uses your own login, as does codex-cli. "
        "Add --dry-run to see first what would be sent."
    )
    return "\n" + wrap(advice, indent=0)


def _is_terminal() -> bool:
    # A stream is None if the process was started without it.
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))


def _explain(offer: "ModelOffer") -> list[str]:
    """Return lines that say what would be sent, to whom, and at what cost."""
    from dreaming.reports.formatting import wrap
    from dreaming.text.display import count

    opening = f"A model finds most of the lessons in a history, and {offer.program} is installed."
    what = (
        f"What: what you typed in {count(offer.sessions, 'session')}, what the agent had just said "
        "or run, errors that recur, code that seems to break one of your rules, and your instruction files and memory. "
        "Secrets that we recognise are removed first. "
        f'"dreaming run --model {offer.model} --dry-run" prints it all.'
    )
    to_whom = f"To whom: {offer.vendor}, or the provider that your {offer.program} is set to use, under your login."

    estimate = offer.estimate
    pricing = "a high guess of the price" if estimate.assumed else "list price"
    cost = (
        f"Cost: {count(estimate.calls, 'call')} and about {estimate.input_tokens:,} input tokens: "
        f"${estimate.usd:.2f} at {pricing}, or part of your plan's allowance. "
        "Later runs, in any project and at night, send only what is new, "
        f"within ${offer.monthly_cap:g} in 30 days."
    )
    return [wrap(opening, indent=0), "", wrap(what), wrap(to_whom), wrap(cost), ""]
