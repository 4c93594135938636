"""A plan as one HTML file whose sliders work offline. The engine prices a grid for each route, and the page adds up."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from costmodel.charts.plot import BLUE, GREY, Plot, titled
from costmodel.files import PathLike
from costmodel.planning.choice import choose_policy
from costmodel.planning.demand import Demand
from costmodel.planning.estimates import Plan, RouteBill
from costmodel.planning.volumes import without_cache
from costmodel.planning.workloads import MAX_TURNS
from costmodel.reports.offline import render, save_page, without_pointers

_VOLUMES = np.array([0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 0.75, 1, 1.5, 2, 3, 5, 10, 20, 50, 100])
_SCALES = (0.25, 0.5, 1, 1.5, 2)


def share_plan(plan: Plan, page: PathLike) -> Path:
    """Write a plan as a `.html` page that needs no Python, with sliders for each route's volume, prefix and turns."""
    return save_page(page, lambda: shared_plan(plan))


def shared_plan(plan: Plan) -> str:
    axes = {
        "xaxis": titled("Conversations a month", type="log"),
        "yaxis": titled(f"One conversation ({plan.currency})", rangemode="tozero"),
    }
    data = {"routes": [_grid(route) for route in plan.chosen], "currency": plan.currency, "month": plan.month}
    data |= {"layout": Plot("", [], axes, {}).spec()["layout"], "colours": [GREY, BLUE]}
    stamp = f"Prices of {plan.month} in {plan.currency}, catalog version {plan.prices_version}"
    notes = [f"As planned: {plan.verdict()}", *map(without_pointers, plan.assumptions)]
    return render("shared_plan.html", title="What will this product cost?", stamp=stamp, notes=notes, data=data)


def _grid(bill: RouteBill) -> dict[str, object]:
    """Cells are by prefix, then turns, and each has a figure for every volume."""
    route, cells, policies = bill.inputs, [], dict[str, int]()
    scales = _SCALES if route.prefix else (1,)
    others = {min(max(round(route.turns * scale), 1), MAX_TURNS) for scale in _SCALES} if route.gap else set()
    turns, volumes = sorted({route.turns, *others}), route.conversations * _VOLUMES
    for scale in scales:
        for count in turns:
            layers = tuple(layer._replace(tokens=layer.tokens * scale) for layer in route.prefix)
            demand = Demand(varied := replace(route, prefix=layers, turns=count), volumes)
            choice = choose_policy(demand, varied, bill.month, bill.ttl)
            plain = [without_cache(demand, policy)[i] for i, policy in enumerate(choice.best)]
            words = [policies.setdefault(policy.words(varied), len(policies)) for policy in choice.best]
            if (scale, count) == (1, route.turns):  # many volumes are read off a table, and this one is known exactly
                choice.costs[_VOLUMES == 1] = float(bill.cost or 0)
            cells.append({"cost": choice.costs.tolist(), "plain": plain, "policy": words})
    steps = {
        "Conversations": volumes.tolist(),
        "Prefix tokens": [sum(route.ends[-1:]) * scale for scale in scales],
        "Turns": turns,
    }
    starts = (_VOLUMES.tolist().index(1), scales.index(1), turns.index(route.turns))
    sliders = [
        {"label": name, "steps": values, "start": start}
        for (name, values), start in zip(steps.items(), starts, strict=True)
    ]
    return {"name": bill.route, "model": bill.model, "sliders": sliders, "cells": cells, "policies": list(policies)}
