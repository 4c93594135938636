"""Look inside JSON records. These work alike on one record and on a stack of records that have one shape."""

import functools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

import msgspec

Record = Mapping[str, object]
TEXT_LISTS = frozenset(
    ("choices", "content", "contents", "messages", "output", "candidates", "input", "tools", "system", "prompt")
)
"""Lists under these names hold what was said, which may quote anything."""
_ITEM_NAMES = ("ttl", "modality")


class Stack:
    """One field's values in many records. `kind` is str, float, bool, or list for lists that are not decoded."""

    __slots__ = ("_values", "kind")

    def __init__(self, values: Iterable[object], kind: type = object) -> None:
        self._values, self.kind = values, kind

    @property
    def values(self) -> list[object]:
        """Most fields are never used, so they are gathered only now."""
        if not isinstance(self._values, list):
            self._values = list(self._values)
        return self._values


def each(value: object, function: Callable[[object], object]) -> object:
    """Apply a function to a value, or to each value of a stack."""
    return Stack(map(functools.cache(function), value.values)) if isinstance(value, Stack) else function(value)


def tally(items: object, count: Callable[[Record], int], hint: bytes) -> object:
    """Add up `count` over the objects in a list. A stack decodes only the items that hold `hint`."""
    if not isinstance(items, Stack):
        return sum(map(count, objects_in(items)))
    if items.kind is not list or hint not in msgspec.json.encode(items.values):
        return 0
    return Stack((tally(each, count, hint) for each in msgspec.json.decode(msgspec.json.encode(items.values))), float)


def is_text(value: object) -> bool:
    return isinstance(value, str) or (isinstance(value, Stack) and value.kind is str)


def is_number(value: object) -> bool:
    return type(value) in (int, float) or (isinstance(value, Stack) and value.kind is float)


def objects_in(items: object) -> list[Record]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []


def dig(value: object, *steps: str | int) -> object:
    """Follow keys and positions. None where they lead nowhere."""
    for step in steps:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and isinstance(step, int) and step < len(value):
            value = value[step]
        else:
            return None
    return value


def object_at(value: object, *steps: str | int) -> Record:
    found = dig(value, *steps)
    return found if isinstance(found, dict) else {}


def first(records: Iterable[Record], names: Iterable[str]) -> object:
    """The first plain value under one of these names."""
    for record in records:
        for name in names:
            if name in record and (value := record[name]) and not isinstance(value, dict | list):
                return value
    return None


def leaves(record: Record, prefix: str = "", skip: Collection[int] | None = None) -> Iterator[tuple[str, object]]:
    """Each plain value with its dotted path. `skip` leaves out the objects of these identities, and all text lists."""
    for name, value in record.items():
        if isinstance(value, dict):
            if skip is None or id(value) not in skip:
                yield from leaves(value, f"{prefix}{name}.", skip)
        elif isinstance(value, list):
            for position, item in enumerate(objects_in(value) if skip is None or name not in TEXT_LISTS else ()):
                if skip is not None and item.get("type") == "message_start":  # its counts are placeholders
                    continue
                step = next((item[key] for key in _ITEM_NAMES if key in item), position)
                inner = {key: part for key, part in item.items() if key not in _ITEM_NAMES}
                yield from leaves(inner, f"{prefix}{name}.{step}.", skip)
        elif value is not None:
            yield f"{prefix}{name}", value
