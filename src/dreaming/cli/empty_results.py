"""What commands say when they have nothing to show or to do."""

from dreaming.cli.console import Console


def nothing_waiting(console: Console) -> str:
    """Return what to say when no change is open."""
    return f"Nothing is waiting. {console.command('run')} looks for new lessons."
