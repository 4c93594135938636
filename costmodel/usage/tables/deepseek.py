"""DeepSeek's amount export: one row for each kind of token, whose price shows its window."""

import itertools
import math

import numpy as np

from costmodel.billing.table import Array, Labels, Table, group_rows
from costmodel.catalog.buckets import OUTPUT, READ, UNCACHED
from costmodel.catalog.cards import Call, rate_card
from costmodel.catalog.tariff import open_tariff
from costmodel.usage.request import Findings
from costmodel.usage.tables.cells import Cells

_TYPES = {
    "input_cache_hit_tokens": READ,
    "input_cache_miss_tokens": UNCACHED,
    "output_tokens": OUTPUT,
    "request_count": "requests",
}


def spread_types(table: Table, cells: Cells, findings: Findings) -> Table:
    kinds = table.label("type")
    names = kinds.renamed(_TYPES.get(kind.lower(), "") for kind in kinds.values)
    amounts, prices = table.numbers["amount"], table.numbers["price"]
    unknown = names.lookup(not name for name in names.values) & (amounts * np.nan_to_num(prices) > 0)
    cells.refuse(unknown, lambda row: f"the type {kinds.at(row)!r} is charged for but is not known")
    numbers = {name: amounts * names.lookup(v == name for v in names.values) for name in _TYPES.values()}
    windows, time, span = _windows(table, names, prices, findings)
    kept = {name: column for name, column in table.numbers.items() if name not in ("amount", "price")}
    return Table(table.size, kept | numbers | {"time": time, "span": span}, table.labels | {"window": windows})


def _windows(table: Table, names: Labels, prices: Array, findings: Findings) -> tuple[Labels, Array, Array]:
    """Match each price with the list at either end of its period, as a day can hold a price change."""
    tariffs = [open_tariff(currency=currency) for currency in ("USD", "CNY")]
    models, time, span = table.label("model"), table.number("time"), table.number("span")
    distinct = (np.unique(column, return_inverse=True)[1] for column in (time, span, prices))
    groups, rows = group_rows(models.codes, names.codes, *distinct)
    found = []
    for row in rows:
        end = time[row] + span[row]
        changes = [moment for moment in tariffs[0].catalog.changes if time[row] < moment < end]
        periods = list(itertools.pairwise([time[row], *changes, end]))
        match = ("" if prices[row] > 0 else "peak", time[row], span[row])
        for (start, stop), tariff, off_peak in itertools.product(periods, tariffs, (False, True)):
            rate = rate_card(tariff, Call(models.at(row), start, off_peak=off_peak)).rates.get(names.at(row))
            if rate and math.isclose(rate, prices[row] * 1e6, rel_tol=1e-6):
                match = ("off_peak" if off_peak else "peak", start, stop - start)
                findings.notes[
                    f"DeepSeek's export shows its {tariff.currency} prices (--currency {tariff.currency})."
                ] = 1
                break
        found.append(match if names.at(row) == "requests" or prices[row] > 0 else ("", *match[1:]))
    windows, starts, spans = zip(*found, strict=True)
    return Labels(groups, windows).renamed(windows), np.array(starts)[groups], np.array(spans)[groups]
