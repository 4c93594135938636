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


def faded_share(gap: Any, fades: tuple[float, float], typical: float) -> Any:
    """The chance that an entry of a cache without a fixed lifetime is gone.

    None go before the first of `fades`, half by `typical`, and all by the second, evenly on a log scale.
    """
    knots = np.log([min(fades[0], typical / TIE), typical, max(fades[1], typical * TIE)])
    return np.interp(np.log(np.maximum(gap, 1e-3)), knots, [0, 0.5, 1])
