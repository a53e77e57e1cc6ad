"""Shows what `check` found, in a terminal or as annotations for GitHub Actions."""

import os
from collections.abc import Iterator, Sequence

from click import style

from dreaming.records.findings import Audit, Finding, PassReport, pass_warnings
from dreaming.reports.formatting import one_line, with_tilde, wrap
from dreaming.text.display import count, escape_controls

# The characters that GitHub wants percent-encoded in each part of an annotation.
_RESERVED_IN_MESSAGE = "%\r\n"
_RESERVED_IN_PROPERTY = "%\r\n:,"


def finding_lines(audit: Audit, *, verbose: bool) -> Iterator[str]:
    """Yield a line for each finding, and then the totals.

    `verbose` adds the findings that no fact settles, the ignored findings and how each
    pass went.
    """
    for finding in audit.findings:
        yield _describe_finding(finding)

    if verbose:
        for finding in audit.nominated:
            yield f"Unsure: {_describe_finding(finding)}"
        for finding in audit.ignored:
            yield f"Ignored: {_describe_finding(finding)}"
        yield ""
        yield from _passes(audit.passes)

    if audit.findings or verbose:
        yield ""
    yield _totals(audit, verbose=verbose)


def _passes(passes: Sequence[PassReport]) -> Iterator[str]:
    """Yield a line for each kind of check that has something to say, and then the names of the others."""
    quiet: dict[str, list[str]] = {"Ran": [], "Had nothing to look at": []}
    for report in passes:
        if report.status == "nothing to do":
            quiet["Had nothing to look at"].append(report.name)
        elif report.status == "ran" and not report.detail:
            quiet["Ran"].append(report.name)
        else:
            yield f"{report.name}: {report.status}. {escape_controls(report.detail)}".strip()
    for label, names in quiet.items():
        if names:
            yield wrap(f"{label}: {', '.join(names)}.", indent=0)


def github_annotations(audit: Audit, workspace: str) -> Iterator[str]:
    """Yield a `::warning` command for each finding, with its path relative to `workspace`."""
    for finding in audit.findings:
        path = _percent_encode(_shown_path(finding, workspace), _RESERVED_IN_PROPERTY)
        message = _percent_encode(_shown_message(finding), _RESERVED_IN_MESSAGE)
        yield f"::warning file={path},line={finding.line},title={finding.kind}::{message}"


def _describe_finding(finding: Finding) -> str:
    place = style(f"{_shown_path(finding, os.getcwd())}:{finding.line}:", bold=True)
    kind = style(finding.kind, fg="yellow")
    finding_id = style(f"[{finding.id}]", dim=True)
    return f"{place} {kind}: {_shown_message(finding)} {finding_id}"


def _totals(audit: Audit, *, verbose: bool) -> str:
    """Return a line such as "Checked 4 files: 2 findings, 1 ignored."."""
    if not audit.files and not audit.findings:
        return "Nothing to check: this project has no notes, and no text in an instruction file such as CLAUDE.md."
    totals = f"Checked {count(audit.files, 'file')}: {count(len(audit.findings), 'finding')}"
    if audit.ignored:
        totals += f", {len(audit.ignored)} ignored"
    if audit.incomplete or pass_warnings(audit.passes):
        totals += " so far"
    if audit.nominated and not verbose:
        return f"{totals}. With -v you also see {len(audit.nominated)} that may be wrong."
    return f"{totals}."


def _shown_path(finding: Finding, folder: str) -> str:
    """Return the finding's path on one line, relative to `folder` if it is inside that."""
    if finding.path.startswith(os.path.join(folder, "")):
        path = escape_controls(os.path.relpath(finding.path, folder))
    else:
        path = with_tilde(finding.path)
    return path.replace("\n", " ")


def _shown_message(finding: Finding) -> str:
    return escape_controls(one_line(finding.message))


def _percent_encode(text: str, reserved: str) -> str:
    codes = {ord(character): f"%{ord(character):02X}" for character in reserved}
    return text.translate(codes)
