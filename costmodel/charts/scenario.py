"""Charts of a described workload."""

from dataclasses import replace
from typing import Any

import numpy as np

from costmodel.catalog.buckets import UNCACHED, in_order
from costmodel.charts.heatmap import AXES
from costmodel.charts.plot import GREY, Plot, Spec, colour, duration_axis, line, plain_bars, point, stacked_bars, titled
from costmodel.scenario.decisions import Decision
from costmodel.scenario.options import NO_CACHE, Comparison, Option
from costmodel.scenario.pricing import costs_of
from costmodel.scenario.thresholds import fewest_reads
from costmodel.units import DAY, format_amount

_GAPS = np.geomspace(5, 2 * DAY, 72)


def unit_of(comparison: Comparison, in_tokens: bool) -> tuple[float, str]:
    """What to multiply money by, and the name of the result."""
    price = float(comparison.best.terms.bands[0].card.rates[UNCACHED])
    return (1e6 / price, "input-token equivalents") if in_tokens and price else (1.0, comparison.tariff.currency)


def cost_by_reads(comparison: Comparison, marked: Option | None = None, in_tokens: bool = False) -> Plot:
    """Cumulative cost of each option. The break-even point is that of `marked`, or else of the best that caches."""
    scale, unit = unit_of(comparison, in_tokens)
    marked = marked or comparison.best_caching
    pays_from, given = fewest_reads(marked.scenario, marked.terms), marked.scenario.reads
    most = max(given, 4, min(2 * (pays_from or 0), 20 * given + 20))
    reads = np.unique([*np.linspace(0, most, 60).round(), *range(5), given])

    def costs(option: Option, counts: Any) -> Any:
        return costs_of(replace(option.scenario, reads=counts), option.terms).cost * scale

    curves = {option.title: costs(option, reads) for option in _steady_order(comparison)}
    data = [line(name, reads, values) for name, values in curves.items()]
    data.append(_mark(comparison.best, given, scale, "bottom left" if given > most / 2 else "bottom right"))
    notes = []
    if pays_from is not None and pays_from <= most:
        height = float(costs(marked, pays_from))
        data.append(point("", pays_from, height, "#444") | {"name": "break-even"})
        place = {"x": pays_from, "y": height, "ax": 10 if pays_from < most / 2 else -10, "ay": -150, "arrowhead": 2}
        notes = [
            place | {"text": f"<b>Break-even</b>: {_plain(marked)} pays from read {pays_from:,}", "arrowcolor": GREY}
        ]
        notes[0]["xanchor"] = "left" if pays_from < most / 2 else "right"
    elif marked.name != NO_CACHE:
        text = (
            f"{_plain(marked)} never pays here"
            if pays_from is None
            else f"{_plain(marked)} pays from read {pays_from:,}"
        )
        notes = [{"text": f"<b>{text}</b>", "xref": "paper", "yref": "paper", "x": 0.02, "y": 0.97, "showarrow": False}]
    axes = {"xaxis": titled(AXES["reads"][0]), "yaxis": titled(f"Cumulative cost ({unit})", rangemode="tozero")}
    return Plot(
        "Cumulative cost against reads",
        data,
        axes | {"annotations": notes},
        {"reads": reads} | curves,
        {"reads": "", "*": unit},
    )


def cost_by_gap(comparison: Comparison, in_tokens: bool = False) -> Plot:
    """Each option against the mean gap. The band along the bottom shows which one wins.

    Keep-alive takes its cheapest ping limit at each gap, unless one was given.
    """
    scale, unit = unit_of(comparison, in_tokens)
    curves = {_plain(option): option.costs_at(_GAPS) * scale for option in _steady_order(comparison)}
    winners = [_plain(option) for option in comparison.winners_at(_GAPS)]
    starts = [i for i, name in enumerate(winners) if i == 0 or name != winners[i - 1]]
    shapes, notes = [], []
    for start, stop in zip(starts, [*starts[1:], len(_GAPS) - 1], strict=True):
        name, (x0, x1) = winners[start], _GAPS[[start, stop]]
        fill = {"fillcolor": colour(name), "opacity": 0.2 if "+" in name else 0.4, "line": {"width": 0}}
        shapes.append({"type": "rect", "yref": "paper", "x0": x0, "x1": x1, "y0": 0, "y1": 0.08, **fill})
        short = name.replace(" + keep-alive", " + pings").split(" (")[0]
        text = f"{short} wins" if stop - start > len(short) + 4 else short if stop - start > 0.6 * len(short) else ""
        notes.append({"text": text, "x": np.log10(x0 * x1) / 2, "yref": "paper", "y": 0.005, "showarrow": False})
    data = [line(name, _GAPS, values) for name, values in curves.items()]
    if gap := comparison.best.scenario.gap:
        data.append(_mark(comparison.best, gap, scale, "top right" if gap < 600 else "top left"))
    top = max(float(values.max()) for values in curves.values())
    axes = {"xaxis": duration_axis(AXES["gap"][0]), "yaxis": titled(f"Cost ({unit})", range=[-0.12 * top, 1.06 * top])}
    table, units = (
        {"mean gap": _GAPS} | curves | {"cheapest": winners},
        {"mean gap": "seconds", "cheapest": "", "*": unit},
    )
    return Plot(
        "Cost against the gap, and what wins", data, axes | {"shapes": shapes, "annotations": notes}, table, units
    )


def _plain(option: Option) -> str:
    """Its title without the ping limit, which changes along the gap."""
    return option.title.partition(" (up to")[0]


def _mark(option: Option, x: float, scale: float, where: str) -> Spec:
    text = f"<b>{_plain(option)}: {format_amount(option.cost * scale)}</b>"
    return point(text, x, option.cost * scale, colour(option.name), where) | {"name": option.title, "meta": "verdict"}


def cost_by_bucket(comparison: Comparison, in_tokens: bool = False) -> Plot:
    """Where the money goes under each option."""
    names = [_plain(option) for option in comparison.options]
    return _stacked("Where the money goes", comparison, names, *unit_of(comparison, in_tokens), comparison.best)


def cost_by_model(comparison: Comparison, marked: Option | None = None) -> Plot:
    names = [f"{option.terms.listing.id}: {_plain(option)}" for option in comparison.options]
    return _stacked("Each model on its best option", comparison, names, 1, comparison.tariff.currency, marked)


def _stacked(
    title: str, comparison: Comparison, names: list[str], scale: float, unit: str, marked: Option | None
) -> Plot:
    costs = [option.bill().costs for option in comparison.options]
    columns = {
        b: [float(own.get(b, 0)) * scale for own in costs] for b in in_order(name for own in costs for name in own)
    }
    row = next((i for i, option in enumerate(comparison.options) if option is marked), None)
    return stacked_bars(title, names, columns, unit, row)


def decision_costs(decision: Decision) -> Plot:
    return plain_bars(
        "Cost of each choice", decision.costs, "Cost", decision.currency, list(decision.costs).index(decision.choice)
    )


def _steady_order(comparison: Comparison) -> list[Option]:
    """Legends must not reshuffle as a slider moves."""
    return sorted(comparison.options, key=lambda o: (o.terms.offer.seconds if o.terms.offer else 0, o.name))
