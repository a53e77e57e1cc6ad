"""Finding what a person typed in answer to the agent's questions.

An option that they only picked is the agent's wording, so it does not count.
"""

import re
from collections.abc import Iterable

import msgspec
from msgspec import Raw, Struct

# How the result of an answered question starts, in different versions.
_RESULT_OPENINGS = (
    "User has answered your questions:",
    "Your questions have been answered:",
    "The user answered:",
)
# What follows the last answer: ". You can now continue".
_AFTER_LAST_ANSWER = r"\. You can now|\. Read the answers|\.?\s*\Z"
# A question, its answer and any notes: "Which cache?"="Redis" user notes: keep it optional
_ANSWER_IN_TEXT = re.compile(
    rf'"(?>(.{{1,2000}}?)"=")(.{{0,20000}}?)"(?=, "|{_AFTER_LAST_ANSWER}| user notes| selected preview)'
    rf'(?: user notes: (.{{0,20000}}?)(?=, "|{_AFTER_LAST_ANSWER}))?',
    re.DOTALL,
)


class Answer(Struct, frozen=True):
    """A question of the agent's, and what a person answered."""

    question: str
    text: str
    notes: str = ""  # Typed beside a picked option.


class _Option(Struct):
    label: str = ""


class _Question(Struct):
    options: list[_Option] = []


class _Annotation(Struct):
    notes: str = ""


class _Form(Struct):
    """The structured copy of a result, which later versions keep beside its text."""

    questions: list[_Question] = []
    answers: dict[str, str] = {}  # By question, as are the annotations.
    annotations: dict[str, _Annotation] = {}


def offered_labels(questions: object) -> set[str]:
    """Return the labels of the options in a call's `questions` argument."""
    try:
        return _labels(msgspec.convert(questions, list[_Question]))
    except (msgspec.MsgspecError, RecursionError):
        return set()


def typed_answers(result: str, structured_result: Raw, labels: set[str]) -> list[Answer]:
    """Return the answers that a person gave in their own words, with any notes in their text.

    `labels` are those of the options that the agent has offered so far.
    """
    if not result.startswith(_RESULT_OPENINGS):
        return []
    try:
        form = msgspec.json.decode(structured_result, type=_Form)
    except (msgspec.MsgspecError, RecursionError):
        form = _Form()
    labels = labels | _labels(form.questions)
    answers = _answers_in_form(form) or _answers_in_text(result)

    typed = []
    for answer in answers:
        text = without_picks(answer.text, labels)
        if answer.notes.strip() not in text:
            text = f"{text}\n{answer.notes}".strip()
        if text:
            typed.append(Answer(answer.question, text))
    return typed


def _labels(questions: Iterable[_Question]) -> set[str]:
    labels = set()
    for question in questions:
        for option in question.options:
            if option.label:
                labels.add(option.label)
    return labels


def _answers_in_form(form: _Form) -> list[Answer]:
    answers = []
    for question, text in form.answers.items():
        annotation = form.annotations.get(question, _Annotation())
        answers.append(Answer(question, text, annotation.notes))
    return answers


def _answers_in_text(result: str) -> list[Answer]:
    return [Answer(*groups) for groups in _ANSWER_IN_TEXT.findall(result)]


def without_picks(answer: str, labels: set[str]) -> str:
    """Return the typed part of an answer, which follows any picks. Picks are joined by commas."""
    rest = answer.strip()
    longest_first = sorted(labels, key=len, reverse=True)
    for _ in labels:  # The picks may be in any order, so one pass may take off only one.
        for label in longest_first:
            if rest == label or rest.startswith(f"{label},"):
                rest = rest[len(label) + 1 :].lstrip()
    if rest.lower().endswith("(recommended)"):
        return ""  # Only the agent words an option so.
    return rest
