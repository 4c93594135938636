"""Propose where breakpoints should go, and how long they should live, by simulating candidates."""

import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Unpack

from costmodel.billing.bill import Bill, settle
from costmodel.catalog.tariff import Pricing, Tariff, open_tariff
from costmodel.display import Block, Grid, Result
from costmodel.errors import InputError
from costmodel.lifetimes.offers import AUTO
from costmodel.prefix.chains import Chain
from costmodel.prefix.marked import can_carry_breakpoint, lookups, serve_marked, walk_back
from costmodel.prefix.requests import Requests, records_in, requests_in
from costmodel.prefix.rules import Rules
from costmodel.prefix.shapes import MESSAGES, SYSTEM
from costmodel.prefix.simulator import Served, Simulator, completed
from costmodel.prefix.tally import ESTIMATES, Tally
from costmodel.units import format_money
from costmodel.usage.request import Findings

MAX_REQUESTS = 5000
Plan = dict[str, str]
"""The lifetime at each named place."""


@dataclass(frozen=True, repr=False)
class Placement(Result):
    """The cheapest breakpoints found, in prompt order, with the bills of the requests as given and as proposed."""

    breakpoints: Plan
    current: Bill
    proposed: Bill

    @property
    def savings(self) -> float:
        return float((self.current.cost or 0) - (self.proposed.cost or 0))

    def to_dict(self) -> dict[str, Any]:
        marks = [{"place": place, "ttl": ttl} for place, ttl in self.breakpoints.items()]
        return self.proposed.to_dict() | {
            "breakpoints": marks,
            "current": self.current.to_dict(),
            "saved": self.savings,
        }

    def records(self) -> Iterator[dict[str, object]]:
        for name, bill in (("as given", self.current), ("proposed", self.proposed)):
            yield {"breakpoints": name, **next(bill.records())}

    def blocks(self) -> list[Block]:
        now, best = (format_money(bill.cost or 0, bill.currency) for bill in (self.current, self.proposed))
        if self.savings <= 0:
            return [
                f"Keep the requests as they are, at {now}: no placement that was tried is cheaper.",
                *self.current.evidence(),
            ]
        grid = Grid(["breakpoint after", "lifetime"], list(self.breakpoints.items()), labels=2)
        subject = "These breakpoints" if self.breakpoints else "No breakpoints at all"
        verdict = f"{subject} would cost {best}, against {now} now."
        return [verdict, *([grid] if self.breakpoints else []), self.proposed.bucket_grid(), *self.proposed.evidence()]


def place_breakpoints(source: Requests, model: str | None = None, **pricing: Unpack[Pricing]) -> Placement:
    """Search places and lifetimes for a file of requests, by adding, moving or dropping one breakpoint at a time."""
    tariff, findings = replace(open_tariff(**pricing), reprices=pricing.get("on") is not None), Findings()
    simulator, tally, calls = Simulator(tariff, model), Tally(tariff), []
    requests = requests_in(records_in(source, findings))
    for request in itertools.islice(requests, MAX_REQUESTS):
        tally.add(served := simulator.serve(request))
        for block in served.chain.blocks:
            block.text, block.value = block.text[:1], None  # the search needs only hashes
        calls.append(replace(served, request=replace(request, body={}, response={})))
    usable = [call.rules for call in calls if call.rules.matching.breakpoints]
    if not usable:
        raise InputError(
            "These requests' models take no breakpoints. Try another with --model."
            if calls
            else f"{source} holds no requests."
        )
    notes = [
        ESTIMATES,
        "Only these breakpoints are written. At OpenAI, use explicit mode and leave old markers in place.",
    ]
    notes += [f"Only the first {MAX_REQUESTS:,} requests are used."] if next(requests, None) is not None else []
    current = settle(tally.ledger())
    if current.cost is None:
        raise InputError(f"The requests cannot be priced: {current.unpriced[0]}. Try --model or --on.")
    places = {name: [locate(call.chain, call.rules) for call in calls] for name, locate in _candidates(calls).items()}
    ttls = [offer.sold_as for offer in usable[0].sold if offer.sold_as != AUTO]
    plan = _search(list(places), ttls, usable[0].matching.breakpoints, lambda p: _bill(p, places, calls, tariff))
    proposed = _bill(plan, places, calls, tariff)
    if proposed.cost is None or proposed.cost >= current.cost:
        plan, proposed = {}, current
    ordered = dict(sorted(plan.items(), key=lambda item: sum(places[item[0]])))
    assumptions = (*notes, *proposed.assumptions)
    return Placement(
        ordered,
        replace(current, assumptions=assumptions),
        replace(proposed, assumptions=assumptions, problems=tuple(findings.problems)),
    )


def _search(places: list[str], ttls: list[str], most: int, bill: Callable[[Plan], Bill]) -> Plan:
    costs: dict[frozenset[tuple[str, str]], float] = {}

    def cost(plan: Plan) -> float:
        if (key := frozenset(plan.items())) not in costs:
            costs[key] = round(float(bill(plan).cost or math.inf), 10)
        return costs[key]

    plan: Plan = {}
    while True:
        fewer = [{place: ttl for place, ttl in plan.items() if place != dropped} for dropped in plan]
        added = [base | {place: ttl} for base in [plan, *fewer] for place in places for ttl in ttls]
        steps = [
            plan,
            *fewer,
            *(dict.fromkeys(plan, ttl) for ttl in ttls),
            *(step for step in added if len(step) <= most),
        ]
        best = min(steps, key=lambda step: (cost(step), len(step)))
        if (cost(best), len(best)) >= (cost(plan), len(plan)):
            return plan
        plan = best


def _candidates(calls: list[Served]) -> dict[str, Callable[[Chain, Rules], int]]:
    def before(section: int) -> Callable[[Chain, Rules], int]:
        return lambda chain, _: sum(block.section < section for block in chain.blocks) - 1

    def before_last_message(chain: Chain, _: Rules) -> int:
        return max((i for i, block in enumerate(chain.blocks) if block.message != chain.blocks[-1].message), default=-1)

    def a_lookback_earlier(chain: Chain, rules: Rules) -> int:
        return min(walk_back(chain.blocks, len(chain.blocks) - 1, rules), default=0) - 1

    def at(path: str) -> Callable[[Chain, Rules], int]:
        return lambda chain, _: next((i for i, block in enumerate(chain.blocks) if block.path == path), -1)

    named = {"the last tool": before(SYSTEM), "the system prompt": before(MESSAGES)}
    named |= {
        "the last block": lambda chain, _: len(chain.blocks) - 1,
        "the message before the last": before_last_message,
    }
    named |= {"the block just outside the last block's lookback": a_lookback_earlier}
    return named | {path.removesuffix(".text"): at(path) for path in _branch_points(calls)}


def _branch_points(calls: list[Served]) -> list[str]:
    """The blocks after which requests most often leave a prefix that was seen before, weighted by its length."""
    seen: set[int] = set()
    weights: Counter[str] = Counter()
    for chain in (call.chain for call in calls):
        depth = sum(1 for _ in itertools.takewhile(seen.__contains__, chain.hashes))
        if depth:
            weights[chain.blocks[depth - 1].path] += round(chain.sizes[depth - 1])
        seen.update(chain.hashes[depth:])
    return [path for path, _ in weights.most_common(3)]


def _bill(plan: Plan, places: dict[str, list[int]], calls: list[Served], tariff: Tariff) -> Bill:
    simulator, tally = Simulator(tariff), Tally(tariff)
    for number, call in enumerate(calls):
        chain, rules = call.chain, replace(call.rules, lenient=True)
        if not rules.matching.breakpoints:
            tally.add(call)
            continue
        chosen = ((places[place][number], rules.offer(ttl, True)) for place, ttl in plan.items())
        marks = sorted(
            {i: offer for i, offer in chosen if i >= 0 and can_carry_breakpoint(chain.blocks[i], rules)}.items()
        )
        if rules.matching.longest_ttl_first and any(a[1].seconds < b[1].seconds for a, b in itertools.pairwise(marks)):
            return replace(settle(tally.ledger()), cost=None)
        simulator.advance(call.request, rules)
        exact = rules.matching.automatic == "message_ends"
        tested = [index for index, _ in marks] if exact else lookups(chain.blocks, marks, rules)
        # Where lookups test only marked blocks, an earlier request's marker can be left in the history.
        tested += [i for place in plan if exact and "last" in place for i in range(max(tested, default=0))]
        counts, _ = serve_marked(chain, marks, tested, rules, simulator.store)
        tally.add(replace(call, marks=marks, amounts=completed(dict(counts), chain.total, call.request.output)))
    return settle(tally.ledger())
