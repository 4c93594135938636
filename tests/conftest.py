import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from benchmarks.browser import open_browser

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def public_data():
    """Real public logs, which are not part of the project."""
    folder = os.environ.get("COSTMODEL_TEST_DATA")
    if not folder:
        pytest.skip("set COSTMODEL_TEST_DATA to the folder of public data")
    return Path(folder)


@pytest.fixture
def write(tmp_path):
    """Save text, bytes or a list of JSON records, and return the path."""

    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, list):
            content = "".join(json.dumps(record) + "\n" for record in content)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


@pytest.fixture
def run(tmp_path):
    """Run the real command in a scratch folder. With --json, return the parsed answer."""

    def command(*arguments, status=0):
        words = [word for part in arguments for word in (part.split() if isinstance(part, str) else [str(part)])]
        done = subprocess.run(
            [sys.executable, "-m", "costmodel", *words], capture_output=True, encoding="utf-8", cwd=tmp_path
        )
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        if status == 2:
            assert not done.stdout
            return done.stderr
        return json.loads(done.stdout) if "--json" in words else done.stdout

    return command


@pytest.fixture(scope="module")
def browser():
    with open_browser() as opened:
        if opened is None and os.environ.get("CI"):
            pytest.fail("CI needs Chromium")
        yield opened or pytest.skip("install Chromium on the PATH, or set PLAYWRIGHT_BROWSERS_PATH")


@pytest.fixture
def page(browser):
    context = browser.new_context(viewport={"width": 1366, "height": 768})
    yield context.new_page()
    context.close()


@pytest.fixture
def archive(tmp_path):
    return tmp_path / "calls.parquet"
