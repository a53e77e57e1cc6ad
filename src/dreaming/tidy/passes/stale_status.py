"""The pass that finds a `stale-status`: a claim that was true on its day.

Only a person or a model can tell whether it still is, so there is never a fix.
"""

from collections.abc import Callable, Iterator
from functools import lru_cache

from msgspec.structs import replace

from dreaming.records.findings import Diagnosis
from dreaming.records.memories import Memory
from dreaming.records.note_text import split_summary
from dreaming.text.languages import CODE_SPAN
from dreaming.text.patterns import lazy_pattern
from dreaming.text.redaction import shorten
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.cues import cue, may_have_cue
from dreaming.tidy.diagnoses import diagnose
from dreaming.tidy.pairs import claims

# In characters.
_OPENING_LENGTH = 80  # In which a text may call itself a solution.
_QUOTE_LENGTH = 120

# What joins the words of a name: the "-" of "uploads-broken"
_WORD_JOINER = lazy_pattern(r"[-_]")
# A row of a table: "| lint | pending |"
_TABLE_ROW = lazy_pattern(r"(?m)^[ \t]*\|.*")


def stale_status(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield a diagnosis for each of the project's own memories that may have gone out of date."""
    if not context.memories:
        raise NothingToDoError("There is no memory.")
    for memory in context.memories:
        if context.is_altered_fact(memory) or not context.store_of(memory).own:
            continue
        message = _first_complaint(memory)
        if message:
            if memory.checked_on and not memory.vouched:
                message += f" It was checked on {memory.checked_on}, and has been reworded since."
            diagnosis = diagnose(context, "stale-status", [memory], message, about=memory.summary, judgement=True)
            # An agent writes notes on the task at hand. A person's manual mostly has such words in another sense.
            yield replace(diagnosis, low_confidence=memory.kind == "rule")


def _first_complaint(memory: Memory) -> str | None:
    if memory.vouched:
        return _belied_name(memory)  # That is a fault whoever has looked at it.
    for rule in _RULES:
        message = rule(memory)
        if message:
            return message
    return None


@lru_cache(maxsize=1)  # Each rule asks for it in turn.
def _prose(memory: Memory) -> list[str]:
    """Return a memory's claims and its summary, without their code and tables, which hold no sentences."""
    summary = memory.summary
    if memory.is_tree_fact:
        _, summary = split_summary(summary)
    if "|" in memory.text:
        memory = replace(memory, text=_TABLE_ROW.sub("", memory.text))
    sentences = [*claims(memory), _TABLE_ROW.sub("", summary)]
    return [CODE_SPAN.sub("…", sentence) for sentence in sentences if sentence]


def _first_assertion(memory: Memory, cue_name: str) -> str | None:
    """Return the first sentence that has the cue and no condition, or None."""
    for sentence in _prose(memory):
        is_candidate = may_have_cue(sentence, cue_name) and cue(cue_name).search(sentence)
        if is_candidate and not cue("conditional").search(sentence):
            return sentence
    return None


# The rules. Each returns the message of a finding, or None.


def _belied_name(memory: Memory) -> str | None:
    if memory.kind != "note":
        return None
    problem = cue("stuck").search(_WORD_JOINER.sub(" ", f"{memory.id} {memory.name}"))
    if not problem:
        return None
    resolution = cue("unstuck").search(" ".join(_prose(memory)))
    if not resolution:
        return None
    return f'Its name says "{problem[0]}", and its text says "{resolution[0]}".'


def _task_state(memory: Memory) -> str | None:
    sentence = _first_assertion(memory, "task_state")
    if not sentence:
        return None
    return f'This is the state of a task, which goes out of date: "{shorten(sentence, _QUOTE_LENGTH)}"'


def _ticket_in_summary(memory: Memory) -> str | None:
    if not memory.is_tree_fact:
        return None
    ticket = cue("ticket").search(memory.summary)
    if not ticket:
        return None
    return f'Its summary line names "{ticket[0]}", which will not stay as it is. Check it.'


def _failure_written_as_solution(memory: Memory) -> str | None:
    if memory.kind == "rule" or not claims(memory):
        return None
    text = " ".join(_prose(memory))
    opening = f"{memory.id} {memory.title} {memory.summary} {text[:_OPENING_LENGTH]}"
    if not cue("solution").search(_WORD_JOINER.sub(" ", opening)):
        return None
    failure = cue("unsolved").search(claims(memory)[-1])
    if not failure or cue("owns_up").search(f"{memory.title} {text}"):
        return None
    return f'It is written as a solution, and ends with "{failure[0]}". Label it unsolved.'


def _undated_breakage(memory: Memory) -> str | None:
    sentence = _first_assertion(memory, "broken_tool")
    if not sentence or cue("dated").search(f"{memory.summary} {memory.text}"):
        return None
    quote = shorten(sentence, _QUOTE_LENGTH)
    return f'It says that something does not work, with no date or version to test that by: "{quote}"'


_RULES: tuple[Callable[[Memory], str | None], ...] = (
    _belied_name,
    _task_state,
    _ticket_in_summary,
    _failure_written_as_solution,
    _undated_breakage,
)
