import random
import statistics

import pytest

from costmodel import breakeven
from tests.scenario.simulation import simulate

ON = "2026-12-15"
# Model, TTL, input price, and its rules written out by hand from the providers' pages.
CACHES = [
    ("claude-sonnet-4-6", "5m", 3, {"ttl": 300, "write": 1.25, "read": 0.1, "minimum": 1024, "renews": True}),
    ("claude-opus-5-5", "1h", 4, {"ttl": 3600, "write": 2, "read": 0.05, "minimum": 512, "renews": True}),
    (
        "claude-haiku-5-5",
        "5m",
        0.1,
        {"ttl": 300, "write": 1.25, "read": 0.1, "minimum": 512, "renews": True, "over": 100_000, "long": 5},
    ),
    (
        "gpt-6.1-sol",
        "12h",
        2,
        {"ttl": 43200, "write": 2.5, "read": 0.05, "minimum": 1024, "renews": False, "over": 272_000, "long": 2}
        | {"read_keeps": 1800},
    ),
    (
        "deepseek-flash",
        "auto",
        0.3,
        {"ttl": 7200, "write": 1, "read": 0.02, "minimum": 1, "renews": True, "detects": True},
    ),
    ("gemini-3.8-flash", "20m", 0.75, {"ttl": 1200, "storage": 0.5 / 0.75, "read": 0.1, "minimum": 1, "renews": False}),
]


def workload(rng, rules, arrivals):
    explicit = "storage" in rules
    return {
        "prefix": rng.choice([5000, 20_000, 95_000] if explicit else [300, 1000, 20_000, 95_000, 268_000]),
        "tail": rng.choice([0, 500, 4000]),
        "reads": rng.randrange(25),
        "gap": rules["ttl"] * rng.choice([0.04, 0.13, 0.5, 1, 1.7, 4]),
        "arrivals": arrivals,
        "growth": rng.choice([0, 0, 250, 3000]),
        "parallel": rng.choice([1, 1, 4]),
        "keep_alive": rng.choice([0, 0, 1, 5]) if rules["renews"] else 0,
    }


@pytest.mark.parametrize(("model", "ttl", "price", "rules"), CACHES)
def test_fixed_gaps_match_exactly(model, ttl, price, rules):
    rng = random.Random(model)
    for _ in range(60):
        inputs = workload(rng, rules, "fixed")
        expected = simulate(rng, rules, **inputs) * price / 1e6
        assert float(breakeven(model, ttl=ttl, on=ON, hours="peak", **inputs).cost) == pytest.approx(expected), inputs


@pytest.mark.parametrize("arrivals", ["poisson", "lognormal", "fixed"])
@pytest.mark.parametrize(("model", "ttl", "price", "rules"), CACHES)
def test_random_gaps_and_routing_match_on_average(model, ttl, price, rules, arrivals):
    rng = random.Random(model + arrivals)
    for _ in range(4):
        inputs = workload(rng, rules, arrivals) | {"hit_rate": rng.choice([1, 0.8])}
        runs = [simulate(rng, rules, **inputs) * price / 1e6 for _ in range(1500)]
        mean, error = statistics.fmean(runs), statistics.stdev(runs) / len(runs) ** 0.5
        cost = float(breakeven(model, ttl=ttl, on=ON, hours="peak", **inputs).cost)
        assert cost == pytest.approx(mean, abs=4 * error + 1e-3 * mean), inputs


@pytest.mark.parametrize(
    ("arrivals", "gap"), [("poisson", 9000), ("lognormal", 9000), ("lognormal", 60), ("poisson", 2)]
)
def test_a_lifetime_that_does_not_renew_over_many_reads(arrivals, gap):
    model, ttl, price, rules = CACHES[3]
    inputs = {"prefix": 20_000, "tail": 0, "reads": 200_000, "gap": gap, "arrivals": arrivals}
    expected = simulate(random.Random(1), rules, **inputs) * price / 1e6
    assert float(breakeven(model, ttl=ttl, on=ON, hours="peak", **inputs).cost) == pytest.approx(expected, rel=0.01)
