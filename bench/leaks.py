"""What redaction misses, and what it takes that it should not. Exits 1 if too few secrets are removed.

    python bench/leaks.py [--secrets FILE] [--corpus FOLDER] [--show]

FILE has one made-up secret a line: {"kind": "…", "before": "…", "secret_parts": ["…", "…"], "after": "…"}.
The secret is its parts joined, so that no scanner takes the file for a leak.

It also counts the teams' typed messages that lose any text. Whether that text was secret or personal takes a judge:
--show prints each removal with its context, as a line of JSON. The bar is under 1 message in 200 that lost other text.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import bars
import msgspec
from bars import Figure, exit_code

from dreaming.records.events import Cursor, Turn
from dreaming.text.redaction import redact, removals
from dreaming.transcripts import registry
from dreaming.transcripts.discovery import discover, usual_sources

USUAL_SECRETS = Path(__file__).with_name("made_up_secrets.jsonl")
USUAL_CORPUS = Path(__file__).parents[2] / "shared/corpus"

SURVIVING_RUN = 6  # Characters of a secret. So many in a row are a leak.
CONTEXT = 80  # Characters on each side of a removal.


class Case(msgspec.Struct):
    kind: str
    before: str
    secret_parts: list[str]
    after: str


class Message(NamedTuple):
    team: str
    text: str


def read_cases(path):
    cases = []
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        if not line.strip():
            continue
        try:
            case = msgspec.json.decode(line, type=Case)
        except msgspec.MsgspecError as error:
            sys.exit(f"Line {number} of {path} is no case: {error}. Correct it.")
        if not "".join(case.secret_parts):
            sys.exit(f"Line {number} of {path} has no secret. Correct it.")
        cases.append(case)
    if not cases:
        sys.exit(f"{path} has no cases. Add some.")
    return cases


def survives(secret, redacted):
    """Return whether a run of the secret's characters, or all of a short secret, is still in the text."""
    length = min(SURVIVING_RUN, len(secret))
    for start in range(len(secret) - length + 1):
        if secret[start : start + length] in redacted:
            return True
    return False


def count_secrets(path):
    """Print each secret that is missed, and return the share that is removed."""
    cases = read_cases(path)
    removed = 0
    for case in cases:
        secret = "".join(case.secret_parts)
        redacted = redact(case.before + secret + case.after)
        if survives(secret, redacted):
            print(f"Missed ({case.kind}): {secret!r} in {redacted!r}")
        else:
            removed += 1
    figure = Figure("Made-up secrets removed", removed / len(cases), bar=bars.SECRETS_REMOVED, must_be=">=")
    print(f"{figure.label}: {removed} of {len(cases)}  {figure.verdict}")
    return figure


def typed_in(folder):
    """Return the whole text of each message that was typed in an unpacked history. A fork's copies count once."""
    texts = {}
    for source in usual_sources(folder / "home", {}, [folder / "repo"]):
        for file in discover(source, warnings=[]):
            trace, _, _ = registry.read(file.path, Cursor(), [], (file.size, file.modified))
            for event in trace.events:
                if isinstance(event, Turn):
                    texts[event.at, event.text] = event.text
    return list(texts.values())


def typed_messages(corpus):
    """Return the messages of the corpus and of each team's history beside it."""
    teams = [typed.parent for typed in sorted(corpus.parent.glob("teams/*/typed.tsv"))]
    messages = []
    for history in [corpus, *teams]:
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch).resolve()
            subprocess.run([sys.executable, corpus / "unpack.py", folder, history], check=True, capture_output=True)
            for text in typed_in(folder):
                messages.append(Message(history.name, text))
    return messages


def count_losses(messages, *, show):
    losing = 0
    losing_more_than_personal = 0
    for number, (team, text) in enumerate(messages, 1):
        found = removals(text)
        if found:
            losing += 1
        if not all(removal.is_personal for removal in found):
            losing_more_than_personal += 1
        if not show:
            continue
        for removal in found:
            line = {
                "message": number,
                "team": team,
                "as": removal.name,
                "before": text[max(0, removal.start - CONTEXT) : removal.start],
                "removed": text[removal.start : removal.end],
                "after": text[removal.end : removal.end + CONTEXT],
            }
            print(json.dumps(line))
    print(f"Typed messages that lose any text: {losing} of {len(messages)}")
    print(f"Of those, with something taken for a secret: {losing_more_than_personal}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--secrets", type=Path, default=USUAL_SECRETS, metavar="FILE")
    parser.add_argument("--corpus", type=Path, default=USUAL_CORPUS, metavar="FOLDER")
    parser.add_argument("--show", action="store_true", help="print each removal from a typed message")
    arguments = parser.parse_args()

    figures = []
    if arguments.secrets.exists():
        figures.append(count_secrets(arguments.secrets))
    else:
        print(f"Skipped the made-up secrets: there is no {arguments.secrets}. Pass a file with --secrets.")
    corpus = arguments.corpus.resolve()
    if (corpus / "unpack.py").exists():
        count_losses(typed_messages(corpus), show=arguments.show)
    else:
        print(f"Skipped the typed messages: there is no corpus at {corpus}. Pass its folder with --corpus.")
    return exit_code(figures)


if __name__ == "__main__":
    sys.exit(main())
