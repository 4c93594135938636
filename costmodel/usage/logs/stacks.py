"""Decode many lines of one shape at once, into a record whose values are stacks. A reader then runs once for all.

A shape is a record's names and types, with the few values that decide how it is read.
"""

import functools
import operator
from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Literal, NamedTuple

import msgspec

from costmodel.usage.logs.records import TEXT_LISTS, Record, Stack

_DECIDING = frozenset(("type", "object", "ttl", "modality", "stop_reason", "status", "schemaType"))
_ZERO_IS_MISSING = frozenset(("created", "created_at"))
_MOST_SHAPES, _MOST_NAMES, _MOST_ITEMS = 12, 200, 8
_TEXT = Annotated[str, msgspec.Meta(min_length=1)]
_TYPES: dict[object, object] = {str: _TEXT, float: int | float, bool: bool, list: list[msgspec.Raw]}
BAD_JSON = (ValueError, RecursionError, msgspec.DecodeError)


class _Fixed(NamedTuple):
    value: str | int | None


class _Object(NamedTuple):
    names: tuple[str, ...]
    parts: tuple["Shape", ...]


class _Items(NamedTuple):
    parts: tuple["Shape", ...]


Shape = type | _Fixed | _Object | _Items


def stacked(
    lines: Sequence[bytes], accepts: Callable[[Record], bool], fewest: int
) -> Iterator[tuple[Sequence[int], Record | None]]:
    """Each stack with the positions of its lines. Last come the positions of the lines left over, with no record."""
    pending: Sequence[int] = range(len(lines))
    left: list[int] = []
    for _ in range(_MOST_SHAPES):
        if len(pending) < fewest:
            break
        try:
            sample = msgspec.json.decode(lines[pending[0]])
            shape = _shape(sample, "") if isinstance(sample, dict) and accepts(sample) else None
        except BAD_JSON:
            shape = None
        rows, taken, rest = _decoded(lines, pending, _decoder(shape)) if shape else ([], [], [])
        if shape and rows:
            yield taken, _stack(shape, rows)  # type: ignore[misc]
            pending = rest
        else:
            left.append(pending[0])
            pending = pending[1:]
    yield [*left, *pending], None


def _decoded(
    lines: Sequence[bytes], pending: Sequence[int], decode: Callable[[bytes], object]
) -> tuple[list[object], Sequence[int], list[int]]:
    rows: list[object] = []
    rest: list[int] = []
    untried = iter(lines) if len(pending) == len(lines) else map(lines.__getitem__, pending)
    while True:
        try:
            rows.extend(map(decode, untried))  # what was decoded before a failure stays in the list
            break
        except BAD_JSON:
            rest.append(pending[len(rows) + len(rest)])
    return rows, sorted(set(pending).difference(rest)) if rest else pending, rest


def _shape(value: object, name: str) -> Shape:
    if isinstance(value, dict):
        if len(value) > _MOST_NAMES:
            raise ValueError("its names are data")
        if "candidates" in value and "responseId" not in value:
            raise ValueError("only its content tells a chunk from a response")
        return _Object(tuple(value), tuple(_shape(inner, key) for key, inner in value.items()))
    if isinstance(value, list):
        if name in TEXT_LISTS:
            return list
        if len(value) > _MOST_ITEMS:
            raise ValueError("few records will have a list of this length")
        return _Items(tuple(_shape(item, "") for item in value))
    if isinstance(value, str) and value.startswith("{") and '"usage' in value:
        raise ValueError("it holds a response as text")
    if name == "type" and value == "fallback_message":
        raise ValueError("its content says which passes are billed")
    if value is None or value == "" or (name in _DECIDING and isinstance(value, str)):
        return _Fixed(value)
    if name in _ZERO_IS_MISSING and not isinstance(value, str):
        return int if value else _Fixed(0)
    return float if type(value) is int else type(value)


@functools.lru_cache(maxsize=256)
def _decoder(shape: Shape) -> Callable[[bytes], object]:
    return msgspec.json.Decoder(_type(shape)).decode


def _type(shape: Shape) -> object:
    """A type that only records of this shape fit."""
    if isinstance(shape, _Object):
        fields = [(f"f{i}", _type(part)) for i, part in enumerate(shape.parts)]
        names = {f"f{i}": name for i, name in enumerate(shape.names)}
        return msgspec.defstruct("Shaped", fields, rename=names, forbid_unknown_fields=True, gc=False)
    if isinstance(shape, _Items):
        return tuple[tuple(map(_type, shape.parts))]  # type: ignore[misc]
    if isinstance(shape, _Fixed):
        return Literal[shape.value]
    return _TYPES.get(shape, Annotated[float, msgspec.Meta(gt=0)])


def _stack(shape: Shape, values: Sequence[object] | Iterator[object]) -> object:
    if isinstance(shape, _Fixed):
        return shape.value
    if isinstance(shape, type):
        return Stack(values, float if shape is int else shape)
    rows = list(values)
    if isinstance(shape, _Items):
        return [_stack(part, map(operator.itemgetter(i), rows)) for i, part in enumerate(shape.parts)]  # type: ignore[arg-type]
    fields = (map(operator.attrgetter(f"f{i}"), rows) for i in range(len(shape.parts)))
    return dict(zip(shape.names, map(_stack, shape.parts, fields), strict=True))
