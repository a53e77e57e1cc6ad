"""Large histories for the benchmarks: ten times the corpus, and ten thousand small sessions."""

import json
import random
import re
import zlib
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from dreaming.text.vocabulary import vocabulary
from dreaming.transcripts.synthetic import Transcript

_ID, _WORD = "\x01", "\x02"  # Each copy puts its own digits and letters here.
_IDS = re.compile(r"\b[0-9a-f]{2}(?=[0-9a-f]{6}-[0-9a-f]{4}-)|(?<=\btoolu_)\w\w|(?<=\bmsg_)\w\w")
_PROSE = ("text", "command", "content", "pattern")
TASKS = ("Add {} to the {} page", "Why does {} break the {}?", "Fix the {} in {}", "Explain how {} reaches the {}")
ASIDES = ("commit and push", "looks good", "use {0}, not {1}", "no, keep the {0} in the {1}", "rename {0} to {1}")


def _varied(match: re.Match[str]) -> str:
    """Half of the words that are not everyday ones differ from copy to copy, so that no cache of texts can help."""
    word = match[0]
    return word + _WORD * (word not in vocabulary().common and zlib.crc32(word.encode()) % 2)


def _template(node: object, key: str = "") -> object:
    if isinstance(node, dict):
        return {name: _template(value, name) for name, value in node.items()}
    if isinstance(node, list):
        return [_template(each, key) for each in node]
    if isinstance(node, str) and key in _PROSE:
        return re.sub(r"(?<= )[a-z]{4,}(?=[ .,?]|$)", _varied, node[:4000]) + node[4000:]
    return _IDS.sub(_ID, node) if isinstance(node, str) and len(node) < 80 and key != "cwd" else node


def copy(file: Path, numbers: Iterable[int]) -> None:
    """Each copy has its own ids, words and year."""
    lines = []
    for line in file.read_bytes().splitlines():
        with suppress(ValueError):
            lines.append(json.dumps(_template(json.loads(line)), separators=(",", ":"), ensure_ascii=False))
    template = "\n".join([*lines, ""]).encode(errors="replace")
    for number in numbers:
        data = template.replace(b"\\u0001", b"%02x" % number).replace(b"\\u0002", bytes([97 + number, 111]))
        year = 2026 - number if number < 10 else 2026
        file.with_name(f"{number:02x}-{file.name}").write_bytes(
            data.replace(b'"timestamp":"2026', b'"timestamp":"%d' % year)
        )


def multiply(home: Path, times: int) -> None:
    for file in list(home.glob(".claude/projects/*/*.jsonl")):
        copy(file, range(1, times))


def small_session(project: Path, number: int) -> Transcript:
    chance = random.Random(number)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]

    def words() -> list[str]:
        return ["".join(random.Random(int(chance.paretovariate(0.3))).choices(syllables, k=3)) for _ in range(2)]

    start = datetime(2026, 1, 1, tzinfo=UTC) + timedelta(minutes=40 * number)
    session = Transcript(f"small-{number}", project, start).says(chance.choice(TASKS).format(*words()))
    session.reads("src/{}/{}.py".format(*words()), missing=chance.random() < 0.05).runs("pytest -k {}".format(*words()))
    return session.replies("Done with the {} and the {}.".format(*words())).says(chance.choice(ASIDES).format(*words()))


def many(home: Path, project: Path, sessions: int) -> None:
    (project / ".git").mkdir(parents=True)
    for number in range(sessions):
        small_session(project, number).save(home)
