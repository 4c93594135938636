"""Read and write the quantities that people type: tokens, durations, moments and money.

Inside the package a duration is seconds and a moment is seconds since 1970 in UTC.
"""

import math
import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from decimal import Decimal

from costmodel.errors import InputError

MINUTE, HOUR, DAY = 60.0, 3600.0, 86400.0
MONTH = 30 * DAY
MAX_SECONDS = 3650 * DAY

MomentLike = str | date | datetime | float

_SECONDS = {"ms": 0.001, "s": 1.0, "m": MINUTE, "min": MINUTE, "h": HOUR, "d": DAY}
_DURATION_PART = r"(\d+(?:\.\d+)?|\.\d+)\s*(ms|min|s|m|h|d)\s*"
_THOUSANDS = re.compile(r"[1-9]\d{0,2}(,\d{3})+")


def parse_number(value: str | float, name: str, low: float = 0, high: float = 1e12) -> float:
    """Read `20000`, `20,000`, `20k`, `1.5M` or `80%`, and keep it between `low` and `high`."""
    text = str(value).strip().lower()
    if _THOUSANDS.fullmatch(text):
        text = text.replace(",", "")
    scale = {"k": Decimal(1000), "m": Decimal(10**6), "%": Decimal("0.01")}.get(text[-1:])
    try:
        number = float(Decimal(text[:-1]) * scale if scale else Decimal(text))
    except (ArithmeticError, ValueError):
        raise InputError(f"{name}: {value!r} is not a number. Write it like 500, 0.8 or 20k.") from None
    if not low <= number <= high:
        if low >= -1 and high == 1:
            raise InputError(f"{name} must be between {low:g} and 1 ({low:.0%} and 100%), not {value}.")
        raise InputError(f"{name} must be between {low:,.10g} and {high:,.15g}, not {value}.")
    return number


def parse_count(value: str | float, name: str, low: float = 0, high: float = 1e12) -> int:
    """Like `parse_number`, for things that come whole."""
    number = parse_number(value, name, low, high)
    if number != int(number):
        raise InputError(f"{name} must be a whole number, not {value}.")
    return int(number)


def parse_duration(value: str | float, name: str) -> float:
    """Read `90s`, `4m30s` or `1h` as seconds. A bare number is seconds."""
    text = str(value).strip().lower()
    if len(text) < 40 and re.fullmatch(f"(?:{_DURATION_PART})+", text):
        seconds = sum(float(n) * _SECONDS[unit] for n, unit in re.findall(_DURATION_PART, text))
    else:
        try:
            seconds = float(text)
        except ValueError:
            raise InputError(f"{name}: {value!r} is not a duration. Write it like 90s, 4m30s or 1h.") from None
    if not 0 <= seconds <= MAX_SECONDS:
        raise InputError(f"{name} must be between 0s and 3650d, not {value}.")
    return seconds


def parse_moment(value: MomentLike | None, name: str, clock: time = time(23, 59, 59)) -> tuple[float, bool]:
    """A moment, and whether only a date was given. A date means `clock` on that UTC day; None is today."""
    if isinstance(value, int | float):
        return float(value), False
    if isinstance(value, str):
        text = value.strip()
        try:
            value = date.fromisoformat(text) if len(text) <= 10 else datetime.fromisoformat(text)
        except ValueError:
            raise InputError(f"{name}: {text!r} is not a date. Write 2026-08-27 or 2026-08-27T13:00+08:00.") from None
    if not isinstance(value, datetime):
        return datetime.combine(value or datetime.now(UTC).date(), clock, UTC).timestamp(), True
    if value.tzinfo is None:
        raise InputError(f"{name}: {value.isoformat()} has no time zone. Add one, such as Z or +08:00.")
    return value.timestamp(), False


def format_moment(moment: float, date_only: bool = False) -> str:
    if not math.isfinite(moment):
        return "unknown"
    short = date_only or moment % DAY == 0
    text = datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")
    return text[:10] if short else text.replace("+00:00", "Z")


def format_duration(seconds: float) -> str:
    """The spelling that `parse_duration` reads back: `4m30s`, `1h`."""
    if seconds < MINUTE:
        return f"{round(seconds, 3):g}s"
    parts, left = [], round(seconds)
    for unit in ("d", "h", "m", "s"):
        count, left = divmod(left, int(_SECONDS[unit]))
        if count:
            parts.append(f"{count}{unit}")
    return "".join(parts)


def format_rough_duration(seconds: float) -> str:
    """A duration to the precision that a sentence needs."""
    step = 0.001 if seconds < MINUTE else 1 if seconds < HOUR else MINUTE if seconds < DAY else HOUR
    return format_duration(round(seconds / step) * step)


class Figure(str):
    """An amount as text. It keeps its number, so that a table can give a whole column the same decimals."""

    number: float


def format_amount(amount: Decimal | float) -> Figure:
    """Cents for large amounts, and four significant digits for small ones."""
    number = float(amount) + 0.0
    places = 2 if number == 0 or abs(number) >= 1 else min(12, 3 - math.floor(math.log10(abs(number))))
    whole, fraction = f"{number:,.{places}f}".split(".")
    figure = Figure(f"{whole}.{fraction.rstrip('0').ljust(2, '0')}")
    figure.number = number
    return figure


def with_same_decimals(cells: Sequence[str]) -> list[str]:
    """As many as any amount needs, but no more than give the largest about five digits."""
    figures = [cell for cell in cells if isinstance(cell, Figure)]
    if not figures:
        return list(cells)
    largest = max(abs(figure.number) for figure in figures)
    most = 2 if largest >= 10 or not largest else 4 - math.floor(math.log10(largest))
    places = min(max(len(figure.partition(".")[2]) for figure in figures), most)

    def shown(number: float) -> str:
        is_too_small = 1e-12 < number < 0.5 * 10**-places
        return f"<{10**-places:.{places}f}" if is_too_small else f"{round(number, places) + 0.0:,.{places}f}"

    return [shown(cell.number) if isinstance(cell, Figure) else cell for cell in cells]


def format_money(amount: Decimal | float, currency: str) -> str:
    return f"{currency} {format_amount(amount)}"


def plural(count: float, noun: str) -> str:
    return f"{count:,.0f} {noun}{'' if count == 1 else 's'}"
