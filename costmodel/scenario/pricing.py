"""Price a scenario's expected counts: exactly for one scenario, or as floats over arrays."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from costmodel.billing.bill import Bill, settle
from costmodel.billing.charge import charge, without_cache
from costmodel.billing.ledger import Ledger
from costmodel.catalog.buckets import is_billable
from costmodel.catalog.cards import Card
from costmodel.catalog.tariff import Tariff
from costmodel.errors import InputError
from costmodel.lifetimes.readable import cacheable
from costmodel.scenario.counts import Amounts, expected_counts
from costmodel.scenario.inputs import Scenario
from costmodel.scenario.terms import Terms
from costmodel.units import format_duration

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Costs:
    cost: Any
    without_cache: Any

    @property
    def savings(self) -> Any:
        return self.without_cache - self.cost

    @property
    def pays(self) -> Any:
        """Whether caching is strictly cheaper, beyond float rounding."""
        return self.savings > _ROUNDING * self.without_cache

    @property
    def loses(self) -> Any:
        return self.savings < -_ROUNDING * self.without_cache


def costs_of(scenario: Scenario, terms: Terms, hit: Any = None) -> Costs:
    return total_of(priced(expected_counts(scenario, terms, hit), terms.tariff))


def total_of(lines: Iterable[tuple[Card, Amounts]]) -> Costs:
    costs: list[Any] = []
    plain: list[Any] = []
    for card, amounts in lines:
        rates = {name: float(rate) for name, rate in card.rates.items()}
        costs += charge(amounts, rates).values()
        plain += charge(without_cache(amounts), rates).values()
    # Small arrays first, so that few additions run at the full size of a sweep.
    return Costs(sum(sorted(costs, key=np.size)), sum(sorted(plain, key=np.size)))


def bill_of(scenario: Scenario, terms: Terms, notes: list[str]) -> Bill:
    ledger = Ledger(terms.tariff, notes=notes + terms.notes())
    for card, amounts in priced(expected_counts(scenario, terms), terms.tariff):
        ledger.post((), card, {name: round(float(amount), 7) for name, amount in amounts.items()})
    return settle(ledger)


def priced(lines: Iterable[tuple[Card, Amounts]], tariff: Tariff) -> Iterator[tuple[Card, Amounts]]:
    """The same lines, or an error for the first amount that has no rate."""
    for card, amounts in lines:
        for name in amounts.keys() - card.rates.keys():
            if is_billable(name) and np.any(amounts[name]):
                why = card.unpriced_because or f"no {name} rate is known"
                raise InputError(f"{card.model} cannot be priced on {tariff.on}: {why}. A --prices file can set it.")
        yield card, amounts


def scenario_notes(s: Scenario, min_prefix: int | None) -> list[str]:
    if s.simple:
        return [
            "This is the simple textbook formula. It prices a later miss as plain input, and ignores expiry, "
            "the minimum prefix and warm-up, so it overstates savings."
        ]
    if s.gap is None:
        notes = ["No gap is given, so nothing expires."]
    else:
        notes = [f"Gaps are {s.traffic.kind}, with a mean of {format_duration(s.gap)}. Counts are expected values."]
    if min_prefix and not cacheable(s.prefix, min_prefix):
        until = "until it has grown that long" if s.growth else "at all"
        notes.append(f"The prefix is below the minimum of {min_prefix:,} tokens, so it is not cached {until}.")
    return notes
