"""The same traffic through the scenario, the plan, the replay and the simulator, for every kind of cache."""

from datetime import UTC, datetime

import pandas as pd
import pytest

import costmodel
from costmodel.catalog.catalog import load_catalog
from costmodel.lifetimes.offers import offers

ON, START, CALLS = "2026-12-15", datetime(2026, 12, 1, tzinfo=UTC).timestamp(), 40


def kinds_of_cache():
    """One model for each set of rules."""
    catalog, found = load_catalog(), {}
    for name, listing in catalog.listings.items():
        cache, is_sold = catalog.cache_rules(listing), catalog.find(name, START).listing is listing
        prices = [price for price in listing.all_prices() if price.covers(START) and price.currency == "USD"]
        for offer in offers(cache, START) if is_sold and prices else ():
            rule, matching = offer.rule, cache.matching
            key = offer.seconds, offer.read_keeps, rule.fades, rule.storage, offer.warms_up, matching.automatic
            if not rule.storage or prices[-1].storage:
                found.setdefault((*key, matching.step, matching.holdback, matching.breakpoints), (name, offer))
    return [pytest.param(name, offer, id=f"{name} {offer.name}") for name, offer in found.values()]


def scenario(model, offer, prefix, tail, gap):
    return costmodel.breakeven(model, prefix, tail, CALLS - 1, ttl=offer.name, gap=gap, arrivals="fixed", on=ON)


def plan(model, offer, prefix, tail, gap):
    route = {"model": model, "conversations": 1, "turns": CALLS, "gap": gap, "arrivals": "fixed", "tail": tail}
    route["prefix"] = [{"tokens": prefix, "variants": 10**12}]
    return costmodel.plan({"month": ON[:7], "routes": {"alone": route}}, ttl=offer.name)


def replay(model, offer, prefix, tail, gap, prices):
    """A log of hits on a cache with no rules of its own, moved to the model."""
    times = pd.to_datetime([START + i * gap for i in range(CALLS)], unit="s", utc=True)
    rows = pd.DataFrame({"time": times, "cache_write_30d": [prefix] + [0] * (CALLS - 1)})
    rows = rows.assign(
        model="ideal", thread="t", uncached_input=tail, cache_read=prefix - rows["cache_write_30d"], output=0
    )
    return costmodel.replay_usage(rows, offer.name, model=model, break_rate=0, prices=prices)


def requests(offer, words, gap):
    marker = {} if offer.name == "auto" else {"cache_control": {"type": "ephemeral", "ttl": offer.name}}
    system = [{"type": "text", "text": "word " * words, **marker}]
    for i in range(CALLS):
        body = {
            "model": "claude-sonnet-4-6",
            "system": system,
            "messages": [{"role": "user", "content": f"{i:04} " * 300}],
        }
        yield {"time": START + i * gap, "request": body | {"prompt_cache_options": {"mode": "explicit"}}}


@pytest.fixture(scope="module")
def ideal(tmp_path_factory):
    (file := tmp_path_factory.mktemp("prices") / "ideal.yaml").write_text(
        "schema: 1\nprovider: ideal\ncache: {lifetimes: {30d: {write: 1x}}, read: 0x}\n"
        "models: {ideal: {prices: [{from: 2026-01-01, input: 1, output: 1, source: none, checked: 2026-01-01}]}}"
    )
    return file


def shares(bill):
    """Of all input, what is read and what is written at a price of its own."""
    written = sum(count for name, count in bill.tokens.items() if name.startswith("cache_write"))
    return pytest.approx([bill.hit_rate, written / bill.input_tokens], abs=0.012)


@pytest.mark.parametrize("lifetimes", [0.04, 0.3, 0.8, 1.5], ids=lambda share: f"gap {share} TTL")
@pytest.mark.parametrize("words", [200, 7000], ids=["short", "long"])
@pytest.mark.parametrize(("model", "offer"), kinds_of_cache())
def test_every_engine_applies_every_rule(model, offer, words, lifetimes, ideal):
    gap = lifetimes * offer.seconds
    bodies = list(requests(offer, words, gap))
    # The simulator counts tokens itself, so the others are given its counts.
    sized = costmodel.simulate(bodies[:2], model=model, rules="ideal", ttl="30d", calls=True)
    prefix = int(sized.tokens["cache_read"])
    inputs = model, offer, prefix, int(sized.input_tokens / 2 - prefix), gap
    expected = scenario(*inputs)
    assert shares(plan(*inputs)).expected == shares(expected)
    if not offer.rule.storage:  # logs and requests do not show when such a cache would be made
        assert shares(replay(*inputs, ideal)).expected == shares(expected)
        assert shares(costmodel.simulate(bodies, model=model, ttl=offer.name)).expected == shares(expected)
