"""Resolve the rates that apply to one kind of call: by date, tier, hour, modifier and discount."""

import functools
import math
from dataclasses import dataclass, field
from decimal import Decimal

from costmodel.catalog.buckets import (
    OUTPUT,
    READ,
    SEARCHES,
    STORAGE,
    UNCACHED,
    UNSPLIT_WRITE,
    WRITE_PREFIX,
    is_input,
    is_write,
)
from costmodel.catalog.catalog import Listing
from costmodel.catalog.entries import Entry, UnpricedError, describe_entry, price_in_force
from costmodel.catalog.schema import Adjustment, Cache, Modifier, Price, Provider
from costmodel.catalog.tariff import Tariff
from costmodel.catalog.values import Rate
from costmodel.units import format_moment

Rates = dict[str, Decimal | None]


@dataclass(frozen=True)
class Call:
    """Everything about a call that can change its rates."""

    model: str
    moment: float
    prompt: tuple[float, float] = (0, 0)
    """The least and most that its prompt can be. They differ for a summed row."""
    off_peak: bool | None = False
    """None where the row does not show its window."""
    modifiers: tuple[str, ...] = ()
    explicit: bool | None = None
    """Whether it used an explicit cache. None where the row does not show it."""
    refused_as: str = ""
    """The category of a refusal that came before any output."""


@dataclass(frozen=True)
class Card:
    """Rates per million of each bucket and meter. What is absent has no known price."""

    model: str
    provider: str = ""
    rates: dict[str, Decimal] = field(default_factory=dict, hash=False)
    variant: str = ""
    entry: Entry | None = None
    thresholds: tuple[int, ...] = ()
    has_peak_hours: bool = False
    default_write: str = UNSPLIT_WRITE
    assumptions: tuple[str, ...] = ()
    unpriced_because: str = ""

    def bucket_for(self, name: str) -> str:
        """Where writes carry no price of their own, a miss is uncached input."""
        return (
            self.default_write if name == UNSPLIT_WRITE or (is_write(name) and self.default_write == UNCACHED) else name
        )


@functools.lru_cache(maxsize=2**14)
def rate_card(tariff: Tariff, call: Call) -> Card:
    """The one place where rates are chosen."""
    match = tariff.catalog.find(call.model, call.moment)
    if match is None:
        return Card(call.model, unpriced_because="not in the catalog" if call.model else "no model is named")
    listing, spelling = match.listing, match.spelling
    names = {*call.modifiers, spelling.modifier if spelling else ""} - {""}
    notes = []
    if spelling and spelling.host:
        notes.append(f"Calls through {spelling.host} are priced at the model maker's list price.")
    try:
        return _card(tariff, listing, call, sorted(names), notes)
    except UnpricedError as error:
        return Card(listing.id, listing.provider, unpriced_because=str(error))


def _card(tariff: Tariff, listing: Listing, call: Call, names: list[str], notes: list[str]) -> Card:
    provider, cache = tariff.catalog.providers[listing.provider], tariff.catalog.cache_rules(listing)
    price, own, factor = price_in_force(tariff, listing, cache, call.moment, notes)
    modifiers = _modifiers(provider, listing, names, call.moment)
    rates = _base_rates(price, cache, call, listing, notes)
    variant: list[str] = []

    tiers = [] if any(m.long_context == "waived" for m in modifiers) else price.tiers or []
    if crossed := [tier for tier in tiers if call.prompt[0] > tier.over]:
        if any(m.long_context == "unknown" for m in modifiers):
            raise UnpricedError(f"no long-context price is published for {', '.join(names)}")
        rates = _adjusted(rates, crossed[-1])
        variant.append(f"over {crossed[-1].over:,}")
    if any(call.prompt[0] <= tier.over < call.prompt[1] for tier in tiers):
        notes.append(f"{listing.id}: a summed row hides its long-context tier, so its cost is a lower bound.")
    if price.off_peak:
        notes += _calendar_notes(provider, call)
        rates = _adjusted(rates, price.off_peak) if call.off_peak else rates
        variant.append("off-peak" if call.off_peak else "peak")
    for modifier in modifiers:
        rates = _adjusted(rates, modifier.rates)
        if not modifier.cache_prices:
            rates = {name: rates[UNCACHED] if is_input(name) else rate for name, rate in rates.items()}
        if modifier.confidence == "secondary":
            notes.append(f"{listing.id}: the {modifier.names[0]} rate comes from one secondary source.")
        variant.append(modifier.names[0])
    if call.explicit and (price.explicit_read or cache.explicit_read):
        variant.append("explicit")

    search = provider.web_search_per_thousand
    if search and search.amount is not None and price.currency == "USD":
        rates[SEARCHES] = search.amount * 1000
    offers = [d for d in provider.discounts if d.covers(call.moment)]
    offers = [d for d in offers if listing.id in d.models] or [d for d in offers if not d.models and not own]
    if offers:
        factor *= 1 - Decimal(str(offers[0].discount)) / 100
        variant.append(f"{offers[0].discount:g}% off")
    if call.refused_as in (provider.unbilled_refusals or ()):
        factor = Decimal(0)
        variant.append("unbilled refusal")
        notes.append(f"{listing.id}: a refusal before any output is not billed in the category {call.refused_as}.")
    return Card(
        model=listing.id,
        provider=listing.provider,
        rates={name: rate * factor for name, rate in rates.items() if rate is not None},
        variant=", ".join(variant),
        entry=describe_entry(listing.id, price),
        thresholds=tuple(tier.over for tier in tiers),
        has_peak_hours=bool(price.off_peak),
        default_write=next(filter(is_write, rates), UNSPLIT_WRITE if READ not in rates else UNCACHED),
        assumptions=tuple(notes),
    )


def _base_rates(price: Price, cache: Cache, call: Call, listing: Listing, notes: list[str]) -> Rates:
    read, explicit_read = price.read or cache.read, price.explicit_read or cache.explicit_read
    if explicit_read and call.explicit is None:
        notes.append(f"{listing.id}: reads that do not show their cache mode are priced as implicit.")
    given = {READ: explicit_read if call.explicit and explicit_read else read}
    for ttl, lifetime in cache.lifetimes.items():
        if (write := price.write.get(ttl, lifetime.write)) and lifetime.covers(call.moment):
            given[WRITE_PREFIX + ttl] = write
    given |= {WRITE_PREFIX + ttl: rate for ttl, rate in price.write.items() if ttl not in cache.lifetimes}
    given |= {OUTPUT: price.output, STORAGE: price.storage}
    base = price.input.amount
    return {UNCACHED: base} | {name: rate.of(base) for name, rate in given.items() if rate}


def _adjusted(rates: Rates, change: Adjustment) -> Rates:
    on_input, on_output = change.input or change.all, change.output or change.all
    assert on_input and on_output  # checked at load
    before, after = rates[UNCACHED], on_input.of(rates[UNCACHED])
    scale = on_input if on_input.relative else Rate(after / before if before and after is not None else None, True)
    adjusted = {name: scale.of(rate) if is_input(name) else rate for name, rate in rates.items()}
    if change.read:
        adjusted[READ] = change.read.of(rates.get(READ))
    return adjusted | {UNCACHED: after, OUTPUT: on_output.of(rates[OUTPUT])}


def _modifiers(provider: Provider, listing: Listing, names: list[str], moment: float) -> list[Modifier]:
    """For each name, the rule that lists this model, or else the provider's general one."""
    chosen: list[Modifier] = []
    for name in names:
        rules = [m for m in provider.modifiers if name in m.names and m.covers(moment)]
        rules = [m for m in rules if listing.id in m.models] or [m for m in rules if not m.models]
        if not rules or (rules[0].rates.all and rules[0].rates.all.amount is None):
            raise UnpricedError(f"no price is known for {name}")
        if clash := set(rules[0].excludes) & set(names):
            raise UnpricedError(f"{name} is not sold with {clash.pop()}")
        if not any(rule is rules[0] for rule in chosen):
            chosen.append(rules[0])
    # Absolute rates replace what came before them, so they go first.
    return sorted(chosen, key=lambda m: m.rates.all is not None)


def _calendar_notes(provider: Provider, call: Call) -> list[str]:
    name = provider.provider
    if call.off_peak is None:
        return [f"{name}: rows that do not show their hour are priced at peak."]
    notes = []
    for calendar in [c for c in provider.peak_hours if c.covers(call.moment)][-1:]:
        if call.moment >= calendar.holidays_known_until and not call.off_peak:
            until = format_moment(calendar.holidays_known_until, date_only=True)
            notes.append(f"{name}: holidays after {until} are not in the catalog, so they count as working days.")
        if math.isinf(calendar.start) and call.off_peak:
            notes.append(f"{name}: the start of this off-peak discount is unknown.")
    return notes
