"""Files that cover the same calls or periods are copies, or separate. The files prove which, or the user says."""

import itertools
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from costmodel.billing.caveats import Caveat
from costmodel.billing.table import Array, Table, rows_by
from costmodel.errors import Question
from costmodel.units import plural
from costmodel.usage.identity.hashes import among, number_hashes, repeated
from costmodel.usage.identity.rows import (
    MONEY,
    cell_hashes,
    count_hashes,
    fuller,
    fullness,
    is_sum,
    lacks_seconds,
    loose_hashes,
    row_hashes,
    shared_tags,
)
from costmodel.usage.privacy import WELL_KNOWN

CHOICES = COPIES, SEPARATE = ("copies", "separate")
SCOPES = ("workspace", "workspace_id", "project", "project_id", "organization", "account_id", "user_id", "api_key_id")
"""Exports that differ in one of these are of different usage. A key's name may have been changed between two."""
CALLS = 0
"""Stands for all single calls, when they are compared with sums."""


@dataclass
class Answers:
    """What the user says of overlaps. An archive keeps each answer with the later of the two files."""

    given: str | None = None
    names: dict[int, str] = field(default_factory=dict)
    kept: dict[int, str] = field(default_factory=dict)

    def known(self, origin: int) -> str | None:
        if self.given:
            self.kept.setdefault(origin, self.given)
        return self.kept.get(origin)

    def ask(self, earlier: int, later: int, cause: str) -> str:
        if answer := self.known(later):
            return answer
        one, other = (self.names.get(origin, "a file in the archive") for origin in (earlier, later))
        both = f"Two parts of {one}" if earlier == later else f"{one} and {other}"
        both = "An export or a table by day, and a log of single calls," if later == CALLS else both
        choices = {COPIES: "if they hold the same usage, so that the fuller counts", SEPARATE: "to add them up"}
        raise Question(f"{both} {cause}", "overlap", choices)


def counted(table: Table, answers: Answers) -> Array:
    """Which rows count. Calls that have an id must already be there once."""
    keep, sums, from_file = np.ones(table.size, bool), is_sum(table), table.number("origin") > 0
    _settle_calls(table, from_file & ~sums, keep, answers)
    if (sums & from_file).any():
        _settle_sums(table, sums & from_file, keep, answers)
    if (periods := from_file & (table.number("span") > 0)).any():  # a row with only a date may be a sum too
        _settle_sums_with_calls(table, sums & from_file, from_file & ~sums, keep, answers)
        _settle_sums_with_calls(table, periods & ~sums, from_file & ~periods, keep, answers)
    return keep


def sources_of(table: Table) -> Array:
    """Each row's file and part, in one number. Calls with ids are as one file, and so are the rows of format 1,
    since neither can repeat among themselves.
    """
    is_settled = table.flagged(Caveat.MIGRATED) | (table.number("key") != 0)
    return ((table.number("origin").astype(np.int64) << 32) + table.number("part")) * ~is_settled


def _settle_calls(table: Table, calls: Array, keep: Array, answers: Answers) -> None:
    files = rows_by(sources_of(table), calls)
    if len(files) < 2:
        return
    loose, source, origin = loose_hashes(table), sources_of(table), table.number("origin")
    shared = repeated(np.concatenate([np.unique(loose[rows]) for rows in files.values()]))
    suspects = np.flatnonzero(calls & among(loose, shared))
    for name, own in rows_by(source[suspects], np.ones(len(suspects), bool)).items():
        own, earlier = suspects[own], suspects[(source[suspects] < name) & keep[suspects]]
        if not earlier.size or answers.kept.get(name >> 32, answers.given) == SEPARATE:
            answers.known(name >> 32)
            continue
        is_beside = (source[earlier] == 0) & (origin[earlier] == name >> 32)  # calls with ids in the same file
        earlier = earlier[np.isin(loose[earlier], loose[own]) & ~is_beside]
        one, other = table.take(earlier), table.take(own)
        tags, by_minute = shared_tags(one, other, WELL_KNOWN), lacks_seconds(one, other)
        same = earlier[np.isin(row_hashes(one, tags, by_minute), row_hashes(other, tags, by_minute))]
        if same.size:
            cause = f"repeat {same.size:,} of {plural(len(files[name]), 'row')}, with no ids to tell calls apart"
            answers.ask(int(origin[same[0]]), name >> 32, cause)
            _keep_fuller(
                table,
                np.flatnonzero(calls & keep & np.isin(source, source[same]) & np.isin(origin, origin[same])),
                files[name],
                tags,
                keep,
            )


def _keep_fuller(table: Table, ones: Array, others: Array, tags: Collection[str], keep: Array) -> None:
    one, other = table.take(ones), table.take(others)
    cells = cell_hashes(one, other, tags)
    if not is_sum(one).any():
        # Rows with no time have no cell, and one window may end within the moment at which the next begins.
        times = [each.number("time") for each in (one, other)]
        seam = max(map(np.fmin.reduce, times))
        is_seam = seam == min(map(np.fmax.reduce, times)) and len(np.unique(np.concatenate(times))) > 1
        by_row = (np.isnan(time) | (is_seam & (time == seam)) for time in times)
        cells = tuple(map(np.where, by_row, (row_hashes(one, tags), row_hashes(other, tags)), cells))  # type: ignore[assignment]
    keep[ones], keep[others] = fuller(one, other, cells)


def _settle_sums(table: Table, sums: Array, keep: Array, answers: Answers) -> None:
    """Sort the files into accounts, then count each account's cells once."""
    rows = rows_by(sources_of(table), sums)
    files = {name: table.take(own) for name, own in rows.items()}
    spans = {name: (np.fmin.reduce(t.number("time")), np.fmax.reduce(_ends(t))) for name, t in files.items()}
    pairs = [
        (a, b) for a, b in itertools.combinations(files, 2) if spans[a][0] < spans[b][1] and spans[b][0] < spans[a][1]
    ]
    proofs = {(a, b): proof for a, b in pairs if (proof := _proven_copies(files[a], files[b])) is not None}
    account, apart = {name: name for name in files}, list[tuple[int, int]]()

    def rank(pair: tuple[int, int]) -> tuple[bool, bool]:
        return not proofs[pair], answers.kept.get(pair[1] >> 32) != SEPARATE

    for a, b in sorted(proofs, key=rank):
        if account[a] == account[b] or {account[a], account[b]} in [{account[c], account[d]} for c, d in apart]:
            continue
        cause = "cover the same period, and nothing in them shows whether they are of one account"
        if proofs[a, b] or answers.ask(a >> 32, b >> 32, cause) == COPIES:
            account = {name: account[a] if own == account[b] else own for name, own in account.items()}
        else:
            apart.append((a, b))
    for joined in set(account.values()):
        # The finest first, so that it wins a tie and its rows are compared at their own grain.
        names = sorted((n for n in files if account[n] == joined), key=lambda n: _coarseness(files[n]))
        tags: Collection[str] = _telling_tags(files[names[0]])
        for done, name in enumerate(names[1:], 1):
            earlier, tags = (
                np.concatenate([rows[n] for n in names[:done]]),
                shared_tags(files[names[0]], files[name], tags),
            )
            _keep_fuller(table, earlier[keep[earlier]], rows[name], tags, keep)


def _ends(table: Table) -> Array:
    return table.number("time") + table.number("span")


def _telling_tags(table: Table) -> Collection[str]:
    return SCOPES if table.flagged(Caveat.EXPORTED).any() else WELL_KNOWN


def _coarseness(table: Table) -> tuple[float, int, int]:
    return table.number("span").max(), -len(shared_tags(table, table, SCOPES)), -len(table.labels)


class _Comparison(NamedTuple):
    """Two files of sums, in the cells that both have."""

    common: int
    equal: int
    equal_and_finished: int
    grown: int
    """Cells that differ as they would if one file was made before the period ended."""
    each_has_more: bool
    """One may be a filtered view of the other, but copies cannot each have finished usage that the other lacks."""


def _compared(one: Table, other: Table) -> _Comparison:
    cells = cell_hashes(one, other, shared_tags(one, other, {*_telling_tags(one)} & {*_telling_tags(other)}))
    names, cell = np.unique(np.concatenate(cells), return_inverse=True)
    sides = [(one, cell[: one.size]), (other, cell[one.size :])]
    common = np.isin(names, cells[0]) & np.isin(names, cells[1])
    a, b = (_summed(table, own, len(names)) for table, own in sides)
    a_open, b_open = (np.bincount(own, table.flagged(Caveat.PROVISIONAL), len(names)) > 0 for table, own in sides)
    equal = common & (count_hashes(a) + _money(a) == count_hashes(b) + _money(b))
    grown = common & ~equal & ((a_open & (fullness(a) <= fullness(b))) | (b_open & (fullness(b) <= fullness(a))))
    has_more = (
        (
            ~common[own] & (table.number("time") >= rival.number("time").min()) & (_ends(table) < _ends(rival).max())
        ).any()
        for (table, own), rival in zip(sides, (other, one), strict=True)
    )
    return _Comparison(common.sum(), equal.sum(), (equal & ~a_open & ~b_open).sum(), grown.sum(), all(has_more))


def _proven_copies(one: Table, other: Table) -> bool | None:
    """None if they have no cell in common. Exports prove it with the same rows, or finished days that agree."""
    if not (cells := _compared(one, other)).common:
        return None
    are_exports = all(table.flagged(Caveat.EXPORTED).all() for table in (one, other))
    agree = cells.equal == cells.common or (cells.equal + cells.grown == cells.common and cells.equal_and_finished > 0)
    return bool(are_exports and agree and not cells.each_has_more)


def only_grew(before: Table, now: Table) -> bool:
    """Whether a new download of an export has all that the last one had in its period."""
    covered = before.take((_ends(before) > now.number("time").min()) & (before.number("time") < _ends(now).max()))
    cells = _compared(covered, now)
    return cells.equal + cells.grown == len(np.unique(cell_hashes(covered, now, shared_tags(covered, now, SCOPES))[0]))


def _summed(table: Table, cells: Array, size: int) -> Table:
    names = [*table.billables(), *table.numbers.keys() & {MONEY}]
    return Table(size, {name: np.bincount(cells, table.numbers[name], size) for name in names})


def _money(table: Table) -> Array:
    return number_hashes(MONEY, np.round(table.number(MONEY), 8))


def _settle_sums_with_calls(table: Table, sums: Array, calls: Array, keep: Array, answers: Answers) -> None:
    """An export may well include the calls that a log beside it records."""
    origin = table.number("origin")
    ones, others = np.flatnonzero(calls & keep & ~np.isin(origin, origin[sums])), np.flatnonzero(sums & keep)
    ones = ones[~np.isnan(table.number("time")[ones])]
    if ones.size and others.size:
        one, other = table.take(ones), table.take(others)
        cells = cell_hashes(one, other, shared_tags(one, other, ("team", "workspace")))
        cause = "cover the same period and model, and nothing shows whether the sums include those calls"
        if np.isin(*cells).any() and answers.ask(CALLS, CALLS, cause) == COPIES:
            keep[ones], keep[others] = fuller(one, other, cells)


def with_last_periods(table: Table) -> Table:
    """Mark the last period of each export, which may have been unfinished when it was made."""
    exported, ends, last = table.flagged(Caveat.EXPORTED), _ends(table), np.zeros(table.size, bool)
    for rows in rows_by(sources_of(table), exported).values():
        last[rows] = ends[rows] >= np.fmax.reduce(ends[rows])
    return table.with_caveat(Caveat.PROVISIONAL, last)
