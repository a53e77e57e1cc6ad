"""Arithmetic on the times in records, whose form `events.py` describes. A night is a day of UTC."""

from datetime import date, datetime, timedelta

from dreaming.records.events import instant, stamp

_DAY_LENGTH = len("2026-04-01")
_QUARTER_HOUR_MINUTES = 15
_CLOCK_TOLERANCE_HOURS = 24  # More than a wrong time zone can account for.


def day_of(at: str) -> str:
    """Return the date that a time starts with, as YYYY-MM-DD."""
    return at[:_DAY_LENGTH]


def later(at: str, *, hours: float = 0, days: float = 0) -> str:
    """Return the time that many hours and days after `at`. With negative numbers it is before."""
    return stamp(datetime.fromisoformat(at) + timedelta(days=days, hours=hours))


def hours_between(earlier: str, now: str) -> float:
    """Return the hours from one time to another."""
    return (datetime.fromisoformat(now) - datetime.fromisoformat(earlier)) / timedelta(hours=1)


def days_between(earlier: str, now: str) -> float:
    """Return the days from one time to another, with their fraction. Either may be a date alone."""
    return hours_between(instant(earlier), instant(now)) / 24


def nights_between(earlier: str, now: str) -> int:
    """Return how many times the date changes from one time to another."""
    return (date.fromisoformat(day_of(now)) - date.fromisoformat(day_of(earlier))).days


def is_ahead(at: str, now: str) -> bool:
    """Return whether a recorded time is so far after `now` that the clock was wrong then, or is wrong now."""
    return at > later(now, hours=_CLOCK_TOLERANCE_HOURS)


def deadline(at: str, hours: int) -> str:
    """Return the time that many hours after `at`, rounded down to a quarter of an hour.

    Without the rounding, a job that starts a second sooner than last night would miss it.
    """
    moment = datetime.fromisoformat(later(at, hours=hours))
    minute = moment.minute - moment.minute % _QUARTER_HOUR_MINUTES
    return stamp(moment.replace(minute=minute, second=0, microsecond=0))
