"""Why spend moved between two periods."""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Unpack

from costmodel.billing.bill import Bill, exact_costs, settle
from costmodel.billing.caveats import Caveat
from costmodel.billing.ledger import Ledger
from costmodel.billing.periods import parse_period
from costmodel.catalog.buckets import METERS, STORAGE, is_billable, is_input
from costmodel.display import Block, Grid, Result
from costmodel.finance.rounding import rounded_parts
from costmodel.usage.bills import ledger_of
from costmodel.usage.inputs import Source
from costmodel.usage.request import Options

EFFECTS = {
    "volume": "Volume: requests",
    "size": "Size: tokens a request",
    "mix": "Model mix",
    "cache": "Cache behaviour",
    "price": "Price",
}
Leaf = tuple[str, str, str, str]
"""A model, its long-context tier, the rest of its price variant, and a bucket."""
Ratio = Decimal | None


@dataclass(frozen=True, repr=False)
class Variance(Result):
    """`effects` add up to `after` minus `before`."""

    periods: tuple[str, str]
    before: Decimal
    after: Decimal
    effects: dict[str, Decimal]
    bill: Bill
    """Both periods together, for its evidence."""

    def to_dict(self) -> dict[str, Any]:
        evidence = ("currency", "tz", "unpriced", "problems", "assumptions", "prices_version")
        figures = {"before": self.before, "after": self.after, "effects": self.effects, "periods": self.periods}
        return figures | {name: value for name, value in self.bill.to_dict().items() if name in evidence}

    def verdict(self) -> str:
        start, end = self._ends()
        before, after, change = (f"{self.bill.currency} {n:,}" for n in (start, end, abs(end - start)))
        partial = "" if self.bill.complete else " These figures are incomplete: some usage is left out."
        largest = max(self.effects, key=lambda name: abs(self.effects[name]))
        text = f"Spend went from {before} in {self.periods[0]} to {after} in {self.periods[1]}"
        direction = "up" if self.after >= self.before else "down"
        return f"{text}, {direction} {change}. The largest effect is {largest}.{partial}"

    def _ends(self) -> tuple[Decimal, Decimal]:
        places = 2 if max(self.before, self.after) >= 1 else 6
        return rounded_parts([self.before], places)[0], rounded_parts([self.after], places)[0]

    def grid(self) -> Grid:
        start, end = self._ends()
        places = -int(end.as_tuple().exponent)
        names = (
            EFFECTS
            if self.bill.counts_requests
            else EFFECTS | {"volume": "Volume: tokens", "size": "Size: output share"}
        )
        steps = zip(names.values(), rounded_parts(list(self.effects.values()), places, end - start), strict=True)
        rows = [
            [self.periods[0], f"{start:,}"],
            *([name, f"{step + 0:+,}"] for name, step in steps),
            [self.periods[1], f"{end:,}"],
        ]
        return Grid(["", self.bill.currency], rows)

    def records(self) -> Iterator[dict[str, object]]:
        steps = {"before": self.before, **self.effects, "after": self.after}
        return ({"step": name, "amount": amount} for name, amount in steps.items())

    def blocks(self) -> list[Block]:
        return [self.verdict(), self.grid(), *self.bill.evidence()]


def variance(source: Source, before: str, after: str, tz: str = "UTC", **options: Unpack[Options]) -> Variance:
    """Bridge two periods through volume, size, model mix, cache behaviour and price, with no remainder."""
    parse_period(before, "before"), parse_period(after, "after")
    return variance_of(ledger_of(source, ["day"], tz, **options), before, after)


def variance_of(ledger: Ledger, before: str, after: str) -> Variance:
    """Cost is a product of five factors. Each gets its mean effect over every order of changing them (Shapley)."""
    parts = [ledger.within(period, name) for name, period in (("before", before), ("after", after))]
    by_tokens = bool(ledger.caveats[Caveat.NO_REQUEST_COUNT])
    old, new = (_Sums(part, by_tokens) for part in parts)
    effects = [Decimal(0)] * len(EFFECTS)
    for leaf in old.costs.keys() | new.costs.keys():
        was, now = _filled(old.ratios(leaf), new.ratios(leaf)), _filled(new.ratios(leaf), old.ratios(leaf))
        for i in range(len(EFFECTS)):
            others = [(x, y) for j, (x, y) in enumerate(zip(was, now, strict=True)) if j != i]
            for picks in itertools.product((0, 1), repeat=len(others)):
                weight = Decimal(1) / (len(EFFECTS) * math.comb(len(others), sum(picks)))
                effects[i] += (
                    weight * (now[i] - was[i]) * math.prod(pair[pick] for pair, pick in zip(others, picks, strict=True))
                )
    both = parts[0].regrouped([]).merge(Ledger(ledger.tariff, lines=parts[1].lines))
    both.notes = [
        *both.notes,
        *(["Without request counts, volume and mix are measured in tokens."] if by_tokens else []),
    ]
    totals = [sum(sums.costs.values(), Decimal(0)) for sums in (old, new)]
    exact = rounded_parts(effects, 14, round(totals[1] - totals[0], 14))
    return Variance((before, after), totals[0], totals[1], dict(zip(EFFECTS, exact, strict=True)), settle(both))


def _kind(bucket: str) -> str:
    return "input" if is_input(bucket) or bucket == STORAGE else bucket


class _Sums:
    """One period's priced amounts, at each level that a factor divides by."""

    def __init__(self, ledger: Ledger, by_tokens: bool) -> None:
        self.costs: dict[Leaf, Decimal] = defaultdict(Decimal)
        self.amounts: dict[tuple[str, ...], Decimal] = defaultdict(Decimal)
        self.listed: dict[Leaf, Decimal] = {}
        self.weights: dict[str, Decimal] = defaultdict(Decimal)
        for card, sums in ((card, sums) for (_, card), sums in ledger.lines.items() if card.rates):
            tier, rest = card.variant.partition(", ")[::2] if card.variant.startswith("over") else ("", card.variant)
            self.listed |= {(card.model, tier, rest, name): rate / 10**6 for name, rate in card.rates.items()}
            tokens = sum(amount for name, amount in sums.items() if is_billable(name) and name not in METERS)
            self.weights[card.model] += Decimal(repr(tokens if by_tokens else sums.get("requests", 0)))
            for bucket, cost in exact_costs(card, sums)[0].items():
                amount = Decimal(repr(sums[bucket]))
                self.costs[card.model, tier, rest, bucket] += cost
                self.amounts["bucket", card.model, tier, rest, bucket] += amount
                self.amounts["variant", card.model, tier, rest, _kind(bucket)] += amount * (bucket != STORAGE)
                self.amounts["tier", card.model, tier, _kind(bucket)] += amount * (bucket != STORAGE)
        self.volume = sum(self.weights.values(), Decimal(0)) or Decimal(1)
        self.models = {leaf[0] for leaf in self.costs}

    def ratios(self, leaf: Leaf) -> list[Ratio]:
        """Volume, size, mix, cache share, and the two parts of price. None where this period cannot say."""
        model, tier, rest, bucket = leaf
        # An advisor model has tokens but no requests of its own.
        weight = self.weights[model] or self.volume * (model in self.models)
        own = self.amounts["bucket", *leaf]
        in_variant = self.amounts["variant", model, tier, rest, _kind(bucket)] or own
        in_tier = self.amounts["tier", model, tier, _kind(bucket)] or in_variant
        rate = self.costs[leaf] / own if own else self.listed.get(leaf)
        return [
            self.volume,
            _over(in_tier, weight),
            weight / self.volume,
            _over(own, in_variant),
            _over(in_variant, in_tier),
            rate,
        ]


def _over(part: Decimal, whole: Decimal) -> Ratio:
    return part / whole if whole else None


def _filled(own: list[Ratio], other: list[Ratio]) -> list[Decimal]:
    """What a period cannot say is taken as unchanged, so that a new model counts as mix."""
    *factors, share, rate = ((x if x is not None else y) or Decimal(0) for x, y in zip(own, other, strict=True))
    return [*factors, share * rate]
