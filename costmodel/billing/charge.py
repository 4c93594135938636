"""The one multiplication, for exact totals (Decimal) and for sweeps (arrays) alike."""

from collections.abc import Mapping
from typing import Any

from costmodel.catalog.buckets import OUTPUT, STORAGE, UNCACHED, is_input

OVERHEAD_INPUT, OVERHEAD_OUTPUT = "overhead_input", "overhead_output"
"""The part of the buckets that exists only because of caching: pings and the creation of a cache."""


def charge(amounts: Mapping[str, Any], rates: Mapping[str, Any]) -> dict[str, Any]:
    """The cost of each amount that has a rate. Rates are per million."""
    return {name: amount * (rates[name] / 1_000_000) for name, amount in amounts.items() if name in rates}


def without_cache(amounts: Mapping[str, Any]) -> dict[str, Any]:
    """The same traffic with all input plain, and without what only caching needs."""
    plain = {name: amount for name, amount in amounts.items() if not is_input(name) and name != STORAGE}
    inputs = sum(amount for name, amount in amounts.items() if is_input(name))
    plain[UNCACHED] = inputs - plain.pop(OVERHEAD_INPUT, 0)
    plain[OUTPUT] = plain.get(OUTPUT, 0) - plain.pop(OVERHEAD_OUTPUT, 0)
    return plain
