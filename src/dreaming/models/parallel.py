"""Asking a model several things at once."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future

from dreaming.models.backends import program
from dreaming.models.model import Model
from dreaming.records.calls import Reply, Request


def ask_together(model: Model, requests: Sequence[Request]) -> list[Reply]:
    """Send all the requests at once, and return their replies in the same order."""
    if len(requests) == 1:
        return [model.ask(requests[0])]

    # A thread pool would not do: on Ctrl-C it waits for its calls, which can take minutes.
    futures = []
    for request in requests:
        future: Future[Reply] = Future()
        futures.append(future)
        threading.Thread(target=_ask_into, args=(future, model, request), daemon=True).start()
    try:
        return [future.result() for future in futures]
    except BaseException:
        program.stop_all()
        raise


def _ask_into(future: Future[Reply], model: Model, request: Request) -> None:
    """Ask the model, and put its reply, or whatever it raised, in the future."""
    try:
        future.set_result(model.ask(request))
    except BaseException as error:
        future.set_exception(error)
