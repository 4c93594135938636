"""The three break-even answers."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from costmodel.errors import InputError
from costmodel.scenario.inputs import MAX_READS, Scenario
from costmodel.scenario.pricing import costs_of
from costmodel.scenario.terms import Terms
from costmodel.units import MAX_SECONDS

_LONG_RUN = 1e7


@dataclass(frozen=True)
class BreakEven:
    """None means never."""

    reads: int | None
    """The fewest reads at which caching is strictly cheaper."""
    hit_rate: float | None
    """The long-run chance of a hit above which it is."""
    gap_seconds: float | Literal["always"] | None
    """The longest mean gap that still pays at the scenario's reads."""


def break_even(scenario: Scenario, terms: Terms) -> BreakEven:
    return BreakEven(fewest_reads(scenario, terms), needed_hit_rate(scenario, terms), longest_gap(scenario, terms))


def fewest_reads(scenario: Scenario, terms: Terms) -> int | None:
    return first_where(lambda reads: costs_of(replace(scenario, reads=reads), terms).pays, MAX_READS)


def first_where(holds: Callable[[Any], Any], most: int) -> int | None:
    """The least count at which something holds: every small count is tried, and large ones by narrowing."""
    # A growing prompt can reach a tier that has no price. Nothing is known to hold from there.
    with contextlib.suppress(InputError):
        for counts in (np.arange(16.0), np.arange(15.0, 1024), np.geomspace(1023, most, 400).round()):
            while (holding := np.flatnonzero(holds(counts))).size:
                first = holding[0]
                if first == 0 or counts[first] - counts[first - 1] == 1:
                    return int(counts[first])
                counts = np.unique(np.linspace(counts[first - 1], counts[first], 256).round())
    return None


def needed_hit_rate(scenario: Scenario, terms: Terms) -> float | None:
    """Savings from further requests are linear in the hit chance, so two evaluations find the root."""
    start = _LONG_RUN + scenario.parallel
    far = replace(scenario, reads=np.array([start, 2 * start]))
    if scenario.growth:
        terms = replace(terms, bands=[replace(band, up_to=np.inf) for band in terms.bands if band.over < 0])
    never, always = (float(np.diff(costs_of(far, terms, hit).savings)[0]) for hit in (0.0, 1.0))
    if always <= 0 or not costs_of(far, terms, 1.0).pays[-1]:
        return None
    return round(max(0.0, -never / (always - never)), 10) + 0.0


def hit_rate_to_pay(scenario: Scenario, terms: Terms) -> float | None:
    """The same at the scenario's own reads, which must also repay the first write."""
    never, always = (float(costs_of(scenario, terms, hit).savings) for hit in (0.0, 1.0))
    return max(0.0, -never / (always - never)) if always > max(never, 0) else None


def longest_gap(scenario: Scenario, terms: Terms) -> float | Literal["always"] | None:
    def pays(gaps: Any) -> Any:
        return np.broadcast_to(costs_of(replace(scenario, gap=gaps), terms).pays, gaps.shape)

    gaps = np.geomspace(1e-3, MAX_SECONDS, 40)
    paying = np.flatnonzero(pays(gaps))
    if not paying.size:
        return None
    free_to_miss = not scenario.keep_alive and not costs_of(scenario, terms, 0.0).loses
    if paying[-1] == len(gaps) - 1 or (free_to_miss and scenario.traffic.unbounded_below):
        return "always"
    low, high = gaps[paying[-1] : paying[-1] + 2]
    while high / low > 1 + 1e-7:
        inner = np.geomspace(low, high, 14)[1:-1]
        last = np.flatnonzero(np.r_[True, pays(inner)])[-1]
        low, high = np.r_[low, inner, high][last : last + 2]
    return float(f"{low:.6g}")
