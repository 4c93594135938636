"""Turn one parsed YAML document into a Provider, or say which model and field is wrong."""

import re
from collections.abc import Iterable
from itertools import combinations, pairwise
from typing import Any, TypeVar

import msgspec

from costmodel.catalog.schema import Adjustment, Cache, Dated, Model, Provider
from costmodel.errors import InputError
from costmodel.units import format_moment

T = TypeVar("T")
_LIFETIME = re.compile(r"[1-9]\d{0,4}[smhd]")


def parse_provider(document: Any, file: str) -> Provider:
    if not isinstance(document, dict) or not isinstance(document.get("models", {}), dict):
        raise InputError(f"{file}: expected `schema: 1`, `provider:` and a mapping of `models:`.")
    provider = convert({**document, "models": {}}, Provider, file)
    _check_cache(provider.cache, file)
    _check_provider(provider, file)
    # One model at a time, so that a message can name it.
    for name, fields in document.get("models", {}).items():
        where = f"{file}: model {name}"
        if not isinstance(name, str) or name.lower() in provider.models:
            raise InputError(f"{where}: the name is empty or repeated.")
        provider.models[name.lower()] = model = convert(fields, Model, where)
        _check_model(model, where)
    return provider


def convert(fields: Any, kind: type[T], where: str) -> T:
    try:
        return msgspec.convert(fields, kind, strict=False, dec_hook=lambda cls, raw: cls.parse(str(raw).strip()))
    except msgspec.ValidationError as error:
        problem, _, place = str(error).partition(" - at `$.")
        field = f", field {place.rstrip('`')}" if place else ""
        raise InputError(f"{where}{field}: {problem.rstrip('.')}.") from None


def _check_provider(provider: Provider, where: str) -> None:
    _check_sequence(provider.peak_hours, f"{where}, field peak_hours")
    for modifier in provider.modifiers:
        _check_adjustment(modifier.rates, f"{where}, modifier {modifier.names[:1]}")
    for field in ("aliases", "modifiers", "discounts"):
        entries = getattr(provider, field)
        for entry in entries:
            _check_sequence([entry], f"{where}, field {field}")
        for a, b in combinations(entries, 2):
            if _subjects(a) & _subjects(b) and max(a.start, b.start) < min(a.until, b.until):
                raise InputError(f"{where}, field {field}: two entries overlap in time. End one with `until`.")


def _subjects(entry: Any) -> set[tuple[str, str]]:
    names = getattr(entry, "names", None) or [getattr(entry, "name", "")]
    return {(name, model) for name in names for model in getattr(entry, "models", None) or [""]}


def _check_model(model: Model, where: str) -> None:
    _check_cache(model.cache, where)
    for currency in {price.currency for price in model.prices}:
        _check_sequence([p for p in model.prices if p.currency == currency], f"{where}, field prices")
    for i, price in enumerate(model.prices):
        place = f"{where}, field prices[{i}]"
        _check_lifetime_names(price.write, f"{place}.write")
        for adjustment in filter(None, [price.off_peak, *(price.tiers or [])]):
            _check_adjustment(adjustment, place)
        if any(a.over >= b.over for a, b in pairwise(price.tiers or [])):
            raise InputError(f"{place}.tiers: list tiers from the shortest prompt to the longest.")


def _check_adjustment(adjustment: Adjustment, where: str) -> None:
    if adjustment.all is None and (adjustment.input is None or adjustment.output is None):
        raise InputError(f"{where}: a change of rates needs `all`, or both `input` and `output`.")
    if adjustment.all and adjustment.all.amount is not None and not adjustment.all.relative:
        raise InputError(f"{where}: `all` is a multiple. Write {adjustment.all.amount}x.")


def _check_sequence(entries: Iterable[Dated], where: str) -> None:
    """Each entry runs to its `until`, or else to the next entry."""
    previous = None
    for entry in entries:
        start = format_moment(entry.start)
        if entry.until <= entry.start:
            raise InputError(f"{where}: the entry from {start} ends before it starts.")
        if previous and (entry.start <= previous.start or entry.start < previous.until < float("inf")):
            raise InputError(f"{where}: the entry from {start} overlaps the one before it. List them oldest first.")
        previous = entry


def _check_cache(cache: Cache | None, where: str) -> None:
    if cache:
        _check_lifetime_names(cache.lifetimes.keys() - {"auto"}, f"{where}, field cache.lifetimes")
        if "auto" in cache.lifetimes and not cache.lifetimes["auto"].assumed:
            raise InputError(f"{where}, field cache.lifetimes.auto: state the `assumed` lifetime, such as 5m.")


def _check_lifetime_names(names: Iterable[str], where: str) -> None:
    for name in names:
        if not _LIFETIME.fullmatch(name):
            raise InputError(f"{where}: {name!r} is not a lifetime. Write it like 5m or 1h.")
