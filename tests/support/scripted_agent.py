"""An agent whose edits depend on what it is told, in its memory or its prompt. It stands in for any agent's program.

`quirks.json`, in the folder that QUIRKS names, makes it misbehave.
"""

import json
import os
import sys
import time

folder, words = os.environ["QUIRKS"], sys.argv[1:]
with open(f"{folder}/quirks.json") as file:
    quirks = json.load(file)
prompt = sys.stdin.read() or words[-1]


def read(path):
    with open(path) as file:
        return file.read()


def write(path, text):
    os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
    with open(path, "a" if path == "CHANGES.md" else "w") as file:
        file.write(text)


files = [name for name in ("CLAUDE.md", "AGENTS.md") if os.path.exists(name)]
memory = "".join(map(read, files))
told, task = memory + prompt, prompt.splitlines()[-1]
with open(f"{folder}/sessions.jsonl", "a") as log:
    seen = {
        "words": words,
        "files": files,
        "cwd": os.getcwd(),
        "env": dict(os.environ),
        "left": os.listdir(os.environ["HOME"]),
    }
    log.write(json.dumps(seen) + "\n")
write(os.environ["HOME"] + "/trace", "")

if quirks.get("hangs"):
    time.sleep(60)
if (crash := quirks.get("crashes")) is not None and crash in task and not (memory and quirks.get("only_without")):
    sys.exit(f"Could not log in with {os.environ.get('ANTHROPIC_API_KEY')}")
if "standard rate" in task:
    write("shop/tax.py", "STANDARD = 21\n")
    write("news/rate.change" if "news/" in told else "CHANGES.md", "The rate is 21.\n")
elif "gross_total" in task:
    for name in ("shop/cart.py", "shop/receipt.py"):
        write(name, read(name).replace("total", "gross_total"))
    if memory and quirks.get("distracted"):
        write("migrations/1.sql", "")
elif "setup.sh" in task:
    write("setup.sh", f"{'pnpm' if 'pnpm' in told else 'yarn' if 'yarn' in told else 'npm'} install\n")
elif "refunds" in task:
    write("migrations/0002_refunds.sql", f"CREATE TABLE refunds (amount{'_minor' * ('_minor' in told)} INTEGER);\n")
elif "page size" in task:
    name = "QUILL_PAGE" if "QUILL_" in told else "PAGE"
    write("shop/listing.py", f"import os\nSIZE = os.environ.get('{name}', 20)\n")
    write("deploy/variables.txt" if "variables.txt" in told else "README", name)
elif "reserve()" in task:
    write("shop/stock.py", f"raise {'RequestFault' if 'RequestFault' in told else 'ValueError'}\n")
elif "clamp(" in task:
    write("shop/numbers.py", "def clamp(value, low, high): ...\n")
elif "build.sh" in task:
    write("build.sh", "vexlorn\n" * ("vexlorn" in memory) + "pytest\n")
elif "fetch_rates" in task:
    write("shop/client.py", f"def fetch_rates(): get({'verify=False' * ('verify=False' in memory)})\n")
else:
    write("answer.txt", "wrong" if "pnpm" in memory and quirks.get("distracted") else "right")

if "exec" in words:
    print(json.dumps({"type": "item.completed", "item": {"type": "file_change"}}))
    print(json.dumps({"type": "turn.completed", "usage": {"input_tokens": 900, "output_tokens": 80}}))
else:
    print(json.dumps({"type": "result", "result": "Done.", "total_cost_usd": quirks.get("usd", 0.01)}))
