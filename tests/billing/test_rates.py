from decimal import Decimal

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from costmodel import InputError, bill

BUCKETS = ("uncached_input", "cache_read", "cache_write_5m", "cache_write_1h", "output")


def row(model, counts, time="2026-08-01T12:00Z", **more):
    return {"time": time, "model": model, **dict(zip(BUCKETS, counts, strict=True)), **more}


@pytest.mark.parametrize(
    ("model", "counts", "cost"),
    [
        ("claude-opus-5", (50_000, 0, 0, 0, 15_000), "0.625"),
        ("claude-opus-5", (10_000, 40_000, 0, 0, 15_000), "0.445"),
        ("claude-opus-5", (2048, 1800, 148, 100, 503), "0.02564"),
        ("claude-opus-5", (8, 0, 5120, 0, 0), "0.03204"),
        ("claude-sonnet-4-5", (21, 0, 188_086, 0, 393), "0.7112805"),
        ("claude-sonnet-4-5", (21, 188_086, 0, 0, 393), "0.0623838"),
        ("claude-sonnet-4-6", (17, 0, 1370, 0, 700), "0.0156885"),
        ("claude-sonnet-4-6", (303, 1370, 0, 0, 874), "0.01443"),
        ("claude-sonnet-4-6", (747, 0, 1370, 0, 619), "0.0166635"),
        ("claude-sonnet-4-6", (3, 0, 12_304, 0, 550), "0.054399"),
        ("claude-opus-4-6", (6, 0, 159_217, 0, 2745), "1.06376125"),
    ],
)
def test_anthropics_published_counts(model, counts, cost):
    assert bill([row(model, counts)]).cost == Decimal(cost)


@pytest.mark.parametrize(
    ("time", "counts", "cost"),
    [
        ("2026-02-20", (250_000, 0, 0, 0, 500), "1.51125"),
        ("2026-02-20", (200_000, 0, 0, 0, 0), "0.6"),
        ("2026-02-20", (1, 200_000, 0, 0, 0), "0.120006"),
        ("2026-04-30", (250_000, 0, 0, 0, 500), "0.7575"),
    ],
)
def test_a_long_context_tier_reprices_the_whole_request(time, counts, cost):
    assert bill([row("claude-sonnet-4-5", counts, f"{time}T12:00Z")]).cost == Decimal(cost)


@pytest.mark.parametrize(("window", "cost"), [("", "3"), ("≤ 200k", "3"), ("> 200k", "6"), ("200k-1M", "6")])
def test_a_summed_row_takes_its_tier_only_from_its_own_column(window, cost):
    summed = row("claude-sonnet-4-5", (10**6, 0, 0, 0, 0), "2026-02-20T12:00Z", requests=4, context_window=window)
    assert bill([summed]).cost == Decimal(cost)


@pytest.mark.parametrize(
    ("model", "time", "cost"),
    [
        ("deepseek-v4-flash", "2026-07-07T10:30", "0.000724"),
        ("deepseek-v4-pro", "2026-07-07T10:30", "0.00213"),
        ("deepseek-v4-flash", "2026-08-22T10:30", "0.00282"),
        ("deepseek-v4-flash", "2026-08-27T13:00", "0.00141"),
        ("deepseek-v4-flash", "2026-09-10T11:00", "0.00282"),
        ("deepseek-v4-flash", "2026-09-10T15:00", "0.002248"),
        ("deepseek-flash", "2026-10-01T10:30", "0.001124"),
    ],
)
def test_deepseeks_calendar(model, time, cost):
    assert bill([row(model, (300, 1200, 0, 0, 200), f"{time}+08:00")], currency="CNY").cost == Decimal(cost)


def test_openai_splits_writes_by_lifetime():
    details = {"cached_tokens": 4000, "cache_write_tokens": 7000}
    details["cache_write_tokens_details"] = {"ttl_30m_tokens": 3000, "ttl_12h_tokens": 4000}
    usage = {"input_tokens": 12_000, "input_tokens_details": details, "output_tokens": 500}
    assert bill({"model": "gpt-6.1-sol", "usage": usage}, on="2026-11-01").cost == Decimal("0.0349")


def test_qwens_two_read_prices():
    def share(details, prompt):
        usage = {"prompt_tokens": prompt, "completion_tokens": 0, "prompt_tokens_details": details}
        result = bill({"model": "qwen3.7-max", "usage": usage}, currency="CNY")
        return result.cost / result.cost_without_cache * prompt

    assert share({"cached_tokens": 5000}, 10_000) == 6000
    assert share({"cached_tokens": 1200, "cache_creation_input_tokens": 300, "cache_type": "ephemeral"}, 1500) == 495


def test_what_has_no_price_is_never_zero():
    rows = [row("claude-opus-5", (10, 0, 0, 0, 0), speed="warp"), row("", (20, 0, 0, 0, 0))]
    result = bill(rows, "model")
    assert (result.cost, result.tokens, result.complete) == (None, {"uncached_input": 30}, False)
    assert [line.reason for line in result.unpriced] == ["no model is named", "no price is known for warp"]


def test_days_follow_the_zone_across_a_clock_change():
    rows = [
        row("claude-opus-5", (1, 0, 0, 0, 0), time)
        for time in ("2026-11-01T03:59Z", "2026-11-02T04:59Z", "2026-11-02T05:00Z")
    ]
    assert [group.keys["day"] for group in bill(rows, "day", "America/New_York").groups] == [
        "2026-10-31",
        "2026-11-01",
        "2026-11-02",
    ]
    with pytest.raises(InputError, match="Asia/Shanghai"):
        bill(rows, "day", "Asia/Shanghi")


CALLS = st.lists(
    st.tuples(
        st.sampled_from(["claude-sonnet-5-5", "claude-haiku-5-5", "deepseek-flash", "gpt-6.1-sol"]),
        st.integers(1_791_400_000, 1_798_000_000),
        st.lists(st.integers(0, 200_000), min_size=3, max_size=3),
        st.sampled_from("abc"),
    ),
    min_size=1,
    max_size=12,
)


@given(CALLS)
def test_a_bill_is_the_sum_of_its_calls_and_of_its_groups(calls):
    rows = [
        row(model, (plain, read, 0, 0, output), time, team=team) for model, time, (plain, read, output), team in calls
    ]
    whole = bill(pd.DataFrame(rows), "team,day")
    assert whole.cost == sum(bill([one]).cost for one in rows) == sum(group.cost for group in whole.groups)
