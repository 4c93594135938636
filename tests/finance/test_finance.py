from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from costmodel import InputError, bill, forecast, reconcile, showback, variance
from costmodel.finance.rounding import rounded_parts
from tests.usage.test_tables import deepseek_zip


def calls(month, count=10, model="claude-sonnet-5", plain=1000, read=9000, output=500, day="15T12:00Z", **tags):
    counts = {"uncached_input": plain, "cache_read": read, "output": output}
    return [{"time": f"2026-{month}-{day}", "model": model, **counts, **tags}] * count


def opus(month, count):
    return calls(month, count, "claude-opus-5", 5000, 40_000, 90)


@pytest.mark.parametrize(
    ("rows", "effect"),
    [
        (calls("09") + opus("09", 5) + calls("10", 20) + opus("10", 10), "volume"),
        (calls("09") + calls("10", plain=2000, read=18_000, output=700), "size"),
        (calls("09", model="gpt-5.6-terra") + calls("10", model="gpt-5.6-terra", plain=30_000, read=270_000), "size"),
        (calls("09") + opus("09", 5) + calls("10", 5) + opus("10", 10), "mix"),
        (calls("09") + calls("10", 5) + opus("10", 5), "mix"),
        (calls("09") + calls("10", plain=10_000, read=0), "cache"),
        (calls("09", model="claude-sonnet-5-5", day="29T12:00Z") + calls("10", model="claude-sonnet-5-5"), "price"),
        (calls("09") + calls("10", service_tier="batch"), "price"),
    ],
)
def test_a_lone_change_gets_the_whole_difference(rows, effect):
    result = variance(rows, "2026-09", "2026-10")
    assert {name: amount for name, amount in result.effects.items() if amount} == {effect: result.after - result.before}


MONTH = st.lists(
    st.tuples(
        st.integers(1, 4),
        st.sampled_from(["claude-sonnet-5", "gpt-5.6-terra", "deepseek-flash"]),
        *[st.integers(0, 200_000)] * 3,
    ),
    min_size=1,
    max_size=4,
)


@given(MONTH, MONTH)
def test_the_bridge_leaves_no_remainder(before, after):
    early, late = (
        [row for spec in specs for row in calls(month, *spec)] for month, specs in (("09", before), ("10", after))
    )
    result = variance(early + late, "2026-09", "2026-10")
    assert (result.before, result.after) == (bill(early).cost, bill(late).cost)
    assert sum(result.effects.values()) == result.after - result.before


def test_an_empty_period_is_an_error():
    with pytest.raises(InputError, match="nothing in 2026-08"):
        variance(calls("09"), "2026-08", "2026-09")


@given(st.lists(st.decimals(-100, 100, places=5), min_size=1, max_size=9))
def test_rounded_parts_add_up_and_stay_close(parts):
    rounded = rounded_parts(parts)
    assert abs(sum(rounded) - sum(parts)) <= Decimal("0.005")
    assert all(abs(a - b) < Decimal("0.01") for a, b in zip(parts, rounded, strict=True))


def test_showback_maps_keys_to_teams(write):
    keys = ["sk-live-aaaaaaaaaa", "sk-live-bbbbbbbbbb", "other"]
    rows = [row for key in keys for row in calls("09", 1, plain=2000, read=0, output=0, api_key=key)]
    result = showback(rows, teams=write("teams.csv", f"API Key;Team;Remark\n{keys[0]};Search;ok\n{keys[1]};Ads;ok\n"))
    assert sorted(share.keys["team"] for share in result.shares) == ["Ads", "Search", "unallocated"]
    assert result.total == Decimal("0.01")  # three times 0.004


CONSOLE = """usage_date_utc,model,token_type,cost_usd,cost_type
2026-09-15,Claude Sonnet 5,input_no_cache,0.02,token
2026-09-15,Claude Sonnet 5,input_cache_read,0.02,token
2026-09-15,Claude Sonnet 5,output,{},token
"""


def test_the_console_csv_matches_within_its_rounding(write):
    assert reconcile(calls("09"), write("cost.csv", CONSOLE.format("0.05"))).matches
    (line,) = reconcile(calls("09"), write("cost.csv", CONSOLE.format("0.09"))).lines
    assert (line.status, [b.bucket for b in line.buckets if b.status != "matches"]) == ("differs", ["output"])


def test_lines_on_one_side_only_are_shown(write):
    invoice = write("cost.csv", CONSOLE.format("0.05") + "2026-09-16,--,--,0.07,web_search\n")
    result = reconcile(calls("09") + opus("09", 1), invoice)
    assert {line.model: line.status for line in result.lines} == {
        "claude-opus-5": "only in usage",
        "claude-sonnet-5": "matches",
        "web search": "only on invoice",
    }


def test_openais_quantities_split_a_difference(write):
    header = "start_time,end_time,amount_value,amount_currency,quantity,quantity_unit,line_item\n"
    invoice = write("cost.csv", header + '1789430400,1789516800,3.3,usd,1200000,tokens,"gpt-5.4-2026-03-05, input"\n')
    (line,) = reconcile(calls("09", 10, "gpt-5.4", 100_000, 0, 0), invoice).lines
    assert (line.computed, line.quantity, line.rate) == (Decimal("2.5"), Decimal("0.5"), Decimal("0.3"))


def test_deepseeks_zip_sets_the_currency_and_the_day(write):
    export = deepseek_zip(write, cost="2.5")
    result = reconcile(export, export)
    (line,) = result.lines
    assert (result.bill.currency, line.day, line.quantity, line.rate) == ("CNY", "2026-09-15", 0, Decimal("-0.508"))
    with pytest.raises(InputError, match="Currency mismatch"):
        reconcile(export, export, currency="USD")


def test_a_day_boundary_mismatch_is_named(write):
    usage = write("usage.jsonl", calls("09", 100, day="14T15:30Z") + calls("09", 200, day="14T16:30Z"))
    result = reconcile(
        usage, write("cost.csv", "day,model,cost\n2026-09-14,claude-sonnet-5,0.88\n2026-09-15,claude-sonnet-5,1.76\n")
    )
    assert "Day boundary mismatch" in result.findings[0]
    assert "UTC+8." in result.findings[0]


def test_a_forecast_by_hand():
    # 1M plain and 1M read tokens a day, and the price doubles on 2027-01-01.
    rows = [
        row for day in range(1, 31) for row in calls("11", 1, "gemini-3.8-flash", 10**6, 10**6, 0, f"{day:02}T12:00Z")
    ]
    result = forecast(rows, growth="10%", months=2, budget=30)
    assert result.months == ("2026-12", "2027-01")
    assert result.cases["as now"] == pytest.approx((31 * 0.825 * 1.1, 31 * 1.65 * 1.21))
    assert result.cases["cache broken"][0] == pytest.approx(31 * 1.5 * 1.1)
    assert result.runs_out["as now"] == "2027-01-01"
    assert next(iter(result.sensitivity)) in ("request volume", "prompt size")


def test_a_currency_sign_is_read_and_a_second_download_adds_nothing(write):
    for name in "ab":
        invoice = write(f"invoices/{name}.csv", "day,model,cost\n2026-09-15,claude-sonnet-5,€0.08\n")
    with pytest.raises(InputError, match="in EUR"):
        reconcile(calls("09"), invoice, currency="USD")
    assert reconcile(calls("09"), invoice.parent, fx="USD/EUR=0.9").invoiced == Decimal("0.08")
