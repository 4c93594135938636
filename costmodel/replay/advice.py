"""Rank every policy on a log, overall and for each segment."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any, Unpack

import numpy as np

from costmodel.billing.bill import NO_LABEL, Bill, settle
from costmodel.billing.ledger import Ledger
from costmodel.billing.table import Array, Table, group_rows
from costmodel.catalog.tariff import Tariff, open_tariff
from costmodel.display import Block, Grid, Shown
from costmodel.errors import InputError
from costmodel.lifetimes.offers import AUTO, NONE
from costmodel.replay.costing import ModelCosts, model_costs, total_under
from costmodel.replay.policy import Policy, Reading
from costmodel.replay.traffic import check_replayable, start_times
from costmodel.replay.whatif import traffic_notes
from costmodel.units import DAY, MONTH, format_amount, format_duration, format_money, parse_number, plural
from costmodel.usage.bills import Keys, check_keys, keys_of
from costmodel.usage.request import Options, split_options
from costmodel.usage.sources import Usage, load

RECORDED = "as recorded"
PING_LIMITS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 48)
WORTHWHILE = 0.01
"""A smaller share of the bill is not worth a change."""
SAFETY = 1 / 3
"""A saving must survive this much of the way from the estimate to the worst reading."""
_QUIET_GAP = 120


@dataclass(frozen=True)
class Choice:
    policy: str
    cost: float
    range: tuple[float, float]
    savings: float
    """Against the recorded cost. For keep-alive, as scored on the later half of the traffic."""
    monthly_savings: float | None
    setting: str = ""
    ttl: str | None = None
    keep_alive: int = 0


@dataclass(frozen=True)
class Ranking:
    """`options` are cheapest first. `decision` is `switch`, `keep` or `too close to call`."""

    keys: dict[str, str]
    recorded_cost: float
    options: tuple[Choice, ...]
    floor: float
    decision: str
    advised: Choice

    def to_dict(self) -> dict[str, Any]:
        return self.keys | asdict(self)


@dataclass(frozen=True, repr=False)
class Advice(Shown):
    overall: Ranking
    segments: tuple[Ranking, ...]
    recorded: Bill

    @property
    def options(self) -> tuple[Choice, ...]:
        return self.overall.options

    @property
    def segment_savings(self) -> float:
        return sum(segment.advised.savings for segment in self.segments if segment.decision == "switch")

    @property
    def savings(self) -> float:
        """What following the advice saves over the log: overall or by segment, whichever is more."""
        return max(self.segment_savings, self.overall.advised.savings * (self.overall.decision == "switch"))

    def to_dict(self) -> dict[str, Any]:
        bill = self.recorded.to_dict()
        more = {"verdict": self.verdict(), "segments": [segment.to_dict() for segment in self.segments]}
        return bill | self.overall.to_dict() | more | {"recorded": bill}

    def verdict(self) -> str:
        best, currency = self.overall.advised, self.recorded.currency
        rate = "" if best.monthly_savings is None else f", about {format_money(best.monthly_savings, currency)} a month"
        saving = (
            f"{format_money(best.savings, currency)} ({best.savings / (self.overall.recorded_cost or 1):.1%}){rate}"
        )
        text = {
            "keep": "Keep what you have: no single policy is cheaper.",
            "too close to call": f"Too close to call: {best.policy} might save {saving}, which is within the doubt.",
            "switch": f"Switch to {best.policy}: it saves {saving}. {best.setting}",
        }[self.overall.decision]
        if self.overall.decision == "switch" and best.range[1] > self.overall.recorded_cost:
            text += " Its range straddles the recorded cost: it loses if most expired prompts had changed too."
        if self.segment_savings > WORTHWHILE * self.overall.recorded_cost + best.savings * (
            self.overall.decision == "switch"
        ):
            text += f" Setting each segment separately saves {format_money(self.segment_savings, currency)}."
        return text

    def option_grid(self) -> Grid:
        rows = [
            [o.policy, format_amount(o.cost), " to ".join(map(format_amount, o.range)), *_savings_cells(o)]
            for o in self.options
        ]
        rows.append(["floor: perfect foresight", format_amount(self.overall.floor), "", "", ""])
        return Grid(["policy", f"cost ({self.recorded.currency})", "range", "saves", "a month"], rows)

    def segment_grid(self) -> Grid:
        by = list(self.segments[0].keys)
        rows = [
            [
                *(value or NO_LABEL for value in s.keys.values()),
                s.decision,
                "" if s.decision == "keep" else s.advised.policy,
            ]
            + [format_amount(s.recorded_cost), *_savings_cells(s.advised)]
            for s in self.segments
        ]
        return Grid([*by, "advice", "policy", "recorded", "saves", "a month"], rows, labels=len(by) + 2)

    def blocks(self) -> list[Block]:
        segments = [self.segment_grid()] if len(self.segments) > 1 else []
        return [self.verdict(), self.option_grid(), *segments, *self.recorded.evidence()]


def _savings_cells(choice: Choice) -> list[str]:
    return [
        format_amount(choice.savings),
        "" if choice.monthly_savings is None else format_amount(choice.monthly_savings),
    ]


def advise(
    source: Any, by: Keys | None = None, break_rate: float | str | None = None, **options: Unpack[Options]
) -> Advice:
    """Rank no cache, each lifetime and keep-alive. Segments are by model and agent unless `by` names tags."""
    reading, pricing = split_options(options)
    breaks = None if break_rate is None else parse_number(break_rate, "break_rate", high=1)
    tariff = open_tariff(**pricing)
    return advice_on(load(source, keys_of(by or ()), **reading), tariff, by, breaks)


def advice_on(usage: Usage, tariff: Tariff, by: Keys | None = None, breaks: float | None = None) -> Advice:
    table = usage.table
    check_replayable(table)
    keys = keys_of(by) if by is not None else ("model", *(["agent"] if "agent" in table.labels else []))
    check_keys(keys, set(table.labels))
    ledger = Ledger(tariff)
    columns = [ledger.key_column(name, table) for name in keys]
    segment, leaders = group_rows(np.zeros(table.size, bool), *(column.codes for column in columns))
    scores = _Scores.of(table, tariff, segment, len(leaders), breaks)

    ledger.add(table)
    usage.findings.report_to(ledger)
    ledger.notes += scores.notes(table)
    named = [{name: column.at(row) for name, column in zip(keys, columns, strict=True)} for row in leaders]
    segments = sorted((scores.ranking(name, [i]) for i, name in enumerate(named)), key=lambda r: -r.recorded_cost)
    return Advice(scores.ranking({}, slice(None)), tuple(s for s in segments if s.recorded_cost), settle(ledger))


@dataclass
class _Scores:
    """Costs as arrays of segments by halves: the earlier traffic, then the later."""

    models: list[ModelCosts]
    recorded: Array
    months: float | None
    known: dict[Any, Array] = field(default_factory=dict)

    @classmethod
    def of(cls, table: Table, tariff: Tariff, segment: Array, count: int, breaks: float | None) -> "_Scores":
        start = start_times(table)
        order = np.lexsort((start, segment))
        sizes = np.bincount(segment)
        middles = start[order][np.cumsum(sizes) - (sizes + 1) // 2]
        models, recorded = model_costs(
            table, tariff, 2 * segment + (start >= middles[segment]), 2 * count, _QUIET_GAP, breaks
        )
        if not models:
            raise InputError("None of the models has known cache prices, so there is nothing to compare.")
        days = np.ptp(start)
        return cls(models, recorded, days / MONTH if days >= DAY else None)

    def cost(self, ttl: str, pings: int = 0, reading: Reading = "likely") -> Array:
        if (key := (ttl, pings, reading)) not in self.known:
            if ttl in (NONE, "floor"):
                own = (model.uncached() if ttl == NONE else model.with_foresight() for model in self.models)
                cells = sum((cost - m.recorded for cost, m in zip(own, self.models, strict=True)), self.recorded)
            else:
                policies = {
                    m.traffic.listing.id: Policy(o, pings) for m in self.models for o in m.offered() if o.name == ttl
                }
                cells = total_under(self.models, self.recorded, policies, reading)
            self.known[key] = cells.reshape(-1, 2)
        return self.known[key]

    def ranking(self, keys: dict[str, str], rows: Any) -> Ranking:
        recorded = float(self.recorded.reshape(-1, 2)[rows].sum())
        options = list(self._choices(rows, recorded))
        current = Choice(RECORDED, recorded, (recorded, recorded), 0.0, 0.0 if self.months else None)
        if not any(o.cost == recorded for o in options):
            options.append(current)
        best = max([current, *options], key=lambda option: option.savings)
        doubt = SAFETY * (best.range[1] - best.cost)
        sure = best.savings > max(WORTHWHILE * recorded, doubt)
        decision = "keep" if best is current else "switch" if sure else "too close to call"
        floor = min(float(self.cost("floor")[rows].sum()), *(option.cost for option in options))
        return Ranking(keys, recorded, tuple(sorted(options, key=lambda option: option.cost)), floor, decision, best)

    def _choices(self, rows: Any, recorded: float) -> Iterator[Choice]:
        present = [model for model in self.models if model.recorded.reshape(-1, 2)[rows].any()]
        sold = {offer.name: offer for model in present for offer in model.offered()}
        for name, offer in sold.items():
            settings = (o.rule.setting for model in present for o in model.offered() if o.name == name)
            setting = " ".join(dict.fromkeys(filter(None, settings)))
            sellers = {m.traffic.listing.provider for m in present if name in [o.name for o in m.offered()]}
            scope = (
                f" at {', '.join(sorted(sellers))}"
                if any(m.traffic.listing.provider not in sellers for m in present)
                else ""
            )
            yield self._choice(rows, recorded, name, 0, setting, scope)
            if offer.rule.renews and name != AUTO:
                pings = min(PING_LIMITS, key=lambda limit: self.cost(name, limit)[rows, 0].sum())
                every = format_duration(Policy(offer).interval)
                ping = f"While a thread is idle, resend its prefix every {every}, at most {plural(pings, 'time')}."
                yield self._choice(rows, recorded, name, pings, f"{setting} {ping}".strip(), scope)
        yield self._choice(rows, recorded, NONE, 0, "Remove the cache breakpoints.")

    def _choice(self, rows: Any, recorded: float, ttl: str, pings: int, setting: str, scope: str = "") -> Choice:
        def total(reading: Reading) -> float:
            cost = float(self.cost(ttl, pings, reading)[rows].sum())
            return recorded if abs(cost - recorded) <= 1e-11 * recorded else cost

        cost, ends = total("likely"), [total("best"), total("worst")]
        savings = recorded - cost
        if pings:
            later = self.recorded.reshape(-1, 2)[rows, 1].sum()
            savings = min(savings, float(recorded * (1 - self.cost(ttl, pings)[rows, 1].sum() / (later or 1))))
        name = "no cache" if ttl == NONE else f"{ttl} + keep-alive {pings}" if pings else ttl
        monthly = savings / self.months if self.months else None
        return Choice(name + scope, cost, (min(cost, *ends), max(cost, *ends)), savings, monthly, setting, ttl, pings)

    def notes(self, table: Table) -> list[str]:
        notes = [
            "A ping limit is chosen on the earlier half of the calls. Its saving is the lesser of that on the later "
            "half, scaled up, and that on all of them.",
            "A model that does not sell a lifetime stays as recorded under it.",
        ]
        notes += ["The log covers under a day, so no monthly figure is given."] if self.months is None else []
        return notes + [note for model in self.models for note in traffic_notes(table, model.traffic)]
