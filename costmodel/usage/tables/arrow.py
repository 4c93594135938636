"""Arrow and pandas data as sheets, and the usage table as Arrow."""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from costmodel.billing.table import Labels, Table
from costmodel.errors import InputError
from costmodel.units import DAY
from costmodel.usage.request import Findings, Wanted
from costmodel.usage.tables.layouts import TIMES
from costmodel.usage.tables.reader import RECORDED, kept_columns, table_of
from costmodel.usage.tables.sheets import Column, Sheet, unique_names

ARCHIVE_KEY = b"costmodel.archive"
ARCHIVE_VERSION = 1
_BATCH = 2**20
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}


def archive_facts(schema: pa.Schema) -> dict[str, Any] | None:
    """What an archive says of itself, or None for any other Parquet file."""
    text = (schema.metadata or {}).get(ARCHIVE_KEY)
    facts = json.loads(text) if text else None
    if facts and facts["version"] > ARCHIVE_VERSION:
        raise InputError(f"it is an archive of format {facts['version']}, which needs a newer costmodel")
    return facts


def read_parquet(name: str, source: Any, wanted: Wanted, findings: Findings) -> Iterator[Table]:
    """One batch at a time, and only the columns that are needed, so that memory does not grow with the file."""
    import pyarrow.parquet as pq

    schema = pq.read_schema(source)
    if archive_facts(schema):
        wanted = replace(wanted, columns={})
    header = _header(schema.names)
    kept = kept_columns(header, wanted)
    texts = [field.name for field in schema if pa.types.is_string(field.type) or pa.types.is_large_string(field.type)]
    file = pq.ParquetFile(source, read_dictionary=texts, pre_buffer=False, page_checksum_verification=True)
    done, findings.rows_in[name] = 0, file.metadata.num_rows
    for batch in file.iter_batches(_BATCH, columns=[header[name] for name in kept]):
        columns = {name: _column(batch.column(header[name])) for name in kept}
        yield table_of(Sheet(name, columns, np.arange(done + 1, done + len(batch) + 1)), wanted, findings, header)
        done += len(batch)


def read_frame(frame: Any, wanted: Wanted, findings: Findings) -> Table:
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(drop=all(name in frame.columns for name in frame.index.names))
    elif frame.index.dtype.kind == "M" and "time" not in frame.columns:
        frame = frame.reset_index(names="time")
    problems = frame.attrs.get("problems", [])
    findings.absorb(Findings(list(problems), len(problems)))
    findings.notes.update(frame.attrs.get("notes", []))
    header = _header(list(frame.columns))
    columns = {name: _series(frame[header[name]]) for name in kept_columns(header, wanted)}
    return table_of(Sheet("DataFrame", columns, np.arange(1, len(frame) + 1)), wanted, findings, header)


def _header(names: list[Any]) -> dict[str, Any]:
    plain = [name for name in names if name not in RECORDED]
    return dict(zip(unique_names(plain), plain, strict=True)) | {name: name for name in names if name in RECORDED}


def _series(series: Any) -> Column:
    if str(series.dtype).startswith(("object", "Sparse", "period", "interval")):
        return Labels.of("" if missing else str(cell) for cell, missing in zip(series, series.isna(), strict=True))
    return _column(pa.array(series))


def _column(array: Any) -> Column:
    if isinstance(array, pa.ChunkedArray):
        array = array.combine_chunks()
    kind = array.type
    if pa.types.is_timestamp(kind):
        seconds = _numbers(array, "i8") / _PER_SECOND[kind.unit]
        only_dates = kind.tz is None and not np.nansum(seconds[:64] % DAY) and not np.nansum(seconds % DAY)
        return _column(array.cast(pa.date32())) if only_dates else seconds
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        code = "f" if pa.types.is_floating(kind) else "i" if pa.types.is_signed_integer(kind) else "u"
        return _numbers(array, f"{code}{kind.byte_width}")
    if pa.types.is_nested(kind) or pa.types.is_null(kind):
        return Labels.constant("", len(array))
    if not pa.types.is_dictionary(kind):
        array = array.dictionary_encode()
    values = ["" if value is None else value for value in array.dictionary.to_pylist()]
    codes = _column(array.indices)
    assert isinstance(codes, np.ndarray)
    return (
        Labels(np.nan_to_num(codes, nan=len(values)).astype(np.int32), [*values, ""])
        if array.null_count
        else Labels(codes, values)
    )


def _numbers(array: Any, dtype: str) -> np.ndarray:
    """Straight from the buffers, because `to_numpy` imports pandas, which takes longer than most bills."""
    if not len(array):
        return np.zeros(0, dtype)
    validity, data = array.buffers()
    rows = slice(array.offset, array.offset + len(array))
    values = np.frombuffer(data, dtype, rows.stop)[rows]
    if array.null_count:
        return np.where(np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[rows], values, np.nan)
    return values


def to_arrow(table: Table) -> pa.Table:
    columns = {"time": _timestamps(table.number("time")), "model": _dictionary(table.label("model"))}
    for name in (*table.billables(), "requests"):
        values = table.number(name)
        columns[name] = pa.array(values if np.any(values % 1) else values.astype(np.int64))
    columns |= {name: _dictionary(column) for name, column in table.labels.items()}
    hidden = {ours: theirs for theirs, ours in RECORDED.items()}
    for name, values in table.numbers.items():
        if (stored := hidden.get(name, name)) not in columns:
            columns[stored] = _timestamps(values) if name in TIMES else pa.array(values)
    return pa.table(columns)


def _timestamps(seconds: np.ndarray) -> Any:
    micros = np.round(np.nan_to_num(seconds) * 1e6).astype(np.int64)
    return pa.array(micros, pa.timestamp("us", "UTC"), mask=np.isnan(seconds))


def _dictionary(column: Labels) -> Any:
    column = column.renamed(column.values)
    return pa.DictionaryArray.from_arrays(column.codes.astype(np.int32), pa.array(column.values, pa.string()))
