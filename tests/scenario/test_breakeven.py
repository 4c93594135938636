import math
from decimal import Decimal

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from costmodel import InputError, breakeven, compare_models, compare_options, sweep

SONNET = {"model": "claude-sonnet-4-6", "on": "2026-08-27"}


def equivalents(outcome, price, prefix):
    return float(outcome.cost) / (price * prefix / 1e6)


def test_the_headline_case_is_exact():
    result = breakeven(prefix="20k", tail=500, reads=9, ttl="5m", **SONNET)
    assert (result.cost, result.cost_without_cache) == (Decimal("0.144"), Decimal("0.615"))
    assert result.tokens == {"uncached_input": 5000, "cache_read": 180_000, "cache_write_5m": 20_000}


@pytest.mark.parametrize(("ttl", "reads", "total"), [("5m", 1, 1.35), ("5m", 9, 2.15), ("1h", 1, 2.1), ("1h", 2, 2.2)])
def test_published_totals_in_prefix_equivalents(ttl, reads, total):
    assert equivalents(breakeven(prefix=10_000, reads=reads, ttl=ttl, **SONNET), 3, 10_000) == pytest.approx(total)


@pytest.mark.parametrize(
    ("model", "ttl", "tail", "requests", "hit_rate"),
    [
        ("claude-sonnet-4-6", "5m", 500, 2, 0.25 / 1.15),
        ("gpt-5.6-terra", "30m", 500, 2, 0.25 / 1.15),
        ("qwen3.7-max", "5m", 500, 2, 0.25 / 1.15),
        ("claude-sonnet-4-6", "1h", 500, 3, 1 / 1.9),
        ("claude-opus-5-5", "1h", 500, 3, 1 / 1.95),
        ("claude-fable-5-2", "1h", 500, 3, 1 / 1.975),
        ("gpt-5.6-terra", "12h", 500, 3, 0.625),
        ("gpt-6.1-sol", "12h", 500, 3, 1.5 / 2.45),
        ("deepseek-flash", "auto", 0, 2, 0),
        ("deepseek-flash", "auto", 500, 3, 0),
    ],
)
def test_break_even_reads_and_hit_rate(model, ttl, tail, requests, hit_rate):
    answers = breakeven(model, "20k", tail, 9, ttl=ttl, on="2026-12-15").break_even
    assert (answers.reads + 1, answers.hit_rate) == (requests, pytest.approx(hit_rate))


def test_a_miss_writes_again_unlike_the_textbook_formula():
    inputs = SONNET | {"prefix": "20k", "tail": 500, "reads": 9, "gap": "30m"}

    def saved(**more):
        result = breakeven(**inputs, **more)
        return round(100 * result.savings / result.cost_without_cache)

    assert [saved(), saved(simple=True), saved(simple=True, hit_rate=1 - math.exp(-1 / 6))] == [-9, 77, 10]
    assert breakeven(**inputs).break_even.reads is None
    assert "textbook" in breakeven(**inputs, simple=True).assumptions[0]


def test_break_even_gap():
    # Nine reads must repay the first write: 9 (1.15 h - 0.25) = 0.25.
    needed = 2.5 / 9 / 1.15
    gap = breakeven(prefix="20k", reads=9, **SONNET).break_even.gap_seconds
    assert gap == pytest.approx(-300 / math.log(1 - needed), rel=1e-5)
    assert breakeven(prefix="20k", reads=9, arrivals="fixed", **SONNET).break_even.gap_seconds == 300
    assert breakeven(prefix="20k", reads=0, **SONNET).break_even.gap_seconds is None
    assert breakeven("deepseek-flash", "20k", 500, 9, on="2026-12-15").break_even.gap_seconds == "always"


@pytest.mark.parametrize(("gap", "read"), [("5m", 20_000), ("5m1s", 0)])
def test_a_gap_equal_to_the_ttl_still_hits(gap, read):
    assert breakeven(prefix="20k", gap=gap, arrivals="fixed", **SONNET).tokens.get("cache_read", 0) == read


@pytest.mark.parametrize(("prefix", "reads"), [(1024, 1), (1023, None)])
def test_the_minimum_prefix(prefix, reads):
    assert breakeven(prefix=prefix, tail=5000, reads=9, **SONNET).break_even.reads == reads


@pytest.mark.parametrize(
    ("model", "minutes"), [("claude-opus-5", 60), ("claude-opus-5-5", 120), ("claude-fable-5-1", 245)]
)
def test_pings_beat_a_rewrite_until_they_cost_as_much(model, minutes):
    # Whole pings: the last count below 1.25 / r, which is 12.5, 25 and 50 pings of five minutes.
    def ping_cost(pings):
        inputs = {"ttl": "5m", "ping_every": "5m", "on": "2026-10-01"}
        return breakeven(model, "100k", reads=0, keep_alive=pings, **inputs).costs

    cheaper, dearer = ping_cost(minutes // 5), ping_cost(minutes // 5 + 1)
    assert cheaper["cache_read"] < cheaper["cache_write_5m"] <= dearer["cache_read"]


def test_polling_for_an_hour_on_each_lifetime():
    inputs = {"model": "claude-opus-5", "prefix": "30k", "arrivals": "fixed", "on": "2026-08-27"}
    assert breakeven(reads=15, gap="4m", ttl="5m", **inputs).cost == Decimal("0.4125")
    assert breakeven(reads=6, gap="10m", ttl="1h", **inputs).cost == Decimal("0.39")


def test_gemini_explicit_bills_creation_and_storage():
    costs = breakeven("gemini-2.5-pro", "100k", reads=0, ttl="5m", on="2026-08-27").costs
    assert float(costs["uncached_input"] + costs["storage_token_hours"]) == pytest.approx(0.1625)
    for on, storage, read in [("2026-12-31", "0.05", "0.0075"), ("2027-01-02", "0.10", "0.015")]:
        costs = breakeven("gemini-3.8-flash", "100k", reads=0, ttl="1h", on=on).costs
        assert (costs["storage_token_hours"], costs["cache_read"]) == (Decimal(storage), Decimal(read))


def test_a_breakpoint_after_the_tail_writes_every_time():
    result = breakeven("gpt-5.6-terra", "20k", 500, 9, after_tail=True, on="2026-09-15")
    assert result.tokens == {"cache_write_30m": 205_000}
    assert result.cost == result.cost_without_cache * Decimal("1.25")
    assert (result.break_even.reads, result.break_even.hit_rate) == (None, None)


@pytest.mark.parametrize(
    ("when", "peak_share"),
    [
        ({"on": "2026-08-27"}, 35 / 168),
        ({"on": "2026-08-27T13:00+08:00"}, 0),
        ({"on": "2026-08-27T10:00+08:00"}, 1),
        ({"on": "2026-08-27", "simple": True}, 1),
        ({"on": "2026-08-27", "hours": "peak"}, 1),
        ({"on": "2026-08-27", "hours": "Off peak"}, 0),
        ({"on": "2026-08-27", "hours": "09:00-18:00 Asia/Shanghai"}, 35 / 63),
        ({"on": "2026-08-27", "hours": "22-4 UTC"}, 15 / 42),  # 06:00 to 12:00 in Beijing
        ({"on": "2026-10-02"}, 21 / 168),  # Thursday and Friday are holidays
    ],
)
def test_deepseeks_price_follows_the_hours(when, peak_share):
    cost = breakeven("deepseek-v4-flash", "1M", reads=0, currency="CNY", **when).cost
    peak = 3 if when["on"] < "2026-09" else 2
    assert float(cost) == pytest.approx(peak * (1 + peak_share) / 2)


def test_a_date_shows_the_peak_and_off_peak_costs_and_a_span_needs_its_zone():
    result = breakeven("deepseek-v4-flash", "1M", reads=0, on="2026-08-27", currency="CNY").to_dict()
    assert (result["peak_cost"], result["off_peak_cost"]) == pytest.approx((3, 1.5))
    with pytest.raises(InputError, match="a span with a zone"):
        breakeven("deepseek-v4-flash", "1M", hours="9-18")


def test_recorded_gaps():
    result = breakeven(prefix="10k", reads=4, gaps=[10, 20, 300, 4000], **SONNET)
    assert result.tokens == {"cache_read": 30_000, "cache_write_5m": 20_000}


def test_options_are_ranked():
    options = compare_options(prefix="20k", tail=500, reads=9, gap="20m", arrivals="fixed", **SONNET)
    costs = {option.name: option.cost for option in options.options}
    assert options.best.name == "1h"
    assert [costs[name] for name in ("1h", "no cache", "5m")] == pytest.approx([0.189, 0.615, 0.765])
    assert costs["5m + keep-alive"] == pytest.approx(0.144 + 10 * 4 * 0.006)


def test_models_are_ranked_and_an_unpriced_one_is_named():
    models = compare_models(["claude-opus-5", "claude-sonnet-4-6", "claude-opus-5-5"], "20k", 500, 9, on="2026-08-27")
    assert list(models.to_frame()["cost"]) == pytest.approx([0.144, 0.24])
    assert "2026-09-22" in models.left_out[0]


@given(
    st.integers(0, 300_000),
    st.integers(0, 5000),
    st.integers(0, 10**6),
    st.floats(1, 1e5),
    st.integers(0, 900),
)
def test_sweeps_agree_with_exact_totals(prefix, tail, reads, gap, growth):
    fixed = {"model": "gpt-6.1-sol", "tail": tail, "growth": growth, "on": "2026-12-15"}
    frame = sweep(prefix=[prefix, 2000], reads=[reads, 3], gap=[gap], ttl=["30m", "12h"], **fixed)
    for row in frame.iloc[[0, 1, 6]].itertuples():
        exact = breakeven(prefix=row.prefix, reads=row.reads, gap=gap, ttl=row.ttl, **fixed)
        assert row.cost == pytest.approx(float(exact.cost), rel=1e-6)


def test_a_sweep_labels_lifetimes_that_are_not_sold():
    frame = sweep(prefix="10k", reads=0, ttl=["1m", "5m", "20m", "2h"], **SONNET)
    assert list(frame["priced_as"]) == ["5m", "5m", "1h", "1h"]
    assert list(frame["hypothetical"]) == [True, False, True, True]
    assert list(frame["cost"]) == pytest.approx([0.0375, 0.0375, 0.06, 0.06])


def test_a_sweep_over_models_and_dates():
    frame = sweep(
        model=["claude-sonnet-5-5", "claude-opus-5"],
        on=["2026-10-01", "2026-10-08"],
        prefix="1M",
        reads=np.arange(2),
    )
    assert list(frame["cost"]) == pytest.approx([2.5, 2.7, 2.5, 2.6, 6.25, 6.75, 6.25, 6.75])


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ({"model": "claude-sonet-4-6"}, "Did you mean claude-sonnet-4-6"),
        ({"ttl": "30m"}, "offers: 5m, 1h"),
        ({"on": "2026-01-01"}, "2026-02-17"),
        ({"prefix": -1}, "prefix must be between"),
        ({"prefix": "nan"}, "prefix must be between"),
        ({"reads": "1e30"}, "reads must be between"),
        ({"hit_rate": 80}, "hit_rate must be between"),
        ({"keep_alive": 2, "ping_every": "6m"}, "within the TTL"),
        ({"raeds": 2}, "Did you mean reads"),
        ({"model": "gemini-3.5-flash", "ttl": "1h"}, "storage_token_hours"),
    ],
)
def test_bad_input_names_its_cause(inputs, message):
    with pytest.raises(InputError, match=message):
        breakeven(**SONNET | {"prefix": "20k"} | inputs)
