"""`enforce`: making a rule's check a guard, and ending that. And `measure --show`, which opens one rule."""

import os
from collections.abc import Sequence

from msgspec.structs import replace

from dreaming.agents.registry import AGENTS, HOOKS
from dreaming.api.remember import new_change, one_project, write_change
from dreaming.errors import DreamingError
from dreaming.ledger import changes
from dreaming.measure.breaches import opened
from dreaming.pipeline.checked_rules import rule_book
from dreaming.pipeline.env import Env, open_env
from dreaming.pipeline.load import load
from dreaming.pipeline.measure import measure
from dreaming.pipeline.measured_rules import rules_to_measure
from dreaming.pipeline.named_rules import checked_rules_named, is_named
from dreaming.pipeline.read import gather
from dreaming.records.adherence import RuleDetails
from dreaming.records.changes import Change, Entry
from dreaming.records.signals import short_id
from dreaming.records.verdicts import CheckedRule, GuardPreview
from dreaming.settings import Options
from dreaming.stores.project import ProjectMemory
from dreaming.text.display import full_stop


def rule_details(rule: str, options: Options | None = None) -> RuleDetails:
    """Return the counts, the check and each breach of the rule with this id, or at this FILE:LINE."""
    with open_env(options, writing=False) as env:
        project = one_project(env)
        observations = gather(env)[0].observations
        memory = load(env, project)
        measured = measure(env, memory, observations, with_lessons=False)
        root = memory.location.root
        all_changes = changes.all_changes(env.db, memory.project)
        named = checked_rules_named(rule, [checked for checked, _ in measured.counted], all_changes, root)
        unchecked = [row for row in measured.unchecked if is_named(rule, row.id, row.path, row.line, root)]
        if not named and not unchecked:
            raise DreamingError(f'"{rule}" is the id or the place of no rule in "dreaming measure --all".')

        rows = []
        breaches = []
        for checked, row in measured.counted:
            if checked in named:
                rows.append(row)
                breaches += [opened(breach, checked.check, observations.timelines) for breach in row.breaches]
        return RuleDetails(tuple(rows), tuple(unchecked), tuple(breaches), env.diagnostics.messages())


def preview_guard(rule: str, options: Options | None = None) -> GuardPreview:
    """Return what a guard on the rule with this id, or at this FILE:LINE, would have blocked. Nothing is written."""
    with open_env(options, writing=False) as env:
        project = one_project(env)
        history = gather(env, needed=False)[0]
        memory = load(env, project)
        rules = _to_enforce(env, memory, rule)
        checks = tuple(checked.check for checked in rules)
        return GuardPreview(
            rule="; ".join(check.rule for check in checks),
            place=f"{os.path.basename(rules[0].path)}:{rules[0].line}",
            checks=checks,
            blocks=history.observations.blocked_by(checks),
            sessions=history.size,
            warnings=env.diagnostics.messages(),
        )


def enforce(rule: str, options: Options | None = None, *, off: bool = False, seen: GuardPreview | None = None) -> Entry:
    """Make hooks block what breaks the rule with this id, or at this FILE:LINE. With `off`, end that.

    If the preview that a person has `seen` is given, nothing is done unless the checks are still the same.
    """
    with open_env(options, writing=True) as env:
        project = one_project(env)
        history = gather(env, needed=False)[0]
        memory = load(env, project)
        rules = _enforced(env, memory, rule) if off else _to_enforce(env, memory, rule)
        checks = tuple(checked.check for checked in rules)
        if seen and seen.checks != checks:
            raise DreamingError("The rule's check has changed since it was shown. Nothing was done. Try again.")

        change = _change_for(env, memory, rules, off=off)
        if not off:
            change = replace(change, blocks=history.observations.blocked_by(checks))
            _warn_of_agents_that_cannot_be_kept_going(env, memory, rules)
        # Changes that were decided at the same moment are taken in the order of their keys.
        number = len(changes.all_changes(env.db, project))
        return write_change(env, memory, change, key=f"user-guard-{number:06}-{short_id(change.text)}")


def _named(env: Env, memory: ProjectMemory, name: str) -> list[CheckedRule]:
    book = rule_book(env, memory, list(rules_to_measure(env, memory)))
    all_changes = changes.all_changes(env.db, memory.project)
    rules = checked_rules_named(name, [*book.checked, *book.twins], all_changes, memory.location.root)
    if not rules:
        raise DreamingError(
            f'No rule with a check answers to "{name}". Nothing was done. "dreaming measure" lists the rules. '
            "To give a rule a check, run with a model, or write a [[check]] in .dreaming.toml."
        )
    if len({checked.measured.memory if checked.measured else checked.id for checked in rules}) > 1:
        ids = ", ".join(checked.id for checked in rules)
        raise DreamingError(f'Several rules answer to "{name}". Nothing was done. Give one of {ids}.')
    return rules


def _to_enforce(env: Env, memory: ProjectMemory, name: str) -> list[CheckedRule]:
    rules = [checked for checked in _named(env, memory, name) if checked.check.at_end != "session"]
    if not rules:
        raise DreamingError(
            "That check is judged when a session is over, which no hook can block. Nothing was done. "
            'Copy it from "dreaming measure --show" to .dreaming.toml, and give it another "at".'
        )
    return rules


def _enforced(env: Env, memory: ProjectMemory, name: str) -> list[CheckedRule]:
    rules = [checked for checked in _named(env, memory, name) if checked.is_enforced]
    if not rules:
        raise DreamingError(f'"{name}" has no guard, so there is none to end. Nothing was done.')
    return rules


def _change_for(env: Env, memory: ProjectMemory, rules: Sequence[CheckedRule], *, off: bool) -> Change:
    checks = tuple(checked.check for checked in rules)
    text = "; ".join(check.rule for check in checks)
    measured = rules[0].measured
    if measured is None:  # A guard stands on a memory, which also tells the agent of the rule beforehand.
        destination = memory.destination
        change = new_change(env, destination.name, full_stop(text))
        scope = destination.scope(memory.location)
        return replace(change, reason="You asked for it to be enforced.", scope=scope, guard=True, checks=checks)

    return replace(
        new_change(env, measured.memory.store, text),
        op="escalate",
        reason="You ended its guard." if off else "You asked for it to be enforced.",
        keeps=measured.memory,
        rung="reminder" if off else "guard",
        guard=not off,
        checks=checks,
        trigger=measured.trigger if off else None,  # A guard from `remember` stays as a reminder.
    )


def _warn_of_agents_that_cannot_be_kept_going(env: Env, memory: ProjectMemory, rules: Sequence[CheckedRule]) -> None:
    if not any(checked.check.at_end for checked in rules):
        return
    for name in memory.agent_use.agents:
        if name in HOOKS and "stop" not in HOOKS[name].events.values():
            env.diagnostics.warn(
                f"{AGENTS[name].title} has no hook at the end of a turn, so this guard cannot stop it."
            )
