"""What code can tell of a section without knowing what it means: the paths that it names, its orders, and its shape."""

import posixpath
from collections.abc import Sequence
from functools import lru_cache

from dreaming.repository.checkout import Repository
from dreaming.slimming.sources import Source
from dreaming.stores.editing import markdown, sections
from dreaming.stores.editing.markdown import Passage
from dreaming.stores.editing.sections import Section
from dreaming.stores.editing.verbatim import CODE_SPAN
from dreaming.text.clauses import parse
from dreaming.text.patterns import lazy_pattern
from dreaming.text.sentences import sentences
from dreaming.text.terms import is_english, refused

# What may be a path: "src/api/", "src/**/*.ts" or "till.py".
_PATH = lazy_pattern(r"(?<![\w:/.@~-])(?:\./)?([\w.-]+(?:/[\w.-]*)+|[\w-]+\.[a-z]\w{0,9}\b)")
# The start of a command with its first arguments: "make test", "npm run build".
_COMMAND = lazy_pattern(r"(?:\$ )?((?:\./)?[a-z][\w./-]*(?: [a-z][\w:.-]*){1,2})(?:\s|$)")
# A word that makes a rule of any sentence.
_BINDING_WORD = lazy_pattern(
    r"(?i:\b(?:must|never|shall|should|do not|don't|forbidden|mandatory)\b)|\b(?:ALWAYS|IMPORTANT|CRITICAL|REQUIRED)\b"
)
# A word in bold capitals, which is how an author makes sure that a line is not missed: "**NOT ALLOWED**".
_SHOUTED = lazy_pattern(r"\*\*[A-Z ]{0,20}[A-Z]{6,20}[A-Z :!]{0,20}\*\*")
# A heading that names a moment, and so makes a rule of the steps under it: "Before every commit".
_MOMENT = lazy_pattern(r"(?i)\W*(?:before|after|always|every|each)\s")
# A heading by which the author calls all under it rules, even those that are worded as facts.
_RULES_HEADING = lazy_pattern(
    r"(?i)\b(?:rule|convention|guideline|principle|polic[iy]|standard|gotcha|pitfall|style\b)"
)
_STEP = lazy_pattern(r"\s*(?:\d+[.)]|[-*] \[[ x]\]) ")  # "2. Tag it" or "- [ ] Tag it"
_SHELL_FENCE = lazy_pattern(r"\s*(?:```|~~~)(?:(?:ba|z)?sh|shell|console|powershell)?\s*$")
# A list item that explains a name: "- `PORT`: where it listens" or "- **Cache** - holds prices".
_DEFINITION = lazy_pattern(r"\s*[-*+] (?:`|\*\*|\[)")
_LABEL = lazy_pattern(r"\*\*[^*]+(?::\*\*|\*\*\s*[:—-])\s*")  # "**Note:** "


def named_paths(text: str, repository: Repository) -> list[str]:
    """Return the files and folders of the repository that a text names beyond doubt, each once."""
    paths = []
    for written in dict.fromkeys(_PATH.findall(text)):
        name = written.rstrip("./")
        if not name or ".." in name.split("/"):
            continue
        matches = [name] if repository.is_on_disk(name) else repository.ending_in(name)
        if len(matches) == 1:
            paths.append(matches[0])
    return list(dict.fromkeys(paths))


def folder_of(path: str, repository: Repository) -> str:
    """Return a folder itself, and for a file the folder that it is in."""
    return path if (repository.root / path).is_dir() else posixpath.dirname(path)


def named_commands(source: Source, section: Section) -> list[str]:
    """Return the first words of each command that a section shows."""
    code = markdown.parse(source.text).code
    snippets: list[str] = []
    for index in range(section.body, section.end):
        line = source.lines[index]
        snippets += [line.strip()] if index in code else CODE_SPAN.findall(line)
    matches = filter(None, map(_COMMAND.match, snippets))
    return list(dict.fromkeys(match[1] for match in matches))


def binding_rules(source: Source, section: Section) -> list[Passage]:
    """Return the passages that say in so many words that they must be kept, as with "never" or "must"."""
    return [passage for passage in source.passages_in(section) if _BINDING_WORD.search(_prose(source, passage))]


def possible_rules(source: Source, section: Section) -> list[Passage]:
    """Return the passages that may be rules. A step of a procedure is not a rule, unless it has a binding word."""
    rule_headings = set()
    for part in sections.walk([section]):
        if any(map(_announces_rules, _telling_headings(source, part))):
            rule_headings.add(part.title)

    rules: list[Passage] = []
    for passage in source.passages_in(section):
        prose = _prose(source, passage)
        is_marked_as_a_rule = passage.heading in rule_headings or _BINDING_WORD.search(f"{passage.lead} {prose}")
        # In another language, an order cannot be told from a statement.
        is_unreadable = bool(prose) and (_is_in_another_script(prose) or not _is_in_english(source.text))
        is_an_order = _has_order(prose) and not _is_step(source, passage)
        finishes_a_rule = any(rule.text in passage.lead for rule in rules if rule.text.rstrip("* ").endswith(":"))
        if is_marked_as_a_rule or _SHOUTED.search(prose) or is_unreadable or is_an_order or finishes_a_rule:
            rules.append(passage)
    return rules


def excerpt_of(source: Source, section: Section, rules: Sequence[Passage]) -> str:
    """Return some passages of a section as they are written, each under its heading and its parent items."""
    passages = source.passages_in(section)
    kept = set(rules)
    for rule in rules:
        leads = [other for other in passages if other.heading == rule.heading and other.start < rule.start]
        kept.update({other.text: other for other in leads if other.text and other.text in rule.lead}.values())

    blocks: list[str] = []
    heading = section.title
    previous_end = -1
    for passage in sorted(kept, key=lambda passage: passage.start):
        if passage.heading != heading:
            heading = passage.heading
            blocks.append(f"\n**{heading.strip('*')}**\n")
        if passage.start != previous_end and not source.lines[passage.start].startswith((" ", "\t")):
            blocks.append("\n")
        blocks += [line.rstrip("\r\n") + "\n" for line in source.lines[passage.start : passage.end]]
        previous_end = passage.end
    return "".join(blocks).strip("\n")


def signs_of_use(source: Source, section: Section, repository: Repository) -> list[str]:
    """Return the files and commands that a section names. A session that used any of them may have needed it."""
    paths = named_paths(source.body_of(section), repository)
    files = [path for path in paths if folder_of(path, repository) != path]
    return files + named_commands(source, section)


def is_pinned(source: Source, section: Section) -> bool:
    """Return whether a person has pinned any line of a section."""
    return any(passage.to_memory("").pinned for passage in source.passages_in(section))


def has_imports(source: Source, section: Section) -> bool:
    """Return whether a section brings another file into the session with "@path"."""
    names = markdown.parse(source.body_of(section)).imports
    return any(name.startswith("~/") or (source.path.parent / name).is_file() for name in names)


def reference_share(source: Source, section: Section) -> float:
    """Return how much of a section is for looking things up in: code, tables, numbered steps and explained names."""
    code = markdown.parse(source.text).code
    reference = 0
    total = 0
    is_in_an_entry = False
    for index in range(section.body, section.end):
        line = source.lines[index]
        if not line.strip() or (line.startswith("#") and index not in code):
            continue
        continues_an_entry = is_in_an_entry and line.startswith((" ", "\t"))
        is_in_an_entry = continues_an_entry or bool(_STEP.match(line) or _DEFINITION.match(line))
        total += len(line)
        if index in code or is_in_an_entry or line.lstrip().startswith("|"):
            reference += len(line)
    return reference / max(1, total)


def _announces_rules(heading: str) -> bool:
    return bool(_BINDING_WORD.search(heading) or _MOMENT.match(heading) or _RULES_HEADING.search(heading))


def _telling_headings(source: Source, section: Section) -> tuple[str, ...]:
    """Return a section's heading and those above it, less the title of the whole file."""
    return section.headings[len(source.sections[0].headings) - 1 :]


def _prose(source: Source, passage: Passage) -> str:
    """Return a passage's own words, with no block of code, and a plain word in the place of each code span."""
    code = markdown.parse(source.text).code
    if passage.start in code:
        return ""
    text = passage.text
    if passage.end - 1 in code:
        text = text.partition("\n`")[0]
    return CODE_SPAN.sub("that", text).replace("\u2019", "'")


def _is_in_another_script(prose: str) -> bool:
    letters = [character for character in prose if character.isalpha()]
    return 2 * len([letter for letter in letters if letter.isascii()]) < len(letters)


@lru_cache(maxsize=8)
def _is_in_english(text: str) -> bool:
    """Return whether a file is in English. Only its sentences are asked, since a terse list has no small words."""
    passages = markdown.parse(text).rules
    return is_english(" ".join(passage.text for passage in passages if passage.text.endswith((".", "\u3002"))))


def _is_step(source: Source, passage: Passage) -> bool:
    """Return whether a passage is numbered, is part of a numbered item, or leads into a block of commands."""
    lines = source.lines[passage.start : passage.end]
    fences = [line for line in lines if line.lstrip().startswith(("```", "~~~"))]
    if fences and _SHELL_FENCE.match(fences[0]):
        return not refused(_prose(source, passage))  # "Use this, and not that:" is a rule.
    index = passage.start
    while index and source.lines[index].startswith((" ", "\t")):
        index -= 1
    return bool(_STEP.match(source.lines[index]))


def _has_order(prose: str) -> bool:
    if prose.startswith("|"):
        return False
    label = _LABEL.match(prose)
    if label:
        prose = prose[label.end() :]
    return any(parse(sentence).mood == "order" for sentence in sentences(prose.replace("*", "")))
