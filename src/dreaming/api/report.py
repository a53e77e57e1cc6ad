"""The report: the person's week, and then what the tool itself did."""

import os

from msgspec.structs import asdict, replace

from dreaming.api import status
from dreaming.pipeline.env import open_env
from dreaming.records.health import Report
from dreaming.records.week import WeeklyReport
from dreaming.settings import Options


def report(options: Options | None = None, *, week: bool = False) -> Report:
    """Return the last 24 hours, or the last week with each store's health. For all projects, unless one is named.

    With `week`, or with `since` in the options, the report also has `weeks`: what the sessions of the period show.
    """
    options = options or Options()
    activity = status.report(options, week=week)
    if not week and not options.since:
        return activity

    from dreaming.pipeline.read import gather
    from dreaming.pipeline.week import week_of

    # What counts as repeated, and since when a rule holds, depends on the sessions before the period too.
    whole_history = replace(options, since=None, all_projects=not options.project)
    weeks = []
    with open_env(whole_history, writing=False) as env:
        for history in gather(env, needed=False):
            if not os.path.isdir(history.project.root):
                continue
            with env.isolate_failure(history.project):
                found = week_of(env, history, activity.start)
                if found:
                    weeks.append(found)
        warnings = tuple(dict.fromkeys([*activity.warnings, *env.diagnostics.messages()]))
    weeks.sort(key=lambda found: -found.sessions)
    return WeeklyReport(**asdict(replace(activity, warnings=warnings)), weeks=tuple(weeks))
