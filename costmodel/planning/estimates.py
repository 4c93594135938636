"""A plan's results: each route's bill on its policy, and the month's."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

from costmodel.billing.bill import Bill, as_float
from costmodel.catalog.buckets import bucket_label
from costmodel.display import Block, Grid, Notes
from costmodel.planning.markets import Month
from costmodel.planning.policies import NO_CACHE, Policy
from costmodel.planning.ranges import Spread, Swing, spread_of
from costmodel.planning.routes import Route
from costmodel.planning.volumes import MOST, Curve, volume_curve
from costmodel.units import format_amount, format_money, plural


@dataclass(frozen=True, repr=False, kw_only=True)
class RouteBill(Bill):
    """One route's month on one model. Its curve and range are worked out when they are first asked for."""

    inputs: Route
    deployed: Policy
    month: Month
    ttl: str | None
    chosen: bool = True
    """False on a model that was compared, and cost more."""

    @property
    def route(self) -> str:
        return self.inputs.name

    @property
    def model(self) -> str:
        return self.deployed.market.terms.listing.id

    @property
    def policy(self) -> str:
        return self.deployed.words(self.inputs)

    @property
    def settings(self) -> list[str]:
        return self.deployed.settings(self.inputs)

    @property
    def cost_per_conversation(self) -> float:
        return as_float(self.cost) / self.inputs.conversations if self.inputs.conversations else 0.0

    @functools.cached_property
    def curve(self) -> Curve:
        return volume_curve(self.inputs, self.month, self.ttl)

    @functools.cached_property
    def spread(self) -> Spread:
        return spread_of(self.inputs, self.deployed, self.month)

    def turning_points(self) -> list[str]:
        first, *later = self.curve.crossings
        if (start := self.curve.pays_from) is None:
            pays = f"Caching does not pay at any volume up to {MOST:,.0f} conversations a month."
        else:
            pays = (
                f"Caching pays from about {start:,.0f} conversations a month." if start > 1 else "Caching always pays."
            )
        opening = [f"At the lowest volumes: {first.policy}."] * bool(later and first.policy != NO_CACHE)
        return [pays, *opening, *(f"From about {each.conversations:,.0f}: {each.policy}." for each in later)]

    def summary(self) -> dict[str, object]:
        names = ("route", "model", "policy", "cost_per_conversation", "chosen")
        return {name: getattr(self, name) for name in names} | {"conversations": self.inputs.conversations}

    def records(self) -> Iterator[dict[str, object]]:
        return (self.summary() | row for row in super().records())

    def to_dict(self) -> dict[str, object]:
        marks = dict(zip(self.inputs.levels, (offer and offer.name for offer in self.deployed.marks), strict=True))
        more: dict[str, object] = {
            "settings": self.settings,
            "lifetimes": marks,
            "top_variants": self.deployed.top or None,
        }
        if self.chosen:
            cost, crossings = as_float(self.cost), [each._asdict() for each in self.curve.crossings]
            more |= {"range": [cost + self.spread.down, cost + self.spread.up], "crossings": crossings}
            more["pays_from"] = self.curve.pays_from
        return self.summary() | super().to_dict() | more


@dataclass(frozen=True, repr=False, kw_only=True)
class Plan(Bill):
    """A month's expected bill. `routes` has each route on each model, and the bill adds those that are `chosen`."""

    month: str
    routes: tuple[RouteBill, ...]
    left_out: tuple[str, ...]
    """The models and lifetimes that could not be priced."""

    @property
    def chosen(self) -> list[RouteBill]:
        return [route for route in self.routes if route.chosen]

    @property
    def range(self) -> tuple[float, float]:
        cost, spreads = as_float(self.cost), [route.spread for route in self.chosen]
        return cost + sum(each.down for each in spreads), cost + sum(each.up for each in spreads)

    @property
    def swings(self) -> list[Swing]:
        """The input that matters most comes first."""
        swings = (swing for route in self.chosen for swing in route.spread.swings)
        return sorted(swings, key=lambda swing: min(*swing[2:], 0) - max(*swing[2:], 0))

    def headline(self) -> str:
        return f"Budget {format_money(self.cost or 0, self.currency)} for {self.month}."

    def details(self) -> str:
        text = f"That is {plural(self.requests, 'request')}, which would cost "
        text += f"{format_money(self.cost_without_cache or 0, self.currency)} without caching."
        if not self.swings:
            return text
        (low, high), most = map(format_amount, self.range), self.swings[0]
        return f"{text} Your ranges give {low} to {high}, most of all through {most.input} in {most.route}."

    def verdict(self) -> str:
        return f"{self.headline()} {self.details()}"

    def route_grid(self) -> Grid:
        header = ["route", "model", "policy", f"cost ({self.currency})", "without cache", "each"]
        rows = [
            [r.route, r.model, r.policy]
            + [format_amount(amount or 0) for amount in (r.cost, r.cost_without_cache, r.cost_per_conversation)]
            for r in self.chosen
        ]
        return Grid(header, rows, labels=3)

    def route_bucket_grid(self) -> Grid:
        bills: list[tuple[str, Bill]] = [*((r.route, r) for r in self.chosen), ("Total", self)]
        rows = [[name, *(format_amount(bill.costs.get(bucket, 0)) for bucket in self.costs)] for name, bill in bills]
        return Grid([f"route ({self.currency})", *map(bucket_label, self.costs)], rows)

    def model_grid(self) -> Grid:
        rows = [
            [r.route, "▶ " * r.chosen + r.model, r.policy, format_amount(r.cost or 0)]
            for own in self.chosen
            for r in sorted((r for r in self.routes if r.route == own.route), key=lambda r: r.cost or 0)
        ]
        return Grid(["route", "model", "its best policy", f"cost ({self.currency})"], rows, labels=3)

    def swing_grid(self) -> Grid:
        rows = [[swing.route, swing.input, *map(format_amount, swing[2:])] for swing in self.swings]
        return Grid(["route", "input", f"change at low ({self.currency})", "at high"], rows, labels=2)

    def evidence(self) -> list[Block]:
        return [Notes("Not compared", self.left_out), *super().evidence()]

    def blocks(self) -> list[Block]:
        grids = [self.route_grid(), self.route_bucket_grid()]
        grids += [self.model_grid()] * (len(self.routes) > len(self.chosen)) + [self.swing_grid()] * bool(self.swings)
        advice = [Notes(r.route, [*r.settings, *r.turning_points()]) for r in self.chosen]
        return [self.verdict(), *grids, *advice, *self.evidence()]

    def records(self) -> Iterator[dict[str, object]]:
        """One row for each route and model."""
        blank = dict.fromkeys((name for route in self.routes for name in (*route.tokens, *route.meters)), 0)
        return (route.summary() | blank | row for route in self.routes for row in route.records())

    def to_dict(self) -> dict[str, object]:
        more = {"range": list(self.range), "routes": [route.to_dict() for route in self.routes]}
        more |= {"swings": [swing._asdict() for swing in self.swings], "left_out": list(self.left_out)}
        return {"month": self.month} | super().to_dict() | more
