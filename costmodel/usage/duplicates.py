"""Count each call once, however many rows and files repeat it."""

import numpy as np

from costmodel.billing.caveats import Caveat
from costmodel.billing.table import Table
from costmodel.catalog.buckets import OUTPUT, READ


def without_duplicates(table: Table) -> Table:
    """Rows with one `key` are one call: keep its largest output count and its earliest time."""
    key = table.number("key")
    ordered = np.sort(key)
    repeated = ordered[1:][(ordered[1:] == ordered[:-1]) & (ordered[1:] != 0)]
    if repeated.size:
        rows = np.flatnonzero(repeated[np.searchsorted(repeated, key) % repeated.size] == key)
        partial = table.number("caveats")[rows] & Caveat.PARTIAL_OUTPUT.value
        rows = rows[np.lexsort((-table.number(READ)[rows], partial, -table.number(OUTPUT)[rows], key[rows]))]
        starts = np.flatnonzero(np.r_[True, key[rows][1:] != key[rows][:-1]])
        earliest = {name: table.numbers[name].copy() for name in ("time", "started") if name in table.numbers}
        for column in earliest.values():
            column[rows[starts]] = np.fmin.reduceat(column[rows], starts)
        keep = np.ones(table.size, bool)
        keep[np.delete(rows, starts)] = False
        table = table.with_numbers(**earliest).take(keep)
    return _without_superseded(table) if "slot" in table.numbers else table


def _without_superseded(table: Table) -> Table:
    """A provisional row gives way to a final or larger one in its `slot`.

    The last period of an export may be unfinished, and a forked session may open with its parent's calls.
    """
    provisional = (table.number("caveats") & Caveat.PROVISIONAL.value) > 0
    _, slot = np.unique(table.number("slot"), return_inverse=True)
    period = table.number("span") > 0
    # Exports that disagree on a finished period are of different accounts, not copies of one.
    if np.bincount(slot[period & ~provisional & (table.number("slot") != 0)]).max(initial=0) > 1:
        provisional &= ~period
    size = table.input_tokens() + table.number(OUTPUT) + table.number("requests") + 0.5 * ~provisional
    largest = np.zeros(table.size)
    np.maximum.at(largest, slot, size)
    return table.take(~provisional | (size >= largest[slot]))
