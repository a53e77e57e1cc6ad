"""The checks on every lesson of a model's or an agent's.

A fault around the lesson is mended or cut out. The lesson is refused only if what it asks is unsupported or unsafe.
"""

import re
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from dreaming.records.answers import SuggestedLesson
from dreaming.records.guesses import guessed_in
from dreaming.records.lessons import Lesson, Skipped, WebSource
from dreaming.records.signals import Evidence, Signal, short_id
from dreaming.records.triggers import Trigger
from dreaming.reflection.local import guesses
from dreaming.reflection.validate import authority, citing
from dreaming.reflection.validate.grounding import ungrounded
from dreaming.text.display import full_stop, sanitize
from dreaming.text.redaction import excerpt, redact
from dreaming.text.sentences import capitalized, sentences, title_of, uncapitalized
from dreaming.text.similarity import ALIKE, Index

_LONGEST = {"title": 100, "when": 200, "do": 600, "because": 600}  # Characters.
_SOURCES = 8


class CitedLesson(Struct, frozen=True):
    lesson: SuggestedLesson
    signals: Sequence[Signal]  # Those that it cites, the clearest first.
    evidence: tuple[Evidence, ...]
    written: Sequence[str] = ()  # The names and texts of the memory files, which a lesson may draw on.

    @property
    def text(self) -> str:
        return "\n".join((self.lesson.title, self.lesson.when, self.lesson.do, self.lesson.because))


def unknown_ids(ids: Sequence[str], signals: Mapping[str, Signal]) -> str:
    unknown = next((name for name in ids if name not in signals), None)
    return "" if unknown is None else f'it cites the unknown signal "{excerpt(unknown, 40)}"'


def _unsupported(text: str, case: CitedLesson, *, binds: bool = False) -> str:
    """Why this part of a lesson cannot stand, if it cannot. With `binds`, it counts as an order in any grammar."""
    problem = ungrounded(text, case.signals, case.written)
    orders = [part for part in authority.phrases(text) if authority.is_order(part)]
    if binds:
        orders.append(text)
    for order in orders:
        problem = problem or authority.unbacked(order, case.text, case.signals, case.written)
    return problem


def _only_an_error(case: CitedLesson) -> bool:
    """The agent reads the error whenever it happens, so memory need not hold it."""
    if any(signal.kind != "friction" for signal in case.signals):
        return False
    if all(signal.subject.lower().startswith("tool:hook") for signal in case.signals):
        return True
    errors = Index([item.quote for item in case.evidence])
    names_the_cure = any(
        signal.worked and Index([signal.worked]).near(case.lesson.do, ALIKE) for signal in case.signals
    )
    return bool(errors.near(case.lesson.do, ALIKE)) and not names_the_cure


def _refusal(case: CitedLesson) -> str:
    """What the lesson asks is its scope and its first sentence."""
    lesson = case.lesson
    if not lesson.do:
        return 'it needs a "do"'
    for field in ("when", "do"):
        if len(getattr(lesson, field)) > _LONGEST[field]:
            return f'its "{field}" is over {_LONGEST[field]} characters'
    if _only_an_error(case):
        return "it only restates an error"
    is_a_wish = lesson.type in ("feedback", "user")
    return _unsupported(lesson.when, case) or _unsupported(sentences(lesson.do)[0], case, binds=is_a_wish)


def _supported_sentences(text: str, case: CitedLesson, faults: list[str], *, binds: bool = False) -> str:
    kept = []
    for sentence in sentences(text):
        fault = _unsupported(sentence, case, binds=binds)
        if fault:
            faults.append(f"a sentence was left out, because {fault}")
        else:
            kept.append(sentence)
    return text if kept == sentences(text) else " ".join(kept)


def _mend_do(case: CitedLesson, faults: list[str]) -> SuggestedLesson:
    is_a_wish = case.lesson.type in ("feedback", "user")
    return replace(case.lesson, do=_supported_sentences(case.lesson.do, case, faults, binds=is_a_wish))


def _mend_because(case: CitedLesson, faults: list[str]) -> SuggestedLesson:
    because = _supported_sentences(case.lesson.because, case, faults)
    while len(because) > _LONGEST["because"]:
        because = " ".join(sentences(because)[:-1])
    return replace(case.lesson, because=because)


def _mend_title(case: CitedLesson, faults: list[str]) -> SuggestedLesson:
    """A title stands in the index, so it has to pass the same checks."""
    title = case.lesson.title
    fault = _unsupported(title, case)
    if fault:
        faults.append(f"its title was replaced, because {fault}")
    if fault or not 0 < len(title) <= _LONGEST["title"]:
        title = title_of(case.lesson.do)
    return replace(case.lesson, title=title)


def _mend_trigger(case: CitedLesson, faults: list[str]) -> SuggestedLesson:
    trigger = case.lesson.trigger
    if trigger is None:
        return case.lesson
    fault = trigger.fault()
    if not fault and citing.fires_on(trigger, case.evidence):
        return case.lesson
    faults.append(f"its trigger was left out, because it {fault or 'fires on none of its evidence'}")
    return replace(case.lesson, trigger=None)


# Each returns the lesson with one field put right, and adds to the list what it had to change.
REPAIRS: tuple[Callable[[CitedLesson, list[str]], SuggestedLesson], ...] = (
    _mend_do,
    _mend_because,
    _mend_title,
    _mend_trigger,
)


def _tamed(given: SuggestedLesson) -> SuggestedLesson:
    fields = {name: " ".join(sanitize(getattr(given, name)[:10_000]).split()) for name in _LONGEST}
    trigger = given.trigger and Trigger(given.trigger.kind, tuple(map(redact, given.trigger.values)))
    if trigger and len(trigger.values) == 1 and trigger.kind != "phrase_set":
        trigger = replace(trigger, value=trigger.values[0])
    return replace(given, **fields, trigger=trigger, signals=tuple(dict.fromkeys(map(str.strip, given.signals))))


def _wording(lesson: SuggestedLesson) -> tuple[str, str]:
    """`when` and `do`, so that they read as one sentence."""
    when = lesson.when.rstrip(" .,:;\uff0c\uff1a")
    do = full_stop(lesson.do)
    if when.lower() in ("", "always", "any time", "anytime"):
        return "", capitalized(do)
    if re.match(r"(?!During|Anything|Everything)[A-Za-z]+ing\b", when, re.IGNORECASE):
        when = f"When {when[0].lower()}{when[1:]}"
    return capitalized(when), uncapitalized(do)


def _guessed(case: CitedLesson) -> list[Signal]:
    """The cited wrong guesses that the lesson names."""
    named = []
    for signal in case.signals:
        names = (re.split(r"[:/ ]", signal.subject)[-1], signal.worked)
        if signal.kind == "wrong-guess" and any(name and name in case.text for name in names):
            named.append(signal)
    return named


def _lesson(case: CitedLesson, author: str) -> Lesson:
    given = case.lesson
    first = case.evidence[0]
    guessed = _guessed(case)
    when, do = _wording(given)
    urls = dict.fromkeys(excerpt(sanitize(url), 300) for url in given.sources if url.strip())
    return Lesson(
        key=f"lesson-{short_id(first.mark, first.clause, do)[:8]}",
        title=capitalized(given.title.rstrip(".")),
        when=when,
        do=do,
        because=given.because,
        evidence=case.evidence,
        score=0,
        type=given.type or ("feedback" if any(item.typed for item in case.evidence) else "project"),
        missing=next((one.name for each in guessed if (one := guessed_in(each.subject)) and one.kind == "path"), ""),
        author=author,
        confidence=given.confidence,
        trigger=given.trigger or citing.trigger_for(f"{when} {do}", case.evidence, guessed),
        sources=tuple(map(WebSource, urls))[:_SOURCES],
        confirmed=bool(guessed),
        clearest=case.signals[0].evidence[0].mark,
    )


def _as_a_fact(case: CitedLesson) -> CitedLesson | None:
    """A wrong guess that was put as an order is still worth having, in our own words."""
    for signal in _guessed(case):
        fact = guesses.fact(signal)
        if fact:
            given = SuggestedLesson(fact.title, fact.do, case.lesson.confidence, (signal.id,), type="project")
            return CitedLesson(given, [signal], signal.evidence)
    return None


def vet(
    given: SuggestedLesson, signals: Mapping[str, Signal], written: Sequence[str], author: str
) -> tuple[Lesson | None, Skipped | None]:
    """The lesson, unless it is refused, and a note of why it was refused or what was changed."""
    lesson = _tamed(given)
    title = excerpt(lesson.title or lesson.do, 100)
    cited = [signals[name] for name in lesson.signals if name in signals]
    unknown = unknown_ids(lesson.signals, signals)
    if not cited:
        return None, Skipped(title, "refused", unknown or "it cites no signal")
    case = CitedLesson(lesson, cited, citing.evidence_for(f"{lesson.title}\n{lesson.do}"[:1000], cited), written)
    problem = _refusal(case)
    if problem:
        fact = _as_a_fact(case)
        if fact:
            return _lesson(fact, author), Skipped(title, "reworded", f"{problem}, so it is put as a fact")
        return None, Skipped(title, "refused", problem)
    faults = [f"{unknown}, which was left out"] if unknown else []
    for repair in REPAIRS:
        case = replace(case, lesson=repair(case, faults))
    return _lesson(case, author), Skipped(title, "reworded", "; ".join(faults)) if faults else None
