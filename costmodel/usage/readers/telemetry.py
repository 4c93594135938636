"""OpenTelemetry GenAI spans: flat attributes, an SDK's export, or OTLP JSON."""

from collections.abc import Iterator

from costmodel.catalog.buckets import OUTPUT, READ
from costmodel.usage.counts.calls import Call
from costmodel.usage.counts.layouts import HARMLESS, OTHER_MODALITY, REASONING, Layout
from costmodel.usage.counts.names import ALL_WRITES, INPUT, names_tokens
from costmodel.usage.logs.records import Record, dig, first, object_at, objects_in
from costmodel.usage.readers.base import Log, Reader

_PREFIX = "gen_ai.usage."
_PARENTS = ("invoke_agent", "create_agent", "invoke_workflow")
"""These spans restate the sum of the calls inside them."""
_LAYOUT = Layout(
    {
        INPUT: "(input|prompt)_tokens",
        OUTPUT: "(output|completion)_tokens",
        READ: "(details_)?cache_read(_input)?_tokens input_tokens_cached cached_tokens "
        "ai_usage_(cachedinputtokens|inputtokendetails_cachereadtokens)",
        ALL_WRITES: "(details_)?cache_(creation|write)(_input)?_tokens input_tokens_cache_write "
        "ai_usage_inputtokendetails_cachewritetokens",
        REASONING: "(details_)?reasoning(_output)?_tokens output_tokens_reasoning",
        OTHER_MODALITY: "details_.*audio_tokens",
        HARMLESS: "details_((in|out)put|thoughts|text_.*|.*_prediction)_tokens",
    },
    includes_cache=True,
)
_TAGS = {
    "thread": ("gen_ai.conversation.id", "session.id"),
    "service": ("service.name",),
    "service_tier": ("openai.response.service_tier", "gen_ai.openai.response.service_tier"),
}


class Spans(Reader):
    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self._calls: list[tuple[str, Call]] = []
        self._parents: dict[str, str] = {}

    def recognises(self, record: Record) -> bool:
        if "resourceSpans" in record or ("attributes" in record and _parent(record)):
            return True
        return any(name.startswith(_PREFIX) for name in (*record, *_attributes(record.get("attributes"))))

    def read(self, record: Record) -> Iterator[Record]:
        for span in _spans_in(record):
            name = str(first([span, object_at(span, "context")], ("spanId", "span_id")) or "")
            self._parents[name] = _parent(span)
            if any(key.startswith(_PREFIX) for key in span):
                self._calls += [(name, self._call(span, name))] * (span.get("gen_ai.operation.name") not in _PARENTS)
            else:
                yield {key: value for key, value in span.items() if names_tokens(key)}

    def finish(self) -> Iterator[Call]:
        """A span with calls below it repeats their counts."""
        above: set[str] = set()
        for name, _ in self._calls:
            while name and (name := self._parents.get(name, "")) and name not in above:
                above.add(name)
        return (call for name, call in self._calls if name not in above)

    def _call(self, span: Record, name: str) -> Call:
        own = (_PREFIX, "ai.usage.cachedInputTokens", "ai.usage.inputTokenDetails.cache")
        usage = {key.removeprefix(_PREFIX): value for key, value in span.items() if key.startswith(own)}
        named = {tag: (tag,) for tag in self.log.wanted.tags if tag != "model"} | _TAGS
        return Call(
            first([span], ("gen_ai.response.model", "gen_ai.request.model")),
            usage,
            first([span], ("startTimeUnixNano", "start_time", "startTime", "timestamp", "time")),
            first([span], ["gen_ai.response.id"]) or name,
            tags={tag: first([span], names) for tag, names in named.items()},
            layouts=(_LAYOUT,),
            echoes={key: value for key, value in span.items() if names_tokens(key) and not key.startswith(own)},
            details={"line": self.log.line},
        )


def _parent(span: Record) -> str:
    return str(first([span], ("parentSpanId", "parent_span_id", "parent_id", "parentId")) or "")


def _spans_in(record: Record) -> Iterator[Record]:
    """Each span, with its attributes lifted to the top."""
    if "resourceSpans" not in record:
        yield {**record, **_attributes(record.get("attributes"))}
    for resource in objects_in(record.get("resourceSpans")):
        shared = _attributes(dig(resource, "resource", "attributes"))
        for span in (
            span for scope in objects_in(resource.get("scopeSpans")) for span in objects_in(scope.get("spans"))
        ):
            yield {**shared, **span, **_attributes(span.get("attributes"))}


def _attributes(given: object) -> Record:
    if isinstance(given, dict):
        return given
    return {str(item.get("key")): next(iter(object_at(item, "value").values()), None) for item in objects_in(given)}
