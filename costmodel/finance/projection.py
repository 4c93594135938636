"""The coming months under named cases. A scenario, not a statistical prediction."""

import bisect
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from typing import Any, Unpack

import numpy as np

from costmodel.billing.bill import Bill, settle
from costmodel.billing.ledger import Ledger
from costmodel.billing.periods import next_month
from costmodel.billing.table import Table
from costmodel.catalog.buckets import OUTPUT, READ, UNSPLIT_WRITE, is_write
from costmodel.catalog.tariff import Tariff, open_tariff
from costmodel.display import Block, Grid, Result
from costmodel.errors import InputError
from costmodel.replay.advice import advice_on
from costmodel.units import DAY, format_amount, format_money, parse_count, parse_number
from costmodel.usage.inputs import Source
from costmodel.usage.request import Options, split_options
from costmodel.usage.sources import Usage, load

AS_NOW, ADVISED, BROKEN = "as now", "advised policy", "cache broken"
BASE_DAYS = 30
MAX_MONTHS = 60
_NUDGE = 0.1


@dataclass(frozen=True, repr=False)
class Forecast(Result):
    """`cases` hold each month's cost. `sensitivity` is what each input adds to the total when it is 10% worse."""

    months: tuple[str, ...]
    cases: dict[str, tuple[float, ...]]
    budget: float | None
    runs_out: dict[str, str | None]
    sensitivity: dict[str, float]
    growth: float
    base: Bill

    def to_dict(self) -> dict[str, Any]:
        evidence = ("currency", "unpriced", "problems", "assumptions", "prices_version")
        own = {name: value for name, value in vars(self).items() if name != "base"}
        return own | {name: value for name, value in self.base.to_dict().items() if name in evidence}

    def verdict(self) -> str:
        total = format_money(sum(self.cases[AS_NOW]), self.base.currency)
        text = f"A scenario, not a prediction: at {self.growth:.1%} growth a month, "
        text += f"{self.months[0]} to {self.months[-1]} cost {total}."
        if self.budget is not None:
            day = self.runs_out[AS_NOW]
            text += f" A budget of {format_amount(self.budget)} {f'runs out on {day}' if day else 'lasts'}."
        return f"{text} The input that matters most is {next(iter(self.sensitivity))}." + (
            " Some usage is not priced." if self.base.unpriced else ""
        )

    def grids(self) -> list[Block]:
        rows = [
            [month, *(format_amount(costs[i]) for costs in self.cases.values())] for i, month in enumerate(self.months)
        ]
        rows.append(["total", *(format_amount(sum(costs)) for costs in self.cases.values())])
        rows += (
            [["budget runs out", *(day or "no" for day in self.runs_out.values())]] if self.budget is not None else []
        )
        nudges = [[name, format_amount(cost)] for name, cost in self.sensitivity.items()]
        return [Grid([self.base.currency, *self.cases], rows), Grid(["input, 10% worse", "adds"], nudges)]

    def records(self) -> Iterator[dict[str, object]]:
        for i, month in enumerate(self.months):
            yield {"month": month, **{name: costs[i] for name, costs in self.cases.items()}}

    def blocks(self) -> list[Block]:
        return [self.verdict(), *self.grids(), *self.base.evidence()]


@dataclass(frozen=True)
class Basis:
    """The daily cost of recent usage on each coming day's prices, so that a slider need only scale it."""

    start: date
    daily: dict[str, Any]
    output: Any
    base: Bill

    def project(self, growth: float | str = 0, months: int | str = 6, budget: float | str | None = None) -> Forecast:
        rate, count = parse_number(growth, "growth", -0.9, 1), parse_count(months, "months", 1, MAX_MONTHS)
        limit = None if budget is None else parse_number(budget, "budget", high=1e15)
        starts = [self.start]
        for _ in range(count):
            starts.append(next_month(starts[-1]))
        edges = np.array([(day - self.start).days for day in starts])
        month = np.repeat(np.arange(1, count + 1), np.diff(edges))

        def grown(daily: Any, by: float = rate) -> Any:
            return daily[: edges[-1]] * (1 + by) ** month

        days = {name: grown(daily) for name, daily in self.daily.items()}
        total, output = days[AS_NOW].sum(), grown(self.output).sum()
        nudges = {
            "request volume": _NUDGE * total,
            "the hit rate": _NUDGE * (days[BROKEN].sum() - total),
            "growth": grown(self.daily[AS_NOW], rate + _NUDGE * abs(rate)).sum() - total,
            "prompt size": _NUDGE * (total - output),
            "output length": _NUDGE * output,
        }
        return Forecast(
            months=tuple(str(day)[:7] for day in starts[:-1]),
            cases={name: tuple(np.add.reduceat(costs, edges[:-1]).tolist()) for name, costs in days.items()},
            budget=limit,
            runs_out={name: self._runs_out(costs, limit) for name, costs in days.items()},
            sensitivity={name: float(nudges[name]) for name in sorted(nudges, key=lambda name: -nudges[name])},
            growth=rate,
            base=self.base,
        )

    def _runs_out(self, costs: Any, budget: float | None) -> str | None:
        over = np.flatnonzero(np.cumsum(costs) > (np.inf if budget is None else budget * (1 + 1e-12)))
        return str(self.start + timedelta(int(over[0]))) if over.size else None


def forecast(
    source: Source,
    growth: float | str = 0,
    months: int | str = 6,
    budget: float | str | None = None,
    **options: Unpack[Options],
) -> Forecast:
    """Project the last 30 days of usage over the months that follow it. `growth` is a month, such as "5%"."""
    reading, pricing = split_options(options)
    count = parse_count(months, "months", 1, MAX_MONTHS)
    return basis_of(load(source, **reading), open_tariff(**pricing), count).project(growth, count, budget)


def basis_of(usage: Usage, tariff: Tariff, months: int = MAX_MONTHS) -> Basis:
    day = usage.table.number("time") // DAY
    if np.isnan(day).any():
        raise InputError("A forecast needs the time of every row, and some rows have none.")
    if usage.table.summed().any() and np.diff(np.unique(day)).min(initial=28) >= 28 and len(np.unique(day)) > 1:
        raise InputError("The usage looks like monthly sums. A forecast needs it by day or by call.")
    last = float(((usage.table.number("time") + np.maximum(usage.table.number("span") - 1, 0)) // DAY).max())
    recent = usage.table.take(day > min(last - BASE_DAYS, day.max() - 1))
    length = last - min(max(day.min(), last - BASE_DAYS + 1), day.max()) + 1
    start = next_month(datetime.fromtimestamp(last * DAY, UTC).date())
    noons = datetime(start.year, start.month, 1, 12, tzinfo=UTC).timestamp() + DAY * np.arange(31 * months)
    epochs = [bisect.bisect_right(tariff.catalog.changes, noon) for noon in noons]
    _, firsts, epoch_of = np.unique(epochs, return_index=True, return_inverse=True)
    tariffs = [replace(tariff, moment=float(noons[i]), date_only=True, reprices=True) for i in firsts]
    now, broken = ([Ledger(own).add(table) for own in tariffs] for table in (recent, _without_reads(recent)))

    def daily(ledgers: list[Ledger], bucket: str | None = None) -> Any:
        bills = map(settle, ledgers)
        return np.array([float((b.costs.get(bucket) if bucket else b.cost) or 0) for b in bills])[epoch_of] / length

    notes = [
        f"The base is the daily mean of the last {length:.0f} days of usage. Growth applies from the first month.",
        "Price changes that are already in the catalog apply from their dates, in UTC days.",
        "With the cache broken, every read becomes a write.",
    ]
    cases = {AS_NOW: daily(now)}
    try:
        advice = advice_on(Usage(recent, usage.findings), tariff)
        cases[ADVISED] = cases[AS_NOW] * (1 - advice.savings / (advice.overall.recorded_cost or 1))
        notes.append(f"The advised policy saves the share that it saved on the base. {advice.verdict()}")
    except InputError as error:
        notes.append(f"No policy is advised. {error}")
    evidence = max(now, key=lambda ledger: len(settle(ledger).unpriced))
    if settle(evidence).cost is None:
        raise InputError(f"The usage cannot be priced in the coming months: {settle(evidence).unpriced[0]}.")
    evidence.notes += notes
    usage.findings.report_to(evidence)
    return Basis(start, cases | {BROKEN: daily(broken)}, daily(now, OUTPUT), settle(evidence))


def _without_reads(table: Table) -> Table:
    """Reads become writes of the lifetime that each model mostly writes, or else of its default."""
    models, read = table.label("model").codes, table.number(READ)
    names = [UNSPLIT_WRITE, *(name for name in table.numbers if is_write(name))]
    usual = np.argmax([np.bincount(models, table.number(name)) for name in names], axis=0)[models]
    moved = {name: table.number(name) + read * (np.array(names) == name)[usual] for name in set(names)}
    return table.with_numbers(**moved, cache_read=0 * read)
