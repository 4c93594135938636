"""Read a provider's cost export into charges."""

import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np

from costmodel.catalog.buckets import OUTPUT, READ, SEARCHES, UNCACHED, WRITE_PREFIX
from costmodel.errors import InputError
from costmodel.files import PathLike
from costmodel.units import DAY, HOUR
from costmodel.usage.formats import parts_of, reporting, sheets_of
from costmodel.usage.logs import reports
from costmodel.usage.logs.lines import as_utf8, documents
from costmodel.usage.request import Findings
from costmodel.usage.streams import files_under
from costmodel.usage.tables.cells import Cells
from costmodel.usage.tables.layouts import layout_for
from costmodel.usage.tables.sheets import NoHeaderError, Sheet

ANY_WRITE = "cache_write"
_COLUMNS = {
    "amount": ("cost_usd", "amount_value", "cost", "amount"),
    "time": ("usage_date_utc", "start_time_iso", "start_time", "utc_date", "day", "date", "time"),
    "model": ("model",),
    "item": ("line_item",),
    "kind": ("token_type", "bucket"),
    "fee": ("cost_type",),
    "currency": ("amount_currency", "currency"),
    "quantity": ("quantity",),
    "unit": ("quantity_unit",),
}
_SIGNS = {"€": "EUR", "£": "GBP", "[¥￥]": "CNY"}
_BUCKETS = (
    ("search", SEARCHES),
    ("write|creation", ANY_WRITE),
    ("no.cache|uncached|miss", UNCACHED),
    ("cached|read|hit", READ),
    ("output", OUTPUT),
    ("input", UNCACHED),
)


@dataclass(frozen=True)
class Charge:
    start: float
    model: str
    bucket: str
    amount: Decimal
    currency: str
    quantity: float | None = None
    rows: int = 1
    """How many rounded amounts it adds up."""


@dataclass(frozen=True)
class Invoice:
    charges: list[Charge]
    offset: float
    """Seconds east of UTC at which its days begin."""
    has_usage: bool
    """Whether it holds the provider's own token counts too."""
    notes: list[str]

    @property
    def rounding(self) -> Decimal:
        """Half of the last decimal place that its amounts use, and at most half a cent."""
        places = max((-int(charge.amount.normalize().as_tuple().exponent) for charge in self.charges), default=9)
        return Decimal("0.5").scaleb(-min(max(places, 2), 9))


def read_invoice(path: PathLike) -> Invoice:
    counted: Counter[Charge] = Counter()
    offsets: list[float] = []
    findings, has_usage = Findings(), False
    for file in files_under(path):
        with reporting(file, findings):
            for name, kind, stream in parts_of(file):
                own = _charges_in(name, kind, stream, findings, offsets)
                counted |= Counter(own)  # a second download of the same lines adds nothing
                has_usage |= not own
    if findings.problems:
        raise InputError(findings.problems[0])
    charges = list(counted.elements())
    if not offsets and charges and len(starts := {charge.start % DAY for charge in charges}) == 1:
        offsets = [(DAY / 2 - starts.pop()) % DAY - DAY / 2]
    return Invoice(charges, offsets[0] if offsets else 0, has_usage, findings.note_lines())


def _charges_in(name: str, kind: str, stream: Any, findings: Findings, offsets: list[float]) -> list[Charge]:
    if kind == "json":
        pages = list(documents(as_utf8(stream)))
        if pages and isinstance(pages[-1], dict) and pages[-1].get("has_more"):
            findings.notes["The cost report says that it has more pages. Check that all are included."] = 1
        return [charge for page in pages for charge in _from_report(page)]
    try:
        sheets = [] if kind == "parquet" else sheets_of(name, kind, stream, _is_header, findings)
    except NoHeaderError:
        raise InputError("it is not a known cost export. A plain one needs day, model and cost") from None
    costs = (sheet for sheet in sheets if not layout_for(sheet.columns.keys(), {}))
    return [charge for sheet in costs for charge in _from_sheet(sheet, findings, offsets)]


def _is_header(names: Collection[str]) -> bool:
    return bool(layout_for(names, {})) or all(set(_COLUMNS[role]) & set(names) for role in ("amount", "time"))


def _from_sheet(sheet: Sheet, findings: Findings, offsets: list[float]) -> Iterator[Charge]:
    found = {role: next((name for name in names if name in sheet.columns), "") for role, names in _COLUMNS.items()}
    cells = Cells(sheet, {}, findings)
    cells.learn_decimal_mark([], [found["amount"]])
    amounts, times = cells.decimals(found["amount"]), cells.times(found["time"])[0]
    quantities = cells.amounts(found["quantity"]) if found["quantity"] else np.full(len(times), np.nan)
    texts = {role: cells.labels(name) for role, name in found.items() if name}
    cells.refuse(np.isnan(times) & np.array([bool(a) for a in amounts], bool), lambda _: "it has an amount but no date")
    if "model" in texts:
        blank = np.array([amount is None for amount in amounts], bool)
        cells.refuse(blank & texts["model"].lookup(map(bool, texts["model"].values)), lambda _: "it has no amount")
    if zone := re.search(r"T.*([+-])(\d\d):?(\d\d)$", next(iter(texts["time"].values), "")):
        offsets.append(int(f"{zone[1]}1") * (int(zone[2]) * HOUR + int(zone[3]) * 60))
    for row, amount in enumerate(amounts):
        if amount is not None and not np.isnan(times[row]):
            yield _charge(times[row], amount, quantities[row], {role: column.at(row) for role, column in texts.items()})


def _from_report(record: Any) -> Iterator[Charge]:
    """Anthropic gives a string of cents, and OpenAI an object in whole units."""
    page = record.get("data") if isinstance(record, dict) else None
    for bucket in page if isinstance(page, list) else [record]:
        for start, _, result in (
            reports.results_of(bucket) if isinstance(bucket, dict) and reports.is_bucket(bucket) else ()
        ):
            if (amount := result.get("amount")) is None:
                continue
            whole = amount if isinstance(amount, dict) else {}
            texts = {
                role: str((result | whole).get(names[-1 if role == "currency" else 0]) or "")
                for role, names in _COLUMNS.items()
            }
            try:
                value = Decimal(str(whole.get("value"))) if whole else Decimal(str(amount)) / 100
            except ArithmeticError:
                value = Decimal("NaN")
            if not value.is_finite() or start != start:
                raise InputError(f"the amount {str(amount)[:40]!r} is not a number, or has no date")
            yield _charge(start, value, float(result.get("quantity") or "nan"), texts)


def _charge(start: float, amount: Decimal, quantity: float, texts: dict[str, str]) -> Charge:
    # OpenAI's line items read "batch | gpt-5.4, cached input".
    named, _, detail = texts.get("item", "").rpartition("| ")[2].partition(", ")
    kind = (texts.get("kind") or detail or texts.get("fee") or named * ("search" in named and " " in named)).lower()
    bucket = next((bucket for pattern, bucket in _BUCKETS if re.search(pattern, kind)), "" if "token" in kind else kind)
    if bucket == ANY_WRITE and (ttl := re.search(r"\d+[mh]", kind)):
        bucket = WRITE_PREFIX + ttl[0]
    scale = {"": 1, "tokens": 1, "token": 1, "1000_tokens": 1000}.get(texts.get("unit", "").lower())
    counted = float(quantity) * scale if scale and quantity == quantity else None
    model = texts.get("model") or named * (bucket != SEARCHES)
    signs = (code for sign, code in _SIGNS.items() if re.search(f"(?i){sign}|{code}", texts.get("amount", "")))
    return Charge(float(start), model, bucket, amount, (texts.get("currency") or next(signs, "USD")).upper(), counted)
