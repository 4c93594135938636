"""Why calls missed the cache, and what each cause cost."""

from dataclasses import asdict, dataclass
from typing import Any, Unpack

import numpy as np

from costmodel.billing.bill import NO_LABEL, Bill, settle
from costmodel.billing.caveats import Caveat
from costmodel.billing.charge import charge
from costmodel.billing.ledger import Ledger
from costmodel.billing.rates import assign_cards, rates_of
from costmodel.billing.table import Array, Table
from costmodel.catalog.buckets import READ, UNCACHED, is_write
from costmodel.catalog.tariff import Tariff, open_tariff
from costmodel.display import Block, Grid, Shown
from costmodel.lifetimes.expiry import reach
from costmodel.replay.costing import row_costs
from costmodel.replay.traffic import (
    SHRUNK,
    WHOLE,
    Traffic,
    check_replayable,
    latest,
    shifted,
    start_times,
    traffic_by_model,
)
from costmodel.replay.whatif import traffic_notes
from costmodel.units import format_amount, format_moment, format_money, format_rough_duration, parse_count
from costmodel.usage.request import Options, split_options
from costmodel.usage.sources import Usage, load

CAUSES = ("cold_start", "expired", "prefix_changed", "model_switch", "compaction", "race", "below_minimum", "unknown")
COLD, EXPIRED, CHANGED, SWITCH, COMPACTION, RACE, SHORT, UNKNOWN = range(len(CAUSES))
HIT = -1
RACE_SECONDS = 10
"""Calls this close have been seen to miss the latest write."""
_REASONS = {"model": SWITCH, "compact": COMPACTION, "changed": CHANGED}


@dataclass(frozen=True)
class Loss:
    """`tokens` were cached before and not read. `cost` is what resending them cost above reading them."""

    requests: int
    tokens: int
    cost: float


@dataclass(frozen=True)
class Event:
    time: str
    thread: str
    model: str
    cause: str
    gap_seconds: float | None
    tokens: int
    cost: float
    provider_reason: str


@dataclass(frozen=True)
class Misses:
    """One item for each row of the table."""

    cause: Array
    tokens: Array
    cost: Array
    gap: Array


@dataclass(frozen=True, repr=False)
class Explanation(Shown):
    causes: dict[str, Loss]
    events: tuple[Event, ...]
    recorded: Bill

    def to_dict(self) -> dict[str, Any]:
        causes = {name: asdict(loss) for name, loss in self.causes.items()}
        return self.recorded.to_dict() | {"causes": causes, "events": [asdict(event) for event in self.events]}

    def verdict(self) -> str:
        extra, currency = sum(loss.cost for loss in self.causes.values()), self.recorded.currency
        if not extra or not self.recorded.cost:
            return "No miss cost anything extra."
        name, worst = max(self.causes.items(), key=lambda item: item[1].cost)
        share = f"{extra / float(self.recorded.cost):.1%} of the bill"
        largest = f"The largest cause is {name}, at {format_amount(worst.cost)}."
        return f"Misses cost {format_money(extra, currency)} extra, {share}. {largest}"

    def cause_grid(self) -> Grid:
        ranked = sorted(self.causes.items(), key=lambda item: -item[1].cost)
        rows = [
            [name, f"{loss.requests:,}", f"{loss.tokens:,}", format_amount(loss.cost)]
            for name, loss in ranked
            if loss.requests
        ]
        return Grid(["cause", "calls", "lost tokens", f"extra {self.recorded.currency}"], rows)

    def event_grid(self) -> Grid:
        rows = [
            [
                e.time,
                e.thread or NO_LABEL,
                e.cause,
                "" if e.gap_seconds is None else format_rough_duration(e.gap_seconds),
            ]
            + [f"{e.tokens:,}", format_amount(e.cost)]
            for e in self.events
        ]
        return Grid(["costliest misses", "thread", "cause", "gap", "lost tokens", "extra"], rows, labels=3)

    def blocks(self) -> list[Block]:
        events = [self.event_grid()] if self.events else []
        return [self.verdict(), self.cause_grid(), *events, *self.recorded.evidence()]


def explain(source: Any, top: int | str = 10, **options: Unpack[Options]) -> Explanation:
    """Calls, lost tokens and extra money for each cause, and the `top` costliest misses. New content is not waste."""
    reading, pricing = split_options(options)
    tariff = open_tariff(**pricing)
    return explanation_of(load(source, **reading), tariff, parse_count(top, "top"))


def explanation_of(usage: Usage, tariff: Tariff, top: int = 10) -> Explanation:
    table = usage.table
    check_replayable(table)
    traffic = traffic_by_model(table, tariff)
    misses = find_misses(table, traffic, tariff)
    causes = {
        name: Loss(
            int((own := misses.cause == code).sum()), int(misses.tokens[own].sum()), float(misses.cost[own].sum())
        )
        for code, name in enumerate(CAUSES)
    }
    costly = np.flatnonzero(misses.cost > 0)
    events = tuple(_event(table, misses, row) for row in costly[np.argsort(-misses.cost[costly], kind="stable")[:top]])
    ledger = Ledger(tariff, notes=[note for own in traffic for note in traffic_notes(table, own)]).add(table)
    ledger.notes.append(
        "A cold start or a prefix below the minimum loses nothing that was cached, so it costs nothing extra."
    )
    usage.findings.report_to(ledger)
    return Explanation(causes, events, settle(ledger))


def _event(table: Table, misses: Misses, row: int) -> Event:
    return Event(
        time=format_moment(table.number("time")[row]),
        thread=table.label("thread").at(row),
        model=table.label("model").at(row),
        cause=CAUSES[misses.cause[row]],
        gap_seconds=float(misses.gap[row]) if np.isfinite(misses.gap[row]) else None,
        tokens=int(misses.tokens[row]),
        cost=float(misses.cost[row]),
        provider_reason=table.label("miss_reason").at(row),
    )


def find_misses(table: Table, traffic: list[Traffic], tariff: Tariff) -> Misses:
    cause, gap = np.full(table.size, HIT), np.full(table.size, np.inf)
    before, held, ttl, model = (np.zeros(table.size) for _ in range(4))
    compacted = (table.number("caveats") & Caveat.COMPACTED.value) > 0
    for number, own in enumerate(traffic, 1):
        calls, rows = own.calls, own.calls.row
        cause[rows], before[rows] = _causes(own, compacted[rows])
        gap[rows], held[rows], model[rows] = calls.gap, calls.held, number
        ttl[rows] = np.where(calls.last, calls.ttl, np.roll(calls.ttl, -1))
    prompt, read = table.input_tokens(), table.number(READ)

    rows, previous, waited = _after_another_model(table, model)
    resent = (prompt[rows] >= SHRUNK * held[previous]) & (read[rows] < WHOLE * held[previous]) & (ttl[previous] > 0)
    rows, previous, waited = rows[resent], previous[resent], waited[resent]
    cause[rows] = np.where(waited <= reach(ttl[previous]), SWITCH, EXPIRED)
    before[rows], gap[rows] = held[previous], waited

    reasons = table.label("miss_reason")
    stated = reasons.lookup(next((c for word, c in _REASONS.items() if word in text), HIT) for text in reasons.values)
    cause = np.where((stated != HIT) & (cause != HIT) & (before > read), stated, cause)
    lost = np.where(cause == HIT, 0, np.maximum(before - read, 0))
    return Misses(cause, lost, _extra_cost(table, np.minimum(lost, prompt - read), tariff), gap)


def _causes(traffic: Traffic, compacted: Array) -> tuple[Array, Array]:
    """Each call's cause, and what was cached before it. The first rule that fits names the cause."""
    calls = traffic.calls
    minimum = traffic.listing.model.min_prefix or 0
    held = calls.held * (not traffic.switched_on)
    before = shifted(np.where(held >= minimum, held, 0), calls.first)
    slack = np.maximum((1 - WHOLE) * before, 2 * traffic.cache.matching.step) if traffic.automatic else 0
    short = calls.read < before - slack
    nothing = (calls.read == 0) & ((held == 0) | (before == 0) & traffic.automatic)
    level_since = latest(calls.start, calls.first | (calls.read != shifted(calls.read, calls.first)), calls.first)
    twin = calls.first & (calls.shared_gap <= RACE_SECONDS) & (held > calls.read) & (held == calls.shared_held)
    rules = [
        (nothing & (calls.prompt < minimum) & ~short, SHORT),
        (twin, RACE),
        (calls.first & (held - calls.read > (1 - WHOLE) * held) | calls.first & nothing & traffic.automatic, COLD),
        (nothing & ~short, SHORT if traffic.automatic and minimum else UNKNOWN),
        (~short, HIT),
        (
            compacted | (calls.prompt < SHRUNK * shifted(calls.prompt, calls.first)) & (held < SHRUNK * before),
            COMPACTION,
        ),
        (calls.gone >= 0.5, EXPIRED),
        ((calls.gone > 0) | (held == 0), UNKNOWN),
        ((calls.start > level_since) & (calls.start - level_since <= RACE_SECONDS) | (calls.gap == 0), RACE),
    ]
    causes = np.select([fits for fits, _ in rules], [cause for _, cause in rules], CHANGED)
    return causes, np.where(twin, calls.shared_held, before)


def _after_another_model(table: Table, model: Array) -> tuple[Array, Array, Array]:
    """Calls whose named thread last used another model: their rows, those earlier rows, and the gaps."""
    thread, start = table.label("thread"), start_times(table)
    rows = np.flatnonzero((model > 0) & thread.lookup(map(bool, thread.values)))
    rows = rows[np.lexsort((start[rows], thread.codes[rows]))]
    previous, rows = rows[:-1], rows[1:]
    switched = (thread.codes[previous] == thread.codes[rows]) & (model[previous] != model[rows])
    return rows[switched], previous[switched], (start[rows] - start[previous])[switched]


def _extra_cost(table: Table, resent: Array, tariff: Tariff) -> Array:
    """Resent tokens were paid for as writes, as far as the call wrote, and beyond that as plain input."""
    positions, cards = assign_cards(table, tariff)
    writes = [name for name in table.billables() if is_write(name)]
    written = sum((table.numbers[name] for name in writes), np.zeros(table.size))
    rewritten = np.minimum(resent, written)
    rates = {name: rates_of(cards, name)[positions] for name in (UNCACHED, READ)}
    costs = charge({UNCACHED: resent - rewritten, READ: resent}, rates)
    paid = row_costs(table, positions, cards, writes) * rewritten / np.maximum(written, 1) + costs[UNCACHED]
    return np.nan_to_num(paid - costs[READ])
