"""From a rule's words to a detector, which says what to look for in sessions. No model is needed."""

from collections.abc import Sequence

from msgspec.structs import replace

from dreaming.adherence.from_triggers import pattern_fields
from dreaming.measure.steps import STEPS, step_in, step_opening
from dreaming.records.checks import Check, EventPattern
from dreaming.records.guesses import guessed_in
from dreaming.records.lessons import split_situation
from dreaming.records.memories import Memory
from dreaming.records.triggers import Trigger
from dreaming.records.verdicts import Detector, RequestPattern
from dreaming.reflection.validate.triggers import trigger_of_guess
from dreaming.text.clauses import Clause, clauses, parse
from dreaming.text.literals import LiteralKind, exact_parts
from dreaming.text.patterns import lazy_pattern
from dreaming.text.stance import choices, rivals
from dreaming.text.terms import specific, terms, words
from dreaming.text.vocabulary import has, stem, vocabulary

_MAX_RULE = 400  # Characters. A longer text asks too many things for one verdict.
_MAX_TERMS = 8  # By which a request for a rule is recognised.
_MAX_LABEL_WORDS = 4

# A label before a rule: "**Tests:** " or "Build tool: ".
_LABEL = lazy_pattern(r"^\*\*[^*]{1,40}(?:\*\*:|:\*\*) (?=[A-Za-z])|^[A-Z]\w+(?: \w+)?(?::| →) ")
# A label or a heading that turns what follows into its opposite: "Don't:", "What not to do".
_NEGATIVE_LABEL = lazy_pattern(
    r"(?i)\W*(?:don'?t|do not|never|avoid|bad|wrong|forbidden|anti-?patterns?)\b|.*\bnot to\b"
)
_PARENTHESIS = lazy_pattern(r" \([^()]*\)")  # " (see below)"
_CONDITION = lazy_pattern(r"(?i)\b(?:when|whenever|before|after) [^,:.]+")  # "before you push"
# What makes a rule no flat ban: the "without" of "Never commit without running the tests".
_QUALIFIER = lazy_pattern(r"(?i)\b(?:without|unless|until|except|before|after|if|only)\b")
_COMMAND = lazy_pattern(r"[a-z][\w.-]*(?: [\w./:=@-]+)*")  # "git push --force"
_EDITING = lazy_pattern(r"(?i)\b(?:edit|modif|touch|chang|writ)")  # The start of "modifying".
_RUNNING = lazy_pattern(r"(?i)\b(?:run|running|execute|invoke)\b")  # "run"


def derive(
    memory: Memory, key: str = "", trigger: Trigger | None = None, *, guard: bool = False, by_command: bool = False
) -> Detector:
    """Return the detector for a memory. It is not usable if the memory gives nothing to look for.

    `key` is that of the lesson that the memory was written for, and `trigger` is the one stored with it.
    With `guard`, hooks block what that fires on. With `by_command`, a person gave it to `remember`, so
    it says when to show the memory.
    """
    guessed = guessed_in(key)
    if guessed:
        return Detector(mistake=_if_usable(trigger_of_guess(guessed)), only="failed")
    detector = _from_words(memory)
    if trigger is None or trigger.fault():
        return detector
    if guard:
        return replace(detector, mistake=trigger, only="edits" if trigger.kind == "path_glob" else "")
    return _with_stored_trigger(detector, trigger, rule_text(memory), marks_the_situation=by_command)


def pattern_of(trigger: Trigger) -> EventPattern:
    """Return the pattern for the commands or the edits that a trigger is about."""
    return EventPattern(**pattern_fields(trigger.kind, trigger.values))


def ban_on(trigger: Trigger, rule: str) -> Check:
    """Return the check that a trigger's command is never run, or its file never edited."""
    return Check(rule, must_not=(pattern_of(trigger),), per_session=True)


def banned_by(detector: Detector) -> Trigger | None:
    """Return the detector's mistake, if that is a call which is wrong in itself."""
    mistake = detector.mistake
    if mistake is None or mistake.kind == "phrase_set":
        return None
    if mistake.kind == "path_glob" and detector.only != "edits":
        return None  # A path that was missing may yet be created.
    if mistake == detector.phrases:
        return None  # A model's pattern may be about an error.
    return mistake


def rule_text(memory: Memory) -> str:
    """Return the part of a memory that states it, on one line."""
    text = memory.summary if memory.is_tree_fact else memory.first_paragraph
    return " ".join(text.split())


def is_counterexample(memory: Memory, label: str) -> bool:
    """Return whether a rule stands under "Don't:" or the like, so that its words ask the opposite of what is meant.

    `label` is the text that it hangs under, if any.
    """
    if memory.kind != "rule":
        return False
    for text in (label, memory.title):
        if len(text.split()) <= _MAX_LABEL_WORDS and _NEGATIVE_LABEL.match(text):
            return not has("refusal", memory.text)
    return False


def _if_usable(trigger: Trigger) -> Trigger | None:
    return None if trigger.fault() else trigger


def _from_words(memory: Memory) -> Detector:
    when, do = split_situation(rule_text(memory))
    orders = _orders_in(do, is_hand_written=memory.kind == "rule")
    requests = []
    banned_commands = []
    banned_paths = []
    for order in orders:
        request = _request_for(order)
        if request:
            requests.append(request)
        if not _QUALIFIER.search(order.core):
            banned_commands += _banned_commands(order)
            banned_paths += _banned_paths(order)
    commands = tuple(dict.fromkeys(banned_commands))
    paths = tuple(dict.fromkeys(banned_paths))
    mistake = _if_usable(Trigger("command_prefix", commands)) or _if_usable(Trigger("path_glob", paths))

    step = _step_of(when, orders)
    situation_calls = STEPS[step].calls if step else ()
    chosen_programs = _chosen_programs(orders) if mistake else []
    if chosen_programs:  # Each use of any of them is a choice between them.
        situation_calls = (*chosen_programs, *commands)
    situation = _if_usable(Trigger("command_prefix", situation_calls))
    return Detector(
        step=step if situation else "",
        situation=situation,
        mistake=mistake,
        only="edits" if paths and not commands else "",
        wishes=tuple(dict.fromkeys(requests)),
    )


def _orders_in(text: str, *, is_hand_written: bool) -> list[Clause]:
    """Return the clauses of a rule that give an order."""
    if len(text) > _MAX_RULE:
        return []
    if is_hand_written and not _NEGATIVE_LABEL.match(text):
        text = _LABEL.sub("", text)
    text = _PARENTHESIS.sub("", text).replace("**", "")
    orders = [clause for clause in clauses(text) if clause.mood == "order"]
    if not is_hand_written:
        return orders
    # An instruction file also describes things, in fragments that look like orders. A rule opens its sentence.
    rule_sentences = {order.sentence for order in orders if order.sentence.startswith(order.text)}
    return [order for order in orders if order.sentence in rule_sentences]


def _step_of(when: str, orders: Sequence[Clause]) -> str:
    """Return the step of work that a rule's condition names, or else its verb. Return nothing if neither does.

    A step that it only mentions is not its situation.
    """
    conditions = [when]
    for order in orders:
        conditions += _CONDITION.findall(order.sentence)
    for condition in conditions:
        step = step_in(condition)
        if step:
            return step
    for order in orders:
        step = step_opening(order.core)
        if step:
            return step
    return ""


def _request_for(order: Clause) -> RequestPattern | None:
    """Return how to tell that a person is giving this order again, or None if its words cannot show that."""
    telling_terms = specific(order.wanted)
    if not telling_terms:
        telling_terms = frozenset(f"!{term}" for term in specific(order.refused))
    if len(telling_terms) > _MAX_TERMS:
        return None
    if telling_terms:
        return _request_pattern(order, telling_terms)
    if len(order.terms) > 1 and order.refused:  # A ban in everyday words is known by all of them.
        return _request_pattern(order, order.stance)
    return None


def _request_pattern(order: Clause, signed_terms: frozenset[str]) -> RequestPattern:
    """Return the pattern for these terms of an order. One that it refuses starts with "!"."""
    word_by_stem = {stem(word): word for word in words(order.core)}
    sorted_terms = tuple(sorted(signed_terms))
    readable = []
    for term in sorted_terms:
        word = word_by_stem.get(term.lstrip("!"), term)
        readable.append(f"no {word}" if term.startswith("!") else word)
    return RequestPattern(terms=sorted_terms, words=", ".join(readable))


def _banned_commands(order: Clause) -> list[str]:
    """Return the commands that an order rules out: those in backticks, or else whole programs."""
    known_programs = vocabulary().programs(wordlike=True)
    commands = []
    for command in _refused_parts(order, "command"):
        if not _COMMAND.fullmatch(command) or f"`{command}`" not in order.core:
            continue
        if command.split()[0] in known_programs or _RUNNING.search(order.core):
            commands.append(command)
    if commands:
        return commands

    # "Never use npm" bans the program. "Never use npm for tests" and "never npm publish" do not.
    refuses_one_thing = len(order.refused) == 1 and specific(order.refused)
    if refuses_one_thing:
        programs = _programs_among(order.refused)
        if programs:
            return programs
    if choices(order):  # "Use pnpm" bans the other package managers.
        return _programs_among(rivals(order))
    return []


def _banned_paths(order: Clause) -> list[str]:
    """Return the paths that an order says not to edit."""
    if not _EDITING.search(order.core):
        return []
    return _refused_parts(order, "path")


def _refused_parts(order: Clause, kind: LiteralKind) -> list[str]:
    """Return the commands, or the paths, that stand under a negation in an order."""
    refused = []
    for part in exact_parts(order.core):
        if part.sort != kind:
            continue
        part_terms = terms(part.text)
        if part_terms and part_terms[0] in order.refused:
            refused.append(part.text)
    return refused


def _chosen_programs(orders: Sequence[Clause]) -> list[str]:
    programs = []
    for order in orders:
        programs += _programs_among(choices(order))
    return programs


def _programs_among(stems: frozenset[str]) -> list[str]:
    return [name for name in vocabulary().programs(wordlike=False) if stem(name) in stems]


def _with_stored_trigger(detector: Detector, trigger: Trigger, rule: str, *, marks_the_situation: bool) -> Detector:
    """Return the detector with a stored trigger in the part that it seems to play.

    All that is known of such a trigger is that it fires on the evidence. That may be on the mistake, on
    the situation, or on the right thing to do.
    """
    if trigger.kind == "phrase_set":
        if marks_the_situation:
            return detector
        return replace(detector, phrases=trigger)
    if _fires_on_any_value(trigger, detector.mistake):
        return detector

    when, do = split_situation(rule)
    wish = parse(do)
    trigger_terms = set(terms(" ".join(trigger.values)))
    if _fires_on_any_value(trigger, detector.situation) and not trigger_terms & wish.refused:
        return detector  # It is the situation that the words gave already.
    if marks_the_situation or trigger_terms <= set(terms(when)):
        return replace(detector, situation=trigger)

    is_the_right_thing = trigger.fires(do) and trigger_terms <= wish.wanted and not has("absent", do)
    if is_the_right_thing:
        return detector
    in_errors = trigger if trigger.kind == "regex" else None  # A pattern may be about an error, and not a call.
    return replace(detector, mistake=trigger, only="", phrases=in_errors)


def _fires_on_any_value(trigger: Trigger, derived: Trigger | None) -> bool:
    return derived is not None and any(map(trigger.fires, derived.values))
