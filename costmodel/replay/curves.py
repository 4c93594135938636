"""What the lab draws of a log: its gaps, and its cost against lifetime and ping limit."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from costmodel.billing.table import Array, Table
from costmodel.catalog.tariff import Tariff
from costmodel.lifetimes.offers import AUTO, choose
from costmodel.replay.costing import ModelCosts, model_costs, total_under
from costmodel.replay.policy import JITTER, Policy, Reading
from costmodel.replay.traffic import check_replayable, days_of
from costmodel.units import DAY, MINUTE, MONTH

SHORTEST_TTL = MINUTE


@dataclass(frozen=True)
class Explorer:
    """A log prepared once, so that a slider can price any lifetime and ping limit on it."""

    models: list[ModelCosts]
    recorded: Array
    _known: dict[Any, float] = field(default_factory=dict)

    @classmethod
    def of(cls, table: Table, tariff: Tariff) -> "Explorer":
        check_replayable(table)
        return cls(*model_costs(table, tariff, np.zeros(table.size, int), 1, SHORTEST_TTL - JITTER))

    def cost(self, ttl: float, pings: int = 0, reading: Reading = "likely") -> float:
        """A lifetime that is not sold is priced as the shortest that covers it. Managed caches stay as recorded."""
        if (key := (ttl, pings, reading)) in self._known:
            return self._known[key]
        policies = {}
        for model in self.models:
            if timed := [offer for offer in model.offered() if offer.sold_as != AUTO]:
                offer = choose(timed, ttl, model.traffic.listing.id, hypothetical=True)
                policies[model.traffic.listing.id] = Policy(offer, pings * offer.rule.renews)
        return self._known.setdefault(key, float(total_under(self.models, self.recorded, policies, reading)[0]))

    def lifetimes(self) -> dict[str, float]:
        return {
            offer.name: offer.seconds for model in self.models for offer in model.offered() if offer.sold_as != AUTO
        }

    def gaps(self) -> tuple[Array, Array]:
        """Each gap within a thread, and the cached tokens that had to outlast it."""
        calls = [model.traffic.calls for model in self.models]
        return np.concatenate([c.gap[~c.first] for c in calls]), np.concatenate([c.reusable[~c.first] for c in calls])

    def as_scenario(self, table: Table) -> dict[str, Any]:
        """Scenario inputs for a typical thread of the costliest model, with its real gaps."""
        traffic = max(self.models, key=lambda model: model.recorded.sum()).traffic
        calls = traffic.calls
        later = ~calls.first
        growth = np.maximum(calls.held - calls.held_before, 0)[later & ~calls.changed]
        return {
            "model": traffic.listing.id,
            "prefix": round(float(np.median(calls.held[calls.first]))),
            "tail": round(float(np.mean(calls.prompt - calls.held))),
            "reads": round(later.sum() / calls.first.sum()),
            "growth": round(float(growth.mean())) if growth.size else 0,
            "output": round(float(table.number("output")[calls.row].mean())),
            "volume": round(len(calls.row) * MONTH / DAY / days_of(table.number("time"))),
            "gaps": calls.gap[later] if later.any() else None,
        }
