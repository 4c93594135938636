"""Find each call's miss, its cause and its extra cost."""

from dataclasses import dataclass

import numpy as np

from costmodel.billing.caveats import Caveat
from costmodel.billing.charge import charge
from costmodel.billing.rates import assign_cards, rates_of
from costmodel.billing.table import Array, Table
from costmodel.catalog.buckets import READ, UNCACHED, is_write
from costmodel.catalog.tariff import Tariff
from costmodel.lifetimes.expiry import reach
from costmodel.lifetimes.readable import cacheable
from costmodel.replay.calls import WHOLE, Traffic, latest, shifted, warming_up
from costmodel.replay.costing import row_costs
from costmodel.replay.traffic import after_another_model


@dataclass(frozen=True)
class Misses:
    """One item for each row of the table."""

    cause: Array
    tokens: Array
    cost: Array
    gap: Array


CAUSES = ("cold_start", "expired", "prefix_changed", "model_switch", "compaction", "race", "below_minimum", "unknown")
COLD, EXPIRED, CHANGED, SWITCH, COMPACTION, RACE, SHORT, UNKNOWN = range(len(CAUSES))
HIT = -1
RACE_SECONDS = 10
"""Calls this close have been seen to miss the latest write."""
_REASONS = {"model": SWITCH, "compact": COMPACTION, "changed": CHANGED}


def find_misses(table: Table, traffic: list[Traffic], tariff: Tariff) -> Misses:
    cause, gap = np.full(table.size, HIT), np.full(table.size, np.inf)
    before, ttl = np.zeros(table.size), np.zeros(table.size)
    compacted = (table.number("caveats") & Caveat.COMPACTED.value) > 0
    for own in traffic:
        calls, rows = own.calls, own.calls.row
        cause[rows], before[rows] = _causes(own, compacted[rows])
        gap[rows] = calls.gap
        ttl[rows] = np.where(calls.last, calls.ttl, np.roll(calls.ttl, -1))
    prompt, read = table.input_tokens(), table.number(READ)

    rows, previous, held, waited = after_another_model(table, [own for own in traffic if not own.switched_on])
    cause[rows] = np.where(waited <= reach(ttl[previous]), SWITCH, EXPIRED)
    before[rows], gap[rows] = held, waited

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
    before = shifted(cacheable(held, minimum), calls.first)
    before = before * ~(warming := warming_up(traffic))
    slack = np.maximum((1 - WHOLE) * before, 2 * traffic.cache.matching.step) if traffic.automatic else 0
    short = calls.read < before - slack
    nothing = (calls.read == 0) & ((held == 0) | (before == 0) & traffic.automatic)
    level_since = latest(calls.start, calls.first | (calls.read != shifted(calls.read, calls.first)), calls.first)
    twin = calls.first & (calls.shared_gap <= RACE_SECONDS) & (held > calls.read) & (held == calls.shared_held)
    rules = [
        (nothing & (calls.prompt < minimum) & ~short, SHORT),
        (twin, RACE),
        (warming, COLD),
        (calls.first & (held - calls.read > (1 - WHOLE) * held) | calls.first & nothing & traffic.automatic, COLD),
        (nothing & ~short, SHORT if traffic.automatic and minimum else UNKNOWN),
        (~short, HIT),
        (
            compacted | calls.shrunk,
            COMPACTION,
        ),
        (calls.gone >= 0.5, EXPIRED),
        ((calls.gone > 0) | (held == 0), UNKNOWN),
        ((calls.start > level_since) & (calls.start - level_since <= RACE_SECONDS) | (calls.gap == 0), RACE),
    ]
    causes = np.select([fits for fits, _ in rules], [cause for _, cause in rules], CHANGED)
    return causes, np.where(twin, calls.shared_held, before)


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
