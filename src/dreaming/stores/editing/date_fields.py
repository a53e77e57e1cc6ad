"""Reading a date in the ways that people and other tools write one."""

from dreaming.records.events import instant
from dreaming.text.patterns import lazy_pattern

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")

# "2026-03-01", "2026/3/1" or "2026.03.01".
_YEAR_FIRST = lazy_pattern(r"(?P<year>\d{4})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?)(?!\d)")
# "1st march 2026" or "mar 1, 2026".
_NAMED_MONTH = lazy_pattern(
    r"(?:(?P<day_before>\d\d?)[a-z]{0,2}[ .-]+)?(?P<month>[a-z]{3})[a-z]*[ .,-]+"
    r"(?:(?P<day_after>\d\d?)[a-z]{0,2}[ ,]+)?(?P<year>\d{4})"
)


def parse_day(text: str) -> str:
    """Return the date that a text starts with, as 2026-03-01, or "" if there is none.

    The year must come first, or the month be named: 01/02 could be in either month.
    """
    text = text.strip().lstrip("\"'").lower()
    match = _YEAR_FIRST.match(text)
    if match:
        return _iso_date(match["year"], match["month"], match["day"])

    match = _NAMED_MONTH.match(text)
    if not match or match["month"] not in _MONTHS:
        return ""
    day = match["day_before"] or match["day_after"]
    if not day:
        return ""
    month = _MONTHS.index(match["month"]) + 1
    return _iso_date(match["year"], str(month), day)


def _iso_date(year: str, month: str, day: str) -> str:
    """Return the date as 2026-03-01, or "" if the calendar has no such day."""
    return instant(f"{year}-{month:0>2}-{day:0>2}")[:10]
