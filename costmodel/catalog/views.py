"""The catalog as people read it: rates on a date, a model's history, and what changed."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from decimal import Decimal
from typing import Any, Unpack

from costmodel.catalog.buckets import OUTPUT, READ, STORAGE, UNCACHED, in_order, is_write
from costmodel.catalog.cards import Call, rate_card
from costmodel.catalog.catalog import Listing
from costmodel.catalog.tariff import Pricing, Tariff, open_tariff
from costmodel.display import Block, Grid, Notes, Result
from costmodel.errors import InputError
from costmodel.units import MomentLike, format_duration, format_moment

Row = dict[str, Any]


@dataclass(frozen=True, repr=False)
class PriceList(Result):
    """Rates per million tokens. A rate that is absent is unknown or not sold."""

    title: str
    rows: list[Row]
    grid: Grid
    notes: list[str]
    tariff: Tariff

    def to_dict(self) -> dict[str, Any]:
        stamp = {
            "on": self.tariff.on,
            "currency": self.tariff.currency,
            "prices_version": self.tariff.catalog.version,
        }
        return stamp | {"prices": self.rows, "notes": self.notes}

    def records(self) -> Iterator[dict[str, object]]:
        for row in self.rows:
            yield {name: value for name, value in row.items() if not isinstance(value, dict)} | row.get("rates", {})

    def blocks(self) -> list[Block]:
        return [self.title, self.grid, Notes("Notes", self.notes)]


def prices(model: str | None = None, **pricing: Unpack[Pricing]) -> PriceList:
    """Rates and cache ratios on a date: of every model, or of one with its tiers and sources."""
    tariff = open_tariff(**pricing)
    title = f"{tariff.currency} per million tokens on {tariff.on}"
    if model is None:
        rows = [_row(listing, tariff) for listing in _current(tariff)]
        notes = [f"{row['model']} is not shown: {row['unpriced']}." for row in rows if not row["rates"]]
        rows = [row for row in rows if row["rates"]]
        return PriceList(title, rows, _rate_grid(rows, ["model"], ["confidence"]), notes, tariff)
    listing = tariff.catalog.require(model, tariff.moment).listing
    rows = list(_variants(listing, tariff))
    if not rows:
        raise InputError(f"{listing.id} has no price on {tariff.on}: {_row(listing, tariff)['unpriced']}.")
    cache = tariff.catalog.cache_rules(listing)
    minimum = listing.model.min_prefix
    notes = [f"Minimum prefix: {'unknown' if minimum is None else f'{minimum:,} tokens'}.", _source(rows[0])]
    notes += filter(None, [listing.model.note, cache.note, *(life.note for life in cache.lifetimes.values())])
    return PriceList(f"{listing.id}: {title}", rows, _rate_grid(rows, ["variant"], []), notes, tariff)


def price_history(model: str, **pricing: Unpack[Pricing]) -> PriceList:
    """Every list price that a model has had, in one currency."""
    tariff = open_tariff(**pricing)
    listing = tariff.catalog.require(model, -math.inf).listing
    starts = sorted({p.start for p in listing.all_prices() if p.currency == tariff.currency})
    if not starts:
        raise InputError(
            f"{listing.id} has no {tariff.currency} prices. Try --currency {listing.all_prices()[0].currency}."
        )
    rows = [_row(listing, replace(tariff, moment=start, date_only=True)) for start in starts]
    title = f"{listing.id}: {tariff.currency} per million tokens"
    aliases = [alias for alias in tariff.catalog.providers[listing.provider].aliases if alias.name == listing.id]
    notes = [f"From {format_moment(alias.start)} this name bills as {alias.model}." for alias in aliases]
    return PriceList(title, rows, _rate_grid(rows, ["start"], ["confidence"]), [*map(_source, rows), *notes], tariff)


def price_changes(
    before: MomentLike, after: MomentLike | None, model: str | None = None, **pricing: Unpack[Pricing]
) -> PriceList:
    """Each rate that differs between two dates. A name is followed to the model that it bills as."""
    old, new = (open_tariff(**{**pricing, "on": on}) for on in (before, after))  # type: ignore[arg-type]
    listings = [old.catalog.require(model, old.moment).listing] if model else old.catalog.listings.values()
    rows: list[Row] = []
    for listing in listings:
        was, now = (_rates_by_variant(listing, tariff) for tariff in (old, new))
        changed = [key for key in {**was, **now} if was.get(key) != now.get(key)]
        shown = changed if was else [key for key in changed if key[0] == "list"]
        rows += [
            {"model": listing.id, "variant": k[0], "bucket": k[1], "before": was.get(k), "after": now.get(k)}
            for k in shown
        ]
    cells = [[r["model"], r["variant"], r["bucket"], _plain(r["before"]), _plain(r["after"]), _change(r)] for r in rows]
    grid = Grid(["model", "variant", "bucket", old.on, new.on, "change"], cells, labels=3)
    return PriceList(f"Changes in {new.currency} per million tokens", rows, grid, [], new)


def rules_grid(tariff: Tariff) -> Grid:
    """The providers' cache rules side by side, one row for each lifetime."""
    found: dict[tuple[str, ...], list[Row]] = {}
    for listing in _current(tariff):
        for name, life in tariff.catalog.cache_rules(listing).lifetimes.items():
            currency = listing.all_prices()[0].currency
            row = _row(listing, replace(tariff, currency=currency), explicit=name != "auto")
            if life.covers(tariff.moment) and row["rates"]:
                length = f"auto (assumed {format_duration(life.assumed)})" if life.assumed else name
                write = row["ratios"].get(f"cache_write_{name}", None if life.write else 1)
                key = (
                    listing.provider,
                    "any length" if life.any_length else length,
                    "yes" if life.renews else "no",
                )
                found.setdefault((*key, "per token-hour" if life.storage else "none"), []).append(
                    row | {"write": write}
                )
    rows = [
        [*key, _range([r["write"] for r in alike], "x"), _range([r["ratios"].get(READ) for r in alike], "x")]
        + [_range([r["min_prefix"] for r in alike], "")]
        for key, alike in found.items()
    ]
    return Grid(
        ["provider", "lifetime", "a read renews", "storage fee", "write", "read", "minimum prefix"],
        rows,
        labels=4,
    )


def _current(tariff: Tariff) -> list[Listing]:
    """Models that bill under their own name on the date."""
    listings = tariff.catalog.listings.values()
    return [listing for listing in listings if tariff.catalog.require(listing.id, tariff.moment).listing is listing]


def _row(listing: Listing, tariff: Tariff, **variant: Any) -> Row:
    off_peak = tariff.is_off_peak(listing.provider)
    card = rate_card(tariff, replace(Call(listing.id, tariff.moment, off_peak=off_peak, explicit=False), **variant))
    base = card.rates.get(UNCACHED)
    cached = [name for name in card.rates if name == READ or is_write(name)]
    ratios = {name: float(card.rates[name] / base) for name in cached if base}
    row = {
        "model": card.model,
        "provider": card.provider,
        "variant": card.variant or "list",
        "rates": card.rates,
    }
    row |= {"ratios": ratios, "min_prefix": listing.model.min_prefix, "thresholds": card.thresholds}  # type: ignore[dict-item]
    return row | (asdict(card.entry) if card.entry else {"unpriced": card.unpriced_because})


def _variants(listing: Listing, tariff: Tariff) -> Iterator[Row]:
    base = _row(listing, tariff)
    names = dict.fromkeys(rule.names[0] for rule in tariff.catalog.providers[listing.provider].modifiers)
    variants: list[Row] = [{}, {"off_peak": False}, {"off_peak": True}, {"explicit": True}]
    variants += [{"prompt": (over + 1, over + 1)} for over in base["thresholds"]]
    variants += [{"modifiers": (name,)} for name in names]
    rows = (_row(listing, tariff, **variant) for variant in variants)
    yield from {row["variant"]: row for row in rows if row["rates"]}.values()


def _rates_by_variant(listing: Listing, tariff: Tariff) -> dict[tuple[str, str], Decimal]:
    """The list, off-peak and long-context rates. Peak is the list price."""
    rows = [row for row in _variants(listing, tariff) if row["variant"].startswith(("over", "off-peak"))]
    rows.insert(0, _row(listing, tariff, off_peak=False) | {"variant": "list"})
    return {(row["variant"], name): rate for row in rows for name, rate in row["rates"].items()}


def _rate_grid(rows: list[Row], first: list[str], last: list[str]) -> Grid:
    storage = [STORAGE] if any(STORAGE in row["rates"] for row in rows) else []
    cells = [
        [
            *(row[name] for name in first),
            _plain(row["rates"].get(UNCACHED), "unknown"),
            _with_ratio(row, READ),
        ]
        + [", ".join(f"{n.split('_')[-1]} {_with_ratio(row, n)}" for n in in_order(row["rates"]) if is_write(n)) or "-"]
        + [_plain(row["rates"].get(OUTPUT), "unknown"), *(_plain(row["rates"].get(name)) for name in storage)]
        + [row.get(name, "") for name in last]
        for row in rows
    ]
    return Grid([*first, "input", "read", "write", "output", *("storage/h" for _ in storage), *last], cells)


def _with_ratio(row: Row, name: str) -> str:
    ratio = row["ratios"].get(name)
    if ratio is None:
        return _plain(row["rates"].get(name), "unknown")
    fraction = f" = 1/{1 / ratio:.3g}" if 0 < ratio < 0.05 else ""
    return f"{_plain(row['rates'][name])} ({ratio:.3g}x{fraction})"


def _plain(rate: Decimal | None, absent: str = "-") -> str:
    return absent if rate is None else f"{float(rate):.7g}"


def _change(row: Row) -> str:
    if row["before"] and row["after"] is not None:
        return f"{row['after'] / row['before'] - 1:+.1%}"
    return "ended" if row["after"] is None else "new"


def _source(row: Row) -> str:
    text = f"From {row['start']}: {row['source']} ({row['confidence']}, checked {row['checked']}). {row['note']}"
    return text.strip()


def _range(values: list[float | None], unit: str) -> str:
    known = sorted(value for value in values if value is not None)
    ends = dict.fromkeys(f"{value:,.4g}{unit}" if unit else f"{value:,}" for value in known[:1] + known[-1:])
    return ", or ".join(filter(None, [" to ".join(ends), ("unknown" if None in values else "")]))
