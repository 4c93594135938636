"""Recorded calls as sequences: for each call, what its thread had cached before it, and how long ago."""

import itertools
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from costmodel.billing.caveats import Caveat
from costmodel.billing.rates import assign_cards
from costmodel.billing.table import Array, Labels, Table, group_rows
from costmodel.catalog.buckets import READ, UNSPLIT_WRITE, is_write, write_seconds
from costmodel.catalog.catalog import Listing
from costmodel.catalog.schema import Cache
from costmodel.catalog.tariff import Tariff
from costmodel.errors import InputError
from costmodel.lifetimes.expiry import ages_since_write, chance_gone
from costmodel.lifetimes.offers import AUTO, Offer, offers
from costmodel.replay.pool import RECORDS, Pool
from costmodel.replay.sharing import shared_gaps, typical_read
from costmodel.units import plural

WHOLE = 0.9
"""A call that reads this share of what it could have is a hit."""
SHRUNK = 0.7
"""A prompt that falls below this share of the one before has been compacted."""
_GROWING = 0.8


@dataclass(frozen=True)
class Calls:
    """Arrays with one item a call, in thread order. Token counts are floats."""

    row: Array
    thread: Array
    start: Array
    prompt: Array
    read: Array
    held: Array
    """The tokens of this call that a later one can read."""
    held_before: Array
    gap: Array
    """Since the thread's last call on this model. Endless for its first."""
    last: Array
    ttl: Array
    """The lifetime that the entry before it had."""
    gone: Array
    """The chance that this entry had expired."""
    changed: Array
    """The log shows a compaction or a changed prefix, which no lifetime would have survived."""
    shared_gap: Array
    """Since any thread's last call on this model."""
    shared_held: Array
    static: Array
    """The likely size of the prefix that threads share, and then the most that it can be."""
    static_at_most: Array

    def take(self, rows: Array) -> "Calls":
        return Calls(*(getattr(self, field.name)[rows] for field in fields(self)))

    @property
    def first(self) -> Array:
        return np.isinf(self.gap)

    @property
    def reusable(self) -> Array:
        return np.minimum(self.held_before, self.held)

    @property
    def hit(self) -> Array:
        return (self.read >= WHOLE * self.reusable) & (self.read > 0) & ~self.first


@dataclass(frozen=True)
class Traffic:
    """The calls on one model."""

    listing: Listing
    cache: Cache
    sold: list[Offer]
    calls: Calls
    automatic: bool
    """Whether the log shows reads alone, so that what was stored has to be inferred."""
    switched_on: bool
    """Whether caching was off, so that even the prefix has to be inferred."""

    def writes_unreported(self, offer: Offer) -> bool:
        """A log that shows no writes under this very lifetime is not charged for them in a replay either."""
        return self.automatic and offer.sold_as == self.sold[0].sold_as


def check_replayable(table: Table) -> None:
    if summed := int((table.summed() | (table.number("span") > 0)).sum()):
        raise InputError(
            f"The usage has {plural(summed, 'row')} of sums or whole days, which hide the gaps between calls, so "
            "lifetimes and misses cannot be replayed. They can be repriced: use replay with --on or --model alone."
        )
    if untimed := int(np.isnan(table.number("time")).sum()):
        raise InputError(f"No time is recorded for {plural(untimed, 'row')}, so the gaps between calls are unknown.")


def start_times(table: Table) -> Array:
    started = table.number("started")
    return np.where(np.isnan(started), table.number("time"), started)


def traffic_by_model(
    table: Table, tariff: Tariff, always_cached: bool = False, pool: Pool | None = None
) -> list[Traffic]:
    """Models that the catalog lacks are left out. `always_cached` infers a prefix for threads that had none."""
    positions, cards = assign_cards(table, tariff)
    names = [card.model for card in cards]
    models = Labels(positions, names).renamed(names)
    start, thread = start_times(table), table.label("thread").codes
    by_time = np.argsort(start, kind="stable")
    by_time = by_time[table.number("requests")[by_time] > 0]
    written = sum((table.numbers[name] for name in table.numbers if is_write(name)), np.zeros(table.size))
    columns = {"start": start, "thread": thread, "prompt": table.input_tokens(), "read": table.number(READ)}
    columns |= {"written": written, "ttl": _written_ttl(table), "changed": _shown_changes(table)}
    pool = pool or Pool()
    unused = not any(pool.share(RECORDS, "cached", written.any() or columns["read"].any()))
    found = []
    for code, name in enumerate(models.values):
        listing = tariff.catalog.listings.get(name)
        rows = by_time[models.codes[by_time] == code]
        if listing and rows.size:
            cache = tariff.catalog.cache_rules(listing)
            if sold := offers(cache, max(pool.share(RECORDS, ("last", name), start[rows[-1]]))):
                found.append(_traffic(listing, cache, sold, rows, columns, always_cached or unused, pool))
    return found


def _traffic(
    listing: Listing,
    cache: Cache,
    sold: list[Offer],
    by_time: Array,
    columns: dict[str, Array],
    infer: bool,
    pool: Pool,
) -> Traffic:
    order = np.argsort(columns["thread"][by_time], kind="stable")
    row = by_time[order]
    start, thread, prompt, read, written = (
        columns[name][row] for name in ("start", "thread", "prompt", "read", "written")
    )
    first = np.r_[True, thread[1:] != thread[:-1]]
    gap = np.where(first, np.inf, np.diff(start, prepend=0))
    before = shifted(prompt, first)

    wrote, did_read = np.any(pool.share(RECORDS, ("used", listing.id), (written.any(), read.any())), axis=0).tolist()
    automatic = not wrote and (sold[0].sold_as == AUTO or (did_read and cache.matching.automatic != "none"))
    sequence = np.cumsum(first) - 1
    unused = (np.bincount(sequence, read + written) == 0)[sequence] & (infer and not automatic)
    held = read + written
    if automatic or unused.any():
        held = np.where(automatic | unused, _inferred_prefix(prompt, read, before, sequence, first), held)

    own_ttl = columns["ttl"][row]
    ttl = shifted(latest(own_ttl, own_ttl > 0, first), first)
    uses = pool.share(RECORDS, ("lifetimes", listing.id), [(own_ttl == offer.seconds).sum() for offer in sold])
    usual = sold[int(np.argmax([sum(own) for own in itertools.zip_longest(*uses, fillvalue=0)]))].seconds
    ttl = np.where(unused, 0, np.where(ttl > 0, ttl, usual))
    changed = columns["changed"][row] | (prompt < SHRUNK * before)
    shared_gap, shared_held = np.empty(len(row)), np.empty(len(row))
    place = np.empty(len(row), int)
    place[order] = np.arange(len(row))
    shared_gap[place], shared_held[place] = shared_gaps(start[place], held[place], listing.id, pool)
    blank = np.zeros(len(row))
    calls = Calls(
        row, thread, start, prompt, read, held, shifted(held, first), gap, np.r_[first[1:], True], ttl,
        blank, changed, shared_gap, shared_held, blank, blank,
    )  # fmt: skip
    calls = replace(calls, gone=_recorded_expiry(calls, sold, automatic))
    return Traffic(listing, cache, sold, _with_static_prefix(calls, listing.id, pool), automatic, bool(unused.any()))


def shifted(values: Array, first: Array) -> Array:
    """Each call's predecessor's value, and zero for the first of a thread."""
    return np.where(first, 0, np.roll(values, 1))


def latest(values: Array, known: Array, first: Array) -> Array:
    """The thread's most recent known value, up to and including each call, or zero."""
    index = np.maximum.accumulate(np.where(known | first, np.arange(len(values)), 0))
    return np.where(known[index], values[index], 0)


def _written_ttl(table: Table) -> Array:
    """A thread lives as long as its last tokens do, so of two lifetimes in one call the shorter counts."""
    seconds = np.zeros(table.size)
    for name in reversed([name for name in table.billables() if is_write(name) and name != UNSPLIT_WRITE]):
        seconds[table.numbers[name] > 0] = write_seconds(name)
    return seconds


def _shown_changes(table: Table) -> Array:
    reasons = table.label("miss_reason")
    labelled = reasons.lookup("changed" in reason or "compact" in reason for reason in reasons.values)
    return labelled | ((table.number("caveats") & Caveat.COMPACTED.value) > 0)


def _inferred_prefix(prompt: Array, read: Array, before: Array, sequence: Array, first: Array) -> Array:
    """A thread whose prompts keep growing resends all of each. Any other is known to share only what it read."""
    steps, grew = np.bincount(sequence, ~first), np.bincount(sequence, (prompt > before) & ~first)
    growing = ((grew >= _GROWING * steps) & (steps > 0))[sequence]
    last = np.r_[first[1:], True]
    next_read = latest(read[::-1], read[::-1] > 0, last[::-1])[::-1]
    shared = np.where(next_read > 0, next_read, latest(read, read > 0, first))
    return np.where(growing, prompt, np.minimum(shared, prompt))


def _recorded_expiry(calls: Calls, sold: list[Offer], automatic: bool) -> Array:
    gone = chance_gone(calls.gap, calls.ttl)
    for offer in sold:
        own = calls.ttl == offer.seconds
        if automatic and offer.rule.fades:
            gone = np.where(own, chance_gone(calls.gap, offer.seconds, offer.rule.fades), gone)
        elif not offer.rule.renews and not automatic and own.any():
            written = latest(calls.start, ~calls.hit, calls.first)
            gone = np.where(
                own & ~calls.first, chance_gone(calls.start - shifted(written, calls.first), offer.seconds), gone
            )
    return gone


def cold(calls: Calls) -> Array:
    """Calls that found nothing of their own thread, so that whatever they read was shared."""
    return calls.first | ((calls.gone == 1) & ~calls.hit)


def _with_static_prefix(calls: Calls, model: str, pool: Pool) -> Calls:
    shown, first = cold(calls) & (calls.read > 0), calls.first
    own = latest(calls.read, shown, first)
    typical = typical_read(calls.read[shown], model, pool)
    opening = latest(calls.held, first, first)
    likely = np.minimum(np.where(own > 0, own, typical), calls.held)
    return replace(calls, static=likely, static_at_most=np.maximum(likely, np.minimum(opening, calls.held)))


def ages(calls: Calls, ttl: float) -> Array:
    """Each entry's age under a lifetime that runs from the write."""
    broke = calls.first | calls.changed | ((calls.gone == 0) & ~calls.hit)
    return np.where(broke, calls.gap, ages_since_write(calls.gap, broke, ttl))


def condensed(calls: Calls, quiet_gap: float, *keys: Any) -> tuple[Calls, Array]:
    """Sum the calls that follow a short gap, which every renewing policy treats alike, within each of `keys`.

    Also returns which of the original calls stands for each new one.
    """
    quiet = (calls.gap <= quiet_gap) & ~calls.last & (calls.gone == 0)
    quiet_rows = np.flatnonzero(quiet)
    groups, leaders = group_rows(calls.thread[quiet], *(key[quiet] for key in keys))
    picked = np.r_[quiet_rows[leaders], np.flatnonzero(~quiet)]
    result = calls.take(picked)
    for name in ("prompt", "read", "held"):
        getattr(result, name)[: len(leaders)] = np.bincount(groups, getattr(calls, name)[quiet], len(leaders))
    result.gap[: len(leaders)] = result.shared_gap[: len(leaders)] = 0
    return result, picked
