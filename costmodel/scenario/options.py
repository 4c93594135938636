"""Every way to cache one workload on a model, and the best way on each of several models."""

import contextlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np

from costmodel.billing.bill import Bill
from costmodel.billing.ledger import merged_notes
from costmodel.catalog.buckets import OUTPUT, READ, UNCACHED
from costmodel.catalog.tariff import Tariff
from costmodel.display import Block, Grid, Notes, Result
from costmodel.errors import InputError
from costmodel.lifetimes.offers import AUTO, NONE
from costmodel.scenario.hours import OFF_PEAK, PEAK, Hours
from costmodel.scenario.inputs import Count, Scenario, Workload, describe
from costmodel.scenario.pricing import bill_of, costs_of, scenario_notes
from costmodel.scenario.terms import Terms, terms_for
from costmodel.scenario.thresholds import fewest_reads
from costmodel.units import DAY, HOUR, MINUTE, format_amount, format_duration, format_money

NO_CACHE, AFTER_TAIL, KEEP_ALIVE = "no cache", "breakpoint after tail", "keep-alive"
_PING_LIMITS = np.array([*range(1, 17), 20, 24, 32, 48, 64])
_LENGTHS = np.r_[
    np.array([1, 2, 3, 5, 10, 15, 20, 30, 45]) * MINUTE,
    np.array([1, 1.5, 2, 3, 4, 5, 6, 8, 10, 12, 15, 18]) * HOUR,
    np.array([1, 1.5, 2, 3, 5, 7]) * DAY,
]
"""The lifetimes that are tried where any length is sold."""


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

    def by_hours(self) -> dict[str, float]:
        """The cost with every request at peak, and off-peak. Empty where the hours were not in question."""
        if not self.terms.hours:
            return {}
        scenarios = (replace(self.scenario, hours=Hours(name)) for name in (PEAK, OFF_PEAK))
        terms = (replace(terms_for(each, self.terms.tariff), offer=self.terms.offer) for each in scenarios)
        costs = (float(costs_of(self.scenario, each).cost) for each in terms)
        return dict(zip(("peak_cost", "off_peak_cost"), costs, strict=True))

    def hours_sentence(self) -> str:
        if not (costs := self.by_hours()):
            return ""
        peak, off_peak = (format_money(cost, self.terms.tariff.currency) for cost in costs.values())
        return f"{self.terms.listing.id} would cost {peak} if all were at peak, and {off_peak} if all were off-peak."

    @property
    def savings(self) -> float:
        return self.cost_without_cache - self.cost

    @property
    def label(self) -> str:
        pings = self.scenario.keep_alive
        return f"{self.name} (up to {pings} ping{'s' * (pings != 1)})" if pings else self.name

    @property
    def title(self) -> str:
        """The label, with the lifetime of a managed cache shown as the assumption that it is."""
        offer = self.terms.offer
        is_managed = offer and offer.sold_as == AUTO
        return (
            self.label.replace(AUTO, f"automatic (assumed {format_duration(offer.seconds)})")
            if offer and is_managed
            else self.label
        )

    @property
    def hypothetical(self) -> bool:
        return bool(self.terms.offer and self.terms.offer.hypothetical)

    def bill(self) -> Bill:
        return bill_of(self.scenario, self.terms, scenario_notes(self.scenario, self.terms.min_prefix))


@dataclass(frozen=True, repr=False)
class Comparison(Result):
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

    @property
    def best_caching(self) -> Option:
        """The same among those that cache, if any does."""
        return next((o for o in self.options if o.name != NO_CACHE and not o.hypothetical), self.best)

    def winners_at(self, gaps: Any) -> list[Option]:
        """The cheapest sold option at each mean gap. Of equals, the simplest wins."""
        sold = sorted((o for o in self.options if not o.hypothetical), key=lambda o: (o.name != NO_CACHE, len(o.name)))
        return [sold[i] for i in np.argmin([o.costs_at(gaps) * (1 + 1e-9 * i) for i, o in enumerate(sold)], axis=0)]

    def _rows(self) -> list[dict[str, Any]]:
        return [
            {"model": o.terms.listing.id, "option": o.label, "cost": o.cost}
            | {"cost_without_cache": o.cost_without_cache, "savings": o.savings}
            | {"break_even_reads": fewest_reads(o.scenario, o.terms)}
            | o.by_hours()
            for o in self.options
        ]

    def to_dict(self) -> dict[str, Any]:
        stamp = {
            "currency": self.tariff.currency,
            "on": self.tariff.on,
            "prices_version": self.tariff.catalog.version,
        }
        return stamp | {"options": self._rows(), "unpriced": self.left_out, "assumptions": self.assumptions}

    def records(self) -> Iterator[dict[str, object]]:
        return iter(self._rows())

    def blocks(self) -> list[Block]:
        rows = [
            [row["model"], row["option"], format_amount(row["cost"]), format_amount(row["savings"])]
            + ["never" if row["break_even_reads"] is None else f"{row['break_even_reads']:,}"]
            for row in self._rows()
        ]
        header = ["model", "option", f"cost ({self.tariff.currency})", "savings", "pays from read"]
        notes = [Notes("Not priced", self.left_out), Notes("Assumptions", self.assumptions)]
        several = len({option.terms.listing.id for option in self.options}) > 1
        hours = [option.hours_sentence() for option in (self.options if several else self.options[:1])]
        prices = [self.price_grid()] * several
        return [f"Prices of {self.tariff.on}.", Grid(header, rows, labels=2), *hours, *prices, *notes]

    def price_grid(self) -> Grid:
        """Each model's rates per million tokens, and what they come to."""
        unit = self.tariff.currency
        header = [f"model ({unit} a million tokens)", "input", "cache read", "output", "write multiple", "hit/miss"]
        return Grid([*header, f"total ({unit})"], list(map(_price_cells, self.options)))


def _price_cells(option: Option) -> list[str]:
    prompt, terms = option.scenario.prefix + option.scenario.tail, option.terms
    card = next(band for band in terms.bands if prompt <= band.up_to).card
    rates, name = card.rates, terms.listing.id + f" ({card.variant} rates)" * bool(terms.hours)
    offer = terms.offer or next(iter(terms.sold), None)
    plain, read, write = rates.get(UNCACHED), rates.get(READ), rates.get(offer.write_bucket) if offer else None
    multiple = f"{float(write / plain):.3g}x" if write and plain else ""
    multiple += " + storage" if offer and offer.rule.storage else ""
    ratio = f"1/{float(plain / read):.{3 if plain / read < 10 or plain / read > 99 else 2}g}" if plain and read else ""
    amounts = ("unknown" if rate is None else format_amount(rate) for rate in (plain, read, rates.get(OUTPUT)))
    return [name, *amounts, multiple, ratio, format_amount(option.cost)]


def compare_options(
    model: str, prefix: Count, tail: Count = 0, reads: Count = 1, **inputs: Unpack[Workload]
) -> Comparison:
    """No cache, each lifetime on sale, keep-alive, and the provider's default breakpoint. Inputs as in `breakeven`.

    Keep-alive uses the given ping limit, or else the cheapest one up to 64.
    """
    return options_of(*describe({**inputs, "model": model, "prefix": prefix, "tail": tail, "reads": reads}))


def compare_models(
    models: Iterable[str], prefix: Count, tail: Count = 0, reads: Count = 1, **inputs: Unpack[Workload]
) -> Comparison:
    """Each model under its own cheapest option, for the same token counts."""
    names = [models] if isinstance(models, str) else list(models)
    given = {"model": next(iter(names), None), "prefix": prefix, "tail": tail, "reads": reads}
    return models_of(names, *describe({**inputs, **given}))


def options_of(scenario: Scenario, tariff: Tariff) -> Comparison:
    plain = replace(scenario, ttl=NONE, keep_alive=0, after_tail=False)
    base, asked = terms_for(plain, tariff), NO_CACHE
    if base.sold and scenario.ttl != NONE:
        # A TTL that cannot be read or is not sold is the caller's mistake, not an option to leave out.
        terms = terms_for(own := replace(plain, ttl=scenario.ttl), tariff)
        asked = _name(own, terms)
        if terms.offer and terms.offer.sold_as == AUTO:  # nobody chooses this lifetime, so the TTL is an assumption
            scenario = replace(scenario, ttl=None, auto_ttl=terms.offer.seconds)
    options, left_out = [option_of(plain, base)], []
    for candidate in _candidates(scenario, base):
        try:
            terms = terms_for(candidate, tariff)
            option = option_of(_with_ping_limit(candidate, scenario, terms), terms)
            options.append(replace(option, free_pings=candidate.keep_alive > 0 and not scenario.keep_alive))
        except InputError as error:
            left_out.append(str(error))
    unique = {option.name: option for option in options}.values()
    notes = scenario_notes(scenario, base.min_prefix) + [note for o in unique for note in o.terms.notes()]
    notes += [note for option in unique for note in option.terms.bands[0].card.assumptions]
    return Comparison(_ranked(unique), tuple(dict.fromkeys(left_out)), tuple(dict.fromkeys(notes)), tariff, asked)


def against_no_cache(option: Option) -> Comparison:
    plain = replace(option.scenario, ttl=NONE, keep_alive=0, after_tail=False)
    options = {each.name: each for each in (option, option_of(plain, replace(option.terms, offer=None)))}
    return Comparison(_ranked(options.values()), (), (), option.terms.tariff)


def models_of(models: Iterable[str], scenario: Scenario, tariff: Tariff, known: Option | None = None) -> Comparison:
    """Names that bill as one model share a row. `known` is one model's best option, if that is already settled."""
    found, left_out = {known.terms.listing.id: known} if known else {}, []
    for model in models:
        try:
            if (name := tariff.catalog.require(model, tariff.moment).listing.id) not in found:
                found[name] = options_of(replace(scenario, model=model, ttl=None), tariff).best
        except InputError as error:
            tariff.catalog.require(model, tariff.moment)  # a name that is not known is the caller's mistake
            left_out.append(str(error))
    best = list(found.values())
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
        found += [
            _cheapest_length(replace(plain, ttl=o.name), base) for o in base.sold if o.rule.any_length and scenario.gap
        ]
        # Pings are not proposed for a lifetime that is only assumed.
        pinged = [
            o
            for o in base.sold
            if o.rule.renews and (scenario.keep_alive or (scenario.seeks_pings and scenario.gap and o.name != AUTO))
        ]
        found += [replace(plain, ttl=offer.name, keep_alive=1) for offer in pinged]
        if base.sold and scenario.tail and (base.cache.breakpoint_after_tail or scenario.after_tail):
            found.append(replace(plain, ttl=None, after_tail=True))
    return found


def _cheapest_length(scenario: Scenario, base: Terms) -> Scenario:
    """Try round lifetimes, and those that just cover an even run of requests in a few parts."""
    runs = np.ceil(scenario.gap * np.ceil((scenario.reads + 1) / np.arange(1, 5) - 1) / MINUTE) * MINUTE
    lengths = np.r_[_LENGTHS, np.clip(runs, _LENGTHS[0], _LENGTHS[-1]) if scenario.arrivals == "fixed" else []]
    with contextlib.suppress(InputError):  # the listed length then says why it cannot be priced
        terms = terms_for(scenario, base.tariff)
        assert terms.offer
        costs = costs_of(scenario, replace(terms, offer=replace(terms.offer, seconds=lengths))).cost
        return replace(scenario, ttl=float(lengths[np.argmin(costs)]))
    return scenario


def _with_ping_limit(candidate: Scenario, given: Scenario, terms: Terms) -> Scenario:
    if not candidate.keep_alive or given.keep_alive:
        return replace(candidate, keep_alive=candidate.keep_alive and given.keep_alive)
    costs = costs_of(replace(candidate, keep_alive=_PING_LIMITS), terms).cost
    return replace(candidate, keep_alive=int(_PING_LIMITS[np.argmin(costs)]))


def _name(scenario: Scenario, terms: Terms) -> str:
    if not terms.offer:
        return NO_CACHE
    if scenario.after_tail:
        return AFTER_TAIL
    name = terms.offer.name + (" (hypothetical)" if terms.offer.hypothetical else "")
    name += " explicit" if terms.offer.rule.storage else ""
    return f"{name} + {KEEP_ALIVE}" if scenario.keep_alive else name


def option_of(scenario: Scenario, terms: Terms) -> Option:
    costs = costs_of(scenario, terms)
    return Option(_name(scenario, terms), scenario, terms, float(costs.cost), float(costs.without_cache))
