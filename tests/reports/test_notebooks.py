import os
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[2]
REPORTS = sorted((ROOT / "notebooks/reports").glob("*.ipynb"))


@pytest.mark.parametrize("path", REPORTS, ids=lambda path: path.stem)
def test_a_report_is_saved_executed_because_nbval_passes_cells_that_are_not(path):
    notebook = nbformat.read(path, 4)
    assert all(cell.execution_count for cell in notebook.cells if cell.cell_type == "code")
    assert "widgets" not in notebook.metadata


def test_nbval_fails_when_a_price_changes(tmp_path):
    shutil.copytree(ROOT / "costmodel", tmp_path / "costmodel")
    prices = tmp_path / "costmodel/pricing/anthropic.yaml"
    prices.write_text(prices.read_text().replace("from: 2026-03-13, input: 3,", "from: 2026-03-13, input: 3.01,"))
    shutil.copy(ROOT / "notebooks/reports/break_even.ipynb", tmp_path)
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "break_even.ipynb"]
    done = subprocess.run(
        command, cwd=tmp_path, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert "Cell outputs differ" in done.stdout


@pytest.mark.parametrize("name", ["app", "plan", "usage", "decisions", "prefix", "finance", "sweep"])
def test_a_notebook_opens_with_its_question_and_runs(name):
    notebook = nbformat.read(ROOT / f"notebooks/{name}.ipynb", 4)
    assert notebook.cells[0].source.partition("\n")[0].endswith("?")
    outputs = [output for cell in NotebookClient(notebook).execute().cells for output in cell.get("outputs", [])]
    kinds = {kind for output in outputs for kind in output.get("data", {})}
    assert {"application/vnd.jupyter.widget-view+json", "application/vnd.plotly.v1+json"} <= kinds
    assert not [output.text for output in outputs if output.get("name") == "stderr"]


def test_the_tutorials_hand_arithmetic_is_what_it_prints():
    notebook = NotebookClient(nbformat.read(ROOT / "notebooks/tutorial.ipynb", 4)).execute()
    outputs = str([cell.get("outputs") for cell in notebook.cells])
    assert "cost USD 0.0765, against USD 0.0615" in outputs
