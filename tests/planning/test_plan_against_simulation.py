import random
import statistics

import pytest

from costmodel import plan
from tests.planning import simulation

OFFICE, DAYTIME = [0.15] * 7 + [1] * 11 + [0.4] * 6, [0] * 9 + [1] * 9 + [0] * 6
SYSTEM, DOCUMENT = {"name": "system", "tokens": 5000}, {"name": "document", "tokens": 20_000, "variants": 60, "skew": 1}
TENANT = {"name": "tenant", "tokens": 3000, "variants": 8, "skew": 0.5}
ROUTES = {
    "one-shot": {"conversations": 1500, "prefix": [SYSTEM], "tail": 300},
    "quiet": {"conversations": 250, "turns": 5, "gap": 900, "prefix": [SYSTEM], "growth": 700, "tail": 100},
    "chat": {"conversations": 1500, "hours": DAYTIME, "turns": 6, "gap": 200, "arrivals": "lognormal"}
    | {"prefix": [SYSTEM], "growth": 512},
    "documents": {"conversations": 3000, "hours": OFFICE, "turns": 3, "gap": 120}
    | {"prefix": [SYSTEM, DOCUMENT], "tail": 150},
    "tenants": {"conversations": 3000, "hours": DAYTIME, "prefix": [SYSTEM, TENANT, DOCUMENT], "tail": 50},
}
FIVE, HOUR = {"ttl": 300, "write": 1.25}, {"ttl": 3600, "write": 2}
SONNET = {"read": 0.1, "minimum": 1024}


def half_price_off_peak(now):
    """November 2026 began on a Sunday. The peak is 09:00-12:00 and 14:00-18:00 in Beijing, on weekdays."""
    day, hour = divmod(now / 3600 + 8, 24)
    return 1 if day % 7 not in (0, 6) and (9 <= hour < 12 or 14 <= hour < 18) else 0.5


def everywhere(rules, lifetime):
    return lambda rng, route: simulation.marked(rng, route, rules, lambda _: [lifetime] * 4)


def by(simulate, **rules):
    return lambda rng, route: simulate(rng, route, rules)


# Model, TTL, input price, and a simulation under rules written out by hand from the providers' pages.
CACHES = [
    ("claude-sonnet-4-6", "5m", 3, everywhere(SONNET, FIVE)),
    ("claude-sonnet-4-6", "1h", 3, everywhere(SONNET, HOUR)),
    ("gpt-6.1-sol", "12h", 2, everywhere(SONNET | {"read": 0.05}, {"ttl": 43200, "write": 2.5, "read_keeps": 1800})),
    ("kimi-k3", "1h", 3, everywhere({"read": 0.1, "minimum": 1, "writes_tail": True}, HOUR)),
    ("gemini-3.8-flash", "1h", 0.75, by(simulation.stored, ttl=3600, storage=0.5 / 0.75, read=0.1)),
    ("gemini-3.8-flash", "10m", 0.75, by(simulation.stored, ttl=600, storage=0.5 / 0.75, read=0.1)),
    ("gemini-3.8-flash", "auto", 0.75, by(simulation.automatic, ttl=300, read=0.1, minimum=1)),
    ("gpt-5.5", "auto", 5, by(simulation.automatic, ttl=1800, fades=(300, 86400), read=0.1, minimum=1024, step=2048)),
    (
        "deepseek-flash",
        "auto",
        0.3,
        by(simulation.automatic, ttl=7200, read=0.02, minimum=1, twice=True, scale=half_price_off_peak),
    ),
]


def planned(model, route, **options):
    return plan({"month": "2026-11", "routes": {"r": route | {"model": model}}}, **options)


def simulated(simulate, route, price, runs=6):
    rng = random.Random(1)
    return statistics.fmean(simulate(rng, route) for _ in range(runs * 3000 // route["conversations"])) * price / 1e6


@pytest.mark.parametrize("name", ROUTES)
@pytest.mark.parametrize(("model", "ttl", "price", "simulate"), CACHES, ids=[" ".join(c[:2]) for c in CACHES])
def test_each_kind_of_cache_is_within_two_percent(model, ttl, price, simulate, name):
    cost = float(planned(model, ROUTES[name], ttl=ttl).cost)
    assert cost == pytest.approx(simulated(simulate, ROUTES[name], price), rel=0.02)


@pytest.mark.parametrize("name", ROUTES)
def test_the_advised_policy_costs_what_it_says(name):
    route = planned("claude-sonnet-4-6", ROUTES[name]).routes[0]
    policy, rules = route.deployed, {"5m": FIVE, "1h": HOUR}

    def lifetimes(path):
        marks = policy.rest if policy.top and path[-1] >= policy.top else policy.marks
        return [offer and rules[offer.name] for offer in marks]

    cost = simulated(lambda rng, r: simulation.marked(rng, r, SONNET, lifetimes, policy.warm), ROUTES[name], 3)
    assert float(route.cost) == pytest.approx(cost, rel=0.02), route.policy


def test_a_history_that_grows_past_the_minimum_and_into_a_tier():
    route = {"conversations": 100, "turns": 12, "gap": 150, "prefix": [SYSTEM | {"tokens": 300}], "growth": 15_000}
    simulate = everywhere({"read": 0.1, "minimum": 512, "over": 100_000, "long": 5}, FIVE)
    cost = float(planned("claude-haiku-5-5", route, ttl="5m").cost)
    assert cost == pytest.approx(simulated(simulate, route, 0.1, runs=2), rel=0.02)
