"""Moments as logs and spreadsheets write them."""

import math
import re
from collections.abc import Iterable
from datetime import UTC, date, datetime
from typing import Any, NamedTuple

from costmodel.units import DAY

EARLIEST, LATEST = 946684800.0, 7258118400.0  # the years 2000 and 2200
_EPOCH, _LOCAL_EPOCH = datetime(1970, 1, 1, tzinfo=UTC), datetime(1970, 1, 1)
_EXCEL_EPOCH = -2209161600.0
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_CLOCK = r"(?:[ ,T]+(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*([AP]M)?)?\s*(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?"
_SPELLED = re.compile(rf"(?:[A-Z]{{3,9}}, )?(\w+?)[-/.年 ]+(\w+?)[-/.月, ]+(\d{{1,4}})日?{_CLOCK}")
_EITHER_ORDER = re.compile(r"(\d{1,2})[-/](\d{1,2})[-/](?:\d\d){1,2}\b.*")


class When(NamedTuple):
    seconds: float
    span: float = 0.0
    """A day, where only a date is given."""
    zoned: bool = True


def read_time(value: Any, day_first: bool | None = None) -> When:
    """Raise ValueError for what is not a time. Blank and zero mean that none was recorded."""
    if isinstance(value, str):
        value = _from_text(value.strip(), day_first)
    if not value or value != value:
        return When(math.nan)
    if isinstance(value, datetime):
        when = When((value - (_EPOCH if value.tzinfo else _LOCAL_EPOCH)).total_seconds(), 0.0, bool(value.tzinfo))
    elif isinstance(value, date):
        when = When(datetime(value.year, value.month, value.day, tzinfo=UTC).timestamp(), DAY)
    elif isinstance(value, int | float):
        when = _from_number(value)
    else:
        raise ValueError(f"{str(value)[:40]!r} is not a time")
    if not EARLIEST <= when.seconds < LATEST:
        raise ValueError(f"the time {str(value)[:40]} is not between the years 2000 and 2200")
    return when


def day_comes_first(values: Iterable[Any]) -> bool | None:
    """How a column orders dates such as 03/04/2026. Raise ValueError if nothing in it tells."""
    found = (
        _EITHER_ORDER.fullmatch(value.strip())
        for value in values
        if isinstance(value, str) and not value[:4].isdecimal()
    )
    pairs = {(int(match[1]), int(match[2])): match[0] for match in found if match}
    orders = {first > 12 for first, second in pairs if max(first, second) > 12}
    unclear = [text for (first, second), text in pairs.items() if first != second]
    if unclear and len(orders) != 1:
        raise ValueError(f"the date {unclear[0]!r} is ambiguous: it could be day/month or month/day")
    return orders.pop() if orders else None


def _from_number(number: float) -> When:
    if 36526 <= number < 110000:
        return When(round(_EXCEL_EPOCH + number * DAY, 3), 0 if number % 1 else DAY, zoned=False)
    if 20000101 <= number < 22000101:
        return read_time(date.fromisoformat(str(int(number))))
    if number < LATEST:
        return When(float(number))
    return When(next((number / unit for unit in (10**3, 10**6, 10**9) if number < LATEST * unit), math.inf))


def _from_text(text: str, day_first: bool | None) -> Any:
    if text.replace(".", "", 1).isdecimal() or not text:
        return float(text or 0)
    try:
        return datetime.fromisoformat(text) if len(text) > 10 else date.fromisoformat(text)
    except ValueError:
        found = _SPELLED.fullmatch(text[:60].upper())
    if not found:
        raise ValueError(f"{text[:40]!r} is not a time such as 2026-09-15T12:00:00Z")
    a, b, c, hour, minute, second, half, zone = found.groups()
    dotted = text[len(a) : len(a) + 1] == "."
    if len(a) == 4 and a.isdecimal():
        year, month, day = a, b, c
    else:
        year, month, day = (c, b, a) if b.isalpha() or (a.isdecimal() and (dotted or day_first)) else (c, a, b)
    month_number = _MONTHS.index(month[:3].lower()) + 1 if month[:3].lower() in _MONTHS else int(month)
    when = date(int(year) + (2000 if len(year) == 2 else 0), month_number, int(day))
    if hour is None:
        return when
    hours = int(hour) % 12 + 12 * (half == "PM") if half else int(hour)
    offset = "Z" if zone in ("UTC", "GMT") else zone or ""
    return datetime.fromisoformat(f"{when}T{hours:02}:{minute}:{second or '00'}{offset}")
