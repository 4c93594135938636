"""Pick the price entry in force: the user's own over the list's, in the right currency."""

import math
from dataclasses import dataclass
from decimal import Decimal

from msgspec.structs import replace

from costmodel.catalog.catalog import Listing, in_force
from costmodel.catalog.schema import Cache, Price
from costmodel.catalog.tariff import Tariff
from costmodel.catalog.values import Rate
from costmodel.units import format_moment


class UnpricedError(Exception):
    pass


@dataclass(frozen=True)
class Entry:
    """The price entry behind a rate card, as evidence."""

    model: str
    start: str
    currency: str
    source: str
    checked: str
    confidence: str
    note: str


def describe_entry(model: str, price: Price) -> Entry:
    start = format_moment(price.start)
    return Entry(model, start, price.currency, price.source, str(price.checked), price.confidence, price.note)


def price_in_force(
    tariff: Tariff, listing: Listing, cache: Cache, moment: float, notes: list[str]
) -> tuple[Price, bool, Decimal]:
    """The entry in force, whether it is the user's own, and the factor into the chosen currency."""
    for currency, factor in [(tariff.currency, Decimal(1)), *filter(None, [tariff.fx])]:
        listed = in_force(listing.listed, moment, currency)
        own = next(filter(None, (in_force(layer, moment, currency) for layer in listing.layers)), None)
        model_for = listed or next(
            filter(None, (in_force(listing.listed, moment, p.currency) for p in listing.listed)), None
        )
        price = _completed(own, model_for, cache) if own and model_for else own or listed
        if price is None:
            continue
        if price is not own and own:
            notes.append(f"{listing.id}: rates that your price file leaves out keep the list's ratios.")
        if currency != tariff.currency:
            notes.append(
                f"{currency} prices are converted at your rate: 1 {currency} = {factor:.6g} {tariff.currency}."
            )
        if math.isinf(price.start):
            notes.append(f"{listing.id}: the start of this price is unknown, so it covers all earlier dates.")
        if price.confidence == "secondary":
            notes.append(f"{listing.id}: the price comes from one secondary source and is unverified.")
        return price, own is not None, factor
    raise UnpricedError(_why_no_price(listing, moment, tariff.currency))


def _why_no_price(listing: Listing, moment: float, currency: str) -> str:
    prices = listing.all_prices()
    first = min(price.start for price in prices)
    if moment < first:
        return f"its first price starts on {format_moment(first)}"
    others = sorted({p.currency for p in prices if in_force(prices, moment, p.currency)})
    if others:
        return f"it has no {currency} price then; use --currency {others[0]}, or give --fx"
    ended = max(price.until for price in prices if price.until <= moment)
    return f"its price ended on {format_moment(ended)}"


def _completed(own: Price, listed: Price, cache: Cache) -> Price:
    """A contract keeps the list's cache ratios, tiers and off-peak rule unless it states its own."""
    base = listed.input.amount

    def ratio(rate: Rate | None) -> Rate | None:
        if rate is None or rate.relative or rate.amount is None:
            return rate
        return Rate(rate.amount / base if base else None, relative=True)

    return replace(
        own,
        read=own.read or ratio(listed.read or cache.read),
        explicit_read=own.explicit_read or ratio(listed.explicit_read),
        write={ttl: ratio(rate) for ttl, rate in listed.write.items()} | own.write,
        storage=own.storage or (listed.storage if listed.currency == own.currency else None),
        tiers=listed.tiers if own.tiers is None else own.tiers,
        off_peak=own.off_peak or listed.off_peak,
    )
