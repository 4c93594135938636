"""Price the same traffic under another lifetime, keep-alive, date, model or provider."""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, Unpack

import numpy as np

from costmodel.billing.bill import Bill, settle
from costmodel.billing.charge import OVERHEAD_INPUT
from costmodel.billing.ledger import Ledger
from costmodel.billing.rates import SELECTORS, assign_cards
from costmodel.billing.table import Labels, Table
from costmodel.catalog.buckets import OUTPUT, READ, STORAGE, UNCACHED, UNSPLIT_WRITE, is_input, is_write
from costmodel.catalog.catalog import Listing
from costmodel.catalog.tariff import Tariff, open_tariff
from costmodel.display import Block, Grid
from costmodel.errors import InputError
from costmodel.lifetimes.offers import AUTO, NONE, Offer, choose, offers
from costmodel.replay.policy import READINGS, Odds, Policy, Reading, odds_of, ping_counts, reads_under, under_rules
from costmodel.replay.traffic import Traffic, check_replayable, traffic_by_model
from costmodel.units import format_amount, format_money, parse_count, parse_duration, parse_number
from costmodel.usage.request import Options, split_options
from costmodel.usage.sources import load


@dataclass(frozen=True, repr=False, kw_only=True)
class Replay(Bill):
    """An estimated bill. The ends of `range` are the best and worst readings of what the log cannot show."""

    recorded: Bill
    range: tuple[Decimal | None, Decimal | None]

    @property
    def straddles(self) -> bool:
        (low, high), recorded = self.range, self.recorded.cost
        return low is not None and high is not None and recorded is not None and low < recorded < high

    def to_dict(self) -> dict[str, Any]:
        more = {"recorded": self.recorded.to_dict(), "range": list(self.range), "straddles": self.straddles}
        return super().to_dict() | more

    def verdict(self) -> str:
        (low, high), recorded = self.range, self.recorded.cost
        if self.cost is None or low is None or high is None or not recorded:
            return super().verdict()
        spread = f" ({format_amount(low)} to {format_amount(high)})" if low != high else ""
        text = f"This would cost {format_money(self.cost, self.currency)}{spread}, against the recorded "
        text += f"{format_amount(recorded)}: {self.cost / recorded - 1:+.1%}."
        text += " The range straddles the recorded cost, so the log alone does not settle it." if self.straddles else ""
        return text + (
            " Some usage is not priced, so the two may not be comparable."
            if self.unpriced or self.recorded.unpriced
            else ""
        )

    def blocks(self) -> list[Block]:
        rows = [
            [name, *(f"{bill.tokens.get(name, 0):,.0f}" for bill in (self.recorded, self))]
            + [format_amount(bill.costs.get(name, 0)) for bill in (self.recorded, self)]
            for name in {**self.recorded.tokens, **self.tokens}
        ]
        header = [
            "bucket",
            "recorded tokens",
            "replayed tokens",
            f"recorded {self.currency}",
            f"replayed {self.currency}",
        ]
        return [self.verdict(), Grid(header, rows), *self.evidence()]


@dataclass(frozen=True)
class Change:
    ttl: str | None = None
    pings: int = 0
    every: float | None = None
    model: str | None = None
    ratio: float = 1
    auto_ttl: float | None = None
    break_rate: float | None = None


def replay_usage(
    source: Any,
    ttl: str | None = None,
    keep_alive: int | str | None = None,
    model: str | None = None,
    ping_every: str | float | None = None,
    token_ratio: float | str | None = None,
    auto_ttl: str | float | None = None,
    break_rate: float | str | None = None,
    **options: Unpack[Options],
) -> Replay:
    """The recorded traffic under another policy. With no change it returns the recorded bill.

    `ttl` is a lifetime or "none". `on` reprices every call at that date. `token_ratio` is the new model's
    tokens for each recorded one. `break_rate` is the share of expired prefixes assumed to have changed too.
    """
    change = Change(
        ttl=None if ttl is None else str(ttl).strip().lower(),
        pings=parse_count(keep_alive or 0, "keep_alive", high=10**4),
        every=None if ping_every is None else parse_duration(ping_every, "ping_every"),
        model=model,
        ratio=1 if token_ratio is None else parse_number(token_ratio, "token_ratio", 0.1, 10),
        auto_ttl=None if auto_ttl is None else parse_duration(auto_ttl, "auto_ttl"),
        break_rate=None if break_rate is None else parse_number(break_rate, "break_rate", high=1),
    )
    if change.ttl == NONE and change.pings:
        raise InputError("keep_alive cannot help when nothing is cached.")
    reading, pricing = split_options(options)
    tariff = open_tariff(**pricing)
    later = replace(tariff, reprices=pricing.get("on") is not None)
    if hasattr(source, "to_delayed"):
        from costmodel.replay.cluster import replayed_partitions

        recorded, likely, best, worst = replayed_partitions(source, change, tariff, later, reading)
    else:
        usage = load(source, **reading)
        later = tariff_for(usage.table.number("time"), change, later)
        recorded, likely, best, worst = replayed_ledgers(usage.table, change, tariff, later)
        for ledger in (recorded, likely):
            usage.findings.report_to(ledger)
    bill = settle(likely)
    ends = [cost for cost in (bill.cost, settle(best).cost, settle(worst).cost) if cost is not None]
    return Replay(**vars(bill), recorded=settle(recorded), range=(min(ends, default=None), max(ends, default=None)))


def tariff_for(times: Any, change: Change, tariff: Tariff) -> Tariff:
    """A model that is newer than some of the calls is priced at the tariff's date throughout."""
    if change.model is None or tariff.reprices:
        return tariff
    tariff.catalog.require(change.model, tariff.moment)
    ends = np.array([np.fmin.reduce(times), np.fmax.reduce(times)])
    _, cards = assign_cards(Table(2, {"time": ends}, {"model": Labels.constant(change.model, 2)}), tariff)
    return replace(tariff, reprices=any(card.unpriced_because for card in cards))


def replayed_ledgers(
    table: Table, change: Change, tariff: Tariff, later: Tariff, odds: dict[str, Odds] | None = None
) -> list[Ledger]:
    """The recorded ledger, then one for each reading."""
    recorded = Ledger(tariff).add(table)
    target = tariff.catalog.require(change.model, later.moment).listing if change.model else None
    notes = [f"Every call is priced as on {later.on}, keeping its own hour and weekday."] if later.reprices else []
    if target and {card.model for _, card in recorded.lines} != {target.id}:
        ratio = f"Each recorded token is taken as {change.ratio:g} (see token_ratio)."
        notes.append(f"Token counts differ between tokenizers. {ratio} Output length and quality are held equal.")
    if change.ratio != 1:
        tokens = [name for name in table.numbers if is_input(name) or name == OUTPUT]
        table = table.with_numbers(**{name: np.round(table.numbers[name] * change.ratio) for name in tokens})
    priced = Table(table.size, {k: v for k, v in table.numbers.items() if k != "reported_cost"}, table.labels)
    priced = _on_model(priced, change.model or "", target, tariff) if target else priced

    by_gaps = change.ttl not in (None, NONE) or change.pings or change.auto_ttl
    if target and change.ttl is None and not by_gaps:
        try:
            check_replayable(table)
            by_gaps = True
        except InputError:
            notes.append("These rows hide their gaps, so the recorded hits are kept and only the rates change.")
    if not by_gaps:
        ledger = Ledger(later, notes=notes).add(_uncached(priced) if change.ttl == NONE else priced)
        return [recorded, ledger, ledger, ledger]
    check_replayable(table)
    plans = _plans(table, change, tariff, later, target, notes)
    ledgers = [Ledger(later, notes=notes) for _ in READINGS]
    for ledger, reading in zip(ledgers, READINGS, strict=True):
        untouched = np.ones(table.size, bool)
        for traffic, policy in plans:
            chances = (odds or {}).get(traffic.listing.id) or odds_of(traffic.calls, change.break_rate)
            for part in _replayed(priced, traffic, policy, chances, reading, target, later):
                ledger.add(part)
            untouched[traffic.calls.row] = False
        ledger.add(priced.take(untouched))
    return [recorded, *ledgers]


def _plans(
    table: Table, change: Change, tariff: Tariff, later: Tariff, target: Listing | None, notes: list[str]
) -> list[tuple[Traffic, Policy]]:
    """The policy for each model. One that does not sell the lifetime stays as recorded."""
    plans, refusals, catalog = [], [], tariff.catalog
    last = later.moment if later.reprices else float(table.number("time").max())
    caches_itself = bool(target) and any(o.sold_as == AUTO for o in offers(catalog.cache_rules(target), last)[:1])  # type: ignore[arg-type]
    for traffic in traffic_by_model(table, tariff, always_cached=caches_itself):
        listing = target or traffic.listing
        sold = offers(catalog.cache_rules(listing), last, change.auto_ttl)
        try:
            for own, offer in _offers_by_part(traffic, sold, change, listing):
                if offer.rule.storage:
                    raise InputError(
                        f"ttl: a log cannot show what an explicit {listing.id} cache would hold; use breakeven."
                    )
                plans.append((own, Policy(offer, change.pings, change.every)))
                notes += [*offer.notes(), *traffic_notes(table, own)]
        except InputError as error:
            refusals.append(error)
            notes.append(f"{listing.id}: it is left as recorded. {str(error).removeprefix('ttl: ')}")
    if not plans and (refusals or not target):
        raise (
            refusals[0] if refusals else InputError("None of the models is in the catalog, so their rules are unknown.")
        )
    return plans


def _offers_by_part(
    traffic: Traffic, sold: list[Offer], change: Change, listing: Listing
) -> list[tuple[Traffic, Offer]]:
    """Without a TTL, each call keeps the lifetime that it had, where that is sold."""
    if change.ttl is not None or traffic.automatic or not sold or sold[0].sold_as == AUTO:
        return [(traffic, choose(sold, change.ttl, listing.id))]
    calls = traffic.calls
    own = np.where(calls.last, calls.ttl, np.roll(calls.ttl, -1))
    thread = np.cumsum(calls.first) - 1
    parts = [np.bincount(thread, own == offer.seconds) for offer in sold]
    picks = np.argmax(parts, axis=0)[thread]
    return [
        (replace(traffic, calls=calls.take(picks == i)), offer) for i, offer in enumerate(sold) if (picks == i).any()
    ]


def traffic_notes(table: Table, traffic: Traffic) -> list[str]:
    notes = []
    if not table.label("thread").at(traffic.calls.row[0]) and traffic.calls.last.sum() == 1:
        notes.append("The log names no threads, so each model's calls count as one. Name a column with --thread.")
    if traffic.switched_on:
        notes.append("Where caching was off, a thread whose prompts keep growing is assumed to resend each one whole.")
    return notes


def _replayed(
    priced: Table,
    traffic: Traffic,
    policy: Policy,
    odds: Odds,
    reading: Reading,
    target: Listing | None,
    tariff: Tariff,
) -> list[Table]:
    """The calls with their new counts, then the pings."""
    calls, offer, listing = traffic.calls, policy.offer, target or traffic.listing
    same_cache = listing is traffic.listing
    read, held = reads_under(calls, policy, odds, reading, same_cache), calls.held
    if not same_cache or traffic.switched_on:
        cache = tariff.catalog.cache_rules(listing)
        read, held = under_rules(calls, read, offer, cache, listing.model.min_prefix or 0)
    rows = priced.take(calls.row)
    rows = rows.with_labels(cache_mode=Labels.constant("implicit" if offer.sold_as == AUTO else "explicit", rows.size))
    unreported = same_cache and traffic.writes_unreported(offer)
    written = np.zeros(rows.size) if offer.write_bucket == UNCACHED or unreported else np.maximum(held - read, 0)
    numbers = {name: column for name, column in rows.numbers.items() if not is_input(name)}
    numbers |= {offer.write_bucket: written} | {READ: read, UNCACHED: calls.prompt - read - written}
    tables = [Table(rows.size, numbers, rows.labels)]
    if policy.pings:
        before, after = ping_counts(calls, policy)
        tokens = held * (np.where(calls.last, after, np.roll(before, -1)))
        pings = {
            "time": rows.number("time"),
            "requests": 0 * tokens,
            "prompt": held,
            READ: tokens,
            OVERHEAD_INPUT: tokens,
        }
        tables.append(Table(rows.size, pings, rows.labels).take(tokens > 0))
    return tables


def _uncached(table: Table) -> Table:
    numbers = {name: column for name, column in table.numbers.items() if not is_input(name) and name != STORAGE}
    return Table(table.size, numbers | {UNCACHED: table.input_tokens()}, table.labels)


def _on_model(table: Table, name: str, target: Listing, tariff: Tariff) -> Table:
    """Move rows to another model. Another provider shares no selector but batch, nor any lifetime."""
    positions, cards = assign_cards(table, tariff)
    moved = np.array([card.provider != target.provider for card in cards])[positions]
    labels = table.labels | {"model": Labels.constant(name, table.size)}
    for selector in (table.labels.keys() & SELECTORS) - {"batch"}:
        column = table.labels[selector]
        dropped = moved & ~column.lookup(value.lower() == "batch" for value in column.values)
        labels[selector] = Labels(np.where(dropped, len(column.values), column.codes), [*column.values, ""])
    writes = {name: column for name, column in table.numbers.items() if is_write(name) and name != UNSPLIT_WRITE}
    unsplit = table.number(UNSPLIT_WRITE) + moved * sum(writes.values())
    numbers = table.numbers | {name: column * ~moved for name, column in writes.items()} | {UNSPLIT_WRITE: unsplit}
    return Table(table.size, numbers, labels)
