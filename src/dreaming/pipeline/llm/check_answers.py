"""Keeping the checks that a model or an agent has written or confirmed. Both get the same tests."""

from collections import defaultdict
from collections.abc import Collection

from msgspec.structs import replace

from dreaming.adherence.check_files import read_check
from dreaming.files import parse_toml
from dreaming.ledger import trail
from dreaming.pipeline.checked_rules import reading_digest, readings, rule_id
from dreaming.pipeline.env import Env
from dreaming.records.checks import CheckAnswer, Confirmation, MemoryReading, WrittenRule
from dreaming.stores.project import ProjectMemory
from dreaming.text.display import sanitize
from dreaming.text.redaction import excerpt

MAX_REVISIONS = 2  # A check that is still wrong after so many corrections is given up.
# In characters.
_MAX_RULE = 160
_MAX_CHECK = 4000


def keep_rules(
    env: Env, memory: ProjectMemory, answer: CheckAnswer, author: str, asked: Collection[str] = ()
) -> set[str]:
    """Save the rules of each memory that an answer names, and return the ids that belong to this project.

    An entry that was `asked` about and is left out is a description, so that it is not paid for again.
    """
    rules_by_digest: defaultdict[str, dict[str, WrittenRule]] = defaultdict(dict)
    for suggested in answer.rules:
        rule = sanitize(excerpt(" ".join(suggested.rule.split()), _MAX_RULE))
        if rule:
            written = WrittenRule(rule, excerpt(suggested.quote, _MAX_RULE), check=None)
            rules_by_digest[suggested.entry][rule] = _with_check(written, suggested.check)

    known = {reading_digest(entry) for entry in memory.in_view}
    answered = known & {*rules_by_digest, *answer.descriptions, *asked}
    for digest in sorted(answered):
        rules = tuple(rules_by_digest[digest].values())
        trail.add(env.db, MemoryReading(env.now, memory.project.key, digest, author, rules))
    return answered


def keep_confirmations(env: Env, memory: ProjectMemory, answer: CheckAnswer, asked: Collection[str] = ()) -> set[str]:
    """Save what an answer says of each check, and return the ids that belong to this project.

    A check that was `asked` about and is left out is given up.
    """
    confirmations = {check_id: Confirmation(check_id, "cannot be checked") for check_id in asked}
    confirmations |= {confirmation.id: confirmation for confirmation in answer.confirmations}
    reading_by_digest = readings(env, memory.project)
    answered = set()
    for entry in memory.in_view:
        reading = reading_by_digest.get(reading_digest(entry))
        if reading is None:
            continue
        rules = []
        for written in reading.rules:
            confirmation = confirmations.get(rule_id(entry, written.rule))
            rules.append(_confirmed(written, confirmation) if confirmation else written)
            if confirmation:
                answered.add(confirmation.id)
        if tuple(rules) != reading.rules:
            trail.add(env.db, replace(reading, at=env.now, rules=tuple(rules)))
    return answered


def _confirmed(written: WrittenRule, confirmation: Confirmation) -> WrittenRule:
    verdict = confirmation.verdict.lower()
    if verdict == "right" and written.check:
        return replace(written, is_confirmed=True)
    without_check = replace(written, check=None, faulty_check=None, is_confirmed=False)
    if verdict != "corrected" or written.revisions >= MAX_REVISIONS:
        return without_check
    return _with_check(replace(without_check, revisions=written.revisions + 1), confirmation.check)


def _with_check(written: WrittenRule, toml: str) -> WrittenRule:
    """Return the rule with the check in a model's TOML, or with the fault that keeps it from being read."""
    toml = excerpt(toml.strip().removeprefix("[[check]]").strip(), _MAX_CHECK)
    if not toml:
        return written
    try:
        check = read_check(parse_toml(toml.encode()) | {"rule": written.rule})
    except ValueError as error:
        return replace(written, faulty_check=(toml, str(error)))
    return replace(written, check=check)
