"""Time a function or a whole process, and print one row of the table."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BIN = Path(sys.executable).parent
# A child inherits its parent's peak memory, so a small process starts it and reports.
_MEASURE = (
    "import os, subprocess, sys, time; start = time.perf_counter();"
    "child = subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL);"
    "_, status, used = os.wait4(child.pid, 0); print(status, time.perf_counter() - start, used.ru_maxrss / 1024)"
)


@dataclass(frozen=True)
class Timing:
    seconds: float
    mebibytes: float | None = None

    def __str__(self) -> str:
        time_taken = f"{self.seconds * 1000:.3g} ms" if self.seconds < 0.9995 else f"{self.seconds:.3g} s"
        return time_taken + (f", {self.mebibytes:.0f} MiB" if self.mebibytes else "")


def call(function: Callable[[], Any], runs: int = 5) -> Timing:
    """The median, after one run that pays for imports."""
    times = []
    for _ in range(runs + 1):
        start = time.perf_counter()
        function()
        times.append(time.perf_counter() - start)
    return Timing(statistics.median(times[1:] or times))


def processes(*commands: Sequence[Any], runs: int = 5, env: dict[str, str] | None = None) -> list[Timing]:
    """Whole processes, taking turns so that they meet the same machine. Memory is that of the largest process."""
    samples: list[list[tuple[float, float]]] = [[] for _ in commands]
    for _ in range(runs):
        for command, own in zip(commands, samples, strict=True):
            launch = [sys.executable, "-S", "-c", _MEASURE, *map(str, command)]
            status, seconds, memory = subprocess.check_output(launch, env=env or os.environ).split()
            if int(status):
                raise SystemExit(f"failed: {' '.join(map(str, command))}")
            own.append((float(seconds), float(memory)))
    return [Timing(statistics.median(s for s, _ in own), max(m for _, m in own)) for own in samples]


def ours(*arguments: Any) -> list[Any]:
    return [
        BIN / "costmodel",
        *(word for part in arguments for word in (part.split() if isinstance(part, str) else [part])),
    ]


def row(*cells: Any) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def header(*cells: str) -> None:
    print()
    row(*cells)
    row(*["---"] * len(cells))
