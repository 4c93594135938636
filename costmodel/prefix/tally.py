"""Bill simulated calls in batches, so that memory does not grow with the file."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from costmodel.billing.bill import settle
from costmodel.billing.ledger import Ledger
from costmodel.billing.table import Labels, Table
from costmodel.catalog.tariff import Tariff
from costmodel.prefix.simulator import Served

ESTIMATES = "Token counts are estimates, scaled to the recorded prompt total where a line has one."
_BATCH = 10_000


class Tally:
    def __init__(self, tariff: Tariff) -> None:
        self._ledger = Ledger(tariff)
        self._rows: list[tuple[dict[str, str], dict[str, float]]] = []

    def add(self, served: Served) -> None:
        self._rows.append((dict(served.selectors), served.amounts | {"time": served.moment}))
        if len(self._rows) >= _BATCH:
            self.ledger()

    def ledger(self) -> Ledger:
        if self._rows:
            texts, amounts = zip(*self._rows, strict=True)
            numbers = {name: np.array([row.get(name, 0) for row in amounts], float) for name in set().union(*amounts)}
            labels = {name: Labels.of(row.get(name, "") for row in texts) for name in set().union(*texts)}
            self._ledger.add(Table(len(texts), numbers, labels))
            self._rows = []
        return self._ledger


def cost_of(tariff: Tariff, served: Served, variants: Iterable[dict[str, float]]) -> list[float | None]:
    """What one request would cost with each of some sets of buckets."""
    costs = []
    for amounts in variants:
        tally = Tally(tariff)
        tally.add(replace(served, amounts=amounts))
        cost = settle(tally.ledger()).cost
        costs.append(None if cost is None else float(cost))
    return costs
