"""Large histories for the benchmarks: ten times the corpus, and ten thousand small sessions."""

import json
import random
import re
import zlib
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path

from dreaming.text.vocabulary import vocabulary
from dreaming.transcripts.synthetic import Transcript

# Copies of real sessions.

# A session is first made a template with these marks. Each copy puts its own digits and letters there.
_ID_MARK = "\x01"
_WORD_MARK = "\x02"

# The two characters that start an id: "0a" in "0a1b2c3d-4e5f-...", and "01" in "toolu_01Ab" or "msg_01Ab".
_START_OF_AN_ID = re.compile(r"\b[0-9a-f]{2}(?=[0-9a-f]{6}-[0-9a-f]{4}-)|(?<=\btoolu_)\w\w|(?<=\bmsg_)\w\w")
# A lower-case word of four letters or more, after a space: "invoice" in "the invoice, please".
_WORD = re.compile(r"(?<= )[a-z]{4,}(?=[ .,?]|$)")

_PROSE_KEYS = ("text", "command", "content", "pattern")
_VARIED_CHARACTERS = 4000  # Only so much of the start of a text is varied.
_ID_LENGTH_LIMIT = 80  # A string of this length or more is not an id.
_CORPUS_YEAR = 2026
_FIRST_RECENT_COPY = 10


def transcript_files(home: Path) -> list[Path]:
    return list(home.glob(".claude/projects/*/*.jsonl"))


def multiply(home: Path, times: int) -> None:
    """Copy every session in a home, until there are so many times as many."""
    for file in transcript_files(home):
        write_copies(file, range(1, times))


def write_copies(file: Path, numbers: Iterable[int]) -> None:
    """Write a copy of a session beside it for each number, with its own ids and words.

    Copies 1 to 9 are that many years older. Later ones keep the year, and so stand for new sessions.
    """
    template = _template_of(file)
    for number in numbers:
        year = _CORPUS_YEAR
        if number < _FIRST_RECENT_COPY:
            year -= number
        word_ending = chr(ord("a") + number) + "o"
        data = template.replace(_as_in_json(_ID_MARK), b"%02x" % number)
        data = data.replace(_as_in_json(_WORD_MARK), word_ending.encode())
        data = data.replace(b'"timestamp":"%d' % _CORPUS_YEAR, b'"timestamp":"%d' % year)
        file.with_name(f"{number:02x}-{file.name}").write_bytes(data)


def _as_in_json(mark: str) -> bytes:
    return json.dumps(mark).strip('"').encode()


def _template_of(file: Path) -> bytes:
    """Return a session's records with the marks in them. A line that is not JSON is left out."""
    lines = []
    for line in file.read_bytes().splitlines():
        with suppress(ValueError):
            record = _with_marks(json.loads(line))
            lines.append(json.dumps(record, separators=(",", ":"), ensure_ascii=False) + "\n")
    return "".join(lines).encode(errors="replace")


def _with_marks(value: object, key: str = "") -> object:
    """Return a JSON value with its ids and some of its words marked. `key` is the one that it stands under."""
    if isinstance(value, dict):
        return {name: _with_marks(member, name) for name, member in value.items()}
    if isinstance(value, list):
        return [_with_marks(item, key) for item in value]
    if not isinstance(value, str):
        return value
    if key in _PROSE_KEYS:
        return _WORD.sub(_mark_word, value[:_VARIED_CHARACTERS]) + value[_VARIED_CHARACTERS:]
    if len(value) < _ID_LENGTH_LIMIT and key != "cwd":
        return _START_OF_AN_ID.sub(_ID_MARK, value)
    return value


def _mark_word(match: re.Match[str]) -> str:
    """Mark half of the words that are not everyday ones, so that no cache of texts can help with the copies."""
    word = match[0]
    if word not in vocabulary().common and zlib.crc32(word.encode()) % 2 == 1:
        return word + _WORD_MARK
    return word


# Small invented sessions.

_TASKS = ("Add {} to the {} page", "Why does {} break the {}?", "Fix the {} in {}", "Explain how {} reaches the {}")
_FOLLOW_UPS = (
    "commit and push",
    "looks good",
    "use {0}, not {1}",
    "no, keep the {0} in the {1}",
    "rename {0} to {1}",
)
_SYLLABLES = [consonant + vowel for consonant, vowel in product("bdfgklmnprstvz", "aeiou")]
_FIRST_START = datetime(2026, 1, 1, tzinfo=UTC)
_TIME_BETWEEN_SESSIONS = timedelta(minutes=40)
_CHANCE_OF_A_MISSING_FILE = 0.05


def write_small_sessions(home: Path, project: Path, count: int) -> None:
    """Make a project, and save so many small sessions in it."""
    (project / ".git").mkdir(parents=True)
    for number in range(count):
        small_session(project, number).save(home)


def small_session(project: Path, number: int) -> Transcript:
    """Return a session with one task and one follow-up. The same number always gives the same session."""
    chance = random.Random(number)

    def fill_in(pattern: str) -> str:
        return pattern.format(_invent_word(chance), _invent_word(chance))

    session = Transcript(f"small-{number}", project, _FIRST_START + number * _TIME_BETWEEN_SESSIONS)
    session.says(fill_in(chance.choice(_TASKS)))
    session.reads(fill_in("src/{}/{}.py"), missing=chance.random() < _CHANCE_OF_A_MISSING_FILE)
    session.runs(fill_in("pytest -k {}"))
    session.replies(fill_in("Done with the {} and the {}."))
    session.says(fill_in(chance.choice(_FOLLOW_UPS)))
    return session


def _invent_word(chance: random.Random) -> str:
    """Return a made-up word. As in real text, a few come up often and most are rare."""
    rank = int(chance.paretovariate(0.3))
    return "".join(random.Random(rank).choices(_SYLLABLES, k=3))
