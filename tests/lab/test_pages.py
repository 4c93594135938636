"""The pages as data, without a browser."""

import csv
import io
import json
import re
from itertools import permutations

import numpy as np
import pytest

from costmodel import InputError, breakeven, sample_requests
from costmodel.catalog.catalog import load_catalog
from costmodel.charts.heatmap import AXES
from costmodel.lab import BreakEvenLab, DecisionLab, FinanceLab, PlanLab, PrefixLab, UsageLab
from costmodel.lab.pages.breakeven import PRESETS
from costmodel.lab.pages.decisions import QUESTIONS
from costmodel.lab.server import copy_notebooks
from costmodel.lab.views import Answer, Request
from costmodel.prefix.sample import KILLERS

EXPORT = "usage_date_utc,model_version,usage_input_tokens_no_cache\n2026-09-01,claude-opus-5,{}\n"
NOT_FOR_SCREENS = re.compile(
    r"(?<![\w-])--[a-z]|`|uploads-|\b(min_prefix|keep_alive|auto_ttl|hit_rate|cache_write_\w+|uncached_input)\b"
)


def answer(lab):
    return Answer(lab.workspace, Request(lab.values["page"], lab.values))


def built(lab, section):
    return answer(lab).sections[section].build()


def messages(lab):
    return {field.label: field.message for field in lab.view().fields if field.message}


def words_on(lab):
    view = lab.view()
    return " ".join([repr(lab), *(section.html for section in view.sections)])


def saved(lab, section):
    return list(csv.reader(io.StringIO(answer(lab).act(f"save:{section}").data.decode("utf-8-sig"))))


def marks(lab):
    """What each chart says is the verdict's option."""
    points = {
        name: next(t for t in built(lab, name).data if t.get("meta") == "verdict")
        for name in ("reads", "gap", "heatmap")
    }
    bars = {name: built(lab, name) for name in ("buckets", "models")}
    rows = {
        name: next(i for i, text in enumerate(plot.layout["yaxis"]["ticktext"]) if "▶" in text)
        for name, plot in bars.items()
    }
    names = {point["name"].partition(" (up to")[0] for point in points.values()}
    names |= {bars[name].table["name"][row].rpartition(": ")[2] for name, row in rows.items()}
    return names, [
        points["reads"]["y"][0],
        points["gap"]["y"][0],
        *(bars[name].table["total"][row] for name, row in rows.items()),
    ]


@pytest.fixture
def lab():
    return BreakEvenLab(on="2026-12-15")


def test_the_verdict_and_the_marked_point(lab):
    assert lab.view().verdict[0] == "Use the 5m cache: 10 requests cost USD 0.144."
    assert "A month of 43,200 requests at this gap costs USD 324." in repr(lab)  # 500 at 3.00 and 20,000 at 0.30
    assert "its best policy (prefix 5m)" in repr(lab)
    (note,) = built(lab, "reads").layout["annotations"]
    assert (note["x"], note["y"]) == (1, pytest.approx(0.084))
    lab.set(gap="1d")
    assert repr(lab).startswith("Do not cache")


def test_each_option_wins_somewhere_along_the_gap(lab):
    lab.set(arrivals="poisson")
    winners = set(built(lab, "gap").table["cheapest"])
    assert {"5m", "no cache"} < winners
    assert any("keep-alive" in name for name in winners)


def test_every_model_and_heatmap_draws_in_the_screens_words(lab):
    for model in load_catalog().listings:
        lab.set(model=model)
        assert not messages(lab) or "has no price" in str(messages(lab)), model
        assert not NOT_FOR_SCREENS.search(words_on(lab)), model
    lab.set(model="gpt-6.1-sol", gap="45m", arrivals="poisson", reads=100)
    for up, across in permutations(AXES, 2):
        lab.set(up=up, across=across)
        assert not messages(lab)
        assert built(lab, "heatmap").figure().data


def test_choosing_the_other_axis_swaps_them(lab):
    lab.set(across="prefix")
    assert (lab.values["across"], lab.values["up"], messages(lab)) == ("prefix", "gap", {})


def test_an_alias_has_one_bar_and_is_named():
    lab = BreakEvenLab(model="deepseek-v4-flash", on="2027-01-04", rivals="deepseek-flash,deepseek-v4-flash")
    # Two misses of 20,500 at 0.30, then eight of 500 at 0.30 and 20,000 at 0.006.
    assert built(lab, "models").table["total"] == pytest.approx([0.01446 * (35 + 133 / 2) / 168])
    assert "USD 0.01446 if all were at peak" in repr(lab)
    assert "deepseek-v4-flash now bills as deepseek-flash" in repr(lab)


@pytest.mark.parametrize(("on", "ratio"), [("2026-07-15", "1/50"), ("2026-08-27", "1/31")])
def test_each_models_prices_and_ratios_are_tabled(lab, on, ratio):
    lab.set(on=on)
    rows = {row[0].split()[0]: list(row[1:]) for row in built(lab, "prices")[0].rows}
    assert rows["deepseek-v4-flash"][4] == ratio
    assert rows["claude-sonnet-4-6"] == ["3.00", "0.30", "15.00", "1.25x", "1/10", "0.144"]


def test_the_cheapest_lifetime_is_found_where_any_length_is_sold(lab):
    workload = {"model": "gemini-3.8-flash", "reads": 400, "gap": "12m", "arrivals": "poisson"}
    lab.set(**workload)
    others = [
        breakeven(prefix="20k", tail=500, ttl=ttl, on="2026-12-15", **workload).cost for ttl in ("1h", "3h", "6h", "1d")
    ]
    assert marks(lab)[1][0] <= float(min(others)) < 3.53


def test_a_ttl_for_a_managed_cache_is_an_assumption_in_every_chart(lab):
    lab.set(preset="Support bot")
    lab.set(model="gpt-5.4", gap="12m", ttl="5m")
    names, costs = marks(lab)
    # Half the entries go at 5 minutes, and the rest fade out over a day. A read is 46 steps of 128.
    found = 400 * np.mean(1 - np.exp(-np.r_[[5] * 999, np.geomspace(5, 1440, 999)] / 12))
    cost = (401 * (6300 * 2.5 + 250 * 15) - found * 46 * 128 * 2.25) / 1e6
    assert (names, costs) == ({"automatic (assumed 5m)"}, pytest.approx([cost] * 4, rel=1e-3))
    assert "5m is an assumption" in repr(lab)


def test_every_chart_marks_the_verdicts_option_and_zero_pings_means_none(lab):
    lab.set(preset="Support bot")
    lab.set(gap="12m")
    names, costs = marks(lab)
    assert (names, costs) == ({"1h + keep-alive"}, pytest.approx([costs[0]] * 4))
    lab.set(keep_alive=0)
    assert (repr(lab).startswith("Use the 1h cache:"), marks(lab)[0]) == (True, {"1h"})
    assert "keep-alive" not in words_on(lab)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_preset_replaces_every_input_of_the_workload(lab, preset):
    fresh = BreakEvenLab(on="2026-12-15", preset=preset)
    lab.set(hit_rate="50%", modifiers="batch", keep_alive=3, ttl="20m")
    assert lab.values["preset"] == "Custom"
    lab.set(preset=preset)
    assert words_on(lab) == words_on(fresh)


def test_an_unsold_lifetime_is_labelled_and_never_advised(lab):
    lab.set(ttl="20m", gap="15m")
    assert "20m (hypothetical)" in built(lab, "reads").table
    assert "hypothetical" not in repr(lab)


def test_a_saved_table_has_units_currency_and_price_date(lab):
    header, *rows = saved(lab, "reads")
    assert header[:3] == ["reads", "no cache (USD)", "5m (USD)"]
    assert (float(rows[-1][2]), rows[-1][-3:-1]) == (pytest.approx(0.144), ["USD", "2026-12-15"])
    lab.set(in_tokens=True)
    assert float(saved(lab, "reads")[-1][2]) == pytest.approx(25_000 + 5000 + 18_000)


@pytest.mark.parametrize(
    ("bad", "label"),
    [
        ({"prefix": "lots"}, "Prefix"),
        ({"prefix": ""}, "Prefix"),
        ({"ttl": "soon"}, "TTL"),
        ({"hit_rate": "7"}, "Hit rate"),
        ({"on": "2020-01-01"}, "Model"),
        ({"currency": "EUR"}, "Currency"),
        ({"fx": "much"}, "Exchange rate"),
        ({"modifiers": "cheap"}, "Modifiers"),
        ({"prices": "missing.yaml"}, "Your prices"),
    ],
)
def test_a_bad_input_has_its_message_beside_it_until_it_is_mended(lab, bad, label):
    before, controls = words_on(lab), len(lab.view().fields)
    good = {name: answer(lab).form[name] for name in bad}
    lab.set(**bad)
    assert (list(messages(lab)), lab.view().verdict, len(lab.view().fields)) == ([label], [], controls)
    assert not NOT_FOR_SCREENS.search(repr(lab))
    lab.set(**good)
    assert words_on(lab) == before


def test_a_mistyped_keyword_is_named(lab):
    with pytest.raises(InputError, match="Did you mean prefix"):
        lab.set(prefx="8k")


def test_padding_has_an_answer_for_every_model_that_has_a_price():
    lab = DecisionLab(question="Pad a short prefix?")
    for model in load_catalog().listings:
        lab.set(model=model)
        assert lab.view().verdict or re.search("has no (price|prompt cache)", messages(lab)["Model"]), model
        assert not NOT_FOR_SCREENS.search(words_on(lab))
    lab.set(model="qwen3.8-flash")
    assert "CNY" in repr(lab)


def test_padding_follows_the_gap_and_the_minimum():
    lab = DecisionLab(question="Pad a short prefix?", model="claude-sonnet-4-6")
    assert repr(lab).startswith("Pad to 1,024")
    lab.set(gap="12m")
    assert repr(lab).startswith("Do not pad: it costs USD 0.033.")  # ten of 1,100 tokens at 3
    lab.set(model="claude-opus-5")
    assert repr(lab).startswith("Already above the minimum")


def test_every_decision_and_killer():
    for question in QUESTIONS:
        assert DecisionLab(question=question).view().verdict
    healthy = repr(PrefixLab())
    assert all(repr(PrefixLab(**{name: True})) != healthy for name in KILLERS)


def test_a_long_list_says_what_it_leaves_out_and_saves_it_all(write):
    lab = PrefixLab(write("r.json", json.dumps(sample_requests(["clock"]) * 10)))
    assert re.search(r"\d+ more rows not shown.*covers 20 more", words_on(lab))
    costs = [float(row[6]) for row in saved(lab, "breaks")[1:]]
    assert len(costs) > 12
    assert costs == sorted(costs, reverse=True)


def test_the_usage_page_hands_its_real_gaps_to_the_sliders():
    lab = UsageLab()
    assert repr(lab).startswith("This is a generated sample")
    assert saved(lab, "days")[0] == ["This is a generated sample, not real usage."]
    pressed = answer(lab)
    lab.values = lab.values | {"page": pressed.act("sliders")} | pressed.form.updates
    assert (lab.values["model"], messages(lab)) == ("claude-opus-5", {})
    assert "generated sample" in repr(lab)
    assert "Gaps are recorded" in words_on(lab)


def test_summed_usage_is_billed_and_says_why_it_is_not_replayed(write):
    export = write("u.csv", EXPORT.format(10**6))
    lab, closing = UsageLab(export), FinanceLab(export)
    assert "USD 5.00" in repr(lab)
    assert "hide the gaps" in repr(lab)
    assert repr(closing).startswith("2026-09 cost USD 5.00.")
    assert answer(closing).act("xlsx").data.startswith(b"PK")
    write("u.csv", EXPORT.format(2 * 10**6))
    lab.values = lab.values | {"reread": "1"}
    assert "USD 10.00" in repr(lab)
    lab.set(usage="missing.csv")
    assert "no such file" in messages(lab)["Your usage"]


def test_uploads_of_one_name_are_both_kept_and_their_question_can_be_answered():
    lab = FinanceLab()
    names = [lab.workspace.upload("../twin.csv", EXPORT.format(n).encode()) for n in (10**6, 2 * 10**6)]
    lab.values = lab.values | {"usage.uploads": "\n".join(names)}
    assert messages(lab)["Overlapping files"].startswith("_twin.csv and _twin (2).csv cover the same period")
    lab.set(overlap="separate")
    assert repr(lab).startswith("2026-09 cost USD 15.00.")


@pytest.mark.parametrize("header", ["when,llm,sent,received", "a,b,c,d"])
def test_unknown_columns_open_a_form(write, header):
    lab = FinanceLab(write("u.csv", f"{header}\n2026-09-15T10:00Z,gpt-5.4,100000,1000\n"))
    assert [field.label for field in lab.view().fields if field.fold == "Your columns"] == header.split(",")
    assert not NOT_FOR_SCREENS.search(repr(lab))
    roles = ("time", "model", "uncached_input", "output")
    lab.set(**{f"column:{name}": role for name, role in zip(header.split(","), roles, strict=True)})
    assert (repr(lab).startswith("2026-09 cost USD 0.265."), messages(lab)) == (True, {})


def test_copies_never_overwrite_the_users_work(write):
    mine = write("work/app.ipynb", "mine")
    copy_notebooks(mine.parent)
    assert mine.read_text() == "mine"
    assert (mine.parent / "reports/monthly_review.ipynb").exists()


def test_the_verdicts_hit_threshold_is_for_its_own_reads():
    # One read repays the first write's 0.25 and its own risk of another: h = (0.25 + 0.25) / (0.9 + 0.25).
    assert "if under 43% of later requests hit" in repr(BreakEvenLab(reads=1))


def test_an_invoice_is_not_checked_against_the_sample(write):
    lab = FinanceLab(invoice=write("invoice.csv", "date,cost\n2026-09-01,10\n"))
    assert "in place of the sample" in messages(lab)["Invoice"]


def test_the_monthly_figure_follows_the_gap_and_who_shares_the_prefix():
    bot = {"prefix": 6000, "tail": 300, "reads": 400, "gap": "12m", "arrivals": "poisson"}
    # 3,600 calls that read 6,000 tokens at 0.30 rather than 3.00 save 58.32, less a few writes and pings.
    assert re.search(r"A month of 3,600 requests at this gap .* saves USD 5[78]\.", repr(BreakEvenLab(**bot)))
    assert "caching saves nothing" in repr(BreakEvenLab(reads=0, volume="1M", sharing="each"))
    assert "saves USD 54,000" in repr(BreakEvenLab(reads=0, volume="1M", sharing="all"))


def test_the_plan_page_edits_one_route_of_a_file(write):
    routes = {name: {"model": "claude-sonnet-4-6", "conversations": 10, "tail": "1M"} for name in ("a", "b")}
    routes["b"]["conversations"] = {"low": 5, "likely": 10, "high": 20}
    lab = PlanLab(write("w.json", json.dumps({"schema": 1, "month": "2026-11", "routes": routes})))
    assert repr(lab).startswith("Budget USD 60.00 for 2026-11.")
    lab.set(route="b")
    lab.set(conversations=30)
    assert "Budget USD 120.00" in repr(lab)
    assert "45.00 to 120.00" in repr(lab)
    lab.set(conversations=10)
    assert "45.00 to 90.00" in repr(lab)
    lab.set(conversations=30)
    lab.set(turns=2)
    assert list(messages(lab)) == ["Mean gap"]
    lab.set(gap="1m")
    lab.set(route="a")
    assert ("Budget USD 210.00" in repr(lab), messages(lab)) == (True, {})
