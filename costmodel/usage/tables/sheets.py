"""Rows and columns before they mean anything, and which of the rows are data."""

import itertools
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from costmodel.billing.table import Array, Labels
from costmodel.display import SAMPLE
from costmodel.errors import InputError
from costmodel.usage.counts.calls import Column, Moments, Places
from costmodel.usage.counts.cells import NOT_TOKENS, Cells, labels_of
from costmodel.usage.counts.names import normal
from costmodel.usage.identity.hashes import Hashed
from costmodel.usage.request import Findings, Place

IsHeader = Callable[[Collection[str]], object]
Row = Sequence[object]

MAX_TITLE_ROWS = 50
RECORDED = ("_span", "_caveats")
"""`read_usage` adds these columns, so that its table reads back as it was."""
OWN_TOTALS = "A table's own totals ({rows}) are not counted again."
_SCALED = re.compile(r"(?i)\b(?:in (?:thousands|millions)|\(?'?000s\)?|1[km] tokens)\b|单位[:：]\s*[千万百]")
TOTAL = re.compile(r"(?i)(?:grand |sub-?)?(?:totals?|sum|summe|gesamt|合计|总计|小计):?|.* total")
_NUMBER = re.compile(r"\s*\d[\d.,]*\s*")


@dataclass(frozen=True)
class Sheet:
    """Some rows of a table. `names` has all its columns, and `columns` those that were read."""

    names: tuple[str, ...]
    columns: dict[str, Column]
    places: Places
    delimiter: str = ""


class NoHeaderError(InputError):
    def __init__(self, rows: Iterable[Row]) -> None:
        self.rows = [[str(cell).strip() for cell in row] for row in rows]
        super().__init__("none of its first rows is a header that is known")


def names_in(row: Row) -> list[str]:
    return [str(cell) if cell in RECORDED else normal(str(cell)[:200]) for cell in row]


def unique_names(header: Row) -> tuple[str, ...]:
    names = names_in(header)
    if twice := next((name for name in names if name and names.count(name) > 1), None):
        raise InputError(f"two columns are named {twice!r}, which is ambiguous")
    return tuple(name or f"unnamed_{i}" for i, name in enumerate(names))


def check_titles(above: Iterable[Row], width: int, place: Place, findings: Findings) -> None:
    """What stands above the header is a title, unless it has the look of data."""
    for number, row in enumerate(above, 1):
        cells = [str(cell) for cell in row if cell != ""]
        if any(map(_SCALED.search, cells)):
            raise InputError(NOT_TOKENS)
        if SAMPLE.replace(",", ":") in cells:
            findings.notes[SAMPLE] = 1
        if len(cells) >= max(3, width - 1) and sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) >= min(
            2, width - 2
        ):
            findings.problem(f"{place.name}, line {number}: it looks like data, but is above the header.", place.origin)


def sheet_of_rows(place: Place, names: tuple[str, ...], rows: Sequence[tuple[int, Row]], delimiter: str = "") -> Sheet:
    cells = itertools.chain(
        itertools.zip_longest(*(row for _, row in rows), fillvalue=""), itertools.repeat([""] * len(rows))
    )
    columns: dict[str, Column] = {name: Labels.of(column) for name, column in zip(names, cells, strict=False)}  # type: ignore[arg-type]
    return Sheet(names, columns, Places.within(place, np.array([line for line, _ in rows], int)), delimiter)


def data_cells(sheet: Sheet, settings: dict[str, str], findings: Findings) -> tuple[Cells, Array]:
    """Cells that leave out blank rows, remarks, totals and repeats of the header; and where those repeats are."""
    cells = Cells(sheet.places, settings, findings, sheet.delimiter)
    if _is_all_data(sheet) and not sheet.columns.keys() & {"unit", "units"}:
        return cells, cells.bad.copy()
    filled, headed, moved, total, words = (np.zeros(cells.size, np.int16) for _ in range(5))
    for name, column in sheet.columns.items():
        if not isinstance(column, Labels):
            numbers = column[0] if isinstance(column, Moments | Hashed) else np.asarray(column)
            is_filled = numbers == numbers
        else:
            texts = [str(value).strip().lstrip("\ufeff") for value in column.values]
            is_filled = column.lookup(map(bool, texts))
            if any(wordy := [text[:1].isalpha() for text in texts]):
                short = [
                    text if is_wordy and len(text) < 60 else "" for is_wordy, text in zip(wordy, texts, strict=True)
                ]
                named = [normal(text) if text else "" for text in short]
                tests = (
                    wordy,
                    [text == name for text in named],
                    [text != name and text in sheet.names for text in named],
                    [bool(TOTAL.fullmatch(text)) for text in short],
                )
                for tally, passed in zip((words, headed, moved, total), tests, strict=True):
                    tally += column.lookup(passed) if any(passed) else 0
        filled += is_filled
    if ((moved > 0) & (words == filled) & (moved + headed >= 2)).any():
        raise InputError("a second header puts the columns in another order. Save each part as a file of its own")
    is_total, is_header = (total > 0) & (words == total) & (filled > total), (headed == filled) & (filled > 1)
    findings.notes[OWN_TOTALS] += int(is_total.sum())
    is_remark = (filled == 1) & (words == 1) & (len(sheet.columns) > 2) & ~_names_model(sheet)
    cells.bad |= (filled == 0) | is_remark | is_header | is_total
    for name in sheet.columns.keys() & {"unit", "units"}:
        cells.refuse(labels_of(sheet.columns[name]).where(_SCALED.search), lambda _: NOT_TOKENS)
    return cells, is_header


def _is_all_data(sheet: Sheet) -> bool:
    """The quick test: a column of whole numbers has no blank and no name in it, so only a total could hide there."""
    has_numbers = any(isinstance(column, np.ndarray) and column.dtype.kind == "i" for column in sheet.columns.values())
    texts = (
        str(value).strip() for column in sheet.columns.values() if isinstance(column, Labels) for value in column.values
    )
    return has_numbers and not any(len(text) < 60 and TOTAL.fullmatch(text) for text in texts)


def _names_model(sheet: Sheet) -> Array | np.bool_:
    models = sheet.columns.get("model")
    return models.where(lambda cell: re.fullmatch(r"\S*\d\S*", str(cell))) if isinstance(models, Labels) else np.False_
