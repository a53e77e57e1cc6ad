"""The pass that finds a `dead-link` in a tree, where a fact may cite only its own level and those above."""

from collections.abc import Iterator
from pathlib import Path

from dreaming.records.findings import Diagnosis
from dreaming.records.tree_facts import broken_links
from dreaming.tidy.context import NothingToDoError, TidyContext
from dreaming.tidy.diagnoses import diagnose
from dreaming.tidy.levels import level_name


def stranded_links(context: TidyContext) -> Iterator[Diagnosis]:
    """Yield a diagnosis for each link to a fact that is not loaded where the link is, or that does not exist."""
    trees = context.fully_read_trees()
    if not trees:
        raise NothingToDoError("No store has levels, or they could not all be read.")
    for tree in trees:
        for fact, link, cited in broken_links(tree.memories):
            if cited is None:
                problem = "no fact has that slug"
            elif Path(cited.scope).is_relative_to(fact.scope):
                problem = f"that fact is below it, at {level_name(cited.scope)}"
            else:
                problem = f"that fact is beside it, at {level_name(cited.scope)}"
            yield diagnose(context, "dead-link", [fact], f'It cites "{link}", and {problem}.', about=link)
