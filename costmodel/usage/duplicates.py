"""Count each call once, however many rows and files repeat it."""

import numpy as np

from costmodel.billing.caveats import Caveat
from costmodel.billing.table import Array, Table
from costmodel.catalog.buckets import OUTPUT, READ
from costmodel.usage.overlaps import fullness, lesser_copies, periods, provisional


def without_duplicates(table: Table) -> Table:
    """Rows with one `key` are one call: keep its largest output count and its earliest time."""
    given, key = table, table.number("key")
    ordered = np.sort(key)
    repeated = ordered[1:][(ordered[1:] == ordered[:-1]) & (ordered[1:] != 0)]
    if repeated.size:
        rows = np.flatnonzero(repeated[np.searchsorted(repeated, key) % repeated.size] == key)
        partial = table.number("caveats")[rows] & (Caveat.PARTIAL_OUTPUT | Caveat.PROVISIONAL).value
        rows = rows[np.lexsort((-table.number(READ)[rows], partial, -table.number(OUTPUT)[rows], key[rows]))]
        starts = np.flatnonzero(np.r_[True, key[rows][1:] != key[rows][:-1]])
        earliest = {name: table.numbers[name].copy() for name in ("time", "started") if name in table.numbers}
        for column in earliest.values():
            column[rows[starts]] = np.fmin.reduceat(column[rows], starts)
        keep = np.ones(table.size, bool)
        keep[np.delete(rows, starts)] = False
        table = table.with_numbers(**earliest).take(keep)
    if "slot" in table.numbers:
        table = table.take(~(lesser_copies(table, given) | _copied_by_forks(table)))
    return table


def _copied_by_forks(table: Table) -> Array:
    """A forked session may open with its parent's calls. Those give way to a final or larger one in its `slot`."""
    _, slot = np.unique(table.number("slot"), return_inverse=True)
    size, largest = fullness(table) + 0.5 * ~provisional(table), np.zeros(table.size)
    np.maximum.at(largest, slot, size)
    return provisional(table) & ~periods(table) & (size < largest[slot])
