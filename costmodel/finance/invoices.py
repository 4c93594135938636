"""Read a provider's cost export into charges."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal

import numpy as np

from costmodel.billing.caveats import Caveat
from costmodel.billing.table import Labels, Table
from costmodel.catalog.buckets import OUTPUT, READ, SEARCHES, UNCACHED, WRITE_PREFIX
from costmodel.errors import InputError
from costmodel.files import PathLike
from costmodel.units import DAY, HOUR
from costmodel.usage.counts.cells import labels_of
from costmodel.usage.counts.times import read_time
from costmodel.usage.files import reporting, sheets_of
from costmodel.usage.identity.overlaps import SCOPES, Answers, counted, with_last_periods
from costmodel.usage.identity.rows import MONEY
from costmodel.usage.logs.lines import as_utf8, documents
from costmodel.usage.logs.records import dig, first, objects_in
from costmodel.usage.readers.reports import STARTS, is_bucket
from costmodel.usage.request import Findings, Place
from costmodel.usage.streams import Part, files_under, has_data_name, parts_of, read_whole
from costmodel.usage.tables.headers import is_usage
from costmodel.usage.tables.sheets import NoHeaderError, Sheet, data_cells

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
    **{scope: (scope,) for scope in SCOPES},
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
    scopes: tuple[str, ...] = ()
    """Its workspace, project and the like, in the order of SCOPES."""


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


def read_invoice(paths: Sequence[PathLike], overlap: str | None = None) -> Invoice:
    """Files that cover the same days are settled as usage exports are."""
    placed: list[tuple[Place, Charge]] = []
    offsets: list[float] = []
    files = dict(enumerate((file for path in paths for file in files_under(path, has_data_name)), 1))
    findings, has_usage = Findings(), False
    for origin, file in files.items():
        with reporting(Place(file), findings):
            for number, part in enumerate(parts_of(file)):
                own = _charges_in(part, findings, offsets)
                placed += [(Place(file, origin, number), charge) for charge in own or ()]
                has_usage |= own is None
    if findings.problems:
        raise InputError(findings.problems[0])
    counts = counted(_as_sums(placed), Answers(overlap, files)) if placed else np.zeros(0, bool)
    charges = [charge for (_, charge), counts_once in zip(placed, counts, strict=True) if counts_once]
    if not offsets and charges and len(starts := {charge.start % DAY for charge in charges}) == 1:
        offsets = [(DAY / 2 - starts.pop()) % DAY - DAY / 2]
    return Invoice(charges, offsets[0] if offsets else 0, has_usage, findings.note_lines())


def _as_sums(placed: list[tuple[Place, Charge]]) -> Table:
    places, charges = zip(*placed, strict=True)
    numbers = {
        "origin": np.array([place.origin for place in places], np.int32),
        "part": np.array([place.part for place in places], np.int32),
        "time": np.array([charge.start for charge in charges]),
        "span": np.full(len(charges), DAY),
        MONEY: np.array([float(charge.amount) for charge in charges]),
    }
    labels = {scope: Labels.of(charge.scopes[i] for charge in charges) for i, scope in enumerate(SCOPES)}
    table = Table(len(charges), numbers, labels | {"model": Labels.of(charge.model for charge in charges)})
    return with_last_periods(table.with_caveat(Caveat.EXPORTED))


def _charges_in(part: Part, findings: Findings, offsets: list[float]) -> list[Charge] | None:
    """None for a file of usage."""
    if part.kind == "json":
        pages = list(documents(read_whole(as_utf8(part.stream)).decode()))
        if pages and isinstance(pages[-1], dict) and pages[-1].get("has_more"):
            findings.notes["The cost report says that it has more pages. Check that all are included."] = 1
        return [charge for page in pages for charge in _from_report(page)] or None
    try:
        sheets = [] if part.kind == "parquet" else list(sheets_of(part, Place(part.name), _is_header, findings))
    except NoHeaderError:
        raise InputError("it is not a known cost export. A plain one needs day, model and cost") from None
    costs = [sheet for sheet in sheets if not is_usage(sheet.names, {}) and len(sheet.places.lines)]
    if part.kind == "parquet" or (sheets and not costs):
        return None
    return [charge for sheet in costs for charge in _from_sheet(sheet, findings, offsets)]


def _is_header(names: Collection[str]) -> bool:
    return is_usage(names, {}) or all(set(_COLUMNS[role]) & set(names) for role in ("amount", "time"))


def _from_sheet(sheet: Sheet, findings: Findings, offsets: list[float]) -> Iterator[Charge]:
    found = {role: next((name for name in names if name in sheet.columns), "") for role, names in _COLUMNS.items()}
    columns = {role: sheet.columns[name] for role, name in found.items() if name}
    cells, _ = data_cells(sheet, {}, findings)
    cells.learn_decimal_mark([], [columns["amount"]])
    times = cells.times(found["time"], columns["time"]).seconds
    quantities = cells.amounts("quantity", columns["quantity"]) if found["quantity"] else np.full(len(times), np.nan)
    amounts = cells.decimals(found["amount"], columns["amount"])
    texts = {role: labels_of(column) for role, column in columns.items()}
    cells.refuse(np.isnan(times) & np.array([bool(a) for a in amounts], bool), lambda _: "it has an amount but no date")
    if "model" in texts:
        blank = np.array([amount is None for amount in amounts], bool)
        cells.refuse(blank & texts["model"].lookup(map(bool, texts["model"].values)), lambda _: "it has no amount")
    if zone := re.search(r"T.*([+-])(\d\d):?(\d\d)$", next(iter(texts["time"].values), "")):
        offsets.append(int(f"{zone[1]}1") * (int(zone[2]) * HOUR + int(zone[3]) * 60))
    for row, amount in enumerate(amounts):
        if amount is not None and not np.isnan(times[row]):
            yield _charge(times[row], amount, quantities[row], {role: column.at(row) for role, column in texts.items()})


def _from_report(record: object) -> Iterator[Charge]:
    """Anthropic gives a string of cents, and OpenAI an object in whole units."""
    for bucket in objects_in(dig(record, "data")) or objects_in([record]):
        for result in objects_in(bucket["results"]) if is_bucket(bucket) else ():
            start = read_time(first([bucket], STARTS)).seconds
            if (amount := result.get("amount")) is None:
                continue
            whole = amount if isinstance(amount, dict) else {}
            texts = {
                role: str({**result, **whole}.get(names[-1 if role == "currency" else 0]) or "")
                for role, names in _COLUMNS.items()
            }
            try:
                value = Decimal(str(whole.get("value"))) if whole else Decimal(str(amount)) / 100
            except ArithmeticError:
                value = Decimal("NaN")
            if not value.is_finite() or start != start:
                raise InputError(f"the amount {str(amount)[:40]!r} is not a number, or has no date")
            yield _charge(start, value, float(str(result.get("quantity") or "nan")), texts)


def _charge(start: float, amount: Decimal, quantity: float, texts: dict[str, str]) -> Charge:
    # OpenAI's line items read "batch | gpt-5.4, cached input".
    named, _, detail = texts.get("item", "").rpartition("| ")[2].partition(", ")
    kind = (texts.get("kind") or detail or texts.get("fee") or named * ("search" in named and " " in named)).lower()
    bucket = next((bucket for pattern, bucket in _BUCKETS if re.search(pattern, kind)), "" if "token" in kind else kind)
    if bucket == ANY_WRITE and (ttl := re.search(r"\d+[mh]", kind)):
        bucket = WRITE_PREFIX + ttl[0]
    scale = {"": 1, "tokens": 1, "token": 1, "1000_tokens": 1000}.get(texts.get("unit", "").lower())
    tokens = float(quantity) * scale if scale and quantity == quantity else None
    model = texts.get("model") or named * (bucket != SEARCHES)
    signs = (code for sign, code in _SIGNS.items() if re.search(f"(?i){sign}|{code}", texts.get("amount", "")))
    currency = (texts.get("currency") or next(signs, "USD")).upper()
    return Charge(
        float(start), model, bucket, amount, currency, tokens, scopes=tuple(texts.get(scope, "") for scope in SCOPES)
    )
