"""Set our bill against the provider's cost export."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal
from typing import Any, Unpack

from costmodel.billing.bill import NO_LABEL, Bill, settle
from costmodel.billing.caveats import Caveat
from costmodel.billing.ledger import Ledger
from costmodel.billing.periods import parse_period, time_zone
from costmodel.catalog.buckets import bucket_label
from costmodel.display import Block, Grid, Notes, Result
from costmodel.errors import InputError
from costmodel.files import PathLike
from costmodel.finance.invoices import Charge, Invoice, read_invoice
from costmodel.finance.matching import MATCHES, Line, matched_lines
from costmodel.units import format_amount, format_money, plural
from costmodel.usage.bills import ledger_of
from costmodel.usage.inputs import Source
from costmodel.usage.request import Options, split_options


@dataclass(frozen=True, repr=False)
class Reconciliation(Result):
    computed: Decimal
    invoiced: Decimal
    lines: tuple[Line, ...]
    findings: tuple[str, ...]
    bill: Bill

    @property
    def matches(self) -> bool:
        return all(line.status == MATCHES for line in self.lines)

    def to_dict(self) -> dict[str, Any]:
        evidence = ("currency", "tz", "unpriced", "problems", "assumptions", "prices_version")
        totals = {"computed": self.computed, "invoiced": self.invoiced, "difference": self.invoiced - self.computed}
        details = {"matches": self.matches, "lines": [asdict(line) for line in self.lines], "findings": self.findings}
        return totals | details | {name: value for name, value in self.bill.to_dict().items() if name in evidence}

    def verdict(self) -> str:
        ours, theirs = (format_money(amount, self.bill.currency) for amount in (self.computed, self.invoiced))
        off = sum(line.status != MATCHES for line in self.lines)
        agreement = (
            f"{off:,} of {plural(len(self.lines), 'line')} do not match."
            if off
            else "Every line matches within the invoice's rounding."
        )
        return f"We compute {ours} and the provider invoiced {theirs}. {agreement}"

    def grid(self, only_differences: bool = False) -> Grid:
        """By day, or only the lines that do not match, largest first."""
        lines = sorted(self.lines, key=lambda line: -abs(line.difference)) if only_differences else self.lines
        shown = [
            part
            for line in lines
            if line.status != MATCHES or not only_differences
            for part in (line, *(b for b in line.buckets if b.status != MATCHES and "differ" in line.status))
        ]
        rows = [
            [
                line.day or NO_LABEL,
                f"  {bucket_label(line.bucket)}" if line.bucket else line.model or NO_LABEL,
                line.status,
            ]
            + [
                "" if n is None else format_amount(n)
                for n in (line.computed, line.invoiced, line.difference, line.quantity, line.rate)
            ]
            for line in shown
        ]
        header = ["day", "model", "status", "computed", "invoiced", "difference", "from quantity", "from rate"]
        return Grid(header, rows, labels=3)

    def records(self) -> Iterator[dict[str, object]]:
        names = ("day", "model", "status", "computed", "invoiced", "difference", "quantity", "rate")
        return ({name: getattr(line, name) for name in names} for line in self.lines)

    def blocks(self) -> list[Block]:
        return [self.verdict(), Notes("Findings", self.findings), self.grid(), *self.bill.evidence()]


def reconcile(
    source: Source,
    invoice: PathLike | Sequence[PathLike],
    tz: str | None = None,
    period: str | None = None,
    **options: Unpack[Options],
) -> Reconciliation:
    """Our bill against a cost export, by day and model. The currency and the days follow the invoice."""
    paths = [invoice] if isinstance(invoice, str | os.PathLike) else invoice
    theirs, name = read_invoice(paths, options.get("overlap")), ", ".join(map(str, paths))
    currency = _currency(theirs, options.get("currency"), name)
    options = options | {"currency": currency}
    own_zone = (
        datetime.fromtimestamp(0, timezone(timedelta(seconds=theirs.offset))).isoformat()[-6:].replace("+00:00", "UTC")
    )
    zone = tz or own_zone
    overlap, pricing = options.get("overlap"), split_options(options)[1]
    counted = ledger_of(invoice, ["day", "model"], zone, overlap=overlap, **pricing) if theirs.has_usage else None
    if not theirs.charges:
        theirs = replace(theirs, charges=_reported(counted, name))
    ours = ledger_of(source, ["day", "model"], zone, **options)
    first, last = parse_period(period, "period") if period else ("", "~")
    lines = tuple(line for line in matched_lines(ours, theirs, counted) if first <= line.day <= last)
    bill = settle(ours.within(period, "period") if period else ours)
    findings = (
        [f"The invoice's currency is {currency}, so the {currency} price list is used."] if currency != "USD" else []
    )
    offsets = {datetime.fromtimestamp(c.start, time_zone(zone)).utcoffset() for c in theirs.charges if not counted}
    if offsets - {timedelta(seconds=theirs.offset)} and any(line.status != MATCHES for line in lines):
        findings.append(f"Day boundary mismatch: the invoice's days are in {own_zone}, not {zone}. Leave out --tz.")
    elif ours.caveats[Caveat.CROSSES_DAYS]:
        findings.append(f"Day boundary mismatch: the usage is summed over days that are not the invoice's ({zone}).")
    elif _cancels_across_days(lines) and not ours.undated():
        findings.append(
            "Day boundary mismatch: each model's total matches, but not its days."
            + _likely_zone(source, theirs, options)
        )
    used, billed = (
        {line.day for line in lines if line.status != other} for other in ("only on invoice", "only in usage")
    )
    if not used & billed:
        findings.insert(0, "The usage and the invoice have no day in common. Check that they cover the same period.")
    findings += theirs.notes
    invoiced = sum((line.invoiced for line in lines), Decimal(0))
    return Reconciliation(bill.cost or Decimal(0), invoiced, lines, tuple(findings), replace(bill, groups=()))


def _currency(invoice: Invoice, asked: str | None, path: object) -> str:
    found = sorted({charge.currency for charge in invoice.charges}) or ["USD"]
    if len(found) > 1:
        raise InputError(f"{path}: currency mismatch: it mixes {' and '.join(found)}. Split it by currency.")
    if asked and asked.upper() != found[0]:
        raise InputError(f"Currency mismatch: {path} is in {found[0]}, not {asked.upper()}. Use --currency {found[0]}.")
    return found[0]


def _reported(counted: Ledger | None, path: object) -> list[Charge]:
    """A gateway's activity log is its own invoice."""
    groups = [group for group in settle(counted).groups if group.reported_cost is not None] if counted else []
    if not groups:
        raise InputError(f"{path} holds no costs. Give the provider's cost export, not its usage export.")
    return [
        Charge(
            datetime.fromisoformat(group.keys["day"]).replace(tzinfo=UTC).timestamp()
            if group.keys["day"]
            else float("nan"),
            group.keys["model"],
            "",
            round(Decimal(repr(group.reported_cost)), 12),
            "USD",
            rows=group.reported_rows,
        )
        for group in groups
    ]


def _cancels_across_days(lines: tuple[Line, ...]) -> bool:
    differences: dict[str, Decimal] = defaultdict(Decimal)
    tolerances: dict[str, Decimal] = defaultdict(Decimal)
    for line in lines:
        differences[line.model] += line.difference
        tolerances[line.model] += line.tolerance
    daily = any(abs(line.difference) > line.tolerance for line in lines)
    return daily and all(abs(differences[model]) <= tolerances[model] for model in differences)


def _likely_zone(source: Source, invoice: Invoice, options: Options) -> str:
    """Try each whole-hour offset on hourly sums."""
    if not all(
        isinstance(item, str | os.PathLike) for item in (source if isinstance(source, list | tuple) else [source])
    ):
        return ""
    hours = [g for g in settle(ledger_of(source, ["hour"], "UTC", **options)).groups if g.keys["hour"]]
    billed: dict[Any, float] = defaultdict(float)
    for charge in (charge for charge in invoice.charges if charge.start == charge.start):
        billed[datetime.fromtimestamp(charge.start + invoice.offset, UTC).date()] += float(charge.amount)

    def misfit(offset: int) -> float:
        left = billed.copy()
        for group in hours:
            left[(datetime.fromisoformat(group.keys["hour"]) + timedelta(hours=offset)).date()] -= float(
                group.cost or 0
            )
        return sum(map(abs, left.values()))

    fitting = [offset for offset in range(-12, 15) if misfit(offset) <= float(invoice.rounding) * len(invoice.charges)]
    return (
        f" The days fit a time zone of UTC{' to UTC'.join(dict.fromkeys(f'{n:+}' for n in (fitting[0], fitting[-1])))}."
        if fitting
        else ""
    )
