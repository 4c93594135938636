"""The terms that a scenario buys: its model's rates for each tier, minimum prefix and lifetime."""

import math
from dataclasses import dataclass
from itertools import pairwise

from costmodel.catalog.cards import Call, Card, rate_card
from costmodel.catalog.catalog import Listing
from costmodel.catalog.schema import Cache
from costmodel.catalog.tariff import Tariff
from costmodel.errors import InputError
from costmodel.lifetimes.offers import AUTO, NONE, Offer, choose, offers
from costmodel.scenario.inputs import Scenario
from costmodel.units import format_moment


@dataclass(frozen=True)
class Band:
    """The rates of prompts longer than `over` and at most `up_to` tokens."""

    over: float
    up_to: float
    card: Card


@dataclass(frozen=True)
class Terms:
    tariff: Tariff
    listing: Listing
    cache: Cache
    sold: list[Offer]
    offer: Offer | None
    """None when nothing is cached."""
    min_prefix: int | None
    bands: list[Band]
    alias: str = ""
    """The name that was given, if it is another model's and now bills as this one."""

    def notes(self) -> list[str]:
        model, notes = self.listing.model, self.offer.notes() if self.offer else []
        if self.alias:
            notes.append(f"On {self.tariff.on}, {self.alias} is an alias that bills as {self.listing.id}.")
        if self.offer and self.min_prefix is None:
            notes.append(f"The minimum prefix of {self.listing.id} is unknown, so none is applied (see min_prefix).")
        if model.retired and model.retired <= self.tariff.moment:
            notes.append(f"{self.listing.id} was retired on {format_moment(model.retired)}; its last price is used.")
        return notes + ([self.cache.note] if self.offer and self.cache.note else [])


def terms_for(scenario: Scenario, tariff: Tariff) -> Terms:
    catalog, moment = tariff.catalog, tariff.moment
    listing = catalog.require(scenario.model, moment).listing
    cache = catalog.cache_rules(listing)
    sold = offers(cache, moment, scenario.auto_ttl)
    uncached = isinstance(scenario.ttl, str) and scenario.ttl.strip().lower() == NONE
    offer = None if uncached else choose(sold, scenario.ttl, listing.id, scenario.hypothetical)
    off_peak = tariff.is_off_peak(listing.provider)
    explicit = offer is not None and offer.sold_as != AUTO

    def card(prompt: float) -> Card:
        return rate_card(tariff, Call(scenario.model, moment, (prompt, prompt), off_peak, scenario.modifiers, explicit))

    if why := card(0).unpriced_because:
        is_sold_plain = not rate_card(tariff, Call(scenario.model, moment)).unpriced_because
        raise InputError(f"{'modifiers: ' * is_sold_plain}{listing.id} has no price on {tariff.on}: {why}.")
    edges = [-1, *card(0).thresholds, math.inf]
    bands = [Band(over, up_to, card(over + 1)) for over, up_to in pairwise(edges)]
    minimum = listing.model.min_prefix if scenario.min_prefix is None else scenario.min_prefix
    named = scenario.model.strip().lower()
    alias = named if named in catalog.listings and named != listing.id else ""
    return Terms(tariff, listing, cache, sold, offer, minimum, bands, alias)
