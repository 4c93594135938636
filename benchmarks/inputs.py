"""Generated inputs, kept in a scratch folder between runs."""

import gzip
import json
import random
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks.transcripts import write_transcripts

MODELS = ["claude-sonnet-5-5", "claude-haiku-5-5", "claude-opus-5", "gpt-6.1-sol", "gpt-5.6-sol", "deepseek-flash"]
_START, _SECONDS = 1_790_812_800, 91 * 86400  # October to December 2026


def kept(path: Path, make: Callable[[Path], Any]) -> Path:
    if not path.exists():
        make(unfinished := path.with_name(f"unfinished-{path.name}"))
        unfinished.rename(path)
    return path


def transcripts(scratch: Path, megabytes: int) -> Path:
    return kept(scratch / f"claude-{megabytes}mb", lambda path: write_transcripts(path, megabytes, seed=11))


def mixed_rows(count: int, seed: int) -> pa.Table:
    """Calls in no order, over six models, price changes, long-context tiers and peak hours."""
    rng = np.random.default_rng(seed)
    columns = {"time": pa.array(rng.integers(_START, _START + _SECONDS, count), pa.timestamp("s", "UTC"))}
    columns["model"] = pa.array(MODELS).take(rng.integers(len(MODELS), size=count))
    columns["team"] = pa.array([f"team-{n}" for n in range(20)]).take(rng.integers(20, size=count))
    sizes = {"uncached_input": 6, "cache_read": 10.5, "output": 6}
    return pa.table(columns | {name: rng.lognormal(mean, 1.2, count).astype(np.int64) for name, mean in sizes.items()})


def gateway_log(scratch: Path, millions: int) -> Path:
    def make(path: Path) -> None:
        with pq.ParquetWriter(path, mixed_rows(1, 0).schema) as writer:
            for seed in range(millions):
                writer.write_table(mixed_rows(10**6, seed))

    return kept(scratch / f"gateway-{millions}m.parquet", make)


def agent_calls(count: int) -> pa.Table:
    """Threads of 50 calls on the 5m lifetime, with a long tail of gaps."""
    rng = np.random.default_rng(1)
    shape = (count // 50, 50)
    gaps, context = rng.lognormal(3, 1.6, shape), 15_000 + rng.integers(100, 3000, shape).cumsum(axis=1)
    read = np.where(gaps <= 300, np.roll(context, 1, axis=1), 12_000)
    read[:, 0] = 12_000
    time = rng.uniform(_START, _START + _SECONDS - 86400, (shape[0], 1)) + gaps.cumsum(axis=1)
    thread = np.repeat(np.arange(shape[0]), 50)
    columns = {"time": pa.array((time.ravel() * 1000).astype(np.int64), pa.timestamp("ms", "UTC"))}
    for name, values in (("model", ["claude-sonnet-5", "claude-opus-5"]), ("team", [f"team-{n}" for n in range(19)])):
        columns[name] = pa.array(values).take(thread % len(values))
    columns["thread"] = pa.array(thread).cast(pa.string())
    counts = {
        "cache_read": read.ravel(),
        "cache_write_5m": (context - read).ravel(),
        "output": rng.integers(50, 900, count),
    }
    return pa.table(columns | counts | {"uncached_input": np.full(count, 3)})


def agent_log(scratch: Path, count: int) -> Path:
    return kept(scratch / f"agent-{count}.parquet", lambda path: pq.write_table(agent_calls(count), path))


def agent_csv(scratch: Path, count: int) -> Path:
    return kept(scratch / f"agent-{count}.csv", lambda path: pyarrow.csv.write_csv(agent_calls(count), path))


def responses(scratch: Path, count: int) -> Path:
    """The same calls as OpenAI's chat responses, one a line."""

    def make(path: Path) -> None:
        with path.open("w") as file:
            for number, r in enumerate(r for batch in agent_calls(count).to_batches(10**5) for r in batch.to_pylist()):
                usage = {"prompt_tokens": r["cache_read"] + r["cache_write_5m"], "completion_tokens": r["output"]}
                usage["prompt_tokens_details"] = {"cached_tokens": r["cache_read"]}
                record = {"id": f"c{number}", "created": int(r["time"].timestamp()), "model": "gpt-5", "usage": usage}
                file.write(json.dumps(record) + "\n")

    return kept(scratch / f"agent-{count}.jsonl", make)


def requests(scratch: Path, megabytes: int) -> Path:
    """Conversations of 20 turns, one after another, each request resending its history."""
    rng = random.Random(2)
    pool = " ".join(rng.choices(["refund", "order", "the", "parcel", "x=f(1);", "late"], k=300_000))

    def text(length: int) -> str:
        return f"{rng.random()} " + pool[(start := rng.randrange(len(pool) - length)) : start + length]

    def make(path: Path) -> None:
        system, now, messages = text(12_000), _START, []
        with path.open("w") as file:
            while file.tell() < megabytes * 1e6:
                messages = [*messages, {"role": "user", "content": text(1500)}][-1 if len(messages) >= 40 else 0 :]
                body = {
                    "model": "claude-sonnet-5",
                    "system": system,
                    "messages": messages,
                    "cache_control": {"type": "ephemeral"},
                }
                file.write(json.dumps({"time": (now := now + 20), "request": body}) + "\n")
                messages.append({"role": "assistant", "content": text(600)})

    return kept(scratch / f"requests-{megabytes}mb.jsonl", make)


def tiled_trace(scratch: Path, data: Path) -> Path:
    """The Mooncake trace twenty times over, each copy an hour later and with its own ids: 5.8M block references."""

    def make(path: Path) -> None:
        with gzip.open(data / "traces/mooncake/conversation_trace.jsonl.gz") as source:
            rows = [json.loads(line) for line in source]
        with path.open("w") as file:
            for tile in range(20):
                for r in rows:
                    moved = {
                        "timestamp": r["timestamp"] + tile * 3_600_000,
                        "hash_ids": [i + tile * 200_000 for i in r["hash_ids"]],
                    }
                    file.write(json.dumps(r | moved) + "\n")

    return kept(scratch / "trace.jsonl", make)
