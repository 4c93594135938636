"""A chart, its theme, and the colour of each thing that charts show."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from html import escape
from typing import TYPE_CHECKING, Any

import msgspec

from costmodel.catalog.buckets import bucket_label, is_billable
from costmodel.units import format_amount, format_duration, with_same_decimals

if TYPE_CHECKING:
    import plotly.graph_objects as go

GREY, BLUE, ORANGE, RED, GREEN, PINK, SKY = "#8a8f98", "#0072B2", "#E69F00", "#D55E00", "#009E73", "#CC79A7", "#56B4E9"
"""The Okabe-Ito palette, which people with any colour vision can tell apart."""
_COLOURS = {
    **dict.fromkeys(("uncached_input", "no cache", "as recorded", "as now"), GREY),
    **dict.fromkeys(("cache_read", "auto", "advised policy"), BLUE),
    **dict.fromkeys(("1h", "cache broken"), RED),
    "5m": ORANGE,
    "30m": "#D6C21F",
    "12h": "#8C3B00",
    **dict.fromkeys(("storage_token_hours", "breakpoint after tail"), PINK),
    "output": GREEN,
}
_GRID = "rgba(128,128,128,0.22)"
_DURATION_TICKS = (1, 10, 60, 300, 1200, 3600, 6 * 3600, 86400, 7 * 86400)
Spec = dict[str, Any]


@dataclass(frozen=True)
class Plot:
    title: str
    data: list[Spec]
    layout: Spec
    table: Mapping[str, Any]
    units: Mapping[str, str] = field(default_factory=dict)
    """Each column's unit. `*` stands for all the others."""

    def spec(self) -> Spec:
        axis = {"gridcolor": _GRID, "zerolinecolor": GREY, "linecolor": _GRID, "automargin": True}
        theme = {
            "font": {"family": "system-ui, sans-serif", "size": 12},
            "paper_bgcolor": "rgba(0,0,0,0)",
            "plot_bgcolor": "rgba(0,0,0,0)",
            "margin": {"l": 62, "r": 16, "t": 34, "b": 46},
            "legend": {
                "orientation": "h",
                "x": 0,
                "y": 1,
                "yanchor": "bottom",
                "traceorder": "normal",
            },
            "hoverlabel": {"namelength": -1},
        }
        axes = {name: axis | self.layout.get(name, {}) for name in ("xaxis", "yaxis")}
        return {"data": self.data, "layout": theme | self.layout | axes}

    def to_json(self) -> str:
        return msgspec.json.encode(self.spec(), enc_hook=lambda array: array.tolist()).decode()

    def figure(self) -> "go.Figure":
        """A plotly figure to show or restyle."""
        import plotly.graph_objects as go

        title = {"text": self.title, "x": 0.01, "y": 0.97}
        return go.Figure(self.spec()).update_layout(template="none", title=title, margin_t=80, paper_bgcolor="white")

    def rows(self) -> list[Sequence[object]]:
        """The table with its header, in which each column has its unit."""
        units = (self.units.get(name, self.units.get("*")) for name in self.table)
        header = [
            name + (f" ({unit})" if unit else "") for name, unit in zip(map(words, self.table), units, strict=True)
        ]
        return [header, *zip(*self.table.values(), strict=True)]


def colour(name: str) -> str:
    """A lifetime has the colour of its write bucket."""
    key = (
        name.removeprefix("cache_write_")
        .split(" +")[0]
        .split(" (")[0]
        .removesuffix(" explicit")
        .replace("automatic", "auto")
    )
    return SKY if "hypothetical" in name else _COLOURS.get(key, SKY)


def words(name: str) -> str:
    """A bucket, a cause or a column, as people say it."""
    return bucket_label(name) if is_billable(name) else name.replace("_", " ")


def label(text: str) -> str:
    """Plotly reads labels as HTML, and these come from users' logs."""
    return escape(text, quote=False).replace("$", "&#36;")


def titled(text: str, **more: Any) -> Spec:
    return {"title": {"text": text, "standoff": 8}, **more}


def duration_axis(title: str) -> Spec:
    return titled(title, type="log", tickvals=_DURATION_TICKS, ticktext=[format_duration(t) for t in _DURATION_TICKS])


def line(name: str, x: Any, y: Any, **style: Any) -> Spec:
    dash = "dash" if "keep-alive" in name else "dot" if "hypothetical" in name or "tail" in name else "solid"
    look = {"color": colour(name), "width": 2.5, "dash": dash} | style
    return {"type": "scatter", "mode": "lines", "name": label(name), "x": x, "y": y, "line": look}


def point(name: str, x: Any, y: Any, shade: str = "#444", where: str = "top center") -> Spec:
    marker = {"size": 11, "color": shade, "line": {"color": "white", "width": 2}}
    look = {"mode": "markers+text", "textposition": where, "showlegend": False, "cliponaxis": False, "marker": marker}
    return {"type": "scatter", "name": name, "x": [x], "y": [y], "text": [name], **look}


def bucket_bars(bucket: str, **values: object) -> Spec:
    return {"type": "bar", "name": words(bucket), "marker": {"color": colour(bucket)}, **values}


def named_rows(names: Sequence[str], marked: int | None = None) -> Spec:
    """An axis of positions with names, so that two rows of one name never share a bar."""
    texts = [f"<b>▶ {label(name)}</b>" if i == marked else label(name) for i, name in enumerate(names)]
    return {
        "autorange": "reversed",
        "tickvals": list(range(len(names))),
        "ticktext": texts,
        "showgrid": False,
        "zeroline": False,
    }


def stacked_bars(
    title: str, names: Sequence[str], buckets: Mapping[str, Sequence[float]], unit: str, marked: int | None = None
) -> Plot:
    rows, totals = (
        list(range(len(names))),
        [sum(costs) for costs in zip(*buckets.values(), strict=True)] or [0] * len(names),
    )
    data = [
        bucket_bars(bucket, orientation="h", y=rows, x=costs, hovertemplate="%{x:.4g}")
        for bucket, costs in buckets.items()
    ]
    data.append(figures_beside(totals))
    axes = {
        "xaxis": titled(f"Cost ({unit})", range=[0, 1.22 * max(totals, default=0) or 1]),
        "yaxis": named_rows(names, marked),
    }
    table = {"name": names, **buckets, "total": totals}
    return Plot(title, data, axes | {"barmode": "stack", "showlegend": True}, table, {"name": "", "*": unit})


def plain_bars(title: str, amounts: Mapping[str, float], axis: str, unit: str, marked: int | None = None) -> Plot:
    values, names = list(amounts.values()), list(amounts)
    shades = [BLUE if marked in (None, i) else GREY for i in range(len(names))]
    bars = {"type": "bar", "orientation": "h", "y": list(range(len(names))), "x": values, "marker": {"color": shades}}
    reach = [min(0, *values, 0), 1.22 * max(0, *values, 0) or 1]
    axes = {"xaxis": titled(f"{axis} ({unit})", range=reach), "yaxis": named_rows(names, marked), "showlegend": False}
    return Plot(
        title,
        [bars | {"hovertemplate": "%{x:.4g}<extra></extra>"}, figures_beside(values)],
        axes,
        {"name": names, axis.lower(): values},
        {axis.lower(): unit},
    )


def figures_beside(totals: Sequence[float]) -> Spec:
    texts = [f" {text}" for text in with_same_decimals([format_amount(total) for total in totals])]
    look = {
        "mode": "text",
        "textposition": "middle right",
        "showlegend": False,
        "hoverinfo": "skip",
        "cliponaxis": False,
    }
    return {"type": "scatter", "name": "total", "x": totals, "y": list(range(len(totals))), "text": texts, **look}
