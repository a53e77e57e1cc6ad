"""Checks by the agent's route: the parts of `dreaming mine` that ask for them, and what `dreaming propose` does."""

import json

from dreaming.ledger.database import transaction
from dreaming.pipeline.env import Env
from dreaming.pipeline.llm import check_answers
from dreaming.pipeline.llm.check_requests import CheckRequests
from dreaming.pipeline.read import ProjectSessions
from dreaming.records.checks import CheckAnswer
from dreaming.stores.project import ProjectMemory
from dreaming.text.display import count, literal

ANSWER_KEYS = ("rules", "descriptions", "confirmations")
_AUTHOR = "agent"
_MAX_OUTPUT = 16_000  # Tokens that an agent can be expected to write to one file.
_HOW_TO_ANSWER = (
    "Write the answer to a file outside the project, and run `dreaming propose FILE` with the same project and stores. "
    "That keeps the checks, which only count: none blocks anything unless the person approves it."
)


def pages(env: Env, history: ProjectSessions, memory: ProjectMemory, room: int) -> list[str]:
    """Return a page for each request that is open: first to confirm checks, and then to write new ones."""
    layout = CheckRequests(env, memory, history.observations)
    entries = layout.for_confirmation(_AUTHOR, room=room, max_output=_MAX_OUTPUT)
    entries += layout.for_new_memories(_AUTHOR, room=room, max_output=_MAX_OUTPUT)
    texts = []
    for entry in entries:
        request = entry.request
        schema = f"The answer's schema:\n\n```json\n{json.dumps(request.schema)}\n```"
        texts.append(f"{request.system}\n\n{_HOW_TO_ANSWER}\n\n{schema}\n\n{request.prompt}")
    return texts


def keep(env: Env, answer: CheckAnswer, projects: list[tuple[ProjectSessions, ProjectMemory]]) -> None:
    """Save an agent's checks and confirmations. Warn of the ids that are unknown, and of what is left to confirm."""
    unknown = {*answer.descriptions, *(rule.entry for rule in answer.rules)}
    unknown |= {confirmation.id for confirmation in answer.confirmations}
    if not unknown:
        return
    given = len(unknown)
    waiting = 0
    for history, memory in projects:
        with transaction(env.db):
            unknown -= check_answers.keep_rules(env, memory, answer, _AUTHOR)
            unknown -= check_answers.keep_confirmations(env, memory, answer)
        layout = CheckRequests(env, memory, history.observations)
        for entry in layout.for_confirmation(_AUTHOR, room=memory.settings.budget, max_output=_MAX_OUTPUT):
            waiting += len(entry.ids)
    if env.options.notify and len(unknown) < given:
        env.options.notify('The answer on checks was saved. "dreaming measure" shows the counts.')
    for entry_id in sorted(unknown):
        env.diagnostics.warn(
            f'{literal(entry_id)} is the id of no entry and no check in "dreaming mine". It was left out.'
        )
    if waiting:
        env.diagnostics.warn(
            f'{count(waiting, "check")} will count once you confirm some breaches. "dreaming mine --checks" shows them.'
        )
