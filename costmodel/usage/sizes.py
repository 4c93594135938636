"""The size of one call, for callers that take requests one at a time."""

from costmodel.billing.table import Labels
from costmodel.catalog.buckets import OUTPUT
from costmodel.usage.counts.calls import Batches
from costmodel.usage.counts.cells import Cells
from costmodel.usage.counts.tabulate import buckets_of
from costmodel.usage.logs.records import Record
from costmodel.usage.readers.passes import passes
from costmodel.usage.request import Findings, Place


def sizes_of(usage: Record) -> tuple[int, int]:
    """The prompt and output tokens of a usage object. Raise ValueError if its counts cannot be true."""
    batches, findings = Batches(), Findings()
    batches.add(next(passes(None, usage, {}, {})), Place("usage"), 1)
    ((call, places),) = batches.drain()
    table = buckets_of(call, Labels.constant("", 1), cells := Cells(places, {}, findings))
    if cells.bad[0] and findings.problems:
        raise ValueError(findings.problems[0].partition(": ")[2].rstrip("."))
    return int(table.input_tokens()[0]), int(table.number(OUTPUT)[0])
