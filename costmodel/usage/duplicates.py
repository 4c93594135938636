"""Count each call once, however many rows and files repeat it."""

import hashlib
import os
from collections.abc import Iterable

import numpy as np

from costmodel.billing.caveats import Caveat
from costmodel.billing.rates import NEUTRAL, SELECTORS
from costmodel.billing.table import Array, Labels, Table
from costmodel.catalog.buckets import OUTPUT, READ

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
        state = np.where(word, _mixed(_mixed(state) + word), state)
    return state


def content_hashes(table: Table, numbers: Iterable[str], labels: Iterable[str]) -> Array:
    """An identity for rows that have no id: these columns, and the row's turn among its equals.

    A zero, a blank or a default adds nothing, so that such a column added later does not change old rows.
    """
    total = np.zeros(table.size, np.uint64)
    for name in numbers:
        values = np.nan_to_num(table.number(name).astype(float))
        total += _mixed(values.view(np.uint64) ^ hashes([name])) * (values != 0)
    for name in labels:
        column = table.label(name)
        texts = ("" if name in SELECTORS and value.lower() in NEUTRAL else value.lower() for value in column.values)
        total += hashes(text and f"{name}={text}" for text in texts)[column.codes]
    order = np.argsort(total, kind="stable")
    turn = np.empty(table.size, np.uint64)
    turn[order] = np.arange(table.size) - np.searchsorted(total[order], total[order])
    return _mixed(_mixed(total) + turn) | np.uint64(1)


def _mixed(bits: Array) -> Array:
    """The finishing step of SplitMix64."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


def without_duplicates(table: Table) -> Table:
    """Rows with one `key` are one call: keep its largest output count and its earliest time."""
    key = table.number("key")
    ordered = np.sort(key)
    repeated = ordered[1:][(ordered[1:] == ordered[:-1]) & (ordered[1:] != 0)]
    if repeated.size:
        rows = np.flatnonzero(repeated[np.searchsorted(repeated, key) % repeated.size] == key)
        partial = table.number("caveats")[rows] & Caveat.PARTIAL_OUTPUT.value
        rows = rows[np.lexsort((-table.number(READ)[rows], partial, -table.number(OUTPUT)[rows], key[rows]))]
        starts = np.flatnonzero(np.r_[True, key[rows][1:] != key[rows][:-1]])
        earliest = {name: table.numbers[name].copy() for name in ("time", "started") if name in table.numbers}
        for column in earliest.values():
            column[rows[starts]] = np.fmin.reduceat(column[rows], starts)
        keep = np.ones(table.size, bool)
        keep[np.delete(rows, starts)] = False
        table = table.with_numbers(**earliest).take(keep)
    return _without_superseded(table) if "slot" in table.numbers else table


def _without_superseded(table: Table) -> Table:
    """A provisional row gives way to a final or larger one in its `slot`.

    The last period of an export may be unfinished, and a forked session may open with its parent's calls.
    """
    provisional = (table.number("caveats") & Caveat.PROVISIONAL.value) > 0
    _, slot = np.unique(table.number("slot"), return_inverse=True)
    period = table.number("span") > 0
    # Exports that disagree on a finished period are of different accounts, not copies of one.
    if np.bincount(slot[period & ~provisional & (table.number("slot") != 0)]).max(initial=0) > 1:
        provisional &= ~period
    size = table.input_tokens() + table.number(OUTPUT) + table.number("requests") + 0.5 * ~provisional
    largest = np.zeros(table.size)
    np.maximum.at(largest, slot, size)
    return table.take(~provisional | (size >= largest[slot]))


def identified(table: Table, file: str) -> Table:
    """Give one file's rows that have no id an identity, so that a longer copy of the file adds only its new rows."""
    # Without a time, equal rows in two files are likelier two calls than one.
    origin = Labels(np.isnan(table.number("time")).astype(np.int32), ["", os.path.realpath(file)])
    named = table.with_labels(_origin=origin)
    keys = content_hashes(named, ("time", "requests", *table.billables()), named.labels)
    return table.with_numbers(key=np.where(table.number("key"), table.number("key"), keys))
