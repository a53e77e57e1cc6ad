"""Sums on the times in records. A night is a day of UTC."""

from datetime import date, datetime, timedelta

from dreaming.records.events import instant, stamp


def later(at: str, *, hours: float = 0, days: float = 0) -> str:
    return stamp(datetime.fromisoformat(at) + timedelta(days=days, hours=hours))


def hours_between(earlier: str, now: str) -> float:
    return (datetime.fromisoformat(now) - datetime.fromisoformat(earlier)) / timedelta(hours=1)


def days_between(earlier: str, now: str) -> float:
    """Either may be a date alone."""
    return hours_between(instant(earlier), instant(now)) / 24


def nights_between(earlier: str, now: str) -> int:
    return (date.fromisoformat(now[:10]) - date.fromisoformat(earlier[:10])).days


def deadline(at: str, hours: int) -> str:
    """Rounded down to a quarter of an hour. Else a job that starts a second sooner than last night would miss it."""
    moment = datetime.fromisoformat(later(at, hours=hours))
    return stamp(moment.replace(minute=moment.minute // 15 * 15, second=0, microsecond=0))
