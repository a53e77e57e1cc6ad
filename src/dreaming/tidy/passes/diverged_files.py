"""The pass that finds two agents' instruction files that were once copies, and are no longer: `already-covered`."""

import os
from collections.abc import Iterator
from itertools import combinations

from dreaming.agents.registry import AGENTS
from dreaming.records.findings import Diagnosis
from dreaming.records.memories import Memory
from dreaming.stores.inventory import LoadedStore
from dreaming.text.compare import conflicts
from dreaming.text.display import count
from dreaming.text.normalize import normalized_tokens
from dreaming.text.redaction import shorten
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.diagnoses import new_finding
from dreaming.tidy.pairs import nearest_pairs, opens_with_an_order

# Two files were copies if the rules that both have are these shares of the smaller and of the larger.
_MIN_SHARE_OF_SMALLER = 0.4
_MIN_SHARE_OF_LARGER = 0.25
_QUOTE_LENGTH = 100


def diverged_files(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield a diagnosis for each two files in one folder, loaded by different agents, that have drifted apart."""
    files = []
    for store in context.stores:
        if store.is_conditional:
            continue
        if store.own and store.format.is_instruction_file and store.agents and store.contents.memories:
            files.append(store)
    file_pairs = []
    for first, second in combinations(files, 2):
        if first.folder == second.folder and first.agents.isdisjoint(second.agents):
            file_pairs.append((first, second))
    if not file_pairs:
        raise NothingToDoError("No two agents have instruction files of their own.")

    for first, second in file_pairs:
        diagnosis = _compare_files(context, first, second)
        if diagnosis:
            yield diagnosis


def _compare_files(context: TidyContext, first: LoadedStore, second: LoadedStore) -> Diagnosis | None:
    first_rules = _rules_by_tokens(first)
    second_rules = _rules_by_tokens(second)
    only_first = [rule for key, rule in first_rules.items() if key not in second_rules]
    only_second = [rule for key, rule in second_rules.items() if key not in first_rules]
    unshared = only_first + only_second
    if not unshared:
        return None

    clash = _first_clash(unshared)
    shared_count = len(first_rules) - len(only_first)
    smaller, larger = sorted((len(first_rules), len(second_rules)))
    were_copies = shared_count >= max(1, _MIN_SHARE_OF_SMALLER * smaller, _MIN_SHARE_OF_LARGER * larger)
    if clash:
        rule, opposite = clash
        example = f'{context.label(opposite)} says "{shorten(opposite.text, _QUOTE_LENGTH)}"'
    elif were_copies:
        orders = [rule for rule in unshared if opens_with_an_order(rule)]
        rule = (orders or unshared)[0]
        example = "This line is in only one of them."
    else:
        return None

    names = f"{os.path.basename(first.main_path)} and {os.path.basename(second.main_path)}"
    counts = f"{count(len(only_first), 'rule')} only in the first, and {len(only_second)} only in the second"
    finding = new_finding(
        context,
        "already-covered",
        f"{names} have drifted apart: {counts}. {example}",
        store=rule.store,
        path=rule.file,
        line=rule.line,
        id_parts=[memory.text for memory in unshared],
    )
    return Diagnosis(finding, low_confidence=not were_copies)


def _rules_by_tokens(file: LoadedStore) -> dict[tuple[str, ...], Memory]:
    """Return a file's hand-written rules, less those that name an agent, which are bound to differ."""
    agent_names = (*AGENTS, "agents.", ".agents")  # The last two are in "AGENTS.md" and ".agents/skills".
    rules = {}
    for memory in file.contents.memories:
        if memory.kind == "rule" and not any(name in memory.text.lower() for name in agent_names):
            rules[normalized_tokens(memory.text)] = memory
    return rules


def _first_clash(rules: list[Memory]) -> tuple[Memory, Memory] | None:
    """Return the most alike two orders that are in different files and conflict, or None."""
    rules = [rule for rule in rules if opens_with_an_order(rule)]
    for pair in nearest_pairs([rule.text for rule in rules]):
        first = rules[pair.first]
        second = rules[pair.second]
        if first.file != second.file and conflicts(first.text, second.text):
            return first, second
    return None
