"""The "my usage" page: what was spent, what misses cost, and which policy is cheapest."""

from typing import Any

import ipywidgets as w
import numpy as np

from costmodel.billing.bill import NO_LABEL, settle
from costmodel.catalog.catalog import Prices
from costmodel.catalog.tariff import open_tariff
from costmodel.charts import usage as charts
from costmodel.display import Notes, to_html
from costmodel.errors import InputError
from costmodel.files import PathLike
from costmodel.lab.breakeven import BreakEvenLab
from costmodel.lab.controls import LIFETIMES, Dial, box, choice
from costmodel.lab.loader import UsageLoader
from costmodel.lab.page import Page, Panel
from costmodel.lab.widgets import Chart
from costmodel.replay.advice import advice_on
from costmodel.replay.causes import explanation_of
from costmodel.replay.curves import SHORTEST_TTL, Explorer
from costmodel.units import format_amount, format_duration, format_money, parse_count, parse_duration
from costmodel.usage.bills import ledger_of

_MOST_THREADS = 200


class UsageLab(Page):
    """Bill and replay the logs under `path`. Without one it shows a generated sample."""

    def __init__(self, path: PathLike | None = None, prices: Prices = None) -> None:
        super().__init__("My usage", prices)
        self.loader = UsageLoader(path, self.prices)
        self.ttl = Dial("Lifetime", LIFETIMES, "1h", "One that is not sold is hypothetical", duration=True)
        self.pings = Dial("Ping limit", [str(n) for n in range(25)], "0", "Keep-alive pings after each call")
        self.thread = choice("Thread", []).add_class("pcl-wide")
        self.to_lab = w.Button(description="Set the break-even sliders from this log")
        self.lab: BreakEvenLab | None = None
        names = ("days", "models", "savings", "causes", "gaps", "thread", "lifetime", "pings")
        c = self.charts = {name: Chart(280) for name in names}
        self._advice, self._estimate, self._notes, self._lab_slot = (
            w.HTML().add_class("pcl-verdict"),
            w.HTML(),
            w.HTML(),
            box("stack"),
        )
        self._tables, self._misses = w.HTML(), w.HTML()
        what_if = box("pair", c["lifetime"], c["pings"])
        self.sliders = Panel(self._draw_what_if, what_if, self._estimate)
        self.timeline = Panel(self._draw_thread, c["thread"])
        replayed = box(
            "stack",
            box("pair", self.ttl, self.pings),
            self.sliders.error,
            self._estimate,
            what_if,
            self._tables,
            box("pair", c["gaps"], c["causes"]),
            self._misses,
            box("row", self.thread),
            c["thread"],
            box("row", self.to_lab),
            self._lab_slot,
        )
        self.replays = Panel(self._draw_replays, self._advice, replayed)
        results = box(
            "stack",
            self._advice,
            c["days"],
            box("pair", c["models"], c["savings"]),
            self.replays.error,
            replayed,
            self._notes,
        )
        self.panel = Panel(self._draw, self.verdict, results)
        self.arrange(self.loader.view, self.panel.error, self.verdict, results)
        self.panel.watch(self.loader.controls)
        self.sliders.watch([self.ttl, self.pings])
        self.timeline.watch([self.thread])
        self.to_lab.on_click(self._open_lab)
        self.panel.refresh()

    def _draw(self) -> None:
        ledger = ledger_of(self.loader.usage(), ["day"], self.loader.zone, **self.loader.pricing)
        daily = settle(ledger)
        rate = "" if daily.hit_rate is None else f"Hit rate by tokens: {daily.hit_rate:.1%}."
        self.say(daily.verdict(), self.loader.label + rate)
        self.charts["days"].show(charts.spend_by_day(daily))
        self.charts["models"].show(charts.spend_by_model(settle(ledger.regrouped(["model"]))))
        self.charts["savings"].show(charts.savings_by_day(daily))
        self._notes.value = to_html([daily.bucket_grid(), *daily.evidence()])
        self.replays.refresh()

    def _draw_replays(self) -> None:
        usage, self._tariff = self.loader.usage(), open_tariff(**self.loader.pricing)
        advice, explanation = advice_on(usage, self._tariff), explanation_of(usage, self._tariff, top=5)
        self._explorer = Explorer.of(usage.table, self._tariff)
        first, _, rest = advice.verdict().partition(". ")
        self._advice.value = to_html([first.removesuffix(".") + ".", rest])
        self._tables.value = to_html(
            [advice.option_grid(), advice.segment_grid(), Notes("Method", advice.recorded.assumptions[:3])]
        )
        self._misses.value = to_html([explanation.verdict(), explanation.event_grid()])
        self.charts["gaps"].show(charts.gap_histogram(self._explorer))
        self.charts["causes"].show(charts.cost_by_cause(explanation))
        threads = usage.table.label("thread")
        largest = np.argsort(-np.bincount(threads.codes, usage.table.input_tokens()))[:_MOST_THREADS]
        with self.timeline.changing():
            self.thread.options = [(threads.values[code] or NO_LABEL, threads.values[code]) for code in largest]
            self.thread.index = 0
        self._lab_slot.children = []
        best = advice.overall.advised
        with self.sliders.changing():
            if best.ttl in self._explorer.lifetimes():
                self.ttl.box.value, self.pings.box.value = best.ttl, str(best.keep_alive)

    def _draw_what_if(self) -> None:
        explorer, currency = self._explorer, self._tariff.currency
        ttl, pings = (
            parse_duration(self.ttl.box.value, "lifetime"),
            parse_count(self.pings.box.value, "ping limit", high=10**4),
        )
        if ttl < SHORTEST_TTL:
            raise InputError(f"lifetime must be at least {format_duration(SHORTEST_TTL)}.")
        if not explorer.lifetimes():
            raise InputError("These models' caches are managed by their providers, so there is no lifetime to choose.")
        self.charts["lifetime"].show(charts.cost_by_lifetime(explorer, currency, ttl, pings))
        self.charts["pings"].show(charts.cost_by_pings(explorer, currency, ttl, pings))
        sold = "" if ttl in explorer.lifetimes().values() else " This lifetime is hypothetical."
        estimate, recorded = format_money(explorer.cost(ttl, pings), currency), format_amount(explorer.recorded[0])
        self._estimate.value = to_html([f"With these settings: about {estimate}, against {recorded} recorded.{sold}"])

    def _draw_thread(self) -> None:
        self.charts["thread"].show(charts.thread_timeline(self.loader.usage().table, self.thread.value))

    def _open_lab(self, _button: Any) -> None:
        inputs = self._explorer.as_scenario(self.loader.usage().table)
        self.lab = BreakEvenLab(self.prices, embedded=True, currency=self._tariff.currency, **inputs)
        self._lab_slot.children = [self.lab]
