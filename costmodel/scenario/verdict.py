"""The answer to a comparison, in plain sentences."""

import numpy as np

from costmodel.lifetimes.offers import AUTO
from costmodel.scenario.options import NO_CACHE, Comparison, Option
from costmodel.scenario.thresholds import fewest_reads, hit_rate_to_pay
from costmodel.units import DAY, format_duration, format_money, format_rough_duration, plural

_GAPS = np.geomspace(1, 30 * DAY, 240)


def verdict(comparison: Comparison) -> tuple[str, ...]:
    """One action and one figure; then what it saves, and what would change the answer."""
    best, currency = comparison.best, comparison.tariff.currency
    requests, terms = best.scenario.reads + 1, best.terms
    figure = f"{plural(requests, 'request')} cost{'s' * (requests == 1)} {format_money(best.cost, currency)}."
    alias = f"{terms.alias} now bills as {terms.listing.id}." if terms.alias else ""
    if best.name == NO_CACHE:
        return (
            f"Do not cache: {figure}",
            f"No way of caching is cheaper. {alias} {best.hours_sentence()}",
            _sentence("Caching would pay", _ways_to_pay(comparison)),
        )
    saved = f"Without caching: {format_money(best.cost_without_cache, currency)}. "
    saved += f"It pays from read {fewest_reads(best.scenario, terms):,}. {alias} {best.hours_sentence()}"
    if terms.offer and terms.offer.sold_as == AUTO:
        saved += (
            f" The provider sets this cache's lifetime, so {format_duration(terms.offer.seconds)} is an assumption."
        )
    ways = _other_gaps(comparison)
    if needed := hit_rate_to_pay(best.scenario, best.terms):
        ways.append(f"if under {needed:.0%} of later requests hit (it then loses money)")
    if best.terms.min_prefix:
        ways.append(f"below the minimum prefix of {best.terms.min_prefix:,} tokens")
    return f"{_action(best)}: {figure}", " ".join(saved.split()), _sentence("The answer changes", ways)


def _action(best: Option) -> str:
    offer, pings = best.terms.offer, best.scenario.keep_alive
    assert offer
    if best.scenario.after_tail:
        return "Leave the breakpoint after the tail"
    kind = " explicit" if offer.rule.storage else ""
    action = "Rely on the automatic cache" if offer.sold_as == AUTO else f"Use the {offer.name}{kind} cache"
    return action + (f" with up to {plural(pings, 'keep-alive ping')}" if pings else "")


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
        f"with a mean gap {side} about {_rough(_GAPS[i])} ({_winning(winners[i])})"
        for side, found in (("under", below), ("over", above))
        for i in found
    ]


def _winning(option: Option) -> str:
    return "then do not cache" if option.name == NO_CACHE else f"{option.name} wins"


def _rough(seconds: float) -> str:
    step = 1 if seconds < 120 else 60 if seconds < 7200 else 1800
    return format_rough_duration(round(seconds / step) * step)
