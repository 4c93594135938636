"""Start the lab and a real Chromium, for the benchmarks and the tests."""

import importlib.util
import re
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

READY = ".pcl[data-state=ready]"
"""The lab once every section has caught up with the controls."""


@contextmanager
def open_browser() -> Iterator[Any]:
    """A Chromium on the PATH, or else Playwright's own, or else None."""
    if not importlib.util.find_spec("playwright"):
        yield None
        return
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        names = ("chromium", "chromium-browser", "google-chrome", playwright.chromium.executable_path)
        path = next(filter(None, map(shutil.which, names)), None)
        yield playwright.chromium.launch(executable_path=path) if path else None


@contextmanager
def running_lab(folder: Path) -> Iterator[str]:
    """The address that `costmodel lab` prints, while it runs."""
    command = [sys.executable, "-m", "costmodel", "lab", folder, "--no-browser"]
    server = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, cwd=folder)
    try:
        assert server.stdout
        yield re.findall(r"http\S+", server.stdout.readline())[0]
    finally:
        server.terminate()
        server.communicate(timeout=30)
