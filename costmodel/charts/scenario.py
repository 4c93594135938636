"""Charts of a described workload."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from costmodel.catalog.buckets import UNCACHED, in_order
from costmodel.charts.plot import BLUE, GREY, RED, Plot, colour, duration_axis, line, point, stacked_bars, titled
from costmodel.scenario.decisions import Decision
from costmodel.scenario.options import NO_CACHE, Comparison, Option
from costmodel.scenario.pricing import costs_of
from costmodel.scenario.sweeps import sweep_grid
from costmodel.scenario.thresholds import fewest_reads
from costmodel.units import DAY, format_amount

AXES = {
    "prefix": ("Prefix (tokens)", np.geomspace(200, 400_000, 36).round()),
    "tail": ("Tail (tokens)", np.geomspace(10, 100_000, 36).round()),
    "reads": ("Reads (requests after the first)", np.unique(np.geomspace(1, 1000, 40).round())),
    "ttl": ("TTL", np.unique([*np.geomspace(30, DAY, 30).round(), 300, 1800, 3600, 43200])),
    "gap": ("Mean gap between requests", np.geomspace(5, DAY, 36)),
}
_GAPS = np.geomspace(5, 2 * DAY, 72)


def unit_of(comparison: Comparison, in_tokens: bool) -> tuple[float, str]:
    """What to multiply money by, and the name of the result."""
    price = float(comparison.best.terms.bands[0].card.rates[UNCACHED])
    return (1e6 / price, "input-token equivalents") if in_tokens and price else (1.0, comparison.tariff.currency)


def cost_by_reads(comparison: Comparison, marked: Option | None = None, in_tokens: bool = False) -> Plot:
    """Cumulative cost of each option, with the break-even point of `marked`, or else of the cheapest that caches."""
    scale, unit = unit_of(comparison, in_tokens)
    marked = marked or next((option for option in comparison.options if option.name != NO_CACHE), comparison.best)
    pays_from, given = fewest_reads(marked.scenario, marked.terms), marked.scenario.reads
    most = max(given, 4, min(2 * (pays_from or 0), 20 * given + 20))
    reads = np.unique([*np.linspace(0, most, 60).round(), *range(5), given])

    def costs(option: Option, counts: Any) -> Any:
        return costs_of(replace(option.scenario, reads=counts), option.terms).cost * scale

    curves = {option.label: costs(option, reads) for option in _steady_order(comparison)}
    data = [line(name, reads, values) for name, values in curves.items()]
    data.append(
        point(format_amount(marked.cost * scale), given, marked.cost * scale, colour(marked.name), "bottom left")
    )
    notes = []
    if pays_from is not None and pays_from <= most:
        height = float(costs(marked, pays_from))
        data.append(point("", pays_from, height, "#444") | {"name": "break-even"})
        place = {"x": pays_from, "y": height, "ax": 10 if pays_from < most / 2 else -10, "ay": -150, "arrowhead": 2}
        notes = [place | {"text": f"<b>Break-even</b>: {marked.name} pays from read {pays_from:,}", "arrowcolor": GREY}]
        notes[0]["xanchor"] = "left" if pays_from < most / 2 else "right"
    elif marked.name != NO_CACHE:
        text = f"{marked.name} never pays here" if pays_from is None else f"{marked.name} pays from read {pays_from:,}"
        notes = [{"text": f"<b>{text}</b>", "xref": "paper", "yref": "paper", "x": 0.02, "y": 0.97, "showarrow": False}]
    axes = {"xaxis": titled(AXES["reads"][0]), "yaxis": titled(f"Cumulative cost ({unit})", rangemode="tozero")}
    return Plot("Cumulative cost against reads", data, axes | {"annotations": notes}, {"reads": reads} | curves)


def cost_by_gap(comparison: Comparison, in_tokens: bool = False) -> Plot:
    """Each option against the mean gap. The band along the bottom shows which one wins.

    Keep-alive takes its cheapest ping limit at each gap, unless one was given.
    """
    scale, unit = unit_of(comparison, in_tokens)
    curves = {option.name: option.costs_at(_GAPS) * scale for option in _steady_order(comparison)}
    winners = [option.name for option in comparison.winners_at(_GAPS)]
    starts = [i for i, name in enumerate(winners) if i == 0 or name != winners[i - 1]]
    shapes, notes = [], []
    for start, stop in zip(starts, [*starts[1:], len(_GAPS) - 1], strict=True):
        name, (x0, x1) = winners[start], _GAPS[[start, stop]]
        fill = {"fillcolor": colour(name), "opacity": 0.2 if "+" in name else 0.4, "line": {"width": 0}}
        shapes.append({"type": "rect", "yref": "paper", "x0": x0, "x1": x1, "y0": 0, "y1": 0.08, **fill})
        short = name.replace(" + keep-alive", " + pings")
        text = f"{short} wins" if stop - start > len(short) + 4 else short if stop - start > 0.6 * len(short) else ""
        notes.append({"text": text, "x": np.log10(x0 * x1) / 2, "yref": "paper", "y": 0.005, "showarrow": False})
    data = [line(name, _GAPS, values) for name, values in curves.items()]
    if gap := comparison.best.scenario.gap:
        data.append(point("you", gap, comparison.best.cost * scale))
    top = max(float(values.max()) for values in curves.values())
    axes = {"xaxis": duration_axis(AXES["gap"][0]), "yaxis": titled(f"Cost ({unit})", range=[-0.12 * top, 1.06 * top])}
    table = {"gap_seconds": _GAPS} | curves | {"cheapest": winners}
    return Plot("Cost against the gap, and what wins", data, axes | {"shapes": shapes, "annotations": notes}, table)


def savings_heatmap(
    inputs: Mapping[str, Any], x: str = "gap", y: str = "reads", here: Mapping[str, Any] | None = None
) -> Plot:
    """Savings as a share of the cost without caching, over two inputs. `here` marks a point."""
    (x_title, xs), (y_title, ys) = AXES[x], AXES[y]
    grid, _ = sweep_grid({name: value for name, value in inputs.items() if name not in (x, y)}, {y: ys, x: xs})
    share = (100 * grid["savings"] / np.maximum(grid["cost_without_cache"], 1e-300)).round(2)
    scale = {"zmin": -100, "zmax": 100, "colorscale": [[0, RED], [0.5, "#f4f4f4"], [1, BLUE]]}
    bar = {"title": {"text": "Savings"}, "ticksuffix": "%", "thickness": 12}
    data = [
        {
            "type": "heatmap",
            "x": xs,
            "y": ys,
            "z": share,
            "colorbar": bar,
            "hovertemplate": "%{z:.1f}% saved<extra></extra>",
            **scale,
        }
    ]
    data.append(line("break-even", *_zero_contour(xs, ys, share), color="#222", width=2) | {"showlegend": True})
    if here and here.get(x) and here.get(y):
        data.append(point("you", here[x], here[y]) | {"textfont": {"color": "#222"}, "cliponaxis": True})
    axes = {}
    for axis, name, title, values in (("xaxis", x, x_title, xs), ("yaxis", y, y_title, ys)):
        title += " (unsold ones are hypothetical)" if name == "ttl" else ""
        base = duration_axis(title) if name in ("ttl", "gap") else titled(title, type="log", dtick=1)
        axes[axis] = base | {"range": np.log10(values[[0, -1]]), "showgrid": False}
    table = {x: np.tile(xs, len(ys)), y: np.repeat(ys, len(xs))}
    table |= {name: values.ravel() for name, values in grid.items() if name != "priced_as"}
    return Plot("Savings at the chosen TTL", data, axes, table)


def _zero_contour(xs: Any, ys: Any, values: Any) -> tuple[list[Any], list[Any]]:
    """The line around where caching pays, as segments. A contour trace takes several times longer to draw."""
    pays = values > 0
    points_x: list[Any] = []
    points_y: list[Any] = []
    corners = pays[:-1, :-1] * 1 + pays[1:, :-1] + pays[:-1, 1:] + pays[1:, 1:]
    for row, column in np.argwhere(corners % 4).tolist():
        ring = [(row, column), (row, column + 1), (row + 1, column + 1), (row + 1, column)]
        for a, b in zip(ring, ring[1:] + ring[:1], strict=True):
            if pays[a] != pays[b]:
                share = values[a] / (values[a] - values[b]) if values[a] and values[b] else 0.5
                points_x.append(xs[a[1]] * (xs[b[1]] / xs[a[1]]) ** share)
                points_y.append(ys[a[0]] * (ys[b[0]] / ys[a[0]]) ** share)
        points_x.append(None)
        points_y.append(None)
    return points_x, points_y


def cost_by_bucket(comparison: Comparison, in_tokens: bool = False) -> Plot:
    """Where the money goes under each option."""
    return _stacked(
        "Where the money goes",
        comparison,
        [option.name for option in comparison.options],
        *unit_of(comparison, in_tokens),
    )


def cost_by_model(comparison: Comparison) -> Plot:
    names = [f"{option.terms.listing.id}: {option.name}" for option in comparison.options]
    return _stacked("Each model on its best option", comparison, names, 1, comparison.tariff.currency)


def _stacked(title: str, comparison: Comparison, names: list[str], scale: float, unit: str) -> Plot:
    costs = [option.bill().costs for option in comparison.options]
    columns = {
        b: [float(own.get(b, 0)) * scale for own in costs] for b in in_order(name for own in costs for name in own)
    }
    return stacked_bars(title, names, columns, unit)


def decision_costs(decision: Decision) -> Plot:
    names, costs = list(decision.costs), list(decision.costs.values())
    bars: dict[str, Any] = {
        "type": "bar",
        "orientation": "h",
        "y": names,
        "x": costs,
        "text": [format_amount(cost) for cost in costs],
    }
    bars["marker"] = {"color": [BLUE if cost == min(costs) else GREY for cost in costs]}
    layout = {"xaxis": titled(f"Cost ({decision.currency})"), "yaxis": {"autorange": "reversed"}}
    return Plot("Cost of each choice", [bars], layout, {"option": names, "cost": costs})


def _steady_order(comparison: Comparison) -> list[Option]:
    """Legends must not reshuffle as a slider moves."""
    return sorted(comparison.options, key=lambda o: (o.terms.offer.seconds if o.terms.offer else 0, o.name))
