"""What a model is told. The words are in `prompts/`; this lays the records out beneath them."""

import json
from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from string import Template
from typing import Any, get_args

from dreaming.records.calls import SIGNATURE, Request, Stage
from dreaming.records.changes import Proposal
from dreaming.records.lessons import Lesson
from dreaming.records.memories import Memory
from dreaming.records.signals import Evidence, Feedback, FeedbackStatus, Signal, support
from dreaming.text.display import count, escape_controls, fenced, literal
from dreaming.text.redaction import redact, shorten

# What the answer of each step has. The first is required.
KEYS: dict[Stage, tuple[str, ...]] = {
    "map": ("lessons", "edits"),
    "reduce": ("edits",),
    "judge": ("stance",),
    "tidy": ("edits",),
    "watch": ("watches",),
    "grade": ("score",),
}

VERDICTS: dict[str, FeedbackStatus] = {
    "pending": "open",
    "dwelling": "open",
    "applied": "accepted",
    "rejected": "rejected",
    "undone": "rejected",
}

_FOLDER = Path(__file__).with_name("prompts")
_EACH_VERDICT = 12
_MEMORY = 2000  # Characters.
_ERROR = 240
_QUOTE = 200


@cache
def _file(name: str) -> str:
    return (_FOLDER / name).read_text("utf-8").strip()


def words(name: str, **given: object) -> str:
    parts = {part: _file(f"{part}.md") for part in ("trust", "worth", "lessons", "edits")}
    parts["lessons"] = Template(parts["lessons"]).substitute(parts)
    return Template(_file(f"{name}.md")).substitute(parts, **given)


def instructions(name: str) -> str:
    return f"{SIGNATURE}\n{words(name)}"


def schema(*keys: str) -> dict[str, Any]:
    parts = json.loads(_file("answer.schema.json"))["properties"]
    return {"type": "object", "properties": {key: parts[key] for key in keys}}


def _strict(node: Any) -> Any:
    """The form that every vendor takes: all keys required, and no others."""
    if isinstance(node, list):
        return [_strict(each) for each in node]
    if not isinstance(node, dict):
        return node
    closed = {"required": list(node["properties"]), "additionalProperties": False} if "properties" in node else {}
    return {key: _strict(value) for key, value in node.items()} | closed


def section(title: str, entries: Iterable[str]) -> str:
    body = "\n".join(entries)
    return f"\n\n## {title}\n\n{body}" if body else ""


def request(step: Stage, model: str, *sections: str) -> Request:
    # The signature comes first, too, because Claude Code takes a prompt that starts with "/" for a command.
    return Request(step, model, instructions(step), SIGNATURE + "".join(sections), _strict(schema(*KEYS[step])))


def _quote(item: Evidence, *, speaker: bool = False) -> str:
    who = ("person: " if item.typed else "agent or tool: ") * speaker
    context = f" after {literal(item.context)}" if item.context else ""
    session = escape_controls(" ".join((item.fork_of or item.session)[-4:].split()))
    return f"{escape_controls(item.at[:10])} s{session} {who}{literal(item.quote)}{context}"


def signal_entry(signal: Signal) -> str:
    facts = [literal(text) for text in (signal.project, signal.subject) if text]
    facts += [count(signal.sessions, "session")] * (signal.sessions > 1)
    facts += [f"what worked: {literal(signal.worked)}"] * bool(signal.worked)
    quotes = [_quote(item, speaker=signal.kind == "episode") for item in signal.evidence]
    head = f"- {', '.join([f'{signal.id} {signal.kind}', *facts])}"
    return f"{head} {quotes[0]}" if len(quotes) == 1 else "\n  - ".join([head, *quotes])


def failure_entry(failure: Signal) -> str:
    """The latest time that it happened, with its cause and with what worked."""
    last = failure.evidence[0] if failure.kind == "struggle_arc" else failure.evidence[-1]
    when = f"{count(failure.sessions, 'session')}, last on {escape_controls(last.at[:10])}"
    lines = [f"- {failure.id} {when}: {literal(shorten(last.context, _QUOTE))}"]
    lines.append(f"  error: {literal(shorten(last.quote, _ERROR))}")
    if failure.cause:
        lines.append(f"  the agent said next: {literal(shorten(failure.cause, _ERROR))}")
    if failure.worked:
        label = "what worked" if failure.kind == "wrong-guess" else "a like call that worked next"
        lines.append(f"  {label}: {literal(shorten(failure.worked, _QUOTE))}")
    return "\n".join(lines)


def memory_entry(memory: Memory, name: str, *, whole: bool = False) -> str:
    """A hand-written rule needs only its name, which gives its file and line."""
    facts = [literal(redact(name))]
    if memory.kind != "rule":
        facts.append(memory.kind)
        described = [memory.title, memory.summary if memory.hooked else "", memory.written]
        facts += [literal(text) for text in described if text]
    if memory.pinned:
        facts.append("pinned")
    if memory.importance:
        facts.append(f"importance {memory.importance}")
    text = memory.text if whole else shorten(memory.text, _MEMORY)
    if "\n" in text and (memory.kind == "note" or memory.anchors or "\n`" in text):
        return f"- {', '.join(facts)}:\n{fenced(text)}"
    return f"- {', '.join(facts)}: {literal(text)}"


def _said(item: Evidence) -> str:
    """A short message whole, and a long one from the clause that matters."""
    start = max(0, item.quote.find(item.clause)) if len(item.quote) > _QUOTE else 0
    return f"{escape_controls(item.at[:10])} {literal(shorten(item.quote[start:], _QUOTE))}"


def lesson_entry(number: int, lesson: Lesson, later: Sequence[Evidence] = ()) -> str:
    """With its clearest quote and its latest. `later` are messages since then that may take it back."""
    first, last = lesson.evidence[0], lesson.evidence[-1]
    span = f"from {escape_controls(first.at[:10])} to {escape_controls(last.at[:10])}"
    facts = [f"{count(support(lesson.evidence), 'session')} {span}"]
    facts.append(f"confidence {lesson.confidence:g}")
    if lesson.written_in:
        facts.append(f"already in {literal(lesson.written_in.place)}")
    lines = [f"{number}. {literal(lesson.text)} ({', '.join(facts)})"]
    lines += [f"   cites: {_said(item)}" for item in dict.fromkeys([lesson.quotes[0], last])]
    lines += [f"   said later, perhaps on the same subject: {_said(item)}" for item in later]
    return "\n".join(lines)


def feedback_entry(item: Feedback) -> str:
    comment = f", with the comment {literal(item.comment)}" if item.comment else ""
    return f"- {item.id} {item.verdict}: {literal(item.text)}{comment}"


def feedback(proposals: Sequence[Proposal], given: Sequence[Feedback]) -> list[Feedback]:
    """The latest of each verdict, those that ask most of a model first. Some are `given` in a store's own interface."""
    changes = sorted((each.change for each in proposals), key=lambda change: change.decided_at, reverse=True)
    found = []
    for verdict in get_args(FeedbackStatus):
        found += [
            Feedback(change.id, verdict, shorten(change.text, 300), shorten(change.comment, 300))
            for change in changes
            if ("deepen" if change.to_deepen else VERDICTS.get(change.status)) == verdict
            if change.op in ("add", "supersede") or change.to_deepen
        ][:_EACH_VERDICT]
        found += [each for each in given if each.verdict == verdict][:_EACH_VERDICT]
    return found
