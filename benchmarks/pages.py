"""The lab in a real Chromium at 1366x768: from the command to the first chart, and from a key to the repaint."""

import statistics
import tempfile
import time
from pathlib import Path
from typing import Any

from benchmarks import inputs
from benchmarks.browser import open_browser, running_lab
from benchmarks.timing import Timing, header, row

# From a key press until the frame after the last visible chart has drawn.
_WATCH = """() => {
    document.addEventListener("keydown", () => { window.pressed = performance.now(); window.painted = 0 }, true);
    document.addEventListener("pcl-drawn", ({target}) => {
        const box = target.getBoundingClientRect();
        if (box.top < innerHeight && box.bottom > 0)
            requestAnimationFrame(() => setTimeout(() => { window.painted = performance.now() }));
    });
}"""


def run(scratch: Path) -> None:
    header("Lab", "Time")
    with open_browser() as browser, tempfile.TemporaryDirectory() as folder:
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        start = time.perf_counter()
        with running_lab(Path(folder)) as address:
            _open(page, address)
            row("`costmodel lab` to the first chart", Timing(time.perf_counter() - start))
            row("Break-even: prefix slider", _repaint(page, ".noUi-handle"))
            page.get_by_label("Preset").select_option("Coding agent")
            row("The same on the coding agent preset", _repaint(page, ".noUi-handle"))
            page.locator(".js-plotly-plot").nth(2).scroll_into_view_if_needed()
            row("The same, scrolled to the heatmap", _repaint(page, ".noUi-handle"))
            for name, control in (
                ("decisions", ".noUi-handle"),
                ("prefix", "[type=checkbox]"),
                ("finance", ".noUi-handle"),
                ("usage", ".noUi-handle"),
            ):
                row(f"The {name} page: opening", _open(page, address.replace("app.", f"{name}.")))
                row(f"The {name} page: a control", _repaint(page, control))
            start = time.perf_counter()
            page.get_by_role("textbox", name="Your usage").fill(str(inputs.agent_log(scratch, 10**6)))
            page.keyboard.press("Enter")
            page.get_by_text("1,000,000 requests").wait_for()
            page.wait_for_function("!document.querySelector('.pcl').innerText.includes('generated-')")
            row("The usage page: loading 1M calls", Timing(time.perf_counter() - start))
            row("The usage page: a slider on 1M calls", _repaint(page, ".noUi-handle"))


def _open(page: Any, address: str) -> Timing:
    start = time.perf_counter()
    page.goto(address, wait_until="commit")
    page.wait_for_selector(".js-plotly-plot")
    return Timing(time.perf_counter() - start)


def _repaint(page: Any, selector: str) -> Timing:
    page.wait_for_timeout(2000)
    page.evaluate(_WATCH)
    control, times = page.locator(selector).first, []
    control.evaluate("control => { control.closest('.pcl-controls') || control.scrollIntoView(); control.focus() }")
    for step in range(14):
        page.keyboard.press("Space" if "checkbox" in selector else "ArrowRight" if step < 7 else "ArrowLeft")
        page.wait_for_function("window.painted > 0")
        page.wait_for_timeout(700)
        times.append(page.evaluate("window.painted - window.pressed") / 1000)
    return Timing(statistics.median(times))
