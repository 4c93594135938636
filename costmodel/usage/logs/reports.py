"""The usage reports of Anthropic's Admin API and OpenAI's organization API: sums in time buckets."""

import math
from collections.abc import Iterator

from costmodel.billing.caveats import Caveat
from costmodel.usage.logs.layouts import counts_of, layout_of, whole_count
from costmodel.usage.logs.responses import Record, first
from costmodel.usage.logs.rows import Rows
from costmodel.usage.times import read_time

IS_INVOICE = "it is a cost export, with money but no tokens. Give it as the invoice, to `reconcile` or the Finance page"


def is_bucket(record: Record) -> bool:
    return isinstance(record.get("results"), list) and ("starting_at" in record or "start_time" in record)


def results_of(bucket: Record) -> Iterator[tuple[float, float, Record]]:
    """Each result with the start and length of its period."""
    start = read_time(first([bucket], ("starting_at", "start_time"))).seconds
    end = read_time(first([bucket], ("ending_at", "end_time"))).seconds
    yield from ((start, end - start if end > start else 0, r) for r in bucket["results"] if isinstance(r, dict))


def add_bucket(bucket: Record, rows: Rows, is_last: bool) -> None:
    for start, span, result in results_of(bucket):
        layout = layout_of(result)
        if layout is None:
            raise ValueError(IS_INVOICE if "amount" in result else "a result in it has no token counts")
        counts, caveats = counts_of(result, layout)
        requests = result.get("num_model_requests")
        caveats |= (Caveat.SUMMED | Caveat.NO_REQUEST_COUNT).value if requests is None else 0
        caveats |= Caveat.PROVISIONAL.value if is_last else 0
        tags = tuple(sorted((k, str(v)) for k, v in result.items() if isinstance(v, str | bool) and k != "object"))
        slot = f"{start} {span} {tags}"
        count = 1 if requests is None else whole_count(requests, "num_model_requests")
        rows.add(f"{slot} {counts}", rows.tagged(tags), counts, start, count, caveats, span, math.nan, slot=slot)
