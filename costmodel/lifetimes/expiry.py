"""When an entry is still there, and how many pings keep it there. Scalars or arrays, in seconds."""

from typing import Any

import numpy as np

from costmodel.errors import InputError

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


def expiry_after_read(expiry: float, now: float, ttl: float, renews: bool) -> float:
    return max(expiry, now + reach(ttl)) if renews else expiry


def chance_gone(gap: Any, ttl: Any, fades: tuple[float, float] | None = None) -> Any:
    """The chance that an entry has expired: a cliff at the TTL, unless the cache fades.

    Then none go before the first of `fades`, half by the TTL and all by the second, evenly on a log scale.
    """
    if fades is None:
        return (gap > reach(ttl)) * 1.0
    knots = np.log([min(fades[0], ttl / TIE), ttl, max(fades[1], ttl * TIE)])
    return np.interp(np.log(np.maximum(gap, 1e-3)), knots, [0, 0.5, 1])


def ages_since_write(gaps: Any, restarts: Any, ttl: float) -> Any:
    """For a lifetime that reads do not renew: the age of the entry that each request looks for.

    `restarts` marks requests that write in any case, the first among them. An expiry writes too.
    """
    clock = np.cumsum(np.where(restarts, 2 * ttl, np.minimum(gaps, 2 * ttl)))
    writes, frontier = restarts.copy(), np.flatnonzero(restarts)
    while frontier.size:
        frontier = np.searchsorted(clock, clock[frontier] + reach(ttl), "right")
        frontier = frontier[frontier < len(clock)]
        frontier = frontier[~writes[frontier]]
        writes[frontier] = True
    written = np.maximum.accumulate(np.where(writes, clock, 0))
    return clock - np.r_[0, written[:-1]]
