"""The lab in a real Chromium at 1366x768: from the command to the first chart, and from a key to the repaint."""

import functools
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from benchmarks import inputs
from benchmarks.browser import READY, open_browser, running_lab
from benchmarks.timing import Timing, header, row

# From a key press or a click until the frame after the last visible chart has drawn.
_WATCH = """() => {
    for (const kind of ["keydown", "click"])
        document.addEventListener(kind, () => { window.pressed = performance.now(); window.painted = 0 }, true);
    document.addEventListener("pcl-drawn", ({target}) => {
        const box = target.getBoundingClientRect();
        if (box.top < innerHeight && box.bottom > 0)
            requestAnimationFrame(() => setTimeout(() => { window.painted = performance.now() }));
    });
}"""


def run(scratch: Path) -> None:
    header("Lab", "Time")
    with open_browser() as browser, tempfile.TemporaryDirectory() as folder:
        starts = []
        for _ in range(5):
            page, start = browser.new_page(viewport={"width": 1366, "height": 768}), time.perf_counter()
            with running_lab(Path(folder)) as address:
                page.goto(address, wait_until="commit")
                page.wait_for_selector(".js-plotly-plot")
                starts.append(time.perf_counter() - start)
                if len(starts) == 5:
                    row("`costmodel lab` to the first chart", Timing(statistics.median(starts)))
                    _pages(page, scratch)
                page.close()


def _pages(page: Any, scratch: Path) -> None:
    page.evaluate(_WATCH)
    row("Break-even: prefix slider", _repaint(page))
    page.get_by_label("Preset").select_option("Coding agent")
    row("The same on the coding agent preset", _repaint(page))
    for name in ("heatmap", "models"):
        page.locator(f"section[data-id={name}]").evaluate("node => node.scrollIntoView({block: 'center'})")
        row(f"The same, scrolled to the {name}", _repaint(page))
    for name in ("Plan", "Decisions", "Prefix matcher", "Finance", "My usage"):
        row(f"{name}: first switch to it", _timed(page, page.get_by_role("link", name=name).click))
        row(f"{name}: a control", _repaint(page, "checkbox" if name == "Prefix matcher" else "slider"))
    page.get_by_role("textbox", name="Your usage").fill(str(inputs.agent_log(scratch, 10**6)))
    row("My usage: loading 1M calls", _timed(page, lambda: page.keyboard.press("Enter")))
    row("My usage: a slider on 1M calls", _repaint(page))


def _timed(page: Any, act: Callable[[], None]) -> Timing:
    page.wait_for_selector(READY)
    page.wait_for_timeout(300)
    act()
    page.wait_for_function("window.painted > 0")
    page.wait_for_selector(READY)
    return Timing(page.evaluate("window.painted - window.pressed") / 1000)


def _repaint(page: Any, role: str = "slider") -> Timing:
    page.wait_for_timeout(1500)
    page.get_by_role(role).first.focus()
    keys = ["Space"] * 14 if role == "checkbox" else ["ArrowRight"] * 7 + ["ArrowLeft"] * 7
    return Timing(statistics.median(_timed(page, functools.partial(page.keyboard.press, key)).seconds for key in keys))
