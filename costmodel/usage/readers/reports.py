"""The usage reports of Anthropic's Admin API and OpenAI's organization API: pages of sums in time buckets."""

from collections.abc import Iterator

from costmodel.billing.caveats import Caveat
from costmodel.usage.counts.calls import Call
from costmodel.usage.logs.records import Record, first, objects_in
from costmodel.usage.readers.base import Reader

IS_INVOICE = "it is a cost export, with money but no tokens. Give it as the invoice, to `reconcile` or the Finance page"
STARTS, _ENDS, _REQUESTS = ("starting_at", "start_time"), ("ending_at", "end_time"), ("num_model_requests", "requests")


def is_bucket(record: Record) -> bool:
    return isinstance(record.get("results"), list) and any(name in record for name in STARTS)


class UsageReport(Reader):
    def recognises(self, record: Record) -> bool:
        return is_bucket(record)

    def read(self, record: Record) -> Iterator[Call]:
        for result in objects_in(record["results"]):
            if "amount" in result:
                self.log.findings.notes[f"{self.log.place.name} is left out: {IS_INVOICE}."] = 1
                continue
            tags = {name: value for name, value in result.items() if isinstance(value, str | bool) and name != "object"}
            usage = {name: value for name, value in result.items() if name not in (*tags, *_REQUESTS)}
            requests = next((result[name] for name in _REQUESTS if result.get(name) is not None), None)
            details = {"end": first([record], _ENDS), "caveats": Caveat.EXPORTED.value}
            details |= {} if requests is None else {"requests": requests}
            yield Call(tags.pop("model", None), usage, first([record], STARTS), tags=tags, details=details)


class Pages(Reader):
    """A page of any API's results."""

    def recognises(self, record: Record) -> bool:
        return bool(objects_in(record.get("data")))

    def read(self, record: Record) -> list[Record]:
        items, log = objects_in(record["data"]), self.log
        if is_bucket(items[0]):
            log.place = log.place._replace(part=log.place.part + 1)
            log.findings.more_pages[log.place.origin] = bool(record.get("has_more"))
        return items
