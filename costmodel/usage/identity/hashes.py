"""Stable 64-bit hashes of ids and of rows. Zero means none."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from costmodel.billing.table import Array, Labels

_SHORT = 96


def hashes(texts: Iterable[str]) -> Array:
    return _of_padded(_padded(list(texts)))


class Hashed(NamedTuple):
    """A column of ids."""

    keys: Array
    is_long: Array
    """A long id with digits was made by a machine, and is unique. A recorder may have put any other in its place."""


def hashed_ids(texts: Sequence[str], may_number_rows: bool) -> Hashed:
    return padded_ids(_padded(texts), may_number_rows)


def padded_ids(ids: Array, may_number_rows: bool) -> Hashed:
    """In a table, an id that is only a short number may just number the rows of its file, so it is no id."""
    keys, lengths = _of_padded(ids), np.strings.str_len(ids)
    is_long = lengths >= 16
    if is_long.any():
        letters = ids.view(np.uint8).reshape(len(ids), -1)
        is_long &= ((letters > ord("0")) & (letters <= ord("9"))).any(axis=1)
    return Hashed(keys * ~(np.strings.isdigit(ids) & (lengths < 12)) if may_number_rows else keys, is_long)


def _padded(texts: Sequence[str]) -> Array:
    longest = max(map(len, texts), default=0)
    if longest <= _SHORT and "".join(texts).isascii():
        return np.array(texts, f"S{-(-longest // 8) * 8 or 8}")
    encoded = (text.encode("utf-8", "replace") for text in texts)
    return np.array([data if len(data) <= _SHORT else hashlib.sha256(data).digest() for data in encoded], f"S{_SHORT}")


def _of_padded(texts: Array) -> Array:
    # Mixing eight bytes of every text at a time is several times faster than a call for each text.
    state = np.zeros(len(texts), np.uint64)
    for word in texts.view("<u8").reshape(-1, texts.itemsize // 8).T:
        state = np.where(word, mixed(mixed(state) + word), state)
    return state


def number_hashes(name: str, values: Array) -> Array:
    """Hashes of columns add up to a row's. A zero or a blank adds nothing, so a column of them changes no row."""
    bits = (np.where(values == values, values, 0) + 0.0).view(np.uint64)
    return mixed(bits) * (hashes([name]) | np.uint64(1))


def label_hashes(name: str, column: Labels) -> Array:
    return hashes(value and f"{name}={value.lower()}" for value in column.values)[column.codes]


def with_turns(rows: Array) -> Array:
    """Tell equal rows apart by their turn among their equals, so that sets of hashes can stand for files."""
    order = np.argsort(rows, kind="stable")
    turn = np.empty(len(rows), np.uint64)
    turn[order] = np.arange(len(rows)) - np.searchsorted(rows[order], rows[order])
    return mixed(mixed(rows) + turn)


def repeated(keys: Array) -> Array:
    """The hashes that occur more than once, sorted."""
    ordered = np.sort(keys)
    return np.unique(ordered[1:][(ordered[1:] == ordered[:-1]) & (ordered[1:] != 0)])


def among(keys: Array, ordered: Array) -> Array:
    """`np.isin`, for a sorted second array."""
    return ordered[np.searchsorted(ordered, keys) % len(ordered)] == keys if len(ordered) else np.zeros(len(keys), bool)


def mixed(bits: Array) -> Array:
    """The finishing step of SplitMix64."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
