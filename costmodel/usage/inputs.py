"""Whatever the caller has (paths, DataFrames or responses) as tables, before any two are compared."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from costmodel.billing.caveats import Caveat
from costmodel.billing.periods import from_local, time_zone
from costmodel.billing.table import Table
from costmodel.errors import InputError, did_you_mean
from costmodel.files import PathLike
from costmodel.usage.archive.contents import Facts
from costmodel.usage.counts.names import SETTINGS, normal, parse_mapping
from costmodel.usage.counts.tabulate import SUM_OF_UNKNOWN_CALLS
from costmodel.usage.files import FileReader, reporting
from costmodel.usage.identity.hashes import hashes
from costmodel.usage.identity.overlaps import CHOICES
from costmodel.usage.privacy import WELL_KNOWN, masked
from costmodel.usage.request import Findings, Place, Reading, Wanted, check_choice
from costmodel.usage.streams import files_under
from costmodel.usage.workers import File, read_all

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Usage:
    """Calls that are already in memory. Any function that takes a path takes this too."""

    table: Table
    findings: Findings


Source: TypeAlias = "PathLike | Usage | pd.DataFrame | Iterable[object] | object"
"""A path, a DataFrame, a response as a dict or an SDK's object, or a list of any."""


class Inputs:
    def __init__(
        self,
        source: Source,
        findings: Findings,
        tags: Sequence[str],
        detail: bool,
        reading: Reading,
        leave_out: Path | None = None,
    ) -> None:
        self.findings, self.overlap, self._reading = findings, reading.get("overlap"), reading
        check_choice("overlap", self.overlap, CHOICES)
        self.items = _items(source)
        self.files: list[File] = []
        self.archives: dict[str, Facts] = {}
        self._paths: dict[str, set[int]] = {}
        self._list_files(leave_out)
        self._thread, self._as_given = reading.get("thread") or "", tags if leave_out else ()
        self._asked = (*tags, *filter(None, [self._thread]))
        self.several = len(self.files) + len(self.archives) > 1 or any(
            f.path.lower().endswith(".zip") for f in self.files
        )
        names = (*self._asked, *map(normal, self._asked), *(WELL_KNOWN if self.several or leave_out else ()))
        self.wanted = Wanted(parse_mapping(reading.get("columns")), tuple(dict.fromkeys(names)), detail)
        self.how = f"{hashes([repr((sorted(self.wanted.columns.items()), self._asked))])[0]:x}"
        """A hash of the options that change what a file reads as."""

    def _list_files(self, leave_out: Path | None) -> None:
        origins: dict[object, int] = {}
        skipped = _identity(str(leave_out)) if leave_out and leave_out.exists() else None
        for item in (item for item in self.items if isinstance(item, str | os.PathLike)):
            own = self._paths.setdefault(str(item), set())
            for path in files_under(item):
                with reporting(Place(path), self.findings):
                    status = os.stat(path)  # noqa: PTH116
                    if (identity := (status.st_dev, status.st_ino or path)) == skipped:
                        continue
                    if identity not in origins:
                        origins[identity] = len(origins) + 1
                        if facts := _archive_facts(path):
                            self.archives[path] = facts
                        else:
                            self.files.append(File(path, origins[identity], status.st_size, status.st_mtime_ns))
                    own.add(origins[identity])

    def tables(self, files: Sequence[File], may_be_empty: bool = False) -> Iterator[Table]:
        """The rows of these files and of all that is not a file. A path with no usage in it is an error."""
        found, unread = set[int](), {file.origin for file in self.files} - {file.origin for file in files}
        workers, progress = self._reading.get("workers"), self._reading.get("progress")
        for table in filter(lambda table: table.size, read_all(files, self.wanted, self.findings, workers, progress)):
            origins = table.numbers["origin"]
            found |= {origins[0]} if origins[0] == origins.min() == origins.max() else set(np.unique(origins).tolist())
            yield self.prepared(table)
        listed = {file.origin for file in self.files}
        for path, own in self._paths.items():
            if (
                not own & (found | unread)
                and own <= listed
                and not (may_be_empty and own and not self.findings.problems)
            ):
                raise no_usage(path, self.findings)
        yield from (self.prepared(table) for table in self._objects() if table.size)
        self._check(everything_read=not unread and not self.archives)

    def _objects(self) -> Iterator[Table]:
        reader = FileReader(self.wanted, self.findings)
        records = reader.log_reader(Place("input", unit="record"))
        for number, item in enumerate(self.items, 1):
            if isinstance(item, Usage):
                self.findings.absorb(item.findings)
                yield item.table.without("origin")
            elif hasattr(item, "columns"):
                from costmodel.usage.frames import read_frame

                with reporting(Place("DataFrame"), self.findings):
                    yield from read_frame(
                        item.to_pandas() if hasattr(item, "to_pandas") else item, self.wanted, self.findings
                    )
            elif not isinstance(item, str | os.PathLike):
                records.take(item.model_dump(mode="json") if hasattr(item, "model_dump") else item, number)
                yield from reader.drain(only_if_full=True)
        records.finish()
        yield from reader.drain()

    def _check(self, everything_read: bool) -> None:
        findings = self.findings
        if findings.more_pages and all(findings.more_pages.values()):
            findings.problem(
                "A usage report says that it has more pages, and the last is missing.", max(findings.more_pages)
            )
        for ours, theirs in self.wanted.columns.items() if everything_read else ():
            if ours not in SETTINGS and theirs not in findings.columns:
                raise InputError(
                    f"columns: the usage has no column {theirs!r}.{did_you_mean(theirs, findings.columns)}"
                )

    def prepared(self, table: Table) -> Table:
        """With the user's answers applied, tags under the names that were asked for, and secrets masked."""
        settings = self.wanted.columns
        if "zone" in settings and (local := table.flagged(Caveat.NO_ZONE)).any():
            time = table.numbers["time"].copy()
            time[local] = from_local(time[local], time_zone(settings["zone"]))
            started = (
                {"started": table.numbers["started"] + time - table.numbers["time"]}
                if "started" in table.numbers
                else {}
            )
            table = table.with_numbers(time=time, **started).without_caveat(Caveat.NO_ZONE)
        if "rows" in settings and (unsure := table.flagged(Caveat.MAYBE_SUMMED)).any():
            table = table.with_caveat(SUM_OF_UNKNOWN_CALLS, unsure & (settings["rows"] == "sums"))
            table = table.without_caveat(Caveat.MAYBE_SUMMED)
        table = masked(table, self._as_given)
        named = {tag: table.labels[normal(tag)] for tag in self._asked if normal(tag) in table.labels}
        table = table.with_labels(**named)
        return table.with_labels(thread=table.labels[self._thread]) if self._thread in table.labels else table


def _items(source: Source) -> list[object]:
    if (
        isinstance(source, str | os.PathLike | dict | Usage)
        or hasattr(source, "columns")
        or hasattr(source, "model_dump")
    ):
        return [source]
    if not isinstance(source, Iterable):
        raise InputError(f"Cannot read usage from a {type(source).__name__}. Give paths, a DataFrame or responses.")
    return list(source)


def _identity(path: str) -> tuple[int, int | str]:
    status = os.stat(path)  # noqa: PTH116
    return status.st_dev, status.st_ino or path


def _archive_facts(path: str) -> Facts | None:
    if ".parquet" not in Path(path).name:
        return None
    from costmodel.usage.archive.store import facts_of

    return facts_of(path)


def no_usage(name: str, findings: Findings) -> InputError:
    if findings.questions:
        return findings.questions[0]
    why = (findings.problems or findings.note_lines() or ["docs/inputs.md lists the formats that are read."])[0]
    return InputError(f"{name} holds no usage that can be read. {why}")
