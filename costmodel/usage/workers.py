"""Read many files, or one large log, in worker processes when there is enough to repay them."""

import functools
import os
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from costmodel.billing.table import Table, concatenate
from costmodel.usage.files import FileReader, reporting
from costmodel.usage.logs.lines import is_document
from costmodel.usage.logs.reader import is_agent_log
from costmodel.usage.request import Findings, Place, Progress, Wanted
from costmodel.usage.streams import HEAD

TASK_BYTES = 32 * 2**20


class File(NamedTuple):
    path: str
    origin: int
    size: int
    modified: int


class _Stretch(NamedTuple):
    """Whole lines of a large log, and how many lines come before them."""

    file: File
    start: int
    size: int
    line: int


class _Result(NamedTuple):
    tables: list[Table]
    findings: Findings
    size: int
    deferred: dict[File, list[tuple[int, object]]]


def read_all(
    files: Sequence[File], wanted: Wanted, findings: Findings, workers: int | None, progress: Progress | None
) -> Iterator[Table]:
    total, done = sum(file.size for file in files), 0
    # Elsewhere a worker starts by importing the caller's script, which only the command line is safe from.
    count = min(workers or (len(os.sched_getaffinity(0)) if sys.platform == "linux" else 1), 8, 1 + total // TASK_BYTES)
    split = {file for file in files if count > 1 and file.size > TASK_BYTES and _is_plain_log(file.path)}
    # A file that is much of the whole streams in this process, so that memory stays bounded.
    streamed = [f for f in files if f not in split and (f.path.endswith(".parquet") or f.size > max(total / 4, 2**22))]
    tasks = _tasks([file for file in files if file not in streamed], split)
    deferred: dict[File, list[tuple[int, object]]] = defaultdict(list)
    for result in _run(tasks, wanted, count if len(streamed) < len(files) else 1):
        findings.absorb(result.findings)
        yield from result.tables
        for file, records in result.deferred.items():
            deferred[file] += records
        done += result.size
        if progress:
            progress(done, total)
    reader = FileReader(wanted, findings)
    for file, records in deferred.items():
        log = reader.log_reader(Place(file.path, file.origin))
        for number, record in records:
            log.take(record, number)
        log.finish()
    for file in streamed:
        rows = 0
        for table in reader.read(file.path, file.origin):
            rows += table.size
            yield table
            if progress and file.path in findings.rows_in:
                progress(done + file.size * rows // findings.rows_in[file.path], total)
        done += file.size
    yield from reader.drain()


def _is_plain_log(path: str) -> bool:
    with reporting(Place(path), Findings()), open(path, "rb", HEAD) as stream:  # noqa: PTH123
        return stream.peek(2)[:2] == b'{"' and not is_document(stream) and not is_agent_log(stream)  # type: ignore[attr-defined,arg-type]
    return False


def _tasks(files: Sequence[File], split: set[File]) -> Iterator[list[File] | _Stretch]:
    group: list[File] = []
    size = 0
    for file in files:
        if file in split:
            yield from _stretches(file)
            continue
        group.append(file)
        if (size := size + file.size) > TASK_BYTES:
            yield group
            group, size = [], 0
    yield from filter(None, [group])


def _stretches(file: File) -> Iterator[_Stretch]:
    start, line, buffer = 0, 0, np.empty(2**18, np.uint8)
    with open(file.path, "rb") as stream:  # noqa: PTH123
        while start < file.size:
            blocks = (buffer[: stream.readinto(buffer.data)] for _ in range(max(TASK_BYTES // 2 // len(buffer), 1)))
            lines = sum(int(np.count_nonzero(block == 10)) for block in blocks) + stream.readline().count(b"\n")
            if stream.tell() == start:
                return
            yield _Stretch(file, start, stream.tell() - start, line)
            start, line = stream.tell(), line + lines


def _run(tasks: Iterator[list[File] | _Stretch], wanted: Wanted, count: int) -> Iterator[_Result]:
    if count < 2:
        yield from (_read(task, wanted) for task in tasks)
        return
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    with ProcessPoolExecutor(count, get_context("fork" if sys.platform == "linux" else "spawn")) as pool:
        yield from pool.map(functools.partial(_read, wanted=wanted), tasks)


def _read(task: list[File] | _Stretch, wanted: Wanted) -> _Result:
    reader = FileReader(wanted, findings := Findings())
    if isinstance(task, list):
        tables = [table for file in task for table in reader.read(file.path, file.origin)]
        return _Result([*tables, concatenate(list(reader.drain()))], findings, sum(file.size for file in task), {})
    log = reader.log_reader(place := Place(task.file.path, task.file.origin), line=task.line)
    log.deferred = []
    with reporting(place, findings), open(task.file.path, "rb", HEAD) as stream:  # noqa: PTH123
        stream.seek(task.start)
        for _ in log.read(stream, bytearray(2**20), task.size):  # type: ignore[arg-type]
            pass
    log.finish()
    return _Result(list(reader.drain()), findings, task.size, {task.file: log.deferred})
