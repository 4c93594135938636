"""One HTML file whose sliders work offline. The engine prices a grid, and the page only looks figures up in it."""

import base64
import gzip
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple, Unpack

import numpy as np

from costmodel.billing.table import Array
from costmodel.charts.plot import BLUE, GREY, Plot, titled
from costmodel.errors import InputError
from costmodel.files import PathLike
from costmodel.lifetimes.offers import AUTO, choose
from costmodel.reports.offline import render, save_page, without_pointers
from costmodel.scenario.inputs import Count, Scenario, Workload, describe
from costmodel.scenario.sweeps import sweep_grid
from costmodel.scenario.terms import Terms, terms_for
from costmodel.units import format_duration

_STEPS = {
    "prefix": (500, 1000, 2000, 4000, 6000, 10_000, 15_000, 20_000, 30_000, 50_000, 80_000, 120_000, 190_000),
    "tail": (0, 100, 250, 500, 1000, 2000, 5000, 10_000),
    "ttl": (60, 300, 600, 1800, 3600, 6 * 3600, 12 * 3600),
    "gap": (0, 10, 60, 120, 300, 600, 1200, 1800, 3600, 3 * 3600, 12 * 3600, 86400),
    "reads": (*range(11), 15, 20, 30, 50, 100, 200, 500, 1000, 10_000),
}
_LABELS = {"prefix": "Prefix", "tail": "Tail", "ttl": "TTL", "gap": "Mean gap", "reads": "Reads"}


class Slider(NamedTuple):
    name: str
    label: str
    steps: list[str]
    start: int


def share(
    page: PathLike, model: str, prefix: Count, tail: Count = 0, reads: Count = 1, **inputs: Unpack[Workload]
) -> Path:
    """Write a scenario as a `.html` page with sliders for prefix, tail, reads, TTL and gap, which needs no Python."""
    return save_page(
        page, lambda: shared_page({**inputs, "model": model, "prefix": prefix, "tail": tail, "reads": reads})
    )


def shared_page(inputs: Mapping[str, object], note: str = "") -> str:
    scenario, tariff = describe(inputs)
    terms = terms_for(scenario, tariff)
    if terms.offer is None:  # the page compares with no caching anyway
        return shared_page({**inputs, "ttl": None}, note)
    own = {name: getattr(scenario, name) or 0 for name in _STEPS} | {"ttl": terms.offer.seconds}
    axes = {name: np.unique([*steps, own[name]]).astype(float) for name, steps in _STEPS.items()}
    axes["ttl"] = np.array([ttl for ttl in axes["ttl"] if _can_price(inputs, scenario, ttl)])
    fixed = {name: value for name, value in inputs.items() if name not in axes}
    grid, evidence = _priced(fixed, axes, own)
    sliders = [
        Slider(
            name,
            _LABELS[name],
            [_step(name, value, terms) for value in values],
            int(np.searchsorted(values, own[name])),
        )
        for name, values in axes.items()
    ]
    plain = grid["cost_without_cache"][:, :, 0, 0, :]
    axis_titles = {
        "xaxis": titled("Reads (requests after the first)"),
        "yaxis": titled(f"Cost ({tariff.currency})", rangemode="tozero"),
    }
    data = {
        "sliders": [slider._asdict() for slider in sliders],
        "reads": axes["reads"].tolist(),
        "currency": tariff.currency,
        "cost": _packed(grid["cost"]),
        "plain": _packed(plain),
        "layout": Plot("", [], axis_titles, {}).spec()["layout"],
        "colours": [GREY, BLUE],
    }
    notes = [*_fixed_inputs(scenario), *terms.notes(), *evidence["assumptions"]]
    stamp = f"{terms.listing.id}, prices of {tariff.on} in {tariff.currency}, catalog version {tariff.catalog.version}"
    notes = [without_pointers(text) for text in dict.fromkeys(notes)]
    return render(
        "share.html", title="Does prompt caching pay?", note=note, stamp=stamp, sliders=sliders, notes=notes, data=data
    )


def _priced(
    fixed: Mapping[str, object], axes: dict[str, Array], own: Mapping[str, float]
) -> tuple[dict[str, Array], dict[str, list[str]]]:
    """Long prompts may reach a tier that has no price. The sliders then stop short of it."""
    while True:
        try:
            return sweep_grid(fixed, axes)
        except InputError:
            if not (longer := [name for name in ("reads", "prefix", "tail") if axes[name][-1] > own[name]]):
                raise
            axes |= {name: axes[name][:-1] for name in longer}


def _can_price(inputs: Mapping[str, object], scenario: Scenario, ttl: float) -> bool:
    """Pings need a lifetime that renews, and a storage fee may be unknown."""
    try:
        point = {"reads": np.array([float(scenario.reads)]), "ttl": np.array([ttl])}
        sweep_grid({name: value for name, value in inputs.items() if name not in point}, point)
    except InputError:
        return False
    return True


def _step(name: str, value: float, terms: Terms) -> str:
    if name == "ttl":
        offer = choose(terms.sold, value, terms.listing.id, hypothetical=True)
        kind = " (assumed)" if offer.sold_as == AUTO else " (hypothetical)" if offer.hypothetical else ""
        return format_duration(value) + kind
    if name == "gap":
        return format_duration(value) if value else "no expiry"
    return f"{value:,.0f}"


def _fixed_inputs(s: Scenario) -> list[str]:
    given = {
        "output tokens a request": s.output,
        "tokens of growth a request": s.growth,
        "keep-alive pings at most after each request": s.keep_alive,
        "requests start cold at once": s.parallel * (s.parallel > 1),
    }
    facts = [f"Gaps are {s.traffic.kind}", *(f"{count:,} {what}" for what, count in given.items() if count)]
    facts += [f"{s.hit_rate:.0%} of live entries are found"] * (s.hit_rate < 1) + [
        f"{name} prices" for name in s.modifiers
    ]
    facts += ["the textbook formula, which overstates savings"] * s.simple + [
        "the breakpoint is after the tail"
    ] * s.after_tail
    return [
        f"Held fixed: {'; '.join(facts).lower()}.",
        "A hypothetical lifetime is not sold, and is priced as the shortest one that covers it.",
    ]


def _packed(values: Array) -> str:
    return base64.b64encode(gzip.compress(np.ascontiguousarray(values, "<f8").tobytes(), 3, mtime=0)).decode()
