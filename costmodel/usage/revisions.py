"""Tell a file that was edited or moved since it was archived from one that holds other calls.

A row that has no id is known by its content, so an edit makes it look new. Its `origin` says which file last held it.
"""

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from costmodel.billing.caveats import Caveat
from costmodel.billing.table import Array, Labels, Table, concatenate
from costmodel.units import MINUTE, plural
from costmodel.usage.identities import content_hashes, hashes, mixed

CHOICES = ("replace", "add")
_FILE = "_file"


def identified(tabled: list[Table], logged: list[Table], file: str) -> Table:
    """One file's rows, each with an identity, so that a longer copy of the file adds only its new rows."""
    table = concatenate(tabled + logged)
    if "origin" in table.numbers:  # an archive
        return table
    key, undated = table.number("key"), np.isnan(table.number("time"))
    # Without a time, equal rows in two files are likelier two calls than one.
    named = table.with_labels(_origin=Labels(undated.astype(np.int32), ["", os.path.realpath(file)]))
    content = content_hashes(named, ("time", "requests", *table.billables()), named.labels)
    # A logged call keeps its id through any edit. In a table, the id is paired with a time that may be edited.
    in_table = np.arange(table.size) < sum(part.size for part in tabled)
    editable = (key == 0) | ((in_table | (table.number("span") > 0)) & ~undated)
    table = table.with_numbers(key=np.where(key, key, content), origin=editable * _origins([file]))
    return table.with_labels(**{_FILE: Labels.constant(file, table.size)})


def settled(table: Table, listed: Collection[str], choice: str | None = None) -> tuple[Table, dict[str, str]]:
    """Join archived rows with those just read, from among the `listed` files.

    Without a `choice`, a file that disputes the archive is left out. The second result says why, for each such file.
    """
    if _FILE not in table.labels:
        return table, {}
    files = table.labels[_FILE]
    just_read = files.lookup(map(bool, files.values))
    table = Table(table.size, table.numbers, {name: v for name, v in table.labels.items() if name != _FILE})
    editable = table.number("origin") != 0
    old, new = editable & ~just_read, editable & just_read
    if not old.any() or not new.any():
        return table, {}
    table = table.with_numbers(**{name: table.number(name).copy() for name in ("key", "origin", "time")})
    time, keep, refused = table.number("time"), np.ones(table.size, bool), {}
    for dispute in list(_disputes(table, old, new, listed)):
        if choice == "replace":
            keep[dispute.outdated] = False
        elif choice == "add":
            _retire(table, dispute.earlier[np.isnan(time[dispute.earlier])])
        else:
            keep[dispute.now] = False
            file = files.at(dispute.now[0])
            refused[file] = dispute.message(file)
    return _handed_over(table, old & keep, new & keep, keep), refused


@dataclass(frozen=True)
class _Dispute:
    """Row numbers of a file's earlier version, of those that it no longer has, and of the file as it is now."""

    earlier: Array
    outdated: Array
    now: Array
    same_path: bool

    def message(self, file: str) -> str:
        cause = "has been edited since it was" if self.same_path else "looks like a moved or edited copy of a file"
        return (
            f"{file} {cause} collected, so its calls might count twice, and it is left out. Run `collect` with "
            f"--edited replace if it takes the place of {plural(len(self.outdated), 'row')} in the archive, "
            "or with --edited add if it holds other calls."
        )


def _disputes(table: Table, old: Array, new: Array, listed: Collection[str]) -> Iterator[_Dispute]:
    """A file that only grew, lost rows or moved on to another period disputes nothing."""
    key, time, origin = table.number("key"), table.number("time"), table.number("origin")
    earlier, current = _by_origin(origin, old), _by_origin(origin, new)
    gone, fresh = old & ~np.isin(key, key[new]), new & ~np.isin(key, key[old])
    finished = (table.number("caveats") & Caveat.PROVISIONAL.value) == 0
    # While a file is still there and holds its rows, a look-alike beside it is another file, as it is to `bill`.
    untouched = np.isin(origin, _origins(listed)) & ~np.isin(origin, origin[new])
    orphans = gone & ~untouched
    alike = _look_alikes(table, old & ~untouched, new & ~np.isin(origin, origin[old]))
    pairs = [(name, name) for name in current if name in earlier]
    pairs += [(a, b) for (a, b), shared in alike.items() if 2 * shared > min(len(earlier[a]), len(current[b]))]
    for was, is_now in pairs:
        before, now = earlier[was], current[is_now]
        lost = before[orphans[before]]
        first, last = np.fmin.reduce(time[now]), np.fmax.reduce(time[now])
        overlaps = not np.fmin.reduce(time[before]) > last
        # Comparisons are negated so that a row with no time is always in the file's period.
        in_period = ~(time[lost] < first)
        if fresh[now].any() and overlaps and (in_period & finished[lost]).any():
            rolled_on = first in time[before]  # a window that moved: the rows before it are history, not edits
            yield _Dispute(before, lost[in_period] if rolled_on else lost, now, was == is_now)


def _look_alikes(table: Table, old: Array, new: Array) -> dict[tuple[int, int], int]:
    """How many rows two files share, leaving aside tags and seconds, which people and spreadsheets change."""
    if not new.any():
        return {}
    rough = Table(table.size, table.numbers | {"time": table.number("time") // MINUTE})
    earlier, later = (content_hashes(rough.take(rows), ("time", *table.billables()), ()) for rows in (old, new))
    _, in_old, in_new = np.intersect1d(earlier, later, assume_unique=True, return_indices=True)
    origin = table.number("origin")
    return Counter(zip(origin[old][in_old].tolist(), origin[new][in_new].tolist(), strict=True))


def _handed_over(table: Table, old: Array, new: Array, keep: Array) -> Table:
    """What a file holds now stands in for its archived copy. What it has dropped stays, as history."""
    key, origin = table.number("key"), table.number("origin")
    copied = old & np.isin(key, key[new])
    # Undated rows stay with their file: it may have been read half-written, and nothing else would know them again.
    dropped = old & ~copied & np.isin(origin, origin[new]) & ~np.isnan(table.number("time"))
    for rows in _by_origin(origin, dropped).values():
        _retire(table, rows)
    return table.take(keep & ~copied)


def _retire(table: Table, rows: Array) -> None:
    """Cut rows loose from their file, in place, so that it can hold others, even equal ones."""
    key, origin = table.numbers["key"], table.numbers["origin"]
    origin[rows] = mixed(origin[rows] + key[rows].sum())
    undated = rows[np.isnan(table.numbers["time"][rows])]
    key[undated] = mixed(key[undated] + origin[undated])


def _by_origin(origin: Array, mask: Array) -> dict[int, Array]:
    rows = np.flatnonzero(mask)[np.argsort(origin[mask], kind="stable")]
    names, starts = np.unique(origin[rows], return_index=True)
    return dict(zip(names.tolist(), np.split(rows, starts[1:]), strict=False))


def _origins(files: Iterable[str]) -> Array:
    return hashes(map(os.path.realpath, files))
