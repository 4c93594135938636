"""Each feature from Python and from the command line, on a small and a large input."""

import functools
import itertools
import json
from pathlib import Path
from typing import Any, cast

import costmodel
from benchmarks import inputs
from benchmarks.timing import call, header, ours, processes, row
from costmodel.planning.examples import EXAMPLES

_MONTHS = {"before": "2026-10", "after": "2026-11"}


def run(scratch: Path) -> None:
    header("Feature", "Small: Python", "Small: command", "Large: Python", "Large: command")
    workload = {"model": "claude-sonnet-4-6", "prefix": "20k", "tail": "500", "gap": "10m"}
    for name, function in (("breakeven", costmodel.breakeven), ("compare", costmodel.compare_options)):
        _both(f"`{name}`: 9 and a billion reads", name, function, [([], workload | {"reads": n}) for n in ("9", "1e9")])
    _both("`prices`: one model and all", "prices", costmodel.prices, [(["gpt-6.1-sol"], {}), ([], {})])
    _plans(scratch)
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


def _plans(scratch: Path) -> None:
    """A plan remembers its routes, so each Python call has a volume of its own."""
    routes = cast("dict[str, dict[str, object]]", EXAMPLES["Help desk"]["routes"])
    layers = [
        {"tokens": 2000},
        {"tokens": 5000, "variants": 1000, "skew": 1},
        {"tokens": "40k", "variants": "1M", "skew": 1},
    ]
    shapes = [*routes.values(), routes["chat"] | {"prefix": layers}]
    priced = list(costmodel.prices().to_frame()["model"].unique())
    models = ",".join(priced[:: len(priced) // 20][:20])
    nudge = itertools.count()

    def workload(count: int, volume: float, first: int) -> dict[str, object]:
        each = (shapes[(first + i) % len(shapes)] | {"conversations": volume + next(nudge)} for i in range(count))
        return {"routes": {f"route {i}": route for i, route in enumerate(each)}}

    def answer(size: tuple[int, float, int], model: str | None) -> str:
        return repr(costmodel.plan(workload(*size), model))

    cases: dict[str, list[tuple[tuple[int, float, int], str | None]]] = {
        "3 routes, and 10 on 20 models": [((3, 1e4, 0), None), ((10, 1e4, 0), models)],
        "a million variants, at 10,000 and a billion conversations": [((1, 1e4, 3), None), ((1, 1e9, 3), None)],
    }
    for label, pair in cases.items():
        cells = []
        for size, model in pair:
            (file := scratch / "workload.json").write_text(json.dumps(workload(*size)))
            cells += [call(functools.partial(answer, size, model), 3)]
            cells += processes(ours("plan", file, *(["--model", model] if model else [])), runs=3)
        row(f"`plan`: {label}", *cells)


def _both(label: str, command: str, function: Any, cases: list[tuple[list[Any], dict[str, Any]]]) -> None:
    cells = []
    for (given, options), runs in zip(cases, (5, 1), strict=True):
        flags = [word for name, value in options.items() for word in (f"--{name.replace('_', '-')}", value)]
        cells += [
            call(functools.partial(function, *given, **options), runs),
            *processes(ours(command, *given, *flags), runs=runs),
        ]
    row(label, *cells)
