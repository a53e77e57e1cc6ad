"""What a model is told. The words are in `prompts/`; this lays the records out beneath them."""

import json
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from string import Template
from typing import Any, get_args

from dreaming.records.calls import SIGNATURE, Request, Stage
from dreaming.records.changes import REFUSED, Change, Proposal
from dreaming.records.lessons import Lesson
from dreaming.records.memories import Memory
from dreaming.records.packages import package_of
from dreaming.records.signals import Evidence, Feedback, FeedbackStatus, Signal, support
from dreaming.text.display import count, escape_controls, fenced, literal
from dreaming.text.redaction import excerpt, redact, shorten
from dreaming.text.tokens import cautious

# The steps whose answer is an `Answer`, with the keys that it has. Any other step has a schema file of its name.
_ANSWER_KEYS: dict[Stage, tuple[str, ...]] = {
    "map": ("lessons", "edits"),
    "reduce": ("edits",),
    "judge": ("stance",),
    "tidy": ("edits",),
    "grade": ("score",),
}

# What a model is told of a change, by its status. It is told nothing of one that was discarded.
VERDICTS: dict[str, FeedbackStatus] = {
    "pending": "open",
    "dwelling": "open",
    "applied": "accepted",
    "rejected": "rejected",
    "undone": "rejected",
}

_PROMPTS = Path(__file__).with_name("prompts")
_SHARED_PASSAGES = ("trust", "worth", "lessons", "edits", "check_format")  # Any prompt can include one, as "$trust".

_MAX_PER_VERDICT = 12  # Earlier changes.
_SESSION_LABEL_LENGTH = 4
# The most characters that are shown of each.
_MAX_MEMORY = 2000
_MAX_FEEDBACK = 300
_MAX_ERROR = 240
_MAX_QUOTE = 200


# Requests


def request(step: Stage, model: str, *sections: str) -> Request:
    """Return the request for a step, with these sections as its prompt."""
    return Request(
        step=step,
        model=model,
        system=instructions(step),
        # The signature comes first here too: Claude Code takes a prompt that starts with "/" for a command.
        prompt=SIGNATURE + "".join(sections),
        schema=_make_strict(step_schema(step)),
    )


def strategies_request(model: str, *sections: str) -> Request:
    """Return the request that draws strategies from whole conversations. It is a part of the step `curate`."""
    return Request(
        step="curate",
        model=model,
        system=instructions("curate_strategies"),
        prompt=SIGNATURE + "".join(sections),
        schema=_make_strict(schema("lessons", "edits")),
    )


def brief_for_an_agent(text: str, answer_schema: dict[str, Any]) -> str:
    """Return instructions together with the schema of their answer, which a model's back end would enforce."""
    return f"{text}\n\nThe answer's schema:\n\n```json\n{json.dumps(answer_schema)}\n```"


def step_schema(step: Stage) -> dict[str, Any]:
    """Return the JSON schema of a step's answer. An answer must have its first key."""
    if step in _ANSWER_KEYS:
        return schema(*_ANSWER_KEYS[step])
    own_schema: dict[str, Any] = json.loads(_read_prompt_file(f"{step}.schema.json"))
    return own_schema


def section(title: str, entries: Iterable[str]) -> str:
    """Return a heading with the entries under it, or nothing if there are none."""
    body = "\n".join(entries)
    return f"\n\n## {title}\n\n{body}" if body else ""


def instructions(name: str) -> str:
    """Return a prompt under the signature by which we know our own calls in a transcript."""
    return f"{SIGNATURE}\n{prompt_text(name)}"


def prompt_text(name: str, **values: object) -> str:
    """Return the text of `prompts/NAME.md`, with the shared passages and these values filled in."""
    passages = {passage: _read_prompt_file(f"{passage}.md") for passage in _SHARED_PASSAGES}
    passages["lessons"] = Template(passages["lessons"]).substitute(passages)
    return Template(_read_prompt_file(f"{name}.md")).substitute(passages, **values)


def schema(*keys: str) -> dict[str, Any]:
    """Return the JSON schema of an answer that has these keys."""
    properties = json.loads(_read_prompt_file("answer.schema.json"))["properties"]
    return {"type": "object", "properties": {key: properties[key] for key in keys}}


def line_tokens(line: str) -> int:
    """Return the most tokens that a line of a prompt is likely to take, with its line end."""
    return cautious(line) + 1


@cache
def _read_prompt_file(name: str) -> str:
    return (_PROMPTS / name).read_text("utf-8").strip()


def _make_strict(node: Any) -> Any:
    """Return a schema in the form that every vendor takes: all keys required, and no others allowed."""
    if isinstance(node, list):
        return [_make_strict(item) for item in node]
    if not isinstance(node, dict):
        return node
    strict = {key: _make_strict(value) for key, value in node.items()}
    if "properties" in node:
        strict["required"] = list(node["properties"])
        strict["additionalProperties"] = False
    return strict


# Entries


def day_label(at: str) -> str:
    """Return the day of a time that came from a transcript, safe to put in a prompt."""
    return escape_controls(at[:10])


def session_label(item: Evidence) -> str:
    """Return a short name for a quote's session, safe to put in a prompt. Its forks have the same."""
    session = item.fork_of or item.session
    ending = session[-_SESSION_LABEL_LENGTH:]
    return escape_controls(" ".join(ending.split()))


def signal_entry(signal: Signal) -> str:
    """Return a signal's entry, with all its quotes."""
    facts = [f"{signal.id} {signal.kind}"]
    if signal.project:
        facts.append(literal(signal.project))
    if signal.subject:
        facts.append(literal(signal.subject))
    if signal.sessions > 1:
        facts.append(count(signal.sessions, "session"))
    if signal.worked:
        facts.append(f"what worked: {literal(signal.worked)}")
    head = f"- {', '.join(facts)}"

    quotes = [_full_quote(item, with_speaker=signal.kind == "episode") for item in signal.evidence]
    if len(quotes) == 1:
        return f"{head} {quotes[0]}"
    return "\n  - ".join([head, *quotes])


def failure_entry(failure: Signal) -> str:
    """Return a failure's entry: one time that it happened, with its cause and with what worked."""
    shown = failure.evidence[-1]
    if failure.kind == "struggle_arc":  # Which ends with the call that worked.
        shown = failure.evidence[0]
    how_often = f"{count(failure.sessions, 'session')}, last on {day_label(shown.at)}"
    lines = [
        f"- {failure.id} {how_often}: {literal(shorten(shown.context, _MAX_QUOTE))}",
        f"  error: {literal(shorten(shown.quote, _MAX_ERROR))}",
    ]
    if failure.cause:
        lines.append(f"  the agent said next: {literal(shorten(failure.cause, _MAX_ERROR))}")
    if failure.worked:
        label = "what worked" if failure.kind == "wrong-guess" else "a like call that worked next"
        lines.append(f"  {label}: {literal(shorten(failure.worked, _MAX_QUOTE))}")
    return "\n".join(lines)


def step_entry(step: Signal) -> str:
    """Return the entry of one message or call of a conversation that is shown whole."""
    item = step.evidence[0]
    if item.typed:
        return f"- {step.id} person: {literal(item.quote)}"
    entry = f"- {step.id} agent or tool: {literal(item.quote)}"
    return f"{entry} after {literal(item.context)}" if item.context else entry


def memory_entry(memory: Memory, name: str, *, whole: bool = False) -> str:
    """Return a memory's entry. A long text is shortened, unless it is wanted `whole`."""
    facts = [literal(redact(name))]
    if memory.kind != "rule":  # A hand-written rule needs only its name, which gives its file and line.
        facts.append(memory.kind)
        if memory.title:
            facts.append(literal(memory.title))
        if memory.is_tree_fact and memory.summary:
            facts.append(literal(memory.summary))
        if memory.written:
            facts.append(literal(memory.written))
    if memory.pinned:
        facts.append("pinned")
    if memory.importance:
        facts.append(f"importance {memory.importance}")
    head = f"- {', '.join(facts)}:"

    text = memory.text if whole else shorten(memory.text, _MAX_MEMORY)
    layout_matters = memory.kind == "note" or memory.anchors or "\n`" in text
    if "\n" in text and layout_matters:
        return f"{head}\n{fenced(text)}"
    return f"{head} {literal(text)}"


def lesson_entry(number: int, lesson: Lesson, later: Sequence[Evidence] = ()) -> str:
    """Return a lesson's entry, with its clearest quote and its latest.

    `later` are messages since then that may take it back.
    """
    earliest = lesson.evidence[0]
    latest = lesson.evidence[-1]
    clearest = lesson.quotes[0]
    sessions = count(support(lesson.evidence), "session")
    facts = [
        f"{sessions} from {day_label(earliest.at)} to {day_label(latest.at)}",
        f"confidence {lesson.confidence:g}",
    ]
    package = package_of(lesson.evidence)
    if package:
        facts.append(f"only for the package {literal(package)}")
    if lesson.written_in:
        facts.append(f"already in {literal(lesson.written_in.place)}")

    lines = [f"{number}. {literal(lesson.text)} ({', '.join(facts)})"]
    lines.append(f"   cites: {_short_quote(clearest)}")
    if latest != clearest:
        lines.append(f"   cites: {_short_quote(latest)}")
    for message in later:
        lines.append(f"   said later, perhaps on the same subject: {_short_quote(message)}")
    return "\n".join(lines)


def feedback_entry(item: Feedback) -> str:
    """Return the entry that says what became of an earlier change."""
    entry = f"- {item.id} {item.verdict}: {literal(item.text)}"
    if item.comment:
        entry += f", with the comment {literal(item.comment)}"
    return entry


def _full_quote(item: Evidence, *, with_speaker: bool) -> str:
    parts = [day_label(item.at), f"s{session_label(item)}"]
    if with_speaker:
        parts.append("person:" if item.typed else "agent or tool:")
    parts.append(literal(item.quote))
    if item.context:
        parts.append(f"after {literal(item.context)}")
    return " ".join(parts)


def _short_quote(item: Evidence) -> str:
    """Return a short message whole, and a long one from the clause that matters, after its day."""
    quote = item.quote
    if len(quote) > _MAX_QUOTE and item.clause in quote:
        quote = quote[quote.index(item.clause) :]
    return f"{day_label(item.at)} {literal(shorten(quote, _MAX_QUOTE))}"


# Feedback


def feedback(proposals: Sequence[Proposal], from_stores: Sequence[Feedback]) -> list[Feedback]:
    """Return what became of the latest changes with each verdict, those that ask most of a model first.

    `from_stores` is the feedback that people gave in a store's own interface.
    """
    ours = []
    for proposal in sorted(proposals, key=lambda proposal: proposal.change.decided_at, reverse=True):
        change = proposal.change
        if change.projects and change.status in REFUSED:
            continue  # A lesson that was turned down for all projects may still be wanted in this project.
        if change.op in ("add", "supersede") or change.to_deepen:
            ours.append(change)

    selected = []
    for verdict in get_args(FeedbackStatus):
        changes = [change for change in ours if _verdict_on(change) == verdict]
        for change in changes[:_MAX_PER_VERDICT]:
            text = excerpt(change.text, _MAX_FEEDBACK)  # A person's own wording is stored as they typed it.
            comment = shorten(change.comment, _MAX_FEEDBACK)
            selected.append(Feedback(id=change.id, verdict=verdict, text=text, comment=comment))
        theirs = [item for item in from_stores if item.verdict == verdict]
        selected += theirs[:_MAX_PER_VERDICT]
    return selected


def _verdict_on(change: Change) -> FeedbackStatus | None:
    if change.to_deepen:
        return "deepen"
    return VERDICTS.get(change.status)
