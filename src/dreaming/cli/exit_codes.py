"""The exit codes other than 0. Scripts rely on them, and docs/commands.md lists them."""

FINDINGS = 1
ERROR = 2
PAUSED = 3  # Trying again later may be enough.
INTERRUPTED = 130

BY_GATE_STATE = {"open": 0, "closed": FINDINGS, "paused": PAUSED}
