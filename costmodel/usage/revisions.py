"""Join the files just read to an archive, so that an edited or moved file never counts twice unasked."""

import os
from collections.abc import Collection, Iterable

import numpy as np

from costmodel.billing.caveats import Caveat
from costmodel.billing.table import Array, Labels, Table
from costmodel.units import plural
from costmodel.usage.duplicates import without_duplicates
from costmodel.usage.identities import content_hashes, hashes, mixed
from costmodel.usage.overlaps import periods, provisional
from costmodel.usage.versions import Versions, coincidences_apart, outdated, versions

CHOICES = ("replace", "add")
_FILE, _ANONYMOUS = "_file", "_anonymous"
"""Columns that a row has only between being read and being settled."""


def identified(table: Table, file: str) -> Table:
    """One file's rows, each with an identity, so that a longer copy of the file adds only its new rows."""
    if "origin" in table.numbers or not table.size:  # an archive has them already
        return table
    key, undated = table.number("key"), np.isnan(table.number("time"))
    anonymous = key == 0
    if anonymous.any():
        # Without a time, equal rows in two files are likelier two calls than one.
        named = table.with_labels(_origin=Labels(undated.astype(np.int32), ["", os.path.realpath(file)]))
        key = np.where(anonymous, content_hashes(named, ("time", "requests", *table.billables()), named.labels), key)
    # Agents copy calls from file to file, and a stream's opening is not its last word. Their ids alone decide.
    by_agent = (agent := table.label("agent")).lookup(map(bool, agent.values))
    partial = (table.number("caveats") & Caveat.PARTIAL_OUTPUT.value) > 0
    editable = anonymous | ~(undated | by_agent | partial)
    numbers = {"key": key, "origin": editable * _origins([file]), _ANONYMOUS: anonymous}
    return table.with_numbers(**numbers).with_labels(**{_FILE: Labels.constant(file, table.size)})


def settled(
    table: Table, read: Collection[str], unread: Collection[str] = (), choice: str | None = None
) -> tuple[Table, dict[str, str]]:
    """`table` has the archived rows, and those of the files that were `read`. The `unread` ones are unchanged.

    Without a `choice`, a file that disputes the archive is left out. The second result says why, for each such file.
    """
    if _FILE not in table.labels:
        return table, {}
    numbers, labels = dict(table.numbers), dict(table.labels)
    files, anonymous = labels.pop(_FILE), numbers.pop(_ANONYMOUS) > 0
    table, editable = Table(table.size, numbers, labels), numbers["origin"] != 0
    just_read = files.lookup(map(bool, files.values))
    old, new = editable & ~just_read, editable & just_read
    if not new.any():
        return table, {}
    key = coincidences_apart(table, anonymous)
    table = table.with_numbers(key=key, origin=numbers["origin"].copy())
    if not old.any():
        return table, {}
    join = _Join(table, old, new, read, choice)
    refused, has_id = {}, ~anonymous & ~periods(table)
    for pair in list(versions(table, old, new, np.isin(numbers["origin"], _origins(unread)))):
        if not pair.same_path and has_id[pair.now].all() and np.isin(key[pair.now], key[pair.before]).any():
            continue  # two logs that overlap, and whose ids show where
        if count := join.settle(pair):
            file = files.at(pair.now[0])
            cause = "has been edited since it" if pair.same_path else "looks like a moved or edited copy of a file that"
            refused[file] = (
                f"{file} {cause} was collected, so its calls might count twice, and it is left out. Run `collect` "
                f"with --edited replace if it takes the place of {plural(count, 'row')} in the archive, "
                "or with --edited add if it holds other calls."
            )
    return join.result(), refused


class _Join:
    """Which rows stay. It changes the table's keys and origins in place."""

    def __init__(self, table: Table, old: Array, new: Array, read: Collection[str], choice: str | None) -> None:
        self._old, self._new, self._choice = old, new, choice
        self._key, self._origin = table.numbers["key"], table.numbers["origin"]
        self._table, self._slot = table, table.number("slot")
        self._undated, self._unfinished = np.isnan(table.number("time")), periods(table) & provisional(table)
        self._rotatable = self._undated & np.isin(self._origin, _origins(read))
        self._in_files = np.isin(self._key, self._key[new])
        exports = without_duplicates(table.take(periods(table)))
        self._lesser = periods(table) & ~np.isin(self._key, exports.number("key"))
        self._keep, self._replaced = np.ones(table.size, bool), np.zeros(table.size, bool)

    def settle(self, pair: Versions) -> int:
        """Apply one file's changes. If it takes a choice and there is none, return how many rows are in dispute."""
        before, now = pair.before[self._keep[pair.before]], pair.now
        if not pair.same_path and pair.shared == len(before) and self._rotatable[before].all():
            self._keep[before] = False  # a log was rotated: all its rows left it, and arrived here
            return 0
        # Copies of an export's period settle themselves, unless one file has been corrected downwards.
        rivals = before if pair.same_path else np.r_[before, now]
        lesser = rivals[self._lesser[rivals]]
        lost, changed = self._losses(pair, before[~np.isin(self._slot[before], self._slot[lesser])])
        disputed = not self._unfinished[changed].all() and (pair.fresh.size or (self._choice and pair.same_path))
        if disputed and self._choice is None:
            self._keep[now] = False
            return len(changed)
        if disputed and self._choice == "add":
            if pair.same_path:
                self._retire(np.union1d(lost, before[self._undated[before]]))
            return 0
        self._keep[lesser] = False
        if disputed:
            self._keep[changed], self._replaced[changed] = False, pair.same_path & ~self._undated[changed]
        if pair.same_path:
            self._keep[lost[self._unfinished[lost] & np.isin(self._slot[lost], self._slot[now])]] = False
            self._retire(np.setdiff1d(lost, changed))
        return 0

    def result(self) -> Table:
        """What a file holds now stands in for its archived copy. What was replaced goes from its backups too."""
        copied = self._old & np.isin(self._key, self._key[self._new & self._keep])
        replaced = np.isin(self._key, self._key[self._replaced])
        return self._table.take(self._keep & ~copied & ~replaced)

    def _losses(self, pair: Versions, before: Array) -> tuple[Array, Array]:
        """The rows that the file no longer has, and those of them that were edited or deleted."""
        lost = before[~np.isin(self._key[before], self._key[pair.now])]
        lost = lost if pair.alike else lost[~self._in_files[lost]]
        changed = lost[outdated(*map(self._table.take, (lost, pair.now, pair.fresh)))] if lost.size else lost
        # A new log may overlap the last moments of the old one.
        brushes = not pair.alike and 2 * len(changed) <= min(len(pair.before), len(pair.now))
        return lost, changed[:0] if brushes else changed

    def _retire(self, rows: Array) -> None:
        """Keep rows as history, cut loose from their file, so that it can hold others, even equal undated ones."""
        self._origin[rows] = mixed(self._origin[rows] + self._key[rows].sum())
        undated = rows[self._undated[rows]]
        self._key[undated] = mixed(self._key[undated] + self._origin[undated])


def _origins(files: Iterable[str]) -> Array:
    return hashes(map(os.path.realpath, files))
