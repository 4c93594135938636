import random
import re

import pytest

from costmodel import InputError, breakeven, plan, share, share_plan

SLIDERS = {"prefix": "Prefix", "tail": "Tail", "reads": "Reads", "ttl": "TTL", "gap": "Mean gap"}
WORKLOADS = [
    {"model": "claude-sonnet-4-6"},
    {"model": "gpt-6.1-sol", "gap": "7m", "arrivals": "lognormal", "growth": 300, "output": 50},
    {"model": "gemini-3.8-flash", "gap": "12m", "ttl": "2h"},
    {"model": "deepseek-flash", "currency": "CNY", "hit_rate": "80%"},
]


@pytest.mark.browser
@pytest.mark.parametrize("workload", WORKLOADS, ids=lambda workload: workload["model"])
def test_the_pages_figures_are_the_engines(tmp_path, page, workload):
    given = workload | {"prefix": 12_345, "tail": 500, "reads": 9, "on": "2026-12-15"}
    file, chance, fetched = share(tmp_path / "page.html", **given), random.Random(1), []
    assert file.stat().st_size < 10**7
    page.on("request", lambda request: fetched.append(request.url))
    page.goto(file.as_uri())
    page.wait_for_selector(".js-plotly-plot")
    for _ in range(25):
        result, text = breakeven(**given, hypothetical=True), page.locator(".verdict").inner_text()
        assert text.startswith("Cache" if result.savings > 1e-9 else "Do not cache")
        shown = sorted(float(n.replace(",", "")) for n in re.findall(rf"{result.currency} ([\d,]+\.\d+)", text))
        for figure, cost in zip(shown, sorted(map(float, (result.cost, result.cost_without_cache))), strict=True):
            assert figure == pytest.approx(cost, abs=0.00501 if cost >= 1 else cost * 5.01e-4)  # its last digit
        name = chance.choice(list(SLIDERS))
        slider = page.get_by_label(SLIDERS[name], exact=True)
        slider.fill(str(chance.randint(0, int(slider.get_attribute("max")))))
        shown = page.locator(f"#{name}-value").inner_text()
        given[name] = None if shown == "no expiry" else shown.partition(" ")[0]
    assert fetched == [file.as_uri()]


def test_the_command_writes_the_page_beside_its_answer(run, tmp_path):
    answer = run(
        "breakeven --model claude-sonnet-4-6 --on 2026-08-27 --prefix 20k --tail 500 --reads 9 --json -o a.html"
    )
    assert answer["cost"] == 0.144
    assert "prices of 2026-08-27" in (tmp_path / "a.html").read_text("utf-8")
    with pytest.raises(InputError, match=r"must end in \.html"):
        share(tmp_path / "a.csv", "claude-sonnet-4-6", "20k")


@pytest.mark.browser
def test_a_plans_page_has_the_engines_figures(tmp_path, page):
    route = {"model": "claude-sonnet-4-6", "conversations": 4000, "turns": 4, "gap": "3m", "growth": 500}
    routes = {"<b>chat": route | {"prefix": [{"tokens": 8000}]}, "other": route}
    page.goto(share_plan(plan({"month": "2026-11", "routes": routes}), tmp_path / "plan.html").as_uri())
    page.wait_for_selector(".js-plotly-plot")
    for label, step in (("Conversations", 3), ("Prefix tokens", 4), ("Turns", 0)):
        page.get_by_label(label, exact=True).first.fill(str(step))
    routes["<b>chat"] = route | {"conversations": 400, "turns": 1, "prefix": [{"tokens": 16_000}]}
    assert page.locator("#action").inner_text() == plan({"month": "2026-11", "routes": routes}).headline()
    assert page.locator("legend").first.inner_text().startswith("<b>chat")
