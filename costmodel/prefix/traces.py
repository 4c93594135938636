"""Block-hash traces (Mooncake and WEKA). One pass finds the shortest TTL at which each block is read."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import msgspec
import numpy as np

from costmodel.billing.table import Array, Labels
from costmodel.errors import InputError
from costmodel.lifetimes.expiry import reach

_MOONCAKE_BLOCK = 512
_BATCH = 4096
"""Requests whose blocks are worked on together, so that their arrays stay in the processor's cache."""
Count = Annotated[int, msgspec.Meta(ge=0, le=10**9)]
Seconds = Annotated[float, msgspec.Meta(ge=0, le=1e13)]


class Mooncake(msgspec.Struct, gc=False):
    timestamp: Seconds
    input_length: Count
    hash_ids: list[int]
    output_length: Count = 0


class _WekaRequest(msgspec.Struct, gc=False):
    t: Seconds
    tokens: Count = msgspec.field(default=0, name="in")
    out: Count = 0
    model: str = ""
    hash_ids: list[int] = []
    requests: "list[_WekaRequest] | None" = None


class _Weka(msgspec.Struct):
    block_size: Annotated[int, msgspec.Meta(ge=1, le=10**6)]
    requests: list[_WekaRequest]


class _Run(NamedTuple):
    """Some requests, as columns."""

    size: int
    scope: int
    times: list[float]
    prompts: list[int]
    outputs: list[int]
    models: list[str]
    hashes: list[list[int]]


@dataclass(frozen=True)
class Trace:
    """One item a request, but for `ids`, which has one a block. Ids mean the same only within a `scope`."""

    time: Array
    prompt: Array
    output: Array
    block_size: Array
    blocks: Array
    scope: Array
    models: Labels
    ids: Array


def is_trace(record: Any) -> bool:
    if isinstance(record, list):
        return any(isinstance(each, Mooncake) for each in record[:1])
    return isinstance(record, dict) and ("hash_ids" in record or ("block_size" in record and "requests" in record))


def read_trace(records: Iterable[tuple[str, Any]]) -> Trace:
    # Flat arrays keep no Python object alive for longer than its run of lines.
    parts, ids, models = [], array("q"), list[str]()
    for run in _runs(records):
        count, lengths = len(run.hashes), list(map(len, run.hashes))
        parts.append(
            np.array([run.times, run.prompts, run.outputs, [run.size] * count, lengths, [run.scope] * count], float)
        )
        models += run.models
        for hashes in run.hashes:
            try:
                ids.fromlist(hashes)
            except OverflowError:
                ids.fromlist([(block + 2**63) % 2**64 - 2**63 for block in hashes])
    if not models:
        raise InputError("The trace has no requests.")
    time, prompt, output, size, blocks, scope = np.concatenate(parts, axis=1)
    return Trace(time, prompt, output, size, blocks.astype(int), scope.astype(int), Labels.of(models), np.asarray(ids))


def _runs(records: Iterable[tuple[str, Any]]) -> Iterator[_Run]:
    for number, (where, record) in enumerate(records, 1):
        try:
            if isinstance(record, dict) and "requests" in record:
                trace = msgspec.convert(record, _Weka)
                timed = list(_flattened(trace.requests, 0))
                fields = ([getattr(r, name) for _, r in timed] for name in ("tokens", "out", "model", "hash_ids"))
                yield _Run(trace.block_size, number, [time for time, _ in timed], *fields)
            else:
                is_decoded = isinstance(record, list) and record and isinstance(record[0], Mooncake)
                rows = record if is_decoded else [msgspec.convert(record, Mooncake)]
                counts = [m.input_length for m in rows], [m.output_length for m in rows]
                times = [m.timestamp / 1000 for m in rows]
                yield _Run(_MOONCAKE_BLOCK, 0, times, *counts, [""] * len(rows), [m.hash_ids for m in rows])
        except msgspec.ValidationError as error:
            raise InputError(f"{where}: it is not a Mooncake or WEKA trace record ({error}).") from None


def _flattened(requests: list[_WekaRequest], offset: float) -> Iterator[tuple[float, _WekaRequest]]:
    """A subagent's times count from its own start."""
    for request in requests:
        if request.requests is None:
            yield offset + request.t, request
        else:
            yield from _flattened(request.requests, offset + request.t)


def reads_by_ttl(trace: Trace, ttls: Array) -> Array:
    """Tokens read by each request (rows) under each of some ascending TTLs (columns)."""
    count, columns, limits = len(trace.time), len(ttls) + 1, reach(ttls) + 1e-6
    request = np.repeat(np.arange(count, dtype=np.int32), trace.blocks)
    earlier, starts = _earlier_use(trace, request), np.r_[0, np.cumsum(trace.blocks)]
    reads = np.empty((count, len(ttls)), order="F")
    for first in range(0, count, _BATCH):
        rows = slice(first, last := min(first + _BATCH, count))
        own, before = (each[starts[first] : starts[last]] for each in (request, earlier))
        # The first TTL that each block outlives. A block is read only if all before it are.
        needs, seen = np.full(len(own), len(ttls)), np.flatnonzero(before >= 0)
        needs[seen] = np.searchsorted(limits, trace.time[own[seen]] - trace.time[before[seen]])
        slots = np.maximum.accumulate((own - first) * columns + needs)
        leading = np.bincount(slots, minlength=(last - first) * columns).reshape(-1, columns)[:, :-1].cumsum(axis=1)
        reads[rows] = np.minimum(leading * trace.block_size[rows, None], trace.prompt[rows, None])
    return reads


def _earlier_use(trace: Trace, request: Array) -> Array:
    """For each block, the last request before its own that used it, or -1."""
    ids, size = trace.ids, len(trace.ids)
    if not size:
        return request
    caches, bits = trace.scope * len(trace.models.values) + trace.models.codes, size.bit_length()
    if ids.min() < 0 or (int(ids.max()) + 1) * (int(caches.max()) + 1) << bits >= 2**63:
        ids = np.unique(ids, return_inverse=True)[1]
    if caches.any():
        ids = np.unique(ids * (caches.max() + 1) + caches[request], return_inverse=True)[1]
    # Sorting id and position as one number is several times faster than a stable argsort.
    keys = ids << bits
    keys |= np.arange(size, dtype=np.uint32)
    keys.sort()
    position = keys.astype(np.uint32) & (2**bits - 1)
    keys >>= bits
    repeats = np.flatnonzero(keys[1:] == keys[:-1])
    later, users = position[1:][repeats], request[position[repeats]]
    earlier = np.full(size, -1, np.int32)
    earlier[later] = np.where(users != request[later], users, -1)
    return earlier
