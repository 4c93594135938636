"""A described workload, and how typed values become one."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from costmodel.catalog.tariff import Pricing, Tariff, open_tariff
from costmodel.errors import InputError, did_you_mean
from costmodel.lifetimes.arrivals import KINDS, Arrivals
from costmodel.scenario.hours import Hours, parse_hours
from costmodel.units import parse_count, parse_duration, parse_number

MAX_TOKENS, MAX_READS, MAX_PINGS = 10**8, 10**9, 10**4

Count = int | str
Duration = float | str


class Workload(Pricing, total=False):
    """The keyword arguments that describe requests, beyond their size and number. None means the default."""

    ttl: Duration | None
    gap: Duration | None
    arrivals: str | None
    spread: float | str | None
    gaps: ArrayLike | None
    hit_rate: float | str | None
    output: Count | None
    growth: Count | None
    parallel: Count | None
    keep_alive: Count | None
    ping_every: Duration | None
    ping_tail: Count | None
    ping_output: Count | None
    after_tail: bool
    simple: bool
    auto_ttl: Duration | None
    min_prefix: Count | None
    modifiers: str | Sequence[str] | None
    hours: str | None
    hypothetical: bool


class WithTail(Workload, total=False):
    tail: Count | None


@dataclass(frozen=True, eq=False)
class Scenario:
    """Token counts and seconds. In a sweep the numeric fields hold arrays. See docs/model.md."""

    model: str
    prefix: Any
    tail: Any = 0
    reads: Any = 1
    ttl: Any = None
    gap: Any = None
    arrivals: str = "poisson"
    spread: float = 1.5
    gaps: Any = None
    hit_rate: Any = 1.0
    output: Any = 0
    growth: Any = 0
    parallel: Any = 1
    keep_alive: Any = 0
    ping_every: Any = None
    ping_tail: Any = 0
    ping_output: Any = 0
    after_tail: bool = False
    simple: bool = False
    auto_ttl: float | None = None
    min_prefix: int | None = None
    modifiers: tuple[str, ...] = ()
    hours: Hours | None = None
    hypothetical: bool = False
    seeks_pings: bool = True
    """Whether a comparison may choose a ping limit. It may not if one was given, even zero."""

    @functools.cached_property
    def traffic(self) -> Arrivals:
        if self.gaps is None:
            return Arrivals(self.arrivals, self.spread)
        return Arrivals("recorded", recorded=np.sort(self.gaps) / (self.gaps.mean() or 1))


def _arrivals(value: str, name: str) -> str:
    if (kind := str(value).strip().lower()) not in KINDS:
        raise InputError(f"{name} must be one of {', '.join(KINDS)}, not {value!r}.")
    return kind


def _gaps(values: Any, name: str) -> Any:
    gaps = np.asarray(values)
    if gaps.dtype.kind == "m":
        gaps = gaps / np.timedelta64(1, "s")
    if gaps.dtype.kind not in "iuf" or gaps.ndim != 1 or not len(gaps) or not np.all(np.isfinite(gaps) & (gaps >= 0)):
        raise InputError(f"{name} must be a list of seconds, none of them negative or missing.")
    return gaps.astype(float)


def _lifetime(value: str | float, name: str) -> float:
    if not (seconds := parse_duration(value, name)):
        raise InputError(f"{name} must be longer than 0s.")
    return seconds


def _modifiers(value: Any, _name: str) -> tuple[str, ...]:
    names = value.split(",") if isinstance(value, str) else value
    return tuple(name.strip().lower() for name in names if name.strip())


_TOKENS = functools.partial(parse_count, high=MAX_TOKENS)
NUMERIC: dict[str, Callable[[Any, str], float]] = {
    **dict.fromkeys(("prefix", "tail", "output", "growth", "ping_tail", "ping_output"), _TOKENS),
    "reads": functools.partial(parse_count, high=MAX_READS),
    "parallel": functools.partial(parse_count, low=1, high=MAX_READS),
    "keep_alive": functools.partial(parse_count, high=MAX_PINGS),
    "hit_rate": functools.partial(parse_number, high=1),
    "gap": parse_duration,
    "ping_every": parse_duration,
}
"""The inputs that a sweep takes as arrays."""
PARSERS: dict[str, Callable[[Any, str], Any]] = NUMERIC | {
    "arrivals": _arrivals,
    "spread": functools.partial(parse_number, low=0.01, high=5),
    "gaps": _gaps,
    "auto_ttl": _lifetime,
    "min_prefix": _TOKENS,
    "modifiers": _modifiers,
    "hours": parse_hours,
}
_NAMES = [field.name for field in fields(Scenario) if field.name != "seeks_pings"]


def describe(inputs: Mapping[str, Any]) -> tuple[Scenario, Tariff]:
    """Check and parse a caller's keywords. None means the default."""
    given = {name: value for name, value in inputs.items() if value is not None}
    tariff = open_tariff(**{name: given.pop(name) for name in Pricing.__annotations__ if name in given})
    for name in given.keys() - _NAMES:
        raise InputError(f"A scenario has no input named {name!r}.{did_you_mean(name, _NAMES)}")
    for name in {"model", "prefix"} - given.keys():
        raise InputError(f"A scenario needs a {name}.")
    parsed = {name: PARSERS[name](value, name) if name in PARSERS else value for name, value in given.items()}
    if "gaps" in parsed:
        parsed.setdefault("gap", float(parsed["gaps"].mean()))
    return Scenario(**parsed, seeks_pings="keep_alive" not in parsed), tariff
