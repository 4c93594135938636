"""The built wheel works by itself, outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import tomllib
from pathlib import Path

import pytest
import yaml

from benchmarks.browser import running_lab

ROOT = Path(__file__).parent.parent


@pytest.mark.install
@pytest.mark.skipif(not shutil.which("uv"), reason="needs uv")
def test_the_wheel_runs_breakeven_and_the_lab(tmp_path, page):
    environment = tmp_path / "environment"
    subprocess.run(["uv", "build", "--quiet", "--out-dir", tmp_path, ROOT], check=True)
    subprocess.run(["uv", "venv", "--quiet", environment], check=True)
    locked = tmp_path / "locked.txt"
    subprocess.run(
        ["uv", "export", "--quiet", "--frozen", "--no-hashes", "--no-emit-project", "-o", locked], check=True, cwd=ROOT
    )
    subprocess.run(
        ["uv", "pip", "install", "--quiet", "-c", locked, "-p", environment, *tmp_path.glob("*.whl")], check=True
    )
    command = environment / ("Scripts" if os.name == "nt" else "bin") / "costmodel"
    scenario = "breakeven --model claude-sonnet-4-6 --on 2026-08-27 --prefix 20k --tail 500 --reads 9 --json"
    assert json.loads(subprocess.check_output([command, *scenario.split()], cwd=tmp_path))["cost"] == 0.144
    (folder := tmp_path / "notebooks").mkdir()
    with running_lab(folder, [command]) as address:
        page.goto(address, timeout=120_000)
        page.wait_for_selector(".js-plotly-plot", timeout=120_000)
        assert "USD 0.144" in page.locator(".pcl-verdict").inner_text()


def test_the_conda_environment_lists_every_dependency():
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    listed = yaml.safe_load((ROOT / "environment.yml").read_text())["dependencies"]
    assert {re.sub("^tzdata", "python-tzdata", name) for name in needed} <= set(map(str, listed))
