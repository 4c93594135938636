"""Compare the rows of two files that have no ids."""

from collections.abc import Collection, Iterable

import numpy as np

from costmodel.billing.caveats import Caveat
from costmodel.billing.table import Array, Table, concatenate
from costmodel.catalog.buckets import OUTPUT
from costmodel.catalog.catalog import load_catalog
from costmodel.units import DAY, MINUTE
from costmodel.usage.counts.times import LATEST
from costmodel.usage.identity.hashes import label_hashes, number_hashes, with_turns
from costmodel.usage.privacy import fingerprint

MONEY = "amount"
"""The one measure of an invoice's lines."""


def is_sum(table: Table) -> Array:
    """Which rows add up the calls of a period."""
    return table.flagged(Caveat.EXPORTED) | (table.summed() & (table.number("span") > 0))


def fullness(table: Table) -> Array:
    return table.input_tokens() + table.number(OUTPUT) + table.number(MONEY)


def count_hashes(table: Table) -> Array:
    return sum(
        (number_hashes(name, table.numbers[name]) for name in table.billables()), np.zeros(table.size, np.uint64)
    )


def tag_hashes(table: Table, tags: Iterable[str]) -> Array:
    """A tag and its fingerprint are the same, so that an archive compares as its files do."""
    columns = ((tag, table.label(tag)) for tag in tags)
    parts = (label_hashes(tag, own.renamed(map(fingerprint, own.values))) for tag, own in columns)
    return sum(parts, np.zeros(table.size, np.uint64))


def loose_hashes(table: Table) -> Array:
    """What a copy keeps of a row, whoever saved or retagged it: the minute and the size."""
    sizes = number_hashes("input", table.input_tokens()) + number_hashes("output", table.number(OUTPUT))
    return sizes + number_hashes("time", table.number("time") // MINUTE)


def row_hashes(table: Table, tags: Iterable[str], by_minute: bool = False) -> Array:
    time = table.number("time") // MINUTE if by_minute else np.round(table.number("time"), 3)
    whole = count_hashes(table) + number_hashes("time", time) + label_hashes("model", table.label("model"))
    return with_turns(whole + tag_hashes(table, tags))


def shared_tags(one: Table, other: Table, among: Collection[str]) -> list[str]:
    """The tags that both fill. One that only one has cannot tell them apart."""
    both = (tag for tag in among if tag in one.labels and tag in other.labels)
    return [tag for tag in both if all(table.labels[tag].where(bool).any() for table in (one, other))]


def lacks_seconds(*tables: Table) -> bool:
    """A spreadsheet drops the seconds when it saves a copy."""
    return any(not np.nansum(table.number("time") % MINUTE) for table in tables)


def cell_hashes(one: Table, other: Table, tags: Iterable[str]) -> tuple[Array, Array]:
    """Each row's cell: its period at the coarser grain of the two, its model, and these tags."""
    both = concatenate([one, other])
    time, span = both.number("time"), both.number("span")
    middle, grain = time + span / 2, span.max()
    if grain >= 28 * DAY:
        periods = np.nan_to_num(middle).astype("datetime64[s]").astype("datetime64[M]").astype(float)
    elif grain:
        periods = (middle - time[span.argmax()]) // grain
    else:
        periods = time // MINUTE if lacks_seconds(one, other) else time
    cells = number_hashes("period", periods) + tag_hashes(both, tags)
    if shared_tags(one, other, ["model"]):
        models = both.label("model")
        cells += label_hashes("model", models.renamed(map(_listed, models.values)))
    return cells[: one.size], cells[one.size :]


def _listed(model: str) -> str:
    match = load_catalog().find(model, LATEST)
    return match.listing.id if match else model


def fuller(one: Table, other: Table, cells: tuple[Array, Array]) -> tuple[Array, Array]:
    """The rows of each that count, if the two are copies: in each cell, those of the fuller, or else of the first."""
    names, cell = np.unique(np.concatenate(cells), return_inverse=True)
    ones, others = cell[: one.size], cell[one.size :]
    lead = np.bincount(others, fullness(other) + 1e-9, len(names)) - np.bincount(ones, fullness(one) + 1e-6, len(names))
    return lead[ones] <= 0, lead[others] > 0
