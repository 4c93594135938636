import json
import os
import random
import re
import urllib.error
import urllib.request

import pytest

from benchmarks.browser import READY, running_lab
from costmodel import sample_requests
from costmodel.lab.views import PAGES
from tests.lab.test_pages import EXPORT, NOT_FOR_SCREENS

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.browser
DRAWN = """() => [...document.querySelectorAll(".js-plotly-plot")].map(plot => JSON.stringify(
    plot._fullData?.map(trace => [trace.x, trace.y, trace.z].map(values => values && Array.from(values)))))"""
# The figure that the verdict, the table and each chart give for the verdict's option.
FIGURES = """() => [...document.querySelectorAll("section")].flatMap(section => {
    const plot = section.querySelector(".js-plotly-plot");
    const row = [...section.querySelectorAll("tr")].find(r => r.innerText[0] == "▶");
    if (row) return [row.cells[1].innerText.replaceAll(",", "")];
    const point = section.dataset.id != "heatmap" && plot?.data.find(trace => trace.meta == "verdict");
    const bar = plot?.layout.yaxis.ticktext?.findIndex(text => text.includes("▶"));
    return point ? [point.y[0]] : bar >= 0 ? [plot.data.at(-1).x[bar]] : [];
})"""
CLIPPED = """() => [...document.querySelectorAll(".js-plotly-plot text")].filter(text => {
    const own = text.getBoundingClientRect(), frame = text.closest(".js-plotly-plot").getBoundingClientRect();
    return own.width && (own.left < frame.left - 1 || own.right > frame.right + 1);
}).map(text => text.textContent)"""
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with running_lab(tmp_path_factory.mktemp("lab")) as url:
        yield url


def ready(page):
    page.wait_for_selector(READY, timeout=90_000)
    return page.locator(".pcl-verdict").inner_text()


def enter(page, label, text):
    page.get_by_role("textbox", name=label, exact=True).fill(text)
    page.keyboard.press("Enter")


def upload(page, file):
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Upload").first.click()
    chooser.value.set_files(file)


def move_the_prefix_slider(page):
    assert "10 requests cost USD 0.144" in ready(page)
    before = page.evaluate(DRAWN)
    page.get_by_role("slider", name="Prefix").press("ArrowRight")
    assert "10 requests cost USD 0.1762" in ready(page)
    assert [was != now for was, now in zip(before, page.evaluate(DRAWN), strict=True)] == [True] * 5


def test_the_tests_have_a_home_of_their_own():
    assert os.path.basename(os.path.expanduser("~")).startswith("home-")  # noqa: PTH111, PTH119


@pytest.mark.parametrize(("path", "data"), [("/api/contents", None), ("/app/answer", b"{}")])
def test_the_server_needs_its_token(address, path, data):
    assert address.startswith("http://127.0.0.1:")
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(address.partition("/app")[0] + path, data)


def test_a_slider_redraws_every_chart_and_the_controls_stay_in_view(address, page):
    page.goto(address)
    move_the_prefix_slider(page)
    with page.expect_download() as saved:
        page.get_by_role("button", name="Save CSV").first.click()
    assert saved.value.path().read_text("utf-8-sig").startswith("reads,no cache (USD),5m (USD)")
    page.mouse.wheel(0, 1500)
    expect(page.get_by_role("slider", name="Prefix")).to_be_in_viewport()
    with page.expect_download() as saved:
        page.get_by_role("button", name="Share").click()
    assert saved.value.path().stat().st_size < 10**7


def test_a_slider_redraws_every_chart_in_jupyterlab(address, page):
    page.goto(address.replace("/app", "/lab/tree/app.ipynb") + "&reset")
    expect(page.get_by_text("(ipykernel) | Idle")).to_be_visible()
    assert not page.get_by_text("Jupyter news").count()
    page.locator(".jp-CodeCell .cm-content").first.click()
    page.keyboard.press("Control+Enter")
    move_the_prefix_slider(page)


def test_inputs_and_uploads_survive_pages_themes_and_reloads(address, page, write):
    page.goto(address)
    page.get_by_label("Model", exact=True).select_option("gpt-5.4")
    ready(page)
    enter(page, "TTL", "5m")
    enter(page, "Prefix", "8k")
    verdict = ready(page)
    page.get_by_role("link", name="Finance").click()
    ready(page)
    for day in ("01", "02"):
        upload(page, write(f"{day}/u.csv", EXPORT.format(10**6).replace("09-01", f"09-{day}")))
        expect(page.locator(".pcl-verdict")).to_contain_text(f"cost USD {5 * int(day)}.00")
    with page.expect_download() as saved:
        page.get_by_role("button", name="Workbook").click()
    assert saved.value.suggested_filename == "llm-spend-2026-09.xlsx"
    page.get_by_role("button", name="Dark theme").click()
    page.get_by_role("link", name="My usage").click()
    ready(page)
    page.reload()
    assert "USD 10.00" in ready(page)
    assert page.locator(".pcl-list li").count() == 2
    assert page.locator("body.pcl-dark").count()
    page.get_by_role("link", name="Break-even").click()
    assert ready(page) == verdict
    page.go_back()
    expect(page.locator(".pcl-verdict")).to_contain_text("USD 10.00")


def test_the_page_says_when_the_server_is_gone(tmp_path, page):
    with running_lab(tmp_path) as address:
        page.goto(address)
        ready(page)
    enter(page, "Prefix", "8k")
    expect(page.get_by_role("alert")).to_contain_text("The lab has stopped")
    assert "prefix=8k" in page.url


def test_prompt_text_stays_text(address, page, write):
    requests = json.dumps(sample_requests(["clock"])).replace("The time is", "<img src=x> at")
    page.goto(address + "#page=prefix")
    enter(page, "Your requests", str(write("r.json", requests)))
    expect(page.get_by_role("cell", name="<img src=x> at 09:00").first).to_be_visible()
    assert page.locator(".pcl img").count() == 0


def check(page):
    """The page has an answer on which its parts agree, or a message beside a control."""
    page.wait_for_selector(READY, timeout=90_000)
    assert not page.locator(".pcl-notice").count()
    assert not NOT_FOR_SCREENS.search(page.locator(".pcl").inner_text())
    assert not page.evaluate(CLIPPED)
    if page.locator(".pcl-error").count():
        expect(page.locator(".pcl-field .pcl-message").first).to_be_visible()
    elif stated := re.match(r".*requests? costs? [A-Z]{3} ([\d,.]+)\.\n", page.locator(".pcl-verdict").inner_text()):
        figures = [float(figure) for figure in page.evaluate(FIGURES)]
        if "input-token equivalents)" not in page.locator(".pcl-results").inner_text():
            assert figures == pytest.approx([float(stated[1].replace(",", ""))] * 5, rel=2e-3, abs=0.006)


def walk(page, row, chance):
    """Give one control several values, bad ones too, and then its own again."""
    if row.locator("select").count() and "pcl-many" not in row.get_attribute("class"):
        menu = row.locator("select")
        start, values = menu.input_value(), menu.locator("option").evaluate_all("all => all.map(o => o.value)")
        for value in [*(values if len(values) < 8 else chance.sample(values, 3)), start] if values else ():
            menu.select_option(value)
            check(page)
    elif row.locator("[type=checkbox]").count():
        for _ in range(2):
            row.locator("[type=checkbox]").click()
            check(page)
    elif row.locator("[type=text]").count():
        box, slider = row.locator("[type=text]"), row.locator("[type=range]")
        start = box.input_value()
        for step in (0, last := int(slider.get_attribute("max")), chance.randint(0, last)) if slider.count() else ():
            slider.fill(str(step))
            check(page)
        for text in (chance.choice(["-3", "lots", "1e99", "<b>"]), start):
            box.fill(text)
            box.press("Enter")
            check(page)


@pytest.mark.parametrize("name", PAGES)
def test_a_walk_through_every_control_ends_where_it_began(address, page, name):
    errors = []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(f"{address}#page={name}")
    check(page)
    before, chance = sorted(page.locator(".pcl-main").inner_text().splitlines()), random.Random(name)
    page.locator("details").evaluate_all("all => all.forEach(fold => fold.open = true)")
    keys = page.locator(".pcl-field").evaluate_all("all => all.map(row => row.dataset.key)")
    menus = {menu: menu.input_value() for menu in page.locator(".pcl-choice select:enabled").all()}
    for key in keys:
        walk(page, page.locator(f".pcl-field[data-key='{key}']"), chance)
        assert page.locator(".pcl-field").count() == len(keys)
    for menu, value in menus.items():  # one menu can move another
        menu.select_option(value)
        check(page)
    assert not errors
    assert sorted(page.locator(".pcl-main").inner_text().splitlines()) == before
    assert len(before) > 10
