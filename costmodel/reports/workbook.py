"""A workbook whose costs are formulas: tokens on one sheet, times rates on another."""

import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import xlsxwriter
from xlsxwriter.utility import xl_col_to_name

from costmodel.billing.bill import NO_LABEL
from costmodel.catalog.buckets import STORAGE, UNCACHED, in_order, is_input
from costmodel.catalog.cards import Card
from costmodel.display import SAMPLE
from costmodel.errors import InputError
from costmodel.finance.allocation import RULE
from costmodel.finance.reconciliation import Reconciliation
from costmodel.reports.statement import Item, Statement

MAX_ROWS = 1_048_575
UNPRICED = "unpriced"
_LINE_COLUMNS = ("day", "model", "variant", "bucket", "tokens", "rate per million", "cost", "cost without cache")
_FIGURES = re.compile(r"^(cost|cost without cache|savings|tokens|computed|invoiced|difference|quantity|rate)$|million")
_GROUPINGS = {"bucket": lambda item: item.bucket, "model": lambda item: item.card.model or NO_LABEL}
_GROUPINGS |= {"month": lambda item: item.day[:7] or NO_LABEL}


def write(statement: Statement, path: Path) -> None:
    items = list(statement.items())
    if len(items) > MAX_ROWS:
        raise InputError(f"The report has {len(items):,} lines, more than a sheet holds. Use .csv, or a coarser --by.")
    options = {"strings_to_formulas": False, "strings_to_urls": False, "constant_memory": True}
    with path.open("wb") as file, xlsxwriter.Workbook(file, options) as book:
        _Writer(book, statement, items).write()


class _Writer:
    def __init__(self, book: Any, statement: Statement, items: list[Item]) -> None:
        self._statement, self._items = statement, items
        names = ["Summary", "Lines", "Rates", "Notes", *(["Reconciliation"] if statement.reconciliation else [])]
        self._sheets = {name: book.add_worksheet(name) for name in names}
        self._head = book.add_format({"bold": True, "bottom": 1, "bg_color": "#E8EEF4"})
        self._figure_head = book.add_format({"bold": True, "bottom": 1, "bg_color": "#E8EEF4", "align": "right"})
        self._title = book.add_format({"bold": True, "font_size": 14})
        self._input = book.add_format({"font_color": "#0000FF", "bg_color": "#FFF9E5"})
        self._wrapped = book.add_format({"text_wrap": True, "valign": "top"})
        self._count, self._money, self._fine = (
            book.add_format({"num_format": f}) for f in ("#,##0", "#,##0.00", "#,##0.000000")
        )
        self._letters = {
            name: xl_col_to_name(i)
            for i, name in enumerate([*statement.by, *_LINE_COLUMNS][len(statement.by) :], len(statement.by))
        }
        self._groups = {
            name: {key: i for i, key in enumerate(sorted({of(item) for item in items}))}
            for name, of in _GROUPINGS.items()
        }

    def write(self) -> None:
        self._lines(self._rates())
        self._summary()
        self._notes()
        if self._statement.reconciliation:
            self._reconciliation(self._statement.reconciliation)
        for sheet in self._sheets.values():
            sheet.set_landscape()
            sheet.fit_to_pages(1, 0)

    def _start(self, name: str, header: Sequence[str], widths: Sequence[int]) -> Any:
        sheet = self._sheets[name]
        for column, width in enumerate(widths):
            sheet.set_column(column, column, width)
        self._heading(sheet, 0, header)
        sheet.freeze_panes(1, 0)
        return sheet

    def _rates(self) -> dict[tuple[Card, str], str]:
        """Write each rate in use, and return its cell. An unknown one is left blank to be filled in."""
        used: dict[Card, set[str]] = defaultdict(lambda: {UNCACHED})
        for item in self._items:
            used[item.card].add(item.bucket)
        header = [
            "model",
            "variant",
            "price from",
            "bucket",
            f"{self._statement.bill.currency} per million",
            "confidence",
            "source",
        ]
        sheet, cells = self._start("Rates", header, (26, 16, 20, 20, 16, 16, 60)), {}  # type: ignore[var-annotated]
        for card in sorted(used, key=lambda card: (card.model, card.entry.start if card.entry else "", card.variant)):
            for bucket in in_order(used[card]):
                row, entry, rate = len(cells) + 1, card.entry, card.rates.get(bucket)
                _texts(
                    sheet, row, [card.model or NO_LABEL, card.variant or "list", entry.start if entry else "", bucket]
                )
                sheet.write(row, 4, None if rate is None else float(rate), self._input)
                _texts(
                    sheet,
                    row,
                    [entry.confidence, entry.source] if entry else [UNPRICED, card.unpriced_because],
                    start=5,
                )
                cells[card, bucket] = f"Rates!$E${row + 1}"
        return cells

    def _lines(self, rates: dict[tuple[Card, str], str]) -> None:
        by, letters = self._statement.by, self._letters
        header = [*by, *_LINE_COLUMNS, *(f"{name} no." for name in _GROUPINGS)]
        sheet = self._start("Lines", header, [*(20 for _ in by), 11, 26, 14, 20, 15, 15, 14, 18])
        first = len(by) + _LINE_COLUMNS.index("tokens")
        # Summaries add by these numbers, since SUMIF would read a name's * or ? as a wildcard.
        sheet.set_column(first + 4, len(header) - 1, None, None, {"hidden": True})
        sheet.autofilter(0, 0, len(self._items), first + 3)
        for row, item in enumerate(self._items, 1):
            card, bucket = item.card, item.bucket
            tokens, rate, cost = (f"{letters[name]}{row + 1}" for name in ("tokens", "rate per million", "cost"))
            own = rates[card, bucket]
            plain = (
                "0" if bucket == STORAGE else f"{tokens}*{rates[card, UNCACHED]}/1000000" if is_input(bucket) else cost
            )
            _texts(sheet, row, [*item.tags, item.day, card.model or NO_LABEL, card.variant, bucket])
            sheet.write_number(row, first, item.amount, self._count)
            formulas = (
                (f'=IF(ISNUMBER({own}),{own},"{UNPRICED}")', None, card.rates.get(bucket)),
                (f'=IF(ISNUMBER({rate}),{tokens}*{rate}/1000000,"{UNPRICED}")', self._fine, item.cost),
                (f'=IF(ISNUMBER({rate}),{plain},"{UNPRICED}")', self._fine, item.cost_without_cache),
            )
            for column, (formula, style, value) in enumerate(formulas, first + 1):
                sheet.write_formula(row, column, formula, style, UNPRICED if value is None else float(value))
            for column, (name, of) in enumerate(_GROUPINGS.items(), first + 4):
                sheet.write_number(row, column, self._groups[name][of(item)])

    def _summary(self) -> None:
        sheet, statement, items = self._sheets["Summary"], self._statement, self._items
        sheet.set_column(0, 0, 34)
        sheet.set_column(1, 4, 19)
        sheet.hide_gridlines(2)
        sample = f"{SAMPLE} " * (SAMPLE in statement.bill.assumptions)
        _texts(sheet, 0, [f"{sample}LLM spend and cache savings"], self._title)
        status = {"Status": "complete" if statement.bill.complete else "INCOMPLETE: see Notes"}
        for row, fact in enumerate((statement.stamp | status).items(), 1):
            _texts(sheet, row, fact)
        row = self._section(7, "", [("Total", items, f"SUM({self._range('{}', 0, len(items))})")])
        for offset, (name, of) in enumerate(_GROUPINGS.items()):
            numbers = self._range(xl_col_to_name(len(statement.by) + len(_LINE_COLUMNS) + offset), 0, len(items))
            members = defaultdict(list)
            for item in items:
                members[of(item)].append(item)
            sums = [
                (key, members[key], f"SUMIF({numbers},{i},{self._range('{}', 0, len(items))})")
                for key, i in self._groups[name].items()
            ]
            row = self._section(row, name, sums)
        if statement.by:
            sums, start = [], 0
            for tags, run in groupby(items, lambda item: item.tags):
                own = list(run)
                sums.append((" / ".join(tags), own, f"SUM({self._range('{}', start, start + len(own))})"))
                start += len(own)
            self._section(row, " / ".join(statement.by), sums)

    @staticmethod
    def _range(letter: str, start: int, stop: int) -> str:
        return f"Lines!${letter}${start + 2}:${letter}${stop + 1}"

    def _section(self, row: int, title: str, sums: list[tuple[str, list[Item], str]]) -> int:
        """Each of `sums` is a name, its lines, and a formula with {} for the column to add."""
        sheet = self._sheets["Summary"]
        self._heading(sheet, row, [title, "cost", "cost without cache", "savings"])
        for at, (name, own, formula) in enumerate(sums, row + 1):
            cost, plain = sum(item.cost or 0 for item in own), sum(item.cost_without_cache or 0 for item in own)
            _texts(sheet, at, [name])
            for column, (source, value) in enumerate((("cost", cost), ("cost without cache", plain)), 1):
                sheet.write_formula(
                    at, column, "=" + formula.replace("{}", self._letters[source]), self._money, float(value)
                )
            sheet.write_formula(at, 3, f"=C{at + 1}-B{at + 1}", self._money, float(plain - cost))
            _texts(sheet, at, (["plus unpriced usage"] if any(item.cost is None for item in own) else []), start=4)
        return row + len(sums) + 2

    def _reconciliation(self, found: Reconciliation) -> None:
        """Values, not formulas: they record what was compared."""
        figures = ("computed", "invoiced", "difference", "quantity", "rate")
        sheet = self._start("Reconciliation", ["day", "model", "status", *figures], (11, 26, 16, *[14] * len(figures)))
        for row, line in enumerate(found.lines, 1):
            _texts(sheet, row, [line.day, line.model, line.status])
            for column, amount in enumerate((getattr(line, name) for name in figures), 3):
                sheet.write(row, column, None if amount is None else float(amount), self._fine)

    def _heading(self, sheet: Any, row: int, names: Sequence[str]) -> None:
        for column, name in enumerate(names):
            sheet.write_string(row, column, name, self._figure_head if _FIGURES.search(name) else self._head)

    def _notes(self) -> None:
        bill = self._statement.bill
        notes = [("How to use", "Change a rate on the Rates sheet, and every cost recomputes. Costs are not rounded.")]
        notes += (
            [("Meters", "Searches and token-hours of storage stand in the tokens column, at a rate per million.")]
            if bill.meters
            else []
        )
        notes += [("Allocation", RULE)] if self._statement.by else []
        for kind, texts in (
            ("Not priced", bill.unpriced),
            ("Not read", bill.problems),
            ("Assumption", bill.assumptions),
        ):
            notes += [(kind, str(text)) for text in texts]
        sheet = self._start("Notes", ["kind", "note"], (14, 130))
        for row, note in enumerate(notes, 1):
            _texts(sheet, row, note, self._wrapped)


def _texts(sheet: Any, row: int, texts: Sequence[str], style: Any = None, start: int = 0) -> None:
    for column, text in enumerate(texts, start):
        sheet.write_string(row, column, text, style)
