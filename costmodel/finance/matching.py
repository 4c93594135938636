"""Match our sums with an invoice's charges, line by line."""

from collections import defaultdict
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, timezone
from decimal import Decimal

from costmodel.billing.bill import settle
from costmodel.billing.ledger import Ledger
from costmodel.catalog.buckets import SEARCHES, is_write
from costmodel.finance.invoices import ANY_WRITE, Invoice

ALL_MODELS, WEB_SEARCH = "all models", "web search"
MATCHES = "matches"
Key = tuple[str, str]


@dataclass(frozen=True)
class Line:
    """`difference` is invoiced minus computed. It is `quantity` plus `rate` where the invoice shows its counts."""

    day: str
    model: str
    computed: Decimal | None
    invoiced: Decimal
    difference: Decimal
    tolerance: Decimal
    status: str
    quantity: Decimal | None = None
    rate: Decimal | None = None
    bucket: str | None = None
    buckets: tuple["Line", ...] = ()


def matched_lines(ours: Ledger, invoice: Invoice, counted: Ledger | None) -> tuple[Line, ...]:
    catalog = ours.tariff.catalog
    zone = timezone(timedelta(seconds=invoice.offset))
    by_model = any(charge.model for charge in invoice.charges)
    searches_apart = any(charge.bucket == SEARCHES and not charge.model for charge in invoice.charges)
    lumps_writes = any(charge.bucket == ANY_WRITE for charge in invoice.charges)

    def place(day: str, model: str, bucket: str) -> tuple[Key, str]:
        name = WEB_SEARCH if bucket == SEARCHES and searches_apart else model if by_model else ALL_MODELS
        return (day, name), ANY_WRITE if lumps_writes and is_write(bucket) else bucket

    def sides(ledger: Ledger | None) -> dict[Key, dict[str, "_Side"]]:
        found: dict[Key, dict[str, _Side]] = defaultdict(lambda: defaultdict(_Side))
        for group in settle(ledger).groups if ledger else ():
            for name, amount in (group.tokens | group.meters).items():
                key, bucket = place(group.keys["day"], group.keys["model"], name)
                found[key][bucket].add(group.costs.get(name), amount)
        return found

    computed, repriced, invoiced = sides(ours), sides(counted), sides(None)
    for charge in invoice.charges:
        dated = charge.start == charge.start
        match = catalog.find(charge.model, charge.start if dated else ours.tariff.moment)
        day = datetime.fromtimestamp(charge.start, zone).date().isoformat() if dated else ""
        key, bucket = place(day, match.listing.id if match else charge.model, charge.bucket)
        invoiced[key][bucket].add(charge.amount, charge.quantity, charge.rows)
    keys = sorted(computed.keys() | invoiced.keys())
    return tuple(
        _line(key, computed[key], invoiced[key], repriced[key] if counted else None, invoice.rounding) for key in keys
    )


@dataclass
class _Side:
    cost: Decimal | None = Decimal(0)
    quantity: float | None = 0
    rows: int = 0

    def add(self, cost: Decimal | None, quantity: float | None, rows: int = 1) -> "_Side":
        self.cost = None if cost is None or self.cost is None else self.cost + cost
        self.quantity = None if quantity is None or self.quantity is None else self.quantity + quantity
        self.rows += rows
        return self


def _total(sides: dict[str, _Side]) -> _Side:
    total = _Side()
    for side in sides.values():
        total.add(side.cost, side.quantity, side.rows)
    return total


def _line(
    key: Key, ours: dict[str, _Side], theirs: dict[str, _Side], repriced: dict[str, _Side] | None, rounding: Decimal
) -> Line:
    buckets = []
    for name in dict.fromkeys([*ours, *theirs]) if theirs and "" not in theirs else ():
        own, billed = ours.get(name, _Side()), theirs.get(name, _Side())
        at_our_rate = billed.cost if not own.quantity else None
        if own.cost is not None and own.quantity and billed.quantity is not None:
            at_our_rate = own.cost * Decimal(repr(billed.quantity)) / Decimal(repr(own.quantity))
        buckets.append(replace(_compared(key, own, billed, at_our_rate, rounding), bucket=name))
    own, billed = _total(ours), _total(theirs)
    at_our_rate = _total(repriced).cost if repriced is not None else None
    if buckets and own.cost is not None and all(line.quantity is not None for line in buckets):
        at_our_rate = own.cost + sum(line.quantity or 0 for line in buckets)
    # A bucket too small to round to a cent may be missing from the invoice altogether.
    billed.rows += sum(name not in theirs for name in ours) * bool(buckets)
    line = _compared(key, own, billed, at_our_rate, rounding)
    differs = line.status == MATCHES and any(bucket.status != MATCHES for bucket in buckets)
    return replace(line, buckets=tuple(buckets), status="buckets differ" if differs else line.status)


def _compared(key: Key, ours: _Side, theirs: _Side, at_our_rate: Decimal | None, rounding: Decimal) -> Line:
    """`at_our_rate` is the provider's quantities at our prices."""
    invoiced, tolerance = theirs.cost or Decimal(0), rounding * max(theirs.rows, 1)
    difference = invoiced - (ours.cost or 0)
    if ours.cost is None:
        return Line(*key, None, invoiced, difference, tolerance, "unpriced")
    status = "differs" if ours.rows and theirs.rows else "only in usage" if ours.rows else "only on invoice"
    split = (None, None) if at_our_rate is None else (at_our_rate - ours.cost, invoiced - at_our_rate)
    return Line(
        *key, ours.cost, invoiced, difference, tolerance, MATCHES if abs(difference) <= tolerance else status, *split
    )
