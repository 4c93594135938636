"""How well `replay` and `explain` predict real Claude Code calls whose counts or labels are hidden from them.

Usage: python -m benchmarks.accuracy_replay DATA_FOLDER
"""

import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from costmodel.billing.rates import assign_cards, rates_of
from costmodel.billing.table import Labels, Table
from costmodel.catalog.buckets import READ, is_input
from costmodel.catalog.tariff import open_tariff
from costmodel.display import Grid, to_text
from costmodel.replay.costing import row_costs
from costmodel.replay.misses import CAUSES, HIT, find_misses
from costmodel.replay.policy import READINGS, Policy, odds_of, reads_under
from costmodel.replay.traffic import traffic_by_model
from costmodel.usage.sources import load

LONG_GAP = 300


def _unlabelled(table: Table) -> Table:
    return table.with_labels(miss_reason=Labels.constant("", table.size))


def prediction(folder: Path) -> dict[str, float]:
    """Hide what each call after a gap of over 5 minutes read, and predict it under the lifetime really in use.

    A call whose entry lived is shown as a 5m log would show it: expired, having read nothing. A call whose
    entry expired is shown as an endless lifetime would: a full hit. The replay must undo each.
    """
    table, tariff = _unlabelled(load(folder).table), open_tariff()
    positions, cards = assign_cards(table, tariff)
    bill = row_costs(table, positions, cards, [name for name in table.billables() if is_input(name)]).sum()
    errors, held = [], []
    for traffic in traffic_by_model(table, tariff):
        true = traffic.calls
        hidden = (true.gap > LONG_GAP) & ~true.first
        expired = true.gone == 1
        disguised = table.numbers[READ].copy()
        disguised[true.row[hidden]] = np.where(expired, true.reusable, 0)[hidden]
        moved = table.numbers[READ] - disguised
        seen = table.with_numbers(cache_read=disguised, cache_write_unknown=moved)
        shown = next(own for own in traffic_by_model(seen, tariff) if own.listing is traffic.listing)
        calls = replace(
            shown.calls,
            ttl=np.where(hidden, np.where(expired, 1e12, LONG_GAP), true.ttl),
            gone=np.where(hidden, ~expired, true.gone),
        )
        odds = odds_of(replace(shown, calls=calls.take(~hidden)))
        for offer in traffic.sold:
            rows = hidden & (true.ttl == offer.seconds)
            likely, best, worst = (reads_under(calls, Policy(offer), odds, reading)[rows] for reading in READINGS)
            saving = (rates_of(cards, offer.write_bucket) - rates_of(cards, READ))[positions[true.row[rows]]] / 1e6
            errors += list((true.read[rows] - likely) * saving)
            slack = 0.01 * true.held[rows]
            held += list((worst - slack <= true.read[rows]) & (true.read[rows] <= best + slack))
    return {
        "calls": len(errors),
        "error": sum(errors) / bill,
        "gross": np.abs(errors).sum() / bill,
        "held": np.mean(held),
    }


def diagnosis(folder: Path) -> Counter[tuple[str, str]]:
    """Count each provider label against the cause that `explain` gives without it."""
    table, tariff = load(folder).table, open_tariff()
    blind = _unlabelled(table)
    causes, labels = find_misses(blind, traffic_by_model(blind, tariff), tariff).cause, table.label("miss_reason")
    return Counter(
        (labels.at(row), "no miss" if cause == HIT else CAUSES[cause])
        for row, cause in enumerate(causes)
        if labels.at(row)
    )


if __name__ == "__main__":
    root = Path(sys.argv[1]) / "transcripts/claude-code"
    scores = {folder.name: prediction(folder) for folder in sorted(root.iterdir())} | {"all together": prediction(root)}
    rows = [
        [n, f"{s['calls']}", f"{s['error']:+.2%}", f"{s['gross']:.2%}", f"{s['held']:.0%}"] for n, s in scores.items()
    ]
    named = [[label, cause, str(count)] for (label, cause), count in sorted(diagnosis(root).items())]
    header = ["logs", "hidden calls", "net error", "sum of errors", "range held"]
    print(to_text([Grid(header, rows), Grid(["provider's label", "explain", "calls"], named, labels=2)]))
