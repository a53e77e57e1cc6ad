"""The review page with 5,000 memories and 500 open changes, against a hundredth of that. Exits 1 if a bar is missed."""

import json
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.request import Request, urlopen

import bars
from bars import Figure, exit_code, medians
from check import lay_out
from corpus import DREAMING, environment

ROUNDS = 41
SMALL_VAULT = 50
LARGE_VAULT = 5000
MEMORIES_PER_CHANGE = 10

LOADED_INDEX_LINES = 200  # Claude Code loads no more of MEMORY.md.
LISTED_IN_MAIN_INDEX = 20

# Each takes the place of "/?" in the server's address, which goes on with its token.
PAGES = {
    "inbox": "/?",
    "memory": "/memory?",
    "search": "/memory?q=keep&",
    "effect": "/effect?",
    "runs": "/runs?",
}
# The field of a form that names its change, with the value as group 1: `name="change" value="0a1b2c3d"`.
CHANGE_FIELD = re.compile(r'name="change" value="([^"]+)"')


def fill_main_index(vault: Path) -> None:
    """Move most of the index to a second file, and pad the first until it is full."""
    entries = (vault / "MEMORY.md").read_text("utf-8").splitlines(keepends=True)
    lines = entries[:LISTED_IN_MAIN_INDEX]
    lines += ["\n"] * (LOADED_INDEX_LINES - LISTED_IN_MAIN_INDEX - 1)
    lines.append("- [More](MEMORY-more.md)\n")
    (vault / "MEMORY.md").write_text("".join(lines), "utf-8")
    (vault / "MEMORY-more.md").write_text("".join(entries[LISTED_IN_MAIN_INDEX:]), "utf-8")


def propose_changes(folder: Path, count: int) -> None:
    """Leave so many changes open, each of which copies a rule from a second store to the vault."""
    rules = []
    for number in range(count):
        rules.append(f"- Keep the setting knob{number} under {number + 7} in zone{number}.\n")
    (folder / "rules.md").write_text("".join(rules))

    command = [*DREAMING, "convert", "instructions:../rules.md", "vault:../vault", "--json"]
    result = subprocess.run(command, cwd=folder / "project", env=environment(folder), capture_output=True)
    if len(json.loads(result.stdout)["changes"]) != count:
        sys.exit("The changes could not be made.")


@contextmanager
def serve(folder: Path, memory_count: int) -> Iterator[str]:
    """Invent a vault with open changes, serve its review page, and yield the address."""
    lay_out(folder, memory_count)
    fill_main_index(folder / "vault")
    propose_changes(folder, memory_count // MEMORIES_PER_CHANGE)

    command = [*DREAMING, "review", "--web", "--no-browser", "--json", "--store", "vault:../vault"]
    with subprocess.Popen(command, cwd=folder / "project", env=environment(folder), stdout=subprocess.PIPE) as server:
        try:
            yield json.loads(server.stdout.readline())["url"]
        finally:
            server.terminate()


def seconds(request: Request | str) -> float:
    began = time.perf_counter()
    with urlopen(request) as response:
        response.read()
    return time.perf_counter() - began


def seconds_to_accept(url: str) -> float:
    """Return how long it takes to accept the first change and get the next page."""
    with urlopen(url) as response:
        change = CHANGE_FIELD.search(response.read().decode())[1]
    origin = url.partition("/?")[0]
    return seconds(Request(url, data=f"act=accept&change={change}".encode(), headers={"Origin": origin}))


def compare(page: str, small_url: str, large_url: str) -> Figure:
    """Time one page on both servers, print the times, and return their ratio."""
    timers = {
        "small": lambda: 1000 * seconds(small_url.replace("/?", PAGES[page])),
        "large": lambda: 1000 * seconds(large_url.replace("/?", PAGES[page])),
    }
    first = medians(timers, rounds=1)
    later = medians(timers, ROUNDS)
    ratio = Figure(page, later["large"] / later["small"], bar=bars.PAGE)
    print(
        f"{page:<8}{later['small']:5.1f} ms, {later['large']:5.1f} ms: "
        f"{ratio.value:.1f} <= {ratio.bar} {ratio.verdict}; "
        f"the first time, {first['small']:.0f} ms and {first['large']:.0f} ms"
    )
    return ratio


def compare_accepting(small_url: str, large_url: str) -> Figure:
    """Accept as many changes on both servers as the small one has, print the median times, and return their ratio."""
    timers = {"small": lambda: seconds_to_accept(small_url), "large": lambda: seconds_to_accept(large_url)}
    times = medians(timers, rounds=SMALL_VAULT // MEMORIES_PER_CHANGE)
    ratio = Figure("accept", times["large"] / times["small"], bar=bars.ACCEPT)
    print(
        f"Accepting one, with the next page: {times['small']:.2f} s and {times['large']:.2f} s: "
        f"{ratio.value:.1f} <= {ratio.bar} {ratio.verdict}"
    )
    return ratio


def main() -> int:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name).resolve()
        with (
            serve(folder / str(SMALL_VAULT), SMALL_VAULT) as small_url,
            serve(folder / str(LARGE_VAULT), LARGE_VAULT) as large_url,
        ):
            ratios = []
            for page in PAGES:
                ratios.append(compare(page, small_url, large_url))
            ratios.append(compare_accepting(small_url, large_url))
    return exit_code(ratios)


if __name__ == "__main__":
    sys.exit(main())
