from itertools import permutations

import numpy as np
import pytest

from costmodel.catalog.catalog import load_catalog
from costmodel.charts.scenario import AXES
from costmodel.lab import BreakEvenLab, DecisionLab, FinanceLab, PrefixLab, UsageLab
from costmodel.lab.breakeven import PRESETS
from costmodel.lab.decisions import QUESTIONS
from costmodel.lab.server import copy_notebooks


@pytest.fixture
def lab():
    return BreakEvenLab(on="2026-12-15")


def test_the_verdict_and_the_marked_point(lab):
    assert "Use 5m: 10 requests cost USD 0.144 instead of USD 0.615" in repr(lab)
    assert "saves USD 4,710.00 a month" in repr(lab)
    (note,) = lab.charts["reads"].plot.layout["annotations"]
    assert (note["x"], note["y"]) == (1, pytest.approx(0.084))
    lab.set(gap="1d")
    assert repr(lab).startswith("Do not cache")


def test_each_option_wins_somewhere_along_the_gap(lab):
    lab.set(arrivals="poisson")
    winners = set(lab.charts["gap"].plot.table["cheapest"])
    assert {"5m", "no cache"} < winners
    assert any("keep-alive" in name for name in winners)


def test_every_preset_model_and_heatmap_draws(lab):
    for preset in PRESETS:
        lab.preset.value = preset
        assert not lab.panel.message
    lab.set(reads=9, parallel=1, arrivals="poisson")
    for model in load_catalog().listings:
        lab.main["model"].value = model
        assert not lab.panel.message or "has no price" in lab.panel.message, model
    lab.set(model="gpt-6.1-sol")
    for up, across in permutations(AXES, 2):
        lab.heat_y.value, lab.heat_x.value = up, across
        assert not lab.panel.message
    assert all(chart.plot.figure().data for chart in lab.charts.values())


def test_an_unsold_lifetime_is_labelled_and_never_advised(lab):
    lab.set(ttl="20m", gap="15m")
    assert "20m (hypothetical)" in lab.charts["reads"].plot.table
    assert "hypothetical" not in repr(lab)


def test_input_token_equivalents(lab):
    lab.in_tokens.value = True
    assert lab.charts["reads"].plot.table["5m"][-1] == pytest.approx(25_000 + 5000 + 18_000)


@pytest.mark.parametrize("bad", [{"prefix": "lots"}, {"ttl": "soon"}, {"on": "2020-01-01"}, {"prefix": ""}])
def test_a_bad_input_hides_the_results(lab, bad):
    lab.set(**bad)
    assert lab.panel.message
    assert lab.verdict.layout.display == "none"


def test_the_usage_page_hands_its_real_gaps_to_the_sliders():
    page = UsageLab()
    assert "generated sample" in repr(page)
    page.to_lab.click()
    inputs = page.lab.inputs()
    assert (inputs["model"], page.lab.panel.message) == ("claude-opus-5", "")
    assert np.median(inputs["gaps"]) < 60 < np.mean(inputs["gaps"])


def test_summed_usage_is_billed_and_says_why_it_is_not_replayed(write):
    export = write(
        "u.csv", "usage_date_utc,model_version,usage_input_tokens_no_cache\n2026-09-01,claude-opus-5,1000000\n"
    )
    page, closing = UsageLab(export), FinanceLab(export)
    assert "USD 5.00" in repr(page)
    assert "hide the gaps" in page.replays.message
    assert "USD 5.00" in repr(closing)
    assert closing.downloads["xlsx"].make()[1].startswith(b"PK")
    page.loader.picker.box.value = "missing.csv"
    assert "no such file" in page.panel.message


def test_every_decision_and_killer():
    decisions, matcher = DecisionLab(), PrefixLab()
    for question in QUESTIONS:
        decisions.question.value = question
        assert not decisions.panel.message
    healthy = repr(matcher)
    for switch in matcher.killers.values():
        switch.value = True
        assert repr(matcher) != healthy
        switch.value = False


def test_copies_never_overwrite_the_users_work(write):
    mine = write("work/app.ipynb", "mine")
    copy_notebooks(mine.parent)
    assert mine.read_text() == "mine"
    assert (mine.parent / "reports/monthly_review.ipynb").exists()
