"""What a person typed in answer to the agent's questions. An option that they only picked is the agent's wording."""

import re
from collections.abc import Iterable

import msgspec
from msgspec import Raw, Struct

_ANSWERED = ("User has answered your questions:", "Your questions have been answered:", "The user answered:")
_END = r"\. You can now|\. Read the answers|\.?\s*\Z"
_PAIR = re.compile(
    rf'"(?>(.{{1,2000}}?)"=")(.{{0,20000}}?)"(?=, "|{_END}| user notes| selected preview)'
    rf'(?: user notes: (.{{0,20000}}?)(?=, "|{_END}))?',
    re.DOTALL,
)


class _Option(Struct):
    label: str = ""


class _Question(Struct):
    options: list[_Option] = []


class _Annotation(Struct):
    notes: str = ""


class _Form(Struct):
    """The structured copy of a result, which later versions keep beside its text."""

    questions: list[_Question] = []
    answers: dict[str, str] = {}
    annotations: dict[str, _Annotation] = {}


def _labels(questions: Iterable[_Question]) -> set[str]:
    labels: set[str] = set()
    for question in questions:
        labels.update(option.label for option in question.options if option.label)
    return labels


def offered(questions: Raw) -> set[str]:
    """The labels of the options in a call's `questions`."""
    try:
        return _labels(msgspec.json.decode(questions, type=list[_Question]))
    except (msgspec.MsgspecError, RecursionError):
        return set()


def _without_picks(answer: str, labels: set[str]) -> str:
    """Several picks are joined by commas, and anything typed comes after them."""
    rest = answer.strip()
    longest_first = sorted(labels, key=len, reverse=True)
    for _ in labels:
        for label in longest_first:
            if rest == label or rest.startswith(f"{label},"):
                rest = rest[len(label) + 1 :].lstrip()
    return "" if rest.lower().endswith("(recommended)") else rest


def typed_answers(result: str, structured: Raw, labels: set[str]) -> list[tuple[str, str]]:
    """Each question that was answered in the person's own words, with those words."""
    if not result.startswith(_ANSWERED):
        return []
    try:
        form = msgspec.json.decode(structured, type=_Form)
    except (msgspec.MsgspecError, RecursionError):
        form = _Form()
    given = []
    for question, answer in form.answers.items():
        given.append((question, answer, form.annotations.get(question, _Annotation()).notes))
    labels = labels | _labels(form.questions)
    typed = []
    for question, answer, notes in given or _PAIR.findall(result):
        words = _without_picks(answer, labels)
        if notes.strip() not in words:
            words = f"{words}\n{notes}".strip()
        if words:
            typed.append((question, words))
    return typed
