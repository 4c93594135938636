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
from costmodel.scenario.hours import ALL_HOURS, OFF_PEAK, PEAK, peak_share
from costmodel.scenario.inputs import Scenario
from costmodel.units import format_moment


@dataclass(frozen=True)
class Band:
    """The rates of prompts longer than `over` and at most `up_to` tokens."""

    over: float
    up_to: float
    card: Card
    share: float = 1
    """Of the traffic, where peak and off-peak hours each have their bands."""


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

    hours: str = ""
    """Which hours the traffic was taken to fall in, where the price depends on it."""

    def notes(self) -> list[str]:
        model, notes = self.listing.model, self.offer.notes() if self.offer else []
        notes += [self.hours] * bool(self.hours)
        if self.offer and (step := self.cache.matching.step) > 1:
            notes.append(f"Reads are rounded down to a multiple of {step:,} tokens.")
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
    explicit = offer is not None and offer.sold_as != AUTO

    def card(prompt: float, off_peak: bool = False) -> Card:
        return rate_card(tariff, Call(scenario.model, moment, (prompt, prompt), off_peak, scenario.modifiers, explicit))

    if why := card(0).unpriced_because:
        is_sold_plain = not rate_card(tariff, Call(scenario.model, moment)).unpriced_because
        raise InputError(f"{'modifiers: ' * is_sold_plain}{listing.id} has no price on {tariff.on}: {why}.")
    edges = [-1, *card(0).thresholds, math.inf]
    peak, hours = _peak_share(scenario, tariff, listing) if card(0).has_peak_hours else (1.0, "")
    shares = {False: peak, True: 1 - peak}
    bands = [
        Band(over, up_to, card(over + 1, off_peak), share)
        for off_peak, share in shares.items()
        if share
        for over, up_to in pairwise(edges)
    ]
    minimum = listing.model.min_prefix if scenario.min_prefix is None else scenario.min_prefix
    named = scenario.model.strip().lower()
    alias = named if named in catalog.listings and named != listing.id else ""
    return Terms(tariff, listing, cache, sold, offer, minimum, bands, alias, hours)


def _peak_share(scenario: Scenario, tariff: Tariff, listing: Listing) -> tuple[float, str]:
    """The share of requests at the peak price, and a note that says why."""
    if scenario.hours is None and (scenario.simple or not tariff.date_only):
        return 1.0 - tariff.is_off_peak(listing.provider), ""
    hours = scenario.hours or ALL_HOURS
    share = peak_share(tariff.catalog.providers[listing.provider].peak_hours, tariff.moment, hours)
    if hours.name in (PEAK, OFF_PEAK):
        return share, f"All requests are priced as {hours.name}."
    spread = "all that week's hours" if hours == ALL_HOURS else f"{hours.name} on each day of that week"
    return share, f"Requests are spread over {spread}, of which {share:.1%} are at the peak price (see hours)."
