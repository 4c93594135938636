"""Made-up cases with known answers, from the folder `cases` beside the public data. They skip without it."""

import json
import os
import subprocess
import sys
from decimal import Decimal
from pathlib import Path

import pytest

from costmodel import InputError, bill, plan

FOLDER = Path(os.environ.get("COSTMODEL_TEST_DATA") or "missing/data").parent / "cases"


def cases(name):
    return json.loads((FOLDER / name).read_text("utf-8")) if FOLDER.exists() else []


RUNS = [
    pytest.param(case["id"], run, id=case["id"])
    for case in cases("files.json")
    if case["area"] == "reading"
    for run in case["runs"]
]


@pytest.mark.parametrize(("name", "run"), RUNS)
def test_a_command_is_right_or_says_that_it_is_not(name, run):
    command = [sys.executable, "-m", "costmodel", *run["command"].split(), "--json"]
    done = subprocess.run(command, cwd=FOLDER / "files" / name, capture_output=True, encoding="utf-8")
    answer = json.loads(done.stdout) if done.returncode == 0 else {"complete": False}
    assert done.returncode in (0, 2), done.stderr
    if answer.get("complete") is False:
        assert run["or_ask"], done.stderr or answer["problems"]
        return
    assert run["expected"]
    for key, expected in run["expected"].items():
        assert expected in str(answer) if key == "mentions" else answer[key] == pytest.approx(expected)


@pytest.mark.parametrize("case", cases("layouts.json"), ids=lambda case: case["id"])
def test_no_layout_gives_a_wrong_total_marked_complete(case, write):
    for source in (case["records"], write("log.jsonl", case["records"])):
        try:
            result = bill(source)
        except InputError:
            continue
        assert result.cost == Decimal(case["expected"]["cost"]) or not result.complete


@pytest.mark.parametrize("case", cases("workloads.json"), ids=lambda case: case["id"])
def test_a_plan_is_within_one_percent_of_a_simulated_month(case):
    workload = {"schema": 1, "month": "2026-11", "routes": {case["id"]: case["route"]}}
    assert {ttl: float(plan(workload, ttl=ttl).cost) for ttl in case["cost"]} == pytest.approx(case["cost"], rel=0.01)
