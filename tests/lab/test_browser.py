import json
import urllib.error
import urllib.request

import pytest

from benchmarks.browser import running_lab
from costmodel import sample_requests

expect = pytest.importorskip("playwright.sync_api").expect
pytestmark = pytest.mark.browser
DRAWN = """() => [...document.querySelectorAll(".js-plotly-plot")].map(plot => JSON.stringify(
    plot._fullData?.map(trace => [trace.x, trace.y, trace.z].map(values => values && Array.from(values)))))"""
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    with running_lab(tmp_path_factory.mktemp("lab")) as url:
        yield url


def drawn(page, count):
    page.wait_for_function(f"({DRAWN})().filter(Boolean).length == {count}", timeout=90_000)
    return page.evaluate(DRAWN)


def move_the_prefix_slider(page):
    before = drawn(page, 5)
    expect(page.locator(".pcl-verdict")).to_contain_text("USD 0.144 instead of USD 0.615")
    page.locator(".noUi-handle").first.press("ArrowRight")
    page.wait_for_function(f"before => ({DRAWN})().every((now, i) => now != before[i])", arg=before)
    expect(page.locator(".pcl-verdict")).to_contain_text("USD 0.1762 instead of USD 0.765")


def test_the_server_needs_its_token(address):
    assert address.startswith("http://127.0.0.1:")
    with pytest.raises(urllib.error.HTTPError, match="403"):
        urllib.request.urlopen(address.partition("/voila")[0] + "/api/contents")


def test_a_slider_redraws_every_chart_in_voila(address, page):
    page.goto(address)
    move_the_prefix_slider(page)
    for part in (".pcl-controls", ".js-plotly-plot"):
        box = page.locator(part).first.bounding_box()
        assert box["y"] + box["height"] <= 768
    with page.expect_download() as saved:
        page.get_by_role("button", name="Save CSV").first.click()
    assert saved.value.path().read_text("utf-8-sig").startswith("reads,no cache,5m")
    page.get_by_role("textbox", name="Prefix").first.fill("-3")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("prefix must be between")
    expect(page.locator(".js-plotly-plot").first).to_be_hidden()


def test_a_slider_redraws_every_chart_in_jupyterlab(address, page):
    page.goto(address.replace("/voila/render/", "/lab/tree/"))
    expect(page.locator(".jp-Notebook-ExecutionIndicator[data-status=idle]")).to_be_attached()
    assert not page.get_by_text("Jupyter news").count()
    page.locator(".jp-Cell .cm-content").first.click()
    page.keyboard.press("Control+Enter")
    move_the_prefix_slider(page)


def test_an_analyst_uploads_an_export_and_downloads_the_workbook(address, page, write):
    page.goto(address.replace("app.", "finance.") + "&theme=dark")
    drawn(page, 2)
    with page.expect_file_chooser() as chooser:
        page.get_by_role("button", name="Upload").first.click()
    chooser.value.set_files(
        write("u.csv", "usage_date_utc,model_version,usage_input_tokens_no_cache\n2026-09-01,claude-opus-5,1000000\n")
    )
    expect(page.locator(".pcl-verdict")).to_contain_text("USD 5.00")
    with page.expect_download() as saved:
        page.get_by_role("button", name="Workbook").click()
    assert saved.value.suggested_filename == "llm-spend-2026-09.xlsx"


def test_the_usage_sliders(address, page):
    page.goto(address.replace("app.", "usage."))
    before = drawn(page, 8)
    page.locator(".noUi-handle").first.press("ArrowLeft")
    page.wait_for_function(f"before => ({DRAWN})().filter((now, i) => now != before[i]).length == 2", arg=before)
    page.get_by_role("button", name="Set the break-even sliders").click()
    assert len(drawn(page, 13)) == 13


def test_prompt_text_stays_text(address, page, write):
    requests = json.dumps(sample_requests(["clock"])).replace("The time is", "<img src=x> at")
    page.goto(address.replace("app.", "prefix."))
    drawn(page, 1)
    page.get_by_role("textbox", name="Your requests").fill(str(write("r.json", requests)))
    page.keyboard.press("Enter")
    expect(page.get_by_role("cell", name="<img src=x> at 09:00").first).to_be_visible()
    assert page.locator(".pcl img").count() == 0
