"""Showback: who spent it, in rounded parts that add up to the rounded total."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from decimal import Decimal
from typing import Any, Unpack

from costmodel.billing.bill import Bill, settle
from costmodel.billing.ledger import Ledger
from costmodel.billing.periods import parse_period
from costmodel.display import Block, Grid, Result
from costmodel.errors import InputError
from costmodel.finance.rounding import rounded_parts
from costmodel.usage.bills import Keys, keys_of, ledger_of
from costmodel.usage.inputs import Source
from costmodel.usage.request import Options
from costmodel.usage.teams import UNALLOCATED

RULE = "Each call is charged to its own tag, so whoever writes a shared prefix pays to warm it."


@dataclass(frozen=True)
class Share:
    keys: dict[str, str]
    requests: float
    cost: Decimal | None
    savings: Decimal | None
    complete: bool


@dataclass(frozen=True, repr=False)
class Showback(Result):
    shares: tuple[Share, ...]
    bill: Bill

    @property
    def total(self) -> Decimal:
        return sum(filter(None, (share.cost for share in self.shares)), Decimal("0.00"))

    def to_dict(self) -> dict[str, Any]:
        return self.bill.to_dict() | {"total": self.total, "shares": [asdict(share) for share in self.shares]}

    def grid(self, most: int | None = None, with_total: bool = True) -> Grid:
        by, shown = list(self.shares[0].keys), list(self.shares[:most])
        if rest := self.shares[len(shown) :]:
            shown.append(_summed(f"{len(rest):,} others", by, rest))
        rows = [
            [*share.keys.values(), f"{share.requests:,.0f}"]
            + ["unpriced" if share.cost is None else f"{share.cost:,}" + (" + unpriced" if not share.complete else "")]
            + ["" if share.savings is None else f"{share.savings:,}"]
            for share in (*shown, *[_summed("total", by, self.shares)] * with_total)
        ]
        return Grid([*by, f"{self.bill.unit}s", f"cost ({self.bill.currency})", "savings"], rows, labels=len(by))

    def records(self) -> Iterator[dict[str, object]]:
        return ({**share.keys, **{k: v for k, v in asdict(share).items() if k != "keys"}} for share in self.shares)

    def blocks(self) -> list[Block]:
        return [self.grid(), RULE, *self.bill.evidence()]


def _summed(name: str, by: list[str], shares: tuple[Share, ...]) -> Share:
    cost, savings = (
        sum(filter(None, (getattr(s, field) for s in shares)), Decimal("0.00")) for field in ("cost", "savings")
    )
    keys = dict.fromkeys(by, "") | {by[0]: name}
    return Share(keys, sum(share.requests for share in shares), cost, savings, all(share.complete for share in shares))


def showback(
    source: Source, by: Keys = "team", tz: str = "UTC", period: str | None = None, **options: Unpack[Options]
) -> Showback:
    """Spend by any tag, largest first. `teams=FILE` maps keys or projects to the tag `team`."""
    if not keys_of(by):
        raise InputError("by must name a tag.")
    if period is None:
        return showback_of(ledger_of(source, by, tz, **options))
    parse_period(period, "period")
    return showback_of(ledger_of(source, [*keys_of(by), "day"], tz, **options).within(period, "period", keys_of(by)))


def showback_of(ledger: Ledger) -> Showback:
    named = replace(ledger, lines={})
    for (key, card), sums in ledger.lines.items():
        named.post(tuple(value or UNALLOCATED for value in key), card, sums)
    bill = settle(named)
    groups = sorted(bill.groups, key=lambda group: -(group.cost or 0))
    costs, savings = (rounded_parts([getattr(g, name) or Decimal(0) for g in groups]) for name in ("cost", "savings"))
    shares = (
        Share(
            group.keys,
            group.requests,
            None if group.cost is None else cost,
            None if group.cost is None else saved,
            complete=group.complete,
        )
        for group, cost, saved in zip(groups, costs, savings, strict=True)
    )
    return Showback(tuple(shares), bill)
