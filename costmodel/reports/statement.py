"""What every export is made from: one period's streamed sums, and the calls themselves if they are few enough."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Unpack

from costmodel.billing.bill import Bill, exact_costs, settle
from costmodel.billing.ledger import Ledger
from costmodel.billing.periods import parse_period, time_zone
from costmodel.billing.table import Table, concatenate
from costmodel.catalog.buckets import in_order, is_billable
from costmodel.catalog.cards import Card
from costmodel.catalog.tariff import open_tariff
from costmodel.errors import InputError
from costmodel.finance.reconciliation import Reconciliation
from costmodel.usage.bills import Keys, check_keys, keys_of
from costmodel.usage.inputs import Source
from costmodel.usage.privacy import for_report, without_quotes
from costmodel.usage.request import Findings, Options, split_options
from costmodel.usage.sources import Usage, tables_in
from costmodel.usage.teams import TEAM, UNALLOCATED

MAX_REPLAYED = 3_000_000
"""Replays need every call in memory."""
_FOR_REPLAY = ("thread", "agent", "miss_reason", "started")


@dataclass(frozen=True)
class Item:
    """One bucket of one day, tag and rate card."""

    day: str
    tags: tuple[str, ...]
    card: Card
    bucket: str
    amount: float
    cost: Decimal | None
    cost_without_cache: Decimal | None


@dataclass(frozen=True)
class Statement:
    by: tuple[str, ...]
    ledger: Ledger
    """The period, by the tags and then by day."""
    history: Ledger
    """All the usage, by day."""
    calls: Usage | None
    bill: Bill
    period: str
    reconciliation: Reconciliation | None = None

    @property
    def stamp(self) -> dict[str, str]:
        bill = self.bill
        return {
            "Period": self.period,
            "Time zone": bill.tz,
            "Currency": bill.currency,
            "Catalog version": bill.prices_version,
        }

    def items(self) -> Iterator[Item]:
        for (key, card), sums in sorted(self.ledger.lines.items(), key=lambda line: (line[0][0], line[0][1].model)):
            named = dict(zip(self.ledger.by, key, strict=True))
            tags = tuple(named[name] or UNALLOCATED for name in self.by)
            for bucket in in_order(filter(is_billable, sums)):
                costs, plain = exact_costs(card, {bucket: sums[bucket]})
                yield Item(named["day"], tags, card, bucket, sums[bucket], costs.get(bucket), plain if costs else None)


def statement_of(
    source: Source,
    by: Keys = (),
    period: str | None = None,
    tz: str = "UTC",
    replays: bool = False,
    **options: Unpack[Options],
) -> Statement:
    reading, pricing = split_options(options)
    tags = keys_of(by) or ((TEAM,) if reading.get("teams") else ())
    time_zone(tz)
    first, last = parse_period(period, "period") if period else ("", "~")
    tariff, findings = open_tariff(**pricing), Findings()
    ledger, history = Ledger(tariff, tuple(dict.fromkeys([*tags, "day"])), tz), Ledger(tariff, ("day",), tz)
    kept: list[Table] | None = [] if replays else None
    for table in tables_in(source, findings, (*tags, *_FOR_REPLAY * replays), replays, **reading):
        table = for_report(table, tags)
        if period:
            days = history.add(table).key_column("day", table)
            table = table.take(days.lookup(first <= day <= last for day in days.values))
        ledger.add(table)
        if kept is not None:
            kept = [*kept, table] if table.size + sum(part.size for part in kept) <= MAX_REPLAYED else None
    if not ledger.lines:
        raise InputError(f"period: the usage has nothing in {period}.")
    check_keys(tags, ledger.columns, findings)
    findings.problems = list(map(without_quotes, findings.problems))
    findings.report_to(ledger)
    ledger.problems += history.undated()
    days_used = sorted({key[ledger.by.index("day")] for key, _ in ledger.lines} - {""})
    span = f"{first} to {last}" if period else f"{days_used[0]} to {days_used[-1]}" if days_used else "undated"
    calls = Usage(concatenate(kept), Findings()) if kept else None
    return Statement(
        tags, ledger, history if period else ledger.regrouped(["day"]), calls, settle(ledger.regrouped([])), span
    )
