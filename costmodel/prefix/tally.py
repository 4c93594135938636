"""Bill simulated calls in batches, so that memory does not grow with the file."""

from collections.abc import Iterable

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
        self._rows: list[tuple[str, str, dict[str, float]]] = []

    def add(self, model: str, explicit: bool, moment: float, amounts: dict[str, float]) -> None:
        self._rows.append((model, "explicit" if explicit else "implicit", amounts | {"time": moment}))
        if len(self._rows) >= _BATCH:
            self.ledger()

    def add_served(self, served: Served) -> None:
        self.add(served.model, bool(served.marks), served.moment, served.amounts)

    def ledger(self) -> Ledger:
        if self._rows:
            models, modes, amounts = zip(*self._rows, strict=True)
            numbers = {name: np.array([row.get(name, 0) for row in amounts], float) for name in set().union(*amounts)}
            self._ledger.add(Table(len(models), numbers, {"model": Labels.of(models), "cache_mode": Labels.of(modes)}))
            self._rows = []
        return self._ledger


def cost_of(tariff: Tariff, served: Served, variants: Iterable[dict[str, float]]) -> list[float | None]:
    """What one request would cost with each of some sets of buckets."""
    costs = []
    for amounts in variants:
        tally = Tally(tariff)
        tally.add(served.model, bool(served.marks), served.moment, amounts)
        cost = settle(tally.ledger()).cost
        costs.append(None if cost is None else float(cost))
    return costs
