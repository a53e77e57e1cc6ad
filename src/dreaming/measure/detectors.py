"""From a rule's words to what to look for in sessions, with no model."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from dreaming.measure.steps import STEPS, step_in, step_opening
from dreaming.records.guesses import guessed_in
from dreaming.records.lessons import split_situation
from dreaming.records.memories import Memory
from dreaming.records.triggers import Trigger
from dreaming.records.verdicts import Detector, RequestPattern
from dreaming.reflection.validate.citing import trigger_of_guess
from dreaming.text.clauses import Clause, clauses, parse
from dreaming.text.literals import exact_parts
from dreaming.text.stance import choices, rivals
from dreaming.text.terms import specific, terms, words
from dreaming.text.vocabulary import has, stem, vocabulary

_LABEL = re.compile(r"^\*\*[^*]{1,40}(?:\*\*:|:\*\*) (?=[A-Za-z])|^[A-Z]\w+(?: \w+)?(?::| →) ")
_OPPOSITE = re.compile(r"(?i)\W*(?:don'?t|do not|never|avoid|bad|wrong|forbidden|anti-?patterns?)\b|.*\bnot to\b")
_ASIDE = re.compile(r" \([^()]*\)")
_CONDITION = re.compile(r"(?i)\b(?:when|whenever|before|after) [^,:.]+")

_LONGEST = 400  # Characters. A longer text asks too many things for one verdict.
_MOST_TERMS = 8
_QUALIFIED = re.compile(r"(?i)\b(?:without|unless|until|except|before|after|if|only)\b")  # So it is no flat ban.
_COMMAND = re.compile(r"[a-z][\w.-]*(?: [\w./:=@-]+)*")
_EDITING = re.compile(r"(?i)\b(?:edit|modif|touch|chang|writ)")
_RUNNING = re.compile(r"(?i)\b(?:run|running|execute|invoke)\b")


def asks(memory: Memory) -> str:
    """The part of a memory that states it."""
    return " ".join((memory.summary if memory.hooked else memory.lead_text).split())


def _orders(text: str, *, by_hand: bool) -> list[Clause]:
    """An instruction file also describes things, in fragments that look like orders. A rule opens its sentence."""
    plain = _ASIDE.sub("", _LABEL.sub("", text) if by_hand and not _OPPOSITE.match(text) else text).replace("**", "")
    found = clauses(plain) if len(text) <= _LONGEST else ()
    ruling = {each.sentence for each in found if each.mood == "order" and each.sentence.startswith(each.text)}
    return [each for each in found if each.mood == "order" and (each.sentence in ruling or not by_hand)]


def _step(when: str, orders: list[Clause]) -> str:
    """From its condition, or else its verb. A step that it only mentions is not its situation."""
    conditions = [when, *(found for each in orders for found in _CONDITION.findall(each.sentence))]
    step = next(filter(None, map(step_in, conditions)), None)
    return step or next(filter(None, (step_opening(each.core) for each in orders)), "")


def _wish(clause: Clause, wanted: frozenset[str]) -> RequestPattern:
    spelled = {stem(word): word for word in words(clause.core)}
    shown = (f"{'no ' * term.startswith('!')}{spelled.get(term.lstrip('!'), term)}" for term in sorted(wanted))
    return RequestPattern(terms=tuple(sorted(wanted)), words=", ".join(shown))


def _wishes(orders: list[Clause]) -> Iterator[RequestPattern]:
    for clause in orders:
        ruled_out = frozenset(f"!{term}" for term in specific(clause.refused))
        telling = specific(clause.wanted) or ruled_out
        if 0 < len(telling) <= _MOST_TERMS:
            yield _wish(clause, telling)
        elif not telling and len(clause.terms) > 1 and clause.refused:
            yield _wish(clause, clause.stance)


def _programs(stems: frozenset[str]) -> list[str]:
    return [name for name in vocabulary().programs(wordlike=False) if stem(name) in stems]


def _banned(clause: Clause) -> tuple[list[str], list[str]]:
    """The commands that it rules out, and the paths that it says not to edit."""
    if _QUALIFIED.search(clause.core):
        return [], []
    parts = [each for each in exact_parts(clause.core) if set(terms(each.text)[:1]) & clause.refused]
    known = vocabulary().programs(wordlike=True)
    commands = [
        each.text
        for each in parts
        if each.sort == "command" and _COMMAND.fullmatch(each.text) and f"`{each.text}`" in clause.core
        if each.text.split()[0] in known or _RUNNING.search(clause.core)
    ]
    # "Never use npm" bans the program. "Never use npm for tests" and "never npm publish" do not.
    is_flat = len(specific(clause.refused)) == len(clause.refused) == 1
    commands = (
        commands
        or _programs(clause.refused if is_flat else frozenset())
        or _programs(rivals(clause) if choices(clause) else frozenset())
    )
    return commands, [each.text for each in parts if each.sort == "path" and _EDITING.search(clause.core)]


def _usable(trigger: Trigger) -> Trigger | None:
    return None if trigger.fault() else trigger


def _from_words(memory: Memory) -> Detector:
    when, do = split_situation(asks(memory))
    orders = _orders(do, by_hand=memory.kind == "rule")
    step = _step(when, orders)
    wishes = tuple(dict.fromkeys(_wishes(orders)))
    bans = [_banned(each) for each in orders]
    commands, paths = (tuple(dict.fromkeys(value for ban in bans for value in ban[at])) for at in (0, 1))
    mistake = _usable(Trigger("command_prefix", commands)) or _usable(Trigger("path_glob", paths))
    calls = STEPS[step].calls if step else ()
    if mistake and (picked := [name for each in orders for name in _programs(choices(each))]):
        calls = (*picked, *commands)  # Each use of any of them is a choice between them.
    situation = _usable(Trigger("command_prefix", calls))
    return Detector(step * bool(situation), situation, mistake, "edits" if paths and not commands else "", None, wishes)


def _with_trigger(watch: Detector, trigger: Trigger, text: str, *, marks_moment: bool) -> Detector:
    """A stored trigger says only that it fires on the evidence. That may be the mistake, the moment, or the cure."""
    if trigger.kind == "phrase_set":
        return watch if marks_moment else replace(watch, phrases=trigger)
    when, do = split_situation(text)
    named, wish = set(terms(" ".join(trigger.values))), parse(do)
    is_usual = watch.situation and any(map(trigger.fires, watch.situation.values)) and not named & wish.refused
    if watch.mistake and any(map(trigger.fires, watch.mistake.values)):
        return watch
    if marks_moment or is_usual or named <= set(terms(when)):
        return replace(watch, situation=watch.situation if is_usual else trigger)
    if trigger.fires(do) and named <= wish.wanted and not has("absent", do):
        return watch
    return replace(watch, mistake=trigger, only="", phrases=trigger if trigger.kind == "regex" else None)


def is_counterexample(memory: Memory, label: str) -> bool:
    """It stands under "Don't:" or the like, so its words ask for the opposite of what is meant."""
    under = (each for each in (label, memory.title) if len(each.split()) <= 4)
    return memory.kind == "rule" and any(map(_OPPOSITE.match, under)) and not has("refusal", memory.text)


def derive(
    memory: Memory, key: str = "", trigger: Trigger | None = None, *, guard: bool = False, by_command: bool = False
) -> Detector:
    """`key` is that of the lesson that it was written for. A person's own trigger says when to show it."""
    guessed = guessed_in(key)
    if guessed:
        return Detector(mistake=_usable(trigger_of_guess(guessed)), only="failed")
    watch = _from_words(memory)
    if trigger is None or trigger.fault():
        return watch
    if guard:
        return replace(watch, mistake=trigger, only="edits" if trigger.kind == "path_glob" else "")
    return _with_trigger(watch, trigger, asks(memory), marks_moment=by_command)
