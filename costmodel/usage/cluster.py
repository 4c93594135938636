"""Bill a Dask DataFrame: one ledger for each partition, added up. Dask does the scheduling and the retries."""

from collections.abc import Callable
from typing import Any

from costmodel.billing.ledger import Ledger
from costmodel.errors import InputError
from costmodel.usage.inputs import no_usage
from costmodel.usage.request import Findings, Reading
from costmodel.usage.sources import tables_in


def on_partitions(frame: Any, task: Callable[..., Any], *arguments: Any) -> list[Any]:
    from dask.base import compute
    from dask.delayed import delayed

    shared = delayed(arguments, traverse=False)
    return list(compute(*(delayed(task)(part, shared) for part in frame.to_delayed())))


def merged_partitions(frame: Any, ledger: Ledger, findings: Findings, reading: Reading) -> None:
    for part, found in on_partitions(frame, _partition_ledger, ledger, reading):
        ledger.merge(part)
        findings.absorb(found)
    if not ledger.lines:
        raise no_usage("The Dask DataFrame", findings)


def _partition_ledger(part: Any, shared: tuple[Ledger, Reading]) -> tuple[Ledger, Findings]:
    blank, reading = shared
    ledger, findings = Ledger(blank.tariff, blank.by, blank.tz), Findings()
    for table in partition_tables(part, findings, ledger.by, False, reading):
        ledger.add(table)
    return ledger, findings


def partition_tables(part: Any, findings: Findings, tags: tuple[str, ...], detail: bool, reading: Reading) -> list[Any]:
    """One partition may well hold no usable row."""
    try:
        return list(tables_in(part, findings, tags, detail, **reading)) if len(part) else []
    except InputError:
        if not findings.problems:
            raise
        return []
