"""A month of conversations like one scenario."""

from dataclasses import replace
from datetime import UTC, datetime

from costmodel.billing.bill import as_float
from costmodel.catalog.tariff import Tariff
from costmodel.errors import InputError
from costmodel.planning.estimates import RouteBill
from costmodel.planning.planner import plan_of
from costmodel.planning.routes import Layer, Product, Route
from costmodel.planning.workloads import MAX_TURNS, MAX_VARIANTS
from costmodel.scenario.inputs import Scenario
from costmodel.units import MONTH, format_money, plural

_SAME = ("arrivals", "spread", "growth", "tail", "output", "hit_rate", "modifiers", "min_prefix", "auto_ttl")


def month_of(s: Scenario, tariff: Tariff, calls: float, is_shared: bool) -> RouteBill:
    """Each conversation is the scenario's run of requests. They share one prefix, or each has its own."""
    if s.reads >= MAX_TURNS and s.growth:
        raise InputError(f"a growing conversation can have at most {MAX_TURNS:,} turns.")
    turns = min(s.reads + 1, MAX_TURNS)
    same = {name: getattr(s, name) for name in _SAME}
    layer = Layer("prefix", s.prefix, 1 if is_shared else MAX_VARIANTS)
    recorded = None if s.gaps is None else s.traffic
    route = Route(
        "this",
        s.model,
        calls / turns,
        turns=turns,
        gap=s.gap or 0,
        prefix=(layer,),
        recorded=recorded,
        batch_hit_rate=1,
        **same,
    )
    month = datetime.fromtimestamp(tariff.moment, UTC).date().replace(day=1)
    return plan_of(Product((route,), month), tariff).routes[0]


def stream_of(s: Scenario, tariff: Tariff) -> RouteBill:
    """A month with one call after every gap: a single long conversation, unless pings for everyone cost less."""
    calls = MONTH / s.gap
    alone = month_of(replace(s, reads=max(calls - 1, 0)), tariff, calls, is_shared=False)
    shared = month_of(s, tariff, calls, is_shared=True)
    return shared if shared.deployed.warm and as_float(shared.cost) < 0.99 * as_float(alone.cost) else alone


def monthly_sentence(s: Scenario, tariff: Tariff, calls: float | None, is_shared: bool) -> str:
    """With no count of `calls`, a month has one after every gap."""
    if s.simple or not (calls or 0 < (s.gap or 0) <= MONTH):
        return ""
    count = calls or MONTH / s.gap
    try:
        is_stream = is_shared and not (calls or s.growth)
        bill = stream_of(s, tariff) if is_stream else month_of(s, tariff, count, is_shared)
    except InputError as error:
        return f"There is no monthly figure: {str(error).removeprefix('route this: ')}"
    cost, saved = (format_money(amount or 0, bill.currency) for amount in (bill.cost, bill.savings))
    volume = plural(count, "request") + ("" if calls else " at this gap") + ", at all hours," * bool(s.hours)
    effect = f"and its best policy ({bill.policy}) saves {saved}" if bill.savings else "and caching saves nothing"
    return f"A month of {volume} costs {cost}, {effect}."
