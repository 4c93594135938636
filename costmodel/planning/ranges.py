"""How far a route's cost moves with the numbers that were given as ranges."""

from dataclasses import replace
from typing import NamedTuple

from costmodel.lifetimes.offers import Offer
from costmodel.lifetimes.readable import least_cached
from costmodel.planning.choice import cost_of
from costmodel.planning.demand import Demand
from costmodel.planning.markets import Month, markets_for
from costmodel.planning.policies import Marks, Policy
from costmodel.planning.routes import Route, Uncertain


class Swing(NamedTuple):
    """The change in the month's cost with one input at each of its ends."""

    route: str
    input: str
    at_low: float
    at_high: float


class Spread(NamedTuple):
    """The changes in cost with every input at its cheapest value, and at its dearest."""

    down: float
    up: float
    swings: list[Swing]


def spread_of(route: Route, policy: Policy, month: Month) -> Spread:
    """The policy stays as it is, because it is deployed before the true numbers are known."""
    if not route.ranges:
        return Spread(0, 0, [])
    likely, swings, cheapest, dearest = _cost(route, policy, month), [], route, route
    totals = [0.0]
    for number in route.ranges:
        values = [number.low, number.high, *_around_the_minimum(route, number, policy)]
        changes = {value: _cost(route.varied(number, value), policy, month) - likely for value in values}
        swings.append(Swing(route.name, route.label(number), changes[number.low], changes[number.high]))
        totals += changes.values()
        if min(changes.values()) < 0:
            cheapest = cheapest.varied(number, min(changes, key=changes.__getitem__))
        if max(changes.values()) > 0:
            dearest = dearest.varied(number, max(changes, key=changes.__getitem__))
    totals += [_cost(each, policy, month) - likely for each in (cheapest, dearest)]
    return Spread(min(totals), max(totals), swings)


def _around_the_minimum(route: Route, number: Uncertain, policy: Policy) -> list[float]:
    """A prefix costs most just under the model's minimum, and least just at it."""
    if number.field != "tokens" or number.place is None:
        return []
    own, minimum = route.prefix[number.place].tokens, least_cached(policy.market.terms.min_prefix)
    edges = (minimum - (end - own) - short for end in route.ends[number.place :] for short in (0, 1))
    return [edge for edge in edges if number.low < edge < number.high]


def _cost(route: Route, policy: Policy, month: Month) -> float:
    market = next(market for market in markets_for(route, month) if market.mode == policy.market.mode)
    renewed = {offer.name: offer for offer in market.sold if route.auto_ttl}

    def fitted(marks: Marks) -> Marks:
        """A range can add a history or take it away. One that is new is cached as the last layer is."""
        return tuple(offer and renewed.get(offer.name, offer) for offer in (*marks, _after(marks))[: len(route.levels)])

    same = replace(policy, market=market, marks=fitted(policy.marks), rest=fitted(policy.rest) if policy.top else ())
    return float(cost_of(Demand(route), same).sum())


def _after(marks: Marks) -> Offer | None:
    return next((offer for offer in marks[-1:] if offer and not offer.rule.storage), None)
