"""Read the sheets of an Excel or OpenDocument workbook."""

import contextlib
import functools
import io
import re
import zipfile
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineError, CalamineWorkbook

from costmodel.errors import InputError
from costmodel.usage.request import Findings
from costmodel.usage.streams import MAX_WHOLE, check_unpacked, read_whole
from costmodel.usage.tables.layouts import normal
from costmodel.usage.tables.sheets import MAX_TITLE_ROWS, IsHeader, NoHeaderError, Sheet, sheet_of_rows

_NO_VALUE = re.compile(
    rb'<c r="([A-Z]+)(\d+)"(?:[^>]* t="e"|(?![^>]* t="str")[^>]*><f(?:[^>]*/|[^>]*>[^<]*</f)>(?:<v ?/>|<v></v>)?</c>)'
)


def read_workbook(name: str, stream: Any, is_header: IsHeader, findings: Findings, only: str = "") -> list[Sheet]:
    data = io.BytesIO(read_whole(stream))
    if zipfile.is_zipfile(data):
        check_unpacked(
            sum(member.file_size for member in zipfile.ZipFile(data).infolist()), len(data.getvalue()), 2 * MAX_WHOLE
        )
    data.seek(0)
    sheets, tried = {}, []
    try:
        book = CalamineWorkbook.from_filelike(data)
        for title in (title for title in book.sheet_names if only in ("", "*", title)):
            rows = _rows_of(book.get_sheet_by_name(title))
            tried += rows[:MAX_TITLE_ROWS]
            at = next((i for i, row in enumerate(rows[:MAX_TITLE_ROWS]) if is_header([normal(c) for c in row])), None)
            if at is not None:
                _mark_errors(rows, data, title)
                sheets[title] = sheet_of_rows(
                    f"{name} [{title}]", rows[at], enumerate(rows[at + 1 :], at + 2), findings
                )
    except CalamineError as error:
        raise InputError(f"it is not a readable workbook ({error})") from None
    if len(sheets) > 1 and only != "*":
        raise InputError(
            f"the sheets {', '.join(sheets)} could each be the data, which is ambiguous. "
            "Choose with --columns sheet=NAME, or add them up with sheet=*"
        )
    if not sheets:
        raise NoHeaderError(tried)
    return list(sheets.values())


def _rows_of(sheet: Any) -> list[list[Any]]:
    """A name or date in cells merged down a column holds for each of their rows. A count does not."""
    rows = sheet.to_python(skip_empty_area=False)
    with contextlib.suppress(CalamineError):  # some formats do not show merges
        for (top, column), (bottom, _) in sheet.merged_cell_ranges or []:
            if top < len(rows) and column < len(rows[top]) and not isinstance(rows[top][column], int | float):
                for row in rows[top + 1 : bottom + 1]:
                    row[column] = rows[top][column]
    return rows


def _mark_errors(rows: list[list[Any]], data: io.BytesIO, title: str) -> None:
    """The library reads #N/A, or a formula that was never calculated, as a blank, which would count as zero."""
    if not zipfile.is_zipfile(data) or "xl/workbook.xml" not in (book := zipfile.ZipFile(data)).namelist():
        return
    sheet = next(
        node for node in ElementTree.fromstring(book.read("xl/workbook.xml")).iter() if node.get("name") == title
    )
    links = ElementTree.fromstring(book.read("xl/_rels/workbook.xml.rels"))
    target = next(link.attrib["Target"] for link in links if link.get("Id") in sheet.attrib.values())
    for letters, number in _NO_VALUE.findall(book.read(target[1:] if target[0] == "/" else f"xl/{target}")):
        column = functools.reduce(lambda index, letter: 26 * index + letter - 64, letters, 0) - 1
        if int(number) <= len(rows) and column < len(rows[0]):
            rows[int(number) - 1][column] = "#ERROR"
