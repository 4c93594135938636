import subprocess
import sys

import pytest

HEADLINE = "breakeven --model claude-sonnet-4-6 --on 2026-08-27 --prefix 20k --tail 500 --reads 9 --ttl 5m"


def test_breakeven_as_json_and_as_text(run):
    bill = run(HEADLINE, "--json")
    assert (bill["cost"], bill["cost_without_cache"], bill["savings"]) == (0.144, 0.615, 0.471)
    assert bill["break_even"]["reads"] == 1
    assert "USD 0.144, against USD 0.615" in run(HEADLINE)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("--model claude-sonet-4-6", "Did you mean"),
        ("--reads -3", "--reads must be"),
        ("--hit-rate nan", "--hit-rate must be"),
        ("--gap soon", "--gap: 'soon' is not a duration"),
        ("--prices missing.yaml", "missing.yaml"),
    ],
)
def test_bad_input_exits_2_with_one_message(run, change, message):
    (line,) = run(HEADLINE, change, status=2).splitlines()
    assert message in line


def test_prices_and_compare(run):
    assert run("prices claude-opus-5-5 --on 2026-10-01 --json")["prices"][0]["rates"]["cache_read"] == 0.2
    assert "1/31.4" in run("prices deepseek-v4-flash --history")
    assert "-50.0%" in run("prices --since 2026-10-06 --on 2026-10-07")
    assert run("compare --model claude-sonnet-4-6 --prefix 20k --reads 0 --json")["options"][0]["option"] == "no cache"


def test_a_scenario_loads_no_heavy_library():
    script = "import sys, costmodel; costmodel.breakeven('claude-opus-5', 9000); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pandas", "pyarrow", "scipy", "plotly", "ipywidgets"} & set(loaded)
