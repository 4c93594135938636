"""Every shell and Python block of the README and docs runs, and every link leads somewhere."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from costmodel.prefix.sample import write_sample_requests
from costmodel.usage.sample import write_sample

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# The browser tests open the lab, this is the test run, and the benchmarks take many minutes.
RUN_ELSEWHERE = (["costmodel", "lab"], ["pytest"], ["--group", "bench"])


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_the_examples_run(path, tmp_path):
    text, python = path.read_text("utf-8"), ""
    if "costmodel sample" not in text:
        write_sample(tmp_path / "usage.csv")
        write_sample_requests(tmp_path / "requests.jsonl")
    for language, name, block in re.findall(r"```(\w+)(?: title=(\S+))?\n(.*?)```", text, re.DOTALL):
        if name:
            (tmp_path / name).write_text(block)
        python += block if language == "python" else ""
        for line in block.splitlines() if language == "sh" else ():
            words = shlex.split(line.removeprefix("uv run "), comments=True)
            if words[:2] not in RUN_ELSEWHERE:
                done = subprocess.run([sys.executable, "-m", *words], cwd=tmp_path, capture_output=True, text=True)
                assert done.returncode == 0, (line, done.stderr)
                assert done.stdout
    (tmp_path / "examples.py").write_text(python)
    subprocess.run([sys.executable, "examples.py"], cwd=tmp_path, check=True)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_the_links_lead_somewhere(path):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]+)#?([^)]*)\)", path.read_text("utf-8")):
        linked = path.parent / target
        assert linked.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [heading.strip("`").lower().replace(" ", "-") for heading in headings]
