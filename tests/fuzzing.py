"""Fuzzes the targets in support/fuzz_targets.py, and exits 1 if one fails.

    python tests/fuzzing.py [SECONDS [NAME...]]   runs each target under Atheris, for so long
    python tests/fuzzing.py --slow [NAME...]      looks for input whose time grows faster than its size

A NAME picks the targets whose names start with it, such as "vault" or "others:jsonc".
"""

import inspect
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support.fuzz_targets import GROUPS, PIECES
from support.machine import Machine

from dreaming.files import decode

# Four times the input should not take ten times as long.
FEW_REPEATS = 1500
MANY_REPEATS = 6000
MAX_SLOWDOWN = 10
NOISE_SECONDS = 0.01  # A time that is no longer than this tells nothing.
MAX_POSITIONS = 8

# What comes just before a line or a value: a line end, `: "`, `= `, `] ` or `- `.
BEFORE_A_VALUE = re.compile(rb'\n|: "?|= "?|\] ?|- ')


def set_up_targets(group, folder):
    """Set a group up in an empty folder, and return its targets by their full names."""
    machine = Machine(Path(folder).resolve())
    return {f"{group}:{name}": target for name, target in GROUPS[group](machine).items()}


# Looking for slow input.


def positions_to_try(sample):
    """Return a few places, spread over the sample, where a line or a value starts."""
    positions = [0]
    for match in BEFORE_A_VALUE.finditer(sample):
        positions.append(match.end())
    step = 1 + len(positions) // MAX_POSITIONS
    return positions[::step]


def seconds_with(target, position, insertion):
    """Return the processor time that a target takes over its sample, with some text inserted."""
    data = target.sample[:position] + insertion.encode() + target.sample[position:]
    start = time.process_time()
    target.feed(data)
    return time.process_time() - start


def scales_well(name, target):
    """Repeat each piece at several places. Print the pieces that are too slow, and return whether none was."""
    positions = positions_to_try(target.sample)
    passed = True
    for piece in PIECES:
        for position in positions:
            short = seconds_with(target, position, piece * FEW_REPEATS)
            if short <= NOISE_SECONDS:
                continue
            long = seconds_with(target, position, piece * MANY_REPEATS)
            if long > MAX_SLOWDOWN * short:
                lead_in = target.sample[:position][-30:]
                print(f"{name}: {piece!r} after {lead_in!r}: {short:.2f} s, then {long:.2f} s", flush=True)
                passed = False
                break
    return passed


# Fuzzing with Atheris.


def functions_of(module):
    """Yield the functions that a module defines, and the methods of its classes."""
    classes = [value for value in vars(module).values() if isinstance(value, type)]
    for owner in (module, *classes):
        for value in vars(owner).values():
            if inspect.isfunction(value) and value.__module__ == module.__name__:
                yield value


def libfuzzer_dictionary():
    """Return the PIECES as libFuzzer reads them: one to a line, quoted, with each byte escaped."""
    lines = []
    for piece in PIECES:
        escaped = "".join(f"\\x{byte:02x}" for byte in piece.encode())
        lines.append(f'"{escaped}"\n')
    return "".join(lines)


def fuzz_in_this_process(name, seconds, folder):
    """Fuzz one target. This never returns, because libFuzzer ends its process."""
    import atheris

    group = name.partition(":")[0]
    target = set_up_targets(group, folder)[name]
    for module_name, module in list(sys.modules.items()):
        if module_name.startswith("dreaming."):
            for function in functions_of(module):
                atheris.instrument_func(function)

    corpus = Path(folder, "corpus")
    corpus.mkdir()
    (corpus / "seed").write_bytes(target.sample)
    dictionary = Path(folder, "words")
    dictionary.write_text(libfuzzer_dictionary())
    arguments = [
        name,
        str(corpus),
        f"-dict={dictionary}",
        f"-max_total_time={seconds}",
        "-timeout=10",
        f"-artifact_prefix={tempfile.gettempdir()}/dreaming-{name}-",  # Where an input that fails is kept.
    ]
    atheris.Setup(arguments, target.feed)
    atheris.Fuzz()


def survives_fuzzing(name, seconds, folder):
    """Fuzz one target in a child process. Print how that ended, and return whether it passed."""
    command = [sys.executable, __file__, "--one", name, seconds, folder]
    result = subprocess.run(command, env={"PYTHONPATH": os.pathsep.join(sys.path)}, capture_output=True)
    passed = result.returncode == 0
    log_lines = result.stderr.splitlines(keepends=True)
    if passed:
        summary = b"".join(log_lines[-1:])
    else:
        summary = result.stdout + b"".join(log_lines[-2:])
    print(name, decode(summary).strip(), flush=True)
    return passed


def try_targets(seconds_or_slow, prefixes, scratch):
    """Try the targets whose names have these prefixes, or else all, and return whether every one passed."""
    outcomes = []
    for group in GROUPS:
        targets = set_up_targets(group, tempfile.mkdtemp(dir=scratch))
        for name, target in targets.items():
            if prefixes and not name.startswith(prefixes):
                continue
            if seconds_or_slow == "--slow":
                outcomes.append(scales_well(name, target))
            else:
                outcomes.append(survives_fuzzing(name, seconds_or_slow, tempfile.mkdtemp(dir=scratch)))
    return all(outcomes)


def main(mode="20", *arguments):
    os.environ.clear()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["HOME"] = scratch
        if mode == "--one":  # This is the child process of `survives_fuzzing`.
            fuzz_in_this_process(*arguments)
        elif not try_targets(mode, arguments, scratch):
            sys.exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
