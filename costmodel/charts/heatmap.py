"""Savings over two of a scenario's inputs."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from costmodel.charts.plot import BLUE, RED, Plot, Spec, duration_axis, line, point, titled
from costmodel.scenario.sweeps import sweep_grid
from costmodel.units import DAY

AXES = {
    "prefix": ("Prefix (tokens)", np.geomspace(200, 400_000, 36).round()),
    "tail": ("Tail (tokens)", np.geomspace(10, 100_000, 36).round()),
    "reads": ("Reads (requests after the first)", np.unique(np.geomspace(1, 1000, 40).round())),
    "ttl": (
        "TTL (unsold ones are hypothetical)",
        np.unique([*np.geomspace(30, DAY, 30).round(), 300, 1800, 3600, 43200]),
    ),
    "gap": ("Mean gap between requests", np.geomspace(5, DAY, 36)),
}
_UNITS = {"prefix": "tokens", "tail": "tokens", "reads": "", "ttl": "seconds", "gap": "seconds", "savings share": "%"}


def savings_heatmap(
    inputs: Mapping[str, Any], x: str = "gap", y: str = "reads", here: Mapping[str, Any] | None = None, option: str = ""
) -> Plot:
    """Savings as a share of the cost without caching. `here` marks a point, and `option` names what is priced."""
    xs, ys = AXES[x][1], AXES[y][1]
    grid, evidence = sweep_grid({name: value for name, value in inputs.items() if name not in (x, y)}, {y: ys, x: xs})
    share = (100 * grid["savings"] / np.maximum(grid["cost_without_cache"], 1e-300)).round(2)
    # Logarithms on plain axes, and a scale in the corner, draw several times faster than log axes and a colour bar.
    across, up = np.log10(xs).round(4), np.log10(ys).round(4)
    scale = {"zmin": -100, "zmax": 100, "colorscale": [[0, RED], [0.5, "#f4f4f4"], [1, BLUE]], "showscale": False}
    hover = {"hovertemplate": "%{z:.1f}% saved<extra></extra>"}
    data = [{"type": "heatmap", "x": across, "y": up, "z": share, **hover, **scale}]
    data.append(line("break-even", *_zero_contour(across, up, share), color="#222", width=2) | {"hoverinfo": "skip"})
    if here and here.get(x) and here.get(y):
        place = np.clip(np.log10([here[x], here[y]]), [across[0], up[0]], [across[-1], up[-1]]).tolist()
        side = f"{'bottom' if place[1] > up.mean() else 'top'} {'left' if place[0] > across.mean() else 'right'}"
        data.append(
            point(option or "you", place[0], place[1], "#222", side)
            | {"textfont": {"color": "#111"}, "meta": "verdict"}
        )
    key = f'<span style="color:{BLUE}">■</span> saves up to 100%   <span style="color:{RED}">■</span> loses up to 100%'
    note = {"text": f"{key}   — break-even", "xref": "paper", "yref": "paper", "x": 0, "y": 1, "yanchor": "bottom"}
    layout = {"xaxis": _axis(x), "yaxis": _axis(y), "showlegend": False, "annotations": [note | {"showarrow": False}]}
    table = {x: np.tile(xs, len(ys)), y: np.repeat(ys, len(xs)), "savings share": share.ravel()}
    table |= {name: values.ravel() for name, values in grid.items() if name != "priced_as"}
    title = "Savings" + (f" with {option}" if option and "ttl" not in (x, y) else "")
    return Plot(title, data, layout, table, _UNITS | {"hypothetical": "", "*": evidence["currency"]})


def _axis(name: str) -> Spec:
    title, values = AXES[name]
    ticks = 10 ** np.arange(7)
    axis = (
        duration_axis(title)
        if name in ("ttl", "gap")
        else titled(title, tickvals=ticks, ticktext=[f"{n:,}" for n in ticks])
    )
    return axis | {
        "type": "linear",
        "tickvals": np.log10(axis["tickvals"]),
        "range": np.log10(values[[0, -1]]),
        "showgrid": False,
        "zeroline": False,
    }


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
                points_x.append(xs[a[1]] + (xs[b[1]] - xs[a[1]]) * share)
                points_y.append(ys[a[0]] + (ys[b[0]] - ys[a[0]]) * share)
        points_x.append(None)
        points_y.append(None)
    return points_x, points_y
