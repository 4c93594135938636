"""Rows and columns before they mean anything: find the header of a CSV or workbook, and hold its cells."""

import csv
import io
import itertools
import json
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from costmodel.billing.table import Array, Labels
from costmodel.errors import InputError
from costmodel.usage.request import Findings
from costmodel.usage.tables.layouts import normal

Column = Labels | Array
"""Cells of any type as codes into their distinct values, or numbers."""
IsHeader = Callable[[Collection[str]], Any]

MAX_TITLE_ROWS = 50
MAX_LINE = 16 * 2**20
_TOTAL = re.compile(r"(?i)(?:grand |sub-?)?(?:totals?|sum|summe|gesamt|合计|总计|小计):?|.* total")


@dataclass(frozen=True)
class Sheet:
    name: str
    columns: dict[str, Column]
    lines: Array
    """The line or row number of each row, for messages."""
    delimiter: str = ""


class NoHeaderError(InputError):
    def __init__(self, rows: Iterable[Sequence[Any]]) -> None:
        self.cells = list(dict.fromkeys(normal(cell) for row in rows for cell in row))
        super().__init__("none of its first rows is a header that is known")


def read_csv(name: str, stream: Any, is_header: IsHeader, findings: Findings) -> Sheet:
    text = io.TextIOWrapper(stream, json.detect_encoding(stream.peek(4)[:4]), newline="")
    lines = _bounded_lines(text)
    top = list(itertools.islice(lines, MAX_TITLE_ROWS))
    csv.field_size_limit(MAX_LINE)
    tried = []
    for (number, line), delimiter in itertools.product(enumerate(top), ",;\t|"):
        tried.append(header := next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), []))
        if len(header) > 1 and is_header([normal(cell) for cell in header]):
            rest = itertools.chain(top[number + 1 :], lines)
            reader = csv.reader(rest, delimiter=delimiter, skipinitialspace=True)
            rows = _whole_rows(name, reader, number + 1, header, findings)
            return sheet_of_rows(name, header, rows, findings, delimiter)
    raise NoHeaderError(tried)


def _bounded_lines(text: io.TextIOWrapper) -> Iterator[str]:
    while line := text.readline(MAX_LINE):
        if len(line) == MAX_LINE:
            raise InputError(f"a line is over the limit of {MAX_LINE >> 20} MiB")
        yield line


def _whole_rows(name: str, reader: Any, above: int, header: list[str], findings: Findings) -> Iterator[Any]:
    """A row with the wrong number of cells has been cut short, or has slipped a column."""
    width = len(header)
    needed = max(i for i, cell in enumerate(header) if cell.strip()) + 1
    for row in reader:
        if len(row) == width or (len(row) >= needed and not "".join(row[width:]).strip()):
            yield above + reader.line_num, row
        elif any(cell.strip() for cell in row[1:]) or (row and row[0][:1].isdigit()):
            findings.problem(f"{name}, line {above + reader.line_num}: it has {len(row)} cells, not {width}.")


def sheet_of_records(name: str, records: Sequence[tuple[int, dict[str, Any]]]) -> Sheet:
    header = list(dict.fromkeys(key for _, record in records for key in record))
    rows = ((n, ["" if isinstance(v := r.get(key), dict | list | None) else v for key in header]) for n, r in records)
    return sheet_of_rows(name, header, rows, Findings())


def sheet_of_rows(
    name: str, header: Sequence[Any], rows: Iterable[Any], findings: Findings, delimiter: str = ""
) -> Sheet:
    names = unique_names(header)
    indexes: list[dict[Any, int]] = [defaultdict(itertools.count().__next__) for _ in names]
    codes: list[list[Array]] = [[np.zeros(0, np.int32)] for _ in names]
    lines: list[int] = []
    rows = iter(rows)
    while chunk := list(itertools.islice(rows, 1000)):
        numbers, cells = zip(*chunk, strict=True)
        lines += numbers
        columns = itertools.chain(itertools.zip_longest(*cells, fillvalue=""), itertools.repeat([""] * len(chunk)))
        for index, parts, column in zip(indexes, codes, columns, strict=False):
            parts.append(np.fromiter(map(index.__getitem__, column), np.int32, len(chunk)))
    held = {n: Labels(np.concatenate(c), list(i)) for n, c, i in zip(names, codes, indexes, strict=True)}
    keep = _data_rows(held, len(lines), findings)
    kept: dict[str, Column] = {n: _narrowed(column, keep) for n, column in held.items() if n}
    return Sheet(name, kept, np.array(lines, int)[keep], delimiter)


def unique_names(header: Sequence[Any]) -> list[str]:
    names = [normal(cell) for cell in header]
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        raise InputError(f"two columns are named {twice!r}, which is ambiguous")
    return [name or f"unnamed_{i}" for i, name in enumerate(names)]


def _data_rows(columns: dict[str, Labels], size: int, findings: Findings) -> Array:
    """Leave out blank rows, repeats of the header, and rows of totals."""
    filled, headed, moved, total, words = (np.zeros(size, int) for _ in range(5))
    for name, column in columns.items() if size else ():
        texts = [str(value).strip() for value in column.values]
        filled += column.lookup(map(bool, texts))
        wordy = [text[:1].isalpha() or text[:1] == "\ufeff" for text in texts]
        if any(wordy):
            named = [normal(text) if w and len(text) < 60 else "" for w, text in zip(wordy, texts, strict=True)]
            headed += column.lookup(text == name for text in named)
            moved += column.lookup(text != name and text in columns for text in named)
            total += column.lookup(w and bool(_TOTAL.fullmatch(text)) for w, text in zip(wordy, texts, strict=True))
            words += column.lookup(wordy)
    if ((moved > 0) & (moved + headed >= np.maximum(filled - 1, 2))).any():
        raise InputError("a second header puts the columns in another order. Save each part as a file of its own")
    is_total = (total > 0) & (words == total)
    findings.notes["A table's own totals ({rows}) are not counted again."] += int(is_total.sum())
    return (filled > 0) & (headed < 2) & ~is_total


def _narrowed(column: Labels, keep: Array) -> Labels:
    if keep.all():
        return column
    used, codes = np.unique(column.codes[keep], return_inverse=True)
    return Labels(codes, [column.values[code] for code in used])
