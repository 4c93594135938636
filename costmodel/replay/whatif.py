"""Rewrite a usage table as a change of policy would have left it, and add it up."""

from dataclasses import dataclass, replace

import numpy as np

from costmodel.billing.charge import OVERHEAD_INPUT
from costmodel.billing.ledger import Ledger
from costmodel.billing.rates import SELECTORS, assign_cards
from costmodel.billing.table import Array, Labels, Table
from costmodel.catalog.buckets import OUTPUT, READ, STORAGE, UNCACHED, UNSPLIT_WRITE, is_input, is_write
from costmodel.catalog.catalog import Listing
from costmodel.catalog.tariff import Tariff
from costmodel.errors import InputError
from costmodel.lifetimes.offers import AUTO, NONE, Offer, choose, offers
from costmodel.replay.calls import Traffic, warming_up
from costmodel.replay.policy import READINGS, Odds, Policy, Reading, odds_of, ping_counts, reads_under, under_rules
from costmodel.replay.pool import RECORDS, SEQUENCES, Pool
from costmodel.replay.traffic import after_another_model, check_replayable, traffic_by_model


@dataclass(frozen=True)
class Change:
    ttl: str | None = None
    pings: int = 0
    every: float | None = None
    model: str | None = None
    ratio: float = 1
    auto_ttl: float | None = None
    break_rate: float | None = None


def _tariff_for(ends: Array, change: Change, tariff: Tariff) -> Tariff:
    """A model that is newer than some of the calls is priced at the tariff's date throughout."""
    if change.model is None or tariff.reprices:
        return tariff
    tariff.catalog.require(change.model, tariff.moment)
    _, cards = assign_cards(Table(2, {"time": ends}, {"model": Labels.constant(change.model, 2)}), tariff)
    return replace(tariff, reprices=any(card.unpriced_because for card in cards))


def replayed_ledgers(change: Change, tariff: Tariff, later: Tariff, table: Table, pool: Pool) -> list[Ledger]:
    """The recorded ledger, then one for each reading. `later` prices the replay."""
    time = table.number("time")
    times = np.ravel(pool.share(RECORDS, "times", [np.fmin.reduce(time), np.fmax.reduce(time)]))
    ends = np.array([np.fmin.reduce(times), np.fmax.reduce(times)])
    later = _tariff_for(ends, change, later)
    recorded = Ledger(tariff).add(table)
    target = tariff.catalog.require(change.model, later.moment).listing if change.model else None
    notes = [f"Every call is priced as on {later.on}, keeping its own hour and weekday."] if later.reprices else []
    models = set().union(*pool.share(RECORDS, "models", {card.model for _, card in recorded.lines}))
    moves = target is not None and (models != {target.id} or change.ratio != 1)
    if moves:
        ratio = f"Each recorded token is taken as {change.ratio:g} (see token_ratio)."
        notes.append(f"Token counts differ between tokenizers. {ratio} Output length and quality are held equal.")
    if change.ratio != 1:
        tokens = [name for name in table.numbers if is_input(name) or name == OUTPUT]
        table = table.with_numbers(**{name: np.round(table.numbers[name] * change.ratio) for name in tokens})
    priced = Table(table.size, {k: v for k, v in table.numbers.items() if k != "reported_cost"}, table.labels)
    priced = _on_model(priced, change.model or "", target, tariff) if target else priced

    by_gaps = change.ttl not in (None, NONE) or change.pings or change.auto_ttl
    if moves and change.ttl is None and not by_gaps:
        try:
            check_replayable(table)
            by_gaps = True
        except InputError:
            notes.append("These rows hide their gaps, so the recorded hits are kept and only the rates change.")
    if not by_gaps:
        ledger = Ledger(later, notes=notes).add(_uncached(priced) if change.ttl == NONE else priced)
        return [recorded, ledger, ledger, ledger]
    check_replayable(table)
    traffic = traffic_by_model(table, tariff, target is not None and _caches_itself(target, later), pool)
    odds = {own.listing.id: odds_of(own, change.break_rate, pool) for own in traffic}
    traffic = _on_one_model(table, traffic, target) if target else traffic
    plans, refusals = _plans(traffic, change, tariff, later.moment if later.reprices else ends[1], target, notes)
    if not any(pool.share(SEQUENCES, "plans", bool(plans))) and (refusals or not target):
        raise InputError(
            refusals[0] if refusals else "None of the models is in the catalog, so their rules are unknown."
        )
    notes += [note for own in traffic for note in traffic_notes(table, own)]
    ledgers = [Ledger(later, notes=notes) for _ in READINGS]
    for ledger, reading in zip(ledgers, READINGS, strict=True):
        untouched = np.ones(table.size, bool)
        for own, policy in plans:
            for part in _replayed(priced, own, policy, odds[own.listing.id], reading, target, later):
                ledger.add(part)
            untouched[own.calls.row] = False
        ledger.add(priced.take(untouched))
    return [recorded, *ledgers]


def _on_one_model(table: Table, traffic: list[Traffic], target: Listing) -> list[Traffic]:
    """Misses that came of a model switch, or of the old provider's warm-up, count as expiries, which can be undone."""
    rows, _, held, waited = after_another_model(table, traffic, whole=1)
    gaps, before = np.full(table.size, np.nan), np.zeros(table.size)
    gaps[rows], before[rows] = waited, held
    changed = []
    for own in traffic:
        calls = own.calls
        switched = ~np.isnan(gaps[calls.row])
        undone = switched | (warming_up(own) & (own.listing is not target))
        linked = replace(
            calls,
            gap=np.where(switched, gaps[calls.row], calls.gap),
            held_before=np.where(switched, before[calls.row], calls.held_before),
            gone=np.where(undone, 1, calls.gone),
            switched=switched,
        )
        changed.append(replace(own, calls=linked))
    return changed


def _caches_itself(listing: Listing, tariff: Tariff) -> bool:
    return next(iter(tariff.catalog.cache_rules(listing).lifetimes), None) == AUTO


def _plans(
    traffic: list[Traffic], change: Change, tariff: Tariff, moment: float, target: Listing | None, notes: list[str]
) -> tuple[list[tuple[Traffic, Policy]], list[str]]:
    """The policy for each model, and why any model has none and so stays as recorded."""
    plans, refusals = [], []
    for own in traffic:
        listing = target or own.listing
        sold = offers(tariff.catalog.cache_rules(listing), moment, change.auto_ttl)
        keeps_head = change.ttl is None and listing.provider == own.listing.provider
        try:
            for part, offer in _offers_by_part(own, sold, change, listing):
                if offer.rule.storage:
                    raise InputError(f"ttl: a log cannot show what an explicit {listing.id} cache would hold.")
                plans.append((part, Policy(offer, change.pings, change.every, keeps_head)))
                notes += offer.notes()
        except InputError as error:
            refusals.append(str(error))
            notes.append(f"{listing.id}: it is left as recorded. {str(error).removeprefix('ttl: ')}")
    return plans, refusals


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
    if traffic.calls.guessed.any():
        notes.append(
            "Where caching was off and prompts do not keep growing, the log cannot show a prefix. The shortest prompt "
            "is assumed to be shared; --break-rate sets how much of it is not."
        )
    if (traffic.calls.ttl == 0)[~traffic.calls.guessed].any():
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
        read, held = under_rules(calls, read, offer, cache, listing.model.min_prefix)
    rows = priced.take(calls.row)
    rows = rows.with_labels(cache_mode=Labels.constant("implicit" if offer.sold_as == AUTO else "explicit", rows.size))
    unreported = same_cache and traffic.writes_unreported(offer)
    written = np.zeros(rows.size) if offer.write_bucket == UNCACHED or unreported else np.maximum(held - read, 0)
    numbers = {name: column for name, column in rows.numbers.items() if not is_input(name)}
    plain = calls.prompt - read - written
    for name in (name for name in rows.billables() if policy.keeps_head and is_write(name) and name != UNSPLIT_WRITE):
        if name != offer.write_bucket:
            numbers[name] = np.minimum(rows.numbers[name], written)
            written = written - numbers[name]
    numbers |= {offer.write_bucket: written} | {READ: read, UNCACHED: plain}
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
