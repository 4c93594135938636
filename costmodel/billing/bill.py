"""A bill: exact totals of a ledger, with the evidence behind them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from decimal import Decimal
from typing import Any

from costmodel.billing.caveats import Caveat
from costmodel.billing.charge import OVERHEAD_INPUT, OVERHEAD_OUTPUT, charge, without_cache
from costmodel.billing.ledger import Key, Ledger, Sums
from costmodel.catalog.buckets import METERS, READ, UNCACHED, bucket_label, in_order, is_billable, is_input
from costmodel.catalog.cards import Card
from costmodel.catalog.entries import Entry
from costmodel.catalog.tariff import Tariff
from costmodel.display import Block, Grid, Notes, Result
from costmodel.units import format_amount, format_money, plural

NO_LABEL = "(none)"


@dataclass(frozen=True)
class Unpriced:
    model: str
    reason: str
    requests: float
    tokens: dict[str, float]

    def __str__(self) -> str:
        amounts = ", ".join(f"{amount:,.0f} {bucket_label(name).lower()}" for name, amount in self.tokens.items())
        return f"{self.model or NO_LABEL}: {self.reason} ({amounts})"


@dataclass(frozen=True, repr=False)
class Bill(Result):
    """What was spent and saved. `cost` leaves out what is `unpriced`, and is None if that is everything."""

    currency: str
    requests: float
    tokens: dict[str, float]
    meters: dict[str, float]
    costs: dict[str, Decimal]
    cost: Decimal | None
    cost_without_cache: Decimal | None
    unpriced: tuple[Unpriced, ...]
    reported_cost: float | None = None
    """What a provider or gateway said it charged, in USD, for the `reported_rows` rows that say so."""
    reported_rows: int = 0
    prices_version: str = ""
    assumptions: tuple[str, ...] = ()
    problems: tuple[str, ...] = ()
    entries: tuple[Entry, ...] = ()
    tz: str = "UTC"
    counts_requests: bool = True
    """False where an export has no request counts, so that `requests` only counts its rows."""
    keys: dict[str, str] = field(default_factory=dict)
    groups: tuple["Bill", ...] = ()

    @property
    def savings(self) -> Decimal | None:
        return None if self.cost is None or self.cost_without_cache is None else self.cost_without_cache - self.cost

    @property
    def input_tokens(self) -> float:
        return sum(amount for name, amount in self.tokens.items() if is_input(name))

    @property
    def hit_rate(self) -> float | None:
        """Read tokens over all input tokens."""
        return self.tokens.get(READ, 0) / self.input_tokens if self.input_tokens else None

    @property
    def unit(self) -> str:
        return "request" if self.counts_requests else "export row"

    @property
    def complete(self) -> bool:
        return not self.unpriced and not self.problems

    def to_dict(self) -> dict[str, Any]:
        names = "currency requests tokens meters costs cost cost_without_cache savings hit_rate complete"
        result = {name: getattr(self, name) for name in names.split()}
        result["unpriced"] = [asdict(line) for line in self.unpriced]
        result |= {"assumptions": list(self.assumptions), "prices_version": self.prices_version}
        if self.reported_rows:
            result |= {"reported_cost": self.reported_cost, "reported_rows": self.reported_rows}
        if self.keys:
            # A tag may share its name with a figure. The figure wins, and `keys` holds every tag.
            keys = {name: value or None for name, value in self.keys.items()}
            return keys | result | {"keys": keys}
        result |= {
            "problems": list(self.problems),
            "tz": self.tz,
            "entries": [asdict(e) for e in self.entries],
        }
        return result | ({"groups": [group.to_dict() for group in self.groups]} if self.groups else {})

    def verdict(self) -> str:
        count = plural(self.requests, self.unit)
        if self.cost is None or self.cost_without_cache is None or self.savings is None:
            return f"None of the {count} could be priced."
        cost, plain = (format_money(amount, self.currency) for amount in (self.cost, self.cost_without_cache))
        share = f" ({abs(self.savings) / self.cost_without_cache:.1%})" if self.cost_without_cache else ""
        change = f"{'saved' if self.savings > 0 else 'lost'} {format_money(abs(self.savings), self.currency)}{share}"
        partial = "" if self.complete else " This total is incomplete."
        if self.input_tokens == self.tokens.get(UNCACHED, 0):
            return f"{count} cost {cost}. Nothing was read from a cache.{partial}"
        effect = change if self.savings else "changed nothing"
        return f"{count} cost {cost}, against {plain} without caching: caching {effect}.{partial}"

    def bucket_grid(self) -> Grid:
        rows = [
            [
                bucket_label(name),
                f"{amount:,.0f}",
                format_amount(self.costs[name]) if name in self.costs else "unpriced",
            ]
            for name, amount in (self.tokens | self.meters).items()
        ]
        rows.append(["Total", f"{sum(self.tokens.values()):,.0f}", _amount(self.cost)])
        return Grid(["bucket", "tokens", self.currency], rows)

    def group_grid(self) -> Grid:
        by = list(self.groups[0].keys)
        header = [*by, f"{self.unit}s", "hit rate", f"cost ({self.currency})", "without cache", "savings"]
        rows = [
            [
                *(value or NO_LABEL for value in group.keys.values()),
                f"{group.requests:,.0f}",
                "" if group.hit_rate is None else f"{group.hit_rate:.1%}",
                f"{_amount(group.cost)} + unpriced"
                if group.unpriced and group.cost is not None
                else _amount(group.cost),
                _amount(group.cost_without_cache),
                _amount(group.savings),
            ]
            for group in self.groups
        ]
        return Grid(header, rows, labels=len(by))

    def evidence(self) -> list[Block]:
        return [
            Notes("Not priced", [str(line) for line in self.unpriced]),
            Notes("Not read", self.problems),
            Notes("Assumptions", self.assumptions),
            f"Catalog version {self.prices_version}.",
        ]

    def records(self) -> Iterator[dict[str, object]]:
        """One row a group, with tokens by bucket."""
        for bill in self.groups or [self]:
            counts = {name: (bill.tokens | bill.meters).get(name, 0) for name in (*self.tokens, *self.meters)}
            money = {
                name: as_float(getattr(bill, name)) for name in ("cost", "cost_without_cache", "savings", "hit_rate")
            }
            yield {**bill.keys, "requests": bill.requests, **counts, **money, "complete": bill.complete}

    def blocks(self) -> list[Block]:
        facts = [] if self.hit_rate is None else [f"Hit rate by tokens: {self.hit_rate:.1%}."]
        if self.reported_cost is not None:
            reported = format_money(self.reported_cost, "USD")
            facts.append(f"The provider reported {reported} for {plural(self.reported_rows, 'row')}.")
        groups = [self.group_grid()] if self.groups else []
        return [self.verdict(), *groups, self.bucket_grid(), " ".join(facts), *self.evidence()]


def as_float(amount: Decimal | float | None) -> float:
    return float("nan") if amount is None else float(amount)


def _amount(amount: Decimal | None) -> str:
    return "unpriced" if amount is None else format_amount(amount)


def settle(ledger: Ledger) -> Bill:
    """Total a ledger, and each of its groups."""
    grouped: dict[Key, list[tuple[Card, Sums]]] = defaultdict(list)
    for (key, card), sums in ledger.lines.items():
        grouped[key].append((card, sums))
    groups = [
        _total(grouped[key], ledger.tariff, dict(zip(ledger.by, key, strict=True)))
        for key in (sorted(grouped) if ledger.by else [])
    ]
    merged = [(card, sums) for (_, card), sums in ledger.regrouped([]).lines.items()]
    return replace(
        _total(merged, ledger.tariff, {}),
        assumptions=tuple(ledger.assumptions()),
        problems=tuple(ledger.problems),
        entries=tuple(sorted({card.entry for card, _ in merged if card.entry}, key=lambda e: (e.model, e.start))),
        tz=ledger.tz,
        counts_requests=not ledger.caveats[Caveat.NO_REQUEST_COUNT],
        groups=tuple(groups),
    )


def exact_costs(card: Card, sums: Mapping[str, float]) -> tuple[dict[str, Decimal], Decimal]:
    """The cost of each priced bucket of one line, and what those tokens would cost without caching."""
    kept = (*card.rates, OVERHEAD_INPUT, OVERHEAD_OUTPUT)
    amounts = {name: Decimal(repr(amount)) for name, amount in sums.items() if name in kept}
    return charge(amounts, card.rates), sum(charge(without_cache(amounts), card.rates).values(), Decimal(0))


def _total(lines: Iterable[tuple[Card, Sums]], tariff: Tariff, keys: dict[str, str]) -> Bill:
    totals: Sums = defaultdict(float)
    costs: dict[str, Decimal] = defaultdict(Decimal)
    missing: dict[tuple[str, str], Sums] = defaultdict(lambda: defaultdict(float))
    plain = Decimal(0)
    for card, sums in lines:
        line_costs, line_plain = exact_costs(card, sums)
        plain += line_plain
        for name, cost in line_costs.items():
            costs[name] += cost
        for name, amount in sums.items():
            totals[name] += amount
        if lacking := [name for name in sums if is_billable(name) and name not in card.rates]:
            reason = card.unpriced_because or f"no rate is known for {', '.join(in_order(lacking))}"
            for name in (*lacking, "requests"):
                missing[card.model, reason][name] += sums.get(name, 0)
    priced = bool(costs) or not missing
    return Bill(
        currency=tariff.currency,
        requests=_whole(totals["requests"]),
        tokens={name: amount for name, amount in _billables(totals).items() if name not in METERS},
        meters={name: amount for name, amount in _billables(totals).items() if name in METERS},
        costs={name: costs[name] for name in in_order(costs)},
        cost=sum(costs.values(), Decimal(0)) if priced else None,
        cost_without_cache=plain if priced else None,
        unpriced=tuple(Unpriced(*why, _whole(s["requests"]), _billables(s)) for why, s in sorted(missing.items())),
        reported_cost=totals["reported_cost"] if totals["reported_rows"] else None,
        reported_rows=int(totals["reported_rows"]),
        prices_version=tariff.catalog.version,
        keys=keys,
    )


def _billables(sums: Sums) -> dict[str, float]:
    return {name: _whole(sums[name]) for name in in_order(filter(is_billable, sums))}


def _whole(amount: float) -> float:
    return int(amount) if amount == int(amount) else amount
