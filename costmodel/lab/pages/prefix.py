"""The prefix matcher page."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

from costmodel.billing.bill import Bill, settle
from costmodel.catalog.tariff import Tariff, open_tariff
from costmodel.charts.prefix import request_bars
from costmodel.display import SAMPLE, Block, Grid, Notes
from costmodel.errors import InputError
from costmodel.lab import pricing
from costmodel.lab.controls import Control, choice, switch, text
from costmodel.lab.page import LongTable, Page, Section
from costmodel.prefix.breaks import Break, judged
from costmodel.prefix.requests import Requests, records_in, requests_in
from costmodel.prefix.sample import KILLERS, sample_requests
from costmodel.prefix.simulator import Served, Simulator
from costmodel.prefix.tally import ESTIMATES, Tally
from costmodel.units import format_amount, format_money, plural
from costmodel.usage.request import Findings

_MOST_BARS = 60
_AS_WRITTEN = "As in the requests"


@dataclass(frozen=True)
class _Run:
    first: list[tuple[Served, Break]]
    breaks: list[tuple[int, Break]]
    """Each with its request's number, costliest first."""
    bill: Bill
    notes: list[str]


class PrefixMatcher(Page):
    subject = "match.requests"

    def controls(self) -> Iterator[Control]:
        yield Control(self.subject, "Your requests", "files", hint="A path to JSON Lines of request bodies")
        yield choice("match.model", "Model", [("", _AS_WRITTEN), *pricing.models_of(self.workspace, self.form)])
        yield text("match.ttl", "TTL", _AS_WRITTEN.lower())
        if not (self.form[self.subject] or self.form[f"{self.subject}.uploads"]):
            yield from (switch(f"break.{name}", label) for name, label in KILLERS.items())
        yield from pricing.CONTROLS

    def sections(self) -> Iterator[Section]:
        form, files = self.form, pricing.files_of(self.subject, self.workspace, self.form)
        killers, model, ttl = (
            [name for name in KILLERS if form[f"break.{name}"]],
            form["match.model"],
            form["match.ttl"],
        )
        tariff = open_tariff(**pricing.pricing_of(self.workspace, form, model))
        form.banner = "" if files else f"{SAMPLE} Tick a fault to break it, or give your own under Your requests."
        key = (*files, *killers, model, ttl, tariff, form["reread"])
        run = self.workspace.once(
            "requests", key, lambda: _run([*files] or [sample_requests(killers)], tariff, model, ttl)
        )
        lost = [found for _, found in run.breaks if found.breaks]
        if lost:
            extra = (
                "an unknown amount"
                if lost[0].cost is None
                else format_money(sum(found.cost or 0 for found in lost), tariff.currency)
            )
            form.verdict = (
                f"Fix what breaks the cache: it costs {extra} extra.",
                f"{plural(len(lost), 'request')} lost cached tokens. {lost[0].fix}",
            )
        else:
            form.verdict = "No request loses cached tokens.", run.breaks[0][1].fix or "" if run.breaks else ""
        form.verdict = *form.verdict, run.bill.verdict()
        more = run.bill.requests - len(run.first)
        cut = f"The chart shows the first {len(run.first)} requests. The rest of the page covers {more:,} more."
        yield Section("requests", lambda: request_bars(run.first), max(340, 12 * len(run.first)))
        if run.breaks:
            yield Section("breaks", lambda: _breaks(run))
        notes = [Notes("Not priced", list(map(str, run.bill.unpriced))), Notes("Assumptions", run.notes)]
        yield Section("notes", lambda: [cut * (more > 0), *notes])


def _run(sources: list[Requests], tariff: Tariff, model: str, ttl: str) -> _Run:
    findings, simulator, tally = Findings(), Simulator(tariff, model or None, ttl or None), Tally(tariff)
    records = itertools.chain.from_iterable(records_in(source, findings) for source in sources)
    first, breaks = [], []
    for number, (served, found) in enumerate(judged(map(simulator.serve, requests_in(records)), tariff), 1):
        tally.add(served)
        first += [(served, found)] * (number <= _MOST_BARS)
        breaks += [(number, found)] * bool(found.cause)
    if not first:
        raise InputError("It holds no requests.")
    breaks.sort(key=lambda item: (-(item[1].cost or 0), -item[1].tokens_lost))
    notes = [ESTIMATES, *Findings(notes=simulator.notes).note_lines(), *findings.problem_lines()]
    return _Run(first, breaks, settle(tally.ledger()), notes)


def _breaks(run: _Run) -> LongTable:
    rows = [
        [str(number), own.cause or "", own.path or "", *(own.excerpts or ("", "")), f"{own.tokens_lost:,}"]
        + ["unpriced" if own.cost is None else format_amount(own.cost)]
        for number, own in run.breaks
    ]
    header = ["request", "cause", "where", "before", "after", "lost tokens", f"extra ({run.bill.currency})"]
    fixes: list[Block] = [Notes("Fixes", list(dict.fromkeys(f"{own.cause}: {own.fix}" for _, own in run.breaks)))]
    return LongTable("What broke the cache", Grid(header, rows, labels=5), fixes, 12)


PAGE = PrefixMatcher
