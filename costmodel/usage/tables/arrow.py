"""Arrow's columns as sheets: from Parquet, from a DataFrame, and from clean blocks of CSV."""

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from costmodel.billing.table import Array, Labels
from costmodel.units import DAY
from costmodel.usage.counts.calls import Column, Moments, Places
from costmodel.usage.identity.hashes import padded_ids
from costmodel.usage.privacy import TEXT_COLUMNS
from costmodel.usage.request import Findings, Place
from costmodel.usage.streams import Stream
from costmodel.usage.tables.delimited import Top
from costmodel.usage.tables.headers import Header
from costmodel.usage.tables.sheets import NoHeaderError, Sheet, unique_names

if TYPE_CHECKING:
    import pandas as pd

HeaderOf = Callable[[tuple[str, ...]], Header]
BATCH = 2**19
_PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
_CODED = pa.dictionary(pa.int32(), pa.string())


def is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)


def parquet_sheets(place: Place, stream: Stream, header_of: HeaderOf, findings: Findings) -> Iterator[Sheet]:
    """One batch at a time, and only the columns that are needed, so that memory does not grow with the file."""
    import pyarrow.parquet as pq

    kinds = dict(_fields(pq.read_schema(stream)))
    # A struct's fields are columns of their own, and a column of text is not a count.
    kinds = {path: kind for path, kind in kinds.items() if not (path in TEXT_COLUMNS and is_text(kind))}
    paths = dict(zip(unique_names(list(kinds)), kinds, strict=True))
    try:
        header = header_of(tuple(paths))
    except NoHeaderError:
        first = (
            row for batch in itertools.islice(pq.ParquetFile(stream).iter_batches(20), 1) for row in batch.to_pylist()
        )
        raise NoHeaderError([pq.read_schema(stream).names, *(list(row.values()) for row in first)]) from None
    texts = [path for name, path in paths.items() if is_text(kinds[path]) and name != header.fields.get("id")]
    file = pq.ParquetFile(stream, read_dictionary=texts, pre_buffer=False, page_checksum_verification=True)
    done, findings.rows_in[place.name] = 0, file.metadata.num_rows
    for batch in file.iter_batches(BATCH, columns=[paths[name] for name in header.columns]):
        table = pa.Table.from_batches([batch])
        while any(pa.types.is_struct(kind) for kind in table.schema.types):
            table = table.flatten()
        columns = {name: _column_for(name, table[paths[name]], header) for name in header.columns}
        yield Sheet(tuple(paths), columns, Places.within(place, np.arange(done + 1, done + len(batch) + 1)))
        done += len(batch)


def _fields(fields: pa.Schema | pa.StructType, prefix: str = "") -> Iterator[tuple[str, pa.DataType]]:
    for field in fields:
        if pa.types.is_struct(field.type):
            yield from _fields(field.type, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, field.type


def frame_sheet(place: Place, frame: "pd.DataFrame", header_of: HeaderOf) -> Sheet:
    own = dict(zip(unique_names(list(frame.columns)), frame.columns, strict=True))
    header, columns = header_of(tuple(own)), {}
    for name in header.columns:
        series = frame[own[name]]
        if str(series.dtype).startswith(("object", "Sparse", "period", "interval")):
            series = series.astype(object).map(str, na_action="ignore").astype("string")
        columns[name] = _column_for(name, pa.array(series), header)
    return Sheet(tuple(own), columns, Places.within(place, np.arange(1, len(frame) + 1)))


def clean_csv(header_of: HeaderOf, block: bytes, top: Top, place: Place, above: int) -> Sheet | None:
    """A block in which each line is one whole row. Arrow converts only plain numbers and ISO times."""
    header = header_of(top.names)
    last_line = block[block.rfind(b"\n", 0, -1) + 1 :]
    if last_line.count(b'"') % 2 or b' "' in block[: 2**16]:
        return None
    lines = int(np.count_nonzero(np.frombuffer(block, np.uint8) == 10))
    # Whether a row with no exact time or no model is a total shows in its other cells.
    for names in (header.columns, top.names):
        table = _parsed(block, top, header, list(names))
        if table is None or table.num_rows != lines:
            return None
        columns = {name: _column_for(name, table[name], header) for name in names}
        if all(_is_filled(columns.get(header.fields.get(field, ""))) for field in ("time", "model")) and not _is_dates(
            columns.get(header.fields.get("time", ""))
        ):
            break
    return Sheet(top.names, columns, Places.within(place, np.arange(above + 1, above + lines + 1)), top.delimiter)


def _parsed(block: bytes, top: Top, header: Header, names: list[str]) -> pa.Table | None:
    from pyarrow import csv

    counts = [name for name in (*header.counts, header.fields.get("requests")) if name and name not in TEXT_COLUMNS]
    money = {name: pa.float64() for ours, name in header.fields.items() if "cost" in ours and top.delimiter == ","}
    kinds = {name: _CODED for name in names if name != header.fields.get("time")}
    kinds |= {header.fields["id"]: pa.string()} if "id" in header.fields else {}
    for numbers in (money | dict.fromkeys(counts, pa.int64()), {}):
        with contextlib.suppress(pa.ArrowInvalid):
            return csv.read_csv(
                pa.BufferReader(block),
                csv.ReadOptions(column_names=top.names, block_size=2**20),
                csv.ParseOptions(delimiter=top.delimiter),
                csv.ConvertOptions(column_types=kinds | numbers, include_columns=names, null_values=[""]),
            )
    return None


def _is_dates(column: Column | None) -> bool:
    return not isinstance(column, np.ndarray) and not (isinstance(column, Moments) and not np.any(column.span))


def _is_filled(column: Column | None) -> bool:
    if isinstance(column, Labels):
        return all(column.values)
    return (
        column is not None and not np.isnan(column.seconds if isinstance(column, Moments) else np.asarray(column)).any()
    )


def _column_for(name: str, array: pa.Array | pa.ChunkedArray, header: Header) -> Column:
    if name == header.fields.get("id") and name not in header.tags and is_text(array.type) and len(array):
        import pyarrow.compute as pc

        width = -(-(pc.max(pc.binary_length(array)).as_py() or 1) // 8) * 8
        if width <= 96 and not array.null_count:
            padded = pc.ascii_rpad(_whole(array), width, "\0")
            return padded_ids(np.frombuffer(padded.buffers()[2], f"S{width}", len(array)), True)
    column = column_of(array)
    # A DataFrame has no type for dates, so they come as midnights with no zone.
    if isinstance(column, Moments) and not column.zoned and not np.nansum(column.seconds % DAY):
        return Moments(column.seconds, DAY)
    return column


def _whole(array: pa.Array | pa.ChunkedArray) -> pa.Array:
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def column_of(given: pa.Array | pa.ChunkedArray) -> Column:
    array = _whole(given)
    kind = array.type
    if pa.types.is_timestamp(kind):
        return Moments(_numbers(array, "i8") / _PER_SECOND[kind.unit], zoned=kind.tz is not None)
    if pa.types.is_date32(kind):
        return Moments(_numbers(array, "i4") * DAY, DAY)
    if pa.types.is_integer(kind) or pa.types.is_floating(kind):
        return _numbers(array, _code(kind))
    if pa.types.is_nested(kind) or pa.types.is_null(kind):
        return Labels.constant("", len(array))
    if not pa.types.is_dictionary(kind):
        array = array.dictionary_encode()
    values = ["" if value is None else value for value in array.dictionary.to_pylist()]
    codes = _numbers(array.indices, _code(array.indices.type))
    if array.null_count:
        return Labels(np.nan_to_num(codes, nan=len(values)).astype(np.int32), [*values, ""])
    return Labels(codes, values)


def _code(kind: pa.DataType) -> str:
    return ("f" if pa.types.is_floating(kind) else "i" if pa.types.is_signed_integer(kind) else "u") + str(
        kind.byte_width
    )


def _numbers(array: pa.Array, dtype: str) -> Array:
    """Straight from the buffers, because `to_numpy` imports pandas, which takes longer than most bills."""
    if not len(array):
        return np.zeros(0, dtype)
    validity, data = array.buffers()
    rows = slice(array.offset, array.offset + len(array))
    values = np.frombuffer(data, dtype, rows.stop)[rows]
    if array.null_count:
        return np.where(np.unpackbits(np.frombuffer(validity, np.uint8), bitorder="little")[rows], values, np.nan)
    return values
