"""Hand each file to the reader of its kind, and name a file that cannot be read."""

import csv
import functools
import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from costmodel.billing.table import Table
from costmodel.errors import InputError, Question
from costmodel.usage.counts.calls import Batches
from costmodel.usage.counts.cells import Cells
from costmodel.usage.counts.tabulate import tabulate, usable
from costmodel.usage.logs.reader import LogReader
from costmodel.usage.readers.base import Log
from costmodel.usage.readers.reports import IS_INVOICE
from costmodel.usage.request import Findings, Place, Wanted
from costmodel.usage.strangers import holds_responses, is_cost_export, likely_header, suspected_usage
from costmodel.usage.streams import Part, has_data_name, parts_of
from costmodel.usage.tables.delimited import QuickReader, Top, read_csv
from costmodel.usage.tables.headers import is_usage
from costmodel.usage.tables.sheets import IsHeader, NoHeaderError, Sheet
from costmodel.usage.tables.usage import known_header, tables_of

_UNREADABLE = (OSError, EOFError, ValueError, NotImplementedError, RuntimeError, KeyError, SyntaxError, csv.Error)
_BADLY_PACKED = (zlib.error, zipfile.BadZipFile, lzma.LZMAError)
_PROSE_OR_CODE = re.compile(r"(?i)\.(md|rst|html?|pdf|svg|ipynb|ya?ml|toml|ini|py|[jt]sx?|sh|sql|go|rs|rb|java|css)$")
_MAP_THEM = {
    "input_with_cache=NAME,cache_read=NAME,output=NAME": "if the input count includes cached tokens",
    "uncached_input=NAME,cache_read=NAME,output=NAME": "if it does not",
}


@contextmanager
def reporting(place: Place, findings: Findings) -> Iterator[None]:
    """A file that cannot be read is named beside the total, and the other files still count."""
    name, origin = place.name, place.origin
    try:
        yield
    except NoHeaderError as error:
        findings.headers |= dict.fromkeys(likely_header(error.rows))
        if is_cost_export(error.rows):
            findings.notes[f"{Path(name).name} is left out: {IS_INVOICE}."] = 1
        elif cause := suspected_usage(error.rows):
            findings.problem(Question(f"{name}: {cause}", "columns", _MAP_THEM), origin)
        elif holds_responses(error.rows):
            findings.problem(f"{name}: its cells hold token counts as text. Save those as JSON Lines.", origin)
    except Question as asked:
        findings.problem(Question(f"{name}: {asked.cause}", asked.setting, asked.choices), origin)
    except UnicodeError:
        findings.problem(f"{name}: it is not all in one encoding. Save it as UTF-8 (in Excel: CSV UTF-8).", origin)
    except InputError as error:
        findings.problem(f"{name}: {error}.", origin)
    except (*_UNREADABLE, *_BADLY_PACKED) as error:
        findings.problem(f"{name}: it is damaged or cannot be read ({getattr(error, 'strerror', 0) or error}).", origin)


def sheets_of(
    part: Part, place: Place, is_header: IsHeader, findings: Findings, only: str = "", quick: QuickReader | None = None
) -> Iterator[Sheet]:
    if part.kind == "workbook":
        from costmodel.usage.tables.workbooks import read_workbook

        return iter(read_workbook(place, part.stream, is_header, findings, only))
    return read_csv(place, part.stream, is_header, findings, quick)


class FileReader:
    """Reads any number of files. The calls of logs gather across them, and come out in batches."""

    def __init__(self, wanted: Wanted, findings: Findings) -> None:
        self.wanted, self.findings, self._batches = wanted, findings, Batches()
        self._buffer = bytearray(2**18)

    def log_reader(self, place: Place, is_json: bool = True, line: int = 0) -> LogReader:
        return LogReader(Log(place, self.wanted, self.findings, line), self._batches, is_json)

    def read(self, path: str, origin: int) -> Iterator[Table]:
        with reporting(Place(path, origin), self.findings):
            for number, part in enumerate(parts_of(path)):
                place = Place(part.name, origin, number << 8)
                with reporting(place, self.findings):
                    yield from self._read_part(part, place)

    def _read_part(self, part: Part, place: Place) -> Iterator[Table]:
        wanted, findings = self.wanted, self.findings
        if part.kind == "bundle":
            raise InputError("it may hold usage, but this kind of file is not read. Unpack or convert it first")
        if part.kind == "database" and re.search(
            rb"(?i)CREATE TABLE[^\0]*(?:tokens|usage|message)", part.stream.read(2**22)
        ):
            raise InputError("it is a database that may hold usage. Export that as CSV or JSON")
        if part.kind == "parquet":
            from costmodel.usage.tables.arrow import parquet_sheets

            header = functools.partial(known_header, wanted=wanted)
            yield from tables_of(parquet_sheets(place, part.stream, header, findings), wanted, findings)
        elif part.kind in ("database", "binary") or _PROSE_OR_CODE.search(part.name):
            return
        elif part.kind == "json":
            yield from self._read_log(part, place)
        else:
            is_header, only = functools.partial(is_usage, mapping=wanted.columns), wanted.columns.get("sheet", "")
            try:
                yield from tables_of(sheets_of(part, place, is_header, findings, only, self._quickly), wanted, findings)
            except NoHeaderError as error:
                is_table = part.kind == "workbook" or has_data_name(part.name)
                if is_table or (suspected_usage(error.rows) and b"{" not in part.stream.peek(1)):
                    raise
                yield from self._read_log(part, place)

    def _quickly(self, block: bytes, top: Top, place: Place, above: int) -> Sheet | None:
        from costmodel.usage.tables.arrow import clean_csv

        return clean_csv(functools.partial(known_header, wanted=self.wanted), block, top, place, above)

    def _read_log(self, part: Part, place: Place) -> Iterator[Table]:
        reader = self.log_reader(place, part.kind == "json")
        with reporting(place, self.findings):
            for _ in reader.read(part.stream, self._buffer):
                yield from self.drain(only_if_full=True)
        reader.finish()
        yield from self.drain(only_if_full=True)

    def drain(self, only_if_full: bool = False) -> Iterator[Table]:
        for call, places in self._batches.drain() if self._batches.full or not only_if_full else ():
            cells = Cells(places, dict(self.wanted.columns), self.findings)
            with reporting(places.places[places.codes[0]], self.findings):
                yield usable(tabulate(call, cells), cells)
