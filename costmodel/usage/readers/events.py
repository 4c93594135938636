"""Streamed responses, which spread one call over several events."""

from collections.abc import Iterator

from costmodel.billing.caveats import Caveat
from costmodel.usage.counts.calls import Call
from costmodel.usage.logs.records import Record, first, object_at
from costmodel.usage.readers.base import Log, Reader
from costmodel.usage.readers.responses import NO_USAGE, Chain, calls_of, enveloped, find_usage


def _event_in(record: Record) -> Record | None:
    for part in enveloped(record):
        kind = part.get("type")
        if kind in ("message_start", "message_delta") or part.get("object") == "chat.completion.chunk":
            return part
        if isinstance(kind, str) and kind.startswith("response.") and "response" in part:
            return object_at(part, "response")
        if "candidates" in part and ("responseId" in part) != bool(find_usage(part)):
            return part
    return None


class StreamEvents(Reader):
    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self._messages: dict[object, tuple[Chain, int, bool]] = {}
        """Anthropic's open streams: the response so far, its line, and whether its counts are final."""
        self._created: dict[str, object] = {}
        self._waiting: dict[str, int] = {}
        """The first line of each other stream that has shown no usage yet."""

    def recognises(self, record: Record) -> bool:
        return _event_in(record) is not None

    def read(self, record: Record) -> Iterator[Call]:
        event, chain = _event_in(record) or {}, find_usage(record)
        stream = first([record], ("request_id", "requestId"))
        if event.get("type") == "message_start" and chain:
            yield from self._closed(stream)
            self._messages[stream] = chain, self.log.line, False
        elif event.get("type") == "message_delta" and chain:
            if stream not in self._messages:
                raise ValueError("it continues a stream whose message_start is missing")
            # Counts in a delta are totals so far, and only the opening event splits writes by lifetime.
            (usage, message, *around), line, _ = self._messages[stream]
            usage = {**usage, **{name: value for name, value in chain[0].items() if value is not None}}
            self._messages[stream] = [usage, {**message, **object_at(event, "delta")}, *around], line, True
        elif "candidates" in event:  # Gemini's chunks each have the counts so far, or none
            candidate = object_at(event, "candidates", 0)
            if "content" in candidate and not first([candidate], ("finishReason", "finish_reason")):
                self._waiting |= {"": self._waiting.get("", self.log.line)} if chain else {}
            elif chain:
                self._waiting.pop("", None)
                yield from calls_of(chain, self.log.wanted, {})
            else:
                raise ValueError(NO_USAGE)
        elif name := str(event.get("id") or ""):
            is_new = name not in self._created
            created = self._created.setdefault(name, event.get("created"))
            if is_new:
                self._waiting[name] = self.log.line
            if chain or event.get("status") == "failed":
                self._waiting.pop(name, None)
            for call in calls_of(chain, self.log.wanted, {}) if chain else ():
                call.time = created or call.time  # some providers stamp each chunk anew
                yield call
        elif chain:
            yield from calls_of(chain, self.log.wanted, {})

    def finish(self) -> Iterator[Call]:
        for stream in list(self._messages):
            yield from self._closed(stream)
        for line in self._waiting.values():
            self.log.problem("the stream that starts here never gives its final usage, so its cost is unknown", line)

    def _closed(self, stream: object) -> Iterator[Call]:
        if stream in self._messages:
            chain, line, is_final = self._messages.pop(stream)
            if not is_final:
                self.log.problem("the stream that starts here is cut short, so its output is unknown", line)
            for call in calls_of(chain, self.log.wanted, {}):
                call.details = {**call.details, "line": line, "caveats": 0 if is_final else Caveat.PARTIAL_OUTPUT.value}
                yield call
