"""Fit one route's numbers to one kind of recorded conversation.

The fit keeps three means: the prompt, what no lifetime can save, and what a replay loses under each lifetime.
"""

from typing import NamedTuple

import numpy as np

from costmodel.lifetimes.arrivals import Arrivals
from costmodel.lifetimes.expiry import Floats
from costmodel.lifetimes.offers import Offer
from costmodel.planning.workloads import MAX_VARIANTS
from costmodel.replay.calls import Calls
from costmodel.units import DAY, format_duration

_SPREADS, _MEDIANS = np.arange(0.3, 4.01, 0.1), np.geomspace(0.01, 7 * DAY, 400)
_CROWDINGS = np.r_[1 / np.unique(np.geomspace(1, 1e6, 100).round()), np.geomspace(1, 1e6, 200)]


class Kind(NamedTuple):
    calls: Calls
    opens: np.typing.NDArray[np.bool_]
    """The calls that start a conversation."""
    reads: list[tuple[Offer, Floats]]
    """What a replay reads under each lifetime."""
    automatic: bool


class Gaps(NamedTuple):
    mean: float
    spread: float


def fitted_fields(kind: Kind, rate: float) -> dict[str, object]:
    """`rate` is the conversations a second that a typical one starts among."""
    calls, opens = kind.calls, kind.opens
    count, later = int(opens.sum()), calls.take(~opens)
    turns, mean_held = len(opens) / count, float(calls.held.mean())
    shared = np.minimum(np.max([read[opens] for _, read in kind.reads], axis=0), calls.held[opens])
    reused = np.where(later.hit & (not kind.automatic), np.minimum(later.read, later.held), later.reusable)
    fresh = min(float((calls.held[opens] - shared).sum() + (later.held - reused).sum()) / count, 2 * mean_held)
    # own + added = fresh, and common + own + added / 2 = the mean prompt.
    added = float(np.clip(2 * (fresh + shared.mean() - mean_held), max(2 * (fresh - mean_held), 0), fresh))
    added *= turns > 1
    own, growth = fresh - added, added / max(turns - 1, 1e-9)
    common = max(mean_held - own - added / 2, 0)
    # An automatic cache also misses for no reason that a log shows.
    sure = (later.gone == 0) & (reused > 0) & kind.automatic
    hit_rate = (
        max(round(float(np.minimum(later.read, reused)[sure].sum() / reused[sure].sum()), 4), 1e-4) if sure.any() else 1
    )

    offers = [offer for offer, _ in kind.reads]
    cold = np.array([np.maximum(shared - read[opens] / hit_rate, 0).sum() for _, read in kind.reads]) / max(
        common * count, 1
    )
    fields: dict[str, object] = {}
    covered = np.array([offer.seconds for offer in offers])
    if turns > 1:
        at_stake = (own + growth * max(turns - 2, 0) / 2 + common * np.minimum(cold, 1)) * len(reused)
        lost = np.array([reused.sum() - np.minimum(read[~opens], reused).sum() / hit_rate for _, read in kind.reads])
        gaps = _lognormal(later.gap, offers, np.clip(lost / np.maximum(at_stake, 1), 0, 1))
        fields = {
            "turns": round(turns, 3),
            "gap": format_duration(gaps.mean),
            "arrivals": "lognormal",
            "spread": gaps.spread,
        }
        covered = covered + (turns - 1) * gaps.mean * Arrivals("lognormal", gaps.spread).mean_capped(
            covered / gaps.mean
        )
    errors = ((np.exp(-np.outer(_CROWDINGS, rate * covered)) - cold) ** 2).sum(axis=1)
    crowding = float(_CROWDINGS[np.argmin(errors + 1e-6 * np.log(_CROWDINGS) ** 2)])
    layers = [{"name": "shared", "tokens": round(common), "variants": round(max(1 / crowding, 1))}]
    layers += [{"name": "own", "tokens": round(own), "variants": MAX_VARIANTS}]
    fields |= {"prefix": [layer for layer in layers if layer["tokens"]], "growth": round(growth)}
    fields |= {"tail": round(float((calls.prompt - calls.held).mean()))}
    rare = {"crowding": max(float(f"{crowding:.3g}"), 1), "hit_rate": hit_rate}
    return fields | {name: value for name, value in rare.items() if value != 1}


def _lognormal(gaps: Floats, offers: list[Offer], lost: Floats) -> Gaps:
    """The gaps that miss these shares under these lifetimes. Among equal fits, the nearest to the real median wins."""
    typical, errors = max(float(np.median(gaps)), _MEDIANS[0]), []
    for spread in _SPREADS:
        means, arrivals = _MEDIANS * np.exp(spread**2 / 2), Arrivals("lognormal", spread)
        misses = 1 - np.array([arrivals.alive(offer.seconds, offer.rule.fades, means) for offer in offers]).T
        # A miss costs about ten reads, and a lifetime that is sold matters more than one that is not.
        weights = [0.1 if i and offer.sold_as == offers[0].sold_as else 1 for i, offer in enumerate(offers)]
        error = ((misses - lost) / (0.1 + lost)) ** 2 @ weights + 1e-5 * np.log(_MEDIANS / typical) ** 2
        errors.append(np.where(means < 365 * DAY, error, np.inf))
    best, median = np.unravel_index(np.argmin(errors), (len(_SPREADS), len(_MEDIANS)))
    return Gaps(max(float(_MEDIANS[median] * np.exp(_SPREADS[best] ** 2 / 2)), 0.01), round(float(_SPREADS[best]), 2))
