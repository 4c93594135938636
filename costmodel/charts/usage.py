"""Charts of recorded usage and its replays."""

from collections import defaultdict
from typing import Any

import numpy as np

from costmodel.billing.bill import NO_LABEL, Bill, as_float
from costmodel.billing.table import Table
from costmodel.catalog.buckets import is_input
from costmodel.charts.plot import (
    BLUE,
    GREY,
    RED,
    Plot,
    bucket_bars,
    colour,
    duration_axis,
    line,
    plain_bars,
    point,
    stacked_bars,
    titled,
    words,
)
from costmodel.replay.causes import Explanation
from costmodel.replay.curves import SHORTEST_TTL, Explorer
from costmodel.units import DAY, format_amount, format_duration, format_moment, plural

_TTLS = np.unique([*np.geomspace(SHORTEST_TTL, DAY, 14).round(), 300, 301, 1800, 3600, 43200])
_PINGS = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24)
_MOST_SERIES = 7
_MOST_CALLS = 2000


def spend_by_day(daily: Bill) -> Plot:
    """From a bill grouped by day."""
    days = [group for group in daily.groups if group.keys["day"]]
    x = [group.keys["day"] for group in days]
    columns = {bucket: [float(group.costs.get(bucket, 0)) for group in days] for bucket in daily.costs}
    data = [bucket_bars(name, x=x, y=y) for name, y in columns.items()]
    layout = {
        "barmode": "stack",
        "showlegend": True,
        "xaxis": _day_axis(daily),
        "yaxis": titled(f"Cost ({daily.currency})"),
    }
    return Plot("Spend by day and bucket", data, layout, {"day": x} | columns, {"day": daily.tz, "*": daily.currency})


def savings_by_day(daily: Bill) -> Plot:
    days = [group for group in daily.groups if group.keys["day"]]
    x, savings = [group.keys["day"] for group in days], [as_float(group.savings) for group in days]
    rates = [as_float(group.hit_rate) for group in days]
    bars = {
        "type": "bar",
        "name": "savings",
        "x": x,
        "y": savings,
        "marker": {"color": [BLUE if s >= 0 else RED for s in savings]},
    }
    hits = line("hit rate by tokens", x, rates, color=GREY) | {
        "yaxis": "y2",
        "mode": "lines+markers",
        "marker": {"size": 4},
    }
    right = titled(
        "Hit rate",
        overlaying="y",
        side="right",
        range=[0, 1.02],
        tickformat=".0%",
        tickmode="linear",
        dtick=0.25,
        showgrid=False,
        automargin=True,
    )
    layout = {"xaxis": _day_axis(daily), "yaxis": titled(f"Savings ({daily.currency})"), "yaxis2": right}
    units = {"day": daily.tz, "savings": daily.currency, "hit rate": "share of input tokens"}
    return Plot("Savings and hit rate", [bars, hits], layout, {"day": x, "savings": savings, "hit rate": rates}, units)


def _day_axis(bill: Bill) -> dict[str, Any]:
    return titled(f"Day ({bill.tz})", **({"type": "category"} if len(bill.groups) < 6 else {}))


def spend_by_model(bill: Bill) -> Plot:
    """From a grouped bill. Small groups are added together."""
    ranked = sorted((group for group in bill.groups if group.cost is not None), key=lambda group: -(group.cost or 0))
    rows: dict[str, dict[str, float]] = defaultdict(lambda: defaultdict(float))
    for rank, group in enumerate(ranked):
        name = ", ".join(value or NO_LABEL for value in group.keys.values())
        for bucket, cost in group.costs.items():
            rows[name if rank < _MOST_SERIES else f"{len(ranked) - _MOST_SERIES:,} others"][bucket] += float(cost)
    columns = {bucket: [row[bucket] for row in rows.values()] for bucket in bill.costs}
    return stacked_bars(f"Spend by {' and '.join(bill.groups[0].keys)}", list(rows), columns, bill.currency)


def gap_histogram(explorer: Explorer) -> Plot:
    gaps, tokens = explorer.gaps()
    edges = 300 * 12 ** (np.arange(-9, 13) / 4)  # 5m and 1h fall on edges
    bins = np.searchsorted(edges[1:-1] * (1 + 1e-9), gaps)
    share = np.bincount(bins, tokens, len(edges) - 1) / max(tokens.sum(), 1)
    steps = line("cached tokens", edges, [*share, share[-1]], color=BLUE, shape="hv", width=1.5) | {"fill": "tozeroy"}
    marks = explorer.lifetimes()
    rules = [
        {
            "type": "line",
            "x0": s,
            "x1": s,
            "yref": "paper",
            "y0": 0,
            "y1": 1,
            "line": {"color": colour(n), "dash": "dash"},
        }
        for n, s in marks.items()
    ]
    past = {name: tokens[gaps > seconds].sum() / max(tokens.sum(), 1) for name, seconds in marks.items()}
    notes = [
        {
            "text": f"{name}: {past[name]:.1%} wait longer",
            "x": np.log10(seconds),
            "xanchor": "left",
            "yref": "paper",
            "y": 1 - 0.1 * i,
            "showarrow": False,
        }
        for i, (name, seconds) in enumerate(marks.items())
    ]
    axes = {
        "xaxis": duration_axis("Gap since the thread's last call"),
        "yaxis": titled("Share of cached tokens", tickformat=".0%"),
    }
    table = {"gap from": edges[:-1], "gap to": edges[1:], "share of cached tokens": share}
    return Plot(
        "Gaps, weighted by tokens",
        [steps],
        axes | {"shapes": rules, "annotations": notes},
        table,
        {"gap from": "seconds", "gap to": "seconds"},
    )


def cost_by_lifetime(explorer: Explorer, currency: str, ttl: float, pings: int) -> Plot:
    """The curve is without pings. The point is the chosen lifetime with the chosen ping limit."""
    costs = [explorer.cost(float(seconds)) for seconds in _TTLS]
    data = [line("estimate (unsold lifetimes are hypothetical)", _TTLS, costs, color=BLUE), _recorded(explorer, _TTLS)]
    data += [
        point(name, s, explorer.cost(s), colour(name), "bottom center") for name, s in explorer.lifetimes().items()
    ]
    data.append(_chosen(ttl, explorer.cost(ttl, pings), _TTLS))
    axes = {"xaxis": duration_axis("Lifetime"), "yaxis": titled(f"Cost ({currency})")}
    table = {"lifetime": _TTLS, "cost with no pings": costs, "as recorded": [explorer.recorded[0]] * len(costs)}
    return Plot("Cost against lifetime", data, axes, table, {"lifetime": "seconds", "*": currency})


def cost_by_pings(explorer: Explorer, currency: str, ttl: float, pings: int) -> Plot:
    curves = {f"{name} + keep-alive": [explorer.cost(s, k) for k in _PINGS] for name, s in explorer.lifetimes().items()}
    data = [line(name, _PINGS, costs) for name, costs in curves.items()] + [_recorded(explorer, _PINGS)]
    data.append(_chosen(pings, explorer.cost(ttl, pings), _PINGS, f" at {format_duration(ttl)}"))
    axes = {"xaxis": titled("Ping limit"), "yaxis": titled(f"Cost ({currency})")}
    return Plot(
        "Cost against ping limit", data, axes, {"ping limit": _PINGS} | curves, {"ping limit": "", "*": currency}
    )


def _recorded(explorer: Explorer, x: Any) -> dict[str, Any]:
    return line("as recorded", [x[0], x[-1]], [explorer.recorded[0]] * 2, dash="dot", width=1.5)


def _chosen(x: float, cost: float, axis: Any, more: str = "") -> dict[str, Any]:
    return point(
        f"<b>{format_amount(cost)}</b>{more}", x, cost, where="top left" if x > np.median(axis) else "top right"
    )


def cost_by_cause(explanation: Explanation) -> Plot:
    ranked = sorted(explanation.causes.items(), key=lambda item: -item[1].cost)
    costs = {f"{words(name)} ({plural(loss.requests, 'call')})": loss.cost for name, loss in ranked if loss.requests}
    return plain_bars("Money lost to each cause", costs, "Extra cost", explanation.recorded.currency)


def thread_timeline(table: Table, thread: str) -> Plot:
    threads = table.label("thread")
    calls = table.take(threads.lookup(name == thread for name in threads.values))
    everything, calls = calls.size, calls.take(np.argsort(calls.number("time")))
    times, x = [format_moment(time) for time in calls.number("time")], np.arange(1, calls.size + 1)
    gaps = [
        f"{time}, after {format_duration(gap)}"
        for time, gap in zip(
            times[:_MOST_CALLS], np.nan_to_num(np.diff(calls.number("time"), prepend=np.nan)), strict=False
        )
    ]
    columns = {name: calls.numbers[name] for name in calls.billables() if is_input(name) and calls.numbers[name].any()}
    data = [bucket_bars(n, x=x[:_MOST_CALLS], y=y[:_MOST_CALLS], hovertext=gaps) for n, y in columns.items()]
    layout = {"barmode": "stack", "showlegend": True, "xaxis": titled("Call"), "yaxis": titled("Input tokens")}
    cut = f": the first {_MOST_CALLS:,} of {everything:,} calls, all in the CSV" if everything > _MOST_CALLS else ""
    return Plot(
        f"One thread's reads and writes{cut}", data, layout, {"time": times} | columns, {"time": "UTC", "*": "tokens"}
    )
