"""Findings, for a terminal or for GitHub's annotations."""

import os
from collections.abc import Iterator

from click import style

from dreaming.records.findings import Audit, Finding
from dreaming.reports.terminal import at_home
from dreaming.text.display import count, escape_controls


def _path(finding: Finding, start: str) -> str:
    inside = finding.path.startswith(os.path.join(start, ""))
    return " ".join(
        (escape_controls(os.path.relpath(finding.path, start)) if inside else at_home(finding.path)).split("\n")
    )


def _message(finding: Finding) -> str:
    return escape_controls(" ".join(finding.message.split()))


def line(finding: Finding) -> str:
    place = style(f"{_path(finding, os.getcwd())}:{finding.line}:", bold=True)
    return f"{place} {style(finding.kind, fg='yellow')}: {_message(finding)} {style(f'[{finding.id}]', dim=True)}"


def text(audit: Audit, *, verbose: bool) -> Iterator[str]:
    yield from map(line, audit.findings)
    if verbose:
        yield from (f"Nominated: {line(finding)}" for finding in audit.nominated)
        yield from (f"Ignored: {line(finding)}" for finding in audit.ignored)
        yield from (
            "",
            *(f"{each.name}: {each.status}. {escape_controls(each.detail)}".strip() for each in audit.passes),
        )
    statuses = [each.status for each in audit.passes]
    passes = ", ".join(
        f"{statuses.count(each)} {each}" for each in ("ran", "nothing to do", "could not run") if each in statuses
    )
    ignored = f", {len(audit.ignored)} ignored" * bool(audit.ignored)
    yield from [""] * bool(audit.findings or verbose)
    memories = f"{audit.memories} memor{'y' if audit.memories == 1 else 'ies'}"
    yield f"{count(len(audit.findings), 'finding')}{ignored} in {memories}. Passes: {passes or 'none'}."


def _escaped(value: str, also: str = "") -> str:
    return "".join(f"%{ord(each):02X}" if each in f"%\r\n{also}" else each for each in value)


def github(audit: Audit, workspace: str) -> Iterator[str]:
    for each in audit.findings:
        place = f"file={_escaped(_path(each, workspace), ':,')},line={each.line}"
        yield f"::warning {place},title={each.kind}::{_escaped(_message(each))}"
