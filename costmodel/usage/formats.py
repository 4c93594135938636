"""Recognise a file by its content, and hand it to its reader."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from costmodel.billing.table import Table, concatenate
from costmodel.errors import InputError
from costmodel.usage.logs.reader import LogReader
from costmodel.usage.logs.reports import IS_INVOICE
from costmodel.usage.logs.rows import Rows
from costmodel.usage.request import Findings, Wanted
from costmodel.usage.revisions import identified
from costmodel.usage.streams import JSON_SUFFIXES, check_unpacked, is_data_file, read_whole, unpacked
from costmodel.usage.tables.layouts import layout_for
from costmodel.usage.tables.reader import table_of
from costmodel.usage.tables.sheets import IsHeader, NoHeaderError, Sheet, read_csv

_JSON_START = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*(?:[{\[]|data:|event:)")
_UNREADABLE = (
    OSError,
    EOFError,
    ValueError,
    NotImplementedError,
    RuntimeError,
    csv.Error,
    zlib.error,
    zipfile.BadZipFile,
)
# Any other cell might be a secret in a file that has no header.
_COLUMN_LIKE = re.compile(
    r"(?:[a-z]{1,10}_){0,2}(?:tokens?|input|output|cached?|model|cost|time|date)(?:_[a-z]{1,10})?"
)
_COST_COLUMNS = {"cost_usd", "amount_value", "wallet_type"}


def parts_of(path: str) -> Iterator[tuple[str, str, Any]]:
    """The name, kind (json, csv, workbook or parquet) and stream of a file, or of each file in a zip."""
    with Path(path).open("rb") as file:
        stream = unpacked(file)
        kind = _kind(path, stream)
        source = stream if kind in ("csv", "json") or stream is file else io.BytesIO(read_whole(stream))
        if kind != "zip":
            yield path, kind, source
            return
        archive = zipfile.ZipFile(source)
        if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
            source.seek(0)
            yield path, "workbook", source
            return
        members = [member for member in archive.infolist() if is_data_file(Path(member.filename).name)]
        check_unpacked(sum(m.file_size for m in members), sum(m.compress_size for m in members))
        for member in members:
            inner = unpacked(io.BufferedReader(archive.open(member)))
            yield f"{path}/{member.filename}", _kind(member.filename, inner).replace("zip", "workbook"), inner


def _kind(name: str, stream: Any) -> str:
    head = stream.peek(256)[:256]
    magic = {b"PAR1": "parquet", b"PK\x03\x04": "zip", b"\xd0\xcf\x11\xe0": "workbook"}.get(head[:4])
    bare = name.lower().removesuffix(".gz")
    is_json = bare.endswith(JSON_SUFFIXES) or (_JSON_START.match(head) and not bare.endswith((".csv", ".tsv")))
    return magic or ("json" if is_json else "csv")


def sheets_of(
    name: str, kind: str, stream: Any, is_header: IsHeader, findings: Findings, only: str = ""
) -> list[Sheet]:
    if kind == "workbook":
        from costmodel.usage.tables.workbooks import read_workbook

        return read_workbook(name, stream, is_header, findings, only)
    return [read_csv(name, stream, is_header, findings)]


@contextmanager
def reporting(name: str, findings: Findings, path: str = "") -> Iterator[None]:
    """A file that cannot be read is named beside the total, and the other files still count."""
    try:
        yield
        return
    except NoHeaderError as error:
        if _COST_COLUMNS & set(error.cells):
            findings.notes[f"{Path(name).name} is left out: {IS_INVOICE}."] = 1
        else:
            seen = ", ".join(filter(_COLUMN_LIKE.fullmatch, error.cells))[:120]
            cure = "Use the usage table's names, or map yours with --columns, such as input_with_cache=NAME,output=NAME"
            findings.problem(
                f"{name}: its columns {f'({seen}, ...) ' if seen else ''}are not a known usage layout. {cure}."
            )
    except UnicodeError:
        findings.problem(f"{name}: its encoding is not UTF-8. Save it as UTF-8 (in Excel: CSV UTF-8).")
    except InputError as error:
        findings.problem(f"{name}: {error}.")
    except _UNREADABLE as error:
        findings.problem(f"{name}: it is damaged or cannot be read ({getattr(error, 'strerror', None) or error}).")
    findings.failed.add(path or name)


def read_files(paths: Sequence[str], wanted: Wanted) -> tuple[list[Table], Findings]:
    """Read some files whole. This is one worker's task."""
    rows, findings = Rows(), Findings()
    tables = []
    for path in paths:
        own = Rows() if wanted.identify else rows
        found = list(read_file(path, own, wanted, findings))
        tables += [identified(concatenate(found + own.tables()), path)] if wanted.identify else found
    keyed = concatenate(rows.tables())
    return [table for table in (*tables, keyed) if table.size], findings


def read_file(path: str, rows: Rows, wanted: Wanted, findings: Findings) -> Iterator[Table]:
    """Tables come out as they are read. Calls from JSON records go to `rows`."""
    with reporting(path, findings):
        for name, kind, stream in parts_of(path):
            with reporting(name, findings, path):
                if kind == "json":
                    reader = LogReader(name, rows, findings, wanted)
                    with reporting(name, findings, path):
                        reader.read(stream)
                    yield from reader.finish()
                elif kind == "parquet":
                    from costmodel.usage.tables.arrow import read_parquet

                    yield from read_parquet(name, stream, wanted, findings)
                else:
                    only = wanted.columns.get("sheet", "")
                    for sheet in sheets_of(name, kind, stream, lambda n: layout_for(n, wanted.columns), findings, only):
                        yield table_of(sheet, wanted, findings)
