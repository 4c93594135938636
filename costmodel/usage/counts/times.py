"""Moments as logs and spreadsheets write them."""

import itertools
import math
import operator
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from costmodel.billing.periods import next_month
from costmodel.errors import Question
from costmodel.units import DAY

EARLIEST, LATEST = 946684800.0, 7258118400.0  # the years 2000 and 2200
_EPOCH, _LOCAL_EPOCH = datetime(1970, 1, 1, tzinfo=UTC), datetime(1970, 1, 1)
_EXCEL_EPOCH = -2209161600.0
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_CLOCK = r"(?:[ ,T]+(\d{1,2}):(\d\d)(?::(\d\d(?:[.,]\d+)?))?\s*([AP]M)?)?\s*(Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)?"
_SPELLED = re.compile(rf"(?:[A-Z]{{3,9}}, )?(\w+?)[-/.年 ]+(\w+?)[-/.月, ]+(\d{{1,4}})日?{_CLOCK}")
_MONTH = re.compile(
    r"(?P<year>2[01]\d\d)(?:[-/年]|(?=\d\d$))(?P<month>\d\d?)月?"
    r"|(?P<early>[A-Z]{3,9}|\d\d?)[-/. ](?P<late_year>2[01]\d\d)"
)
_EITHER_ORDER = re.compile(r"(\d{1,2})[-/](\d{1,2})[-/](?:\d\d){1,2}\b.*")


class When(NamedTuple):
    seconds: float
    span: float = 0.0
    """A day or a month, where only that is given."""
    zoned: bool = True


def iso_times(texts: Sequence[object]) -> tuple[list[float], bool] | None:
    """The quick way for a column of full ISO times: their seconds, and whether they have a zone."""
    try:
        if min(map(len, texts)) < len("2026-09-15T12:00") or texts[0][4] != "-":  # type: ignore[arg-type,index]
            return None
        moments = list(map(datetime.fromisoformat, texts))  # type: ignore[arg-type]
        epoch = _EPOCH if moments[0].tzinfo else _LOCAL_EPOCH
        return list(map(timedelta.total_seconds, map(operator.sub, moments, itertools.repeat(epoch)))), epoch is _EPOCH
    except (TypeError, ValueError):  # other spellings, or times with and without a zone
        return None


def read_time(value: object, day_first: bool = False) -> When:
    """Raise ValueError for what is not a time. Blank and zero mean that none was recorded."""
    if isinstance(value, str) and (month := _MONTH.fullmatch(value.strip().upper())):
        first = date(int(month["year"] or month["late_year"]), _month_number(month["month"] or month["early"]), 1)
        return read_time(first)._replace(span=(next_month(first) - first).total_seconds())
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


def day_comes_first(values: Iterable[object]) -> bool | None:
    """How a column orders dates such as 03/04/2026. Ask if nothing in it tells."""
    found = (
        _EITHER_ORDER.fullmatch(value.strip())
        for value in values
        if isinstance(value, str) and not value[:4].isdecimal()
    )
    pairs = {(int(match[1]), int(match[2])): match[0] for match in found if match}
    orders = {first > 12 for first, second in pairs if max(first, second) > 12}
    unclear = [text for (first, second), text in pairs.items() if first != second]
    if unclear and len(orders) != 1:
        cause = f"the date {unclear[0]!r} is ambiguous: it could be day/month or month/day"
        raise Question(cause, "columns.dates", {"dmy": "if the day comes first", "mdy": "if the month does"})
    return orders.pop() if orders else None


def _from_number(number: float) -> When:
    if 36526 <= number < 110000:
        return When(round(_EXCEL_EPOCH + number * DAY, 3), 0 if number % 1 else DAY, zoned=not number % 1)
    if 200001 <= number < 220001 or 20000101 <= number < 22000101:
        return read_time(str(int(number)) if number < 220001 else date.fromisoformat(str(int(number))))
    if number < LATEST:
        return When(float(number))
    return When(next((number / unit for unit in (10**3, 10**6, 10**9) if number < LATEST * unit), math.inf))


def _month_number(month: str) -> int:
    return _MONTHS.index(month[:3].lower()) + 1 if month[:3].lower() in _MONTHS else int(month)


def _from_text(text: str, day_first: bool) -> float | date:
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
    when = date(int(year) + (2000 if len(year) == 2 else 0), _month_number(month), int(day))
    if hour is None:
        return when
    hours = int(hour) % 12 + 12 * (half == "PM") if half else int(hour)
    offset = "Z" if zone in ("UTC", "GMT") else zone or ""
    return datetime.fromisoformat(f"{when}T{hours:02}:{minute}:{second or '00'}{offset}")
