"""Join the files just read to an archive.

Rows with no id belong to their file. Growth extends it, a move or a rotation is recognised by its content, and any
other change needs the user's word.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from costmodel.billing.caveats import Caveat
from costmodel.billing.table import Array, Table, concatenate, rows_by
from costmodel.errors import Question
from costmodel.units import DAY, MINUTE, plural
from costmodel.usage.archive.contents import Contents, Source
from costmodel.usage.archive.migration import without_repeats
from costmodel.usage.identity.hashes import number_hashes, with_turns
from costmodel.usage.identity.overlaps import SEPARATE, only_grew
from costmodel.usage.identity.rows import count_hashes, loose_hashes, row_hashes
from costmodel.usage.privacy import WELL_KNOWN

CHOICES = REPLACE, ADD = ("replace", "add")
_NONE = np.zeros(0, int)


class Read(NamedTuple):
    """A file that was just read."""

    name: str
    source: Source


@dataclass(frozen=True)
class Around:
    """The hashes of the files that can be seen beside those given, and of their folders."""

    files: Collection[int]
    folders: Collection[int]


class Joined(NamedTuple):
    contents: Contents
    origins: dict[int, int]
    """Each file's number in the archive, by its number in this read."""
    disputes: list[Question]
    """The files that were left out."""


def joined(
    archive: Contents, new: Table, files: Mapping[int, Read], around: Around, edited: str | None, overlap: str | None
) -> Joined:
    old, new = without_repeats(archive.table, new)
    join = _Join(Contents(old, archive.facts), new, files)
    join.extend_grown()
    join.follow_moves(around, overlap)
    disputes = [
        question for file in files if file not in join.origins and (question := join.settle(file, edited, overlap))
    ]
    join.take_back()
    return Joined(join.result(edited), join.origins, disputes)


class _Join:
    def __init__(self, archive: Contents, new: Table, files: Mapping[int, Read]) -> None:
        self._old, self._facts, self._new, self._files = *archive, new, files
        self._sources = self._facts.sources
        self._by_path = {source.path: origin for origin, source in enumerate(self._sources, 1)}
        self._old_origin, self._keep = self._old.number("origin").copy(), np.ones(self._old.size, bool)
        self._before = rows_by(self._old_origin, self._old.number("key") == 0)
        self._now = rows_by(new.number("origin"), new.number("key") == 0)
        self._hashed: dict[tuple[bool, int], Array] = {}
        self._lookalikes: dict[int, int] = {}
        self.origins: dict[int, int] = {}

    def _hashes(self, is_new: bool, origin: int) -> Array:
        if (is_new, origin) not in self._hashed:
            table, rows = (self._new, self._now) if is_new else (self._old, self._before)
            self._hashed[is_new, origin] = row_hashes(table.take(rows.get(origin, _NONE)), WELL_KNOWN)
        return self._hashed[is_new, origin]

    def _lost(self, origin: int, file: int) -> Array:
        """The archived rows of a source that a file does not have."""
        if origin not in self._before:
            return _NONE
        return self._before[origin][~np.isin(self._hashes(False, origin), self._hashes(True, file))]

    def _own(self, file: int) -> int:
        """The source that was last read at this file's path, unless another file has proved to be it."""
        path = self._files[file].source.path
        origin = self._by_path.get(path, 0)
        return origin if origin and self._sources[origin - 1].path == path else 0

    def _take_over(self, origin: int, file: int) -> None:
        self._keep[self._before.get(origin, _NONE)] = False
        self._sources[origin - 1], self.origins[file] = self._files[file].source, origin

    def _add_source(self, source: Source) -> int:
        self._sources.append(source)
        return len(self._sources)

    def extend_grown(self) -> None:
        for file in self._files:
            if (own := self._own(file)) in self._before and not self._lost(own, file).size:
                self._take_over(own, file)

    def follow_moves(self, around: Around, overlap: str | None) -> None:
        """Rows that have left their path, and are all in another file, have moved there."""
        if not (waiting := [file for file in self._now if file not in self.origins]):
            return
        read = {file.source.path for file in self._files.values()}
        rows = np.concatenate([self._now[file] for file in waiting])
        loose, owners = loose_hashes(self._new.take(rows)), self._new.number("origin")[rows]
        earlier = loose_hashes(self._old)
        echoed = np.isin(earlier, loose)
        for origin in sorted(self._before, key=lambda origin: -len(self._before[origin])):
            source, own = self._sources[origin - 1], self._before[origin]
            is_gone = source.path not in around.files and (overlap != SEPARATE or source.folder in around.folders)
            if origin in self.origins.values() or not (is_gone or source.path in read) or not echoed[own].any():
                continue
            for file in np.unique(owners[np.isin(loose, earlier[own])]).tolist():
                if file not in self.origins and not self._lost(origin, file).size:
                    self._take_over(origin, file)
                    break
                if is_gone and source.path:
                    self._lookalikes.setdefault(file, origin)
        # What a moved file has displaced, and no other file has, was rotated away.
        taken = {self._files[file].source.path: origin for file, origin in self.origins.items()}
        for origin, source in enumerate(self._sources, 1):
            if taken.get(source.path, origin) != origin:
                self._sources[origin - 1] = replace(source, path=0)

    def settle(self, file: int, edited: str | None, overlap: str | None) -> Question | None:
        """For a file that is new, or that has lost rows."""
        origin = self._own(file) or self._lookalikes.get(file, 0)
        is_export = self._new.take(self._now.get(file, _NONE)).flagged(Caveat.EXPORTED).any()
        if not origin or origin in self.origins.values() or (is_export and not self._own(file) and not edited):
            self.origins[file] = self._add_source(self._files[file].source)
            return None
        lost, now = self._lost(origin, file), self._new.take(self._now.get(file, _NONE))
        before = self._old.take(self._before.get(origin, _NONE))
        if is_export:
            # Periods that the file no longer covers stay with it, as the account's earlier usage.
            stays = ~_within(self._old.take(lost), now)
            choice = REPLACE if stays.all() or only_grew(before, now) else edited or (overlap and ADD)
        else:
            stays = _left_behind(self._old.take(lost), before, now)
            choice = REPLACE if stays.all() else edited
        if choice is None:
            cause = "has been edited since it" if self._own(file) else "looks like an edited copy of a file that"
            choices = {REPLACE: f"if it takes the place of {plural(int((~stays).sum()), 'row')} in the archive"}
            choices[ADD] = "if it holds other calls"
            name = self._files[file].name
            return Question(f"{name} {cause} was collected, so its calls might count twice", "edited", choices)
        if choice == ADD and (is_export or np.isnan(now.number("time")).any()):
            self._sources[origin - 1] = Source()
            self.origins[file] = self._add_source(self._files[file].source)
            self._facts.answers[self.origins[file]] = SEPARATE  # unless `overlap` is given, which then decides
            return None
        self._take_over(origin, file)
        history = lost if choice == ADD else lost[stays]
        self._keep[history] = True
        if history.size and not is_export:
            self._old_origin[history] = retired = self._add_source(Source(left=self._files[file].source.path))
            self._facts.answers |= {retired: SEPARATE} if choice == ADD or origin in self._facts.answers else {}
        return None

    def take_back(self) -> None:
        """A file may again cover a period that it had moved on from."""
        files = {self._files[file].source.path: file for file in self.origins}
        for origin, rows in self._before.items():
            if file := files.get(self._sources[origin - 1].left):
                self._keep[np.setdiff1d(rows, self._lost(origin, file))] = False

    def result(self, edited: str | None) -> Contents:
        """A call that a file still has, by its id, is taken as the file has it now."""
        renumbered = np.zeros(max(self._files, default=0) + 1, np.int32)
        renumbered[list(self.origins)] = list(self.origins.values())
        new = self._new.with_numbers(origin=renumbered[self._new.number("origin")])
        new, old = new.take(new.number("origin") > 0), self._old.with_numbers(origin=self._old_origin)
        if "key" in old.numbers and "key" in new.numbers:
            ours, theirs = (t.numbers["key"] + number_hashes("origin", t.numbers["origin"]) for t in (old, new))
            self._keep &= ~(np.isin(ours, theirs) & old.flagged(Caveat.ID_MAY_REPEAT) & (old.numbers["key"] != 0))
        for origin, rows in rows_by(new.number("origin"), new.number("key") != 0).items() if edited == REPLACE else ():
            is_own = (self._old_origin == origin) & old.flagged(Caveat.ID_MAY_REPEAT) & (old.number("key") != 0)
            self._keep &= ~is_own | (old.number("time") < np.fmin.reduce(new.number("time")[rows]))
        return Contents(concatenate([old.take(self._keep), new]), self._facts)


def _within(rows: Table, export: Table) -> Array:
    starts, time = export.number("time"), rows.number("time")
    return (time + rows.number("span") > starts.min()) & (time < (starts + export.number("span")).max())


def _left_behind(lost: Table, before: Table, now: Table) -> Array:
    """Which lost rows are of a period that the file has moved on from, rather than edited or deleted."""
    if not now.size:
        return np.ones(lost.size, bool)
    time, first, last = lost.number("time"), np.fmin.reduce(now.number("time")), np.fmax.reduce(now.number("time"))
    if not lost.size or _retimed(lost, now):
        return np.zeros(lost.size, bool)
    # A window may be cut between two rows of one moment, and a rotation between two that were logged out of order.
    is_fresh = ~np.isin(loose_hashes(now), loose_hashes(before))
    edge = first + MINUTE if is_fresh.all() and last > time.max() + MINUTE else first
    edge = np.nextafter(edge, np.inf) if not is_fresh[now.number("time") == first].any() else edge
    moved_on = last > np.fmax.reduce(before.number("time"))
    return ((time < edge) & moved_on & ~np.isin(loose_hashes(lost), loose_hashes(now))) | (
        before.number("time").min() > last
    )


def _retimed(lost: Table, now: Table) -> bool:
    """The same counts at other times are the same calls, unless they are one routine call on another day."""
    counts = count_hashes(lost)
    is_routine = len(np.unique(counts)) == 1 and abs(now.number("time").min() - lost.number("time").min()) >= DAY
    is_routine |= len(np.unique(count_hashes(now))) == 1 and len(np.unique(counts)) == 1 and now.size != lost.size
    return bool(np.isin(with_turns(counts), with_turns(count_hashes(now))).all()) and not is_routine
