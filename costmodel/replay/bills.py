"""Price the same traffic under another lifetime, keep-alive, date, model or provider."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Unpack

from costmodel.billing.bill import Bill, settle
from costmodel.catalog.tariff import open_tariff
from costmodel.display import Block, Grid
from costmodel.errors import InputError
from costmodel.lifetimes.offers import NONE
from costmodel.replay.pool import Pool
from costmodel.replay.whatif import Change, replayed_ledgers
from costmodel.units import format_amount, format_money, parse_count, parse_duration, parse_number
from costmodel.usage.inputs import Source
from costmodel.usage.request import Findings, Options, split_options
from costmodel.usage.sources import load


@dataclass(frozen=True, repr=False, kw_only=True)
class Replay(Bill):
    """An estimated bill. The ends of `range` are the best and worst readings of what the log cannot show."""

    recorded: Bill
    range: tuple[Decimal | None, Decimal | None]

    @property
    def straddles(self) -> bool:
        (low, high), recorded = self.range, self.recorded.cost
        return low is not None and high is not None and recorded is not None and low < recorded < high

    def to_dict(self) -> dict[str, Any]:
        more = {"recorded": self.recorded.to_dict(), "range": list(self.range), "straddles": self.straddles}
        return super().to_dict() | more

    def verdict(self) -> str:
        (low, high), recorded = self.range, self.recorded.cost
        if self.cost is None or low is None or high is None or not recorded:
            return super().verdict()
        spread = f" ({format_amount(low)} to {format_amount(high)})" if low != high else ""
        text = f"This would cost {format_money(self.cost, self.currency)}{spread}, against the recorded "
        text += f"{format_amount(recorded)}: {self.cost / recorded - 1:+.1%}."
        text += " The range straddles the recorded cost, so the log alone does not settle it." if self.straddles else ""
        return text + (
            " Some usage is not priced, so the two may not be comparable."
            if self.unpriced or self.recorded.unpriced
            else ""
        )

    def records(self) -> Iterator[dict[str, object]]:
        low, high = self.range
        return ({**row, "low": low, "high": high, "recorded_cost": self.recorded.cost} for row in super().records())

    def blocks(self) -> list[Block]:
        rows = [
            [name, *(f"{bill.tokens.get(name, 0):,.0f}" for bill in (self.recorded, self))]
            + [format_amount(bill.costs.get(name, 0)) for bill in (self.recorded, self)]
            for name in {**self.recorded.tokens, **self.tokens}
        ]
        header = [
            "bucket",
            "recorded tokens",
            "replayed tokens",
            f"recorded {self.currency}",
            f"replayed {self.currency}",
        ]
        return [self.verdict(), Grid(header, rows), *self.evidence()]


def replay_usage(
    source: Source,
    ttl: str | None = None,
    keep_alive: int | str | None = None,
    model: str | None = None,
    ping_every: str | float | None = None,
    token_ratio: float | str | None = None,
    auto_ttl: str | float | None = None,
    break_rate: float | str | None = None,
    **options: Unpack[Options],
) -> Replay:
    """The recorded traffic under another policy. With no change it returns the recorded bill.

    `ttl` is a lifetime or "none". `on` reprices every call at that date. `token_ratio` is the new model's
    tokens for each recorded one. `break_rate` is the share of expired prefixes assumed to have changed too.
    """
    change = Change(
        ttl=None if ttl is None else str(ttl).strip().lower(),
        pings=parse_count(keep_alive or 0, "keep_alive", high=10**4),
        every=None if ping_every is None else parse_duration(ping_every, "ping_every"),
        model=model,
        ratio=1 if token_ratio is None else parse_number(token_ratio, "token_ratio", 0.1, 10),
        auto_ttl=None if auto_ttl is None else parse_duration(auto_ttl, "auto_ttl"),
        break_rate=None if break_rate is None else parse_number(break_rate, "break_rate", high=1),
    )
    if change.ttl == NONE and change.pings:
        raise InputError("keep_alive cannot help when nothing is cached.")
    reading, pricing = split_options(options)
    tariff = open_tariff(**pricing)
    later = replace(tariff, reprices=pricing.get("on") is not None)
    replay = functools.partial(replayed_ledgers, change, tariff, later)
    if hasattr(source, "to_delayed"):
        from costmodel.replay.cluster import replayed_partitions

        recorded, likely, best, worst = replayed_partitions(source, replay, findings := Findings(), reading)
    else:
        usage = load(source, **reading)
        (recorded, likely, best, worst), findings = replay(usage.table, Pool()), usage.findings
    for ledger in (recorded, likely):
        findings.report_to(ledger)
    bill = settle(likely)
    ends = [cost for cost in (bill.cost, settle(best).cost, settle(worst).cost) if cost is not None]
    return Replay(**vars(bill), recorded=settle(recorded), range=(min(ends, default=None), max(ends, default=None)))
