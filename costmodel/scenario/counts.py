"""Expected tokens in each bucket, in closed form, for scalars or arrays.

Request i, counted from 0, has a prompt of prefix + i growth + tail. Every quantity is linear in i, so a
run of requests is summed without visiting them, and the cost does not grow with the number of reads.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np

from costmodel.billing.charge import OVERHEAD_INPUT, OVERHEAD_OUTPUT
from costmodel.catalog.buckets import OUTPUT, READ, STORAGE, UNCACHED
from costmodel.catalog.cards import Card
from costmodel.errors import InputError
from costmodel.lifetimes.expiry import reach
from costmodel.lifetimes.offers import Offer
from costmodel.lifetimes.readable import least_cached, mean_unread
from costmodel.lifetimes.renewal import Tally, from_the_write, steady
from costmodel.scenario.inputs import Scenario
from costmodel.scenario.terms import Band, Terms
from costmodel.units import HOUR

Amounts = dict[str, Any]
_NO_GAP = 1e-12


def expected_counts(s: Scenario, terms: Terms, hit: Any = None) -> Iterator[tuple[Card, Amounts]]:
    """Amounts for each rate card. `hit` forces the chance that a later request finds the prefix."""
    for band, amounts in _by_band(s, terms, hit):
        yield band.card, amounts if band.share == 1 else {name: n * band.share for name, n in amounts.items()}


def _by_band(s: Scenario, terms: Terms, hit: Any) -> Iterator[tuple[Band, Amounts]]:
    offer, end = terms.offer, s.reads + 1.0
    _check(s, offer)
    # A breakpoint after the tail caches text that never repeats.
    stored = s.prefix + s.tail * 1.0 if s.after_tail else s.prefix * 1.0
    writes_tail = offer and offer.writes_tail and not (s.after_tail or s.simple)
    growth: Any = 0 if offer and offer.rule.storage else s.growth
    minimum = least_cached(None if s.simple else terms.min_prefix)
    first_write = np.minimum(_first_over(stored, growth, minimum - 1), end) if offer else end
    first_read = np.minimum(np.maximum(first_write + 1, s.parallel), end)
    misses = _misses(s, offer, first_read - first_write, hit) if offer else steady(0)

    # A read takes what the request before stored, or the one before that where a prefix must be seen twice.
    found = stored - growth * (1 + (s.tail > 0) if offer and offer.warms_up and np.any(growth) else 1)
    if offer and not s.simple and (terms.cache.matching.step > 1 or terms.cache.matching.holdback):
        found = found - mean_unread(stored, s.tail + growth, growth, terms.cache.matching, terms.min_prefix)

    def missed(start: Any, stop: Any) -> tuple[Any, Any]:
        """Expected misses among some later requests, and the sum of those requests' numbers."""
        count, positions = misses(stop - first_read)
        if np.any(start > first_read):
            earlier = misses(start - first_read)
            count, positions = count - earlier[0], positions - earlier[1]
        return count, positions + count * (first_read - 1) if np.any(growth) else 0

    for band in terms.bands:
        start, stop = _run(band, s.prefix + s.tail, s.growth, end)
        if np.any(stop > start):
            plain = _total(s.prefix + s.tail, s.growth, start, stop)
            amounts = {"requests": stop - start, UNCACHED: plain, OUTPUT: s.output * (stop - start)}
            if offer:
                cached = _total(stored, growth, np.clip(first_write, start, stop), stop)
                later = np.maximum(first_read, start), np.maximum(first_read, stop)
                count, numbers = missed(*later)
                read = np.maximum(_total(found, growth, *later) - found * count - growth * numbers, 0)
                if writes_tail:
                    cached = cached + s.tail * (stop - np.clip(first_write, start, stop))
                amounts = _split(
                    s,
                    offer,
                    amounts,
                    cached,
                    read,
                    stored * (np.clip(later[0], start, stop) - np.clip(first_write, start, stop)),
                )
            yield band, amounts
        if offer and offer.rule.storage:
            created = stored * (first_read - first_write + missed(first_read, end)[0])
            created = created * ((stored > band.over) & (stored <= band.up_to))
            yield band, creation(created, offer)
        if offer and np.any(s.keep_alive):
            yield band, _pings(s, offer, band, stored, first_read - 1, first_write < end)


def hit_chance(s: Scenario, offer: Offer) -> Any:
    """The chance that a gap ends while a renewing entry lives, before routing losses."""
    pinged = s.keep_alive * offer.ping_interval(s.ping_every) if np.any(s.keep_alive) else 0
    return s.traffic.alive(offer.seconds, offer.rule.fades, _mean_gap(s), pinged)


def creation(tokens: Any, offer: Offer) -> Amounts:
    """A cache that is billed for storage is made by a request of its own, and stored for its whole lifetime."""
    return {UNCACHED: tokens, OVERHEAD_INPUT: tokens, STORAGE: tokens * offer.seconds / HOUR}


def _check(s: Scenario, offer: Offer | None) -> None:
    if s.simple and (np.any(s.growth) or np.any(s.keep_alive) or np.any(s.parallel > 1) or s.after_tail):
        raise InputError("The simple formula has no growth, parallel starts, keep-alive or breakpoint after the tail.")
    if s.simple and offer and offer.rule.storage:
        raise InputError("The simple formula has no storage fee, so it cannot price this lifetime.")
    if offer and np.any(s.keep_alive):
        offer.check_renews()


def _mean_gap(s: Scenario) -> Any:
    return _NO_GAP if s.gap is None else np.maximum(s.gap, _NO_GAP)


def _misses(s: Scenario, offer: Offer, writers: Any, hit: Any) -> Tally:
    never = (s.tail > 0) * 1.0 if s.after_tail else 0.0
    routed = s.hit_rate * (1 - never)
    if hit is not None or s.simple:
        return steady(1 - (routed if hit is None else hit * (1 - never)))
    if not offer.rule.renews:
        lifetime, kept = reach(offer.seconds) / _mean_gap(s), reach(offer.read_keeps) / _mean_gap(s)
        return from_the_write(s.traffic, lifetime, routed, float(np.max(s.reads)), kept if offer.read_keeps else 0.0)
    alive = hit_chance(s, offer)
    if not offer.warms_up:
        return steady(1 - alive * routed)
    # The provider must see the prefix twice before it is stored, and again after each expiry.
    changing = s.tail > 0
    later, first = np.where(changing, alive * alive, alive), np.where(changing & (writers < 2), 0, alive)
    return steady(1 - later * routed, 1 - first * routed)


def _split(s: Scenario, offer: Offer, plain: Amounts, cached: Any, read: Any, first_writes: Any) -> Amounts:
    """Move cached tokens out of plain input."""
    if offer.rule.storage:
        return plain | {UNCACHED: plain[UNCACHED] - cached, READ: cached}
    if offer.write_bucket == UNCACHED:
        return plain | {UNCACHED: plain[UNCACHED] - read, READ: read}
    if s.simple:
        return plain | {
            UNCACHED: plain[UNCACHED] - read - first_writes,
            READ: read,
            offer.write_bucket: first_writes,
        }
    return plain | {UNCACHED: plain[UNCACHED] - cached, READ: read, offer.write_bucket: cached - read}


def _pings(s: Scenario, offer: Offer, band: Band, stored: Any, first: Any, cached: Any) -> Amounts:
    """Pings follow each request from `first` on. After the last one they all go out."""
    each_gap = s.traffic.pings(s.keep_alive, offer.ping_interval(s.ping_every) / _mean_gap(s))
    start, stop = _run(band, stored + s.ping_tail, s.growth, s.reads + 1.0)
    between = np.clip(start, first, s.reads), np.clip(stop, first, s.reads)
    after_last = s.keep_alive * ((start <= s.reads) & (s.reads < stop))
    count = cached * (each_gap * (between[1] - between[0]) + after_last)
    read = cached * (each_gap * _total(stored, s.growth, *between) + after_last * (stored + s.growth * s.reads))
    plain, output = count * s.ping_tail, count * s.ping_output
    return {
        READ: read,
        UNCACHED: plain,
        OUTPUT: output,
        OVERHEAD_INPUT: read + plain,
        OVERHEAD_OUTPUT: output,
    }


def _first_over(base: Any, growth: Any, limit: float) -> Any:
    """The first i at which base + i growth exceeds the limit."""
    later = np.where(growth > 0, np.floor((limit - base) / np.maximum(growth, 1)) + 1, np.inf)
    return _narrowed(np.where(base > limit, 0.0, later))


def _narrowed(values: Any) -> Any:
    """One number for an array of equal ones, which keeps a sweep's later arrays small."""
    return values.flat[0] if values.min() == values.max() else values


def _run(band: Band, base: Any, growth: Any, end: Any) -> tuple[Any, Any]:
    """The requests whose prompt falls in a band."""
    start, stop = (_first_over(base, growth, limit) for limit in (band.over, band.up_to))
    return np.minimum(start, end), np.minimum(stop, end)


def _total(base: Any, growth: Any, start: Any, stop: Any) -> Any:
    """The sum of base + i growth for i from `start` up to, but without, `stop`."""
    mean = base + growth * (start + stop - 1) / 2 if np.any(growth) else base
    return mean * (stop - start)
