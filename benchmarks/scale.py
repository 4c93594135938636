"""Whether time is linear and memory is bounded."""

import functools
from pathlib import Path

import costmodel
from benchmarks import inputs
from benchmarks.timing import call, header, ours, processes, row


def run(scratch: Path) -> None:
    header("Job", "Input", "Ten times the input")
    logs = [inputs.gateway_log(scratch, millions) for millions in (10, 100)]
    invoice = inputs.kept(
        scratch / "invoice.csv", lambda path: path.write_text("day,model,cost\n2026-10-05,claude-opus-5,1\n")
    )
    jobs = {
        "bill --by model,day": [],
        "variance": ["--before 2026-10 --after 2026-11"],
        "reconcile": ["--invoice", invoice],
        "report --by team": ["-o", scratch / "r.html"],
    }
    for job, more in jobs.items():
        row(f"`{job}`, 10M Parquet rows", *processes(*(ours(job, log, *more) for log in logs), runs=1))
    for name, make in (("CSV", inputs.agent_csv), ("JSON Lines", inputs.responses)):
        texts = [make(scratch, count) for count in (10**6, 10**7)]
        row(
            f"`bill --by model,day`, 1M calls as {name}",
            *processes(*(ours("bill --by model,day", t) for t in texts), runs=1),
        )
    frames = [costmodel.read_usage(inputs.agent_log(scratch, count)) for count in (10**6, 10**7)]
    row("`advise`, 1M calls already loaded", *(call(functools.partial(costmodel.advise, frame), 1) for frame in frames))
    files = [inputs.requests(scratch, megabytes) for megabytes in (100, 1000)]
    row("`simulate`, 100 MB of requests", *processes(*(ours("simulate", file) for file in files), runs=1))
