"""The one question that `run` asks: whether the user's own agent may read their history."""

import sys
from typing import TYPE_CHECKING

import click

from dreaming.cli.console import Console, echo

if TYPE_CHECKING:
    from dreaming.hosts.model_choice import ModelOffer


def _is_terminal() -> bool:
    return all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout))


def _explanation(candidate: "ModelOffer") -> list[str]:
    from dreaming.reports.formatting import wrap
    from dreaming.text.display import count

    estimate = candidate.estimate
    cost = f"{count(estimate.calls, 'call')} and about {estimate.input_tokens:,} input tokens: ${estimate.usd:.2f}"
    cost += " at a high guess of the price" if estimate.assumed else " at list price"
    paragraphs = [
        f"What: what you typed in {count(candidate.sessions, 'session')}, what the agent had just said or run, errors "
        "that recur, and your instruction files and memory. Secrets that we recognise are removed first. "
        f'"dreaming run --model {candidate.model} --dry-run" prints it all.',
        f"To whom: {candidate.vendor}, or the provider that your {candidate.program} is set to use, under your login.",
        f"Cost: {cost}, or part of your plan's allowance. Later runs, in any project and at night, send only what is "
        f"new, within ${candidate.monthly_cap:g} in 30 days.",
    ]
    opening = f"A model finds most of the lessons in a history, and {candidate.program} is installed."
    return [wrap(opening, indent=0), "", *map(wrap, paragraphs), ""]


def offer_a_model(console: Console) -> None:
    """In a terminal, while no model has been chosen, ask once and keep the answer in the user's settings."""
    if console.as_json or console.options.model or not _is_terminal():
        return
    from dreaming.hosts import model_choice
    from dreaming.reports.formatting import at_home, wrap

    candidate = model_choice.candidate(console.options)
    if candidate is None:
        return
    echo(_explanation(candidate))
    agreed = click.confirm(f"Let {candidate.program} read it?", default=False)
    model_choice.remember(console.options, candidate.model if agreed else "local")
    other = "local" if agreed else candidate.model
    saved = f'Saved in {at_home(candidate.settings_file)}. To change it, run "dreaming init --model {other}".'
    echo([wrap(saved, indent=0), ""])


def what_a_model_adds(console: Console) -> str:
    from dreaming.reports.formatting import wrap

    advice = (
        "With no model, only rules that you stated outright and proven wrong guesses are proposed. A model also finds "
        f"what you keep asking for in other words. {console.command('run --model claude-cli')} uses your own login, "
        "as does codex-cli. Add --dry-run to see first what would be sent."
    )
    return "\n" + wrap(advice, indent=0)
