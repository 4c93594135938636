"""Beside the peers. Each peer gets a scratch home folder and only generated or public input."""

import os
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import numpy as np

import costmodel
from benchmarks import inputs
from benchmarks.timing import BIN, Timing, call, header, ours, processes, row


def run(scratch: Path) -> None:
    header("Job", "Ours", "Peer", "Ratio", "Target")
    _against_genai_prices(scratch)
    _against_duckdb(scratch)
    folder, home, archive = inputs.transcripts(scratch, 2000), scratch / "home", scratch / "archive.parquet"
    home.mkdir(exist_ok=True)
    env = {"HOME": str(home), "XDG_CONFIG_HOME": str(home), "CLAUDE_CONFIG_DIR": str(folder), "PATH": os.defpath}
    ccusage = [_ccusage(scratch), "claude", "daily", "--json", "--timezone", "UTC", "--offline"]
    costmodel.collect(folder, archive)
    commands = [
        ours("bill --by day --json", folder),
        ours("collect", folder, "-o", archive),
        ours("bill --by day --json", archive),
    ]
    first, collect, again, peer = processes(*commands, ccusage, runs=7, env=env)
    _versus("First `bill` of a 2 GB Claude Code folder", first, "ccusage", peer, 2)
    _versus("`collect` with nothing new, then `bill`", Timing(collect.seconds + again.seconds), "ccusage", peer, 3)
    advise, peer = processes(ours("advise", folder), [BIN / "kvleak", "audit", "--path", folder / "projects"], env=env)
    _versus("`advise` on that folder", advise, "kvleak", peer, 2)
    if data := os.environ.get("COSTMODEL_TEST_DATA"):
        trace = inputs.tiled_trace(scratch, Path(data))
        options = "run --model glm-5.2 --block-size 512 --no-progress --format json --policies lru --budgets-gib 1024"
        other = [BIN / "kvcache-simulator", *options.split(), "--trace", trace]
        curve, peer = processes(ours("simulate --rules ideal --ttl 5m --model glm-5.2", trace), other, runs=3, env=env)
        _versus("`simulate` of 5.8M block references", curve, "kvcache-simulator", peer, 10)


def _versus(job: str, own: Timing, name: str, peer: Timing, target: float) -> None:
    row(job, own, f"{name}: {peer}", f"{peer.seconds / own.seconds:.1f}x", f"{target}x")


def _against_duckdb(scratch: Path) -> None:
    """DuckDB only sums the counts by model and day. It neither checks nor prices them, and does not match ids."""
    jobs = {
        "CSV": (
            inputs.agent_csv,
            2,
            "time::date, sum(uncached_input), sum(cache_read), sum(cache_write_5m), sum(output)",
        ),
        "JSON Lines": (
            inputs.responses,
            3,
            "created // 86400, sum(usage.prompt_tokens), sum(usage.prompt_tokens_details.cached_tokens), "
            "sum(usage.completion_tokens)",
        ),
    }
    for name, (make, within, sums) in jobs.items():
        file = make(scratch, 10**6)
        query = f"select model, {sums} from '{file}' group by all"
        other = [sys.executable, "-c", "import duckdb, sys; print(duckdb.sql(sys.argv[1]).fetchall())", query]
        own, peer = processes(ours("bill --by model,day --json", file), other, runs=7)
        ratio = f"{own.seconds / peer.seconds:.1f}x its time"
        row(f"`bill` of 1M calls as {name}", own, f"DuckDB: {peer}", ratio, f"within {within}x")


def _ccusage(scratch: Path) -> Path:
    if not (scratch / "node_modules").exists():
        subprocess.run(
            ["npm", "install", "--silent", "--prefix", scratch, "--ignore-scripts", "ccusage@20.0.24"], check=True
        )
    (program,) = scratch.glob("node_modules/@ccusage/ccusage-*/bin/ccusage")
    program.chmod(0o755)
    return program


def _against_genai_prices(scratch: Path) -> None:
    from genai_prices import Usage, calc_price

    def loop() -> None:
        for r in rows:
            usage = Usage(
                input_tokens=r["uncached_input"] + r["cache_read"],
                cache_read_tokens=r["cache_read"],
                output_tokens=r["output"],
            )
            calc_price(usage, r["model"], genai_request_timestamp=r["time"])

    rows = inputs.mixed_rows(3000, 0).to_pylist()
    each_row = call(loop).seconds / len(rows)
    rows = [r | {"model": "claude-sonnet-4-6", "time": datetime(2026, 8, 27, tzinfo=UTC)} for r in rows]
    each_scenario = call(loop).seconds / len(rows)
    axes = {"prefix": np.geomspace(100, 150_000, 100), "reads": np.arange(100), "gap": np.geomspace(1, 10**5, 100)}
    sweep = call(lambda: costmodel.sweep(model="claude-sonnet-4-6", on="2026-08-27", tail=500, **axes), runs=9)
    ratio = each_scenario * 10**6 / sweep.seconds
    row(
        "`sweep` of a million cells",
        sweep,
        f"genai-prices: {1 / each_scenario:,.0f} calls/s",
        f"{ratio:,.0f}x",
        "1,000x",
    )
    (bill,) = processes(ours("bill --by model,day", inputs.gateway_log(scratch, 20)))
    ratio = each_row * 20 * 10**6 / bill.seconds
    row("`bill` of 20M Parquet rows", bill, f"genai-prices: {1 / each_row:,.0f} rows/s", f"{ratio:,.0f}x", "500x")
