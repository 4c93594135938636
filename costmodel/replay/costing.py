"""The cost of many policies on one log, quickly: rates are resolved once, and quiet calls are summed."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from costmodel.billing.charge import charge
from costmodel.billing.rates import assign_cards, rates_of
from costmodel.billing.table import Array, Labels, Table
from costmodel.catalog.buckets import READ, UNCACHED, is_input
from costmodel.catalog.cards import Card
from costmodel.catalog.tariff import Tariff
from costmodel.lifetimes.offers import AUTO, Offer
from costmodel.replay.calls import Calls, Traffic, condensed, shifted
from costmodel.replay.policy import Odds, Policy, Reading, odds_of, ping_counts, reads_under, under_rules
from costmodel.replay.traffic import traffic_by_model

_ENDLESS = 10**9
_BLOCK = 2**14


def row_costs(table: Table, positions: Array, cards: list[Card], names: list[str]) -> Array:
    """Each row's cost of some buckets, as floats. What has no price adds nothing."""
    rates = {name: np.nan_to_num(rates_of(cards, name))[positions] for name in names}
    return sum(charge({name: table.numbers[name] for name in names}, rates).values(), np.zeros(table.size))


@dataclass(frozen=True)
class Priced:
    """Some calls with their rates. `cell` is each one's place in the sums that the caller asked for."""

    calls: Calls
    cell: Array
    rates: dict[str, dict[str, Array]]
    """For each sold lifetime: the rates of plain input, reads and writes, and of a ping before and after."""

    @cached_property
    def blocks(self) -> list["Priced"]:
        """Runs of whole threads, short enough for the arithmetic on one to stay in the processor's cache."""
        firsts = np.r_[0, np.flatnonzero(self.calls.first)]
        cuts = firsts[np.unique(firsts // _BLOCK, return_index=True)[1]]
        runs = (slice(start, end) for start, end in itertools.pairwise([*cuts, None]))
        return [Priced(self.calls.take(run), self.cell[run], _taken(self.rates, run)) for run in runs]


def _taken(rates: dict[str, dict[str, Array]], rows: Array | slice) -> dict[str, dict[str, Array]]:
    return {ttl: {name: column[rows] for name, column in own.items()} for ttl, own in rates.items()}


@dataclass(frozen=True)
class ModelCosts:
    """The input cost of one model's calls under any policy, summed into cells."""

    traffic: Traffic
    odds: Odds
    cells: int
    whole: Priced
    brief: Priced
    recorded: Array

    def offered(self) -> list[Offer]:
        return [offer for offer in self.traffic.sold if offer.sold_as in self.whole.rates]

    def under(self, policy: Policy, reading: Reading = "likely") -> Array:
        priced = self._priced(policy.offer)
        return np.bincount(priced.cell, self._each(priced, policy, reading), self.cells)

    def uncached(self) -> Array:
        return np.bincount(self.brief.cell, self._plain(self.brief), self.cells)

    def with_foresight(self) -> Array:
        """Each thread takes its best lifetime or no cache, and pings only across the gaps where that pays."""
        threads = int(self.whole.calls.thread.max()) + 1
        choices = [(self.brief, self._plain(self.brief))]
        for offer in self.offered():
            priced = self._priced(offer)
            costs = self._each(priced, Policy(offer), "likely")
            if offer.rule.renews and offer.sold_as != AUTO:
                costs = np.minimum(costs, self._each(priced, Policy(offer, _ENDLESS), "likely", trailing=False))
            choices.append((priced, costs))
        best = np.argmin([np.bincount(priced.calls.thread, costs, threads) for priced, costs in choices], axis=0)
        kept = (
            np.bincount(p.cell, costs * (best[p.calls.thread] == i), self.cells) for i, (p, costs) in enumerate(choices)
        )
        return sum(kept, np.zeros(self.cells))

    def _priced(self, offer: Offer) -> Priced:
        return self.brief if offer.rule.renews else self.whole

    def _plain(self, priced: Priced) -> Array:
        return charge({UNCACHED: priced.calls.prompt}, next(iter(priced.rates.values())))[UNCACHED]

    def _each(self, priced: Priced, policy: Policy, reading: Reading, trailing: bool = True) -> Array:
        return np.concatenate([self._block(block, policy, reading, trailing) for block in priced.blocks])

    def _block(self, priced: Priced, policy: Policy, reading: Reading, trailing: bool) -> Array:
        calls, traffic = priced.calls, self.traffic
        read, held, held_before = reads_under(calls, policy, self.odds, reading), calls.held, calls.held_before
        if traffic.switched_on:
            read, held = under_rules(calls, read, policy.offer, traffic.cache, traffic.listing.model.min_prefix)
            held_before = shifted(held, calls.first)
        written = np.maximum(held - read, 0) * (not traffic.writes_unreported(policy.offer))
        amounts: dict[str, Any] = {READ: read, "write": written, UNCACHED: calls.prompt - read - written}
        if policy.pings:
            before, after = ping_counts(calls, policy)
            amounts |= {"ping_before": before * held_before, "ping_after": after * held * trailing}
        return sum(charge(amounts, priced.rates[policy.offer.sold_as]).values(), np.zeros(len(read)))


def model_costs(
    table: Table, tariff: Tariff, cell: Array, cells: int, quiet_gap: float, break_rate: float | None = None
) -> tuple[list[ModelCosts], Array]:
    """Each model's costs, and the recorded cost of each cell, in which unpriced usage adds nothing."""
    positions, cards = assign_cards(table, tariff)
    inputs = row_costs(table, positions, cards, [name for name in table.billables() if is_input(name)])
    others = row_costs(table, positions, cards, [name for name in table.billables() if not is_input(name)])
    found = []
    for traffic in traffic_by_model(table, tariff):
        calls = traffic.calls
        rates, card_keys = _rates(table.take(calls.row), traffic, tariff)
        if rates:
            brief = whole = Priced(calls, cell[calls.row], rates)
            # Where caching was off, each prompt must pass the minimum by itself, so none can be summed.
            if not traffic.switched_on:
                few, picked = condensed(calls, quiet_gap, whole.cell, *card_keys)
                brief = Priced(few, whole.cell[picked], _taken(rates, picked))
            recorded = np.bincount(whole.cell, inputs[calls.row], cells)
            found.append(ModelCosts(traffic, odds_of(traffic, break_rate), cells, whole, brief, recorded))
    return found, np.bincount(cell, inputs + others, cells)


def _rates(rows: Table, traffic: Traffic, tariff: Tariff) -> tuple[dict[str, dict[str, Array]], list[Array]]:
    """Rates for each lifetime that is priced for all these calls, and the calls' cards."""
    rates, resolved = {}, {}
    for offer in (offer for offer in traffic.sold if not offer.rule.storage):
        mode = "implicit" if offer.sold_as == AUTO else "explicit"
        if mode not in resolved:
            marked = rows.with_labels(cache_mode=Labels.constant(mode, rows.size))
            resolved[mode] = [
                assign_cards(part, tariff) for part in (marked, marked.with_numbers(prompt=traffic.calls.held))
            ]
        (positions, cards), (ping_positions, ping_cards) = resolved[mode]
        own = {
            name: rates_of(cards, bucket)
            for name, bucket in {UNCACHED: UNCACHED, READ: READ, "write": offer.write_bucket}.items()
        }
        priced = ~np.isnan(own[UNCACHED])
        if priced.any() and not any(np.isnan(column[priced]).any() for column in own.values()):
            ping = np.nan_to_num(rates_of(ping_cards, READ))[ping_positions]
            rates[offer.sold_as] = {name: np.nan_to_num(column)[positions] for name, column in own.items()}
            rates[offer.sold_as] |= {"ping_before": np.roll(ping, 1), "ping_after": ping}
    return rates, [pair[0][0] for pair in resolved.values()]


def total_under(
    costs: list[ModelCosts], recorded: Array, policies: dict[str, Policy], reading: Reading = "likely"
) -> Array:
    """The whole cost of each cell, when the models named in `policies` follow them and the rest stay as recorded."""
    changes = (
        m.under(policies[m.traffic.listing.id], reading) - m.recorded for m in costs if m.traffic.listing.id in policies
    )
    return sum(changes, recorded)
