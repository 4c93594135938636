"""Why calls missed the cache, and what each cause cost."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any, Unpack

import numpy as np

from costmodel.billing.bill import NO_LABEL, Bill, settle
from costmodel.billing.ledger import Ledger
from costmodel.billing.table import Table
from costmodel.catalog.tariff import Tariff, open_tariff
from costmodel.display import Block, Grid, Result
from costmodel.replay.misses import CAUSES, Misses, find_misses
from costmodel.replay.traffic import check_replayable, traffic_by_model
from costmodel.replay.whatif import traffic_notes
from costmodel.units import format_amount, format_moment, format_money, format_rough_duration, parse_count
from costmodel.usage.inputs import Source
from costmodel.usage.request import Options, split_options
from costmodel.usage.sources import Usage, load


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


@dataclass(frozen=True, repr=False)
class Explanation(Result):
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

    def records(self) -> Iterator[dict[str, object]]:
        return ({"cause": name, **asdict(loss)} for name, loss in self.causes.items())

    def blocks(self) -> list[Block]:
        events = [self.event_grid()] if self.events else []
        return [self.verdict(), self.cause_grid(), *events, *self.recorded.evidence()]


def explain(source: Source, top: int | str = 10, **options: Unpack[Options]) -> Explanation:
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
    listed = table.take(rows := costly[np.argsort(-misses.cost[costly], kind="stable")[:top]])
    events = tuple(_event(listed, at, misses, row) for at, row in enumerate(rows))
    ledger = Ledger(tariff, notes=[note for own in traffic for note in traffic_notes(table, own)]).add(table)
    ledger.notes.append(
        "A cold start or a prefix below the minimum loses nothing that was cached, so it costs nothing extra."
    )
    usage.findings.report_to(ledger)
    return Explanation(causes, events, settle(ledger))


def _event(listed: Table, at: int, misses: Misses, row: int) -> Event:
    return Event(
        time=format_moment(listed.number("time")[at]),
        thread=listed.label("thread").at(at),
        model=listed.label("model").at(at),
        cause=CAUSES[misses.cause[row]],
        gap_seconds=float(misses.gap[row]) if np.isfinite(misses.gap[row]) else None,
        tokens=int(misses.tokens[row]),
        cost=float(misses.cost[row]),
        provider_reason=listed.label("miss_reason").at(at),
    )
