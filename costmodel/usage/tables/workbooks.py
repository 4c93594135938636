"""Read the sheets of an Excel or OpenDocument workbook."""

import contextlib
import functools
import io
import re
import zipfile
from bisect import bisect
from collections.abc import Iterator
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from costmodel.errors import InputError, Question
from costmodel.usage.request import Findings, Place
from costmodel.usage.strangers import suspected_usage
from costmodel.usage.streams import MAX_WHOLE, Stream, check_unpacked, read_whole
from costmodel.usage.tables.sheets import (
    MAX_TITLE_ROWS,
    IsHeader,
    NoHeaderError,
    Row,
    Sheet,
    check_titles,
    names_in,
    sheet_of_rows,
    unique_names,
)

_NO_VALUE = re.compile(
    rb'<c (r="[A-Z]+\d+")(?:[^>]* t="e"[^>]*>.*?</c>'
    rb'|(?![^>]* t="str")[^>]*><f(?:[^>]*/|[^>]*>[^<]*</f)>(?:<v ?/>|<v></v>)?</c>)'
)
_CELL = re.compile(rb'(<(?:\w+:)?c (?:[^>]* )?r=")([A-Z]+)(\d+)(?=")')
_MERGED = re.compile(rb'(?<=mergeCell ref=")([A-Z]+)(\d+):([A-Z]+)(\d+)')
_EMPTY_RUN = re.compile(
    rb'(number-(?:columns|rows)-repeated=")\d{3,}(?="[^>]*(?:/>|>\s*(?:<table:table-cell[^>]*/>\s*)*</table:table-row>))'
)


def read_workbook(place: Place, stream: Stream, is_header: IsHeader, findings: Findings, only: str = "") -> list[Sheet]:
    data, lines = _prepared(read_whole(stream))
    sheets, tried = {}, []
    try:
        book = CalamineWorkbook.from_filelike(data)
        for title in (title for title in book.sheet_names if only in ("", "*", title)):
            rows, own = _rows_of(book.get_sheet_by_name(title)), place._replace(name=f"{place.name} [{title}]")
            tried += rows[:MAX_TITLE_ROWS]
            at = next((i for i, row in enumerate(rows[:MAX_TITLE_ROWS]) if is_header(names_in(row))), None)
            if at is not None:
                check_titles(rows[:at], sum(cell != "" for cell in rows[at]), own, findings)
                numbered = list(zip(lines.get(title) or range(1, len(rows) + 1), rows, strict=False))
                sheets[title] = sheet_of_rows(own, unique_names(rows[at]), numbered[at + 1 :])
            elif not only and (cause := suspected_usage(rows[:MAX_TITLE_ROWS])):
                findings.problem(f"{own.name}: {cause}.", place.origin)
    except CalamineError as error:
        raise InputError(f"it is not a readable workbook ({error})") from None
    if len(sheets) > 1 and only != "*":
        choices = dict.fromkeys(sheets, "for that sheet") | {"*": "to add them up"}
        raise Question(f"the sheets {', '.join(sheets)} could each be the data", "columns.sheet", choices)
    if not sheets:
        raise NoHeaderError(tried)
    return list(sheets.values())


def _rows_of(sheet: CalamineSheet) -> list[Row]:
    """A name or date in cells merged down a column holds for each of their rows. A count does not."""
    rows = sheet.to_python(skip_empty_area=False)
    with contextlib.suppress(CalamineError):  # some formats do not show merges
        for (top, column), (bottom, _) in sheet.merged_cell_ranges or []:
            if top < len(rows) and column < len(rows[top]) and not isinstance(rows[top][column], int | float):
                for row in rows[top + 1 : bottom + 1]:
                    row[column] = rows[top][column]
    return list(rows)


def _prepared(data: bytes) -> tuple[io.BytesIO, dict[str, list[int]]]:
    """The workbook as the library can safely take it, and the true row numbers of each sheet that was closed up.

    The library fills in every cell up to the farthest, and reads #N/A or an uncalculated formula as a blank.
    """
    if not zipfile.is_zipfile(given := io.BytesIO(data)):
        return io.BytesIO(data), {}
    book, lines = zipfile.ZipFile(given), {}
    check_unpacked(sum(member.file_size for member in book.infolist()), len(data), 2 * MAX_WHOLE)
    titles = dict(_sheet_files(book))
    with zipfile.ZipFile(prepared := io.BytesIO(), "w") as copy:
        for name in book.namelist():
            text = book.read(name)
            if name in titles:
                text, lines[titles[name]] = _closed_up(_NO_VALUE.sub(rb'<c \1 t="str"><v>#ERROR</v></c>', text))
            copy.writestr(name, _EMPTY_RUN.sub(rb"\g<1>99", text) if name == "content.xml" else text)
    prepared.seek(0)
    return prepared, lines


def _sheet_files(book: zipfile.ZipFile) -> Iterator[tuple[str, str]]:
    if "xl/workbook.xml" in book.namelist():
        links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
        targets = {link.get("Id"): link.attrib["Target"] for link in links}
        for sheet in ElementTree.fromstring(book.read("xl/workbook.xml")).iterfind(".//{*}sheet"):
            for target in (targets[value] for value in sheet.attrib.values() if value in targets):
                yield target[1:] if target[0] == "/" else f"xl/{target}", sheet.attrib["name"]


def _closed_up(text: bytes) -> tuple[bytes, list[int]]:
    """A sheet without its empty rows and columns, if they are most of it."""
    cells = _CELL.findall(text)
    rows = sorted(map(int, {row for _, _, row in cells}))
    columns = sorted({_column_number(letters) for _, letters, _ in cells})
    if not cells or rows[-1] * columns[-1] <= 4 * len(cells) + 2**16:
        return text, []

    def moved(letters: bytes, row: bytes) -> bytes:
        return b"%s%d" % (_letters(bisect(columns, _column_number(letters))), bisect(rows, int(row)) or 1)

    text = _MERGED.sub(lambda found: moved(found[1], found[2]) + b":" + moved(found[3], found[4]), text)
    text = re.sub(rb"<(?:\w+:)?dimension [^>]*/>", b"", text)
    return _CELL.sub(lambda found: found[1] + moved(found[2], found[3]), text), rows


@functools.cache
def _column_number(letters: bytes) -> int:
    return functools.reduce(lambda number, letter: 26 * number + letter - 64, letters, 0)


@functools.cache
def _letters(number: int) -> bytes:
    return (_letters((number - 1) // 26) if number > 26 else b"") + bytes([65 + max(number - 1, 0) % 26])
