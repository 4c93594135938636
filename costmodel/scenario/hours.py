"""The hours in which a scenario's requests arrive, for providers whose price depends on them."""

import functools
import re
from collections.abc import Sequence
from datetime import UTC, datetime, tzinfo
from typing import NamedTuple

import numpy as np

from costmodel.billing.periods import time_zone
from costmodel.catalog.peak import as_at, is_peak
from costmodel.catalog.schema import PeakHours
from costmodel.errors import InputError
from costmodel.units import DAY, HOUR, MINUTE

PEAK, OFF_PEAK = "peak", "off-peak"
_CLOCK = r"([01]?\d|2[0-4])(?::([0-5]\d))?"
_SPAN = re.compile(rf"{_CLOCK}\s*(?:-|\.\.|to)\s*{_CLOCK}[\s@,]*([+-]\d\d:?\d\d|[A-Za-z][\w/+-]*)?")


class Hours(NamedTuple):
    """Each day from `start` for `length` seconds, on the clock of `zone`."""

    name: str
    start: float = 0
    length: float = DAY
    zone: tzinfo = UTC


ALL_HOURS = Hours("all")


def parse_hours(value: str, name: str) -> Hours:
    text = str(value).strip()
    if (word := re.sub("off.?peak", OFF_PEAK, text.lower())) in (ALL_HOURS.name, PEAK, OFF_PEAK):
        return Hours(word)
    if not (found := _SPAN.fullmatch(text)) or not found[5]:
        raise InputError(
            f"{name} must be all, peak, off-peak, or a span with a zone such as 09:00-18:00 Asia/Shanghai."
        )
    start, end = (int(found[i]) * HOUR + int(found[i + 1] or 0) * MINUTE for i in (1, 3))
    return Hours(text, start, (end - start) % DAY or DAY, time_zone(found[5], name))


def peak_share(calendars: Sequence[PeakHours], moment: float, hours: Hours) -> float:
    """The share of these hours that are peak, from Monday to Sunday of a moment's week, under its calendar."""
    if hours.name in (PEAK, OFF_PEAK):
        return float(hours.name == PEAK)
    if not (current := as_at(calendars, moment)):
        return 1.0
    calendar, day = current[0], moment // DAY
    monday = (day - (day + 3) % 7) * DAY - calendar.utc_offset_hours * HOUR  # 1970-01-01 was a Thursday
    return float(is_peak([calendar], _minutes(monday, hours)).mean())


@functools.lru_cache(maxsize=64)
def _minutes(monday: float, hours: Hours) -> np.typing.NDArray[np.float64]:
    starts = monday + np.arange(0, 7 * DAY, HOUR)
    offsets = [datetime.fromtimestamp(start, hours.zone).utcoffset() for start in starts]
    minutes = monday + np.arange(0, 7 * DAY, MINUTE)
    local = minutes + np.repeat([offset.total_seconds() if offset else 0 for offset in offsets], 60)
    return minutes[(local - hours.start) % DAY < hours.length]
