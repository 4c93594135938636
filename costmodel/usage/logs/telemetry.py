"""OpenTelemetry GenAI spans: flat attributes, an SDK's export, or OTLP JSON."""

from collections.abc import Iterator
from typing import Any

from costmodel.usage.logs.layouts import OPEN_TELEMETRY, counts_of, dig
from costmodel.usage.logs.responses import Record, first
from costmodel.usage.logs.rows import Rows
from costmodel.usage.times import read_time

_PREFIX = "gen_ai.usage."
_PARENTS = ("invoke_agent", "create_agent", "invoke_workflow")
"""These spans restate the sum of the calls inside them."""


def spans_in(record: Record) -> Iterator[Record]:
    """Each span, with its attributes lifted to the top."""
    if "resourceSpans" in record:
        for resource in _dicts(record["resourceSpans"]):
            shared = _attributes(dig(resource, ["resource", "attributes"]))
            for scope in _dicts(resource.get("scopeSpans")):
                yield from (shared | span | _attributes(span.get("attributes")) for span in _dicts(scope.get("spans")))
    else:
        yield record | _attributes(record.get("attributes"))


def add_span(span: Record, rows: Rows, tags: tuple[str, ...]) -> bool:
    usage = {name.removeprefix(_PREFIX): value for name, value in span.items() if name.startswith(_PREFIX)}
    if not usage or span.get("gen_ai.operation.name") in _PARENTS:
        return bool(usage)
    counts, caveats = counts_of(usage, OPEN_TELEMETRY)
    named = {
        "model": ("gen_ai.response.model", "gen_ai.request.model"),
        "thread": ("gen_ai.conversation.id", "session.id"),
        "service": ("service.name",),
        "service_tier": ("openai.response.service_tier", "gen_ai.openai.response.service_tier"),
    }
    labels = {name: first([span], names) for name, names in ({tag: (tag,) for tag in tags} | named).items()}
    time = read_time(first([span], ("startTimeUnixNano", "start_time", "startTime", "timestamp", "time"))).seconds
    name = first([span], ("gen_ai.response.id", "spanId", "span_id")) or dig(span, ["context", "span_id"])
    key = f"{name} {sum(counts[:-2])}" if name else ""
    rows.add(key, rows.tagged(tuple((k, str(v)) for k, v in labels.items() if v)), counts, time, caveats=caveats)
    return True


def _attributes(given: Any) -> Record:
    if isinstance(given, dict):
        return given
    typed = (item for item in _dicts(given) if isinstance(item.get("value"), dict))
    return {str(item.get("key")): next(iter(item["value"].values()), None) for item in typed}


def _dicts(items: Any) -> list[Record]:
    return [item for item in items if isinstance(item, dict)] if isinstance(items, list) else []
