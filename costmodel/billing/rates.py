"""Find each row's rate card. Rows that must share a card are resolved once."""

import math
import re
from collections.abc import Sequence

import numpy as np

from costmodel.billing.table import Array, Labels, Table, group_rows
from costmodel.catalog.cards import Call, Card, rate_card
from costmodel.catalog.peak import SLOT, as_at, is_peak
from costmodel.catalog.schema import PeakHours
from costmodel.catalog.tariff import Tariff
from costmodel.units import DAY

MODIFIER_COLUMNS = ("service_tier", "speed", "inference_geo", "batch", "completion_window")
SELECTORS = (*MODIFIER_COLUMNS, "window", "context_window", "cache_mode", "refused_as")
NEUTRAL = {"", "--", "standard", "default", "auto", "global", "not_available", "on_demand", "unspecified"}
NEUTRAL |= {"false", "0", "no", "none", "null", "24h", "standard_only", "unlabeled"}
_PEAK, _OFF_PEAK, _UNKNOWN = 0, 1, 2


def assign_cards(table: Table, tariff: Tariff) -> tuple[Array, list[Card]]:
    """Each row's position in a list of cards. A row with no time is priced at the tariff's moment."""
    time, models = table.number("time"), table.label("model")
    moments = np.where(np.isnan(time), tariff.moment, time)
    epochs, starts = _epochs(np.full(table.size, tariff.moment) if tariff.reprices else moments, tariff.catalog.changes)
    bounds = tariff.catalog.thresholds
    prompts = table.numbers["prompt"] if "prompt" in table.numbers else table.input_tokens()
    bands = _rank(prompts, bounds, "left")
    summed = table.summed()
    windows = _windows(table, tariff, moments, epochs, starts)
    selectors = {name: table.labels[name] for name in SELECTORS if name in table.labels}
    groups, rows = group_rows(models.codes, epochs, bands, summed, windows, *(s.codes for s in selectors.values()))

    cards: dict[Card, int] = {}
    positions = []
    for row in rows:
        chosen = {name: column.at(row).strip().lower() for name, column in selectors.items()}
        least = bounds[bands[row] - 1] + 1 if bands[row] else 0
        call = Call(
            models.at(row),
            starts[epochs[row]],
            _prompt_range(chosen.get("context_window", ""), least) if summed[row] else (least, least),
            off_peak=(False, True, None)[windows[row]],
            modifiers=_modifiers(chosen),
            explicit={"explicit": True, "implicit": False}.get(chosen.get("cache_mode", "")),
            refused_as=chosen.get("refused_as", ""),
        )
        positions.append(cards.setdefault(rate_card(tariff, call), len(cards)))
    return np.array(positions, np.int32)[groups], list(cards)


def modifiers_by_row(table: Table) -> tuple[Array, list[tuple[str, ...]]]:
    """Each row's position in a list of sets of modifiers."""
    columns = {name: table.label(name) for name in MODIFIER_COLUMNS}
    groups, rows = group_rows(*(column.codes for column in columns.values()))
    found = [_modifiers({name: column.at(row).strip().lower() for name, column in columns.items()}) for row in rows]
    distinct = list(dict.fromkeys(found))
    return np.array([distinct.index(names) for names in found])[groups], distinct


def rates_of(cards: Sequence[Card], name: str) -> Array:
    """One bucket's rate on each card, as floats. NaN where it has none."""
    return np.array([float(card.rates.get(card.bucket_for(name), math.nan)) for card in cards])


def _rank(values: Array, edges: Sequence[float], side: str) -> Array:
    """`searchsorted`, comparing only with the edges that the values straddle."""
    low, high = np.searchsorted(edges, [values.min(), values.max()], side) if len(values) else (0, 0)  # type: ignore[call-overload]
    ranks = np.full(len(values), low, np.int16)
    for edge in edges[low:high]:
        ranks += values > edge if side == "left" else values >= edge
    return ranks


def _epochs(moments: Array, changes: Sequence[float]) -> tuple[Array, list[float]]:
    return _rank(moments, changes, "right"), [changes[0] - DAY, *changes]


def _windows(table: Table, tariff: Tariff, moments: Array, epochs: Array, starts: Sequence[float]) -> Array:
    windows = np.zeros(table.size, np.int8)
    models, catalog = table.label("model"), tariff.catalog
    pairs, rows = group_rows(models.codes, epochs)
    matches = [catalog.find(models.at(row), starts[epochs[row]]) for row in rows]
    providers = Labels(pairs, [match.listing.provider if match else "" for match in matches])
    for name in set(providers.values) - {""}:
        if calendars := catalog.providers[name].peak_hours:
            if tariff.reprices:
                calendars = as_at(calendars, tariff.moment)
            own = np.flatnonzero(providers.lookup(value == name for value in providers.values))
            windows[own] = _window_of_spans(calendars, moments[own], table.number("span")[own])
            if tariff.date_only:
                windows[own[np.isnan(table.number("time")[own])]] = _UNKNOWN
    if stated := table.labels.get("window"):
        known = {"peak": _PEAK, "offpeak": _OFF_PEAK}
        given = stated.lookup(known.get(re.sub("[^a-z]", "", value.lower()), -1) for value in stated.values)
        windows = np.where(given >= 0, given, windows)
    return windows


def _window_of_spans(calendars: Sequence[PeakHours], moments: Array, spans: Array) -> Array:
    windows = np.where(is_peak(calendars, moments), _PEAK, _OFF_PEAK)
    wide = np.flatnonzero(spans > 0)
    periods, period_of = np.unique(np.c_[moments[wide], spans[wide]], axis=0, return_inverse=True)
    peaks = [is_peak(calendars, np.arange(at - at % SLOT, at + min(span, 14 * DAY), SLOT)) for at, span in periods]
    windows[wide[np.array([peak.any() and not peak.all() for peak in peaks], bool)[period_of]]] = _UNKNOWN
    return windows


def _prompt_range(context_window: str, most: float) -> tuple[float, float]:
    """What an export's `≤ 200k`, `> 200k` or `200k-1M` says of the prompts in a summed row."""
    sizes = [float(n) * {"k": 1e3, "m": 1e6, "": 1}[u] for n, u in re.findall(r"(\d+)\s*([km]?)", context_window)]
    if len(sizes) == 2:
        return (sizes[0] + 1 if sizes[0] else 0), min(most, sizes[1])
    if len(sizes) == 1:
        return (sizes[0] + 1, most) if context_window.startswith(">") else (0, min(most, sizes[0]))
    return 0, most


def _modifiers(chosen: dict[str, str]) -> tuple[str, ...]:
    names = {name: chosen[name] for name in MODIFIER_COLUMNS if chosen.get(name, "") not in NEUTRAL}
    if names.get("batch") in ("true", "1", "yes"):
        names["batch"] = "batch"
    return tuple(sorted(set(names.values())))
