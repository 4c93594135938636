"""Read many files, in worker processes when there is enough to repay them."""

import os
import sys
from collections.abc import Callable, Iterator

from costmodel.billing.table import Table
from costmodel.usage.formats import read_file, read_files
from costmodel.usage.logs.rows import Rows
from costmodel.usage.request import Findings, Wanted

Progress = Callable[[int, int], None]
_TASK_BYTES = 40 * 2**20


def read_all(
    sizes: dict[str, int], wanted: Wanted, findings: Findings, workers: int | None, progress: Progress | None
) -> Iterator[Table]:
    """`sizes` gives each file's bytes. Parquet streams in this process, so that memory stays bounded."""
    streamed = [path for path in sizes if path.endswith(".parquet") and not wanted.identify]
    tasks: list[list[str]] = [[]]
    total, done, size = sum(sizes.values()), 0, 0
    for path in (path for path in sizes if path not in streamed):
        if size > _TASK_BYTES:
            tasks.append([])
            size = 0
        tasks[-1].append(path)
        size += sizes[path]
    for task, (tables, found) in zip(tasks, _run(tasks, wanted, workers), strict=True):
        findings.absorb(found)
        yield from tables
        done += sum(sizes[path] for path in task)
        if progress:
            progress(done, total)
    for path in streamed:
        rows, count = Rows(), 0
        for table in read_file(path, rows, wanted, findings):
            count += table.size
            yield from ([table] if table.size else [])
            if progress:
                progress(done + sizes[path] * count // max(findings.rows_in.get(path, 0), count, 1), total)
        yield from rows.tables()
        done += sizes[path]


def _run(tasks: list[list[str]], wanted: Wanted, workers: int | None) -> Iterator[tuple[list[Table], Findings]]:
    # Elsewhere a worker starts by importing the caller's script, which only the command line is safe from.
    forks = sys.platform == "linux"
    count = min(len(tasks), workers or (len(os.sched_getaffinity(0)) if forks else 1), 8)
    if count < 2:
        yield from (read_files(task, wanted) for task in tasks)
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    with ProcessPoolExecutor(count, get_context("fork" if forks else "spawn")) as pool:
        yield from pool.map(read_files, tasks, [wanted] * len(tasks))
