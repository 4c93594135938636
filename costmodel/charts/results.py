"""The main chart of each kind of result, behind its `plot()`."""

from costmodel.billing.bill import Bill, as_float
from costmodel.catalog.buckets import OUTPUT, READ, UNCACHED
from costmodel.catalog.views import PriceList
from costmodel.charts import finance, planning, scenario, usage
from costmodel.charts.plot import (
    Plot,
    bucket_bars,
    colour,
    duration_axis,
    line,
    named_rows,
    plain_bars,
    stacked_bars,
    titled,
    words,
)
from costmodel.display import Result
from costmodel.finance.allocation import Showback
from costmodel.finance.bridge import Variance
from costmodel.finance.projection import Forecast
from costmodel.finance.reconciliation import Reconciliation
from costmodel.planning.estimates import Plan, RouteBill
from costmodel.prefix.breaks import Break, Breaks
from costmodel.prefix.placement import Placement
from costmodel.prefix.simulation import Simulation
from costmodel.replay.advice import Advice
from costmodel.replay.bills import Replay
from costmodel.replay.causes import Explanation
from costmodel.scenario.decisions import Decision
from costmodel.scenario.options import Comparison, against_no_cache
from costmodel.scenario.outcome import Outcome
from costmodel.usage.archive.collect import Collected


def plot_of(result: Result) -> Plot:
    match result:
        case Outcome():
            return scenario.cost_by_reads(against_no_cache(result.option))
        case Comparison():
            is_one_model = len({option.terms.listing.id for option in result.options}) == 1
            return scenario.cost_by_reads(result) if is_one_model else scenario.cost_by_model(result)
        case Plan():
            return planning.cost_by_route(result)
        case RouteBill():
            return planning.cost_by_volume(result)
        case Decision():
            return scenario.decision_costs(result)
        case Replay():
            return _side_by_side("Recorded and replayed", {"recorded": result.recorded, "replayed": result})
        case Placement():
            return _side_by_side("As given and as proposed", {"as given": result.current, "proposed": result.proposed})
        case Simulation() if result.curve:
            return _hit_curve(result)
        case Bill():
            return _bill(result)
        case Showback():
            return _bill(result.bill)
        case Advice():
            costs = {option.policy: option.cost for option in result.options}
            return plain_bars("Cost of each policy", costs, "Cost", result.recorded.currency)
        case Explanation():
            return usage.cost_by_cause(result)
        case Variance():
            return finance.waterfall(result)
        case Forecast():
            return finance.forecast_lines(result)
        case Reconciliation():
            totals = {"computed": float(result.computed), "invoiced": float(result.invoiced)}
            return plain_bars("Our figure against the invoice", totals, "Cost", result.bill.currency)
        case Break():
            return plain_bars(
                "What the break loses", {words(result.cause or "no break"): result.tokens_lost}, "Lost", "tokens"
            )
        case Breaks():
            lost = {words(name): row["tokens"] for name, row in result.causes.items()}
            return plain_bars("What each cause loses", lost or {"no break": 0}, "Lost", "tokens")
        case PriceList():
            return _prices(result)
        case Collected():
            counts = {"there before": result.requests - result.added, "added": result.added}
            return plain_bars("The archive", {**counts}, "Size", "requests")
    raise NotImplementedError(type(result))


def _bill(bill: Bill) -> Plot:
    if not bill.groups:
        return _side_by_side("Where the money goes", {"total": bill})
    return usage.spend_by_day(bill) if list(bill.groups[0].keys) == ["day"] else usage.spend_by_model(bill)


def _side_by_side(title: str, bills: dict[str, Bill]) -> Plot:
    buckets = dict.fromkeys(name for bill in bills.values() for name in bill.costs)
    costs = {name: [float(bill.costs.get(name, 0)) for bill in bills.values()] for name in buckets}
    return stacked_bars(title, list(bills), costs, next(iter(bills.values())).currency)


def _hit_curve(simulation: Simulation) -> Plot:
    ttls, rates = ([point[name] for point in simulation.curve] for name in ("ttl_seconds", "hit_rate"))
    axes = {"xaxis": duration_axis("TTL"), "yaxis": titled("Hit rate by tokens", tickformat=".0%")}
    return Plot("Hit rate against TTL", [line("hit rate", ttls, rates)], axes, {"TTL": ttls, "hit rate": rates})


def _prices(prices: PriceList) -> Plot:
    """Rates of models, variants or dates; or, for a list of changes, the rates before and after."""
    rows, unit = list(prices.records()), f"{prices.tariff.currency} a million tokens"
    keys = [key for key in ("model", "variant", "bucket", "start") if len({row.get(key) for row in rows}) > 1]
    keys = [key for key in keys if key != "start" or keys == ["start"]] or ["model"]
    names = [", ".join(words(str(row[key])) for key in keys) for row in rows]
    series = ("before", "after") if any("after" in row for row in rows) else (UNCACHED, READ, OUTPUT)
    table = {name: [as_float(row.get(name)) for row in rows] for name in series}  # type: ignore[arg-type]
    data = [bucket_bars(name, orientation="h", y=list(range(len(rows))), x=rates) for name, rates in table.items()]
    data[0]["marker"] = {"color": colour(UNCACHED)}
    layout = {"xaxis": titled(f"Rate ({unit})"), "yaxis": named_rows(names), "height": max(320, 140 + 30 * len(rows))}
    return Plot(prices.title, data, layout, {"name": names, **table}, {"name": "", "*": unit})
