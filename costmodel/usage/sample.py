"""A seeded, generated log of a coding agent, for trying the tools. It is not real usage."""

import csv
import math
import random
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import TYPE_CHECKING, Any

from costmodel.display import SAMPLE
from costmodel.files import PathLike, replacing
from costmodel.units import DAY
from costmodel.usage.inputs import Usage
from costmodel.usage.request import Findings, Place, Wanted
from costmodel.usage.tables.sheets import sheet_of_rows
from costmodel.usage.tables.usage import tables_of

if TYPE_CHECKING:
    import pandas as pd

_START = datetime(2026, 8, 1, tzinfo=UTC).timestamp()
_DAYS, _THREADS, _TTL, _SHARED = 61, 260, 300, 14_000


def sample_usage() -> "pd.DataFrame":
    """Two months of generated agent calls on the 5m lifetime, in the usage table's columns."""
    import pandas as pd

    frame = pd.DataFrame(sample_rows())
    frame["time"] = pd.to_datetime(frame["time"])
    frame.attrs["notes"] = [SAMPLE]
    return frame


def sample_calls() -> Usage:
    """The same, without loading pandas."""
    rows, findings = sample_rows(), Findings(notes=Counter({SAMPLE: 1}))
    sheet = sheet_of_rows(Place("sample"), tuple(rows[0]), list(enumerate(list(row.values()) for row in rows)))
    return Usage(next(tables_of([sheet], Wanted(detail=True), findings)), findings)


def write_sample(path: PathLike) -> int:
    rows = sample_rows()
    with replacing(path) as scratch, scratch.open("w", newline="", encoding="utf-8") as file:
        file.write(SAMPLE.replace(",", ":") + "\n")
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return len(rows)


def sample_rows() -> list[dict[str, Any]]:
    rng = random.Random(2026)
    return sorted((row for number in range(_THREADS) for row in _thread(rng, number)), key=lambda row: row["time"])


def _thread(rng: random.Random, number: int) -> Iterator[dict[str, Any]]:
    # Later days get more threads, and more of them on the larger model.
    now = _START + (_DAYS - 1) * DAY * rng.random() ** 0.8
    subagent, late = rng.random() < 0.3, now > _START + 31 * DAY
    model = (
        "claude-haiku-4-5" if subagent else "claude-opus-5" if rng.random() < 0.3 + 0.2 * late else "claude-sonnet-5"
    )
    tags = {"thread": f"generated-{number:03}", "agent": "subagent" if subagent else "main"}
    tags["project"] = rng.choice(["checkout", "checkout", "search", "mobile"])
    context, read = _SHARED + rng.randint(2000, 9000), _SHARED * (rng.random() < 0.8)
    for _ in range(rng.randint(4, 20) if subagent else rng.randint(10, 90)):
        if now >= _START + _DAYS * DAY:
            return
        output = int(rng.lognormvariate(5.8, 0.8))
        counts = {"uncached_input": rng.randint(1, 9), "cache_read": read, "cache_write_5m": context - read}
        time = datetime.fromtimestamp(round(now), UTC).isoformat().replace("+00:00", "Z")
        yield {"time": time, "model": model, **counts, "output": output, **tags}
        paused = not subagent and rng.random() < 0.15
        gap = round(rng.lognormvariate(math.log(420), 1.3) if paused else 11 + rng.lognormvariate(2, 0.8))
        read = context if gap <= _TTL and rng.random() > 0.01 else _SHARED * (rng.random() < 0.75)
        now, context = now + gap, context + output + int(rng.lognormvariate(6.8, 1))
        if context > 150_000:
            context, read = _SHARED + 12_000, _SHARED
        elif not subagent and rng.random() < 0.002:
            model, read = "claude-sonnet-5" if model == "claude-opus-5" else "claude-opus-5", 0
