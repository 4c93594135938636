"""Read columns of cells as numbers, times and text. Tables and logs share these rules."""

import contextlib
import math
import re
import unicodedata
from array import array
from collections.abc import Callable, Iterable
from datetime import datetime
from decimal import Decimal
from typing import TypeVar

import msgspec
import numpy as np

from costmodel.billing.table import Array, Labels, rows_by
from costmodel.errors import Question
from costmodel.units import plural
from costmodel.usage.counts.calls import Moments, Places
from costmodel.usage.counts.times import EARLIEST, LATEST, When, day_comes_first, iso_times, read_time
from costmodel.usage.request import Findings

T = TypeVar("T")
NOT_TOKENS = "its counts are in thousands or millions. Multiply them out to whole tokens"
MAX_COUNT = 10**13
_BLANK = frozenset(("", "-", "--", "–", "—"))
_NULL = frozenset(("null", "none", "nan"))
_PADDING = re.compile(r"[\s'’_$€£¥]|^(?:usd|cny|eur)|(?:usd|cny|eur)$")
_GROUPED = {mark: re.compile(rf"-?[1-9]\d{{0,2}}(?:\{mark}\d{{2,3}})*\{mark}\d{{3}}") for mark in ".,"}


class Cells:
    """Reads the columns of one batch of rows. A row with a bad cell is reported once, and marked in `bad`."""

    def __init__(self, places: Places, settings: dict[str, str], findings: Findings, delimiter: str = "") -> None:
        """`settings` also takes what is learned of decimal marks and dates, for a file's later batches."""
        self.places, self.settings, self.findings, self._delimiter = places, settings, findings, delimiter
        self.size = len(places.lines)
        self.bad = np.zeros(self.size, bool)

    def flag(self, rows: Array, reason: Callable[[int], str]) -> None:
        """Name rows that are billed as far as they are understood."""
        for row, where, origin in self._located(rows):
            self.findings.problem(f"{where}: {reason(row)}.", origin)

    def refuse(self, rows: Array, reason: Callable[[int], str]) -> None:
        """Name rows, and leave them out."""
        self.flag(rows, reason)
        self.bad |= rows

    def ask(self, rows: Array, cause: str, choices: dict[str, str], refuse: bool = True) -> None:
        """The same, where the `columns` option can settle it."""
        for _, where, origin in self._located(rows):
            self.findings.problem(Question(f"{where}: {cause}", "columns", choices), origin)
        self.bad |= rows & refuse

    def _located(self, rows: Array) -> Iterable[tuple[int, str, int]]:
        """The first of these rows in each file, which speaks for the others."""
        for code, own in rows_by(self.places.codes, rows & ~self.bad).items() if rows.any() else ():
            place, more = self.places.places[code], len(own) - 1
            where = f"{place.name}, {place.unit} {self.places.lines[own[0]]}"
            yield own[0], where + (f" and {plural(more, 'more ' + place.unit)}" if more else ""), place.origin

    def learn_decimal_mark(self, counts: Iterable[object], amounts: Iterable[object]) -> None:
        """1.234 is a thousand or a fraction, depending on who saved the file. All the columns decide together."""
        if "decimal" in self.settings:
            return
        marks: dict[str | None, str] = {}
        for column, is_count in [*((column, True) for column in counts), *((column, False) for column in amounts)]:
            for cell in column.values if isinstance(column, Labels) else ():
                if isinstance(cell, str) and not cell.isdecimal() and re.search("[.,．，]", cell):
                    marks.setdefault(_decimal_mark(_bare(cell), is_count, self._delimiter), cell)
        certain = [mark for mark in ".," if mark in marks]
        if len(certain) == 2 or (None in marks and not certain):
            shown = " and ".join(repr(marks[mark]) for mark in certain) or repr(marks[None])
            choices = {"point": "if a half is 0.5", "comma": "if it is 0,5"}
            raise Question(f"the decimal mark is ambiguous in {shown}", "columns.decimal", choices)
        if certain:
            self.settings["decimal"] = "comma" if certain == [","] else "point"

    @property
    def _mark(self) -> str:
        return "," if self.settings.get("decimal") == "comma" else "."

    def decimals(self, name: str, column: object) -> list[Decimal | None]:
        """Exact amounts, for an invoice."""
        self.amounts(name, cells := _distinct(column))
        pairs = zip(cells.codes.tolist(), self.bad, strict=True)
        return [None if bad else _decimal(cells.values[code], self._mark, True) for code, bad in pairs]

    def amounts(self, name: str, column: object, nullable: bool = True) -> Array:
        """Numbers, with NaN for a blank. `nullable` lets words such as NULL stand for a blank."""
        if (values := _numbers(column)) is None:
            cells = _distinct(column)
            values = np.array(self._each(name, cells, lambda c: _float(c, self._mark, nullable), math.nan))[cells.codes]
        if values.dtype.kind == "f":
            self.refuse(np.isinf(values), lambda _: f"{name} is not a finite number")
        return values

    def numbers_in(self, column: object, otherwise: float = 0) -> Array:
        """For a column that need not hold numbers."""
        if (values := _numbers(column)) is None:
            cells = _distinct(column)
            values = np.array([_number_or_nan(cell, self._mark) for cell in cells.values])[cells.codes]
        return np.nan_to_num(values, nan=otherwise)

    def counts(self, name: str, values: Array, blank: float = 0, whole: bool = True) -> Array:
        """Check that the result of `amounts` is a count."""
        if values.dtype.kind == "f":
            values = np.where(np.isnan(values), blank, values)
            broken = (values != np.floor(values)) & whole
            self.refuse(broken, lambda row: f"{name} is {values[row]}, not a whole number")
        if len(values) and not 0 <= values.min() <= values.max() <= MAX_COUNT:
            outside = (values < 0) | (values > MAX_COUNT)
            self.refuse(outside, lambda row: f"{name} is {values[row]:g}, which is negative or over {MAX_COUNT:,}")
            values = np.where(outside, 0, values)
        return values.astype(float, copy=False)

    def times(self, name: str, column: object) -> Moments:
        numbers = _numbers(column)
        known = column if isinstance(column, Moments) else None if numbers is None else Moments(numbers)
        texts = column if isinstance(column, list) else column.values if isinstance(column, Labels) else []
        if known is None and (read := iso_times(texts)):
            seconds = np.array(read[0])
            known = Moments(seconds[column.codes] if isinstance(column, Labels) else seconds, zoned=read[1])
        if known and not ((known.seconds < EARLIEST) | (known.seconds >= LATEST)).any():
            return known._replace(seconds=known.seconds.astype(float, copy=False))
        cells = _distinct(column)
        if "dates" not in self.settings and (order := day_comes_first(cells.values)) is not None:
            self.settings["dates"] = "dmy" if order else "mdy"
        day_first = self.settings.get("dates") == "dmy"
        whens = self._each(name, cells, lambda cell: read_time(cell, day_first), When(math.nan))
        seconds, span, zoned = np.array(whens, float).reshape(-1, 3)[cells.codes].T
        # A workbook gives midnight as a bare date, even among times.
        timed = any(isinstance(cell, datetime) for cell in cells.values)
        return Moments(seconds.copy(), span * (not timed), zoned > 0)

    def _each(self, name: str, cells: Labels, read: Callable[[object], T], fallback: T) -> list[T]:
        values, errors = [], {}
        for code, cell in enumerate(cells.values):
            try:
                values.append(read(cell))
            except ValueError as error:
                values.append(fallback)
                errors[code] = f"in {name}, {error}"
        if errors:
            self.refuse(np.isin(cells.codes, list(errors)), lambda row: errors[cells.codes[row]])
        return values


def labels_of(column: object) -> Labels:
    if isinstance(column, Moments):
        column = np.datetime_as_string(column.seconds.astype("datetime64[s]"), "D" if np.any(column.span) else "s")
        column = np.where(column == "NaT", "", column)
    cells = _distinct(column)
    texts = [_text(cell) for cell in cells.values]
    return cells if texts == cells.values else cells.renamed(texts)


def _numbers(column: object) -> Array | None:
    """The column, if it holds nothing but numbers."""
    for kind, code in ((list[int], "q"), (list[float], "d")) if isinstance(column, list) else ():
        with contextlib.suppress(msgspec.ValidationError, OverflowError):
            return np.frombuffer(array(code, msgspec.convert(column, kind)), code)
    return column if isinstance(column, np.ndarray) else None


def _distinct(column: object) -> Labels:
    """Cells of any type, as codes into their distinct values, so that each is read once."""
    if isinstance(column, Labels):
        return column
    if isinstance(column, list):
        if column and isinstance(column[0], str | None) and column.count(column[0]) == len(column):
            return Labels.constant(column[0] or "", len(column))
        plain = set(map(type, column)) <= {str, int, float, type(None)}
        return Labels.of(column if plain else ("" if cell is None else str(cell) for cell in column))
    values, codes = np.unique(
        column.seconds if isinstance(column, Moments) else np.asarray(column), return_inverse=True
    )
    return Labels(codes, values.tolist())


def _bare(cell: str) -> str:
    return _PADDING.sub("", unicodedata.normalize("NFKC", cell).lower()).replace("−", "-")


def _decimal_mark(text: str, is_count: bool, delimiter: str) -> str | None:
    """The decimal mark that a cell proves, None if it could be either, or "" if it is not a number."""
    if not re.fullmatch(r"-?[\d.,]+(?:e[+-]?\d+)?", text):
        return ""
    last = max(".,", key=text.rfind)
    other = "," if last == "." else "."
    if other in text or not _GROUPED[last].fullmatch(text):
        return last if text.count(last) == 1 else ""
    if text.count(last) > 1 or (is_count and not text.endswith("000") and (last, delimiter) != (".", ",")):
        return other
    # Where commas part the cells, the point is the decimal mark, but a count of 12.000 is still suspect.
    if delimiter == "," and (last == "," or not (is_count and text.endswith("000"))):
        return "."
    return None


def _float(cell: object, mark: str, nullable: bool) -> float:
    if isinstance(cell, str) and cell.isdecimal():
        return float(cell)
    number = _decimal(cell, mark, nullable)
    return math.nan if number is None else float(number)


def _number_or_nan(cell: object, mark: str) -> float:
    with contextlib.suppress(ValueError):
        return math.nan if len(str(cell)) > 30 else _float(cell, mark, True)
    return math.nan


def _decimal(cell: object, mark: str, nullable: bool) -> Decimal | None:
    text = _bare(str(cell))
    if text in _BLANK or (nullable and text in _NULL):
        return None
    if isinstance(cell, str):
        whole, _, fraction = re.sub(r"^\((.*)\)$", r"-\1", text).partition(mark)
        grouping = "," if mark == "." else "."
        whole = whole.replace(grouping, "") if _GROUPED[grouping].fullmatch(whole) else whole
        text = "bad" if grouping in whole else f"{whole}.{fraction}" if fraction else whole
    try:
        number = Decimal(text[:-1]) * 1000 if text.endswith("k") else Decimal(text)
        if number.is_finite():
            return number
    except ArithmeticError:
        pass
    raise ValueError(f"{str(cell)[:30]!r} is not a number")


def _text(cell: object) -> str:
    if isinstance(cell, float | None):
        return "" if cell is None or cell != cell else f"{cell:.15g}"
    text = unicodedata.normalize("NFC", str(cell).encode(errors="replace").decode())
    text = text.replace("\xa0", " ").strip(" \t\r\n\0")
    return "" if text == "--" else text
