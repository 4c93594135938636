"""Calls with an id are matched by it."""

import numpy as np

from costmodel.billing.caveats import Caveat
from costmodel.billing.table import Array, Table
from costmodel.catalog.buckets import OUTPUT, READ
from costmodel.usage.identity.hashes import among, label_hashes, number_hashes, repeated


def once_by_id(table: Table) -> Table:
    """Rows with one `key` are one call: keep its largest output count and its earliest time."""
    if (rows := np.flatnonzero(among(table.number("key"), repeated(table.number("key"))))).size:
        copies = table.take(rows)
        variant = number_hashes("size", copies.input_tokens()) + label_hashes("model", copies.label("model"))
        key = copies.numbers["key"] + variant * copies.flagged(Caveat.ID_MAY_REPEAT)
        partial = copies.flagged(Caveat.PARTIAL_OUTPUT | Caveat.PROVISIONAL)
        order = np.lexsort((-copies.number(READ), partial, -copies.number(OUTPUT), key))
        rows, starts = rows[order], np.flatnonzero(np.r_[True, key[order][1:] != key[order][:-1]])
        earliest = {name: table.numbers[name].copy() for name in ("time", "started") if name in table.numbers}
        for column in earliest.values():
            column[rows[starts]] = np.fmin.reduceat(column[rows], starts)
        keep = np.ones(table.size, bool)
        keep[np.delete(rows, starts)] = False
        table = table.with_numbers(**earliest).take(keep)
    return table.take(~_copied_by_forks(table)) if "slot" in table.numbers else table


def _copied_by_forks(table: Table) -> Array:
    """A forked session may open with its parent's calls. Those give way to the original in their `slot`."""
    slots, in_fork = table.numbers["slot"], table.flagged(Caveat.PROVISIONAL)
    return in_fork & (slots != 0) & np.isin(slots, slots[~in_fork])
