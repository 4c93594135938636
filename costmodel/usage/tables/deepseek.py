"""DeepSeek's amount export: one row for each kind of token, whose price shows its window."""

import itertools
import math
from dataclasses import replace

import numpy as np

from costmodel.billing.caveats import Caveat
from costmodel.billing.table import Array, Labels, Table, group_rows
from costmodel.catalog.buckets import OUTPUT, READ, UNCACHED
from costmodel.catalog.cards import Call as Priced
from costmodel.catalog.cards import rate_card
from costmodel.catalog.tariff import open_tariff
from costmodel.usage.counts.calls import Call
from costmodel.usage.counts.cells import Cells, labels_of
from costmodel.usage.counts.names import names_tokens
from costmodel.usage.counts.tabulate import tabulate
from costmodel.usage.privacy import fingerprint
from costmodel.usage.request import Findings
from costmodel.usage.tables.sheets import Sheet

_TYPES = {
    "input_cache_hit_tokens": READ,
    "input_cache_miss_tokens": UNCACHED,
    "output_tokens": OUTPUT,
    "request_count": "requests",
}


def amounts_table(sheet: Sheet, call: Call, cells: Cells) -> Table:
    cells.learn_decimal_mark([sheet.columns["amount"]], [sheet.columns["price"]])
    kinds, prices = labels_of(sheet.columns["type"]), cells.amounts("price", sheet.columns["price"])
    amounts = cells.counts("amount", cells.amounts("amount", sheet.columns["amount"]))
    names = kinds.renamed(_TYPES.get(kind.lower(), "") for kind in kinds.values)
    unknown = ~names.where(bool) & (amounts > 0) & ((prices > 0) | kinds.where(names_tokens))
    cells.refuse(unknown, lambda row: f"the type {kinds.at(row)!r} is not known")
    usage = {name: amounts * names.where(name.__eq__) for name in _TYPES.values()}
    details = {**call.details, "requests": usage.pop("requests"), "caveats": (Caveat.EXPORTED | Caveat.SUMMED).value}
    accounts = labels_of(call.tags.get("user_id", Labels.constant("", cells.size)))
    tags = {**call.tags, "type": kinds, "user_id": accounts.renamed(map(fingerprint, accounts.values))}
    table = tabulate(replace(call, usage=usage, details=details, tags=tags), cells)
    windows, time, span = _windows(table, names, prices, cells.findings)
    return table.with_numbers(time=time, span=span).with_labels(window=windows)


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
            rate = rate_card(tariff, Priced(models.at(row), start, off_peak=off_peak)).rates.get(names.at(row))
            if rate and math.isclose(rate, prices[row] * 1e6, rel_tol=1e-6):
                match = ("off_peak" if off_peak else "peak", start, stop - start)
                findings.notes[
                    f"DeepSeek's export shows its {tariff.currency} prices (--currency {tariff.currency})."
                ] = 1
                break
        found.append(match if names.at(row) == "requests" or prices[row] > 0 else ("", *match[1:]))
    windows, starts, spans = zip(*found, strict=True)
    return Labels(groups, windows).renamed(windows), np.array(starts)[groups], np.array(spans)[groups]
