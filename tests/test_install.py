"""The built wheel works by itself, outside the checkout."""

import json
import re
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
import yaml

from benchmarks.browser import running_lab

ROOT = Path(__file__).parent.parent


@pytest.mark.install
def test_the_wheel_runs_breakeven_and_the_lab(tmp_path, page, monkeypatch):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], check=True, cwd=ROOT)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert "costmodel/py.typed" in wheel.namelist()
        wheel.extractall(installed := tmp_path / "installed")
    monkeypatch.setenv("PYTHONPATH", str(installed))
    where = [sys.executable, "-c", "import costmodel; print(costmodel.__file__)"]
    assert subprocess.check_output(where, cwd=tmp_path, text=True).startswith(str(installed))
    command = [sys.executable, "-m", "costmodel"]
    scenario = "breakeven --model claude-sonnet-4-6 --on 2026-08-27 --prefix 20k --tail 500 --reads 9 --json"
    assert json.loads(subprocess.check_output([*command, *scenario.split()], cwd=tmp_path))["cost"] == 0.144
    (folder := tmp_path / "notebooks").mkdir()
    with running_lab(folder) as address:
        page.goto(address, timeout=120_000)
        page.wait_for_selector(".js-plotly-plot", timeout=120_000)
        assert "USD 0.144" in page.locator(".pcl-verdict").inner_text()


def test_the_conda_environment_lists_every_dependency():
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    listed = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    assert {re.sub("^tzdata", "python-tzdata", name) for name in needed} <= set(map(str, listed))
