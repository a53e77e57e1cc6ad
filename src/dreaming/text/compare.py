"""Whether two texts say the same, or cannot both be followed. All such decisions are made here, by their words.

From the strictest sameness to the loosest:

- `identical`: the same words in the same order. One of the two can go.
- `subsumes`: the new text asks nothing that the old one does not. It need not be written.
- `covers`: a written rule, which may say much else, has the words that matter in a person's short wish.

And against sameness:

- `conflicts`: they cannot both be followed.
- `differs`: they part in a negation, an order, a number or a name, so they are not one fact, however alike they look.

Most pairs are none of these. What they mean is then a model's question.
"""

import re
from itertools import product

from dreaming.records.note_text import split_summary
from dreaming.text import stance
from dreaming.text.clauses import Clause, parse
from dreaming.text.literals import exact_parts, is_in
from dreaming.text.normalize import likeness, make_refusal_explicit, normalized_tokens
from dreaming.text.patterns import lazy_pattern
from dreaming.text.similarity import content_terms, tokens
from dreaming.text.terms import specific, terms, words
from dreaming.text.vocabulary import has, vocabulary

_Tokens = tuple[str, ...]

MOST_UNSHARED = 7  # Words that only one of two statements has. With more, they are about different things.
_LEAST_KEY_TERMS = 2 / 3  # The share of a wish's key terms that a rule must have to cover it.
_LEAST_ABOUT = 0.4  # With only one telling word in common, the share of the rule that must be about the wish.

_QUANTITY = lazy_pattern(r"v?\d[\d.:]*[a-z]{0,3}")  # "80", "v1.2", "300ms"
_CONDITION = lazy_pattern(r"(?i)\b(?:when|whenever|before|after|if|unless|while)\b")
_ORDER = lazy_pattern(r"\b(?:(?P<forward>before|then|over|than|to|into)|after)\b")  # "Lint before you push"
_NAME = lazy_pattern(r"(?<=[a-z,] )[A-Z][\w-]+|\b\w+(?:_\w+)+|\b[a-z]+\d\w*")  # "use Redis", "max_size", "utf8"
# What happens if a rule is not kept, which is no part of what it asks: "…, or the build won't start"
_CONSEQUENCE = lazy_pattern(
    r"(?i)(?:\bor|\botherwise|\bor else|;)(?: \S+){0,5} (?:\w+n't|not|cannot|never)\b.*"
    r"|\b(?:\w+n't|not|cannot|never|fails?|breaks?)\b.*\b(?:without|unless|until)\b"
    r"|\bwithout\b(?=.*(?:fail|break|not|n't))"
)
_TURNING_OFF = lazy_pattern(r"(?i)\b(?:skip|off|disable\w*|uninstall\w*)\b|n't\b")  # Negates with no "not".


def identical(first: str, second: str) -> bool:
    """Return whether they have the same words in the same order, but for a short list of harmless ones."""
    first_tokens = normalized_tokens(first)
    second_tokens = normalized_tokens(second)
    if not first_tokens or len(first_tokens) != len(second_tokens):
        return False
    if first.rstrip().endswith("?") != second.rstrip().endswith("?"):
        return False
    if first_tokens == second_tokens:
        return True
    return _moves_its_condition(first_tokens, second_tokens) or _moves_its_condition(second_tokens, first_tokens)


def subsumes(old: str, new: str, *, when: str = "") -> bool:
    """Return whether `old` already asks all that `new` does: for the situation `when`, or for every one."""
    if not _covers_situation(old, when):
        return False
    new_terms = content_terms(new)
    old_terms = content_terms(old)
    added = len(new_terms - old_terms)
    # A word or two more may be an explanation. A word in the place of another is another wish.
    adds_little = added == 0 or 4 * added < len(new_terms) or (old_terms <= new_terms and 2 * added <= len(new_terms))
    return bool(new_terms) and adds_little and _has_names_of(new, old) and not differs(new, old)


def covers(rule: Clause, wish: Clause, *, key_terms: frozenset[str], heading: str) -> bool:
    """Return whether a rule under this heading states a wish. `key_terms` are what any wording of the wish has."""
    if not specific(wish.terms):  # Everyday words turn up together by chance, so the rule must be about little else.
        return wish.stance <= rule.stance and 2 * len(wish.terms) >= len(rule.terms)
    present = key_terms & rule.stance
    if len(present) < _LEAST_KEY_TERMS * len(key_terms) or stance.conflict(wish, rule):
        return False
    if any(term[0].isdigit() for term in key_terms - present):
        return False
    if stance.choices(wish) or len(specific(present)) > 1:
        return True
    # One telling word in common proves little. It must come with more of the wish, and with little else.
    shared = {*rule.terms, *terms(heading)} & set(wish.terms)
    return len(shared) > 1 and len(shared) >= _LEAST_ABOUT * len(rule.terms)


def conflicts(first: str, second: str) -> bool:
    """Return whether two statements are surely at odds."""
    first_tokens = normalized_tokens(first)
    second_tokens = normalized_tokens(second)
    if not first_tokens or not second_tokens or identical(first, second):
        return False
    if len(set(first_tokens) ^ set(second_tokens)) > MOST_UNSHARED:
        return False
    only_first = _only_in(first_tokens, second_tokens)
    only_second = _only_in(second_tokens, first_tokens)
    if not only_first and not only_second:
        return _swaps_two_things(first_tokens, second_tokens) or _stances_conflict(first, second)

    unshared = only_first + only_second
    if len(unshared) == 1 and unshared[0] in {"not", "without", *vocabulary().negations}:
        return True
    is_one_word_apart = len(only_first) == len(only_second) == 1 and len(first_tokens) > 2
    if is_one_word_apart and _are_opposites(only_first[0], only_second[0]):
        return True
    # "Never cache the checkout" says nothing against caching something else.
    is_about_something_else = "not" in unshared and _names_a_thing(only_first) and _names_a_thing(only_second)
    if is_about_something_else and not _pick_from_one_set(first_tokens, second_tokens):
        return False
    shared = len(set(first_tokens) & set(second_tokens))
    return 2 * shared >= min(len(first_tokens), len(second_tokens)) - 1 and _stances_conflict(first, second)


def is_narrower(first: str, second: str) -> bool:
    """Return whether just one is negated, and `first` names things that `second` lacks, but not the other way round.

    Of two texts that conflict, it may then be the exception: "The docs repo commits to main", "Never commit to main".
    """
    first_tokens = normalized_tokens(first)
    second_tokens = normalized_tokens(second)
    if _pick_from_one_set(first_tokens, second_tokens):
        return False
    only_first = _only_in(first_tokens, second_tokens)
    only_second = _only_in(second_tokens, first_tokens)
    is_one_negated = "not" in only_first + only_second
    return is_one_negated and _names_a_thing(only_first) and not _names_a_thing(only_second)


def differs(first: str, second: str, *, by_negation: bool = True) -> bool:
    """Return whether two statements cannot be taken for one fact, however alike they look.

    "Keep it small" and "Avoid large ones" differ by a negation, and may still be one. To ask only whether a pair is
    worth a person's look, switch `by_negation` off.
    """
    if conflicts(first, second) or _differ_in_order(first, second) or _differ_in_a_value(first, second):
        return True
    return by_negation and (_stances_conflict(_demand(first), _demand(second)) or _differ_in_sign(first, second))


# Words and their order


def _moves_its_condition(late: _Tokens, early: _Tokens) -> bool:
    """Return whether `late` is `early` with its opening condition at the end: "If X, do Y" and "Do Y if X"."""
    if early[0] not in likeness().conditions:
        return False
    for position, token in enumerate(late):
        if token == early[0] and late[position:] + late[:position] == early:
            return True
    return False


def _only_in(first: _Tokens, second: _Tokens) -> list[str]:
    """Return the tokens that `first` has more often than `second`."""
    unmatched = list(first)
    for token in second:
        if token in unmatched:
            unmatched.remove(token)
    return unmatched


def _swaps_two_things(first: _Tokens, second: _Tokens) -> bool:
    """Return whether two things have changed places around the rest: "tabs, not spaces" and "spaces, not tabs"."""
    changed = [position for position in range(len(first)) if first[position] != second[position]]
    if len(changed) != 2:
        return False
    between = first[changed[0] + 1 : changed[1]]
    return bool(set(between) - {"and", "or"})


def _ordered_pairs(text: str) -> set[tuple[str, str]]:
    """Return the pairs of terms that the text puts in an order, the earlier first."""
    pairs: set[tuple[str, str]] = set()
    for match in _ORDER.finditer(text.lower()):
        left = terms(text[: match.start()])
        right = terms(text[match.end() :])
        in_order = product(left, right) if match["forward"] else product(right, left)
        pairs.update((earlier, later) for earlier, later in in_order if earlier != later)
    return pairs


def _differ_in_order(first: str, second: str) -> bool:
    if _turns_around(first, second) or _turns_around(second, first):
        return True
    first_pairs = _ordered_pairs(first)
    second_pairs = _ordered_pairs(second)
    reversed_pairs = {(later, earlier) for earlier, later in first_pairs - second_pairs}
    return bool(reversed_pairs & (second_pairs - first_pairs))


def _turns_around(says_after: str, says_before: str) -> bool:
    other_words = set(words(says_before))
    return "after" in words(says_after) and "after" not in other_words and bool({"before", "first"} & other_words)


# Negation


def _demand(text: str) -> str:
    """Return what a statement asks for, without its situation or the consequence of ignoring it."""
    _, rest = split_summary(text)
    return _CONSEQUENCE.sub(" ", rest)


def _stances_conflict(first: str, second: str) -> bool:
    first_clause = parse(make_refusal_explicit(first))
    second_clause = parse(make_refusal_explicit(second))
    return stance.conflict(first_clause, second_clause)


def _is_negative(text: str) -> bool:
    return has("refusal", text) or bool(_TURNING_OFF.search(text))


def _differ_in_sign(first: str, second: str) -> bool:
    """Return whether one refuses what the other wants, or only one has a negation that refuses nothing we can name."""
    foreign_negations = vocabulary().negations
    if foreign_negations.isdisjoint(words(first)) != foreign_negations.isdisjoint(words(second)):
        return True
    first_demand = parse(_demand(first))
    second_demand = parse(_demand(second))
    shared = (set(first_demand.terms) & set(second_demand.terms)) - vocabulary().light
    if shared & (first_demand.refused ^ second_demand.refused):
        return True
    if first_demand.refused or second_demand.refused:
        return False
    return _is_negative(first_demand.text) != _is_negative(second_demand.text)


# Values and names


def _is_quantity(token: str) -> bool:
    return bool(_QUANTITY.fullmatch(token)) or token in likeness().units


def _are_opposites(first: str, second: str) -> bool:
    """Return whether one word rules the other out: "on" and "off", "safe" and "unsafe", or two quantities."""
    if frozenset((first, second)) in likeness().opposites or (_is_quantity(first) and _is_quantity(second)):
        return True
    shorter, longer = sorted((first, second), key=len)
    if shorter.endswith("e"):  # The stemmer takes it from the longer word.
        longer += "e"
    return bool(re.fullmatch(rf"(?:un|dis|non|in){re.escape(shorter)}e?", longer))


def _names_a_thing(unshared: list[str]) -> bool:
    return bool(set(unshared) - {"not"} - vocabulary().light - vocabulary().stop)


def _pick_from_one_set(first: _Tokens, second: _Tokens) -> bool:
    """Return whether both name one of a known set of alternatives, such as the package managers."""
    return any(not group.isdisjoint(first) and not group.isdisjoint(second) for group in vocabulary().choices)


def _differ_in_a_value(first: str, second: str) -> bool:
    """Return whether they have other numbers, opposite words, or one thing in the place of another."""
    first_tokens = normalized_tokens(first)
    second_tokens = normalized_tokens(second)
    first_numbers = {token for token in first_tokens if token[0].isdigit()}
    second_numbers = {token for token in second_tokens if token[0].isdigit()}
    if first_numbers and second_numbers and first_numbers != second_numbers:
        return True
    for pair in product(tokens(first) - tokens(second), tokens(second) - tokens(first)):
        if frozenset(pair) in likeness().opposites:
            return True
    only_first = frozenset(_only_in(first_tokens, second_tokens)) - vocabulary().light
    only_second = frozenset(_only_in(second_tokens, first_tokens)) - vocabulary().light
    return len(only_first) == 1 and len(only_second) == 1 and not (only_first | only_second) & vocabulary().stop


def _has_names_of(text: str, other: str) -> bool:
    """Return whether `other` has every command, path, number and name that `text` has."""
    if not all(is_in(part, [other]) for part in exact_parts(text)):
        return False
    return content_terms(" ".join(_NAME.findall(text))) <= tokens(other)


def _covers_situation(old: str, when: str) -> bool:
    """Return whether `old` holds in the situation `when`: it names the same one, or none."""
    if not when:
        return True
    if {"before", "after"} <= set(words(when)) ^ set(words(old)):
        return False
    return not _CONDITION.search(old) or bool(content_terms(when) & tokens(old))
