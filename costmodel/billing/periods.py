"""Days and months in the user's time zone."""

import functools
from datetime import UTC, date, datetime, timedelta, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

import numpy as np

from costmodel.billing.table import Array, Labels, group_rows
from costmodel.errors import InputError, did_you_mean
from costmodel.units import DAY, HOUR

PERIODS = {"month": len("2026-09"), "day": len("2026-09-15"), "hour": len("2026-09-15T08")}
_QUARTER_HOUR = 900  # every zone's midnight falls on one


def time_zone(name: str, option: str = "tz") -> tzinfo:
    if name.upper() in ("UTC", "Z"):
        return UTC
    try:
        return datetime.strptime(name, "%z").tzinfo or UTC if name[:1] in "+-" else ZoneInfo(name)
    except (ValueError, ZoneInfoNotFoundError, OSError):
        hint = did_you_mean(name, available_timezones())
        raise InputError(f"{option}: {name!r} is not a time zone such as Asia/Shanghai or +08:00.{hint}") from None


def month_after(day: date) -> date:
    """Its first day."""
    return date(day.year + day.month // 12, day.month % 12 + 1, 1)


def period_labels(times: Array, period: str, zone: tzinfo) -> Labels:
    """The local day, month or hour of each time, and the empty label where there is none."""
    known = ~np.isnan(times)
    step = (HOUR if period == "hour" else DAY) if zone is UTC else _QUARTER_HOUR
    first = np.min(times, where=known, initial=np.inf) // step if known.any() else 0
    slots = np.where(known, times / step - (first - 1), 0).astype(np.int64)
    groups, rows = group_rows(slots)
    names = [_name((first + slot - 1) * step, zone)[: PERIODS[period]] if slot else "" for slot in slots[rows].tolist()]
    return Labels(groups, names).renamed(names)


def from_local(times: Array, zone: tzinfo) -> Array:
    """The moments at which a zone's clocks showed these times. An hour that came twice is taken as the first."""
    quarters, rows = np.unique(times // _QUARTER_HOUR, return_inverse=True)
    clocks = (datetime.fromtimestamp(quarter * _QUARTER_HOUR, UTC).replace(tzinfo=zone) for quarter in quarters)
    return np.array([clock.timestamp() for clock in clocks])[rows] + times % _QUARTER_HOUR


@functools.lru_cache(maxsize=2**17)
def _name(moment: float, zone: tzinfo) -> str:
    return datetime.fromtimestamp(moment, zone).isoformat()


def parse_period(text: str, name: str) -> tuple[str, str]:
    """The first and last day of `2026-09`, `2026-09-15` or `2026-09-01..2026-09-15`."""
    first, _, last = str(text).strip().partition("..")
    try:
        start, end = (date.fromisoformat(side if len(side) > 7 else f"{side}-01") for side in (first, last or first))
    except ValueError:
        raise InputError(f"{name}: write {text!r} like 2026-09, 2026-09-15 or 2026-09-01..2026-09-15.") from None
    if len(last or first) <= 7:
        end = next_month(end) - timedelta(1)
    if end < start:
        raise InputError(f"{name}: {text} ends before it starts.")
    return str(start), str(end)


def next_month(day: date) -> date:
    return date(day.year + day.month // 12, day.month % 12 + 1, 1)
