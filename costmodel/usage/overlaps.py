"""An export's last period may be unfinished, and usage arrives late, so a period gives way to a fuller copy of it.

That holds only within an account, which exports do not name. Two are of one if they agree on most finished periods.
"""

import functools
from collections.abc import Callable

import numpy as np

from costmodel.billing.caveats import Caveat
from costmodel.billing.table import Array, Table, rows_by
from costmodel.catalog.buckets import OUTPUT
from costmodel.usage.request import Findings

_DISAGREE, _UNKNOWN, _AGREE = -1, 0, 1
_ACCOUNTS = "Exports disagree on a finished period in {rows}. They are added up, as different accounts."
Agreement = Callable[[int, int], int]


def as_one_export(table: Table) -> Table:
    """Mark rows that were exported together."""
    return table.with_numbers(export=np.full(table.size, table.number("key").sum()))


def provisional(table: Table) -> Array:
    return (table.number("caveats") & Caveat.PROVISIONAL.value) > 0


def periods(table: Table) -> Array:
    """Which rows are an export's. Those with one `slot` are of the same period and tags."""
    return (table.number("span") > 0) & (table.number("slot") != 0)


def fullness(table: Table) -> Array:
    return table.input_tokens() + table.number(OUTPUT) + table.number("requests")


def lesser_copies(table: Table, exports: Table) -> Array:
    """Which rows give way. `exports` still has the rows that exports repeat, which show their agreement."""
    slot, export, size, unfinished = table.number("slot"), table.number("export"), fullness(table), provisional(table)
    period, agreement, copies = periods(table), _agreement(exports), np.zeros(table.size, bool)
    slots, counts = np.unique(slot[period], return_counts=True)
    for rows in rows_by(slot, period & np.isin(slot, slots[counts > 1])).values():
        accounts: list[list[int]] = []
        for row in sorted(rows.tolist(), key=lambda row: (unfinished[row], -size[row])):
            fits = []
            for account in accounts:
                votes = [agreement(export[row], export[other]) for other in account]
                might_be = unfinished[row] and size[account[0]] >= size[row]
                if min(votes) > _DISAGREE and (max(votes) == _AGREE or might_be):
                    fits.append((max(votes), account))
            if fits:
                copies[row] = True
                max(fits, key=lambda fit: fit[0])[1].append(row)
            else:
                accounts.append([row])
    return copies


def note_accounts(table: Table, findings: Findings) -> None:
    if "export" in table.numbers:
        slots = table.number("slot")[periods(table) & ~provisional(table)]
        findings.notes[_ACCOUNTS] += len(slots) - len(np.unique(slots))


def _agreement(table: Table) -> Agreement:
    slot, key = table.number("slot"), table.number("key")
    finished = rows_by(table.number("export"), periods(table) & ~provisional(table))

    @functools.cache
    def agreement(one: int, other: int) -> int:
        rows = np.concatenate([finished.get(int(export), np.zeros(0, int)) for export in (one, other)])
        keys, slots = len(np.unique(key[rows])), len(np.unique(slot[rows]))
        same, differ = len(rows) - keys, keys - slots
        if differ and (differ >= same or one == other):
            return _DISAGREE
        return _AGREE if same else _UNKNOWN

    return agreement
