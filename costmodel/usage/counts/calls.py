"""The named record that every reader yields, and how many of them become columns."""

from array import array
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum
from typing import NamedTuple

import numpy as np

from costmodel.billing.table import Array, Labels
from costmodel.usage.counts.layouts import OBJECT_LAYOUTS, Layout
from costmodel.usage.identity.hashes import Hashed
from costmodel.usage.logs.records import Stack, leaves
from costmodel.usage.request import Place

_SYNONYMS = {"input_tokens": "prompt_tokens", "output_tokens": "completion_tokens"}
_SYNONYMS |= {other: name for name, other in _SYNONYMS.items()}
_BATCH = 100_000


class IdKind(Enum):
    """What two rows must share, beside an id, to be one call."""

    UNIQUE = "nothing more"
    WITH_SIZE = "the model and the size of the prompt"
    WITH_TIME = "those, and the time unless the id is long"


@dataclass(slots=True)
class Call:
    """One call, or one sum of calls, as the log gives it. Readers leave values as they find them.

    Any value may also be a `Stack` or a table's column, which holds it for many calls.
    """

    model: object
    usage: Mapping[str, object]
    """The counts, under the log's own names. Objects may nest."""
    time: object = None
    id: object = None
    id_kind: IdKind = IdKind.WITH_SIZE
    tags: Mapping[str, object] = field(default_factory=dict)
    layouts: tuple[Layout, ...] = OBJECT_LAYOUTS
    """The layouts that `usage` may be in."""
    echoes: Mapping[str, object] = field(default_factory=dict)
    """Token counts from outside `usage`. Each must repeat one of its counts."""
    details: Mapping[str, object] = field(default_factory=dict)
    """Any of these:

    - `requests`, `started`, `reported_cost`, `upstream_cost`, `caveats` and `line`.
    - `step`, which numbers a call's further rows, and `slot`, which a fork's copy shares with its original.
    - Of the time: `end`, `span` and `date`, and the flags `in_utc`, `hour`, `week` and `month`.
    """


class Places(NamedTuple):
    """Where each row of a batch was read."""

    codes: Array
    places: list[Place]
    lines: Array

    @classmethod
    def within(cls, place: Place, lines: Array) -> "Places":
        return cls(np.zeros(len(lines), np.int32), [place], lines)

    def columns(self) -> dict[str, Array]:
        """Each row's origin and part, where there are any."""
        known = {name: np.array([getattr(p, name) for p in self.places], np.int32) for name in ("origin", "part")}
        if len(self.places) == 1:
            return {name: np.broadcast_to(values, len(self.codes)) for name, values in known.items() if values.any()}
        return {name: values[self.codes] for name, values in known.items() if values.any()}


class Batches:
    """Gathers calls that have the same names, so that all the work on their values is done a column at a time."""

    def __init__(self) -> None:
        self._columns: dict[tuple[object, ...], list[list[object]]] = {}
        self._first: dict[tuple[object, ...], Call] = {}
        self._places: dict[Place, int] = {}
        self._size = 0

    @property
    def full(self) -> bool:
        return self._size >= _BATCH

    def add(self, call: Call, place: Place, line: int | Stack) -> None:
        call.usage = dict(leaves(call.usage)) | _unknown_counts(call.usage)
        groups = (call.usage, call.tags, call.echoes, call.details)
        values = [self._places.setdefault(place, len(self._places)), call.details.get("line", line)]
        size = len(values[1].values) if isinstance(values[1], Stack) else 1
        values += (call.model, call.time, call.id, *(value for group in groups for value in group.values()))
        names = (call.layouts, call.id_kind, *map(tuple, groups))
        if names not in self._columns:
            self._columns[names], self._first[names] = [[] for _ in values], call
        for column, value in zip(self._columns[names], values, strict=True):
            column += value.values if type(value) is Stack else [value] * size
        self._size += size

    def drain(self) -> Iterator[tuple[Call, Places]]:
        """Each batch so far, as a call whose values are lists."""
        while self._columns:
            names = next(iter(self._columns))
            first, (codes, lines, model, time, name, *rest) = self._first.pop(names), self._columns.pop(names)
            columns = iter(rest)
            usage, tags, echoes, details = (
                {name: next(columns) for name in group}
                for group in (first.usage, first.tags, first.echoes, first.details)
            )
            call = Call(model, usage, time, name, first.id_kind, tags, first.layouts, echoes, details)
            yield call, Places(_whole_numbers(codes), list(self._places), _whole_numbers(lines))
        self._size = 0


def _unknown_counts(usage: Mapping[str, object]) -> dict[str, None]:
    """Most nulls stand for zero, but not an input or output count that has no value under its other name."""
    return {
        name: None
        for name, other in _SYNONYMS.items()
        if name in usage and usage[name] is None and usage.get(other) is None
    }


def _whole_numbers(values: list[object]) -> Array:
    return np.frombuffer(array("q", values), np.int64)  # type: ignore[type-var]


class Moments(NamedTuple):
    """A column of times that are already read."""

    seconds: Array
    span: Array | float = 0.0
    zoned: Array | bool = True


Column = Labels | Array | Moments | Hashed | list[object]
