"""Compare the files just read with an archive: which is a later version of which, and what it has changed.

A row that has no id is known by its content, so an edit makes it look new. Its `origin` says which file last held it.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from costmodel.billing.table import Array, Table, rows_by
from costmodel.catalog.buckets import OUTPUT
from costmodel.units import DAY, MINUTE
from costmodel.usage.identities import content_hashes, mixed


@dataclass(frozen=True)
class Versions:
    """The row numbers of an archived file and of a file just read, and how many calls they seem to share."""

    before: Array
    now: Array
    fresh: Array
    """The rows of `now` that the archive lacks."""
    same_path: bool
    shared: int
    alike: bool


def coincidences_apart(table: Table, rows: Array) -> Array:
    """Keys, changed where two files that have little else in common hold an equal row among `rows`."""
    key, origin, time = table.numbers["key"].copy(), table.numbers["origin"], table.number("time")
    files, suspects = rows_by(origin, origin != 0), np.flatnonzero(rows)
    while True:
        owners = _first_with(key, key[suspects], origin != 0)
        equal = origin[owners] != origin[suspects]
        pairs = _pairs(origin, owners[equal], suspects[equal])
        apart = {(a, b) for (a, b), n in Counter(pairs).items() if not _mostly(n, time[files[a]], time[files[b]])}
        if not apart:
            return key
        changed = suspects[equal][np.array([pair in apart for pair in pairs])]
        key[changed] = mixed(key[changed])


def versions(table: Table, old: Array, new: Array, unread: Array) -> Iterator[Versions]:
    """Look-alikes under another path come first. `unread` marks the rows of files that are still there, unchanged."""
    key, origin, time = table.numbers["key"], table.numbers["origin"], table.number("time")
    earlier, current = rows_by(origin, old), rows_by(origin, new)
    known = new & np.isin(key, key[old])
    owners, copies = _first_with(key, key[known], old), np.flatnonzero(known)
    spoken_for = np.zeros(table.size, bool)
    spoken_for[owners[origin[owners] == origin[copies]]] = True
    # Equal undated rows in a file that is still there are other calls, as they are to `bill`.
    candidates, fresh = np.flatnonzero(old & ~spoken_for & ~(unread & np.isnan(time))), np.flatnonzero(new & ~known)
    originals, edits = _matched(table.take(candidates), table.take(fresh), by_minute=True)
    shared = Counter(_pairs(origin, np.r_[owners, candidates[originals]], np.r_[copies, fresh[edits]]))
    for was, is_now in [pair for pair in shared if pair[0] != pair[1]] + [(n, n) for n in current if n in earlier]:
        before, now, count = earlier[was], current[is_now], shared[was, is_now]
        alike = _mostly(count, time[before], time[now]) and not (count == 1 and unread[before[0]])
        if alike or was == is_now:
            yield Versions(before, now, now[~known[now]], was == is_now, count, alike)


def outdated(lost: Table, now: Table, fresh: Table) -> Array:
    """Which of the rows that a file has lost were edited or deleted. The others are of a period that it has left."""
    time, times = lost.number("time"), now.number("time")
    grain = np.maximum(now.number("span"), 1 if np.nansum(times % MINUTE) else MINUTE)
    first, end = np.fmin.reduce(times), np.fmax.reduce(times + grain)
    # A moving window may be cut between two rows of one moment.
    cut_off = (time < first) | ((time == first) & (first not in fresh.number("time")))
    inside = ~(cut_off | (time >= end))
    order = np.argsort(~inside, kind="stable")
    was, is_now = _matched(lost.take(order), fresh, by_minute=False)
    outside = ~inside[order[was]]
    was, is_now = order[was[outside]], is_now[outside]
    # The same counts at other times are the same calls, unless they are one routine call on another day.
    varied = len(np.unique((lost.input_tokens() + lost.number(OUTPUT))[was])) > 1
    if 2 * was.size > (~inside).sum() and (varied or np.all(np.abs(time[was] - fresh.number("time")[is_now]) < DAY)):
        inside[was] = True
    return inside


def _matched(some: Table, others: Table, by_minute: bool) -> tuple[Array, Array]:
    """Pair off rows with equal counts. Tags and seconds play no part, since people and spreadsheets change them."""
    names = [*some.billables(), *(["time"] if by_minute else [])]
    one, other = (content_hashes(t.with_numbers(time=t.number("time") // MINUTE), names, ()) for t in (some, others))
    return np.intersect1d(one, other, assume_unique=True, return_indices=True)[1:]


def _mostly(shared: int, times: Array, other_times: Array) -> bool:
    """Whether two files share half of what one of them has in their common period. A lone row must be half of more."""
    common = int(_within(times, other_times).sum()), int(_within(other_times, times).sum())
    return 2 * shared >= max(min(common) if shared > 1 else min(max(common), len(times), len(other_times)), 1)


def _within(times: Array, period: Array) -> Array:
    """To the minute. A row with no time is in every period."""
    minutes, first, last = times // MINUTE, np.fmin.reduce(period) // MINUTE, np.fmax.reduce(period) // MINUTE
    return ~((minutes < first) | (minutes > last))


def _first_with(key: Array, wanted: Array, among: Array) -> Array:
    keys, firsts = np.unique(key[among], return_index=True)
    return np.flatnonzero(among)[firsts[np.searchsorted(keys, wanted)]]


def _pairs(origin: Array, some: Array, others: Array) -> list[tuple[int, int]]:
    return list(zip(origin[some].tolist(), origin[others].tolist(), strict=True))
