"""What notebook users rely on: frames, figures and signatures."""

import inspect

import plotly.graph_objects as go
import pytest

import costmodel as c
from costmodel.display import Grid
from costmodel.units import format_amount

USAGE, REQUESTS, MODEL = c.sample_usage().head(3000), c.sample_requests(["clock"]), "claude-sonnet-4-6"
RESULTS = {
    "cost": [
        lambda: c.breakeven(MODEL, "20k", 500, 9),
        lambda: c.breakeven(MODEL, "20k", ttl="none"),
        lambda: c.compare_options(MODEL, "20k", gap="9m"),
        lambda: c.compare_models([MODEL, "gpt-5.4"], "20k"),
        lambda: c.pad_prefix(MODEL, 600),
        lambda: c.compact_or_continue(MODEL, "150k", "30k"),
        lambda: c.bill(USAGE),
        lambda: c.bill(USAGE, "day"),
        lambda: c.bill(USAGE, "model,project"),
        lambda: c.bill({"model": "unknown", "output": 1}),
        lambda: c.showback(USAGE, "project"),
        lambda: c.explain(USAGE),
        lambda: c.simulate(REQUESTS),
        lambda: c.diff(*REQUESTS[:2]),
        lambda: c.find_breaks(REQUESTS),
        lambda: c.find_breaks(c.sample_requests()),
        lambda: c.place_breakpoints(REQUESTS),
    ],
    "high": [lambda: c.advise(USAGE), lambda: c.replay_usage(USAGE, ttl="1h")],
    "amount": [lambda: c.variance(USAGE, "2026-08-01..2026-08-10", "2026-08-11..2026-08-20")],
    "as now": [lambda: c.forecast(USAGE)],
    "output": [c.prices, lambda: c.prices(MODEL), lambda: c.price_history("deepseek-v4-flash")],
    "after": [lambda: c.price_changes("2026-07-07", "2026-08-27", "deepseek-v4-flash")],
}


def check(result, column):
    frame = result.to_frame()
    assert len(frame) > 0
    assert frame[column].dtype.kind in "fi"
    assert isinstance(result.plot(), go.Figure)


@pytest.mark.parametrize(("column", "make"), [(column, make) for column, makers in RESULTS.items() for make in makers])
def test_a_result_has_a_numeric_frame_and_a_figure(column, make):
    check(make(), column)


def test_so_do_the_results_that_need_files(write, archive):
    check(c.reconcile(USAGE, write("i.csv", "day,model,cost\n2026-08-05,claude-opus-5,1\n")), "difference")
    check(c.collect(write("u.csv", "model,output\ngpt-5,1\n"), archive), "added")


@pytest.mark.parametrize("name", [name for name in c.__all__ if name[0].islower()])
def test_a_function_names_and_types_all_its_inputs(name):
    function = getattr(c, name)
    parameters = inspect.signature(function).parameters.values()
    assert all(p.kind is not p.VAR_KEYWORD and p.annotation is not p.empty for p in parameters)
    with pytest.raises(c.InputError, match=f"{name} has no input named 'nonsense'"):
        function(nonsense=1)


def test_the_docstring_gives_units_and_a_typo_gets_a_suggestion():
    assert (
        'gap: Mean time between requests. Without it nothing expires. In seconds, or text such as "5m".'
        in c.breakeven.__doc__
    )
    with pytest.raises(c.InputError, match="Did you mean currency"):
        c.bill(USAGE, curency="USD")


def test_the_version(run):
    assert run("--version") == f"costmodel {c.__version__}\n"


def test_the_sample_says_so_first(run):
    run("sample -o usage.csv")
    assert run("bill usage.csv").startswith("This is a generated sample")


@pytest.mark.parametrize(
    ("amounts", "shown"),
    [([0.144, 0.15, 0], ["0.144", "0.150", "0.000"]), ([1234.5, 0.0313, 0.0001], ["1,234.50", "0.03", "<0.01"])],
)
def test_amounts_in_a_column_have_the_same_decimals(amounts, shown):
    assert [row[0] for row in Grid(["USD"], [[format_amount(amount)] for amount in amounts]).aligned()] == shown
