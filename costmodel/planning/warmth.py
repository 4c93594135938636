"""The chance that a request finds a shared entry, in closed form. docs/planning.md derives each formula.

A `load` is the conversations a month that use one entry. Chances have the axes (turn, period, load), where a turn
is the first, the second or any later one.
"""

from enum import Enum

import numpy as np

from costmodel.lifetimes.expiry import Floats, likely_lifetimes
from costmodel.lifetimes.offers import Offer
from costmodel.planning.days import Day
from costmodel.planning.rewrites import found_until_it_ends
from costmodel.planning.routes import Route


class Sightings(Enum):
    """What it takes for a prefix to be stored."""

    ONE = "one request"
    TWO_REQUESTS = "two requests"
    TWO_CONVERSATIONS = "two conversations"


def own_hit(route: Route, seconds: float, offer: Offer | None = None) -> float:
    """The chance that a conversation's next turn comes while its own entry lives."""
    return float(route.traffic.alive(seconds, offer.rule.fades if offer else None, route.mean_gap))


def found(route: Route, day: Day, offer: Offer, needs: Sightings, loads: Floats) -> Floats:
    loads = loads * route.crowding
    if not offer.rule.renews:
        return found_until_it_ends(route, day, offer, loads)
    lifetimes = likely_lifetimes(offer.seconds, offer.rule.fades, 16)
    weights = np.array([day.weights(), *[day.weights(route.span)] * 2])
    weights /= np.maximum(weights.sum(axis=2, keepdims=True), 1e-300)
    chances: Floats = sum(weights @ _renewing(route, day, each, needs, loads) for each in lifetimes) / len(lifetimes)  # type: ignore[assignment]
    # A few lifetimes are too coarse for gaps that are all alike, and a conversation's own chance is known exactly.
    coarse = np.mean([own_hit(route, each) for each in lifetimes])
    chances[1:] += (own_hit(route, offer.seconds, offer) - coarse) * (1 - chances[0])
    return chances


def pings(route: Route, day: Day, offer: Offer, loads: Floats) -> Floats:
    """How many pings in each period keep one entry alive, if one goes out whenever it has been idle for long."""
    every = float(offer.ping_interval())
    rate = np.outer(day.rate(route.span + every), loads * route.crowding) + 1e-300
    idle = np.exp(-rate * route.covered(every))
    pauses = (route.turns - 1) * (1 - own_hit(route, every))
    while_busy = idle * (rate / -np.expm1(-rate * every) + rate * pauses)
    counts: Floats = day.seconds @ (while_busy / route.crowding + (1 - 1 / route.crowding) / every)
    return counts


def _renewing(route: Route, day: Day, seconds: float, needs: Sightings, loads: Floats) -> Floats:
    """By (turn, point of the day, load). The conversations that cover a moment are an M/G/infinity queue."""
    rate, own = np.outer(day.rate(route.span + seconds), loads), own_hit(route, seconds)
    shared = -np.expm1(-rate * route.covered(seconds))
    later = own + (1 - own) * shared
    if needs is Sightings.ONE:
        return np.array([shared, later, later])
    meanwhile, afterwards = (-np.expm1(-rate * wait) for wait in (route.pause(seconds), seconds))
    if needs is Sightings.TWO_CONVERSATIONS:
        stored = shared * shared
    else:  # less the time in which only one request has been seen, which found nothing
        ending = min(route.turns - 1, 1) * (1 - own) + max(2 - route.turns, 0)
        going_on = 1 + (route.turns - 1) * (1 - own) - ending
        stored = np.maximum(shared - (1 - shared) * (going_on * meanwhile + ending * afterwards), 0)
    turns = (own * (before + (1 - before) * meanwhile) + (1 - own) * stored for before in (shared, later))
    return np.array([stored, *turns])
