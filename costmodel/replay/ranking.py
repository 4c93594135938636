"""Score every policy on some segments of a log, and decide whether a change is worth making."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from costmodel.billing.table import Array, Table
from costmodel.catalog.tariff import Tariff
from costmodel.errors import InputError
from costmodel.lifetimes.offers import AUTO, NONE
from costmodel.replay.costing import ModelCosts, model_costs, total_under
from costmodel.replay.policy import Policy, Reading
from costmodel.replay.traffic import start_times
from costmodel.replay.whatif import traffic_notes
from costmodel.units import DAY, MONTH, format_duration, plural

RECORDED = "as recorded"
PING_LIMITS = (1, 2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 48)
WORTHWHILE = 0.01
"""A smaller share of the bill is not worth a change."""
SAFETY = 1 / 3
"""A saving must survive this much of the way from the estimate to the worst reading."""
_STRIKING = 0.2
_QUIET_GAP = 120


@dataclass(frozen=True)
class Choice:
    policy: str
    cost: float
    range: tuple[float, float]
    savings: float
    """The recorded cost minus `cost`."""
    expected_savings: float
    """The same, or for keep-alive what the later half of the traffic suggests, if that is less."""
    monthly_savings: float | None
    setting: str = ""
    ttl: str | None = None
    keep_alive: int = 0


@dataclass(frozen=True)
class Ranking:
    """`options` are cheapest first. `decision` is `switch`, `keep` or `too close to call`."""

    keys: dict[str, str]
    recorded_cost: float
    options: tuple[Choice, ...]
    floor: float
    decision: str
    advised: Choice
    hopeful: Choice | None
    """Another option that is far cheaper in the best reading."""

    def to_dict(self) -> dict[str, Any]:
        return self.keys | asdict(self)


@dataclass
class Scores:
    """Costs as arrays of segments by halves: the earlier traffic, then the later."""

    models: list[ModelCosts]
    recorded: Array
    months: float | None
    known: dict[Any, Array] = field(default_factory=dict)

    @classmethod
    def of(cls, table: Table, tariff: Tariff, segment: Array, count: int, breaks: float | None) -> "Scores":
        start = start_times(table)
        order = np.lexsort((start, segment))
        sizes = np.bincount(segment)
        middles = start[order][np.cumsum(sizes) - (sizes + 1) // 2]
        models, recorded = model_costs(
            table, tariff, 2 * segment + (start >= middles[segment]), 2 * count, _QUIET_GAP, breaks
        )
        if not models:
            raise InputError("None of the models has known cache prices, so there is nothing to compare.")
        days = np.ptp(start)
        return cls(models, recorded, days / MONTH if days >= DAY else None)

    def cost(self, ttl: str, pings: int = 0, reading: Reading = "likely") -> Array:
        if (key := (ttl, pings, reading)) not in self.known:
            if ttl in (NONE, "floor"):
                own = (model.uncached() if ttl == NONE else model.with_foresight() for model in self.models)
                cells = sum((cost - m.recorded for cost, m in zip(own, self.models, strict=True)), self.recorded)
            else:
                policies = {
                    m.traffic.listing.id: Policy(o, pings) for m in self.models for o in m.offered() if o.name == ttl
                }
                cells = total_under(self.models, self.recorded, policies, reading)
            self.known[key] = cells.reshape(-1, 2)
        return self.known[key]

    def ranking(self, keys: dict[str, str], rows: Any) -> Ranking:
        recorded = float(self.recorded.reshape(-1, 2)[rows].sum())
        options = list(self._choices(rows, recorded))
        current = Choice(RECORDED, recorded, (recorded, recorded), 0.0, 0.0, 0.0 if self.months else None)
        if not any(o.cost == recorded for o in options):
            options.append(current)
        best = max([current, *options], key=lambda option: option.expected_savings)
        doubt = SAFETY * (best.range[1] - best.cost)
        sure = best.expected_savings > max(WORTHWHILE * recorded, doubt)
        present = self._present(rows)
        rival = min(options, key=lambda option: option.range[0])
        hopeful = rival if rival.range[0] < best.range[0] - _STRIKING * recorded else None
        # Neither a guessed prefix nor the lack of proof of a shared one is enough to act on.
        sure = sure and not (hopeful and best.ttl == NONE) and not any(m.brief.calls.guessed.any() for m in present)
        decision = "keep" if best is current else "switch" if sure else "too close to call"
        floor = min(float(self.cost("floor")[rows].sum()), *(option.cost for option in options))
        return Ranking(
            keys, recorded, tuple(sorted(options, key=lambda option: option.cost)), floor, decision, best, hopeful
        )

    def _present(self, rows: Any) -> list[ModelCosts]:
        return [model for model in self.models if model.recorded.reshape(-1, 2)[rows].any()]

    def _choices(self, rows: Any, recorded: float) -> Iterator[Choice]:
        present = self._present(rows)
        sold = {offer.name: offer for model in present for offer in model.offered()}
        for name, offer in sold.items():
            settings = (o.rule.setting for model in present for o in model.offered() if o.name == name)
            setting = " ".join(dict.fromkeys(filter(None, settings)))
            sellers = {m.traffic.listing.provider for m in present if name in [o.name for o in m.offered()]}
            scope = (
                f" at {', '.join(sorted(sellers))}"
                if any(m.traffic.listing.provider not in sellers for m in present)
                else ""
            )
            yield self._choice(rows, recorded, name, 0, setting, scope)
            if offer.rule.renews and name != AUTO:
                pings = min(PING_LIMITS, key=lambda limit: self.cost(name, limit)[rows, 0].sum())
                every = format_duration(Policy(offer).interval)
                ping = f"While a thread is idle, resend its prefix every {every}, at most {plural(pings, 'time')}."
                yield self._choice(rows, recorded, name, pings, f"{setting} {ping}".strip(), scope)
        implicit = any(model.traffic.cache.breakpoint_after_tail for model in present)
        off = (
            "Use explicit mode with no marker, or first try one before the tail."
            if implicit
            else "Remove the breakpoints."
        )
        yield self._choice(rows, recorded, NONE, 0, off)

    def _choice(self, rows: Any, recorded: float, ttl: str, pings: int, setting: str, scope: str = "") -> Choice:
        def total(reading: Reading) -> float:
            cost = float(self.cost(ttl, pings, reading)[rows].sum())
            return recorded if abs(cost - recorded) <= 1e-11 * recorded else cost

        cost, ends = total("likely"), [total("best"), total("worst")]
        savings = recorded - cost
        if pings:
            later = self.recorded.reshape(-1, 2)[rows, 1].sum()
            savings = min(savings, float(recorded * (1 - self.cost(ttl, pings)[rows, 1].sum() / (later or 1))))
        name = "no cache" if ttl == NONE else f"{ttl} + keep-alive {pings}" if pings else ttl
        monthly = savings / self.months if self.months else None
        return Choice(
            name + scope,
            cost,
            (min(cost, *ends), max(cost, *ends)),
            recorded - cost,
            savings,
            monthly,
            setting,
            ttl,
            pings,
        )

    def notes(self, table: Table) -> list[str]:
        notes = [
            "A ping limit is chosen on the earlier half of the calls. What you can expect it to save is what it saves "
            "on the later half, scaled up, if that is less. Pings need your own client or a proxy.",
            "A model that does not sell a lifetime stays as recorded under it.",
        ]
        notes += ["The log covers under a day, so no monthly figure is given."] if self.months is None else []
        return notes + [note for model in self.models for note in traffic_notes(table, model.traffic)]
