"""Collect calls one at a time, and turn them into a table."""

import math

import numpy as np

from costmodel.billing.table import Labels, Table
from costmodel.catalog.buckets import OUTPUT, READ, SEARCHES, UNCACHED, UNSPLIT_WRITE
from costmodel.usage.duplicates import hashes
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
        self.count = 0
        self._tables: list[Table] = []
        self._reset()

    def _reset(self) -> None:
        self._numbers: list[float] = []
        self._keys: list[str] = []
        self._slots: dict[int, str] = {}
        self._tag_sets: dict[Tags, int] = {}
        self._tag_codes: list[int] = []

    def add(
        self,
        key: str,
        tags: Tags,
        counts: Counts,
        time: float,
        requests: float = 1,
        caveats: int = 0,
        span: float = 0,
        started: float = math.nan,
        reported_cost: float = math.nan,
        slot: str = "",
    ) -> None:
        """Add a row. `tags` include the model. Rows that share a `key` are one call."""
        if slot:
            self._slots[len(self._keys)] = slot
        self._numbers += (*counts, time, requests, caveats, span, started, reported_cost)
        self._keys.append(key)
        self._tag_codes.append(self._tag_sets.setdefault(tags, len(self._tag_sets)))
        self.count += 1
        if self.count % _CHUNK == 0:
            self.tables()

    def tables(self) -> list[Table]:
        """All rows so far."""
        if self._keys:
            self._tables.append(Table(len(self._keys), self._number_columns(), self._label_columns()))
            self._reset()
        return self._tables

    def _number_columns(self) -> dict[str, np.ndarray]:
        columns = dict(zip(_COLUMNS, np.array(self._numbers, float).reshape(-1, len(_COLUMNS)).T, strict=True))
        kept = {name: values.copy() for name, values in columns.items() if np.nan_to_num(values).any()}
        kept |= {"requests": columns["requests"].copy(), "caveats": columns["caveats"].astype(np.int32)}
        if not np.isnan(columns["reported_cost"]).all():
            kept["reported_cost"] = columns["reported_cost"].copy()
        if self._slots:
            kept["slot"] = hashes(self._slots.get(row, "") for row in range(len(self._keys)))
        return kept | ({"key": hashes(self._keys)} if any(self._keys) else {})

    def _label_columns(self) -> dict[str, Labels]:
        sets = [dict(tags) for tags in self._tag_sets]
        codes = np.array(self._tag_codes, np.int32)
        columns = {}
        for name in dict.fromkeys(name for tags in sets for name, value in tags.items() if value):
            column = Labels.of(tags.get(name) or "" for tags in sets)
            columns[name] = Labels(column.codes[codes], [safe_tag(value) for value in column.values])
        return columns
