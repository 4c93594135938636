"""The terms on which a route buys one model over a month: its prices, as they change, and its peak hours."""

import functools
from dataclasses import dataclass, replace
from datetime import date, datetime
from typing import NamedTuple

import numpy as np

from costmodel.billing.periods import month_after, time_zone
from costmodel.catalog.peak import is_peak
from costmodel.catalog.tariff import Tariff
from costmodel.errors import InputError
from costmodel.lifetimes.expiry import Floats
from costmodel.lifetimes.offers import NONE, Offer
from costmodel.planning.routes import Route
from costmodel.scenario.hours import OFF_PEAK, PEAK, Hours
from costmodel.scenario.inputs import Scenario
from costmodel.scenario.terms import Band, Terms, terms_for
from costmodel.units import HOUR

LIVE, BATCH = "live", "batch"
_SLOT = 900.0  # every zone's hours begin on a quarter


class Month(NamedTuple):
    tariff: Tariff
    first: date
    zone: str


class Period(NamedTuple):
    """The parts of a month that have one price."""

    moment: float
    window: str
    hours: tuple[float, ...]
    """How often each hour of the local day falls in it."""


@dataclass(frozen=True, eq=False)
class Market:
    """`mode` is live, batch or off-peak."""

    mode: str
    scenario: Scenario
    tariff: Tariff
    periods: tuple[Period, ...]

    @functools.cached_property
    def _known(self) -> dict[tuple[Period, str], Terms]:
        return {}

    def terms_in(self, period: Period, offer: Offer | None = None) -> Terms:
        key = period, offer.name if offer else NONE
        if key not in self._known:
            scenario = replace(self.scenario, ttl=key[1], hours=Hours(period.window))
            self._known[key] = terms_for(scenario, replace(self.tariff, moment=period.moment, date_only=True))
        return self._known[key]

    @property
    def terms(self) -> Terms:
        return self.terms_in(self.periods[0])

    @functools.cached_property
    def sold(self) -> list[Offer]:
        """The lifetimes that are on sale all month."""
        names = [{offer.name for offer in self.terms_in(period).sold} for period in self.periods]
        return [offer for offer in self.terms.sold if all(offer.name in each for each in names)]

    def bands(self, offer: Offer | None) -> list[list[Band]]:
        return [self.terms_in(period, offer).bands for period in self.periods]


def markets_for(route: Route, month: Month) -> list[Market]:
    """The live market, and for a route that can wait, the cheaper ones that the provider has."""
    return _markets(route.model, route.modifiers, route.min_prefix, route.auto_ttl, route.can_wait, month)


@functools.lru_cache(maxsize=512)
def _markets(
    model: str, modifiers: tuple[str, ...], minimum: int | None, auto_ttl: float | None, can_wait: bool, month: Month
) -> list[Market]:
    scenario = Scenario(model, 0, modifiers=modifiers, min_prefix=minimum, auto_ttl=auto_ttl)
    periods = _periods(scenario, month)
    mode = BATCH if BATCH in modifiers else LIVE
    found = [Market(mode, scenario, month.tariff, periods)]
    off_peak = tuple(period for period in periods if period.window == OFF_PEAK)
    if can_wait and 0 < len(off_peak) < len(periods):
        found.append(Market(OFF_PEAK, scenario, month.tariff, off_peak))
    if can_wait and mode == LIVE:
        batched = replace(scenario, modifiers=(*modifiers, BATCH))
        try:
            found.append(Market(BATCH, batched, month.tariff, _periods(batched, month)))
        except InputError:
            return found  # no batch price is known, which the policy's words then show
    return found


def _periods(scenario: Scenario, month: Month) -> tuple[Period, ...]:
    catalog, (moments, local_hours) = month.tariff.catalog, _slots(month.first, month.zone)
    epochs = np.searchsorted(catalog.changes, moments, "right")
    found: dict[object, tuple[float, str, Floats]] = {}
    for epoch in np.unique(epochs):
        inside = epochs == epoch
        start = float(moments[inside][0])
        provider = catalog.providers[catalog.require(scenario.model, start).listing.provider]
        peak = is_peak(provider.peak_hours, moments)
        for window, slots in ((PEAK, inside & peak), (OFF_PEAK, inside & ~peak)):
            if slots.any():
                tariff = replace(month.tariff, moment=start, date_only=True)
                terms = terms_for(replace(scenario, ttl=NONE, hours=Hours(window)), tariff)
                prices = tuple((band, *band.card.rates.items()) for band in terms.bands)
                first, named, hours = found.get(prices, (start, window, np.zeros(24)))
                found[prices] = first, named, hours + np.bincount(local_hours[slots], minlength=24) * _SLOT / HOUR
    return tuple(Period(start, window, tuple(hours.tolist())) for start, window, hours in found.values())


@functools.lru_cache(maxsize=16)
def _slots(first: date, zone_name: str) -> tuple[Floats, np.typing.NDArray[np.int64]]:
    """Each quarter of an hour in the local month, and the hour that the local clock shows."""
    zone, following = time_zone(zone_name), month_after(first)
    start, end = (datetime(day.year, day.month, 1, tzinfo=zone).timestamp() for day in (first, following))
    moments = np.arange(start, end, _SLOT)
    return moments, np.array([datetime.fromtimestamp(moment, zone).hour for moment in moments])
