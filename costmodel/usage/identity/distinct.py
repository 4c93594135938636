"""Pass on each call once, holding in memory only the rows that something else might repeat."""

import contextlib
import itertools
import pickle
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from costmodel.billing.caveats import Caveat
from costmodel.billing.table import Array, Table, concatenate, rows_by
from costmodel.usage.identity.hashes import among, repeated
from costmodel.usage.identity.ids import once_by_id
from costmodel.usage.identity.overlaps import COPIES, SEPARATE, Answers, counted, sources_of, with_last_periods
from costmodel.usage.identity.rows import loose_hashes
from costmodel.usage.request import Findings

_ROWS_IN_MEMORY = 2_000_000
_TOGETHER = 500_000
_COPIES = "Files overlap in {rows}, which count once, from the fuller copy."


def distinct(tables: Iterable[Table], several: bool, answers: Answers, findings: Findings) -> Iterator[Table]:
    """`several` says whether there is more than one file. If not, rows with no id stream straight through."""
    held: list[Table] = []
    keys: list[Array] = []
    loose: dict[int, list[Array]] = defaultdict(list)
    with contextlib.closing(_Spool()) as spool:
        for table in tables:
            waits = table.number("span") > 0 if several else table.flagged(Caveat.EXPORTED)
            if "slot" in table.numbers:
                waits |= table.numbers["slot"] != 0
            held += [table.take(waits)] if waits.any() else []
            if not (table := table.take(~waits)).size:
                continue
            if not several and "key" not in table.numbers:
                yield table
                continue
            spool.add(table)
            keys.append(table.numbers.get("key", np.zeros(0, np.uint64)))
            if several and answers.given != SEPARATE:
                hashed = loose_hashes(table)
                for source, rows in rows_by(sources_of(table), table.number("origin") > 0).items():
                    loose[source].append(hashed[rows])
        suspects = _Suspects(keys, loose, with_last_periods(concatenate(held)), answers.given == COPIES)
        held = [suspects.waiting]
        keys.clear()
        for table in spool.drain():
            contested = suspects.among(table)
            held.append(table.take(contested))
            yield from filter(_has_rows, [table.take(~contested)])
    yield from filter(_has_rows, [settled(concatenate(held), answers, findings)])


def settled(table: Table, answers: Answers, findings: Findings) -> Table:
    keep = counted(table := once_by_id(table), answers)
    findings.notes[_COPIES] += int(np.count_nonzero(~keep))
    return table.take(keep)


def _has_rows(table: Table) -> bool:
    return table.size > 0


class _Spool:
    """Tables that wait for a second pass: in memory at first, and then in a temporary file that has no name."""

    def __init__(self) -> None:
        self._tables: list[Table] = []
        self._file = tempfile.SpooledTemporaryFile(1)  # noqa: SIM115
        self._rows = self._saved = 0

    def add(self, table: Table) -> None:
        self._rows += table.size
        if self._rows <= _ROWS_IN_MEMORY:
            self._tables.append(table)
        else:
            pickle.dump(table, self._file, pickle.HIGHEST_PROTOCOL)
            self._saved += 1

    def drain(self) -> Iterator[Table]:
        # Each table costs a fixed time downstream, so small ones go on together.
        while self._tables:
            sizes = itertools.accumulate(table.size for table in self._tables)
            count = max(sum(size <= _TOGETHER for size in sizes), 1)
            group, self._tables = self._tables[:count], self._tables[count:]
            yield concatenate(group)
        self._file.seek(0)
        yield from (pickle.load(self._file) for _ in range(self._saved))

    def close(self) -> None:
        self._file.close()


class _Suspects:
    """What is known after one pass: the ids and the rows that occur twice, and the periods that sums cover."""

    def __init__(self, keys: list[Array], loose: dict[int, list[Array]], waiting: Table, whole_files: bool) -> None:
        self.waiting, self._sums = waiting, waiting.take(waiting.number("span") > 0)
        self._keys = repeated(np.concatenate([*keys, waiting.number("key")]))
        files = {source: _unique(np.concatenate(loose.pop(source))) for source in list(loose)} if len(loose) > 1 else {}
        self._rows = repeated(np.concatenate([np.zeros(0, np.uint64), *files.values()]))
        self._files = [source for source, rows in files.items() if whole_files and among(rows, self._rows).any()]

    def among(self, table: Table) -> Array:
        found = among(table.number("key"), self._keys)
        if self._rows.size:
            found |= among(loose_hashes(table), self._rows) | np.isin(sources_of(table), self._files)
        if self._sums.size:
            starts, time = self._sums.number("time"), table.number("time")
            found |= (time >= np.fmin.reduce(starts)) & (time < np.fmax.reduce(starts + self._sums.number("span")))
        return found


def _unique(keys: Array) -> Array:
    keys.sort()
    return keys[np.r_[True, keys[1:] != keys[:-1]]]
