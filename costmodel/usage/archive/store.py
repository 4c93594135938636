"""The archive's file: format 2, and the usage table as Arrow.

Every file's rows are kept, so that overlaps can be settled again when files change. A row that only repeats another
has its counts under `_copy_NAME`, so that other tools get right sums too.
"""

import json
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from costmodel.billing.table import Array, Labels, Table, concatenate
from costmodel.errors import InputError
from costmodel.files import replacing
from costmodel.units import plural
from costmodel.usage.archive.contents import Contents, Facts
from costmodel.usage.archive.migration import migrated, with_export_flags
from costmodel.usage.counts.calls import Moments
from costmodel.usage.request import Findings
from costmodel.usage.tables.arrow import BATCH, column_of

VERSION = 2
RECORDED = ("span", "caveats", "key", "slot", "origin", "part")
"""The engine's own columns, which are stored with a leading underscore."""
_KEY, _COPY, _REPEATS = b"costmodel.archive", "_copy_", "_repeats"
_TIMES = ("time", "started")


def facts_of(path: str | Path) -> Facts | None:
    """What an archive says of itself, or None for any other Parquet file."""
    if not (text := (pq.read_schema(path).metadata or {}).get(_KEY)):
        return None
    if (version := json.loads(text)["version"]) > VERSION:
        raise InputError(f"it is an archive of format {version}, which needs a newer costmodel")
    return msgspec.json.decode(text, type=Facts)


def problems_of(facts: Facts) -> list[str]:
    unread = [source.problems for source in facts.sources if source.problems]
    cause = f"{plural(len(unread), 'file')} could not be read in full when collected ({plural(sum(unread), 'problem')})"
    return [f"{cause}. Bill those files to see why."] if unread else []


def counted_tables(path: str, tags: set[str] | None, findings: Findings) -> Iterator[Table]:
    """The calls, a batch at a time, with these tags or all."""
    findings.columns |= {field.name for field in pq.read_schema(path) if pa.types.is_dictionary(field.type)}
    for table in _batches(path, tags):
        hidden = [name for name in table.numbers if name.startswith(_COPY)]
        table = with_export_flags(table) if "export" in table.numbers else table
        yield table.take(table.number(_REPEATS) == 0).without(_REPEATS, "key", "slot", "origin", "export", *hidden)


def read_contents(path: str | Path, facts: Facts) -> Contents:
    table = concatenate(list(_batches(path, None)))
    copies = [name for name in table.numbers if name.startswith(_COPY)]
    whole = {name[len(_COPY) :]: table.number(name[len(_COPY) :]) + table.numbers[name] for name in copies}
    table = table.with_numbers(**whole).without(_REPEATS, *copies)
    return migrated(table, facts) if facts.version == 1 else Contents(table, facts)


def _batches(path: str | Path, tags: set[str] | None) -> Iterator[Table]:
    file = pq.ParquetFile(path, pre_buffer=False, page_checksum_verification=True)
    names = [f.name for f in file.schema_arrow if tags is None or f.name in tags or not pa.types.is_dictionary(f.type)]
    for batch in file.iter_batches(BATCH, columns=names):
        table = Table(len(batch))
        for name in names:
            column = column_of(batch.column(name))
            if isinstance(column, Labels):
                table.labels[name] = column
            elif name[1:] in (*RECORDED, "export"):
                table.numbers[name[1:]] = np.asarray(column)
            else:
                table.numbers[name] = np.asarray(column.seconds if isinstance(column, Moments) else column, float)
        yield table


def write(path: Path, contents: Contents, counts: Array) -> None:
    table, facts = contents
    if not counts.all():
        amounts = {name: table.number(name) for name in (*table.billables(), "requests", "reported_cost")}
        copies = {_COPY + name: np.nan_to_num(values) * ~counts for name, values in amounts.items()}
        table = table.with_numbers(**{name: values * counts for name, values in amounts.items()}, **copies)
        table = table.with_numbers(**{_REPEATS: (~counts).astype(np.int8)})
    stored = to_arrow(table.take(np.argsort(table.number("time"), kind="stable")))
    facts.version = VERSION
    with replacing(path) as scratch:
        stored = stored.replace_schema_metadata({_KEY: msgspec.json.encode(facts)})
        pq.write_table(stored, scratch, compression="zstd", write_page_checksum=True)


def to_arrow(table: Table) -> pa.Table:
    columns = {"time": _timestamps(table.number("time")), "model": _dictionary(table.label("model"))}
    for name in (*table.billables(), "requests"):
        values = table.number(name)
        columns[name] = pa.array(values if np.any(values % 1) else values.astype(np.int64))
    for name, values in table.numbers.items():
        if (stored := f"_{name}" if name in RECORDED else name) not in columns:
            columns[stored] = _timestamps(values) if name in _TIMES else pa.array(values)
    tags = {name: column for name, column in table.labels.items() if name not in columns and name[:1] != "_"}
    return pa.table(columns | {name: _dictionary(column) for name, column in tags.items()})


def _timestamps(seconds: Array) -> pa.Array:
    micros = np.round(np.nan_to_num(seconds) * 1e6).astype(np.int64)
    return pa.array(micros, pa.timestamp("us", "UTC"), mask=np.isnan(seconds))


def _dictionary(column: Labels) -> pa.Array:
    column = column.renamed(column.values).in_use()
    return pa.DictionaryArray.from_arrays(column.codes.astype(np.int32), pa.array(column.values, pa.string()))
