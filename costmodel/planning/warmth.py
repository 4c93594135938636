"""The chance that a request finds a shared entry, in closed form. docs/planning.md derives each formula.

A `load` is the conversations a month that use one entry. Chances have the axes (turn, period, load), where a turn
is the first, the second or any later one.
"""

from collections.abc import Callable
from enum import Enum

import numpy as np

from costmodel.lifetimes.expiry import Floats, likely_lifetimes, reach
from costmodel.lifetimes.offers import Offer
from costmodel.lifetimes.renewal import from_the_write
from costmodel.planning.days import Day
from costmodel.planning.routes import Route
from costmodel.units import DAY, HOUR

_STEP = HOUR / 2
_DAYS = 15
"""How long a lifetime that runs from the write is followed. The first day only settles it."""
_GRID = 0.08
"""Many loads are read off a table with this step in their logarithm."""


class Sightings(Enum):
    """What it takes for a prefix to be stored."""

    ONE = "one request"
    TWO_REQUESTS = "two requests"
    TWO_CONVERSATIONS = "two conversations"


def tabulated(function: Callable[[Floats], Floats], loads: Floats) -> Floats:
    """A smooth function of the load, whose cost does not grow with the number of loads."""
    logs = np.log(np.clip(loads, 1e-9, None)).ravel()
    grid = np.arange(logs.min(), logs.max() + 2 * _GRID, _GRID)
    if len(logs) <= max(len(grid), 8):
        values = function(np.exp(logs))
    else:
        table, (part, whole) = function(np.exp(grid)), np.modf((logs - grid[0]) / _GRID)
        values = table[..., whole.astype(int)] * (1 - part) + table[..., whole.astype(int) + 1] * part
    return values.reshape(*values.shape[:-1], *loads.shape)


def own_hit(route: Route, seconds: float, offer: Offer | None = None) -> float:
    """The chance that a conversation's next turn comes while its own entry lives."""
    return float(route.traffic.alive(seconds, offer.rule.fades if offer else None, route.mean_gap))


def found(route: Route, day: Day, offer: Offer, needs: Sightings, loads: Floats) -> Floats:
    loads = loads * route.crowding
    if not offer.rule.renews:
        return _until_it_ends(route, day, offer, loads)
    lifetimes = likely_lifetimes(offer.seconds, offer.rule.fades, 16)
    weights = np.array([day.weights(), *[day.weights(_span(route))] * 2])
    weights /= np.maximum(weights.sum(axis=2, keepdims=True), 1e-300)
    chances: Floats = sum(weights @ _renewing(route, day, each, needs, loads) for each in lifetimes) / len(lifetimes)  # type: ignore[assignment]
    return chances


def pings(route: Route, day: Day, offer: Offer, loads: Floats) -> Floats:
    """How many pings in each period keep one entry alive, if one goes out whenever it has been idle for long."""
    every = float(offer.ping_interval())
    rate = np.outer(day.rate(_span(route) + every), loads * route.crowding) + 1e-300
    idle = np.exp(-rate * _covered(route, every))
    pauses = (route.turns - 1) * (1 - own_hit(route, every))
    while_busy = idle * (rate / -np.expm1(-rate * every) + rate * pauses)
    counts: Floats = day.seconds @ (while_busy / route.crowding + (1 - 1 / route.crowding) / every)
    return counts


def _span(route: Route) -> float:
    return (route.turns - 1) * route.gap


def _pause(route: Route, seconds: float) -> float:
    return float(route.traffic.mean_capped(seconds / route.mean_gap)) * route.gap


def _covered(route: Route, seconds: float) -> float:
    """How long one conversation keeps an entry alive."""
    return (route.turns - 1) * _pause(route, seconds) + seconds


def _renewing(route: Route, day: Day, seconds: float, needs: Sightings, loads: Floats) -> Floats:
    """By (turn, point of the day, load). The conversations that cover a moment are an M/G/infinity queue."""
    rate, own = np.outer(day.rate(_span(route) + seconds), loads), own_hit(route, seconds)
    shared = -np.expm1(-rate * _covered(route, seconds))
    later = own + (1 - own) * shared
    if needs is Sightings.ONE:
        return np.array([shared, later, later])
    meanwhile, afterwards = (-np.expm1(-rate * wait) for wait in (_pause(route, seconds), seconds))
    if needs is Sightings.TWO_CONVERSATIONS:
        stored = shared * shared
    else:  # less the time in which only one request has been seen, which found nothing
        ending = min(route.turns - 1, 1) * (1 - own) + max(2 - route.turns, 0)
        going_on = 1 + (route.turns - 1) * (1 - own) - ending
        stored = np.maximum(shared - (1 - shared) * (going_on * meanwhile + ending * afterwards), 0)
    turns = (own * (before + (1 - before) * meanwhile) + (1 - own) * stored for before in (shared, later))
    return np.array([stored, *turns])


def _until_it_ends(route: Route, day: Day, offer: Offer, loads: Floats) -> Floats:
    """A lifetime that runs from the write: once it has ended, the next request that finds nothing writes again."""
    kept, later = offer.read_keeps, route.turns - 1
    lifetime, after_read = reach(offer.seconds) / route.mean_gap, reach(kept) / route.mean_gap * bool(kept)
    tally = from_the_write(route.traffic, np.array(lifetime), np.array(1.0), np.ceil(later), after_read)
    alone = 1 + float(np.interp(later % 1, [0, 1], tally(np.array([np.floor(later), np.ceil(later)]))[0]))
    times = np.arange(1 if day.is_even else DAY / _STEP) * _STEP + _STEP / 2
    rate = np.outer(day.rate(_span(route) + kept, times), loads) + 1e-300
    if kept:
        finding_nothing = rate * alone * np.exp(-rate * _covered(route, kept))
    else:  # the wait for any request: soon if a conversation is going on, and otherwise for a new one
        quiet = np.exp(-rate * route.turns * route.gap)
        finding_nothing = rate / ((1 - quiet) / route.turns + quiet / alone)
    writes = _writes_a_second(np.maximum(finding_nothing, 1e-30), offer.seconds - kept) / rate.mean(axis=0)
    # A quiet route's first turns write. What is left, and all of a busy route's, falls on any turn.
    first = np.minimum(np.maximum(writes / route.turns, writes * np.minimum(writes, 1) / alone), 1)
    rest = np.clip((writes - first) / max(later, 1e-9), 0, 1)
    return np.repeat(1 - np.array([first, rest, rest])[:, None], len(day.seconds), axis=1)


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
