"""The checks on a model's edits, and their effect on its lessons."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

from msgspec import Struct
from msgspec.structs import replace

from dreaming.records.actions import (
    Action,
    Add,
    Archive,
    Contest,
    Known,
    Merge,
    Summarize,
    Supersede,
    Update,
    Verify,
)
from dreaming.records.answers import SuggestedEdit
from dreaming.records.lessons import Lesson, Skipped, split_situation
from dreaming.records.memories import Memory
from dreaming.records.signals import Evidence, Signal, short_id, together
from dreaming.reflection.lesson_set import LessonSet
from dreaming.reflection.llm.memory_names import named, pinpointed, section_of
from dreaming.reflection.validate import citing, rewrites
from dreaming.reflection.validate.lesson_checks import unknown_ids
from dreaming.text.compare import conflicts
from dreaming.text.display import full_stop, sanitize
from dreaming.text.redaction import excerpt
from dreaming.text.sentences import capitalized

_LONGEST = 800  # Characters of a lesson, with its situation.
# The action for each op of a model's that is about memories.
_REWRITES: dict[str, type[Update | Merge | Supersede | Summarize]] = {
    "update": Update,
    "merge": Merge,
    "supersede": Supersede,
    "summarize": Summarize,
}
_WORDLESS: dict[str, type[Known | Verify | Contest | Archive]] = {
    "known": Known,
    "verify": Verify,
    "contest": Contest,
    "archive": Archive,
}


class EditContext(Struct, frozen=True):
    signals: Mapping[str, Signal]
    memories: Sequence[Memory]
    author: str
    now: str
    findings: Mapping[Memory, Sequence[str]]  # What code has found dead in each memory.
    applied: Mapping[str, Memory]  # What each applied change wrote, by its id.
    subagent_stores: frozenset[str]  # Each is one subagent's alone.


class _RefusedError(Exception):
    pass


def _one(name: str, scene: EditContext) -> Memory:
    matches = named(name, scene.memories) or [memory for id, memory in scene.applied.items() if id == name]
    if not matches:
        raise _RefusedError(f'no memory has the id "{excerpt(name, 80)}"')
    if len({memory.file for memory in matches}) > 1 and (matches[0].kind == "note" or name != matches[0].id):
        raise _RefusedError(f'several memories are called "{name}": give the path of one')
    return matches[0]


def _targets(edit: SuggestedEdit, scene: EditContext) -> tuple[Memory, ...]:
    targets = tuple(dict.fromkeys(_one(name, scene) for name in edit.targets))
    if len({each.store for each in targets}) > 1 and any(each.store in scene.subagent_stores for each in targets):
        raise _RefusedError("a subagent's memory is never mixed with another store's")
    if edit.op == "merge" and len(targets) < 2:
        raise _RefusedError("a merge needs two targets or more")
    if edit.op == "merge" and any(
        conflicts(*(each.gist or each.text for each in pair)) for pair in combinations(targets, 2)
    ):
        raise _RefusedError("its targets say opposite things")
    if edit.op == "summarize" and len(targets) < 3:
        raise _RefusedError("a summary needs three targets or more")
    if edit.op in ("update", "verify", "contest") and len(targets) != 1:
        raise _RefusedError(f"{edit.op} needs exactly one target")
    if edit.op == "contest" and targets[0].kind == "rule" and not edit.lessons:
        raise _RefusedError("a hand-written line has no place for a doubt")
    if edit.op in ("archive", "supersede") and not targets:
        raise _RefusedError(f"{edit.op} needs a target")
    return targets


def _narrowed(
    edit: SuggestedEdit, targets: tuple[Memory, ...], about: str, scene: EditContext
) -> tuple[SuggestedEdit, tuple[Memory, ...]]:
    """An edit of a whole section becomes an edit of the one rule in it that is meant."""
    if len(targets) != 1:
        return edit, targets
    rule, text = pinpointed(section_of(edit.targets[0], targets[0], scene.memories), about, edit.text)
    return replace(edit, text=text), (rule,)


def _action(edit: SuggestedEdit, lesson: Lesson, targets: tuple[Memory, ...]) -> Action:
    text = sanitize(edit.text[:100_000].replace("\r\n", "\n")) if edit.op in _REWRITES else ""
    reason, summary = (excerpt(" ".join(sanitize(each[:10_000]).split()), 300) for each in (edit.reason, edit.summary))
    if not text and (edit.op in ("update", "merge", "summarize") or (edit.op == "supersede" and not lesson.do)):
        raise _RefusedError(f'{edit.op} needs the new "text"')
    if not reason and edit.op in ("archive", "contest"):
        raise _RefusedError(f'{edit.op} needs a "reason"')
    first = " ".join(text.partition("\n\n")[0].split())
    # An index line that is the whole of the old lesson would go on saying it.
    if text and (edit.op in ("supersede", "summarize") or targets[0].summary == targets[0].gist != ""):
        summary = summary or lesson.text * (edit.op == "supersede") or excerpt(first, 300)
    if edit.op in ("update", "merge"):
        text = rewrites.completed(text, targets)
    if edit.op == "summarize":
        text += "\n\n" + " ".join(f"[[{each.link}]]" for each in targets if each.kind == "note")
    has_index_line = edit.op in ("supersede", "summarize") or any(memory.kind != "rule" for memory in targets)
    if edit.op not in _REWRITES:
        return _WORDLESS[edit.op](targets=targets, reason=reason)
    return _REWRITES[edit.op](
        targets=targets, reason=reason, text=text, summary=summary if text and has_index_line else ""
    )


def _about_memories(
    edit: SuggestedEdit, targets: Sequence[Memory], cited: Sequence[Signal], scene: EditContext
) -> Lesson:
    """An edit that stands on no lesson. Without signals, its evidence is the memories' own text."""
    if not targets or edit.op in ("add", "known"):
        raise _RefusedError(f'{edit.op} needs the number of a lesson in "lessons"')
    evidence = citing.evidence_for(f"{edit.text} {edit.reason}"[:1000], cited) or tuple(
        Evidence("", None, scene.now, excerpt(each.text, 400), each.place) for each in targets
    )
    key = f"edit-{short_id(edit.op, *sorted(each.store + each.id + each.text for each in targets))}"
    return Lesson(key, targets[0].title or targets[0].place, "", "", "", evidence, 0, author=scene.author)


def _one_lesson(edit: SuggestedEdit, numbered: Mapping[int, str | None], shelf: LessonSet) -> list[str]:
    """The keys that the edit calls one lesson, the one to keep first."""
    if unknown := [number for number in edit.lessons if number not in numbered]:
        raise _RefusedError(f"there is no lesson {unknown[0]}")
    keys = [key for number in edit.lessons if (key := shelf.key(numbered[number] or ""))]
    if edit.lessons and not keys:
        raise _RefusedError("its lesson was refused")
    earlier = [shelf.key(name) for name in edit.targets] if keys and edit.op in ("known", "verify") else []
    return list(dict.fromkeys([*filter(None, earlier[:1]), *keys]))


def _findings(targets: Sequence[Memory], scene: EditContext) -> list[str]:
    return [message for memory in targets for message in scene.findings.get(memory, ())]


def _withdraw(keys: Sequence[str], reason: str, shelf: LessonSet) -> None:
    reason = excerpt(" ".join(sanitize(reason[:10_000]).split()), 300).rstrip(".")
    for key in keys:
        why = f"the model dropped it: {reason}" if reason else "the model dropped it"
        shelf.put(replace(shelf.everything()[key], withdrawn=why, action=Add()))


def _reworded(lesson: Lesson, text: str, others: Sequence[Lesson]) -> Lesson:
    """In one wording for several lessons, unless that says something which none of them does."""
    text = " ".join(sanitize(text[:10_000]).split())
    together_said = replace(lesson, when="", do=" ".join(other.text for other in others))
    if not text or len(text) > _LONGEST or rewrites.invents(Update(text=text), together_said, (), ()):
        return lesson
    when, do = split_situation(full_stop(capitalized(text)))
    return replace(lesson, when=when, do=do)


def _add(edit: SuggestedEdit, keys: Sequence[str], shelf: LessonSet) -> None:
    """The lessons stand, as one."""
    if not keys:
        raise _RefusedError(f'{edit.op} needs the number of a lesson in "lessons"')
    separate = [shelf.everything()[key] for key in keys]
    for key in keys[1:]:
        shelf.join(keys[0], key)
    if edit.op == "add":
        shelf.put(_reworded(shelf.lessons[keys[0]], edit.text, separate))


def _revise(edit: SuggestedEdit, keys: Sequence[str], shelf: LessonSet, scene: EditContext) -> None:
    """The edit is about memories."""
    cited = [scene.signals[name] for name in edit.signals if name in scene.signals]
    if edit.signals and not cited:
        raise _RefusedError(unknown_ids(edit.signals, scene.signals))
    about = shelf.lessons[keys[0]].text if keys else edit.reason
    edit, targets = _narrowed(edit, _targets(edit, scene), about, scene)
    lesson = shelf.lessons[keys[0]] if keys else _about_memories(edit, targets, cited, scene)
    quotes = [shelf.lessons[key].evidence for key in keys] + [signal.evidence for signal in cited]
    whole = replace(lesson, evidence=together(lesson.evidence, *quotes))
    action = _action(edit, lesson, targets)
    findings = _findings(targets, scene)
    problem = rewrites.loses(action, whole, findings) or rewrites.invents(action, whole, cited, findings)
    if problem:
        raise _RefusedError(problem)
    shelf.put(replace(lesson, action=action))
    for key in keys[1:]:
        shelf.join(keys[0], key)


def _rule(edit: SuggestedEdit, numbered: Mapping[int, str | None], shelf: LessonSet, scene: EditContext) -> None:
    keys = _one_lesson(edit, numbered, shelf)
    earlier = [key for name in edit.targets if (key := shelf.key(name))]
    unwritten = [key for name in edit.targets if name not in scene.applied and (key := shelf.key(name))]
    if edit.op == "drop":
        in_memory = tuple(name for name in edit.targets if name in scene.applied)
        _withdraw(keys or earlier, edit.reason, shelf)
        if in_memory and not keys:
            _revise(replace(edit, op="archive", targets=in_memory), keys, shelf, scene)
    elif edit.op == "add" or (edit.op in ("known", "verify") and earlier) or (edit.op == "merge" and not edit.targets):
        _add(edit, keys, shelf)
    elif unwritten and edit.op in ("supersede", "archive"):
        _withdraw([key for key in unwritten if key not in keys], edit.reason, shelf)
    else:
        _revise(edit, keys, shelf, scene)


def rule(
    edits: Sequence[SuggestedEdit], numbered: Mapping[int, str | None], shelf: LessonSet, scene: EditContext
) -> list[Skipped]:
    """`numbered` has each lesson's key, or None if it was refused. A refused edit leaves its lesson standing."""
    asides = []
    for edit in edits:
        try:
            _rule(edit, numbered, shelf, scene)
        except _RefusedError as error:
            title = excerpt(" ".join(sanitize(" ".join([edit.op, *edit.targets])[:1000]).split()), 100)
            asides.append(Skipped(title, "refused", str(error)))
    return asides


def conclude(keys: Iterable[str | None], shelf: LessonSet) -> None:
    """Each of these lessons that no edit has settled is new, or is known where a model saw it written."""
    for name in keys:
        key = shelf.key(name or "")
        lesson = shelf.lessons.get(key or "")
        if lesson is None:
            continue
        if lesson.written_in and lesson.action in (None, Add()):
            shelf.put(replace(lesson, action=Known(targets=(lesson.written_in,))))
        elif lesson.action is None:
            shelf.put(replace(lesson, action=Add()))
