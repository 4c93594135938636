"""A route's cost at other volumes, and the volumes at which its best policy changes."""

from typing import NamedTuple

import numpy as np

from costmodel.lifetimes.expiry import Floats
from costmodel.planning.choice import choose_policy
from costmodel.planning.demand import Demand
from costmodel.planning.markets import Month
from costmodel.planning.policies import Policy
from costmodel.planning.routes import Route
from costmodel.scenario.pricing import Costs, total_of

MOST = 1e9
_VOLUMES = np.geomspace(1, MOST, 55)
_FINER = 16


class Crossing(NamedTuple):
    """From this many conversations a month, `policy` is the best."""

    conversations: float
    policy: str
    cost_each: float


class Curve(NamedTuple):
    """Costs are those of one conversation."""

    volumes: Floats
    best: Floats
    without_cache: float
    policies: dict[str, Floats]
    """Those that are the best at some volume, apart from any that split the variants."""
    crossings: list[Crossing]
    """The first is at one conversation."""
    pays_from: float | None


def volume_curve(route: Route, month: Month, ttl: str | None) -> Curve:
    demand = Demand(route, _VOLUMES)
    coarse = choose_policy(demand, route, month, ttl)
    states = _states(demand, coarse.best, coarse.costs)
    volumes, costs = _VOLUMES, coarse.costs
    if changes := [i for i in range(len(states) - 1) if states[i] != states[i + 1]]:
        # Look closer inside each step where something changed, twice over.
        for _ in range(2):
            inside = np.concatenate([np.geomspace(volumes[i], volumes[i + 1], _FINER + 1)[1:-1] for i in changes])
            finer = choose_policy(closer := Demand(route, inside), route, month, ttl)
            order = np.argsort(np.r_[volumes, inside])
            merged = states + _states(closer, finer.best, finer.costs)
            volumes, costs, states = (
                np.r_[volumes, inside][order],
                np.r_[costs, finer.costs][order],
                [merged[i] for i in order],
            )
            changes = [i for i in range(len(states) - 1) if states[i] != states[i + 1]]
    starts = [0, *(i + 1 for i in changes if states[i][0] != states[i + 1][0])]
    # A policy that wins over a sliver of volumes is a tie, and not worth naming.
    starts = [
        i for i, after in zip(starts, [*volumes[starts[1:]], np.inf], strict=True) if after > 1.03 * volumes[i] or not i
    ]
    starts = [i for n, i in enumerate(starts) if not n or states[i][0] != states[starts[n - 1]][0]]
    crossings = [Crossing(_rounded(volumes[i]), states[i][0], costs[i] / volumes[i]) for i in starts]
    winners = {words for words, _ in states}
    curves = {each.policy.words(route): each.by_bin.sum(axis=1) / _VOLUMES for each in coarse.tried}
    return Curve(
        _VOLUMES,
        coarse.costs / _VOLUMES,
        float(without_cache(demand, coarse.best[-1])[0]),
        {words: curve for words, curve in curves.items() if words in winners},
        crossings,
        next((_rounded(volume) for volume, (_, pays) in zip(volumes, states, strict=True) if pays), None),
    )


def _states(demand: Demand, best: list[Policy], costs: Floats) -> list[tuple[str, bool]]:
    """Each volume's best policy in words, and whether caching saves anything there."""
    plain = {policy.market: policy for policy in best}
    without = {market: without_cache(demand, policy) for market, policy in plain.items()}
    return [
        (policy.words(demand.route, counted=False), bool(Costs(costs[i], without[policy.market][i]).pays))
        for i, policy in enumerate(best)
    ]


def without_cache(demand: Demand, policy: Policy) -> Floats:
    return np.asarray(total_of(demand.lines(Policy(policy.market, (None,) * len(policy.marks)))).cost.sum(axis=1))


def _rounded(volume: float) -> float:
    return float(np.ceil(float(f"{volume:.3g}")))
