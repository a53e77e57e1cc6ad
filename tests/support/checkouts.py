"""What a programmer's tools do to a checkout."""

import re
import textwrap

BEGIN = "<!-- dreaming:begin -->"
END = "<!-- dreaming:end -->"
THEIR_RULES = "# Shop\n\n* Keep the *cart* small.\n"
IN_CLAUDE_MD = ["instructions:CLAUDE.md"]


def start_repository(machine, remote="https://example.com/acme/shop"):
    """Make the project a real repository with a committed CLAUDE.md, and return that file."""
    machine.git("init", "-b", "main")
    if remote:
        machine.git("remote", "add", "origin", remote)
    machine.commit({"CLAUDE.md": THEIR_RULES})
    return machine.project / "CLAUDE.md"


def rename_project(machine, name):
    """Rename the project's folder, and return the old path. `machine.vault` is still the old folder's vault."""
    old_folder = machine.project
    machine.project = old_folder.rename(old_folder.with_name(name))
    return old_folder


def prettier(text, width=40):
    """Return Markdown as Prettier 3 leaves it with `--prose-wrap always`, for the few forms that tests write."""
    blocks = []
    for line in text.splitlines():
        if line.startswith("  ") and blocks:
            blocks[-1] += " " + line.strip()
        elif line.strip():
            blocks.append(re.sub(r"^[*+] ", "- ", line))

    lines = []
    previous = ""
    for block in blocks:
        if lines and not (block.startswith("- ") and previous.startswith("- ")):
            lines.append("")
        previous = block
        if not block.startswith("- "):
            lines.append(block)
            continue
        with_new_emphasis = re.sub(r"__(\w+)__", r"**\1**", re.sub(r"(?<!\*)\*(\w+)\*", r"_\1_", block))
        lines += textwrap.wrap(
            with_new_emphasis, width, subsequent_indent="  ", break_long_words=False, break_on_hyphens=False
        )
    return "".join(f"{line}\n" for line in lines)


def with_windows_line_ends(text):
    return text.replace("\r\n", "\n").replace("\n", "\r\n")


def with_block_on_top(text):
    """Return the text with our block moved to its start."""
    if BEGIN not in text:
        return text
    above, _, rest = text.partition(BEGIN)
    inside, _, below = rest.partition(END)
    return f"{BEGIN}{inside}{END}\n\n{above}{below.lstrip()}"


def with_bullet_in_block(text, bullet):
    """Return the text with a bullet at the end of our block, or of the file if it has no block."""
    if END not in text:
        return f"{text}- {bullet}\n"
    return text.replace(END, f"- {bullet}\n{END}")
