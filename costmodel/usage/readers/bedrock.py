"""Bedrock's model invocation logs."""

from collections.abc import Iterator

from costmodel.usage.counts.calls import Call
from costmodel.usage.logs.records import Record, dig, object_at
from costmodel.usage.readers.base import Reader


class InvocationLog(Reader):
    def recognises(self, record: Record) -> bool:
        return record.get("schemaType") == "ModelInvocationLog"

    def read(self, record: Record) -> Iterator[Call]:
        sides = {**object_at(record, "input"), **object_at(record, "output")}
        counts = {name: count for name, count in sides.items() if name.endswith("TokenCount")}
        body = sides.get("outputBodyJson")
        # Only the provider's own usage splits writes by lifetime. A stream has that in its first event.
        opening = object_at(body, 0, "message", "usage")
        usage = object_at(body, "usage") or (opening and {**opening, "output_tokens": counts.get("outputTokenCount")})
        if usage or counts or not record.get("errorCode"):
            tags = {"service_tier": dig(body, "serviceTier", "type")}
            yield Call(
                record.get("modelId"), usage or counts, record.get("timestamp"), record.get("requestId"), tags=tags
            )
