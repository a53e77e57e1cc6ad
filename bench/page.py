"""The review page with 5,000 memories and 500 open changes, against a hundredth of that. Exits 1 if a bar is missed."""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from urllib.request import Request, urlopen

from check import lay_out
from corpus import DREAMING, environment

ROUNDS, BAR = 41, 3
PAGES = {"inbox": "/?", "memory": "/memory?", "search": "/memory?q=keep&", "effect": "/effect?", "runs": "/runs?"}
POINTER = "- [More](MEMORY-more.md)\n"
STORE = ["--store", "vault:../vault"]


def serve(folder: Path, size: int, stack: ExitStack) -> str:
    """Its open changes are copies from a second store."""
    lay_out(folder, size)
    index = (folder / "vault/MEMORY.md").read_text("utf-8").splitlines(keepends=True)
    (folder / "vault/MEMORY.md").write_text("".join([*index[:20], *["\n"] * 179, POINTER]), "utf-8")  # It is full.
    (folder / "vault/MEMORY-more.md").write_text("".join(index[20:]), "utf-8")
    rules = (f"- Keep the setting knob{number} under {number + 7} in zone{number}.\n" for number in range(size // 10))
    (folder / "rules.md").write_text("".join(rules))
    where = {"cwd": folder / "project", "env": environment(folder)}
    copy = [*DREAMING, "convert", "instructions:../rules.md", "vault:../vault", "--json"]
    if len(json.loads(subprocess.run(copy, **where, capture_output=True).stdout)["changes"]) != size // 10:
        sys.exit("The changes could not be made.")
    process = subprocess.Popen([*DREAMING, "review", "--web", "--no-browser", "--json", *STORE], **where, stdout=-1)
    stack.enter_context(process)
    stack.callback(process.terminate)
    return json.loads(process.stdout.readline())["url"]


def seconds(request: Request | str) -> float:
    began = time.perf_counter()
    with urlopen(request) as answer:
        answer.read()
    return time.perf_counter() - began


def accept(url: str) -> float:
    mark = re.search(r'name="change" value="([^"]+)"', urlopen(url).read().decode())[1]
    return seconds(Request(url, f"act=accept&change={mark}".encode(), {"Origin": url.partition("/?")[0]}))


def main() -> int:
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        urls, ok = [serve(Path(name).resolve() / str(size), size, stack) for size in (50, 5000)], True
        for page, path in PAGES.items():
            own = [url.replace("/?", path) for url in urls]
            first = [seconds(url) * 1000 for url in own]
            small, large = map(
                statistics.median, zip(*([seconds(url) * 1000 for url in own] for _ in range(ROUNDS)), strict=True)
            )
            ok, verdict = ok and large <= BAR * small, "ok" if large <= BAR * small else "MISSED"
            print(f"{page:<8}{small:5.1f} ms, {large:5.1f} ms: {large / small:.1f} <= {BAR} {verdict}", end="; ")
            print(f"the first time, {first[0]:.0f} ms and {first[1]:.0f} ms")
        print("Accepting one, with the next page: {:.2f} s and {:.2f} s".format(*map(accept, urls)))
    return 0 if ok else 1


if __name__ == "__main__":
    sys.exit(main())
