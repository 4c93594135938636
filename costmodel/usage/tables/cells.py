"""Read a sheet's cells as numbers, times and text. Each distinct cell is read once."""

import itertools
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from decimal import Decimal
from typing import Any

import numpy as np

from costmodel.billing.table import Array, Labels
from costmodel.errors import InputError
from costmodel.usage.logs.layouts import MAX_COUNT
from costmodel.usage.privacy import safe_tag
from costmodel.usage.request import Findings
from costmodel.usage.tables.sheets import Column, Sheet
from costmodel.usage.times import EARLIEST, LATEST, day_comes_first, read_time

_BLANK = frozenset(("", "-", "--", "–", "—", "null", "none", "nan", "n/a", "na"))
_PADDING = re.compile(r"[\s'’_$€£¥]|^(?:usd|cny|eur)|(?:usd|cny|eur)$")
_GROUPED = {mark: re.compile(rf"-?[1-9]\d{{0,2}}(?:\{mark}\d{{2,3}})*\{mark}\d{{3}}") for mark in ".,"}


class Cells:
    """Typed columns of one sheet. A row with a bad cell is reported once, and marked in `bad`."""

    def __init__(self, sheet: Sheet, settings: Mapping[str, str], findings: Findings) -> None:
        self.sheet, self._settings, self._findings = sheet, settings, findings
        self.bad = np.zeros(len(sheet.lines), bool)
        self._mark = "."

    def learn_decimal_mark(self, counts: Iterable[str], amounts: Iterable[str]) -> None:
        """1.234 is a thousand or a fraction, depending on who saved the file. The whole sheet decides."""
        if given := self._settings.get("decimal"):
            self._mark = "," if given.lower() == "comma" else "."
            return
        marks: dict[str | None, str] = {}
        for name, is_count in [*((name, True) for name in counts), *((name, False) for name in amounts)]:
            column = self.sheet.columns[name]
            for cell in column.values if isinstance(column, Labels) else ():
                if isinstance(cell, str) and not cell.isdecimal() and re.search("[.,．，]", cell):
                    marks.setdefault(_decimal_mark(_bare(cell), is_count, self.sheet.delimiter), cell)
        certain = [mark for mark in ".," if mark in marks]
        if len(certain) == 2 or (None in marks and not certain):
            shown = " and ".join(repr(marks[mark]) for mark in certain) or repr(marks[None])
            raise InputError(
                f"the decimal mark is ambiguous in {shown}. Save it without thousands separators, "
                "or give --columns decimal=point or decimal=comma"
            )
        self._mark = certain[0] if certain else "."

    def refuse(self, rows: Array, reason: Callable[[int], str]) -> None:
        for row in np.flatnonzero(rows & ~self.bad).tolist() if rows.any() else ():
            self._findings.problem(f"{self.sheet.name}, line {self.sheet.lines[row]}: {reason(row)}.")
        self.bad |= rows

    def decimals(self, name: str) -> list[Decimal | None]:
        """Exact amounts, for an invoice."""
        self.amounts(name)
        column = self.sheet.columns[name]
        cells = [column.values[code] for code in column.codes] if isinstance(column, Labels) else column.tolist()
        return [None if bad else _decimal(cell, self._mark) for cell, bad in zip(cells, self.bad, strict=True)]

    def amounts(self, name: str) -> Array:
        """Floats, with NaN for a blank."""
        column = self.sheet.columns[name]
        if isinstance(column, Labels):
            column = self._each(name, column, lambda cell: _float(cell, self._mark), math.nan)
        if column.dtype.kind == "f":
            self.refuse(np.isinf(column), lambda _: f"{name} is not a finite number")
        return column

    def counts(self, name: str, blank: float = 0, whole: bool = True) -> Array:
        values = self.amounts(name)
        if values.dtype.kind == "f":
            values = np.where(np.isnan(values), blank, values)
            self.refuse(
                (values != np.floor(values)) & whole, lambda row: f"{name} is {values[row]}, not a whole number"
            )
        if len(values) and not 0 <= values.min() <= values.max() <= MAX_COUNT:
            outside = (values < 0) | (values > MAX_COUNT)
            self.refuse(outside, lambda row: f"{name} is {values[row]:g}, which is negative or over {MAX_COUNT:,}")
        return values.astype(float, copy=False)

    def times(self, name: str) -> tuple[Array, Array, Array]:
        """Seconds, the span that each stands for, and whether it had a zone."""
        column = self.sheet.columns[name]
        if not isinstance(column, Labels):
            if not ((column < EARLIEST) | (column >= LATEST)).any():
                return column.astype(float, copy=False), np.zeros(1), np.ones(1, bool)
            values, codes = np.unique(column, return_inverse=True)
            column = Labels(codes, values.tolist())
        order = self._settings.get("dates", "").lower()
        try:
            day_first = order.startswith("d") if order else day_comes_first(column.values)
        except ValueError as error:
            raise InputError(
                f"{error}. Write dates like 2026-09-15, or give --columns dates=dmy or dates=mdy"
            ) from None
        read = self._each(name, column, lambda cell: read_time(cell, day_first), (math.nan, 0, True)).reshape(-1, 3)
        # A workbook gives midnight as a bare date, even among times.
        timed = any(isinstance(cell, datetime) for cell in column.values)
        return read[:, 0].copy(), read[:, 1] * (not timed), read[:, 2] > 0

    def labels(self, name: str) -> Labels:
        column: Column = self.sheet.columns[name]
        if not isinstance(column, Labels):
            values, codes = np.unique(column, return_inverse=True)
            column = Labels(codes, values.tolist())
        return column.renamed(_text(cell) for cell in column.values)

    def _each(self, name: str, column: Labels, read: Callable[[Any], Any], fallback: Any) -> Array:
        values, errors = [], {}
        for code, cell in enumerate(column.values):
            try:
                values.append(read(cell))
            except ValueError as error:
                values.append(fallback)
                errors[code] = f"in column {name}, {error}"
        if errors:
            self.refuse(np.isin(column.codes, list(errors)), lambda row: errors[column.codes[row]])
        flat = itertools.chain.from_iterable(values) if isinstance(fallback, tuple) else values
        return np.fromiter(flat, float).reshape(len(values), *np.shape(fallback))[column.codes]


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


def _float(cell: Any, mark: str) -> float:
    if isinstance(cell, str) and cell.isdecimal():
        return float(cell)
    number = _decimal(cell, mark)
    return math.nan if number is None else float(number)


def _decimal(cell: Any, mark: str) -> Decimal | None:
    text = _bare(str(cell))
    if text in _BLANK:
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


def _text(cell: Any) -> str:
    if isinstance(cell, float):
        return "" if cell != cell else f"{cell:.15g}"
    text = unicodedata.normalize("NFC", str(cell)).replace("\xa0", " ").strip(" \t\r\n\0")
    return "" if text == "--" else safe_tag(text)
