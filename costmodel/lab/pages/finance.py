"""The finance page: the bridge between two months, the forecast, showback, the invoice, and the exports."""

import functools
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import ClassVar

from costmodel.charts.finance import forecast_lines, waterfall
from costmodel.display import Block, Notes
from costmodel.errors import InputError
from costmodel.finance.allocation import RULE, showback_of
from costmodel.finance.bridge import Variance, variance_of
from costmodel.finance.projection import MAX_MONTHS, Forecast, basis_of
from costmodel.finance.reconciliation import reconcile
from costmodel.lab import pricing, reading
from costmodel.lab.controls import Control, choice, dial, listed, log_steps
from costmodel.lab.page import File, LongTable, Page, Section
from costmodel.lab.pages.usage import cost_headline, daily_ledger
from costmodel.units import parse_count, parse_number
from costmodel.usage.privacy import is_credential

_FORECAST = ("forecast.growth", "forecast.months", "forecast.budget")


class Finance(Page):
    subject, local = "usage", (*_FORECAST, "invoice", "before")
    buttons: ClassVar = {"html": "Report (HTML)", "xlsx": "Workbook (Excel)", "csv": "FOCUS (CSV)"}

    def controls(self) -> Iterator[Control]:
        growth, months = (
            functools.partial(parse_number, low=-0.9, high=1),
            functools.partial(parse_count, low=1, high=MAX_MONTHS),
        )
        yield from (reading.USAGE, Control("invoice", "Invoice", "files", hint="A path to the provider's cost export"))
        yield from (choice("month", "Month", []), choice("before", "Against", []), choice("tag", "Show back by", []))
        yield dial(_FORECAST[0], "Growth", [f"{n}%" for n in range(-20, 51)], "5%", "A month", growth)
        yield dial(_FORECAST[1], "Months ahead", [str(n) for n in range(1, 25)], "6", "To forecast", months)
        yield dial(
            _FORECAST[2], "Budget", log_steps(10, 10**7, ()), "", "For those months together", parse_number, False
        )
        yield from (*reading.CONTROLS, *pricing.CONTROLS, *reading.column_controls(self.form, []))

    def follow(self) -> None:
        reading.forget_columns(self.form)

    def sections(self) -> Iterator[Section]:
        workspace, form = self.workspace, self.form
        self._usage, self._tariff = usage, tariff = (
            reading.usage_of(workspace, form),
            pricing.tariff_of(workspace, form),
        )
        tags = [tag for tag in usage.table.labels if tag != "model" and (tag == "api_key" or not is_credential(tag))]
        usual = next((tag for tag in ("team", "project", "workspace") if tag in tags), "model")
        tag = form.offer("tag", [(name, name.replace("_", " ")) for name in ("model", *tags)], usual)
        ledger = daily_ledger(workspace, form, usage, tariff, tag)
        months = sorted({key[0][:7] for key, _ in ledger.lines} - {""})
        month = form.offer("month", [*listed(months), ("", "All usage")], months[-1] if months else "")
        others = [other for other in months if month and other != month]
        before = form.offer(
            "before", listed(others), max((m for m in others if m < month), default=min(others, default=""))
        )
        part = ledger.within(month, "month", [tag]) if month else ledger.regrouped([tag])
        shares = workspace.once("shares", (usage, tariff, form["tz"], tag, month), lambda: showback_of(part))
        days = sorted({key[0][:10] for key, _ in ledger.lines} - {""})
        covered = f"The usage runs from {days[0]} to {days[-1]}." if days else ""
        form.verdict = cost_headline(month or "This usage", shares.bill), f"{shares.bill.verdict()} {covered}"

        @functools.cache
        def bridge() -> Variance:
            return workspace.once(
                "bridge", (usage, tariff, form["tz"], before, month), lambda: variance_of(ledger, before, month)
            )

        if form["invoice"] or form["invoice.uploads"]:
            yield Section("invoice", self._reconciled, keys=["invoice"])
        if before:
            yield Section("bridge", lambda: waterfall(bridge()), 320, True, ["before"])
        yield Section("forecast", lambda: forecast_lines(self._forecast), 320, bool(before), _FORECAST)
        if before:
            yield Section("moved", lambda: [bridge().verdict(), bridge().grid()], half=True, keys=["before"])
        yield Section(
            "outlook", lambda: [self._forecast.verdict(), *self._forecast.grids()], half=bool(before), keys=_FORECAST
        )
        total = f"Rounded parts add up to {shares.bill.currency} {shares.total:,}. {RULE}"
        yield Section("showback", lambda: LongTable("Showback", shares.grid(with_total=False), [total]))
        yield Section("notes", shares.bill.evidence)

    @functools.cached_property
    def _forecast(self) -> Forecast:
        basis = self.workspace.once("basis", (self._usage, self._tariff), lambda: basis_of(self._usage, self._tariff))
        growth, months, budget = (self.form[key] for key in _FORECAST)
        return basis.project(growth, months, budget or None)

    def _invoices(self) -> list[Path]:
        return pricing.files_of("invoice", self.workspace, self.form)

    def _reconciled(self) -> LongTable | list[Block]:
        form, catalog, files = self.form, self._tariff.catalog, self._invoices()
        if form.banner:
            raise InputError("invoice: to check it, give the usage that it bills, in place of the sample.")
        given = {"period": form["month"] or None, "overlap": form["overlap"] or None}
        key = (self._usage, catalog, *files, *given.values(), form["reread"])
        found = self.workspace.once("invoice", key, lambda: reconcile(self._usage, files, prices=catalog, **given))  # type: ignore[arg-type]
        above: list[Block] = [found.verdict(), Notes("Findings", found.findings)]
        return (
            above if found.matches else LongTable("Lines that do not match", found.grid(only_differences=True), above)
        )

    def act(self, action: str) -> File:
        from costmodel.reports.export import report

        form = self.form
        name = f"{'sample-' * bool(form.banner)}llm-spend-{form['month'] or 'all'}.{action}"
        by = [] if form["tag"] == "model" else [form["tag"]]
        with tempfile.TemporaryDirectory(dir=self.workspace.uploads) as folder:
            prices = pricing.pricing_of(self.workspace, form)
            file, invoices = Path(folder) / name, None if form.banner else self._invoices() or None
            report(
                self._usage,
                file,
                by,
                form["month"] or None,
                form["tz"] or "UTC",
                invoices,
                overlap=form["overlap"] or None,
                **prices,
            )
            return File(name, file.read_bytes())


PAGE = Finance
