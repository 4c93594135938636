"""A scenario over a grid of inputs."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from costmodel.catalog.tariff import Pricing, Tariff
from costmodel.errors import InputError
from costmodel.lifetimes.offers import AUTO, NONE, Offer, choose
from costmodel.scenario.inputs import NUMERIC, Scenario, describe
from costmodel.scenario.pricing import costs_of
from costmodel.scenario.terms import Terms, terms_for
from costmodel.units import parse_duration

if TYPE_CHECKING:
    import pandas as pd

MAX_CELLS = 10_000_000
"""With every input swept, this many cells fit in 3 GiB."""
_NEVER_SWEPT = ("gaps", "modifiers", "prices")


class Swept(Pricing, total=False):
    """A scenario's inputs, each as one value or as a list or array of them."""

    model: ArrayLike
    prefix: ArrayLike
    tail: ArrayLike
    reads: ArrayLike
    ttl: ArrayLike
    gap: ArrayLike
    arrivals: ArrayLike
    spread: ArrayLike
    gaps: ArrayLike
    hit_rate: ArrayLike
    output: ArrayLike
    growth: ArrayLike
    parallel: ArrayLike
    keep_alive: ArrayLike
    ping_every: ArrayLike
    ping_tail: ArrayLike
    ping_output: ArrayLike
    after_tail: ArrayLike
    simple: ArrayLike
    auto_ttl: ArrayLike
    min_prefix: ArrayLike
    modifiers: ArrayLike
    hours: ArrayLike
    hypothetical: ArrayLike


def sweep(**given: Unpack[Swept]) -> "pd.DataFrame":
    """Price every combination of the inputs that are given as lists or arrays. Inputs as in `breakeven`.

    The result has a column for each of those, then cost, cost_without_cache and savings. Durations come
    back as seconds. With a swept TTL, `priced_as` names the sold lifetime that prices each row, and
    `hypothetical` marks those that are not sold.
    """
    import pandas as pd

    inputs: dict[str, Any] = dict(given)
    swept = {name: values for name, values in inputs.items() if name not in _NEVER_SWEPT and np.ndim(values)}
    axes = {name: _axis(name, values) for name, values in swept.items()}
    grid, evidence = sweep_grid({name: value for name, value in inputs.items() if name not in axes}, axes)
    shape = grid["cost"].shape
    columns = {}
    for position, (name, values) in enumerate(axes.items()):
        counts = name in NUMERIC and name not in ("gap", "ping_every", "hit_rate")
        cells = values.astype(np.int64) if counts else values
        columns[name] = np.broadcast_to(_along(cells, position, len(shape)), shape).flatten()
    columns |= {name: values.ravel() for name, values in grid.items()}
    if "ttl" in axes:
        columns["priced_as"] = pd.Categorical.from_codes(columns["priced_as"], evidence["lifetimes"])
    frame = pd.DataFrame(columns, copy=False)
    frame.attrs = {name: evidence[name] for name in ("currency", "on", "prices_version", "assumptions")}
    return frame


def sweep_grid(fixed: Mapping[str, Any], axes: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Result arrays with one dimension for each axis, and the evidence behind them."""
    shape = tuple(len(values) for values in axes.values())
    if not 0 < math.prod(shape) <= MAX_CELLS:
        raise InputError(f"A sweep needs between 1 and {MAX_CELLS:,} cells, not {math.prod(shape):,}.")
    place = {name: position for position, name in enumerate(axes)}
    arrays = {name: _along(axes[name], place[name], len(shape)) for name in axes if name in NUMERIC}
    looped = [name for name in axes if name not in NUMERIC and name != "ttl"]
    grid = {"cost": np.empty(shape), "cost_without_cache": np.empty(shape)}
    labels = {"priced_as": np.empty(shape, np.int8), "hypothetical": np.empty(shape, bool)} if "ttl" in axes else {}
    lifetimes: dict[str, int] = {}
    notes: dict[str, None] = {}
    for picks in itertools.product(*(range(len(axes[name])) for name in looped)):
        chosen = {name: axes[name][pick] for name, pick in zip(looped, picks, strict=True)}
        scenario, tariff = describe(
            {"hypothetical": True, **fixed, **chosen, **{name: axes[name][0] for name in arrays}}
        )
        scenario = replace(scenario, **arrays)
        where: list[Any] = [slice(None)] * len(shape)
        for name, pick in zip(looped, picks, strict=True):
            where[place[name]] = slice(pick, pick + 1)
        for rows, terms, unsold in _lifetime_groups(scenario, tariff, axes.get("ttl")):
            if labels:
                where[place["ttl"]] = rows
                sold_as = terms.offer.sold_as if terms.offer else NONE
                labels["priced_as"][tuple(where)] = lifetimes.setdefault(sold_as, len(lifetimes))
                labels["hypothetical"][tuple(where)] = _along(unsold, place["ttl"], len(shape))
                if terms.offer:
                    seconds = _along(terms.offer.seconds, place["ttl"], len(shape))
                    terms = replace(terms, offer=replace(terms.offer, seconds=seconds))
            else:
                notes |= dict.fromkeys(terms.notes())
            costs = costs_of(scenario, terms)
            grid["cost"][tuple(where)], grid["cost_without_cache"][tuple(where)] = (
                costs.cost,
                costs.without_cache,
            )
            notes |= dict.fromkeys(terms.bands[0].card.assumptions)
    stamp = {"currency": tariff.currency, "on": tariff.on, "prices_version": tariff.catalog.version}
    grid["savings"] = grid["cost_without_cache"] - grid["cost"]
    return grid | labels, stamp | {"assumptions": list(notes), "lifetimes": list(lifetimes)}


def _lifetime_groups(scenario: Scenario, tariff: Tariff, ttls: Any) -> Iterator[tuple[Any, Terms, Any]]:
    """Split a TTL axis by the sold lifetime that prices each value, so that each part is one array."""
    if ttls is None:
        yield None, terms_for(scenario, tariff), None
        return
    plain = terms_for(replace(scenario, ttl=NONE), tariff)
    groups: dict[str, dict[int, Offer]] = {}
    for row, ttl in enumerate(ttls):
        if ttl == NONE:
            yield [row], plain, np.array([False])
        else:
            offer = choose(plain.sold, ttl, plain.listing.id, hypothetical=True)
            groups.setdefault(offer.sold_as, {})[row] = offer
    for group in groups.values():
        rows, offers = list(group), list(group.values())
        terms = terms_for(replace(scenario, ttl=ttls[rows[0]], hypothetical=True), tariff)
        merged = replace(offers[0], seconds=np.array([offer.seconds for offer in offers]))
        yield rows, replace(terms, offer=merged), np.array([offer.hypothetical for offer in offers])


def _axis(name: str, values: Sequence[Any]) -> Any:
    if np.ndim(values) != 1:
        raise InputError(f"{name}: sweep over a flat list of values.")
    if name == "ttl":
        seconds = [value if value in (AUTO, NONE) else parse_duration(value, name) for value in values]
        return np.array(seconds, object if {AUTO, NONE} & set(seconds) else float)
    if name not in NUMERIC:
        return np.array(list(values), object)
    array = np.asarray(values)
    if array.dtype.kind not in "iuf" or not len(array):
        return np.array([NUMERIC[name](value, name) for value in values], float)
    # linspace and geomspace give fractions of a token, which nobody means.
    array = array.astype(float) if name in ("gap", "ping_every", "hit_rate") else array.astype(float).round()
    for extreme in (array.min(), array.max()):
        NUMERIC[name](extreme, name)
    return array


def _along(values: Any, position: int, dimensions: int) -> Any:
    return np.reshape(values, [-1 if axis == position else 1 for axis in range(dimensions)])
