"""`dreaming hook` is what an agent's hooks start.

A real hook never comes this way: `dreaming/__main__.py` passes it on before click is loaded. This
gives the command its help, and its place in the list.
"""

import click


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("arguments", metavar="EVENT [--agent NAME]", nargs=-1)
def hook(*, arguments: tuple[str, ...]) -> None:
    """Answer a call from one of an agent's hooks.

    Agents start this, with their JSON on stdin. "dreaming init" installs the hooks.
    """
    from dreaming.hosts.hook import main

    main(list(arguments))
