"""When an entry is still there, and how many pings keep it there. Scalars or arrays, in seconds."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from costmodel.errors import InputError

Floats = NDArray[np.float64]
Fades = tuple[float, float] | None

PING_AT = 0.9
"""By default a ping goes out at this share of the TTL."""
TIE = 1 + 1e-12
"""A gap equal to the TTL still hits, whatever rounding did to it."""


def ping_interval(ttl: Any, every: Any = None) -> Any:
    if every is None:
        return PING_AT * ttl
    if np.any(every > ttl) or np.any(every <= 0):
        raise InputError("ping_every must be above 0s and within the TTL, or every ping would find the cache gone.")
    return every


def reach(ttl: Any, pings: Any = 0, every: Any = 0) -> Any:
    """The longest gap that still hits."""
    return (ttl + pings * every) * TIE


def pings_sent(gap: Any, limit: Any, every: Any) -> Any:
    """Pings go out until the next request starts. An endless gap takes them all."""
    return np.clip(np.ceil(gap / (every * TIE)) - 1, 0, limit)


def chance_gone(gap: Any, ttl: Any, fades: Fades = None) -> Any:
    """The chance that an entry has expired: a cliff at the TTL, unless the cache fades.

    Then none go before the first of `fades`, half by the TTL and all by the second, evenly on a log scale.
    """
    if fades is None:
        return (gap > reach(ttl)) * 1.0
    first, last = fade_span(ttl, fades)
    age = np.log(np.maximum(gap, 1e-3) / ttl)
    return (np.clip(1 + age / np.log(ttl / first), 0, 1) + np.clip(age / np.log(last / ttl), 0, 1)) / 2


def fade_span(ttl: Any, fades: Fades) -> tuple[Any, Any]:
    """The age up to which an entry is surely there, and the age past which it is surely gone."""
    return (ttl, ttl) if fades is None else (np.minimum(fades[0], ttl / TIE), np.maximum(fades[1], ttl * TIE))


def likely_lifetimes(ttl: Any, fades: Fades, count: int = 32) -> list[Any]:
    """Lifetimes of equal chance, whose cliffs average to `chance_gone`."""
    if fades is None:
        return [ttl]
    shares = (np.arange(count // 2) + 0.5) / (count // 2)
    return [ttl * (end / ttl) ** share for end in fade_span(ttl, fades) for share in shares]


def age_that_counts(since_write: Any, gap: Any, read_keeps: float) -> Any:
    """Under a lifetime that runs from the write, a recent read can still keep an entry."""
    return np.where(gap <= reach(read_keeps), gap, since_write) if read_keeps else since_write


def ages_since_write(gaps: Any, restarts: Any, ttl: float, read_keeps: float = 0) -> Any:
    """For a lifetime that reads do not renew: the age of the entry that each request looks for.

    `restarts` marks requests that write in any case, the first among them. An expiry writes too.
    """
    clock = np.cumsum(np.where(restarts, 2 * ttl, np.minimum(gaps, 2 * ttl)))
    writes, frontier = restarts.copy(), np.flatnonzero(restarts)
    unkept = np.r_[np.flatnonzero(restarts | (gaps > reach(read_keeps))), len(clock)]
    while frontier.size:
        frontier = unkept[np.searchsorted(unkept, np.searchsorted(clock, clock[frontier] + reach(ttl), "right"))]
        frontier = frontier[frontier < len(clock)]
        frontier = frontier[~writes[frontier]]
        writes[frontier] = True
    written = np.maximum.accumulate(np.where(writes, clock, 0))
    return age_that_counts(clock - np.r_[0, written[:-1]], gaps, read_keeps)
