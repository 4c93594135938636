"""The finance page: the bridge between two months, the forecast, showback, the invoice, and the exports."""

import functools
import tempfile
from pathlib import Path
from typing import Any

import ipywidgets as w

from costmodel.catalog.catalog import Prices
from costmodel.catalog.tariff import open_tariff
from costmodel.charts.finance import forecast_lines, waterfall
from costmodel.display import Notes, to_html
from costmodel.errors import InputError
from costmodel.files import PathLike
from costmodel.finance.allocation import RULE, showback_of
from costmodel.finance.bridge import variance_of
from costmodel.finance.projection import Basis, basis_of
from costmodel.finance.reconciliation import reconcile
from costmodel.lab.controls import Dial, box, choice, log_steps
from costmodel.lab.loader import Picker, UsageLoader
from costmodel.lab.page import Page, Panel
from costmodel.lab.widgets import Chart, Download
from costmodel.reports.export import report
from costmodel.usage.bills import ledger_of
from costmodel.usage.privacy import is_credential

_EXPORTS = {"Report (HTML)": "html", "Workbook (Excel)": "xlsx", "FOCUS (CSV)": "csv"}
_MOST_ROWS = 25


class FinanceLab(Page):
    """Close a month of the usage under `path`. Without one it shows a generated sample."""

    def __init__(self, path: PathLike | None = None, prices: Prices = None) -> None:
        super().__init__("Finance", prices)
        self.loader = UsageLoader(path, self.prices)
        self.month, self.before, self.tag = choice("Month", []), choice("Against", []), choice("Show back by", [])
        self.invoice = Picker("Invoice", "A path to the provider's cost export, to reconcile with")
        self.growth = Dial("Growth", [f"{n}%" for n in range(-20, 51)], "5%", "A month")
        self.months = Dial("Months", [str(n) for n in range(1, 25)], "6")
        self.budget = Dial("Budget", log_steps(10, 10**7, ()), "", "For those months together")
        self.charts = {"waterfall": Chart(330), "forecast": Chart(330)}
        self.downloads = {
            kind: Download(label, functools.partial(self._export, kind)) for label, kind in _EXPORTS.items()
        }
        self._moved, self._outlook, self._shares, self._matched, self._notes = (w.HTML() for _ in range(5))
        self._basis: Basis | None = None
        bridge, outlook = (
            box("stack", self.charts["waterfall"], self._moved),
            box("stack", self.charts["forecast"], self._outlook),
        )
        self.closing = Panel(self._draw_month, self._shares)
        self.bridge = Panel(self._draw_bridge, bridge)
        self.outlook = Panel(self._draw_forecast, outlook)
        self.matching = Panel(self._draw_invoice, self._matched)
        results = box(
            "stack",
            box("row", self.month, self.tag, *self.downloads.values()),
            self.closing.error,
            self.matching.error,
            self._matched,
            box(
                "pair",
                box("stack", self.before, self.bridge.error, bridge, self._shares),
                box("stack", w.VBox([self.growth, self.months, self.budget]), self.outlook.error, outlook),
            ),
            self._notes,
        )
        self.panel = Panel(self._draw, self.verdict, results)
        self.arrange(
            self.loader.view, box("row", self.invoice.box, self.invoice.upload), self.panel.error, self.verdict, results
        )
        self.panel.watch(self.loader.controls)
        self.closing.watch([self.month, self.tag])
        self.bridge.watch([self.month, self.before])
        self.outlook.watch([self.growth, self.months, self.budget])
        self.matching.watch([self.invoice.box, self.month])
        self.panel.refresh()

    def _draw(self) -> None:
        usage = self.loader.usage()
        self._ledger, self._basis = ledger_of(usage, ["day"], self.loader.zone, **self.loader.pricing), None
        months = sorted({key[0] for key, _ in self._ledger.regrouped(["month"]).lines} - {""})
        tags = [tag for tag in usage.table.labels if tag != "model" and not is_credential(tag)]
        with self.closing.changing(), self.bridge.changing(), self.matching.changing():
            self.month.options, self.before.options = [*((month, month) for month in months), ("all", "")], months
            self.month.index, self.before.index = max(len(months) - 1, 0), max(len(months) - 2, 0) if months else None
            self.tag.options = ["model", *tags]
            self.tag.value = next((tag for tag in ("team", "project", "workspace") if tag in tags), "model")
        self.outlook.refresh()

    def _draw_month(self) -> None:
        month, tag = self.month.value, self.tag.value
        ledger = ledger_of(self.loader.usage(), [tag, "month"], self.loader.zone, **self.loader.pricing)
        shares = showback_of(ledger.regrouped([tag], lambda keys: month in ("", keys["month"])))
        self.say(f"{month or 'All usage'}: {shares.bill.verdict()}", self.loader.label)
        self._shares.value = to_html([shares.grid(_MOST_ROWS), RULE])
        self._notes.value = to_html(shares.bill.evidence())

    def _draw_bridge(self) -> None:
        if not self.month.value or self.before.value in (None, self.month.value):
            raise InputError("Choose two different months to see why spend moved.")
        variance = variance_of(self._ledger, self.before.value, self.month.value)
        self.charts["waterfall"].show(waterfall(variance))
        self._moved.value = to_html([variance.verdict()])

    def _draw_forecast(self) -> None:
        self._basis = self._basis or basis_of(self.loader.usage(), open_tariff(**self.loader.pricing))
        forecast = self._basis.project(
            self.growth.box.value, self.months.box.value, self.budget.box.value.strip() or None
        )
        self.charts["forecast"].show(forecast_lines(forecast))
        self._outlook.value = to_html([forecast.verdict(), *forecast.grids(), *forecast.base.evidence()[:-1]])

    def _draw_invoice(self) -> None:
        self._matched.value = ""
        if path := self.invoice.path:
            pricing: Any = {name: value for name, value in self.loader.pricing.items() if name != "currency"}
            found = reconcile(self.loader.usage(), path, period=self.month.value or None, **pricing)
            differences = "" if found.matches else found.grid(only_differences=True, most=_MOST_ROWS)
            self._matched.value = to_html([found.verdict(), Notes("Findings", found.findings), differences])

    def _export(self, kind: str) -> tuple[str, bytes] | None:
        by = [] if self.tag.value == "model" else [self.tag.value]
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder) / f"llm-spend-{self.month.value or 'all'}.{kind}"
            try:
                report(
                    self.loader.usage(),
                    file,
                    by,
                    self.month.value or None,
                    self.loader.zone,
                    self.invoice.path,
                    **self.loader.pricing,
                )
            except InputError as error:
                self.closing.fail(str(error))
                return None
            return file.name, file.read_bytes()
