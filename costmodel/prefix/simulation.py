"""Predict the buckets and the bill of a file of requests, or of a trace."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from costmodel.billing.bill import Bill, settle
from costmodel.billing.ledger import Ledger
from costmodel.billing.table import Array, Labels, Table
from costmodel.catalog.buckets import METERS, OUTPUT, READ, UNCACHED, in_order, is_billable
from costmodel.catalog.tariff import Pricing, Tariff, open_tariff
from costmodel.display import Block, Grid
from costmodel.errors import InputError
from costmodel.lifetimes.offers import AUTO, choose
from costmodel.lifetimes.readable import cacheable, readable
from costmodel.prefix.requests import Requests, records_in, requests_in
from costmodel.prefix.rules import Rules, rules_for
from costmodel.prefix.simulator import Simulator
from costmodel.prefix.tally import ESTIMATES, Tally
from costmodel.prefix.traces import Mooncake, Trace, is_trace, read_trace, reads_by_ttl
from costmodel.units import format_amount, format_duration
from costmodel.usage.request import Findings

CURVE_TTLS = (10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 21600, 43200, 86400)


@dataclass(frozen=True, repr=False, kw_only=True)
class Simulation(Bill):
    """A predicted bill. `calls` holds each request's tokens if asked for, and `curve` a trace's at each TTL."""

    calls: tuple[dict[str, float], ...] | None = None
    curve: tuple[dict[str, Any], ...] = ()

    def to_dict(self) -> dict[str, Any]:
        calls = {} if self.calls is None else {"calls": [{"tokens": tokens} for tokens in self.calls]}
        return super().to_dict() | calls | ({"curve": self.curve} if self.curve else {"estimated": True})

    def records(self) -> Iterator[dict[str, object]]:
        """The curve, or each call, if there is one."""
        return (
            iter(self.curve) if self.curve else (dict(call) for call in self.calls) if self.calls else super().records()
        )

    def blocks(self) -> list[Block]:
        verdict, *rest = super().blocks()
        grids = []
        if self.calls:
            names = list(self.tokens)
            rows = [[str(i), *(f"{call.get(name, 0):,.0f}" for name in names)] for i, call in enumerate(self.calls, 1)]
            grids.append(Grid(["call", *names], rows))
        if self.curve:
            rows = [
                [
                    format_duration(p["ttl_seconds"]) + (" (hypothetical)" if p["hypothetical"] else ""),
                    f"{p['hit_rate'] or 0:.1%}",
                ]
                + ["unpriced" if p["cost"] is None else format_amount(p["cost"])]
                for p in self.curve
            ]
            grids.append(Grid(["TTL", "hit rate by tokens", f"cost ({self.currency})"], rows))
        return [f"Predicted: {verdict}", *grids, *rest]


def simulate(
    source: Requests,
    model: str | None = None,
    ttl: str | None = None,
    rules: str = "provider",
    calls: bool = False,
    **pricing: Unpack[Pricing],
) -> Simulation:
    """Run request bodies or a block-hash trace through a cache. `source` is a path or a list of requests.

    `model` and `ttl` replace those in the requests. `rules` is "provider" or "ideal".
    """
    if rules not in ("provider", "ideal"):
        raise InputError(f"rules must be provider or ideal, not {rules!r}.")
    tariff, findings = replace(open_tariff(**pricing), reprices=pricing.get("on") is not None), Findings()
    records = records_in(source, findings, Mooncake)
    head = list(itertools.islice(records, 1))
    if not head:
        raise InputError(f"{source if not isinstance(source, list) else 'The input'} holds no requests.")
    run = _run_trace if is_trace(head[0][1]) else _run_requests
    ledger, details = run(itertools.chain(head, records), tariff, model, ttl, rules == "ideal", calls)
    findings.report_to(ledger)
    return Simulation(**vars(settle(ledger)), **details)


Run = tuple[Ledger, dict[str, Any]]
Records = Iterable[tuple[str, Any]]


def _run_requests(
    records: Records, tariff: Tariff, model: str | None, ttl: str | None, ideal: bool, calls: bool
) -> Run:
    simulator, tally, listed = Simulator(tariff, model, ttl, ideal), Tally(tariff), []
    for request in requests_in(records):
        tally.add(served := simulator.serve(request))
        if calls:
            listed.append(_tokens(served.amounts))
    ledger = tally.ledger()
    ledger.notes += [ESTIMATES, *Findings(notes=simulator.notes).note_lines()]
    return ledger, {"calls": tuple(listed) if calls else None}


def _tokens(amounts: dict[str, float]) -> dict[str, float]:
    tokens = {UNCACHED: 0, READ: 0} | amounts
    return {name: int(tokens[name]) for name in in_order(filter(is_billable, tokens)) if name not in METERS}


def _run_trace(records: Records, tariff: Tariff, model: str | None, ttl: str | None, ideal: bool, calls: bool) -> Run:
    trace = read_trace(records)
    if model:
        tariff.catalog.require(model, tariff.moment)
        trace = replace(trace, models=Labels.constant(model, len(trace.time)))
    each = [rules_for(tariff.catalog, name, tariff.moment, ttl, ideal, True) for name in trace.models.values]
    chosen = [(own.forced or choose(own.sold, None, own.model)).seconds for own in each]
    ttls = np.array(sorted({*CURVE_TTLS, *chosen}), float)
    reads = reads_by_ttl(trace, ttls)
    curve = []
    for column, seconds in enumerate(ttls.tolist()):
        table, hypothetical = _trace_table(trace, reads[:, column], each, [seconds] * len(each))
        bill = settle(Ledger(tariff).add(table))
        point = {"ttl_seconds": seconds, "hit_rate": bill.hit_rate, READ: bill.tokens.get(READ, 0), "cost": bill.cost}
        curve.append(point | {"hypothetical": hypothetical})
    read = reads[np.arange(len(reads)), np.searchsorted(ttls, chosen)[trace.models.codes]]
    table, _ = _trace_table(trace, read, each, chosen)
    notes = [note for own in each for note in own.notes]
    notes += (
        ["A trace shows no breakpoints, so any leading blocks hit, within the model's minimum."] if not ideal else []
    )
    columns = {name: table.numbers[name].tolist() for name in table.billables()} if calls else {}
    listed = tuple(_tokens(dict(zip(columns, row, strict=True))) for row in zip(*columns.values(), strict=True))
    return Ledger(tariff, notes=notes).add(table), {"calls": listed if calls else None, "curve": tuple(curve)}


def _trace_table(trace: Trace, matched: Array, each: list[Rules], ttls: list[float]) -> tuple[Table, bool]:
    numbers, modes, hypothetical = {OUTPUT: trace.output, READ: np.zeros(len(matched))}, [], False
    for code, (rules, seconds) in enumerate(zip(each, ttls, strict=True)):
        managed = (rules.forced or rules.sold[0]).sold_as == AUTO
        offer = choose(rules.sold[:1] if managed else rules.sold, seconds, rules.model, hypothetical=True)
        own = trace.models.codes == code
        read = own * readable(matched, trace.prompt, rules.matching, rules.minimum)
        written = own * (trace.prompt - read) * (cacheable(trace.prompt, rules.minimum) > 0)
        for name, amount in (
            (READ, read),
            (offer.write_bucket, written),
            (UNCACHED, own * trace.prompt - read - written),
        ):
            numbers[name] = numbers.get(name, 0) + amount
        modes.append("implicit" if offer.sold_as == AUTO else "explicit")
        hypothetical |= offer.hypothetical
    labels = {"model": trace.models, "cache_mode": Labels(trace.models.codes, modes)}
    return Table(len(matched), numbers, labels), hypothetical
