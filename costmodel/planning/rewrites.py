"""A shared entry whose lifetime runs from the write: once it has ended, the next request writes again."""

import functools

import numpy as np

from costmodel.lifetimes.expiry import Floats, reach
from costmodel.lifetimes.offers import Offer
from costmodel.lifetimes.renewal import from_the_write
from costmodel.planning.days import Day
from costmodel.planning.routes import Route
from costmodel.planning.tables import tabulated
from costmodel.units import DAY, HOUR, MONTH

_STEP = HOUR / 2
_DAYS = 15
"""How long the cycle is followed. The first day only settles it."""


def found_until_it_ends(route: Route, day: Day, offer: Offer, loads: Floats) -> Floats:
    """Chances by (turn, period, load)."""
    kept, later = offer.read_keeps, route.turns - 1
    alone = _writes_alone(route, offer.seconds, kept)
    times = np.arange(1 if day.is_even else DAY / _STEP) * _STEP + _STEP / 2
    rate = np.outer(day.rate(route.span + kept, times), loads) + 1e-300
    if kept:  # only a request that no read has come just before can find nothing
        wanted = rate * alone * np.exp(-rate * route.covered(kept))
    else:
        wanted = rate * tabulated(functools.partial(_waits_in_a_start, route, offer.seconds, alone), rate * MONTH)
    writes = _writes_a_second(np.maximum(wanted, 1e-30), offer.seconds - kept) / rate.mean(axis=0)
    # A quiet route's first turns write. What is left, and all of a busy route's, falls on any turn.
    first = np.minimum(np.maximum(writes / route.turns, writes * np.minimum(writes, 1) / alone), 1)
    rest = np.clip((writes - first) / max(later, 1e-9), 0, 1)
    return np.repeat(1 - np.array([first, rest, rest])[:, None], len(day.seconds), axis=1)


@functools.lru_cache(maxsize=256)
def _writes_alone(route: Route, seconds: float, kept: float) -> float:
    """By a conversation that shares the entry with no other."""
    later, after_read = route.turns - 1, reach(kept) / route.mean_gap * bool(kept)
    tally = from_the_write(route.traffic, reach(seconds) / route.mean_gap, 1.0, np.ceil(later), after_read)
    return 1 + float(np.interp(later % 1, [0, 1], tally(np.array([np.floor(later), np.ceil(later)]))[0]))


def _waits_in_a_start(route: Route, seconds: float, alone: float, loads: Floats) -> Floats:
    """The time between two conversations' starts, over the mean wait from an entry's end to the next request.

    Very long gaps split a conversation into runs. An entry ends either while some run is going on, and is soon
    written again, or while none is, and then waits for one to start. Time is made up of those waits and the lifetimes.
    """
    later, longest, rate = route.turns - 1, 2 * seconds, loads / MONTH
    too_long = 1 - float(route.traffic.within(reach(longest) / route.mean_gap))
    runs = 1 + later * too_long

    def within_runs(limits: Floats) -> Floats:
        capped = np.minimum(limits, longest)
        return np.asarray(route.traffic.mean_capped(capped / route.mean_gap) * route.mean_gap - capped * too_long)

    busy_for = later * float(within_runs(np.array(longest)))
    if busy_for < 1e-6 * seconds:
        return np.full_like(loads, runs)
    waits = np.geomspace(min(route.mean_gap, longest) * 1e-5, longest, 160)
    widths = np.gradient(np.log(waits)) * waits * np.r_[0.5, np.ones(len(waits) - 2), 0.5]
    own_is_later = np.clip((within_runs(waits + seconds) - within_runs(waits)) / within_runs(np.array(seconds)), 0, 1)
    # The life that an entry has left when a run ends follows from the writes of a conversation alone.
    own_wait, going_on = own_is_later @ widths, rate * busy_for
    left = np.clip((alone * (seconds + own_wait) - busy_for) / runs - own_wait, 0, seconds)
    if alone > runs + 1e-6:  # regular gaps leave a wait of their own, which those writes also show
        own_is_later *= max(runs * left + busy_for - alone * seconds, 0) / (alone - runs) / own_wait
    others = np.where(going_on > 1e-6, 1 / -np.expm1(-going_on) - 1 / going_on, 0.5)
    no_other = np.exp(-rate[:, None] * (runs * waits + np.outer(others, later * within_runs(waits))))
    soon = no_other @ (own_is_later * widths)
    # The logarithm of the share of time that waits for a run to start, beyond what a short wait would take.
    idle = np.log1p(-np.minimum(rate * runs * soon, 1 - 1e-12)) - going_on - np.log1p(rate * runs * left)
    wait = (soon + seconds * np.exp(idle)) / -np.expm1(idle)
    return np.asarray(1 / np.maximum(rate * wait, 1 / route.turns))


def _writes_a_second(wanted: Floats, seconds: float) -> Floats:
    """Requests that would write come at the rates `wanted`, by step of the day, but do not for `seconds` after one."""
    if len(wanted) == 1 or seconds < _STEP:
        return np.asarray((1 / (seconds + 1 / wanted)).mean(axis=0))
    whole, part = divmod(seconds / _STEP, 1)
    steps, delay = _DAYS * len(wanted), int(whole)
    if_free = -np.expm1(-wanted * _STEP)
    if_ending = 1 - if_free / (wanted * _STEP)
    free, writes = np.ones(wanted.shape[1]), np.zeros((delay + 1 + steps, wanted.shape[1]))
    for step in range(steps):
        ending = writes[step + 1] * (1 - part) + writes[step] * part if part else writes[step + 1]
        writes[delay + 1 + step] = now = free * if_free[step % len(wanted)] + ending * if_ending[step % len(wanted)]
        free += ending - now
    return np.asarray(writes[delay + 1 + len(wanted) :].mean(axis=0) / _STEP)
