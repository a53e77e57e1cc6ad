"""How far a wish reaches in a repository that has several packages.

A package is named by its folder, from the project's root, as in "apps/web". The name "" is the whole project.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence

from dreaming.records.signals import Evidence


def contains(outer: str, inner: str) -> bool:
    """Return whether what holds in the package `outer` also holds in the package `inner`."""
    return outer in ("", inner) or inner.startswith(f"{outer}/")


def package_of(evidence: Iterable[Evidence]) -> str:
    """Return the package that all the evidence comes from, or "" if it comes from several or from the root."""
    packages = {item.package for item in evidence}
    outermost = min(packages, key=len, default="")
    if all(contains(outermost, package) for package in packages):
        return outermost
    return ""


def overrules(message: Evidence, earlier: Evidence) -> bool:
    """Return whether a message is in a position to take back another: it is later, and reaches at least as far."""
    return message.at > earlier.at and contains(message.package, earlier.package)


def standing(
    evidence: Sequence[Evidence], objection_to: Callable[[Evidence], Evidence | None]
) -> tuple[tuple[Evidence, ...], Evidence | None]:
    """Return a wish's evidence less that of each package in which the wish was taken back, and no objection.

    If the wish was taken back in every package, return all of its evidence and the latest objection.
    `evidence` is oldest first. `objection_to` is given the last quote from each package.
    """
    quotes_by_package = defaultdict(list)
    for item in evidence:
        quotes_by_package[item.package].append(item)
    objection_by_package = {}
    for package, quotes in quotes_by_package.items():
        objection = objection_to(quotes[-1])
        if objection:
            objection_by_package[package] = objection

    kept = tuple(item for item in evidence if item.package not in objection_by_package)
    if kept:
        return kept, None
    return tuple(evidence), max(objection_by_package.values(), key=lambda message: message.at)
