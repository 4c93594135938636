"""Expected misses among the requests that follow a write.

Each function here returns a tally: given n, it gives the expected number of misses among the next n
requests, and the sum of their positions (1 to n), which prices a growing prompt.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from costmodel.errors import InputError
from costmodel.lifetimes.arrivals import Arrivals

Tally = Callable[[Any], tuple[Any, Any]]

_HORIZON = 2**15
"""Past this many requests, misses come at their long-run rate."""
_MOST_SOLVED = 50_000_000
"""Requests solved one by one, over all the cases of a sweep. They take 16 bytes each."""
_STEADY = 2**13
"""With this many gaps to a lifetime, their sum hardly varies, so they count as fixed."""


def steady(miss: Any, first_miss: Any = None) -> Tally:
    """Every request misses with the same chance, except perhaps the first."""

    def tally(n: Any) -> tuple[Any, Any]:
        extra = 0 if first_miss is None else (first_miss - miss) * (n >= 1)
        return miss * n + extra, miss * (n * (n + 1) / 2) + extra

    return tally


def from_the_write(arrivals: Arrivals, gaps_to_expiry: Any, routed: Any, most: float, kept: Any = 0.0) -> Tally:
    """A lifetime that a read does not renew: each miss writes, and so restarts the clock.

    With S(k) the chance that k requests in a row hit, the misses solve the renewal equation, whose
    generating function is 1 / ((1 - z) S(z)). Past its lifetime, an entry lasts until a gap is over `kept` means.
    """
    limits, routed, kept = np.broadcast_arrays(np.minimum(gaps_to_expiry, 1e15), routed, np.minimum(kept, 1e15))
    outlives, goes_on = _kept_by_reads(arrivals, kept)
    period = np.floor(limits) + 1 + np.round(outlives / np.maximum(1 - goes_on, 1e-30))
    periodic = (routed == 1) & ((limits > _STEADY) | (arrivals.kind == "fixed"))
    cases, case_of = np.unique(
        np.c_[limits[~periodic], routed[~periodic], kept[~periodic]], axis=0, return_inverse=True
    )
    # The pattern of the first write fades after about the square of the requests in a lifetime.
    settled = 2 ** np.ceil(np.log2(np.clip(2 * cases[:, 0] ** 2, 1024, _HORIZON)))
    horizons = np.minimum(settled, max(most, 1)).astype(int)
    starts = np.r_[0, np.cumsum(horizons + 1)]
    if starts[-1] > _MOST_SOLVED:
        raise InputError(
            "For a lifetime that does not renew, sweep fewer gaps, TTLs and hit rates together, or fewer reads."
        )
    counts, positions, rates = np.zeros(starts[-1] + 1), np.zeros(starts[-1] + 1), np.zeros(len(cases) + 1)
    for horizon in np.unique(horizons):
        alike = np.flatnonzero(horizons == horizon)
        for rows in np.array_split(alike, len(alike) * horizon // 2**20 + 1):
            misses, rates[rows] = _solve(arrivals, cases[rows, 0], cases[rows, 1], cases[rows, 2], horizon)
            slots = starts[rows, None] + np.arange(horizon + 1)
            counts[slots] = misses.cumsum(axis=1)
            positions[slots] = (misses * np.arange(horizon + 1)).cumsum(axis=1)
    case = np.full(limits.shape, len(cases))
    case[~periodic] = case_of
    horizon_of = np.r_[horizons, 0][case]

    def tally(n: Any) -> tuple[Any, Any]:
        solved = np.minimum(n, horizon_of)
        slot = starts[case] + solved.astype(int)
        later = rates[case] * (n - solved)
        whole = np.floor(n / period)
        return (
            np.where(periodic, whole, counts[slot] + later),
            np.where(periodic, period * whole * (whole + 1) / 2, positions[slot] + later * (n + solved + 1) / 2),
        )

    return tally


def _kept_by_reads(arrivals: Arrivals, kept: Any) -> tuple[Any, Any]:
    """The chance that the gap in which the lifetime ends is short enough, and that each gap after it is.

    A lifetime is likelier to end in a long gap, in proportion to its length.
    """
    short = arrivals.within(kept) * (kept > 0)
    return np.clip(arrivals.mean_capped(kept) - kept * (1 - short), 0, 1), short


def _solve(arrivals: Arrivals, limits: Any, routed: Any, kept: Any, horizon: int) -> tuple[Any, Any]:
    """The chance that each request up to the horizon misses, and the long-run rate."""
    steps = np.arange(horizon + 1)
    in_time, found = arrivals.sums_within(limits, horizon), routed[:, None] ** steps
    survival = in_time * found
    size = 2 ** int(np.ceil(np.log2(4 * (horizon + 1))))
    damping = np.exp(-28.0 * steps / size)  # what wraps around is scaled by e^-28
    outlives, goes_on = _kept_by_reads(arrivals, kept)
    first_late = -np.diff(in_time, axis=1, prepend=1) * found * outlives[:, None]
    shift = np.exp((-28.0 - 2j * np.pi * np.arange(size // 2 + 1)) / size)
    late = np.fft.irfft(np.fft.rfft(first_late * damping, size) / (1 - (goes_on * routed)[:, None] * shift), size)
    changes = np.diff(survival + late[:, : horizon + 1] / damping, axis=1, prepend=0) * damping
    misses = np.fft.irfft(1 / np.fft.rfft(changes, size), size)[:, : horizon + 1] / damping
    misses = np.clip(misses, 0, 1).round(11)
    misses[:, 0] = 0
    beyond = np.maximum(limits - horizon, 0)
    tail = survival[:, -1] * routed * (1 - routed**beyond) / np.maximum(1 - routed, 1e-300)
    ending = first_late.sum(axis=1) + survival[:, -1] * routed**beyond * outlives
    return misses, 1 / (survival.sum(axis=1) + tail + ending / np.maximum(1 - goes_on * routed, 1e-30))
