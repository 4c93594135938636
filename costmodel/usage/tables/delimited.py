"""Read CSV a block at a time: through Arrow where a block is clean, and row by row where it is not."""

import codecs
import csv
import io
import itertools
import re
from collections import deque
from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple

from costmodel.errors import InputError
from costmodel.units import plural
from costmodel.usage.request import Findings, Place
from costmodel.usage.streams import HEAD, Stream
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

MAX_LINE = 16 * 2**20
BLOCK = 8 * 2**20
SMALLEST_FOR_ARROW = 2**18
"""Below this, importing Arrow takes longer than it saves."""
_BATCH = 100_000
_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252", "gb18030")


class Top(NamedTuple):
    """A table's header, and how many lines there are up to its end."""

    names: tuple[str, ...]
    delimiter: str
    lines: int


QuickReader = Callable[[bytes, Top, Place, int], Sheet | None]
"""Reads a block that follows some number of lines, if it is clean."""


def read_csv(
    place: Place, stream: Stream, is_header: IsHeader, findings: Findings, quick: QuickReader | None = None
) -> Iterator[Sheet]:
    """If the file has no such header, the stream is left unread."""
    csv.field_size_limit(MAX_LINE)
    head = b"".join(_blocks(io.BytesIO(stream.peek(HEAD)), "replace"))
    top = _top(head.decode(), is_header, place, findings)
    blocks = _blocks(stream, "strict")
    opening = next(blocks)
    skipped = sum(map(len, opening[: 4 * HEAD].splitlines(keepends=True)[: top.lines]))
    blocks, line = itertools.chain([opening[skipped:]], blocks), top.lines
    for block in blocks:
        if quick and len(block) >= SMALLEST_FOR_ARROW and (sheet := quick(block, top, place, line)):
            line += len(sheet.places.lines)
            yield sheet
        else:
            line = yield from _row_by_row(block, blocks, top, place, line, findings)


def _blocks(stream: Stream | io.BytesIO, errors: str) -> Iterator[bytes]:
    """Whole lines in UTF-8. While a file is plain ASCII it has no encoding to tell."""
    decoder, rest = None, b""
    while data := stream.read(BLOCK):
        if decoder is None and (not data.isascii() or 0 in data[:2]):
            decoder = codecs.getincrementaldecoder(_encoding(data))(errors)
        data = rest + (decoder.decode(data).encode() if decoder else data)
        end = data.rfind(b"\n") + 1 or data.rfind(b"\r") + 1
        if len(rest := data[end:]) > MAX_LINE:
            raise InputError(f"a line is over the limit of {MAX_LINE >> 20} MiB")
        if end:
            yield data[:end]
    if rest:
        yield rest + b"\n"


def _encoding(data: bytes) -> str:
    import chardet

    telling = re.search(rb"[\0\x80-\xff]", data)
    start = data.rfind(b"\n", 0, telling.start() if telling else 0) + 1
    return chardet.detect(data[start : start + HEAD], include_encodings=_ENCODINGS)["encoding"] or "utf-8"


def _top(head: str, is_header: IsHeader, place: Place, findings: Findings) -> Top:
    lines = list(itertools.islice(io.StringIO(head, newline=""), MAX_TITLE_ROWS))
    rows = {each: [_cells(line, each) for line in lines] for each in ",;\t|" if each in head}
    for number, delimiter in itertools.product(range(len(lines)), rows):
        header = rows[delimiter][number]
        if len(header) > 1 and "{" not in lines[number] and is_header(names_in(header)):
            check_titles(rows[delimiter][:number], len(header), place, findings)
            return Top(unique_names(header), delimiter, number + 1)
    raise NoHeaderError(max(rows.values(), key=lambda split: sum(map(len, split)), default=[]))


def _cells(line: str, delimiter: str) -> list[str]:
    return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])


def _row_by_row(
    block: bytes, blocks: Iterator[bytes], top: Top, place: Place, above: int, findings: Findings
) -> Generator[Sheet, None, int]:
    """A quoted cell may run on into later blocks. Return the number of the last line read."""
    pending = deque(io.StringIO(block.decode(), newline=""))

    def lines() -> Iterator[str]:
        while pending:
            yield pending.popleft()
            if not pending and reader.line_num > done:  # the row has not ended
                pending.extend(io.StringIO(next(blocks, b"").decode(), newline=""))

    reader, done = csv.reader(lines(), delimiter=top.delimiter, skipinitialspace=True), 0
    rows: list[tuple[int, Row]] = []
    while pending and (row := next(reader, None)) is not None:
        first, spanned, done = above + done + 1, reader.line_num - done, reader.line_num
        if fault := _fault(row, spanned, top):
            findings.problem(f"{place.name}, line {first}: {fault}.", place.origin)
        elif len(row) > 1:
            rows.append((first, row))
        if len(rows) == _BATCH or (rows and not pending):
            yield sheet_of_rows(place, top.names, rows, top.delimiter)
            rows = []
    return above + done


def _fault(row: list[str], spanned: int, top: Top) -> str:
    """A row with the wrong number of cells has been cut short, or has slipped a column."""
    width = len(top.names)
    if spanned > 1 and any(_holds_rows(cell, top) for cell in row):
        return f"a quote there is not closed, and hides {plural(spanned, 'line')}"
    if len(row) == width:
        return ""
    fits = all(name.startswith("unnamed_") for name in top.names[len(row) :]) and not "".join(row[width:]).strip()
    is_remark = not "".join(row[1:]).strip() and not re.match(r"\d|\S*\d\S*$", "".join(row[:1]))
    return "" if fits or is_remark else f"it has {len(row)} cells, not {width}"


def _holds_rows(cell: str, top: Top) -> bool:
    """Whether the lines in a cell have the commas and the numbers of rows, which prose does not."""
    mark = re.escape(top.delimiter)
    lines = [line for line in cell.splitlines() if line.strip()]
    whole = sum(line.count(top.delimiter) >= len(top.names) - 1 for line in lines)
    is_dense = 2 * whole >= len(lines) or cell.count(top.delimiter) >= (len(top.names) - 1) * (len(lines) - 1)
    return len(lines) > 1 and is_dense and bool(re.search(rf"(?m){mark} ?\d+(?:{mark}|\r?$)", cell))
