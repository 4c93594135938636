"""Block-hash traces (Mooncake and WEKA). One pass finds the shortest TTL at which each block is read."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Annotated, Any

import msgspec
import numpy as np

from costmodel.billing.table import Array, Labels
from costmodel.errors import InputError
from costmodel.lifetimes.expiry import reach

_MOONCAKE_BLOCK = 512
_BATCH = 20_000
Count = Annotated[int, msgspec.Meta(ge=0, le=10**9)]
Seconds = Annotated[float, msgspec.Meta(ge=0, le=1e13)]


class _Mooncake(msgspec.Struct, gc=False):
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
    return isinstance(record, dict) and ("hash_ids" in record or ("block_size" in record and "requests" in record))


def read_trace(records: Iterable[tuple[str, Any]]) -> Trace:
    columns, models, ids = [], [], []  # type: ignore[var-annotated]
    rows = _rows(records)
    while batch := list(itertools.islice(rows, _BATCH)):
        numbers, names, hashes = zip(*batch, strict=True)
        columns.append(np.array(numbers, float))
        models += names
        try:
            ids.append(np.fromiter(itertools.chain.from_iterable(hashes), np.int64))
        except OverflowError:
            ids.append(np.array([(block + 2**63) % 2**64 - 2**63 for row in hashes for block in row], np.int64))
    if not columns:
        raise InputError("The trace has no requests.")
    time, prompt, output, size, blocks, scope = np.concatenate(columns).T
    return Trace(
        time, prompt, output, size, blocks.astype(int), scope.astype(int), Labels.of(models), np.concatenate(ids)
    )


def _rows(records: Iterable[tuple[str, Any]]) -> Iterator[tuple[tuple[float, ...], str, list[int]]]:
    for number, (where, record) in enumerate(records, 1):
        try:
            if isinstance(record, dict) and "requests" in record:
                trace = msgspec.convert(record, _Weka)
                for time, r in _flattened(trace.requests, 0):
                    yield (time, r.tokens, r.out, trace.block_size, len(r.hash_ids), number), r.model, r.hash_ids
            else:
                m = msgspec.convert(record, _Mooncake)
                yield (
                    (m.timestamp / 1000, m.input_length, m.output_length, _MOONCAKE_BLOCK, len(m.hash_ids), 0),
                    "",
                    m.hash_ids,
                )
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
    count, columns = len(trace.time), len(ttls) + 1
    request = np.repeat(np.arange(count), trace.blocks)
    earlier = _earlier_use(trace, request)
    gaps = trace.time[request] - trace.time[earlier]
    # The first TTL that each block outlives. A block is read only if all before it are.
    needs = np.where(earlier < 0, len(ttls), np.searchsorted(reach(ttls) + 1e-6, gaps))
    slots = np.maximum.accumulate(request * columns + needs)
    leading = np.bincount(slots, minlength=count * columns).reshape(count, columns)[:, :-1].cumsum(axis=1)
    return np.minimum(leading * trace.block_size[:, None], trace.prompt[:, None])


def _earlier_use(trace: Trace, request: Array) -> Array:
    """For each block, the last request before its own that used it, or -1."""
    ids, size = trace.ids, len(trace.ids)
    if not size:
        return request
    caches = trace.scope * len(trace.models.values) + trace.models.codes
    if ids.min() < 0 or (int(ids.max()) + 1) * (int(caches.max()) + 1) * size >= 2**63:
        ids = np.unique(ids, return_inverse=True)[1]
    if caches.any():
        ids = np.unique(ids * (caches.max() + 1) + caches[request], return_inverse=True)[1]
    # Sorting id and position as one number is several times faster than a stable argsort.
    ordered, position = np.divmod(np.sort(ids * size + np.arange(size)), size)
    users = request[position]
    repeats = (ordered[1:] == ordered[:-1]) & (users[1:] != users[:-1])
    earlier = np.full(size, -1)
    earlier[position[1:]] = np.where(repeats, users[:-1], -1)
    return earlier
