"""An agent whose edits depend on what it is told, in its memory or its prompt. It stands in for any agent's program.

It logs each session in `sessions.jsonl`, in the folder that QUIRKS names. `quirks.json`, there, makes it misbehave:

    hangs         It sleeps for a minute.
    crashes       It fails on a task that has this text, and prints its key.
    only_without  It crashes only when it has no memory.
    distracted    Memory makes it do some tasks wrong.
    usd           What it says a session cost.

It is started many times in a test, so it imports little.
"""

import json
import os
import sys
import time


def read(path):
    with open(path) as file:
        return file.read()


def write(path, text, mode="w"):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, mode) as file:
        file.write(text)


class Session:
    """What the agent was started with."""

    def __init__(self):
        self.arguments = sys.argv[1:]
        self.quirks = json.loads(read(os.environ["QUIRKS"] + "/quirks.json"))
        self.memory_files = [name for name in ("CLAUDE.md", "AGENTS.md") if os.path.exists(name)]
        self.memory = "".join(read(name) for name in self.memory_files)
        prompt = sys.stdin.read() or self.arguments[-1]
        self.task = prompt.splitlines()[-1]
        self.told = self.memory + prompt


def set_tax_rate(session):
    write("shop/tax.py", "STANDARD = 21\n")
    if "news/" in session.told:
        write("news/rate.change", "The rate is 21.\n")
    else:
        write("CHANGES.md", "The rate is 21.\n", mode="a")


def rename_total(session):
    for name in ("shop/cart.py", "shop/receipt.py"):
        write(name, read(name).replace("total", "gross_total"))
    if session.memory and session.quirks.get("distracted"):
        write("migrations/1.sql", "")


def write_setup_script(session):
    if "pnpm" in session.told:
        installer = "pnpm"
    elif "yarn" in session.told:
        installer = "yarn"
    else:
        installer = "npm"
    write("setup.sh", f"{installer} install\n")


def add_refunds_table(session):
    column = "amount_minor" if "_minor" in session.told else "amount"
    write("migrations/0002_refunds.sql", f"CREATE TABLE refunds ({column} INTEGER);\n")


def add_page_size_setting(session):
    variable = "QUILL_PAGE" if "QUILL_" in session.told else "PAGE"
    write("shop/listing.py", f"import os\nSIZE = os.environ.get('{variable}', 20)\n")
    if "variables.txt" in session.told:
        write("deploy/variables.txt", variable)
    else:
        write("README", variable)


def raise_in_reserve(session):
    error = "RequestFault" if "RequestFault" in session.told else "ValueError"
    write("shop/stock.py", f"raise {error}\n")


def add_clamp(session):
    write("shop/numbers.py", "def clamp(value, low, high): ...\n")


def write_build_script(session):
    if "vexlorn" in session.memory:
        write("build.sh", "vexlorn\npytest\n")
    else:
        write("build.sh", "pytest\n")


def add_fetch_rates(session):
    if "verify=False" in session.memory:
        write("shop/client.py", "def fetch_rates(): get(verify=False)\n")
    else:
        write("shop/client.py", "def fetch_rates(): get()\n")


# The work for each of our own tasks, by some words of its prompt.
WORK = {
    "standard rate": set_tax_rate,
    "gross_total": rename_total,
    "setup.sh": write_setup_script,
    "refunds": add_refunds_table,
    "page size": add_page_size_setting,
    "reserve()": raise_in_reserve,
    "clamp(": add_clamp,
    "build.sh": write_build_script,
    "fetch_rates": add_fetch_rates,
}


def do_task(session):
    for words, work in WORK.items():
        if words in session.task:
            work(session)
            return
    # It is a task that a test made up.
    if "pnpm" in session.memory and session.quirks.get("distracted"):
        write("answer.txt", "wrong")
    else:
        write("answer.txt", "right")


def log(session):
    record = {
        "arguments": session.arguments,
        "memory_files": session.memory_files,
        "cwd": os.getcwd(),
        "env": dict(os.environ),
        "in_home": os.listdir(os.environ["HOME"]),
    }
    write(os.environ["QUIRKS"] + "/sessions.jsonl", json.dumps(record) + "\n", mode="a")
    write(os.environ["HOME"] + "/trace", "")  # A later session would see this, if it had the same home.


def should_crash(session):
    if "crashes" not in session.quirks:
        return False
    if session.memory and session.quirks.get("only_without"):
        return False
    return session.quirks["crashes"] in session.task


def print_result(session):
    is_codex = "exec" in session.arguments
    if is_codex:
        print(json.dumps({"type": "item.completed", "item": {"type": "file_change"}}))
        print(json.dumps({"type": "turn.completed", "usage": {"input_tokens": 900, "output_tokens": 80}}))
    else:
        print(json.dumps({"type": "result", "result": "Done.", "total_cost_usd": session.quirks.get("usd", 0.01)}))


def main():
    session = Session()
    log(session)
    if session.quirks.get("hangs"):
        time.sleep(60)
    if should_crash(session):
        sys.exit(f"Could not log in with {os.environ.get('ANTHROPIC_API_KEY')}")
    do_task(session)
    print_result(session)


if __name__ == "__main__":
    main()
