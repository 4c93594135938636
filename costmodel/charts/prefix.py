"""Charts of simulated requests."""

from collections.abc import Sequence

from costmodel.charts.plot import BLUE, GREY, RED, Plot, titled, words
from costmodel.prefix.breaks import Break
from costmodel.prefix.simulator import Served


def request_bars(calls: Sequence[tuple[Served, Break]]) -> Plot:
    """Each request as what it reused, what it recomputed because of an earlier change, and its new tail."""
    reused = [served.read for served, _ in calls]
    again = [min(found.tokens_lost, served.chain.total - served.read) for served, found in calls]
    new = [served.chain.total - read - lost for (served, _), read, lost in zip(calls, reused, again, strict=True)]
    numbers, causes = list(range(1, len(calls) + 1)), [words(found.cause or "") for _, found in calls]
    parts = {"reused": (reused, BLUE), "recomputed after a change": (again, RED), "new tail": (new, GREY)}
    data = [
        {"type": "bar", "orientation": "h", "name": name, "y": numbers, "x": x, "marker": {"color": shade}}
        for name, (x, shade) in parts.items()
    ]
    data[1] |= {"text": causes, "textposition": "inside", "insidetextanchor": "middle", "textfont": {"color": "white"}}
    layout = {
        "barmode": "stack",
        "xaxis": titled("Prompt tokens (estimated)"),
        "yaxis": titled("Request", autorange="reversed"),
    }
    table = {"request": numbers} | {name: x for name, (x, _) in parts.items()} | {"cause": causes}
    return Plot("What each request reuses", data, layout, table, dict.fromkeys(parts, "tokens"))
