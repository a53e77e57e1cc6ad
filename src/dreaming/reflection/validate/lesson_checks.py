"""The checks on every lesson of a model's or an agent's.

A fault around the lesson is mended or cut out. The lesson is refused only if what it asks is unsupported
or unsafe.
"""

import re
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from dreaming.records.answers import SuggestedLesson
from dreaming.records.guesses import guessed_in
from dreaming.records.lessons import Lesson, Skipped, WebSource
from dreaming.records.memories import MemoryType
from dreaming.records.signals import Evidence, Signal, short_id
from dreaming.records.triggers import Trigger
from dreaming.reflection.local.guesses import lesson_from_guess
from dreaming.reflection.validate import authority, citing, triggers
from dreaming.reflection.validate.cleaning import one_clean_line
from dreaming.reflection.validate.grounding import why_ungrounded
from dreaming.text.display import full_stop, sanitize
from dreaming.text.patterns import lazy_pattern
from dreaming.text.redaction import excerpt, redact
from dreaming.text.sentences import capitalized, sentences, title_of, uncapitalized
from dreaming.text.similarity import ALIKE, Index

# The most characters of each.
_MAX_TITLE = 100
_MAX_WHEN = 200
_MAX_DO = 600
_MAX_BECAUSE = 600
_MAX_URL = 300
_MAX_SIGNAL_ID = 40

_MAX_SOURCES = 8
_KEY_LENGTH = 8
_NO_CONDITION = ("", "always", "any time", "anytime")  # What models put as `when` if there is none.

# "Opening a pull request", but not "During a release".
_STARTS_WITH_GERUND = lazy_pattern(r"(?!During|Anything|Everything)[A-Za-z]+ing\b", re.IGNORECASE)
_NAME_SEPARATOR = lazy_pattern(r"[:/ ]")  # What divides "path:config/shop.yml" or "flag:git --fast".


class _CitedLesson(Struct, frozen=True):
    """A lesson as it was suggested, with what it may draw on."""

    lesson: SuggestedLesson
    signals: Sequence[Signal]  # Those that it cites, the clearest first.
    evidence: tuple[Evidence, ...]
    written: Sequence[str] = ()  # The names and texts of the memory files.
    friction_threshold: float = ALIKE

    @property
    def text(self) -> str:
        return "\n".join((self.lesson.title, self.lesson.when, self.lesson.do, self.lesson.because))

    @property
    def is_a_wish(self) -> bool:
        return self.lesson.type in ("feedback", "user")


def check_lesson(
    suggestion: SuggestedLesson,
    signals: Mapping[str, Signal],
    written: Sequence[str],
    author: str,
    friction_threshold: float = ALIKE,
) -> tuple[Lesson | None, Skipped | None]:
    """Return the lesson, or None if it is refused, and any note of why it was refused or what was changed.

    `signals` are those that it may cite, by id. `written` are the names and texts of the memory files.
    """
    lesson = _cleaned(suggestion)
    title = excerpt(lesson.title or lesson.do, _MAX_TITLE)
    cited_signals = [signals[signal_id] for signal_id in lesson.signals if signal_id in signals]
    unknown_signal = describe_unknown_signal(lesson.signals, signals)
    if not cited_signals:
        return None, Skipped(title, "refused", unknown_signal or "it cites no signal")
    evidence = citing.evidence_for(f"{lesson.title}\n{lesson.do}", cited_signals)
    cited = _CitedLesson(
        lesson=lesson, signals=cited_signals, evidence=evidence, written=written, friction_threshold=friction_threshold
    )

    refusal = _reason_to_refuse(cited)
    if refusal:
        fact = _as_a_fact(cited)
        if fact is None:
            return None, Skipped(title, "refused", refusal)
        return _to_lesson(fact, author), Skipped(title, "reworded", f"{refusal}, so it is put as a fact")

    notes = []
    if unknown_signal:
        notes.append(f"{unknown_signal}, which was left out")
    for repair in _REPAIRS:
        cited = replace(cited, lesson=repair(cited, notes))
    if notes:
        return _to_lesson(cited, author), Skipped(title, "reworded", "; ".join(notes))
    return _to_lesson(cited, author), None


def describe_unknown_signal(signal_ids: Sequence[str], signals: Mapping[str, Signal]) -> str:
    """Return a reason that names the first of these ids that no signal has, or nothing if all are known."""
    for signal_id in signal_ids:
        if signal_id not in signals:
            return f'it cites the unknown signal "{excerpt(signal_id, _MAX_SIGNAL_ID)}"'
    return ""


def _cleaned(lesson: SuggestedLesson) -> SuggestedLesson:
    """Return the lesson with its texts made safe, and with each signal cited once."""
    signal_ids = [signal_id.strip() for signal_id in lesson.signals]
    return replace(
        lesson,
        title=one_clean_line(lesson.title),
        when=one_clean_line(lesson.when),
        do=one_clean_line(lesson.do),
        because=one_clean_line(lesson.because),
        trigger=_cleaned_trigger(lesson.trigger),
        signals=tuple(dict.fromkeys(signal_ids)),
    )


def _cleaned_trigger(trigger: Trigger | None) -> Trigger | None:
    if trigger is None:
        return None
    values = tuple(map(redact, trigger.values))
    if len(values) == 1 and trigger.kind != "phrase_set":
        return Trigger(trigger.kind, values[0])
    return Trigger(trigger.kind, values)


# Refusing


def _reason_to_refuse(cited: _CitedLesson) -> str | None:
    """Return the reason of the first check that the lesson fails, or None."""
    for check in CHECKS:
        reason = check(cited)
        if reason:
            return reason
    return None


def _check_fields(cited: _CitedLesson) -> str | None:
    lesson = cited.lesson
    if not lesson.do:
        return 'it needs a "do"'
    if len(lesson.when) > _MAX_WHEN:
        return f'its "when" is over {_MAX_WHEN} characters'
    if len(lesson.do) > _MAX_DO:
        return f'its "do" is over {_MAX_DO} characters'
    return None


def _check_it_says_something_new(cited: _CitedLesson) -> str | None:
    if _only_restates_an_error(cited):
        return "it only restates an error"
    return None


def _check_what_it_asks(cited: _CitedLesson) -> str | None:
    """Check the lesson's `when`, and the first sentence of its `do`. Any other sentence can be cut out."""
    problem = _why_unsupported(cited.lesson.when, cited)
    if problem:
        return problem
    first_sentence = sentences(cited.lesson.do)[0]
    return _why_unsupported(first_sentence, cited, is_binding=cited.is_a_wish)


# Each returns why the lesson is refused, or None. Each may take it that those before it have passed.
CHECKS: tuple[Callable[[_CitedLesson], str | None], ...] = (
    _check_fields,
    _check_it_says_something_new,
    _check_what_it_asks,
)


def _why_unsupported(text: str, cited: _CitedLesson, *, is_binding: bool = False) -> str | None:
    """Return why a part of a lesson cannot stand, or None. One that `is_binding` is an order in any grammar."""
    problem = why_ungrounded(text, cited.signals, cited.written)
    if problem:
        return problem
    orders = authority.orders_in(text)
    if is_binding:
        orders.append(text)
    for order in orders:
        problem = authority.why_unbacked(order, cited.text, cited.signals, cited.written)
        if problem:
            return problem
    return None


def _only_restates_an_error(cited: _CitedLesson) -> bool:
    """Return whether the lesson says no more than an error, which the agent reads whenever it happens."""
    if any(signal.kind != "friction" for signal in cited.signals):
        return False
    if all(signal.subject.lower().startswith("tool:hook") for signal in cited.signals):
        return True
    do = cited.lesson.do
    for signal in cited.signals:
        names_the_cure = signal.worked and Index([signal.worked]).near(do, ALIKE)
        if names_the_cure:
            return False
    errors = Index([item.quote for item in cited.evidence])
    return bool(errors.near(do, cited.friction_threshold))


def _as_a_fact(cited: _CitedLesson) -> _CitedLesson | None:
    """Return the lesson's wrong guess in our own words, or None. One that was put as an order is still worth having."""
    for signal in _wrong_guesses_named(cited):
        fact = lesson_from_guess(signal)
        if fact:
            lesson = SuggestedLesson(
                title=fact.title,
                do=fact.do,
                confidence=cited.lesson.confidence,
                signals=(signal.id,),
                type="project",
            )
            return _CitedLesson(lesson=lesson, signals=[signal], evidence=signal.evidence)
    return None


def _wrong_guesses_named(cited: _CitedLesson) -> list[Signal]:
    """Return the cited wrong guesses of which the lesson names what was missing, or what worked."""
    guesses = []
    for signal in cited.signals:
        if signal.kind != "wrong-guess":
            continue
        missing_name = _NAME_SEPARATOR.split(signal.subject)[-1]
        if any(name and name in cited.text for name in (missing_name, signal.worked)):
            guesses.append(signal)
    return guesses


# Mending


def _mend_do(cited: _CitedLesson, notes: list[str]) -> SuggestedLesson:
    do = _supported_sentences(cited.lesson.do, cited, notes, is_binding=cited.is_a_wish)
    return replace(cited.lesson, do=do)


def _mend_because(cited: _CitedLesson, notes: list[str]) -> SuggestedLesson:
    because = _supported_sentences(cited.lesson.because, cited, notes)
    while len(because) > _MAX_BECAUSE:
        because = " ".join(sentences(because)[:-1])
    return replace(cited.lesson, because=because)


def _mend_title(cited: _CitedLesson, notes: list[str]) -> SuggestedLesson:
    title = cited.lesson.title
    problem = _why_unsupported(title, cited)  # A title stands in the index, so it has to pass the same checks.
    if problem:
        notes.append(f"its title was replaced, because {problem}")
    if problem or not title or len(title) > _MAX_TITLE:
        title = title_of(cited.lesson.do)
    return replace(cited.lesson, title=title)


def _mend_trigger(cited: _CitedLesson, notes: list[str]) -> SuggestedLesson:
    trigger = cited.lesson.trigger
    if trigger is None:
        return cited.lesson
    problem = trigger.fault()
    if not problem and triggers.count_firings(trigger, cited.evidence) == 0:
        problem = "fires on none of its evidence"
    if not problem:
        return cited.lesson
    notes.append(f"its trigger was left out, because it {problem}")
    return replace(cited.lesson, trigger=None)


# Each returns the lesson with one field put right, and adds to the notes what it had to change.
_REPAIRS: tuple[Callable[[_CitedLesson, list[str]], SuggestedLesson], ...] = (
    _mend_do,
    _mend_because,
    _mend_title,
    _mend_trigger,
)


def _supported_sentences(text: str, cited: _CitedLesson, notes: list[str], *, is_binding: bool = False) -> str:
    """Return a text less each sentence that cannot stand, and add a note for each."""
    all_sentences = sentences(text)
    kept = []
    for sentence in all_sentences:
        problem = _why_unsupported(sentence, cited, is_binding=is_binding)
        if problem:
            notes.append(f"a sentence was left out, because {problem}")
        else:
            kept.append(sentence)
    if kept == all_sentences:
        return text
    return " ".join(kept)


# From a suggestion to a lesson


def _to_lesson(cited: _CitedLesson, author: str) -> Lesson:
    suggestion = cited.lesson
    when, do = _as_one_sentence(suggestion)
    earliest = cited.evidence[0]
    wrong_guesses = _wrong_guesses_named(cited)
    return Lesson(
        key=f"lesson-{short_id(earliest.mark, earliest.clause, do)[:_KEY_LENGTH]}",
        title=capitalized(suggestion.title.rstrip(".")),
        when=when,
        do=do,
        because=suggestion.because,
        evidence=cited.evidence,
        score=0,
        type=suggestion.type or _default_type(cited.evidence),
        missing=_first_missing_path(wrong_guesses),
        author=author,
        confidence=suggestion.confidence,
        trigger=suggestion.trigger or triggers.trigger_for(f"{when} {do}", cited.evidence, wrong_guesses),
        sources=_web_sources(suggestion.sources),
        confirmed=bool(wrong_guesses),
        clearest=cited.signals[0].evidence[0].mark,
    )


def _as_one_sentence(lesson: SuggestedLesson) -> tuple[str, str]:
    """Return the lesson's `when` and `do`, so worded that they read as one sentence."""
    when = lesson.when.rstrip(" .,:;\uff0c\uff1a")
    do = full_stop(lesson.do)
    if when.lower() in _NO_CONDITION:
        return "", capitalized(do)
    if _STARTS_WITH_GERUND.match(when):
        when = f"When {when[0].lower()}{when[1:]}"
    return capitalized(when), uncapitalized(do)


def _default_type(evidence: Sequence[Evidence]) -> MemoryType:
    if any(item.typed for item in evidence):
        return "feedback"
    return "project"


def _first_missing_path(wrong_guesses: Sequence[Signal]) -> str:
    for signal in wrong_guesses:
        guessed = guessed_in(signal.subject)
        if guessed and guessed.kind == "path":
            return guessed.name
    return ""


def _web_sources(urls: Sequence[str]) -> tuple[WebSource, ...]:
    sources = []
    for url in urls:
        if url.strip():
            sources.append(WebSource(excerpt(sanitize(url), _MAX_URL)))
    return tuple(dict.fromkeys(sources))[:_MAX_SOURCES]
