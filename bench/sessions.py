"""How long a search of ten times the corpus takes: `python bench/sessions.py [CORPUS_FOLDER]`. Exits 1 on a miss."""

import json
import sys
import tempfile
from functools import partial
from pathlib import Path

import bars
import histories
from bars import Figure, exit_code, medians
from corpus import DREAMING, MINE, Machine, find_corpus
from scale import BARE_START, COPIES, bytes_in, in_bare_starts

ROUNDS = 15

SESSIONS = [*DREAMING, "sessions"]
# Few messages have the first, and thousands have the last, which all have to be ranked.
QUERIES = ("separate pull request", "test", "the")


def measure(corpus: Path, folder: Path) -> list[Figure]:
    machine = Machine(corpus, folder)
    typical_session = sorted(histories.transcript_files(machine.home), key=lambda path: path.stat().st_size)[55]
    histories.multiply(machine.home, COPIES)
    print(f"Ten times the corpus: {bytes_in(machine.home) / 1e9:.2f} GB", flush=True)

    mine = machine.seconds(MINE)
    without_index = bytes_in(machine.ledger)
    first_search = machine.seconds([*SESSIONS, "test", "--json"], cold=False)
    print(f"A cold mine takes {mine:.1f} s, and the first search, which builds the index, {first_search:.1f} s")
    print(f"The index takes the ledger from {without_index / 1e6:.0f} to {bytes_in(machine.ledger) / 1e6:.0f} MB")
    hits = json.loads(machine.output.read_text())["hits"]
    if not hits:
        sys.exit("The search found nothing, so its time would mean nothing.")

    commands = {"bare": BARE_START, "list": SESSIONS}
    commands["show"] = [*SESSIONS, "--show", f"{hits[0]['session']}:{hits[0]['message'] or hits[0]['at']}"]
    for query in QUERIES:
        commands[query] = [*SESSIONS, query]
    timers = {name: partial(machine.seconds, command, cold=False) for name, command in commands.items()}
    seconds = medians(timers, ROUNDS)
    print(f"Listing takes {seconds['list']:.2f} s, and showing a conversation {seconds['show']:.2f} s")

    histories.write_copies(typical_session, [COPIES])
    print(f"A search after one new session takes {machine.seconds([*SESSIONS, 'test'], cold=False):.2f} s")
    return [
        in_bare_starts(f'Search for "{query}"', seconds[query], seconds["bare"], bar=bars.SEARCH) for query in QUERIES
    ]


def main() -> int:
    corpus = find_corpus()
    if corpus is None:
        return 0
    with tempfile.TemporaryDirectory() as name:
        figures = measure(corpus, Path(name).resolve() / "tenfold")
    for figure in figures:
        print(f"{figure.label:<62}{figure.value:>8.2f} <= {figure.bar:<6} {figure.verdict}")
    return exit_code(figures)


if __name__ == "__main__":
    sys.exit(main())
