"""The user's pricing choices: which catalog, on which date, in which currency."""

import re
from dataclasses import dataclass
from decimal import Decimal
from typing import TypedDict

import numpy as np

from costmodel.catalog.catalog import Catalog, Prices, load_catalog
from costmodel.catalog.peak import is_peak
from costmodel.errors import InputError
from costmodel.units import MomentLike, format_moment, parse_moment


class Pricing(TypedDict, total=False):
    """The keyword arguments of every function that prices."""

    prices: Prices
    on: MomentLike | None
    currency: str
    fx: str | float | None


@dataclass(frozen=True)
class Tariff:
    catalog: Catalog
    moment: float
    date_only: bool
    currency: str
    fx: tuple[str, Decimal] | None
    """Another currency, and what one unit of it is worth in `currency`."""
    reprices: bool = False
    """Price every row as at `moment`, whatever its own date. A row keeps its hour and weekday."""

    def is_off_peak(self, provider: str) -> bool:
        """A bare date means the list price."""
        return (
            not self.date_only and not is_peak(self.catalog.providers[provider].peak_hours, np.array([self.moment]))[0]
        )

    @property
    def on(self) -> str:
        return format_moment(self.moment, self.date_only)


def open_tariff(
    prices: Prices = None, on: MomentLike | None = None, currency: str = "USD", fx: str | float | None = None
) -> Tariff:
    currency = currency.strip().upper()
    if not re.fullmatch("[A-Z]{3}", currency):
        raise InputError(f"currency: {currency!r} is not a currency code such as USD or CNY.")
    moment, date_only = parse_moment(on, "on")
    return Tariff(load_catalog(prices), moment, date_only, currency, _parse_fx(fx, currency))


def _parse_fx(fx: str | float | None, currency: str) -> tuple[str, Decimal] | None:
    """`USD/EUR=0.92` says that one USD buys 0.92 EUR. A bare number is USD/CNY."""
    if fx is None:
        return None
    found = re.fullmatch(r"(?:([A-Z]{3})/([A-Z]{3})=)?(\d{1,9}(?:\.\d+)?)", str(fx).upper().replace(" ", ""))
    # A bare 0.14 is almost surely the inverse of what a bare number means.
    if not found or Decimal(found[3]) <= (0 if found[1] else 1):
        own = f" To show {currency}, write USD/{currency}=RATE." * (currency not in ("USD", "CNY"))
        raise InputError(f"fx: write {fx!r} like USD/CNY=7.1, meaning that one USD buys 7.1 CNY.{own}")
    base, quote, rate = found[1] or "USD", found[2] or "CNY", Decimal(found[3])
    if currency not in (base, quote):
        raise InputError(f"fx: {base}/{quote} does not convert to {currency}. Write USD/{currency}=RATE.")
    return (base, rate) if currency == quote else (quote, 1 / rate)
