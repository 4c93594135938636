"""The prefix matcher page."""

import itertools
from collections.abc import Iterable
from typing import Any

import ipywidgets as w

from costmodel.billing.bill import settle
from costmodel.catalog.catalog import Prices, load_catalog
from costmodel.catalog.tariff import open_tariff
from costmodel.charts.prefix import request_bars
from costmodel.display import Block, Grid, Notes, to_html
from costmodel.errors import InputError
from costmodel.files import PathLike
from costmodel.lab.controls import box, choice, field, switch
from costmodel.lab.loader import Picker
from costmodel.lab.page import Page, Panel
from costmodel.lab.widgets import Chart
from costmodel.prefix.breaks import Break, judged
from costmodel.prefix.requests import records_in, requests_in
from costmodel.prefix.sample import KILLERS, sample_requests
from costmodel.prefix.simulator import Served, Simulator
from costmodel.prefix.tally import ESTIMATES, Tally
from costmodel.units import format_amount, format_money, plural
from costmodel.usage.request import Findings

MOST_REQUESTS = 200
_AS_WRITTEN = "as in the requests"


class PrefixLab(Page):
    """Requests as bars, under one provider's rules. Without a `path` it shows a generated conversation."""

    def __init__(self, path: PathLike | None = None, prices: Prices = None) -> None:
        super().__init__("Prefix matcher", prices)
        listings = load_catalog(self.prices).listings.values()
        self.model = choice("Model", [(_AS_WRITTEN, ""), *((f"{x.provider}: {x.id}", x.id) for x in listings)])
        self.ttl = field("TTL", "", _AS_WRITTEN)
        self.picker = Picker("Your requests", "A path to JSON Lines of request bodies. Blank: a generated sample", path)
        self.killers = {name: switch(label) for name, label in KILLERS.items()}
        self.chart, self._details = Chart(340), w.HTML()
        self._switches = w.VBox([w.HTML("<b>Break the sample with</b>"), *self.killers.values()])
        results = box("stack", self.chart, self._details)
        self.panel = Panel(self._draw, self.verdict, results)
        split = box("split", box("controls", self.model, self.ttl, self._switches), results)
        self.arrange(box("row", self.picker.box, self.picker.upload), self.panel.error, self.verdict, split)
        self.panel.watch([self.model, self.ttl, self.picker.box, *self.killers.values()])
        self.panel.refresh()

    def _draw(self) -> None:
        path, findings, tariff = self.picker.path, Findings(), open_tariff(self.prices)
        self._switches.layout.display = "none" if path else None
        source: Any = path or sample_requests([name for name, on in self.killers.items() if on.value])
        simulator, tally = Simulator(tariff, self.model.value or None, self.ttl.value.strip() or None), Tally(tariff)
        requests = itertools.islice(requests_in(records_in(source, findings)), MOST_REQUESTS)
        calls = list(judged(map(simulator.serve, requests), tariff))
        if not calls:
            raise InputError(f"{path} holds no requests.")
        for served, _ in calls:
            tally.add(served)
        bill, broken = settle(tally.ledger()), [found for _, found in calls if found.breaks]
        extra = format_money(sum(found.cost or 0 for found in broken), bill.currency)
        loss = (
            f"{plural(len(broken), 'request')} lost cached tokens, for {extra} extra."
            if broken
            else "No request loses cached tokens."
        )
        self.say(bill.verdict(), ("This is a generated conversation. " if not path else "") + loss)
        self.chart.show(request_bars(calls))
        notes = [ESTIMATES, *Findings(notes=simulator.notes).note_lines(), *findings.problems]
        notes += (
            [f"Only the first {MOST_REQUESTS} requests are shown. `costmodel diff` reads them all."]
            if len(calls) == MOST_REQUESTS
            else []
        )
        self._details.value = to_html(
            [*_break_blocks(calls), Notes("Not priced", list(map(str, bill.unpriced))), Notes("Assumptions", notes)]
        )


def _break_blocks(calls: Iterable[tuple[Served, Break]]) -> list[Block]:
    found = [(number, own) for number, (_, own) in enumerate(calls, 1) if own.cause]
    rows = [
        [str(number), own.cause or "", own.path or "", *(own.excerpts or ("", "")), f"{own.tokens_lost:,}"]
        + ["unpriced" if own.cost is None else format_amount(own.cost)]
        for number, own in found[:12]
    ]
    grid = Grid(["request", "cause", "where", "before", "after", "lost tokens", "extra"], rows, labels=5)
    return [Notes("Fixes", list(dict.fromkeys(f"{own.cause}: {own.fix}" for _, own in found))), grid] if rows else []
