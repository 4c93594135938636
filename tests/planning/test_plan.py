import itertools
import json
import math

import pandas as pd
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from costmodel import InputError, fit_workload, plan, replay_usage, sample_usage
from costmodel.planning.popularity import by_rank

SYSTEM = {"name": "system", "tokens": 6000}
BOT = {"model": "claude-sonnet-4-6", "conversations": 9000, "prefix": [SYSTEM], "tail": 300, "output": 100}
MONTH, PRICES = 30 * 86400, [("2026-01-01", 3), ("2026-11-11", 6)]


def workload(month="2026-11", **changes):
    return {"schema": 1, "month": month, "routes": {"bot": BOT | changes}}


def test_one_shot_calls_by_hand():
    found = 1 - math.exp(-9000 / MONTH * 300)
    each = 6000 * (found * 0.30 + (1 - found) * 3.75) + 300 * 3 + 100 * 15
    result = plan(workload(), ttl="5m")
    assert (float(result.cost), result.requests) == (pytest.approx(9000 * each / 1e6), 9000)
    assert result.routes[0].cost_per_conversation == pytest.approx(each / 1e6)


def test_caching_starts_to_pay_where_the_hit_chance_repays_the_write():
    volume = -math.log(1 - 0.25 / 1.15) / 300 * MONTH
    assert plan(workload(), ttl="5m").routes[0].curve.pays_from == pytest.approx(volume, rel=0.01)


def test_the_best_policy_changes_at_each_crossing():
    crossings = plan(workload()).routes[0].curve.crossings
    assert [each.policy for each in crossings] == ["no cache", "system 1h; keep system warm", "system 1h", "system 5m"]
    for before, after in itertools.pairwise(crossings):
        sides = (plan(workload(conversations=after.conversations * factor)).routes[0].policy for factor in (0.97, 1.03))
        assert list(sides) == [before.policy, after.policy]


def test_only_the_variants_that_repay_a_write_are_cached():
    layer = {"name": "document", "tokens": 6000, "variants": 5000, "skew": 1}
    total = sum(1 / rank for rank in range(1, 5001))
    # No lifetime pays below the 5m one's break-even hit chance, or the 1h one's.
    needed = min(-math.log(1 - 0.25 / 1.15) / 300, -math.log(1 - 1 / 1.9) / 3600) * MONTH
    route = plan(workload(conversations=50_000, prefix=[layer])).routes[0]
    assert (route.deployed.top, route.policy.endswith("else no cache")) == (int(50_000 / total / needed), True)


def test_a_range_holds_the_policy_and_names_the_widest_input():
    ranged = workload(
        conversations={"low": 4500, "likely": 9000, "high": "18k"}, output={"low": 0, "likely": 100, "high": 110}
    )
    ends = (workload(conversations=4500, output=0), workload(conversations=18_000, output=110))
    result = plan(ranged, ttl="1h")
    assert result.range == pytest.approx([float(plan(each, ttl="1h").cost) for each in ends])
    assert [swing.input for swing in result.swings] == ["conversations", "output"]
    assert result.swings[1].at_low == pytest.approx(-9000 * 100 * 15 / 1e6)


def test_each_day_has_its_own_price(write):
    entries = [{"from": day, "input": price, "output": 0, "source": "a test", "checked": day} for day, price in PRICES]
    prices = write("p.yaml", json.dumps({"schema": 1, "provider": "own", "models": {"own": {"prices": entries}}}))
    result = plan(workload(model="own", conversations=30, prefix=[], tail="1M"), prices=prices)
    assert float(result.cost) == pytest.approx(10 * 3 + 20 * 6)


def test_peak_hours_follow_the_calendar_and_a_route_that_can_wait_avoids_them():
    route = {"model": "deepseek-flash", "conversations": 30, "prefix": [], "tail": "1M", "output": 0}
    at_ten = workload(**route, hours=[int(hour == 10) for hour in range(24)])
    assert float(plan(at_ten | {"time_zone": "Asia/Shanghai"}).cost) == pytest.approx(21 * 0.3 + 9 * 0.15)
    assert float(plan(at_ten).cost) == pytest.approx(30 * 0.15)
    waiting = plan(workload(**route, can_wait=True)).routes[0]
    assert (float(waiting.cost), waiting.policy) == (pytest.approx(30 * 0.15), "off-peak, no cache")
    batch = plan(workload(**route | {"model": "claude-sonnet-4-6"}, can_wait="yes")).routes[0]
    assert (float(batch.cost), batch.policy) == (pytest.approx(30 * 1.5), "batch, no cache")


def test_the_bill_takes_each_routes_cheapest_model_and_names_those_left_out():
    result = plan(workload(), "claude-sonnet-4-6,claude-haiku-4-5,qwen3.8-flash", ttl="1h")
    assert [(route.model, route.chosen) for route in result.routes] == [
        ("claude-sonnet-4-6", False),
        ("claude-haiku-4-5", True),
    ]
    assert (result.cost, "qwen3.8-flash" in result.left_out[0]) == (result.routes[1].cost, True)


@pytest.mark.parametrize("skew", [0.5, 1, 2.5])
def test_bins_keep_the_variants_and_their_shares(skew):
    bins, weights = by_rank(100_000, skew), [rank**-skew for rank in range(1, 100_001)]
    assert bins.counts().sum() == pytest.approx(100_000)
    assert bins.chance[0] == pytest.approx(1 / sum(weights), rel=1e-5)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    model=st.sampled_from(
        ["claude-haiku-5-5", "gpt-6.1-sol", "gpt-5.5", "gemini-3.8-flash", "deepseek-flash", "kimi-k3"]
    ),
    conversations=st.sampled_from([0, 0.5, 40, 1e5, 1e12]),
    turns=st.sampled_from([1, 1.5, 7, 300]),
    gap=st.sampled_from([0, 20, 4000, "3d"]),
    arrivals=st.sampled_from(["poisson", "fixed", "lognormal"]),
    growth=st.sampled_from([0, 400]),
    hours=st.sampled_from([None, [0] * 23 + [1]]),
    prefix=st.lists(
        st.fixed_dictionaries(
            {"tokens": st.sampled_from([0, 300, 30_000]), "variants": st.sampled_from([1, 9, 10**12])}
            | {"skew": st.sampled_from([0, 1, 10])}
        ),
        max_size=3,
    ),
)
def test_every_token_is_billed_once_and_the_best_policy_never_loses(**route):
    result = plan(workload(**route))
    turns, whole = route["turns"], math.floor(route["turns"])
    steps = whole * (whole - 1) / 2 + (turns - whole) * whole
    tokens = turns * (sum(layer["tokens"] for layer in route["prefix"]) + 300) + steps * route["growth"]
    plain = plan(workload(**route), ttl="none")
    assert plain.input_tokens == pytest.approx(route["conversations"] * tokens)
    assert float(result.cost_without_cache) == pytest.approx(float(plain.cost), rel=1e-6)
    assert float(result.cost) <= float(plain.cost) * (1 + 1e-9)
    assert min(result.tokens.values(), default=0) >= 0
    json.dumps(result.to_dict(), default=float, allow_nan=False)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"conversations": "lots"}, "route bot: conversations: 'lots' is not a number"),
        ({"conversations": None}, "route bot: a route needs the field conversations"),
        ({"turn": 3}, "route bot: a route has no field named 'turn'. Did you mean turns"),
        ({"turns": 3}, "route bot: gap: with several turns"),
        ({"hours": [1] * 23}, "route bot: hours must be a list of 24 weights from midnight, not 23"),
        ({"hours": [0] * 24}, "route bot: hours cannot all be zero"),
        ({"prefix": [{"name": "a", "tokens": -1}]}, "route bot: prefix: a: tokens must be between"),
        ({"prefix": 8000}, "route bot: prefix must be a list"),
        ({"tail": {"low": 5, "likely": 2, "high": 9}}, "route bot: tail must have low, likely and high in rising"),
        ({"tail": {"low": 5, "high": 9}}, "route bot: tail: a range needs the field likely"),
        ({"model": "claude-sonet-4-6"}, "route bot: model: Unknown model"),
        ({"month": "November"}, "month: 'November' is not a month"),
    ],
)
def test_a_bad_file_names_the_route_and_field(write, changes, message):
    with pytest.raises(InputError, match=message):
        plan(write("w.yaml", yaml.safe_dump(workload(**changes))))


@pytest.mark.parametrize("ttl", ["5m", "1h", "none"])
def test_a_fitted_workload_costs_what_a_replay_does(ttl):
    usage = sample_usage().query("model.str.startswith('claude')")
    planned, replayed = plan(fit_workload(usage), ttl=ttl), replay_usage(usage, ttl)
    assert float(planned.cost) / planned.requests == pytest.approx(float(replayed.cost) / replayed.requests, rel=0.1)


def test_the_commands(run, tmp_path):
    run("sample -o usage.csv")
    run("plan --fit usage.csv -o fitted.yaml")
    assert "name a new .yaml" in run("plan --fit usage.csv -o fitted.yaml", status=2)
    answer = run("plan fitted.yaml --json")
    assert answer["range"] == pytest.approx([sum(route["cost"] for route in answer["routes"])] * 2)
    assert {"route", "model", "policy"} <= answer["routes"][0].keys()


def test_a_range_that_crosses_the_minimum_prefix_holds_its_worst_case():
    ranged = workload(
        conversations="1M", prefix=[{"tokens": {"low": 500, "likely": 2000, "high": 3000}}], tail=0, output=0
    )
    assert plan(ranged).range == pytest.approx((1024 * 0.30, 1023 * 3.00))


@pytest.mark.parametrize("hours", [26, 48, 171])
def test_a_fit_scales_a_log_that_ends_part_way_through_a_day(hours):
    times = pd.date_range("2026-11-02", periods=hours * 6, freq="10min", tz="UTC")
    rows = pd.DataFrame({"time": times, "model": "claude-sonnet-4-6", "uncached_input": 100, "output": 1})
    assert plan(fit_workload(rows)).requests == pytest.approx(30 * 24 * 6, rel=0.01)


def test_the_settings_give_each_breakpoint_its_own_lifetime():
    chat = plan(workload(conversations=6000, turns=5, gap="20s", growth=500)).routes[0]
    assert (
        chat.settings[0] == 'Put a cache_control with "ttl": "1h" after system, and one with "ttl": "5m" after history.'
    )


def test_a_comma_inside_braces_is_named(write):
    text = "routes: {bot: {model: gpt-5.4, conversations: 1, prefix: [{tokens: 8,000}]}}"
    with pytest.raises(InputError, match=r"route bot: prefix: layer 1 .* not 8,000"):
        plan(write("w.yaml", text))


def test_tabs_are_named(write):
    with pytest.raises(InputError, match="The file has tabs"):
        plan(write("w.yaml", "routes:\n\tbot: {}"))


def test_a_model_that_lacks_a_forced_lifetime_keeps_its_default():
    result = plan(workload(), "claude-sonnet-4-6,gpt-6.1-sol", ttl="1h")
    assert [route.policy for route in result.routes] == ["system 1h", "system 30m"]
    assert "gpt-6.1-sol: It has no 1h lifetime, so its default is used." in result.assumptions
    with pytest.raises(InputError, match="has no 2h lifetime"):
        plan(workload(), ttl="2h")
