"""Times are ISO 8601 strings in UTC and of one width, so they sort as text."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta

from vecmory_mcp.errors import InputError

When = str | date | datetime

_YEAR_FIRST = r"(\d{4})[-/.](\d{1,2})[-/.](\d{1,2})(?!\d)"
_SPELLED_OUT = ("%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%d-%b-%Y")
# The system knows no zone at the calendar's ends, nor on Windows before 1970. UTC serves there.
_BEYOND_LOCAL_TIME = (OverflowError, OSError, ValueError)


def now() -> str:
    return _stamp(datetime.now(UTC))


def ago(*, days: float = 0, seconds: float = 0) -> str:
    return _stamp(datetime.now(UTC) - timedelta(days=days, seconds=seconds))


def shifted(stamp: str, *, days: float) -> str:
    return _stamp(datetime.fromisoformat(stamp) + timedelta(days=days))


def from_seconds(seconds: int) -> str:
    return _stamp(datetime.fromtimestamp(min(seconds, 2**33), UTC))


def parse(when: When, *, end_of_day: bool = False, is_local: bool = False) -> str:
    """Read a date or a time. A date alone is the person's own day.

    A time without a zone `is_local` if a caller gave it, and UTC if it comes from a file.
    """
    text = when.isoformat() if isinstance(when, date) else str(when).strip().upper()
    text = re.sub(_YEAR_FIRST, lambda m: f"{m[1]}-{m[2]:0>2}-{m[3]:0>2}", text, count=1)
    try:
        moment = _spelled_out(text) or datetime.fromisoformat(text.removesuffix(" UTC"))
        is_date_alone = ":" not in text and not re.search(r"\dT\d", text)
        if is_date_alone and end_of_day:
            moment = moment.replace(hour=23, minute=59, second=59, microsecond=999_999)
        if (is_date_alone or is_local) and not text.endswith(" UTC"):
            with suppress(*_BEYOND_LOCAL_TIME):
                moment = moment.astimezone(UTC)
        return _stamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        raise InputError(
            f"{str(when)[:40]!r} is not a date; write it as 2026-12-31 or 2026-12-31T18:00Z"
        ) from None


def day(stamp: str) -> str:
    """The person's own date at that time."""
    try:
        return datetime.fromisoformat(stamp).astimezone().date().isoformat()
    except _BEYOND_LOCAL_TIME:
        return stamp[:10]


def minute(stamp: str) -> str:
    """The person's own date and time of day."""
    try:
        return f"{datetime.fromisoformat(stamp).astimezone():%Y-%m-%d at %H:%M}"
    except _BEYOND_LOCAL_TIME:
        return stamp[:10]


def _spelled_out(text: str) -> datetime | None:
    for form in _SPELLED_OUT if re.search("[A-Z]{3}", text) else ():
        try:
            return datetime.strptime(text.replace(",", ""), form)
        except ValueError:
            continue
    return None


def _stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")
