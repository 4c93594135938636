"""Find a route's cheapest policy, at one volume or at many."""

from collections import defaultdict
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from costmodel.errors import InputError
from costmodel.lifetimes.expiry import Floats
from costmodel.planning.demand import Demand
from costmodel.planning.markets import Month, markets_for
from costmodel.planning.policies import Policy, policies_for
from costmodel.planning.routes import Route
from costmodel.scenario.pricing import priced, total_of

_WORTH = 1e-4
"""A less simple policy must save this share of the cost."""
_WORTH_SPLITTING = 2e-3


class Priced(NamedTuple):
    policy: Policy
    by_bin: Floats
    """Costs by (volume, bin)."""


class Choice(NamedTuple):
    """`best` and `costs` have an item for each volume."""

    best: list[Policy]
    costs: Floats
    tried: list[Priced]
    left_out: list[str]


def cost_of(demand: Demand, policy: Policy) -> Floats:
    cost: Floats = total_of(priced(demand.lines(policy), policy.market.terms.tariff)).cost
    return cost


def choose_policy(demand: Demand, route: Route, month: Month, ttl: str | None = None) -> Choice:
    """`route` may differ from the demand's in its model."""
    tried, left_out = [], []
    for market in markets_for(route, month):
        for policy in policies_for(route, market, ttl):
            try:
                tried.append(Priced(policy, cost_of(demand, policy)))
            except InputError as error:
                left_out.append(str(error))
    if not tried:
        raise InputError(left_out[0])
    totals = np.array([each.by_bin.sum(axis=1) for each in tried])
    picks = np.argmax(totals <= totals.min(axis=0) * (1 + _WORTH), axis=0)
    best, costs = [tried[pick].policy for pick in picks], totals[picks, np.arange(len(picks))]
    if route.ranked is not None and not ttl:
        _split(tried, route.ranked, np.cumsum(demand.bins.counts()), best, costs)
    return Choice(best, costs, tried, list(dict.fromkeys(left_out)))


def _split(tried: list[Priced], ranked: int, ranks: Floats, best: list[Policy], costs: Floats) -> None:
    """Improve `best` and `costs` wherever the most popular variants deserve more than the rest.

    Both parts must mark the layers before the ranked one alike, for then neither changes what the other finds.
    """
    alike: dict[object, list[Priced]] = defaultdict(list)
    for each in tried:
        head = tuple(offer and offer.name for offer in each.policy.marks[:ranked])
        alike[each.policy.market, each.policy.warm, head].append(each)
    to_beat = costs * (1 - _WORTH_SPLITTING)
    for group in alike.values():
        sums = np.cumsum([each.by_bin for each in group], axis=2)  # (policy, volume, cut)
        before, after = sums[..., :-1], sums[..., -1:] - sums[..., :-1]
        totals = before.min(axis=0) + after.min(axis=0)
        for volume in np.flatnonzero(totals.min(axis=1, initial=np.inf) < to_beat):
            cut = totals[volume].argmin()
            popular, rest = (group[part[:, volume, cut].argmin()].policy for part in (before, after))
            best[volume] = replace(popular, top=round(ranks[cut]), rest=rest.marks)
            costs[volume], to_beat[volume] = totals[volume, cut], totals[volume, cut] * (1 - _WORTH)
