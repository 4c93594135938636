"""Describe recorded usage as a workload: one route for each kind of conversation."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, date, datetime, tzinfo
from typing import Unpack

import numpy as np

from costmodel.billing.periods import month_after, time_zone
from costmodel.billing.rates import modifiers_by_row
from costmodel.billing.table import Table, group_rows
from costmodel.catalog.buckets import METERS, OUTPUT
from costmodel.catalog.tariff import Tariff, open_tariff
from costmodel.errors import InputError
from costmodel.files import PathLike
from costmodel.lifetimes.expiry import Floats
from costmodel.lifetimes.offers import Offer, choose
from costmodel.planning.kinds import Kind, fitted_fields
from costmodel.planning.markets import BATCH, Month, markets_for
from costmodel.planning.workloads import MAX_TURNS, SCHEMA, parse_product, write_workload
from costmodel.replay.calls import Traffic
from costmodel.replay.policy import Policy, odds_of, reads_under
from costmodel.replay.traffic import check_replayable, days_of, start_times, traffic_by_model
from costmodel.units import DAY, MONTH, format_moment, format_rough_duration, plural
from costmodel.usage.inputs import Source
from costmodel.usage.request import Options, split_options
from costmodel.usage.sources import load

_KIND = 3
"""Conversations of one kind differ by less than this factor in their turns."""
_ENOUGH_FOR_HOURS = 200


@dataclass(frozen=True)
class _Log:
    table: Table
    days: float
    zone: tzinfo


def fit_workload(
    source: Source, file: PathLike | None = None, tz: str = "UTC", **options: Unpack[Options]
) -> dict[str, object]:
    """The workload that describes some usage, scaled to 30 days. `plan` takes it, and it is saved to any `file`."""
    reading, pricing = split_options(options)
    usage, tariff = load(source, **reading), open_tariff(**pricing)
    table = usage.table
    check_replayable(table)
    if not (traffic := traffic_by_model(table, tariff, always_cached=True)):
        raise InputError("None of the usage is on a model that the catalog has, with a prompt cache.")
    first, last = start_times(table).min(), start_times(table).max()
    log = _Log(table, days_of(start_times(table)), time_zone(tz))
    routes = dict(route for own in traffic for route in _routes(own, log))
    fitted = sum(len(own.calls.row) for own in traffic)
    length = format_rough_duration(last - first)
    notes = [
        f"Fitted to {plural(fitted, 'call')} from {format_moment(first, True)} on, over {length}.",
        f"Volumes are scaled to 30 days, taking that as {log.days:.3g} of them.",
        "Routes are split by a conversation's length, which is not known when it starts, so compare whole lifetimes.",
    ]
    if others := int((table.number("requests") > 0).sum()) - fitted:
        notes.append(f"It leaves out {plural(others, 'call')} on models that the catalog lacks, or with no cache.")
    if any(table.number(meter).any() for meter in METERS):
        notes.append("It leaves out searches, paid tools and storage.")
    if problems := usage.findings.problems:
        notes.append(f"Some of the usage could not be read ({plural(len(problems), 'problem')}), which a bill lists.")
    document: dict[str, object] = {
        "schema": SCHEMA,
        "note": " ".join(notes),
        "month": None,
        "time_zone": tz,
        "routes": routes,
    }
    document["month"] = f"{_priced_month(document, tariff, datetime.fromtimestamp(last, UTC).date()):%Y-%m}"
    if file:
        write_workload(document, file)
    return document


def _priced_month(document: dict[str, object], tariff: Tariff, last: date) -> date:
    """The usage's last month, or the next if one of its models came out during it."""
    product, month = parse_product(document), last.replace(day=1)
    try:
        for route in product.routes:
            markets_for(route, Month(tariff, month, product.time_zone))
    except InputError:
        return month_after(month)
    return month


def _routes(traffic: Traffic, log: _Log) -> Iterator[tuple[str, dict[str, object]]]:
    """A conversation ends where its prompt is compacted or rewritten, because no lifetime bridges that."""
    calls = traffic.calls
    unexplained = (calls.gone == 0) & ~calls.hit & (calls.reusable > 0) & (calls.ttl > 0) & (not traffic.automatic)
    codes, modifiers = modifiers_by_row(log.table)
    codes = codes[calls.row]
    opens = calls.first | calls.changed | unexplained | (codes != np.roll(codes, 1))
    opens |= np.arange(len(opens)) % MAX_TURNS == 0
    conversation = np.cumsum(opens) - 1
    sizes = np.ceil(np.log(np.bincount(conversation)) / np.log(_KIND) - 1e-9).astype(int)[conversation]
    kinds, leaders = group_rows(codes, sizes)
    reads = _replayed_reads(traffic)
    for kind, leader in enumerate(leaders):
        rows = kinds == kind
        own = Kind(calls.take(rows), opens[rows], [(offer, read[rows]) for offer, read in reads], traffic.automatic)
        hours, names = _hours(own.calls.start[own.opens], log.zone), modifiers[codes[leader]]
        count, most = int(own.opens.sum()), _KIND ** int(sizes[leader])
        route: dict[str, object] = {"model": traffic.listing.id, "modifiers": list(names)}
        route |= {"conversations": float(f"{count * MONTH / DAY / log.days:.5g}"), "hours": hours}
        busy = 24 * sum(weight**2 for weight in hours) / sum(hours) ** 2 if hours else 1
        route |= fitted_fields(own, busy * count / log.days / DAY)
        route |= {"batch_hit_rate": 1} if BATCH in names else {}  # the log's own hits are fitted already
        route["output"] = round(float(log.table.number(OUTPUT)[own.calls.row].mean()))
        turns = "1 turn" if most == 1 else f"{most // _KIND + 1}-{most} turns"
        yield " ".join([traffic.listing.id, *names, turns]), {name: v for name, v in route.items() if v != []}


def _replayed_reads(traffic: Traffic) -> list[tuple[Offer, Floats]]:
    """What each call reads under the model's own lifetimes, and under the usual two where it has only one."""
    sold = [offer for offer in traffic.sold if offer.rule.renews] or traffic.sold
    usual = [choose(sold, ttl, "", hypothetical=True) for ttl in ("5m", "1h") if len(sold) < 2]
    odds = odds_of(traffic)
    return [(offer, reads_under(traffic.calls, Policy(offer), odds, "likely")) for offer in (*sold, *usual)]


def _hours(starts: Floats, zone: tzinfo) -> list[float]:
    if len(starts) < _ENOUGH_FOR_HOURS:
        return []
    counts = np.bincount(
        [datetime.fromtimestamp(t, zone).hour for t in starts[:: len(starts) // 5000 + 1]], minlength=24
    )
    return [round(float(count / counts.max()), 3) for count in counts]
