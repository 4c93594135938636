"""Read whatever the caller has, as a stream of tables in which each call appears once."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from costmodel.billing.table import Table, concatenate
from costmodel.errors import InputError, did_you_mean
from costmodel.usage.duplicates import without_duplicates
from costmodel.usage.formats import reporting
from costmodel.usage.logs.reader import LogReader
from costmodel.usage.logs.rows import Rows
from costmodel.usage.overlaps import note_accounts
from costmodel.usage.request import Findings, Reading, Wanted
from costmodel.usage.revisions import settled
from costmodel.usage.streams import files_under
from costmodel.usage.tables.layouts import normal, parse_mapping
from costmodel.usage.teams import read_teams
from costmodel.usage.workers import read_all


@dataclass(frozen=True, eq=False)
class Usage:
    """Calls that are already in memory. Any function that takes a path takes this too."""

    table: Table
    findings: Findings


def load(source: Any, tags: Sequence[str] = (), **reading: Unpack[Reading]) -> Usage:
    if isinstance(source, Usage) and not (reading.get("thread") or reading.get("teams")):
        return source
    findings = Findings()
    return Usage(concatenate(list(tables_in(source, findings, tags, True, **reading))), findings)


def tables_in(
    source: Any, findings: Findings, tags: Sequence[str] = (), detail: bool = False, **reading: Unpack[Reading]
) -> Iterator[Table]:
    teams = read_teams(path) if (path := reading.get("teams")) else None
    thread = reading.get("thread") or ""
    asked = (*tags, *([thread] if thread else ()), *(teams.by_tag if teams else ()))
    wanted = Wanted(parse_mapping(reading.get("columns")), (*asked, *map(normal, asked)), detail)
    seen: set[str] = set()
    for table in _distinct_tables(source, wanted, findings, reading):
        table = table.with_labels(**{tag: table.labels[normal(tag)] for tag in asked if normal(tag) in table.labels})
        seen |= table.labels.keys()
        table = table.with_labels(thread=table.label(thread)) if thread else table
        yield teams.applied(table) if teams else table
    if thread and thread not in seen:
        raise InputError(f"thread: the usage has no column {thread!r}.{did_you_mean(thread, seen | findings.columns)}")
    if teams and not seen & teams.by_tag.keys():
        raise InputError(f"teams: the usage has none of the mapped columns ({', '.join(teams.by_tag)}).")


def _distinct_tables(source: Any, wanted: Wanted, findings: Findings, reading: Reading) -> Iterator[Table]:
    """Rows with no identity stream through. The others wait until every copy of them has been seen."""
    items = _items(source)
    files = {item: files_under(item) for item in items if isinstance(item, str | os.PathLike)}
    paths = [path for found in files.values() for path in found]
    archived = any(map(_is_archive, paths))
    # An archive, or what has been loaded, holds each call once, so by itself it can stream too.
    distinct = len(items) == 1 and (isinstance(items[0], Usage) or (archived and len(paths) == 1))
    wanted = replace(wanted, identify=True, detail=True) if archived and not distinct else wanted
    held, found = [], False
    for table in _raw_tables(items, files, wanted, findings, reading):
        found = True
        if "key" in table.numbers and not distinct:
            held.append(table)
        else:
            yield table
    if held:
        table, disputed = settled(concatenate(held), paths)
        held.clear()
        for reason in disputed.values():
            findings.problem(reason)
        distinct_rows = without_duplicates(table)
        repeats = int(np.count_nonzero(table.number("span")) - np.count_nonzero(distinct_rows.number("span")))
        findings.notes["Exports overlap in {rows}. Each period is counted once, from its fullest copy."] += repeats
        note_accounts(distinct_rows, findings)
        yield distinct_rows
    if not found:
        raise no_usage("The input", findings)


def _items(source: Any) -> list[Any]:
    single = (
        isinstance(source, str | os.PathLike | dict | Usage) or hasattr(source, "columns") or _is_sdk_object(source)
    )
    if not single and not isinstance(source, Iterable):
        raise InputError(f"Cannot read usage from a {type(source).__name__}. Give paths, a DataFrame or responses.")
    return [source] if single else list(source)


def _is_archive(path: str) -> bool:
    if not path.endswith(".parquet"):
        return False
    import pyarrow.parquet as pq

    from costmodel.usage.tables.arrow import archive_facts

    with reporting("", Findings()):  # reading it will say what is wrong
        return bool(archive_facts(pq.read_schema(path)))
    return False


def _is_sdk_object(item: Any) -> bool:
    return hasattr(item, "model_dump")


def _raw_tables(
    items: list[Any], files: dict[Any, list[str]], wanted: Wanted, findings: Findings, reading: Reading
) -> Iterator[Table]:
    rows, done = Rows(), set()  # type: ignore[var-annotated]
    records = LogReader("input", rows, findings, wanted)
    for number, item in enumerate(items, 1):
        if isinstance(item, Usage):
            findings.absorb(item.findings)
            yield item.table
        elif isinstance(item, str | os.PathLike):
            yield from _tables_under(item, files[item], done, wanted, findings, reading)
        elif hasattr(item, "columns"):
            from costmodel.usage.tables.arrow import read_frame

            with reporting("DataFrame", findings):
                table = read_frame(item.to_pandas() if hasattr(item, "to_pandas") else item, wanted, findings)
                yield from ([table] if table.size else [])
        else:
            records.take(item.model_dump(mode="json") if _is_sdk_object(item) else item, number)
    yield from (table for table in records.finish() + rows.tables() if table.size)


def _tables_under(
    path: Any, files: list[str], done: set[Any], wanted: Wanted, findings: Findings, reading: Reading
) -> Iterator[Table]:
    sizes, own, found = {}, Findings(), False
    for file in files:
        with reporting(file, own):
            status = os.stat(file)  # noqa: PTH116
            if (identity := (status.st_dev, status.st_ino or file)) not in done:
                done.add(identity)
                sizes[file] = status.st_size
    for table in read_all(sizes, wanted, own, reading.get("workers"), reading.get("progress")):
        found = True
        yield table
    if not found and (sizes or not files or own.problems):
        raise no_usage(str(path), own)
    findings.absorb(own)


def no_usage(name: str, findings: Findings) -> InputError:
    why = (findings.problems or findings.note_lines() or ["docs/inputs.md lists the formats that are read."])[0]
    return InputError(f"{name} holds no usage that can be read. {why}")
