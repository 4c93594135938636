"""The usage table inside the engine: NumPy columns, so that a command need not load pandas."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from costmodel.billing.caveats import Caveat
from costmodel.catalog.buckets import in_order, is_billable, is_input

Array = NDArray[Any]

_DEFAULTS: dict[str, Any] = {
    "requests": 1.0,
    "time": np.nan,
    "started": np.nan,
    "reported_cost": np.nan,
    "key": np.uint64(0),
    "slot": np.uint64(0),
    "origin": np.int32(0),
    "part": np.int32(0),
    "caveats": np.int32(0),
}
_DENSE_KEYS = 2**22


@dataclass(frozen=True)
class Labels:
    """A column of text, as codes into its values. The empty text means missing."""

    codes: Array
    values: Sequence[str]

    @classmethod
    def of(cls, texts: Iterable[str]) -> "Labels":
        index: dict[str, int] = defaultdict(itertools.count().__next__)
        return cls(np.fromiter(map(index.__getitem__, texts), np.int32), list(index))

    @classmethod
    def constant(cls, text: str, size: int) -> "Labels":
        return cls(np.zeros(size, np.int32), [text])

    def at(self, row: int) -> str:
        return self.values[self.codes[row]]

    def lookup(self, results: Iterable[Any]) -> Array:
        """Spread one result for each value over the rows."""
        return np.array(list(results))[self.codes]

    def where(self, test: Callable[[str], object]) -> Array:
        """The rows whose value passes a test."""
        return np.array([bool(test(value)) for value in self.values], bool)[self.codes]

    def in_use(self) -> "Labels":
        """Without the values that no row has."""
        groups, rows = group_rows(self.codes)
        return Labels(groups.astype(np.int32), [self.values[code] for code in self.codes[rows].tolist()])

    def renamed(self, texts: Iterable[str]) -> "Labels":
        """Give each value a new text, merging those that become equal."""
        merged = Labels.of(texts)
        return Labels(merged.codes[self.codes], merged.values)


@dataclass(frozen=True)
class Table:
    """One row a call, or a sum of calls. `time` is seconds since 1970, and NaN where it is missing."""

    size: int
    numbers: dict[str, Array] = field(default_factory=dict)
    labels: dict[str, Labels] = field(default_factory=dict)

    def number(self, name: str) -> Array:
        found = self.numbers.get(name)
        return np.full(self.size, _DEFAULTS.get(name, 0.0)) if found is None else found

    def label(self, name: str) -> Labels:
        return self.labels.get(name) or Labels.constant("", self.size)

    def billables(self) -> list[str]:
        return in_order(filter(is_billable, self.numbers))

    def input_tokens(self) -> Array:
        return sum((self.numbers[name] for name in self.numbers if is_input(name)), np.zeros(self.size))

    def summed(self) -> Array:
        """Which rows add up several calls."""
        return (self.number("requests") > 1) | self.flagged(Caveat.SUMMED)

    def flagged(self, caveat: Caveat) -> Array:
        if "caveats" not in self.numbers:
            return np.zeros(self.size, bool)
        return (self.numbers["caveats"] & caveat.value) > 0

    def with_caveat(self, caveat: Caveat, rows: Array | bool = True) -> "Table":
        if not np.any(rows):
            return self
        return self.with_numbers(caveats=self.number("caveats") | np.int32(caveat.value) * rows)

    def without_caveat(self, caveat: Caveat) -> "Table":
        return self.with_numbers(caveats=self.number("caveats") & np.int32(~caveat.value))

    def without(self, *names: str) -> "Table":
        """Without these number columns."""
        return Table(self.size, {name: v for name, v in self.numbers.items() if name not in names}, self.labels)

    def take(self, rows: Array) -> "Table":
        """The rows picked by a mask or by positions."""
        if rows.dtype == bool:
            return self if rows.all() else self.take(np.flatnonzero(rows))
        labels = {name: Labels(column.codes[rows], column.values) for name, column in self.labels.items()}
        return Table(len(rows), {name: column[rows] for name, column in self.numbers.items()}, labels)

    def with_numbers(self, **columns: Array) -> "Table":
        return Table(self.size, self.numbers | columns, self.labels)

    def with_labels(self, **columns: Labels) -> "Table":
        return Table(self.size, self.numbers, self.labels | columns)


def concatenate(tables: Sequence[Table]) -> Table:
    tables = [table for table in tables if table.size]
    if len(tables) == 1:
        return tables[0]
    numbers = dict.fromkeys(name for table in tables for name in table.numbers)
    labels = dict.fromkeys(name for table in tables for name in table.labels)
    return Table(
        sum(table.size for table in tables),
        {name: np.concatenate([table.number(name) for table in tables]) for name in numbers},
        {name: _joined([table.label(name) for table in tables]) for name in labels},
    )


def _joined(parts: Sequence[Labels]) -> Labels:
    starts = np.cumsum([0, *(len(part.values) for part in parts)])
    codes = np.concatenate([part.codes + start for part, start in zip(parts, starts, strict=False)])
    values = [value for part in parts for value in part.values]
    return Labels(codes, values).renamed(values)


def group_rows(*columns: Array) -> tuple[Array, Array]:
    """Number the distinct combinations of some code columns: each row's group, and one row of each group."""
    key, size = np.zeros(len(columns[0]), np.int64), 1
    for codes in columns:
        count = int(codes.max(initial=0)) + 1
        if size * count >= 2**62:
            key, rows = _compacted(key, size)
            size = len(rows)
        if count > 1:
            key *= count
            key += codes
            size *= count
    return _compacted(key, size)


def rows_by(values: Array, among: Array) -> dict[int, Array]:
    """The positions that hold each whole number, among the rows of a mask."""
    rows = np.flatnonzero(among)[np.argsort(values[among], kind="stable")]
    distinct, starts = np.unique(values[rows], return_index=True)
    return dict(zip(distinct.tolist(), np.split(rows, starts[1:]), strict=False))


def _compacted(key: Array, size: int) -> tuple[Array, Array]:
    if size > min(_DENSE_KEYS, 16 * len(key)):
        _, rows, groups = np.unique(key, return_index=True, return_inverse=True)
        return groups, rows
    # A look-up table is several times faster than sorting.
    row_of = np.full(size, -1)
    row_of[key] = np.arange(len(key))
    used = row_of >= 0
    return (np.cumsum(used) - 1)[key], row_of[used]
