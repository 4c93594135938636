"""Plan a product: put each route on its cheapest policy, and bill the month."""

import functools
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from costmodel.billing.bill import settle
from costmodel.billing.ledger import Ledger, merged_notes
from costmodel.catalog.catalog import Prices
from costmodel.catalog.tariff import Tariff, open_tariff
from costmodel.errors import InputError
from costmodel.files import PathLike
from costmodel.lifetimes.offers import NONE, Offer, choose
from costmodel.planning.choice import choose_policy
from costmodel.planning.demand import Demand
from costmodel.planning.estimates import Plan, RouteBill
from costmodel.planning.markets import BATCH, LIVE, Month
from costmodel.planning.policies import Policy, on_sale
from costmodel.planning.routes import Product, Route
from costmodel.planning.workloads import Document, read_product

_ALWAYS = "Conversations start at random, and counts are expected values. No route keeps another's entries warm."


def plan(
    workload: PathLike | Document,
    model: str | Sequence[str] | None = None,
    ttl: str | None = None,
    prices: Prices = None,
    currency: str = "USD",
    fx: str | float | None = None,
) -> Plan:
    """A month's bill for a `workload` file, or the same as a dict, with each route on its cheapest cache policy.

    `model` is one or more models to try in place of each route's own. The bill takes each route's cheapest.
    `ttl` forces one lifetime on every layer, with no pings.
    """
    models = [name.strip() for name in (model.split(",") if isinstance(model, str) else model or ()) if name.strip()]
    return plan_of(read_product(workload), open_tariff(prices, None, currency, fx), models, ttl)


def plan_of(product: Product, tariff: Tariff, models: Sequence[str] = (), ttl: str | None = None) -> Plan:
    first = datetime(product.month.year, product.month.month, 1, tzinfo=UTC).timestamp()
    month = Month(replace(tariff, moment=first, date_only=True), product.month, product.time_zone)
    for name in models:  # a name that is not known is the caller's mistake, not a model to leave out
        tariff.catalog.require(name, first)
    ttl = None if ttl is None else str(ttl).strip().lower()
    total, bills, left_out = Ledger(month.tariff, notes=[*filter(None, [product.note]), _ALWAYS]), [], []
    for route in product.routes:
        ledger, found, failures = _on_each_model(route, month, tuple(models), ttl)
        total.merge(ledger)
        bills += found
        left_out += failures
    if ttl and ttl != NONE:
        lacking = [bill for bill in bills if not on_sale(bill.deployed.market, ttl)]
        if len(lacking) == len(bills):
            choose(bills[0].deployed.market.sold, ttl, bills[0].model)  # says why
        total.notes += [f"{bill.model}: It has no {ttl} lifetime, so its default is used." for bill in lacking]
    if len(models) > 1:
        total.notes.append("Token counts are held equal, though tokenizers differ, and quality is not compared.")
        total.notes += [note for bill in bills for note in bill.assumptions]
    total.notes = merged_notes(dict.fromkeys(total.notes))
    label = f"{product.month:%Y-%m}"
    return Plan(**vars(settle(total)), month=label, routes=tuple(bills), left_out=tuple(dict.fromkeys(left_out)))


@functools.lru_cache(maxsize=64)  # a slider changes one route
def _on_each_model(
    route: Route, month: Month, models: tuple[str, ...], ttl: str | None
) -> tuple[Ledger, list[RouteBill], list[str]]:
    """The cheapest model's ledger, a bill for each model, and what could not be priced."""
    demand, left_out = Demand(route), []
    found: dict[str, tuple[Ledger, RouteBill]] = {}
    for model in models or (route.model,):
        own = replace(route, model=model)
        try:
            choice = choose_policy(demand, own, month, ttl)
        except InputError as error:
            left_out.append(str(error))
            continue
        ledger = _ledger(demand, choice.best[0], month.tariff)
        bill = RouteBill(**vars(settle(ledger)), inputs=own, deployed=choice.best[0], month=month, ttl=ttl)
        found.setdefault(bill.model, (ledger, bill))
        left_out += choice.left_out
    if not found:
        raise InputError(f"route {route.name}: {'model: ' * left_out[0].startswith('Unknown')}{left_out[0]}")
    ledger, cheapest = min(found.values(), key=lambda pair: pair[1].cost or 0)
    return ledger, [replace(bill, chosen=bill is cheapest) for _, bill in found.values()], left_out


def _ledger(demand: Demand, policy: Policy, tariff: Tariff) -> Ledger:
    ledger = Ledger(tariff, notes=list(_notes(demand.route, policy)))
    for card, amounts in demand.lines(policy):
        ledger.post((), card, {name: float(f"{np.sum(amount):.12g}") for name, amount in amounts.items()})
    return ledger


def _notes(route: Route, policy: Policy) -> Iterable[str]:
    market = policy.market
    model = market.terms.listing.id
    offers: Sequence[Offer | None] = policy.offers or (None,)
    for offer in offers:
        yield from (f"{model}: {note}" for note in replace(market.terms, offer=offer, hours="").notes())
    if len({period.window for period in market.periods}) > 1:
        yield f"{model}: Each hour of the month has its own peak or off-peak price."
    if len({period.moment for period in market.periods}) > len({period.window for period in market.periods}):
        yield f"{model}: The price changes during the month, and each day has its own."
    if (market.mode == BATCH and policy.offers) or route.can_wait:
        yield f"A batch is assumed to find {route.batch_hit_rate:.0%} of live entries (see batch_hit_rate)."
    if route.can_wait and market.mode == LIVE:
        yield f"{model}: No known batch or off-peak price beats live calls with this cache."
    if policy.warm:
        yield "A ping is priced as a read with no output."
    if route.note:
        yield f"Route {route.name}: {route.note}"
