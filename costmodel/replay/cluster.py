"""Replay a Dask DataFrame, partitioned by thread, with the same functions as in one process."""

import contextlib
import functools
from collections import defaultdict
from collections.abc import Callable
from typing import Any

from costmodel.billing.ledger import Ledger
from costmodel.billing.table import Table, concatenate
from costmodel.errors import InputError
from costmodel.replay.pool import STAGES, Pool
from costmodel.usage.cluster import on_partitions, partition_tables
from costmodel.usage.inputs import no_usage
from costmodel.usage.request import Findings, Reading

Replayer = Callable[[Table, Pool], list[Ledger]]


def replayed_partitions(frame: Any, replay: Replayer, findings: Findings, reading: Reading) -> list[Ledger]:
    thread = reading.get("thread") or "thread"
    # Without threads, each model's calls are one sequence.
    frame = (frame.shuffle(on=thread) if thread in frame.columns else frame.repartition(npartitions=1)).persist()
    known: dict[tuple[Any, ...], list[Any]] = {}
    for stage in STAGES:
        gathered = defaultdict(list)
        for offered in on_partitions(frame, _offered, replay, known, reading):
            for key in (key for key in offered if key[0] == stage):
                gathered[key].append(offered[key])
        known = known | gathered
    results = on_partitions(frame, _replayed, replay, known, reading)
    for _, found in results:
        findings.absorb(found)
    parts = [ledgers for ledgers, _ in results if ledgers]
    if not parts:
        raise no_usage("The Dask DataFrame", findings)
    return [functools.reduce(Ledger.merge, own, Ledger(own[0].tariff)) for own in zip(*parts, strict=True)]


def _replayed(part: Any, shared: tuple[Any, ...], pool: Pool | None = None) -> tuple[list[Ledger], Findings]:
    (replay, known, reading), findings = shared, Findings()
    table = concatenate(partition_tables(part, findings, (), True, reading))
    return replay(table, pool or Pool(known)) if table.size else [], findings


def _offered(part: Any, shared: tuple[Any, ...]) -> dict[tuple[Any, ...], Any]:
    pool = Pool(shared[1])
    # A refusal that rests on this part alone may be lifted by the others. One that stands comes again at the end.
    with contextlib.suppress(InputError):
        _replayed(part, shared, pool)
    return pool.offered
