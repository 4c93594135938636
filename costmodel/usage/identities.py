"""Stable hashes that identify a call, from its id or from its content."""

import hashlib
from collections.abc import Iterable

import numpy as np

from costmodel.billing.rates import NEUTRAL, SELECTORS
from costmodel.billing.table import Array, Table

_SHORT = 96


def hashes(texts: Iterable[str]) -> Array:
    """A stable 64-bit hash of each text. The empty text gives 0, which means no identity."""
    encoded = [text.encode("utf-8", "replace") for text in texts]
    if max(map(len, encoded), default=0) > _SHORT:
        encoded = [data if len(data) <= _SHORT else hashlib.sha256(data).digest() for data in encoded]
    # Mixing eight bytes of every text at a time is several times faster than a call for each text.
    width = -(-max(map(len, encoded), default=0) // 8) or 1
    state = np.zeros(len(encoded), np.uint64)
    for word in np.array(encoded, f"S{8 * width}").view("<u8").reshape(-1, width).T:
        state = np.where(word, mixed(mixed(state) + word), state)
    return state


def content_hashes(table: Table, numbers: Iterable[str], labels: Iterable[str]) -> Array:
    """An identity for rows that have no id: these columns, and the row's turn among its equals.

    A zero, a blank or a default adds nothing, so that such a column added later does not change old rows.
    """
    total = np.zeros(table.size, np.uint64)
    for name in numbers:
        values = np.nan_to_num(table.number(name).astype(float))
        total += mixed(values.view(np.uint64) ^ hashes([name])) * (values != 0)
    for name in labels:
        column = table.label(name)
        texts = ("" if name in SELECTORS and value.lower() in NEUTRAL else value.lower() for value in column.values)
        total += hashes(text and f"{name}={text}" for text in texts)[column.codes]
    order = np.argsort(total, kind="stable")
    turn = np.empty(table.size, np.uint64)
    turn[order] = np.arange(table.size) - np.searchsorted(total[order], total[order])
    return mixed(mixed(total) + turn) | np.uint64(1)


def mixed(bits: Array) -> Array:
    """The finishing step of SplitMix64."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))
