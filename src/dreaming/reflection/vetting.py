"""The checks on every lesson of a model's or an agent's. Each gives a reason to refuse it, or nothing."""

import re
from collections.abc import Callable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from dreaming.language.display import full_stop, tamed
from dreaming.language.literals import TALLY, exact_parts, is_in
from dreaming.language.redaction import excerpt, redact
from dreaming.language.similarity import ALIKE, Index
from dreaming.records.answers import Suggestion
from dreaming.records.lessons import Aside, Lesson, Source
from dreaming.records.signals import Evidence, Signal, short_id
from dreaming.records.triggers import Trigger
from dreaming.reflection import authority, citing, guesses

_LONGEST = {"title": 200, "when": 200, "do": 600, "because": 600}  # Characters.
_SOURCES = 8


class Case(Struct, frozen=True):
    lesson: Suggestion
    signals: Sequence[Signal]
    evidence: tuple[Evidence, ...]
    files: Sequence[str] = ()  # The names of the memory files, which a lesson may say are wrong.

    @property
    def text(self) -> str:
        return "\n".join((self.lesson.title, self.lesson.when, self.lesson.do, self.lesson.because))


def unknown_ids(ids: Sequence[str], signals: Mapping[str, Signal]) -> str:
    unknown = next((name for name in ids if name not in signals), None)
    return "" if unknown is None else f'it cites the unknown signal "{excerpt(unknown, 40)}"'


def ungrounded(text: str, signals: Sequence[Signal], also: Sequence[str] = ()) -> str:
    quotes = [item for signal in signals for item in signal.evidence]
    sources = [*also, *(part for signal in signals for part in (signal.subject, signal.worked))]
    sources += [part for item in quotes for part in (item.quote, item.context)]
    # How often and when it was said are in the evidence without being in a quote.
    text = TALLY.sub(lambda match: " " if int(match[1]) <= len(quotes) else match[0], text)
    for day in {item.at[:10] for item in quotes if item.at}:
        text = text.replace(day, " ")
    part = next((part for part in exact_parts(text) if not is_in(part, sources)), None)
    return f'the {part.sort} "{excerpt(part.text, 120)}" is in none of its evidence' if part else ""


def _shape(case: Case) -> str:
    if not case.lesson.do or not case.lesson.title:
        return 'it needs both a "title" and a "do"'
    field = next((name for name, most in _LONGEST.items() if len(getattr(case.lesson, name)) > most), None)
    return f'its "{field}" is over {_LONGEST[field]} characters' if field else ""


def _grounded(case: Case) -> str:
    return ungrounded(case.text, case.signals, case.files)


def _more_than_an_error(case: Case) -> str:
    """ccgm's routing. The agent reads the error whenever it happens, so memory need not hold it."""
    if any(signal.kind != "friction" for signal in case.signals):
        return ""
    hooks = all(signal.subject.lower().startswith("tool:hook") for signal in case.signals)
    errors = Index([item.quote for item in case.evidence])
    return "it only restates an error" if hooks or errors.near(case.lesson.do, ALIKE) else ""


def _from_a_person(case: Case) -> str:
    lesson = case.lesson
    orders = list(filter(authority.is_order, authority.sentences(f"{lesson.when}\n{lesson.do}\n{lesson.because}")))
    # A lesson about what the person wants binds the agent in any grammar.
    orders += [lesson.do] * (bool(orders) or lesson.type in ("feedback", "user"))
    return next(filter(None, (authority.unbacked(order, case.text, case.signals) for order in orders)), "")


def _triggered(case: Case) -> str:
    trigger = case.lesson.trigger
    if trigger is None:
        return ""
    fault = trigger.fault() or ("" if citing.fires_on(trigger, case.evidence) else "fires on none of its evidence")
    return fault and f"its trigger {fault}"


CHECKS: tuple[Callable[[Case], str], ...] = (_shape, _grounded, _more_than_an_error, _from_a_person, _triggered)


def _tamed(given: Suggestion) -> Suggestion:
    fields = {name: " ".join(tamed(getattr(given, name)[:10_000]).split()) for name in _LONGEST}
    trigger = given.trigger and Trigger(given.trigger.kind, tuple(map(redact, given.trigger.values)))
    if trigger and len(trigger.values) == 1 and trigger.kind != "phrase_set":
        trigger = replace(trigger, value=trigger.values[0])
    return replace(given, **fields, trigger=trigger, signals=tuple(dict.fromkeys(map(str.strip, given.signals))))


def _wording(lesson: Suggestion) -> tuple[str, str]:
    """`when` and `do`, so that they read as one sentence."""
    when, do = lesson.when.rstrip(" .,:;"), full_stop(lesson.do)
    if when.lower() in ("always", "any time", "anytime"):
        when = ""
    elif re.match(r"(?!During|Anything|Everything)[A-Za-z]+ing\b", when, re.IGNORECASE):
        when = f"When {when[0].lower()}{when[1:]}"
    # Only a word that is surely no name may lose its capital.
    if when and re.match(r"[A-Z][a-z']+\b", do) and authority.is_order(do):
        do = do[0].lower() + do[1:]
    return when[:1].upper() + when[1:], do


def _guessed(case: Case) -> list[Signal]:
    """The cited wrong guesses that the lesson names."""
    return [
        signal
        for signal in case.signals
        if signal.kind == "wrong-guess"
        if any(name and name in case.text for name in (re.split(r"[:/ ]", signal.subject)[-1], signal.worked))
    ]


def _lesson(case: Case, author: str) -> Lesson:
    given, first, guessed = case.lesson, case.evidence[0], _guessed(case)
    when, do = _wording(given)
    # A title stands in the index, so it may not give the order that the lesson has no right to.
    bossy = authority.gives_order(given.title) and authority.unbacked(given.title, case.text, case.signals)
    urls = dict.fromkeys(excerpt(tamed(url), 300) for url in given.sources if url.strip())
    return Lesson(
        key=f"lesson-{short_id(first.mark, first.clause, do)[:8]}",
        title=(do if bossy else given.title).rstrip("."),
        when=when,
        do=do,
        because=given.because,
        evidence=case.evidence,
        score=0,
        type=given.type or ("feedback" if any(item.typed for item in case.evidence) else "project"),
        missing=next((each.subject[5:] for each in guessed if each.subject.startswith("path:")), ""),
        author=author,
        confidence=given.confidence,
        trigger=given.trigger or citing.trigger_for(f"{when} {do}", case.evidence, guessed),
        sources=tuple(map(Source, urls))[:_SOURCES],
        confirmed=bool(guessed),
    )


def _as_a_fact(case: Case) -> Case | None:
    """A wrong guess that was put as an order is still worth having, in our own words."""
    for signal in _guessed(case):
        if fact := guesses.fact(signal):
            given = Suggestion(fact.title, fact.do, case.lesson.confidence, (signal.id,), type="project")
            return Case(given, [signal], signal.evidence)
    return None


def vet(
    given: Suggestion, signals: Mapping[str, Signal], files: Sequence[str], author: str
) -> tuple[Lesson | None, Aside | None]:
    lesson = _tamed(given)
    title = excerpt(lesson.title or lesson.do, 100)
    if problem := unknown_ids(lesson.signals, signals) or ("" if lesson.signals else "it cites no signal"):
        return None, Aside(title, "refused", problem)
    cited = [signals[name] for name in lesson.signals]
    case = Case(lesson, cited, citing.evidence_for(f"{lesson.title}\n{lesson.do}"[:1000], cited), files)
    for check in CHECKS:
        if problem := check(case):
            if check is _from_a_person and (fact := _as_a_fact(case)):
                return _lesson(fact, author), Aside(title, "reworded", f"{problem}, so it is put as a fact")
            return None, Aside(title, "refused", problem)
    return _lesson(case, author), None
