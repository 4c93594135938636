"""Advice on a log, overall and for each segment."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np

from costmodel.billing.bill import NO_LABEL, Bill, settle
from costmodel.billing.ledger import Ledger
from costmodel.billing.table import group_rows
from costmodel.catalog.buckets import WRITE_PREFIX, is_write
from costmodel.catalog.tariff import Tariff, open_tariff
from costmodel.display import Block, Grid, Result
from costmodel.errors import InputError
from costmodel.replay.ranking import WORTHWHILE, Choice, Ranking, Scores
from costmodel.replay.traffic import check_replayable
from costmodel.units import format_amount, format_money, parse_number, plural
from costmodel.usage.bills import Keys, check_keys, keys_of
from costmodel.usage.inputs import Source
from costmodel.usage.request import Options, split_options
from costmodel.usage.sources import Usage, load

_SAVINGS = ("saves", "expect to save", "a month")


@dataclass(frozen=True, repr=False)
class Advice(Result):
    overall: Ranking
    segments: tuple[Ranking, ...]
    recorded: Bill

    @property
    def options(self) -> tuple[Choice, ...]:
        return self.overall.options

    @property
    def segment_savings(self) -> float:
        return sum(segment.advised.expected_savings for segment in self.segments if segment.decision == "switch")

    @property
    def savings(self) -> float:
        """What following the advice saves over the log: overall or by segment, whichever is more."""
        return max(self.segment_savings, self.overall.advised.expected_savings * (self.overall.decision == "switch"))

    def to_dict(self) -> dict[str, Any]:
        bill = self.recorded.to_dict()
        more = {"verdict": self.verdict(), "segments": [segment.to_dict() for segment in self.segments]}
        return bill | self.overall.to_dict() | more | {"recorded": bill}

    def _action(self) -> str:
        best = self.overall.advised
        writes = {name: tokens for name, tokens in self.recorded.tokens.items() if is_write(name)}
        stays = best.keep_alive and writes.get(f"{WRITE_PREFIX}{best.ttl}", 0) > 0.9 * sum(writes.values())
        pings = f" with up to {plural(best.keep_alive, 'keep-alive ping')}" if best.keep_alive else ""
        return (
            f"Stay on {best.ttl} and add keep-alive pings"
            if stays
            else f"Switch to {best.policy.partition(' + ')[0]}{pings}"
        )

    def headline(self) -> str:
        """One action and one figure."""
        saving, cost = (
            format_money(n, self.recorded.currency)
            for n in (self.overall.advised.expected_savings, self.overall.recorded_cost)
        )
        switches = self.overall.decision == "switch"
        return f"{self._action()}: it saves {saving}." if switches else f"Keep what you have: it costs {cost}."

    def verdict(self) -> str:
        best, currency = self.overall.advised, self.recorded.currency
        rate = "" if best.monthly_savings is None else f", about {format_money(best.monthly_savings, currency)} a month"
        share = best.expected_savings / (self.overall.recorded_cost or 1)
        saving = f"{format_money(best.expected_savings, currency)} ({share:.1%}){rate}"
        text = {
            "keep": "Keep what you have: no single policy is cheaper.",
            "too close to call": f"Too close to call: {best.policy} might save {saving}, which is within the doubt.",
            "switch": f"{self._action()}: it saves {saving}. {best.setting}",
        }[self.overall.decision].strip()
        plain = [f"{o.policy} costs {format_amount(o.cost)}" for o in self.options if o.ttl and not o.keep_alive]
        text += f" Without pings, {', '.join(plain)}, against {format_amount(self.overall.recorded_cost)} now."
        if self.overall.decision == "switch" and best.range[1] > self.overall.recorded_cost:
            text += " Its range straddles the recorded cost: it loses if most expired prompts had changed too."
        if hopeful := self.overall.hopeful:
            low = format_money(hopeful.range[0], currency)
            text += f" If threads share more than the log shows, {hopeful.policy} could cost as little as {low}."
        if self.segment_savings > WORTHWHILE * self.overall.recorded_cost + best.expected_savings * (
            self.overall.decision == "switch"
        ):
            text += f" Setting each segment separately saves {format_money(self.segment_savings, currency)}."
        return text

    def option_grid(self) -> Grid:
        rows = [
            [o.policy, format_amount(o.cost), " to ".join(map(format_amount, o.range)), *_savings_cells(o)]
            for o in self.options
        ]
        rows.append(["floor: perfect foresight", format_amount(self.overall.floor), "", "", "", ""])
        return Grid(["policy", f"cost ({self.recorded.currency})", "range", *_SAVINGS], rows)

    def segment_grid(self) -> Grid:
        by = list(self.segments[0].keys)
        rows = [
            [
                *(value or NO_LABEL for value in s.keys.values()),
                s.decision,
                "" if s.decision == "keep" else s.advised.policy,
            ]
            + [format_amount(s.recorded_cost), *_savings_cells(s.advised)]
            for s in self.segments
        ]
        return Grid([*by, "advice", "policy", "recorded", *_SAVINGS], rows, labels=len(by) + 2)

    def records(self) -> Iterator[dict[str, object]]:
        for o in self.options:
            figures = {
                name: getattr(o, name) for name in ("savings", "expected_savings", "monthly_savings", "keep_alive")
            }
            yield {"policy": o.policy, "cost": o.cost, "low": o.range[0], "high": o.range[1], **figures}

    def blocks(self) -> list[Block]:
        segments = [self.segment_grid()] if len(self.segments) > 1 else []
        return [self.verdict(), self.option_grid(), *segments, *self.recorded.evidence()]


def _savings_cells(choice: Choice) -> list[str]:
    amounts = (choice.savings, choice.expected_savings, choice.monthly_savings)
    return ["" if amount is None else format_amount(amount) for amount in amounts]


def advise(
    source: Source, by: Keys | None = None, break_rate: float | str | None = None, **options: Unpack[Options]
) -> Advice:
    """Rank no cache, each lifetime and keep-alive. Segments are by model and agent unless `by` names tags."""
    reading, pricing = split_options(options)
    breaks = None if break_rate is None else parse_number(break_rate, "break_rate", high=1)
    tariff = open_tariff(**pricing)
    return advice_on(load(source, keys_of(by or ()), **reading), tariff, by, breaks)


def advice_on(usage: Usage, tariff: Tariff, by: Keys | None = None, breaks: float | None = None) -> Advice:
    table = usage.table
    check_replayable(table)
    if not table.input_tokens().any():
        raise InputError("The usage has no input tokens, so there is nothing to cache.")
    keys = keys_of(by) if by is not None else ("model", *(["agent"] if "agent" in table.labels else []))
    check_keys(keys, set(table.labels), usage.findings)
    ledger = Ledger(tariff)
    columns = [ledger.key_column(name, table) for name in keys]
    segment, leaders = group_rows(np.zeros(table.size, bool), *(column.codes for column in columns))
    scores = Scores.of(table, tariff, segment, len(leaders), breaks)

    ledger.add(table)
    usage.findings.report_to(ledger)
    ledger.notes += scores.notes(table)
    named = [{name: column.at(row) for name, column in zip(keys, columns, strict=True)} for row in leaders]
    segments = sorted((scores.ranking(name, [i]) for i, name in enumerate(named)), key=lambda r: -r.recorded_cost)
    return Advice(scores.ranking({}, slice(None)), tuple(s for s in segments if s.recorded_cost), settle(ledger))
