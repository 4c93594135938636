"""Every way to cache one workload on a model, and the best way on each of several models."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from costmodel.billing.bill import Bill
from costmodel.billing.ledger import merged_notes
from costmodel.catalog.tariff import Tariff
from costmodel.display import Block, Grid, Notes, Shown
from costmodel.errors import InputError
from costmodel.lifetimes.offers import AUTO, NONE
from costmodel.scenario.inputs import Scenario, describe
from costmodel.scenario.outcome import scenario_notes
from costmodel.scenario.pricing import bill_of, costs_of
from costmodel.scenario.terms import Terms, terms_for
from costmodel.scenario.thresholds import fewest_reads
from costmodel.units import format_amount

if TYPE_CHECKING:
    import pandas as pd

NO_CACHE, AFTER_TAIL, KEEP_ALIVE = "no cache", "breakpoint after tail", "keep-alive"
_PING_LIMITS = np.array([*range(1, 17), 20, 24, 32, 48, 64])


@dataclass(frozen=True)
class Option:
    name: str
    scenario: Scenario
    terms: Terms
    cost: float
    cost_without_cache: float
    free_pings: bool = False
    """Whether the ping limit was chosen here, and so may be chosen again for another gap."""

    def costs_at(self, gaps: Any) -> Any:
        limits = _PING_LIMITS[:, None] if self.free_pings else self.scenario.keep_alive
        costs = costs_of(replace(self.scenario, gap=gaps, keep_alive=limits), self.terms).cost
        return np.broadcast_to(costs, (np.size(limits), len(gaps))).min(axis=0)

    @property
    def savings(self) -> float:
        return self.cost_without_cache - self.cost

    @property
    def label(self) -> str:
        pings = self.scenario.keep_alive
        return f"{self.name} (up to {pings} ping{'s' * (pings != 1)})" if pings else self.name

    @property
    def hypothetical(self) -> bool:
        return bool(self.terms.offer and self.terms.offer.hypothetical)

    def bill(self) -> Bill:
        return bill_of(self.scenario, self.terms, scenario_notes(self.scenario, self.terms.min_prefix))


@dataclass(frozen=True, repr=False)
class Comparison(Shown):
    """Options, cheapest first. `left_out` says what could not be priced."""

    options: tuple[Option, ...]
    left_out: tuple[str, ...]
    assumptions: tuple[str, ...]
    tariff: Tariff
    asked: str = ""
    """The name of the option with the scenario's own TTL."""

    @property
    def chosen(self) -> Option:
        return next((option for option in self.options if option.name == self.asked), self.best)

    @property
    def best(self) -> Option:
        """The cheapest option that is really sold."""
        return next(option for option in self.options if not option.hypothetical)

    def winners_at(self, gaps: Any) -> list[Option]:
        """The cheapest sold option at each mean gap. Of equals, the simplest wins."""
        sold = sorted((o for o in self.options if not o.hypothetical), key=lambda o: (o.name != NO_CACHE, len(o.name)))
        return [sold[i] for i in np.argmin([o.costs_at(gaps) * (1 + 1e-9 * i) for i, o in enumerate(sold)], axis=0)]

    def _rows(self) -> list[dict[str, Any]]:
        return [
            {"model": o.terms.listing.id, "option": o.label, "cost": o.cost}
            | {"cost_without_cache": o.cost_without_cache, "savings": o.savings}
            | {"break_even_reads": fewest_reads(o.scenario, o.terms)}
            for o in self.options
        ]

    def to_frame(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self._rows()).astype({"break_even_reads": "Int64"})

    def to_dict(self) -> dict[str, Any]:
        stamp = {
            "currency": self.tariff.currency,
            "on": self.tariff.on,
            "prices_version": self.tariff.catalog.version,
        }
        return stamp | {"options": self._rows(), "unpriced": self.left_out, "assumptions": self.assumptions}

    def blocks(self) -> list[Block]:
        rows = [
            [row["model"], row["option"], format_amount(row["cost"]), format_amount(row["savings"])]
            + ["never" if row["break_even_reads"] is None else f"{row['break_even_reads']:,}"]
            for row in self._rows()
        ]
        header = ["model", "option", f"cost ({self.tariff.currency})", "savings", "pays from read"]
        notes = [Notes("Not priced", self.left_out), Notes("Assumptions", self.assumptions)]
        return [f"Prices of {self.tariff.on}.", Grid(header, rows, labels=2), *notes]


def compare_options(
    model: str, prefix: int | str, tail: int | str = 0, reads: int | str = 1, **inputs: Any
) -> Comparison:
    """No cache, each lifetime on sale, keep-alive, and the provider's default breakpoint. Inputs as in `breakeven`.

    Keep-alive uses the given ping limit, or else the cheapest one up to 64.
    """
    return options_of(*describe(inputs | {"model": model, "prefix": prefix, "tail": tail, "reads": reads}))


def compare_models(
    models: Iterable[str], prefix: int | str, tail: int | str = 0, reads: int | str = 1, **inputs: Any
) -> Comparison:
    """Each model under its own cheapest option, for the same token counts."""
    names = [models] if isinstance(models, str) else list(models)
    given = {"model": next(iter(names), None), "prefix": prefix, "tail": tail, "reads": reads}
    return models_of(names, *describe(inputs | given))


def options_of(scenario: Scenario, tariff: Tariff) -> Comparison:
    plain = replace(scenario, ttl=NONE, keep_alive=0, after_tail=False)
    base = terms_for(plain, tariff)
    own = replace(plain, ttl=scenario.ttl)
    # A TTL that cannot be read or is not sold is the caller's mistake, not an option to leave out.
    asked = _name(own, terms_for(own, tariff)) if base.sold and scenario.ttl != NONE else NO_CACHE
    options, left_out = [_option(NO_CACHE, plain, base)], []
    for candidate in _candidates(scenario, base):
        try:
            terms = terms_for(candidate, tariff)
            option = _option(_name(candidate, terms), _with_ping_limit(candidate, scenario, terms), terms)
            options.append(replace(option, free_pings=candidate.keep_alive > 0 and not scenario.keep_alive))
        except InputError as error:
            left_out.append(str(error))
    unique = {option.name: option for option in options}.values()
    notes = scenario_notes(scenario, base.min_prefix) + [note for o in unique for note in o.terms.notes()]
    notes += [note for option in unique for note in option.terms.bands[0].card.assumptions]
    return Comparison(_ranked(unique), tuple(dict.fromkeys(left_out)), tuple(dict.fromkeys(notes)), tariff, asked)


def models_of(models: Iterable[str], scenario: Scenario, tariff: Tariff) -> Comparison:
    best, left_out = [], []
    for model in models:
        tariff.catalog.require(model, tariff.moment)
        try:
            best.append(options_of(replace(scenario, model=model, ttl=None), tariff).best)
        except InputError as error:
            left_out.append(str(error))
    notes = ["Token counts are held equal, though tokenizers differ, and quality is not compared."]
    notes += [f"{o.terms.listing.id}: {note}" for o in best for note in o.terms.notes()]
    notes += [note for option in best for note in option.terms.bands[0].card.assumptions]
    return Comparison(_ranked(best), tuple(left_out), tuple(merged_notes(notes)), tariff)


def _ranked(options: Iterable[Option]) -> tuple[Option, ...]:
    # Rounding lets the simpler option, listed first, win a tie.
    return tuple(sorted(options, key=lambda option: float(f"{option.cost:.10g}")))


def _candidates(scenario: Scenario, base: Terms) -> list[Scenario]:
    plain = replace(scenario, keep_alive=0, after_tail=False)
    found = [replace(plain, ttl=offer.name) for offer in base.sold]
    if scenario.ttl not in (None, NONE) and base.sold:
        found.append(plain)
    if not scenario.simple:
        # Pings are not proposed for a lifetime that is only assumed.
        pinged = [o for o in base.sold if o.rule.renews and (scenario.keep_alive or (scenario.gap and o.name != AUTO))]
        found += [replace(plain, ttl=offer.name, keep_alive=1) for offer in pinged]
        if base.sold and scenario.tail and (base.cache.breakpoint_after_tail or scenario.after_tail):
            found.append(replace(plain, ttl=None, after_tail=True))
    return found


def _with_ping_limit(candidate: Scenario, given: Scenario, terms: Terms) -> Scenario:
    if not candidate.keep_alive or given.keep_alive:
        return replace(candidate, keep_alive=candidate.keep_alive and given.keep_alive)
    costs = costs_of(replace(candidate, keep_alive=_PING_LIMITS), terms).cost
    return replace(candidate, keep_alive=int(_PING_LIMITS[np.argmin(costs)]))


def _name(scenario: Scenario, terms: Terms) -> str:
    assert terms.offer
    if scenario.after_tail:
        return AFTER_TAIL
    name = terms.offer.name + (" (hypothetical)" if terms.offer.hypothetical else "")
    name += " explicit" if terms.offer.rule.storage else ""
    return f"{name} + {KEEP_ALIVE}" if scenario.keep_alive else name


def _option(name: str, scenario: Scenario, terms: Terms) -> Option:
    costs = costs_of(scenario, terms)
    return Option(name, scenario, terms, float(costs.cost), float(costs.without_cache))
