"""Charts of a plan."""

from costmodel.billing.bill import as_float
from costmodel.charts.plot import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PINK,
    RED,
    SKY,
    Plot,
    label,
    line,
    named_rows,
    point,
    stacked_bars,
    titled,
)
from costmodel.planning.estimates import Plan, RouteBill
from costmodel.units import format_amount

_SHADES = (ORANGE, RED, GREEN, PINK, SKY)
_MOST_BARS = 12


def cost_by_volume(route: RouteBill) -> Plot:
    """Each crossing has a number, which its line in the table below the chart has too."""
    curve, unit, volume = route.curve, route.currency, route.inputs.conversations
    plain = [curve.without_cache] * len(curve.volumes)
    data = [line("no cache", curve.volumes, plain), line("best policy", curve.volumes, curve.best, color=BLUE, width=4)]
    for i, (name, costs) in enumerate(curve.policies.items()):
        data.append(
            line(name, curve.volumes, costs, color=_SHADES[i % len(_SHADES)], width=1.2, dash="dot")
            | {"showlegend": False}
        )
    for number, each in enumerate(curve.crossings[1:], 1):
        data.append(
            point(str(number), each.conversations, each.cost_each, where="bottom center")
            | {"hovertext": label(each.policy)}
        )
    if volume >= 1:
        each_costs = route.cost_per_conversation
        where = "top left" if volume > 1e6 else "top right"
        data.append(point(f"<b>You: {format_amount(each_costs)}</b>", volume, each_costs, RED, where))
    axes = {
        "xaxis": titled("Conversations a month", type="log", dtick=1, exponentformat="B"),
        "yaxis": titled(f"One conversation ({unit})", range=[0, 1.25 * curve.without_cache or 1]),
    }
    table = {"conversations": curve.volumes, "best policy": curve.best, "no cache": plain} | curve.policies
    return Plot(f"Cost against volume: {route.route}", data, axes, table, {"conversations": "", "*": f"{unit} each"})


def cost_by_route(plan: Plan) -> Plot:
    routes = sorted(plan.chosen, key=lambda route: -(route.cost or 0))
    costs = {name: [as_float(route.costs.get(name, 0)) for route in routes] for name in plan.costs}
    return stacked_bars("The month's bill by route", [route.route for route in routes], costs, plan.currency)


def tornado(plan: Plan) -> Plot:
    swings, likely = plan.swings, as_float(plan.cost)
    names = [f"{swing.route}: {swing.input}" for swing in swings]
    ends = {"input at low": [swing.at_low for swing in swings], "input at high": [swing.at_high for swing in swings]}
    look = {"type": "bar", "orientation": "h", "base": likely, "y": list(range(len(names[:_MOST_BARS])))}
    data = [
        look | {"name": name, "x": changes[:_MOST_BARS], "marker": {"color": shade}}
        for (name, changes), shade in zip(ends.items(), (BLUE, ORANGE), strict=True)
    ]
    rule = {"type": "line", "yref": "paper", "x0": likely, "x1": likely, "y0": 0, "y1": 1, "line": {"color": GREY}}
    axes = {"xaxis": titled(f"The month ({plan.currency})"), "yaxis": named_rows(names[:_MOST_BARS])}
    more = f", with {len(names) - _MOST_BARS} more in the CSV" * (len(names) > _MOST_BARS)
    table = {"input": names} | {name: [likely + change for change in changes] for name, changes in ends.items()}
    layout = axes | {"barmode": "overlay", "shapes": [rule], "showlegend": True}
    return Plot(f"Which input matters most{more}", data, layout, table, {"input": "", "*": plan.currency})
