"""Asking a model several things at once."""

import threading
from collections.abc import Sequence
from concurrent.futures import Future

from dreaming.models.backends import program
from dreaming.models.model import Model
from dreaming.records.calls import Reply, Request


def _ask(model: Model, request: Request, reply: Future[Reply]) -> None:
    try:
        reply.set_result(model.ask(request))
    except BaseException as error:
        reply.set_exception(error)


def ask_together(model: Model, requests: Sequence[Request]) -> list[Reply]:
    """The replies, in order. A thread pool would not do: on Ctrl-C it waits for its calls, which can take minutes."""
    if len(requests) == 1:
        return [model.ask(requests[0])]
    replies = []
    for request in requests:
        replies.append(Future[Reply]())
        threading.Thread(target=_ask, args=(model, request, replies[-1]), daemon=True).start()
    try:
        return [reply.result() for reply in replies]
    except BaseException:
        program.stop_all()
        raise
