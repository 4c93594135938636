"""Charts for finance."""

from costmodel.charts.plot import BLUE, GREY, RED, Plot, line, titled
from costmodel.finance.bridge import EFFECTS, Variance
from costmodel.finance.projection import Forecast


def waterfall(variance: Variance) -> Plot:
    names = [variance.periods[0], *EFFECTS.values(), variance.periods[1]]
    amounts = [float(amount) for amount in (variance.before, *variance.effects.values(), variance.after)]
    bars = {
        "type": "waterfall",
        "x": [name.partition(":")[0].replace(" ", "<br>") for name in names],
        "y": amounts,
        "measure": ["absolute", *["relative"] * len(EFFECTS), "total"],
        "text": [row[1] for row in variance.grid().rows],
        "textposition": "outside",
        "cliponaxis": False,
        "connector": {"line": {"color": GREY, "width": 1}},
    }
    bars |= {
        kind: {"marker": {"color": c}} for kind, c in (("increasing", RED), ("decreasing", BLUE), ("totals", GREY))
    }
    layout = {"xaxis": {"type": "category", "tickangle": 0}, "yaxis": titled(f"Cost ({variance.bill.currency})")}
    return Plot(
        "Why spend moved", [bars], layout, {"step": names, "amount": amounts}, {"amount": variance.bill.currency}
    )


def forecast_lines(forecast: Forecast) -> Plot:
    months = list(forecast.months)
    data = [line(name, months, costs) | {"mode": "lines+markers"} for name, costs in forecast.cases.items()]
    layout = {
        "xaxis": {"type": "category"},
        "yaxis": titled(f"Cost a month ({forecast.base.currency})", rangemode="tozero"),
    }
    return Plot(
        "The coming months: a scenario, not a prediction",
        data,
        layout,
        {"month": months} | forecast.cases,
        {"month": "", "*": forecast.base.currency},
    )
