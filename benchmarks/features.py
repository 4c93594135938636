"""Each feature from Python and from the command line, on a small and a large input."""

import functools
from pathlib import Path
from typing import Any

import costmodel
from benchmarks import inputs
from benchmarks.timing import call, header, ours, processes, row

_MONTHS = {"before": "2026-10", "after": "2026-11"}


def run(scratch: Path) -> None:
    header("Feature", "Small: Python", "Small: command", "Large: Python", "Large: command")
    workload = {"model": "claude-sonnet-4-6", "prefix": "20k", "tail": "500", "gap": "10m"}
    for name, function in (("breakeven", costmodel.breakeven), ("compare", costmodel.compare_options)):
        _both(f"`{name}`: 9 and a billion reads", name, function, [([], workload | {"reads": n}) for n in ("9", "1e9")])
    _both("`prices`: one model and all", "prices", costmodel.prices, [(["gpt-6.1-sol"], {}), ([], {})])
    logs = [inputs.agent_log(scratch, count) for count in (5000, 10**6)]
    invoice = inputs.kept(
        scratch / "invoice.csv", lambda path: path.write_text("day,model,cost\n2026-10-05,claude-opus-5,1\n")
    )
    jobs: dict[str, tuple[Any, dict[str, Any]]] = {
        "bill": (costmodel.bill, {"by": "model,day"}),
        "replay": (costmodel.replay_usage, {"ttl": "1h", "keep_alive": 2}),
        "advise": (costmodel.advise, {}),
        "explain": (costmodel.explain, {}),
        "variance": (costmodel.variance, _MONTHS),
        "reconcile": (costmodel.reconcile, {"invoice": invoice}),
        "forecast": (costmodel.forecast, {}),
        "showback": (costmodel.showback, {}),
        **{
            f"report .{kind}": (costmodel.report, {"output": scratch / f"r.{kind}", "by": "team"})
            for kind in ("html", "xlsx", "csv")
        },
    }
    for name, (function, options) in jobs.items():
        _both(f"`{name}`: 5,000 and 1M calls", name.split()[0], function, [([log], options) for log in logs])
    for kind, make in (("csv", inputs.agent_csv), ("jsonl", inputs.responses)):
        files = [make(scratch, count) for count in (5000, 10**6)]
        _both(f"`bill` of the same as .{kind}", "bill", costmodel.bill, [([file], {}) for file in files])
    files = [inputs.requests(scratch, megabytes) for megabytes in (1, 100)]
    for name, function in (
        ("simulate", costmodel.simulate),
        ("diff", costmodel.find_breaks),
        ("breakpoints", costmodel.place_breakpoints),
    ):
        _both(f"`{name}`: 1 and 100 MB", name, function, [([file], {}) for file in files])


def _both(label: str, command: str, function: Any, cases: list[tuple[list[Any], dict[str, Any]]]) -> None:
    cells = []
    for (given, options), runs in zip(cases, (5, 1), strict=True):
        flags = [word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", value)]
        cells += [
            call(functools.partial(function, *given, **options), runs),
            *processes(ours(command, *given, *flags), runs=runs),
        ]
    row(label, *cells)
