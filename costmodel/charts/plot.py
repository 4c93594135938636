"""A chart, its theme, and the colour of each thing that charts show."""

import csv
import importlib.util
import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

import msgspec

from costmodel.display import spreadsheet_text
from costmodel.units import format_duration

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

    def figure(self) -> Any:
        """A plotly figure to show or restyle."""
        import plotly.graph_objects as go

        title = {"text": self.title, "x": 0.01, "y": 0.97}
        return go.Figure(self.spec()).update_layout(template="none", title=title, margin_t=80, paper_bgcolor="white")

    def to_csv(self) -> str:
        text = io.StringIO()
        rows = [self.table.keys(), *zip(*self.table.values(), strict=True)]
        csv.writer(text).writerows([spreadsheet_text(cell) for cell in row] for row in rows)
        return text.getvalue()


def colour(name: str) -> str:
    """A lifetime has the colour of its write bucket."""
    key = name.removeprefix("cache_write_").split(" +")[0].removesuffix(" explicit")
    return _COLOURS.get(key, SKY)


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


def stacked_bars(title: str, names: Sequence[str], buckets: Mapping[str, Sequence[float]], unit: str) -> Plot:
    shown = [label(name) for name in names]
    data = [
        {"type": "bar", "orientation": "h", "name": bucket, "y": shown, "x": costs, "marker": {"color": colour(bucket)}}
        for bucket, costs in buckets.items()
    ]
    axes = {"xaxis": titled(f"Cost ({unit})"), "yaxis": {"autorange": "reversed", "type": "category"}}
    return Plot(title, data, axes | {"barmode": "stack", "showlegend": True}, {"name": names, **buckets})


def plotly_script() -> bytes:
    """The plotly.js that the Python package ships, read without importing that package."""
    spec = importlib.util.find_spec("plotly")
    assert spec and spec.origin
    return (Path(spec.origin).parent / "package_data" / "plotly.min.js").read_bytes()
