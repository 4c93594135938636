"""Which moments fall in a provider's peak hours."""

from collections.abc import Sequence
from datetime import date

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray

from costmodel.catalog.schema import PeakHours
from costmodel.catalog.values import ALWAYS, NEVER
from costmodel.units import DAY, HOUR

SLOT = 1800.0
_SLOTS_A_DAY = int(DAY / SLOT)


def is_peak(calendars: Sequence[PeakHours], moments: NDArray[np.float64]) -> NDArray[np.bool_]:
    """A moment that no calendar covers is at the list price, so it counts as peak."""
    peak = np.ones(moments.shape, bool)
    for calendar in calendars:
        covered = (moments >= calendar.start) & (moments < calendar.until)
        peak[covered] = _in_hours(calendar, moments[covered])
    return peak


def as_at(calendars: Sequence[PeakHours], moment: float) -> list[PeakHours]:
    """The calendar in force at a moment, if there is one, made to cover all time."""
    current = [calendar for calendar in calendars if calendar.covers(moment)][-1:]
    return [replace(calendar, start=ALWAYS, until=NEVER) for calendar in current]


def _in_hours(calendar: PeakHours, moments: NDArray[np.float64]) -> NDArray[np.bool_]:
    slots = np.floor((moments + calendar.utc_offset_hours * HOUR) / SLOT).astype(np.int64)
    day, slot = np.divmod(slots, _SLOTS_A_DAY)
    in_hours = np.zeros(_SLOTS_A_DAY, bool)
    for hours in calendar.hours:
        first, last = (int(clock[:2]) * 2 + int(clock[3:]) // 30 for clock in hours.split("-"))
        in_hours[np.arange(first, last if last > first else last + _SLOTS_A_DAY) % _SLOTS_A_DAY] = True
    holidays = [(holiday - date(1970, 1, 1)).days for holiday in calendar.holidays]
    weekday = (day + 3) % 7 < 5  # 1970-01-01 was a Thursday
    return in_hours[slot] & (weekday | calendar.weekends) & ~np.isin(day, holidays)
