"""The checks on a model's edits, and their effect on its lessons.

An edit is about lessons, which it joins, rewords or drops, or about memories. One about memories becomes
the action of its lesson. If it stands on none, it gets a lesson with no words to carry it.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import combinations

from msgspec import Struct
from msgspec.structs import replace

from dreaming.records.actions import Action, Add, Archive, Contest, Known, Merge, Summarize, Supersede, Update, Verify
from dreaming.records.answers import SuggestedEdit
from dreaming.records.lessons import Lesson, Skipped, split_situation
from dreaming.records.memories import Memory
from dreaming.records.packages import contains, package_of
from dreaming.records.signals import Signal, short_id, together
from dreaming.reflection.lesson_set import LessonSet
from dreaming.reflection.llm.memory_names import memories_named, pinpointed, section_of
from dreaming.reflection.support import quote_memory
from dreaming.reflection.validate import citing, rewrites
from dreaming.reflection.validate.cleaning import one_clean_line
from dreaming.reflection.validate.lesson_checks import describe_unknown_signal
from dreaming.text.compare import conflicts
from dreaming.text.display import full_stop, sanitize
from dreaming.text.redaction import excerpt
from dreaming.text.sentences import capitalized

# The most characters of each.
_MAX_TEXT = 100_000  # The new text of a memory.
_MAX_LESSON = 800  # With its situation.
_MAX_LINE = 300  # A reason, or a line of an index.
_MAX_SHOWN_NAME = 80
_MAX_TITLE = 100  # Of the note that an edit was refused.
_MAX_READ_FOR_TITLE = 1000

# The action for each op that is about memories: first those that bring new words, and then the others.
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
    """What the edits of one answer may refer to."""

    signals: Mapping[str, Signal]  # By id.
    memories: Sequence[Memory]
    author: str
    now: str
    findings: Mapping[Memory, Sequence[str]]  # What code has found dead in each memory.
    applied: Mapping[str, Memory]  # What each applied change wrote, by its id.
    subagent_stores: frozenset[str]  # Each is one subagent's alone.


class _RefusedError(Exception):
    """An edit cannot be taken. The message says why."""


def apply_edits(
    edits: Sequence[SuggestedEdit], key_by_number: Mapping[int, str | None], lessons: LessonSet, context: EditContext
) -> list[Skipped]:
    """Apply each edit that passes the checks to the lessons, and return a note for each that is refused.

    `key_by_number` has the key of each lesson that the answer numbers, or None if that was refused.
    A refused edit leaves its lesson standing.
    """
    skipped = []
    for edit in edits:
        try:
            keys = _keys_of_its_lessons(edit, key_by_number, lessons)
            _apply(edit, keys, lessons, context)
        except _RefusedError as error:
            title = one_clean_line(" ".join([edit.op, *edit.targets]), _MAX_READ_FOR_TITLE)
            skipped.append(Skipped(excerpt(title, _MAX_TITLE), "refused", str(error)))
    return skipped


def settle_lessons(keys: Iterable[str | None], lessons: LessonSet) -> None:
    """Settle each of these lessons that no edit has: it is known where a model saw it written, or else new."""
    for original_key in keys:
        key = lessons.key(original_key or "")  # It may have been joined to another since.
        lesson = lessons.lessons.get(key or "")
        if lesson is None:
            continue
        if lesson.written_in and lesson.action in (None, Add()):
            lessons.put(replace(lesson, action=Known(targets=(lesson.written_in,))))
        elif lesson.action is None:
            lessons.put(replace(lesson, action=Add()))


def _keys_of_its_lessons(edit: SuggestedEdit, key_by_number: Mapping[int, str | None], lessons: LessonSet) -> list[str]:
    """Return the keys of the lessons that an edit calls one and the same, the one to keep first."""
    if not edit.lessons:
        return []
    for number in edit.lessons:
        if number not in key_by_number:
            raise _RefusedError(f"there is no lesson {number}")
    keys = _lesson_keys([key_by_number[number] or "" for number in edit.lessons], lessons)
    if not keys:
        raise _RefusedError("its lesson was refused")
    if edit.op in ("known", "verify"):  # Its first target may be an earlier lesson, which is then the one to keep.
        keys = _lesson_keys(edit.targets[:1], lessons) + keys
    return list(dict.fromkeys(keys))


def _lesson_keys(names: Iterable[str], lessons: LessonSet) -> list[str]:
    """Return the key for each of the names that is that of a lesson."""
    keys = []
    for name in names:
        key = lessons.key(name)
        if key:
            keys.append(key)
    return keys


def _apply(edit: SuggestedEdit, keys: Sequence[str], lessons: LessonSet, context: EditContext) -> None:
    """Apply an edit to the lessons with these keys, to earlier lessons that it targets, or to memories."""
    targeted_keys = _lesson_keys(edit.targets, lessons)
    applied_targets = tuple(name for name in edit.targets if name in context.applied)
    if edit.op == "drop":
        for key in keys or targeted_keys:
            _refuse_if_only_opposed_elsewhere(lessons.everything()[key], lessons.everything().values())
        _withdraw(keys or targeted_keys, edit.reason, lessons)
        if applied_targets and not keys:  # What was written for them has to go too.
            _edit_memories(replace(edit, op="archive", targets=applied_targets), keys, lessons, context)
        return

    repeats_an_earlier_lesson = edit.op in ("known", "verify") and targeted_keys
    merges_only_lessons = edit.op == "merge" and not edit.targets
    if edit.op == "add" or repeats_an_earlier_lesson or merges_only_lessons:
        _keep_as_one(edit, keys, lessons)
        return

    unapplied_targets = [name for name in edit.targets if name not in applied_targets]
    unwritten_keys = _lesson_keys(unapplied_targets, lessons)
    if edit.op in ("supersede", "archive") and unwritten_keys:
        replaced_keys = [key for key in unwritten_keys if key not in keys]
        for key in replaced_keys:
            _refuse_if_out_of_reach(lessons.everything()[key], [lessons.everything()[new_key] for new_key in keys])
        _withdraw(replaced_keys, edit.reason, lessons)
    else:
        _edit_memories(edit, keys, lessons, context)


def _needs_a_lesson_error(edit: SuggestedEdit) -> _RefusedError:
    return _RefusedError(f'{edit.op} needs the number of a lesson in "lessons"')


def _short_line(text: str) -> str:
    return excerpt(one_clean_line(text), _MAX_LINE)


# Edits of lessons


def _refuse_if_only_opposed_elsewhere(lesson: Lesson, all_lessons: Iterable[Lesson]) -> None:
    """Refuse to drop a lesson if all that goes against it comes from other packages."""
    rivals = [other for other in all_lessons if not other.withdrawn and conflicts(lesson.do, other.do)]
    _refuse_if_out_of_reach(lesson, rivals)


def _refuse_if_out_of_reach(lesson: Lesson, rivals: Sequence[Lesson]) -> None:
    """Refuse to take back a lesson in favour of rivals, if none of the rivals holds wherever the lesson does."""
    package = package_of(lesson.evidence)
    rival_packages = [package_of(rival.evidence) for rival in rivals]
    if rivals and not any(contains(rival_package, package) for rival_package in rival_packages):
        raise _RefusedError(f"a wish for {rival_packages[0]} takes back no lesson outside that package")


def _withdraw(keys: Sequence[str], reason: str, lessons: LessonSet) -> None:
    withdrawal = "the model dropped it"
    reason = _short_line(reason).rstrip(".")
    if reason:
        withdrawal += f": {reason}"
    for key in keys:
        lessons.put(replace(lessons.everything()[key], withdrawn=withdrawal, action=Add()))


def _keep_as_one(edit: SuggestedEdit, keys: Sequence[str], lessons: LessonSet) -> None:
    """Join the lessons to the first of them. An `add` may also give that new words."""
    if not keys:
        raise _needs_a_lesson_error(edit)
    originals = [lessons.everything()[key] for key in keys]
    kept_key, *other_keys = keys
    for key in other_keys:
        lessons.join(kept_key, key)
    if edit.op == "add":
        lessons.put(_reworded(lessons.lessons[kept_key], edit.text, originals))


def _reworded(lesson: Lesson, text: str, originals: Sequence[Lesson]) -> Lesson:
    """Return the lesson in one wording for all the originals, unless that says something which none of them does."""
    text = one_clean_line(text)
    if not text or len(text) > _MAX_LESSON:
        return lesson
    all_they_say = replace(lesson, when="", do=" ".join(original.text for original in originals))
    if rewrites.what_it_invents(Update(text=text), all_they_say, cited=(), findings=()):
        return lesson
    when, do = split_situation(full_stop(capitalized(text)))
    return replace(lesson, when=when, do=do)


# Edits of memories


def _edit_memories(edit: SuggestedEdit, keys: Sequence[str], lessons: LessonSet, context: EditContext) -> None:
    """Give the edit's lesson the action that the edit asks for, if that passes the checks."""
    cited = []
    for signal_id in edit.signals:
        if signal_id in context.signals:
            cited.append(context.signals[signal_id])
    if edit.signals and not cited:
        raise _RefusedError(describe_unknown_signal(edit.signals, context.signals))
    its_lessons = [lessons.lessons[key] for key in keys]

    targets = _find_targets(edit, context)
    if len(targets) == 1:  # An edit of a whole section becomes an edit of the one rule in it that is meant.
        about = its_lessons[0].text if its_lessons else edit.reason
        section = section_of(edit.targets[0], targets[0], context.memories)
        memory, text = pinpointed(section, about, edit.text)
        targets = (memory,)
        edit = replace(edit, text=text)

    lesson = its_lessons[0] if its_lessons else _wordless_lesson(edit, targets, cited, context)
    action = _to_action(edit, lesson, targets)

    evidence = [lesson.evidence]
    for joined in its_lessons:
        evidence.append(joined.evidence)
    for signal in cited:
        evidence.append(signal.evidence)
    _check_new_text(action, replace(lesson, evidence=together(*evidence)), cited, context)

    lessons.put(replace(lesson, action=action))
    for key in keys[1:]:
        lessons.join(keys[0], key)


def _find_targets(edit: SuggestedEdit, context: EditContext) -> tuple[Memory, ...]:
    """Return the memories that an edit names, each once, if they suit its op."""
    targets = tuple(dict.fromkeys(_find_memory(name, context) for name in edit.targets))
    stores = {memory.store for memory in targets}
    if len(stores) > 1 and stores & context.subagent_stores:
        raise _RefusedError("a subagent's memory is never mixed with another store's")

    if edit.op == "merge" and len(targets) < 2:
        raise _RefusedError("a merge needs two targets or more")
    if edit.op == "merge" and _any_two_conflict(targets):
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


def _find_memory(name: str, context: EditContext) -> Memory:
    """Return the memory with this name, or else the one that the change with this id wrote."""
    matches = memories_named(name, context.memories)
    if not matches and name in context.applied:
        return context.applied[name]
    if not matches:
        raise _RefusedError(f'no memory has the id "{excerpt(name, _MAX_SHOWN_NAME)}"')

    first = matches[0]
    is_in_several_files = any(memory.file != first.file for memory in matches)
    # A line's id is made from its words, so all that have it are copies, and the first will do.
    is_id_of_a_line = first.kind != "note" and name == first.id
    if is_in_several_files and not is_id_of_a_line:
        raise _RefusedError(f'several memories are called "{name}": give the path of one')
    return first


def _any_two_conflict(memories: Sequence[Memory]) -> bool:
    for first, second in combinations(memories, 2):
        if conflicts(first.gist or first.text, second.gist or second.text):
            return True
    return False


def _wordless_lesson(
    edit: SuggestedEdit, targets: Sequence[Memory], cited: Sequence[Signal], context: EditContext
) -> Lesson:
    """Return the lesson that carries an edit which stands on none."""
    if not targets or edit.op in ("add", "known"):
        raise _needs_a_lesson_error(edit)
    evidence = citing.evidence_for(f"{edit.text} {edit.reason}", cited)
    if not evidence:  # Without signals, its evidence is the memories' own text.
        evidence = tuple(quote_memory(memory, memory.text, context.now) for memory in targets)
    identities = sorted(memory.store + memory.id + memory.text for memory in targets)
    return Lesson(
        key=f"edit-{short_id(edit.op, *identities)}",
        title=targets[0].title or targets[0].place,
        when="",
        do="",
        because="",
        evidence=evidence,
        score=0,
        author=context.author,
    )


def _to_action(edit: SuggestedEdit, lesson: Lesson, targets: tuple[Memory, ...]) -> Action:
    reason = _short_line(edit.reason)
    if edit.op not in _REWRITES:
        if not reason and edit.op in ("archive", "contest"):
            raise _RefusedError(f'{edit.op} needs a "reason"')
        return _WORDLESS[edit.op](targets=targets, reason=reason)

    text = sanitize(edit.text[:_MAX_TEXT].replace("\r\n", "\n"))
    if not text:
        if edit.op == "supersede" and lesson.do:
            return Supersede(targets=targets, reason=reason)  # The new memory has the lesson's words.
        raise _RefusedError(f'{edit.op} needs the new "text"')

    summary = _index_line(edit, text, lesson, targets)
    if edit.op in ("update", "merge"):
        text = rewrites.completed(text, targets)
    elif edit.op == "summarize":
        links = [f"[[{memory.link}]]" for memory in targets if memory.kind == "note"]
        text += "\n\n" + " ".join(links)
    return _REWRITES[edit.op](targets=targets, reason=reason, text=text, summary=summary)


def _index_line(edit: SuggestedEdit, text: str, lesson: Lesson, targets: Sequence[Memory]) -> str:
    """Return the line for the index that goes with a new text, or nothing if no new line is needed."""
    writes_a_new_memory = edit.op in ("supersede", "summarize")
    if not writes_a_new_memory and all(memory.kind == "rule" for memory in targets):
        return ""  # A hand-written rule has none.
    suggested = _short_line(edit.summary)
    if suggested:
        return suggested

    # A line that is the whole of the old lesson would go on saying it.
    is_whole_lesson = targets[0].summary != "" and targets[0].summary == targets[0].gist
    if not writes_a_new_memory and not is_whole_lesson:
        return ""
    if edit.op == "supersede" and lesson.text:
        return lesson.text
    first_paragraph, _, _ = text.partition("\n\n")
    return excerpt(" ".join(first_paragraph.split()), _MAX_LINE)


def _check_new_text(action: Action, lesson: Lesson, cited: Sequence[Signal], context: EditContext) -> None:
    """Refuse an action whose text loses or invents something."""
    findings: list[str] = []
    for memory in action.targets:
        findings += context.findings.get(memory, ())
    loss = rewrites.what_it_loses(action, lesson, findings)
    if loss:
        raise _RefusedError(loss)
    invention = rewrites.what_it_invents(action, lesson, cited, findings)
    if invention:
        raise _RefusedError(invention)
