"""Finding a trigger for a lesson that came without one. It must fire on the lesson's own evidence."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from dreaming.records.guesses import Guessed, guessed_in
from dreaming.records.signals import Evidence, Signal
from dreaming.records.triggers import Trigger
from dreaming.reflection.validate.citing import count_shared
from dreaming.text.literals import exact_parts
from dreaming.text.patterns import lazy_pattern
from dreaming.text.similarity import content_terms

_MAX_PHRASES = 3
_MAX_SEARCHED = 300  # Characters of a quote.
_MIN_PHRASE_LENGTH = 3
_MAX_PHRASE_LENGTH = 100

_OUTER_PUNCTUATION = lazy_pattern(r"^\W+|\W+$")  # The brackets and the comma of "(pnpm),".
_SPECIAL_CHARACTER = lazy_pattern(r"([^\w /-])")  # What may have a meaning in a pattern, as "." and "+" do.


def trigger_for(text: str, evidence: Sequence[Evidence], guesses: Sequence[Signal]) -> Trigger | None:
    """Return a trigger for a lesson's text that fires on its evidence, or None.

    That of a wrong guess comes first. Otherwise it is whichever fires most: a command or a path that the
    lesson names, or the person's own phrases.
    """
    of_guesses = []
    for signal in guesses:
        guessed = guessed_in(signal.subject)
        if guessed:
            of_guesses.append(trigger_of_guess(guessed))
    best = _firing_most(of_guesses, evidence)
    if best:
        return best

    of_words = []
    for part in exact_parts(text):
        if part.sort == "command":
            of_words.append(Trigger("command_prefix", part.text))
        elif part.sort == "path":
            of_words.append(Trigger("path_glob", part.text))
    of_words.append(Trigger("phrase_set", _most_telling_phrases(text, evidence)))
    return _firing_most(of_words, evidence)


def trigger_of_guess(guessed: Guessed) -> Trigger:
    """Return a trigger that fires on a wrong guess, and not on the right thing."""
    match guessed.kind:
        case "path":
            return Trigger("path_glob", guessed.name)
        case "command":
            return Trigger("command_prefix", guessed.name)
        case "flag":  # Other arguments may come between the program and the option.
            program_and_option = guessed.name.rsplit(" ", 1)
            return Trigger("regex", " .*".join(map(_escape, program_and_option)))
        case "endpoint":
            around_ids = guessed.name.split("{id}")
            return Trigger("regex", "[^/ ]+".join(map(_escape, around_ids)))


def count_firings(trigger: Trigger, evidence: Sequence[Evidence]) -> int:
    """Return on how many of the quotes a trigger fires, in their words or in their context."""
    firings = 0
    for item in evidence:
        if trigger.fires(item.quote) or trigger.fires(item.context):
            firings += 1
    return firings


def _escape(text: str) -> str:
    """Return a pattern for the text. Unlike `re.escape`, it leaves spaces and hyphens readable."""
    return _SPECIAL_CHARACTER.sub(r"\\\1", text)


def _firing_most(candidates: Sequence[Trigger], evidence: Sequence[Evidence]) -> Trigger | None:
    """Return the first of the usable candidates that fire on most of the evidence, or None if none fires."""
    best = None
    most_firings = 0
    for trigger in candidates:
        if trigger.fault():
            continue
        firings = count_firings(trigger, evidence)
        if firings > most_firings:
            best = trigger
            most_firings = firings
    return best


def _most_telling_phrases(text: str, evidence: Sequence[Evidence]) -> tuple[str, ...]:
    """Return the phrases of the quotes that say most of a lesson's text, the commonest first."""
    lesson_terms = content_terms(text)

    def terms_shared(phrase: str) -> int:
        return count_shared(phrase, lesson_terms)

    times_best: Counter[str] = Counter()  # In how many quotes each phrase is the most telling.
    for item in evidence:
        phrases = _short_phrases(item.clause or item.quote)
        if phrases:
            times_best[max(phrases, key=terms_shared)] += 1

    most_shared = max(map(terms_shared, times_best), default=0)
    most_telling = [phrase for phrase in times_best if terms_shared(phrase) == most_shared]
    most_telling.sort(key=lambda phrase: (-times_best[phrase], phrase))
    return tuple(most_telling[:_MAX_PHRASES])


def _short_phrases(quote: str) -> list[str]:
    """Return each word of a quote, and then each two words in a row, in lower case."""
    words = quote[:_MAX_SEARCHED].lower().split()
    pairs = [f"{first} {second}" for first, second in pairwise(words)]
    phrases = []
    for candidate in words + pairs:
        phrase = _OUTER_PUNCTUATION.sub("", candidate)[:_MAX_PHRASE_LENGTH]
        if len(phrase) >= _MIN_PHRASE_LENGTH:
            phrases.append(phrase)
    return phrases
