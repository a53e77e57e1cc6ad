"""The list of commands, and the text of `dreaming --help`.

It imports no command and no library, so that the help appears at once.
"""

# Every command with what it does, under its heading in the help.
COMMANDS = {
    "Everyday use": {
        "run": "Read your past sessions and propose changes to memory.",
        "review": "Go through the proposed changes, and accept or reject each.",
        "apply": "Write proposed changes to memory.",
        "reject": "Turn down proposed changes for good.",
        "undo": "Take back changes that were written to memory.",
        "check": "Find stale, repeated or conflicting lines in memory.",
        "measure": "Show which rules the agent keeps, and which it breaks.",
        "enforce": "Have hooks block what breaks a rule.",
        "slim": "Propose ways to shrink what every session loads.",
        "remember": "Add a lesson to memory now, in your own words.",
        "forget": "Move one memory to the archive now.",
        "recall": "Search the project's memory.",
        "sessions": "List or search your past sessions, with every agent.",
        "why": "Show the quotes that a memory or a change came from.",
        "log": "List past runs and decisions, newest first.",
        "status": "Say whether runs are working, and how to fix them if not.",
    },
    "Setting up": {
        "demo": "See it work on an invented project, in a temporary folder.",
        "init": "Choose a model, and set up agent hooks and a nightly run.",
        "uninstall": "Remove the agent hooks, the MCP server and the nightly run.",
    },
    "Other commands": {
        "deepen": "Ask the next run with a model to look further into changes.",
        "reopen": "Put rejected or undone changes back up for review.",
        "report": "Sum up your week, or the changes of the last day.",
        "stats": "Count the memories in each place that holds them.",
        "backtest": "Replay your history to see which repeats a lesson foresaw.",
        "eval": "Test an agent on small tasks, with memory and without.",
        "auto": "Inspect or overrule what auto mode writes without asking.",
        "convert": "Propose copying memories from one format to another.",
        "mine": "Print your history for your own agent to draw lessons from.",
        "propose": 'Turn your agent\'s answer to "dreaming mine" into changes.',
        "gather": "Write memory and recent sessions into one Markdown file.",
        "night": "Run on all projects and save reports, as the nightly job does.",
        "mcp": "Serve memory to an agent as an MCP server, over stdio.",
        "hook": "Answer a call from one of an agent's hooks.",
    },
}
HIDDEN_COMMANDS = ("catch-up",)  # Only our hooks start it.

_INTRODUCTION = """\
Usage: dreaming [OPTIONS] COMMAND [ARGS]...

  Turn what you keep telling your coding agent into reviewed, undoable memory.

  Start with "dreaming demo". Then, in a project of yours, try "dreaming check"
  and "dreaming run". "dreaming COMMAND --help" explains a command.

Options:
  --version   Show the version and exit.
  -h, --help  Show this message and exit."""
_NAME_WIDTH = 9


def command_names() -> list[str]:
    """Return the name of every command."""
    names = list(HIDDEN_COMMANDS)
    for summaries in COMMANDS.values():
        names += summaries
    return names


def help_text() -> str:
    """Return what `dreaming --help` prints."""
    lines = [_INTRODUCTION]
    for heading, summaries in COMMANDS.items():
        lines.append(f"\n{heading}:")
        for name, summary in summaries.items():
            lines.append(f"  {name:<{_NAME_WIDTH}}  {summary}")
    return "\n".join(lines)
