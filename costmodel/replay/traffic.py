"""Link the rows of a usage table into each model's sequences of calls."""

import itertools
from dataclasses import replace

import numpy as np

from costmodel.billing.caveats import Caveat
from costmodel.billing.rates import assign_cards
from costmodel.billing.table import Array, Labels, Table
from costmodel.catalog.buckets import READ, UNSPLIT_WRITE, is_write, write_seconds
from costmodel.catalog.catalog import Listing
from costmodel.catalog.schema import Cache
from costmodel.catalog.tariff import Tariff
from costmodel.errors import InputError
from costmodel.lifetimes.expiry import age_that_counts, chance_gone
from costmodel.lifetimes.offers import AUTO, Offer, offers
from costmodel.replay.calls import SHRUNK, WHOLE, Calls, Traffic, cold, latest, shifted
from costmodel.replay.pool import RECORDS, Pool
from costmodel.replay.sharing import shared_gaps, typical_read
from costmodel.units import DAY, plural

_GROWING = 0.8


def check_replayable(table: Table) -> None:
    if summed := int((table.summed() | (table.number("span") > 0)).sum()):
        raise InputError(
            f"The usage has {plural(summed, 'row')} of sums or whole days, which hide the gaps between calls, so "
            "lifetimes and misses cannot be replayed. They can only be repriced, at another date or as another model."
        )
    if untimed := int(np.isnan(table.number("time")).sum()):
        raise InputError(f"No time is recorded for {plural(untimed, 'row')}, so the gaps between calls are unknown.")


def start_times(table: Table) -> Array:
    started = table.number("started")
    return np.where(np.isnan(started), table.number("time"), started)


def days_of(times: Array) -> float:
    """How many days' worth of traffic some calls are. A last day that is cut short counts for its part."""
    whole, part = divmod(float(np.ptp(times)), DAY)
    seen = whole + ((times - times.min()) % DAY <= part + 1e-3)  # how often the log covers each call's time of day
    return len(times) / float((1 / np.maximum(seen, 1)).sum())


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
    columns |= {"written": written, "changed": _shown_changes(table), **_written_ttls(table)}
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
    own = {name: column[row] for name, column in columns.items()}
    start, prompt, read, written = own["start"], own["prompt"], own["read"], own["written"]
    first = np.r_[True, own["thread"][1:] != own["thread"][:-1]]
    before, sequence = shifted(prompt, first), np.cumsum(first) - 1

    wrote, did_read = np.any(pool.share(RECORDS, ("used", listing.id), (written.any(), read.any())), axis=0).tolist()
    automatic = not wrote and (sold[0].sold_as == AUTO or (did_read and cache.matching.automatic != "none"))
    unused = (np.bincount(sequence, read + written) == 0)[sequence] & (infer and not automatic)
    held = read + written
    if automatic or unused.any():
        held = np.where(automatic | unused, _inferred_prefix(prompt, read, before, sequence, first), held)
    guessed = unused & (held == 0)
    held = np.where(guessed, min(pool.share(RECORDS, ("shortest", listing.id), prompt.min())), held)

    ttl, head_ttl = _lifetimes(own, first, sold, listing.id, pool)
    shared_gap, shared_held, place = np.empty(len(row)), np.empty(len(row)), np.argsort(order)
    shared_gap[place], shared_held[place] = shared_gaps(start[place], held[place], listing.id, pool)
    held_before, unset = shifted(held, first), np.zeros(len(row))
    calls = Calls(
        row=row,
        thread=own["thread"],
        first=first,
        last=np.r_[first[1:], True],
        start=start,
        prompt=prompt,
        read=read,
        held=held,
        held_before=held_before,
        gap=np.where(first, np.inf, np.diff(start, prepend=0)),
        ttl=ttl * ~unused,
        head_ttl=head_ttl * ~unused,
        gone=unset,
        switched=unset > 0,
        shrunk=(prompt < SHRUNK * before) & (held < SHRUNK * held_before),
        labelled=own["changed"],
        shared_gap=shared_gap,
        shared_held=shared_held,
        guessed=guessed,
        static=unset,
        static_at_most=unset,
    )
    calls = replace(calls, gone=_recorded_expiry(calls, sold, automatic))
    return Traffic(listing, cache, sold, _with_static_prefix(calls, listing.id, pool), automatic, bool(unused.any()))


def _lifetimes(own: dict[str, Array], first: Array, sold: list[Offer], model: str, pool: Pool) -> tuple[Array, Array]:
    """The lifetime of the entry before each call, and of its head, which is longer where calls mix two."""
    shortest, longest = own["shortest"], own["longest"]
    uses = pool.share(RECORDS, ("lifetimes", model), [(shortest == offer.seconds).sum() for offer in sold])
    usual = sold[int(np.argmax([sum(counts) for counts in itertools.zip_longest(*uses, fillvalue=0)]))].seconds
    known = shifted(latest(shortest, shortest > 0, first), first)
    ttl = np.where(known > 0, known, usual)
    return ttl, np.maximum(ttl, max(pool.share(RECORDS, ("head", model), longest[longest > shortest].max(initial=0))))


def _written_ttls(table: Table) -> dict[str, Array]:
    shortest, longest = np.zeros(table.size), np.zeros(table.size)
    for name in (name for name in table.billables() if is_write(name) and name != UNSPLIT_WRITE):
        wrote = table.numbers[name] > 0
        shortest[wrote & (shortest == 0)] = longest[wrote] = write_seconds(name)
    return {"shortest": shortest, "longest": longest}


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
            age = age_that_counts(calls.start - shifted(written, calls.first), calls.gap, offer.read_keeps)
            gone = np.where(own & ~calls.first, chance_gone(age, offer.seconds), gone)
    return gone


def _with_static_prefix(calls: Calls, model: str, pool: Pool) -> Calls:
    shown, first = cold(calls) & (calls.read > 0), calls.first
    own = latest(calls.read, shown, first)
    typical = typical_read(calls.read[shown], model, pool)
    opening = latest(calls.held, first, first)
    likely = np.where(calls.guessed, calls.held, np.minimum(np.where(own > 0, own, typical), calls.held))
    return replace(calls, static=likely, static_at_most=np.maximum(likely, np.minimum(opening, calls.held)))


def after_another_model(
    table: Table, traffic: list[Traffic], whole: float = WHOLE
) -> tuple[Array, Array, Array, Array]:
    """Calls that resent a named thread to another model: their rows, the rows before, what those held, and the gaps."""
    model, held = np.zeros(table.size), np.zeros(table.size)
    for number, own in enumerate(traffic, 1):
        model[own.calls.row], held[own.calls.row] = number, own.calls.held
    thread, start = table.label("thread"), start_times(table)
    rows = np.flatnonzero((model > 0) & thread.lookup(map(bool, thread.values)))
    rows = rows[np.lexsort((start[rows], thread.codes[rows]))]
    previous, rows = rows[:-1], rows[1:]
    switched = (thread.codes[previous] == thread.codes[rows]) & (model[previous] != model[rows])
    rows, previous = rows[switched], previous[switched]
    resent = (table.input_tokens()[rows] >= SHRUNK * held[previous]) & (
        table.number(READ)[rows] < whole * held[previous]
    )
    rows, previous = rows[resent], previous[resent]
    return rows, previous, held[previous], start[rows] - start[previous]
