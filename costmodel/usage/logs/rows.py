"""Collect calls one at a time, and turn them into a table."""

import math
from array import array

import numpy as np

from costmodel.billing.table import Labels, Table
from costmodel.catalog.buckets import OUTPUT, READ, SEARCHES, UNCACHED, UNSPLIT_WRITE
from costmodel.usage.identities import hashes
from costmodel.usage.privacy import safe_tag

LIFETIMES = ("5m", "1h", "30m", "12h")
COUNTED = (UNCACHED, READ, UNSPLIT_WRITE, *(f"cache_write_{ttl}" for ttl in LIFETIMES), OUTPUT, SEARCHES)
Counts = tuple[float, ...]
"""One number for each name in COUNTED."""
Tags = tuple[tuple[str, str | None], ...]

_COLUMNS = (*COUNTED, "time", "requests", "caveats", "span", "started", "reported_cost")
_CHUNK = 50_000


class Rows:
    def __init__(self) -> None:
        self._tables: list[Table] = []
        self._tag_sets: dict[Tags, int] = {}
        self._reset()

    def _reset(self) -> None:
        self._numbers: list[float] = []
        self._keys: list[str] = []
        self._slots: dict[int, str] = {}
        self._tag_codes: list[int] = []

    def tagged(self, tags: Tags) -> int:
        """A code for a row's tags, the model among them."""
        return self._tag_sets.setdefault(tags, len(self._tag_sets))

    def add(
        self,
        key: str,
        tags: int,
        counts: Counts,
        time: float,
        requests: float = 1,
        caveats: int = 0,
        span: float = 0,
        started: float = math.nan,
        reported_cost: float = math.nan,
        slot: str = "",
    ) -> None:
        """Add a row. Rows that share a `key` are one call."""
        if slot:
            self._slots[len(self._keys)] = slot
        self._numbers += counts
        self._numbers += (time, requests, caveats, span, started, reported_cost)
        self._keys.append(key)
        self._tag_codes.append(tags)
        if len(self._keys) == _CHUNK:
            self.tables()

    def tables(self) -> list[Table]:
        """All rows so far."""
        if self._keys:
            self._tables.append(Table(len(self._keys), self._number_columns(), self._label_columns()))
            self._reset()
        return self._tables

    def _number_columns(self) -> dict[str, np.ndarray]:
        columns = dict(
            zip(_COLUMNS, np.frombuffer(array("d", self._numbers)).reshape(-1, len(_COLUMNS)).T, strict=True)
        )
        kept = {name: values.copy() for name, values in columns.items() if (np.abs(values) > 0).any()}
        kept |= {"requests": columns["requests"].copy(), "caveats": columns["caveats"].astype(np.int32)}
        if not np.isnan(columns["reported_cost"]).all():
            kept["reported_cost"] = columns["reported_cost"].copy()
        if self._slots:
            kept["slot"] = hashes(self._slots.get(row, "") for row in range(len(self._keys)))
        return kept | ({"key": hashes(self._keys)} if any(self._keys) else {})

    def _label_columns(self) -> dict[str, Labels]:
        used, codes = np.unique(self._tag_codes, return_inverse=True)
        known = list(self._tag_sets)
        sets = [dict(known[code]) for code in used]
        columns = {}
        for name in dict.fromkeys(name for tags in sets for name, value in tags.items() if value):
            column = Labels.of(tags.get(name) or "" for tags in sets)
            columns[name] = Labels(column.codes[codes], [safe_tag(value) for value in column.values])
        return columns
