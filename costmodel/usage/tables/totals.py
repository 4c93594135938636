"""Find the rows of a table that add up other rows, though they have a date or a model like any other."""

import numpy as np

from costmodel.billing.table import Array, Labels, Table
from costmodel.catalog.buckets import OUTPUT
from costmodel.usage.counts.cells import Cells
from costmodel.usage.tables.sheets import OWN_TOTALS, TOTAL, Sheet


def leave_out_totals(table: Table, sheet: Sheet, cells: Cells) -> None:
    """A row with an exact time is a call. Any other is suspect if it says `total`, or leaves a name out."""
    loose = (table.number("span") > 0) | np.isnan(table.number("time"))
    if not loose.any():
        return
    named, vague = np.zeros((2, table.size), bool)
    for column in (column for column in sheet.columns.values() if isinstance(column, Labels)):
        texts = [str(value).strip().lower() for value in column.values]
        named |= column.lookup(len(text) < 60 and bool(TOTAL.fullmatch(text)) for text in texts)
        if any(text[:1].isalpha() for text in texts):
            vague |= column.lookup(text in ("", "all", "*") for text in texts)
    vague |= np.isnan(table.number("time")) & ("span" in table.numbers)
    vague |= table.number("span") > table.number("span").min()
    if not (loose & (named | vague)).any():
        return
    run = _rows_summed(table, ~cells.bad)
    is_total = loose & ~cells.bad & ((named & (run > 0)) | (~table.label("model").where(bool) & (run > 1)))
    cells.findings.notes[OWN_TOTALS] += int(is_total.sum())
    cells.bad |= is_total
    doubtful = loose & (named | (vague & (run > 1)))
    cells.refuse(doubtful, lambda _: "it may be a total of other rows. Delete it, or give it an exact time")


def _rows_summed(table: Table, good: Array) -> Array:
    """For each row, how many of those just above it add up to it. Zero if no run does."""
    inputs, outputs = table.input_tokens() * good, table.number(OUTPUT) * good
    running = [np.r_[0, np.cumsum(column)] for column in (inputs + outputs, outputs)]
    start = np.searchsorted(running[0], running[0][:-1] - inputs - outputs, "right") - 1
    fits = (running[0][:-1] - running[0][start] == inputs + outputs) & (running[1][:-1] - running[1][start] == outputs)
    return (np.arange(table.size) - start) * (fits & (start >= 0) & (inputs + outputs > 0))
