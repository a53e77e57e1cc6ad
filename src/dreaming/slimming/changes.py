"""Turning suggestions into changes: each gets a place, a line that stays behind, and what it really saves."""

from collections.abc import Sequence
from urllib.parse import quote

from msgspec import Struct

from dreaming.agents.registry import title_of
from dreaming.records.changes import Change, Op
from dreaming.records.lessons import Skipped
from dreaming.records.signals import Evidence
from dreaming.records.slimming import Cut
from dreaming.repository.checkout import Repository
from dreaming.slimming import reading
from dreaming.slimming.copies import Copy
from dreaming.slimming.footprints import Footprints
from dreaming.slimming.places import Place, Places
from dreaming.slimming.sources import Source
from dreaming.slimming.suggestions import Suggestion
from dreaming.stores.editing import markdown, relinking
from dreaming.stores.editing.escaping import inert
from dreaming.stores.editing.sections import Section, digest_of
from dreaming.text.display import count, full_stop, listing
from dreaming.text.redaction import excerpt
from dreaming.text.tokens import estimate

_MAX_TOPICS = 6  # Subsections that the line which stays behind names.
_MAX_QUOTE = 200
_FEW_SESSIONS = 5  # With fewer, the history is too short to keep a section where it is.
_NEARLY_ALL = 0.9  # Of the sessions.


class Surroundings(Struct, frozen=True):
    """What it takes to place a section and to weigh it."""

    repository: Repository
    footprints: Footprints
    places: Places
    now: str


def change_for(suggestion: Suggestion, source: Source, around: Surroundings) -> Change | Skipped:
    """Return the change that carries out a suggestion, or why the section stays. The change has no id yet."""
    if suggestion.action in ("condense", "drop"):
        return _shortening(suggestion, source, around)

    title = suggestion.section.title
    name = _telling_title(suggestion.section, source)
    place = None
    if suggestion.action == "scope":
        place = around.places.for_paths(source, name, suggestion.paths)
        needs_loading = reading.possible_rules(source, suggestion.section) and not suggestion.author
        if place is None and (needs_loading or reading.has_imports(source, suggestion.section)):
            agents = listing([title_of(agent) for agent in source.readers])
            return Skipped(title, "waiting", f"no shared file would be loaded by {agents} for just that part")
    is_scoped = place is not None
    place = place or around.places.page(source, name)
    if place is None:
        return Skipped(title, "waiting", "git would not share a new page as it does this file, or a link leads out")
    return _move(suggestion, source, place, around, is_scoped=is_scoped)


def change_for_copy(found: Copy, now: str) -> Change:
    """Return the change that replaces a copy with an import."""
    rules = markdown.parse(found.copy.text).rules
    return _new_change(
        found.copy,
        op="merge",
        text=f"Make {found.copy.name} import {found.original.name}, which it repeats.",
        reason=f"Its {count(len(found.lines), 'line')} are then kept up in one place. Each agent loads the same text.",
        lines=found.lines,
        targets=[rule.id for rule in rules if rule.start in found.lines],
        cut=Cut(original=found.original.name),
        now=now,
    )


def _telling_title(section: Section, source: Source) -> str:
    """Return words to name a file by. A heading of one word, such as "Setup", gets the heading above it too."""
    if len(section.title.split()) > 1 or section in source.sections:
        return section.title
    return " ".join(section.headings[-2:])


def _move(
    suggestion: Suggestion, source: Source, place: Place, around: Surroundings, *, is_scoped: bool
) -> Change | Skipped:
    section = suggestion.section
    pointer = _pointer(suggestion, source, place, around.repository)
    leaves = f"{pointer}\n\n{suggestion.text}".strip()
    size = source.tokens_in(section)
    at_the_start = size - estimate(leaves.encode())

    signs = list(suggestion.paths) or reading.signs_of_use(source, section, around.repository)
    sessions = len(around.footprints.texts)
    needed_in = around.footprints.touching(signs) if signs and sessions else None
    share = needed_in / sessions if needed_in else 0
    if is_scoped and sessions >= _FEW_SESSIONS and share >= _NEARLY_ALL:
        return Skipped(section.title, "waiting", f"{needed_in} of {sessions} sessions would have loaded it anyway")
    saves = max(0, round(at_the_start - share * size))

    if needed_in is None:
        evidence = f"The history cannot tell how often it is needed, so it saves at most {saves:,} tokens a session."
    else:
        did = f"worked on {listing(signs)}" if suggestion.paths else "used a file or a command that it names"
        that_did_work = " with tool calls" if sessions < around.footprints.sessions else ""
        evidence = (
            f"{needed_in} of {count(sessions, 'session')}{that_did_work} {did}, "
            f"and {'would' if is_scoped else 'might'} have loaded it. "
            f"So it saves about {saves:,} tokens in the average session, of its {size:,}."
        )
    cut = Cut(
        headings=section.headings,
        occurrence=section.occurrence,
        leaves=leaves,
        to=place.to,
        paths=place.paths,
        importers=place.importers,
        needed_in=needed_in,
        saves=saves,
    )
    around.places.take(place)
    text = f'Move "{section.title}" from {source.name} to {place.to}.'
    return _section_change(suggestion, source, "move", text, evidence, cut=cut, now=around.now)


def _pointer(suggestion: Suggestion, source: Source, place: Place, repository: Repository) -> str:
    """Return the line that stays behind, and says when to read the text that has moved."""
    link = relinking.relative_link(source.path, repository.root / place.to)
    page = f"[{place.to}]({quote(link)})"
    if suggestion.paths:
        paths = [f"`{path}/`" if (repository.root / path).is_dir() else f"`{path}`" for path in suggestion.paths]
        return f"Read {page} {suggestion.when or f'before you work on {listing(paths)}'}."
    if suggestion.when:
        return f"Read {page} {suggestion.when}."
    topics = [inert(child.title) for child in suggestion.section.children[:_MAX_TOPICS]]
    if topics:
        return f"Read {page} when a task touches on this: {'; '.join(topics)}."
    return f"Read {page} when a task touches on this."


def _shortening(suggestion: Suggestion, source: Source, around: Surroundings) -> Change:
    section = suggestion.section
    leaves = suggestion.text or "See the code."
    saves = source.tokens_in(section) - estimate(leaves.encode())
    cut = Cut(
        headings=section.headings,
        occurrence=section.occurrence,
        leaves=leaves,
        digest=digest_of(source.body_of(section)),
        drops=suggestion.drops,
        needed_in=0,
        saves=saves,
    )
    text = f'{suggestion.action.capitalize()} "{section.title}" in {source.name}.'
    evidence = f"It saves about {saves:,} tokens in every session. The diff lists each fact that goes."
    op: Op = "update" if suggestion.text else "archive"
    return _section_change(suggestion, source, op, text, evidence, cut=cut, now=around.now)


def _section_change(
    suggestion: Suggestion, source: Source, op: Op, text: str, evidence: str, *, cut: Cut, now: str
) -> Change:
    section = suggestion.section
    # A passage that links to a heading is touched too, if that heading moves.
    linking = [rule for rule in markdown.parse(source.text).rules if relinking.links_to_a_heading(rule.text)]
    return _new_change(
        source,
        op=op,
        text=text,
        reason=f"{full_stop(suggestion.reason)} {evidence}".strip(),
        lines=range(section.start, section.end),
        targets=[passage.id for passage in (*source.passages_in(section), *linking)],
        cut=cut,
        now=now,
        author=suggestion.author,
    )


def _new_change(
    source: Source,
    *,
    op: Op,
    text: str,
    reason: str,
    lines: range,
    targets: Sequence[str],
    cut: Cut,
    now: str,
    author: str = "",
) -> Change:
    opening = excerpt("".join(source.lines[lines.start : lines.stop]), _MAX_QUOTE)
    return Change(
        id="",
        op=op,
        status="pending",
        store=f"instructions:{source.path}",
        targets=tuple(dict.fromkeys(targets)) or (source.name,),
        text=text,
        reason=reason,
        sessions=0,
        evidence=(
            Evidence(session="", message=None, at=now, quote=opening, context=f"{source.name}:{lines.start + 1}"),
        ),
        title=text.rstrip("."),
        by_hand=True,
        author=author,
        kind="fix",
        cut=cut,
    )
