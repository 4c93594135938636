"""The answer to a comparison, in plain sentences."""

import numpy as np

from costmodel.lifetimes.offers import AUTO
from costmodel.scenario.options import NO_CACHE, Comparison
from costmodel.scenario.thresholds import fewest_reads, needed_hit_rate
from costmodel.units import DAY, format_money, format_rough_duration, plural

_GAPS = np.geomspace(1, 30 * DAY, 240)


def verdict(comparison: Comparison, monthly_requests: float) -> tuple[str, str]:
    """Which option to take and what it saves, then what would change that."""
    best, currency = comparison.best, comparison.tariff.currency
    requests = best.scenario.reads + 1
    cost, plain = format_money(best.cost, currency), format_money(best.cost_without_cache, currency)
    monthly = format_money(best.savings * monthly_requests / requests, currency)
    if best.name == NO_CACHE:
        headline = f"Do not cache: no option beats {cost} for {plural(requests, 'request')}."
        return headline, _sentence("Caching would pay", _ways_to_pay(comparison))
    action = "Caching is automatic" if best.name == AUTO else f"Use {best.label}"
    headline = f"{action}: {plural(requests, 'request')} cost {cost} instead of {plain}. "
    headline += f"It pays from read {fewest_reads(best.scenario, best.terms):,}, "
    headline += f"and saves {monthly} a month at {plural(monthly_requests, 'request')}."
    ways = _other_gaps(comparison)
    if needed := needed_hit_rate(best.scenario, best.terms):
        ways.append(f"if under {needed:.0%} of later requests hit (it then loses money)")
    if best.terms.min_prefix:
        ways.append(f"below the minimum prefix of {best.terms.min_prefix:,} tokens")
    return headline, _sentence("The answer changes", ways)


def _sentence(start: str, ways: list[str]) -> str:
    return f"{start} {', or '.join(ways)}." if ways else ""


def _ways_to_pay(comparison: Comparison) -> list[str]:
    caching = [option for option in comparison.options if option.name != NO_CACHE and not option.hypothetical]
    reads = [(n, option.name) for option in caching if (n := fewest_reads(option.scenario, option.terms)) is not None]
    ways = [f"from read {min(reads)[0]:,} (with {min(reads)[1]})"] if reads else []
    minimum = comparison.best.terms.min_prefix or 0
    if caching and comparison.best.scenario.prefix < minimum:
        ways.append(f"only with a prefix of at least {minimum:,} tokens")
    return ways + _other_gaps(comparison)


def _other_gaps(comparison: Comparison) -> list[str]:
    """The nearest mean gaps, below and above, at which another option wins."""
    best = comparison.best
    if not best.scenario.gap:
        return []
    winners = comparison.winners_at(_GAPS)
    others = np.flatnonzero([winner is not best for winner in winners])
    below, above = others[_GAPS[others] < best.scenario.gap][-1:], others[_GAPS[others] > best.scenario.gap][:1]
    return [
        f"with a mean gap {side} about {_rough(_GAPS[i])} ({winners[i].name} wins)"
        for side, found in (("under", below), ("over", above))
        for i in found
    ]


def _rough(seconds: float) -> str:
    step = 1 if seconds < 120 else 60 if seconds < 7200 else 1800
    return format_rough_duration(round(seconds / step) * step)
