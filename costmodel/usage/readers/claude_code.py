"""Claude Code transcripts: one call spreads over many rows, and some calls exist only in progress rows.

These logs are large, so rows are decoded into types that skip their text.
"""

import functools
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime

import msgspec

from costmodel.billing.caveats import Caveat
from costmodel.usage.counts.calls import Call, IdKind
from costmodel.usage.logs.records import Record, Stack, dig, object_at, objects_in
from costmodel.usage.logs.stacks import stacked
from costmodel.usage.readers.base import Log, Reader
from costmodel.usage.readers.passes import passes

USER_ROW = re.compile(rb'\{"parentUuid":[^{]*+\{(?<="message":\{)"role":"user",')
"""The first object inside the row is a user message, so the row holds no call and need not be decoded."""
_QUIET_ROWS = frozenset(("file-history-snapshot", "attachment", "queue-operation", "response_item"))
_RESTATING = ("compact_boundary", "microcompact_boundary", "task_progress", "task_notification", "thinking_tokens")
_PARTIAL, _COMPACTED = Caveat.PARTIAL_OUTPUT.value, Caveat.COMPACTED.value
_NO_USAGE = msgspec.Raw(b"null")
_SELECTORS = ("service_tier", "speed", "inference_geo")


class Message(msgspec.Struct, gc=False):
    model: str | None = None
    id: str | None = None
    stop_reason: str | None = None
    usage: msgspec.Raw = _NO_USAGE
    diagnostics: dict[str, object] | None = None


class Progress(msgspec.Struct, gc=False, rename="camel"):
    message: "Row | str | None" = None
    agent_id: str | None = None


class Row(msgspec.Struct, gc=False, rename="camel"):
    is_sidechain: bool | None = None
    agent_id: str | None = None
    message: Message | None = None
    request_id: str | None = None
    type: str | None = None
    timestamp: str | float | None = None
    cwd: str | None = None
    session_id: str | None = None
    subtype: str | None = None
    data: Progress | None = None
    parent_tool_use_id: str | None = msgspec.field(default=None, name="parentToolUseID")
    sdk_session_id: str | None = msgspec.field(default=None, name="session_id")


class _Output(msgspec.Struct, gc=False):
    output_tokens: int | None = 0


decode_row = msgspec.json.Decoder(Row, strict=False).decode
_decode_output = msgspec.json.Decoder(_Output, strict=False).decode


@dataclass(slots=True)
class _Seen:
    """What the rows of one call have said so far."""

    row: Row
    message: Message
    usage: bytes
    started: object
    caveats: int
    line: int
    whole: Record | None
    """The whole message, kept only where it tells of a refusal."""


class Transcript(Reader):
    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self._calls: dict[str | int, _Seen] = {}
        self._compacted = 0
        self._results: dict[object, tuple[Record, int]] = {}
        self.started: object = None
        """The time of the latest user row, which sent the next request."""

    def recognises(self, record: Record) -> bool:
        kind = record.get("type")
        if kind == "assistant":
            return "input_tokens" in object_at(record, "message", "usage")
        is_own = "parentUuid" in record or "sessionId" in record or "session_id" in record
        if kind in ("user", "progress", "file-history-snapshot", "attachment", "queue-operation"):
            return is_own or "message" in record or kind == "file-history-snapshot"
        return is_own and (record.get("subtype") in _RESTATING or (kind == "result" and "usage" in record))

    def read(self, record: Record) -> Iterator[Call]:
        if record["type"] == "result":
            self._results[record.get("session_id")] = record, self.log.line
        elif record["type"] != "user" or isinstance(record.get("message"), dict):
            line = msgspec.json.encode(record)
            if not self.take(decode_row(line), line, self.log.line) and record["type"] == "assistant":
                raise ValueError("its usage cannot be read")
        return iter(())

    def take(self, row: Row, text: bytes | memoryview, line: int) -> bool:
        """The quick way in. It returns whether the row is dealt with; if not, any reader may have it."""
        message = row.message
        if row.type == "assistant" and message is not None:
            usage = bytes(message.usage)
            if usage.find(b'"input_tokens"') < 0:
                return False
            name = message.id or row.request_id or line
            seen, whole = self._calls.get(name), None
            if message.stop_reason == "refusal" or usage.find(b"fallback_message") >= 0:
                whole = _innermost(msgspec.json.decode(text))
            message.usage = _NO_USAGE  # it points into a buffer that is reused
            if seen is None:
                self._calls[name] = _Seen(row, message, usage, self.started, self._compacted, line, whole)
                self._compacted = 0
            elif _is_fuller(message, usage, seen):
                message.diagnostics = message.diagnostics or seen.message.diagnostics
                message.stop_reason = message.stop_reason or seen.message.stop_reason
                seen.message, seen.usage = message, usage
                seen.whole = _joined(seen.whole, whole) if whole else seen.whole
            return True
        if row.type == "progress" and row.data and isinstance(inner := row.data.message, Row):
            inner.session_id, inner.cwd, inner.is_sidechain = row.session_id, row.cwd, True
            inner.agent_id = row.data.agent_id or row.parent_tool_use_id
            inner.timestamp = inner.timestamp or row.timestamp
            started, self.started = self.started, None  # the subagent's requests have starts of their own
            taken, self.started = self.take(inner, text, line), started
            return taken
        if row.subtype == "compact_boundary":
            self._compacted = _COMPACTED
        if row.type == "user" and message is not None:
            self.started = row.timestamp
            return True
        return row.type in _QUIET_ROWS or row.subtype in _RESTATING

    def finish(self) -> Iterator[Call]:
        calls = [seen for seen in self._calls.values() if seen.message.model != "<synthetic>"]
        for session, (result, line) in self._results.items():
            if _stated_output(result) > sum(_output(c.usage) for c in calls if c.row.sdk_session_id == session):
                self.log.problem("this run's result states more tokens than its rows show", line)
        plain = [seen for seen in calls if seen.whole is None]
        singles = [seen for seen in calls if seen.whole is not None]
        for positions, usage in stacked([seen.usage for seen in plain], bool, 1):
            own = [plain[position] for position in positions]
            yield from self._passes(own, usage, {}) if usage else ()
            singles += [] if usage else own
        for seen in singles:
            yield from self._passes([seen], msgspec.json.decode(seen.usage), seen.whole or {})

    def _passes(self, calls: Sequence[_Seen], usage: Record, message: Record) -> Iterator[Call]:
        rows = [seen.row for seen in calls]
        places = [_place(r.session_id or r.sdk_session_id, r.agent_id, r.is_sidechain, r.cwd) for r in rows]
        tags = dict(zip(("thread", "agent", "project"), map(Stack, zip(*places, strict=True)), strict=True))
        reasons = Stack(
            (c.message.diagnostics and dig(c.message.diagnostics, "cache_miss_reason", "type")) or "" for c in calls
        )
        named = {**tags, "miss_reason": reasons, **{name: usage.get(name) for name in _SELECTORS}}
        times, names = Stack(r.timestamp for r in rows), Stack(c.message.id or c.row.request_id for c in calls)
        details = {"line": Stack(seen.line for seen in calls)}
        if self.log.wanted.detail:
            details["started"] = Stack(_start(seen.started, seen.row.timestamp) for seen in calls)
        caveats = Stack(seen.caveats | (0 if seen.message.stop_reason else _PARTIAL) for seen in calls)
        for call in passes(Stack(seen.message.model for seen in calls), usage, {**message, "type": "message"}, named):
            call.time, call.id, call.id_kind = times, names, IdKind.UNIQUE
            call.details = {**details, **(call.details or {"caveats": caveats})}
            yield call


def _is_fuller(message: Message, usage: bytes, seen: _Seen) -> bool:
    is_first_final = bool(message.stop_reason and not seen.message.stop_reason)
    return is_first_final or usage == seen.usage or _output(usage) >= _output(seen.usage)


def _output(usage: bytes) -> int:
    try:
        return _decode_output(usage).output_tokens or 0
    except msgspec.ValidationError:
        return 0  # the count is named when it is billed


def _stated_output(result: Record) -> int:
    """The closing row of `claude -p` has the true counts, where the rows before it may have placeholders."""
    counts = [dig(usage, "outputTokens") for usage in object_at(result, "modelUsage").values()]
    return sum(count for count in counts or [dig(result, "usage", "output_tokens")] if isinstance(count, int))


def _innermost(row: Record) -> Record:
    return object_at(row, "data", "message", "message") or object_at(row, "message")


def _joined(earlier: Record | None, later: Record) -> Record:
    """Each row has one block of the content."""
    return {**later, "content": [*objects_in(dig(earlier, "content")), *objects_in(later.get("content"))]}


def _start(stamp: object, time: object) -> float:
    try:
        started, ended = (datetime.fromisoformat(s.decode() if isinstance(s, bytes) else str(s)) for s in (stamp, time))
        # No reply takes half an hour to begin, so such a row did not send this request.
        return started.timestamp() if started.tzinfo and 0 <= (ended - started).total_seconds() < 1800 else math.nan
    except (ValueError, TypeError):
        return math.nan


@functools.lru_cache(maxsize=64)
def _place(session: str | None, agent: str | None, sidechain: bool | None, folder: str | None) -> tuple[object, ...]:
    subagent = agent or ("sidechain" if sidechain else None)
    return f"{session}/{subagent}" if subagent else session, "subagent" if subagent else "main", project_name(folder)


def project_name(folder: object) -> str | None:
    return re.split(r"[\\/]", folder.rstrip("\\/"))[-1] if isinstance(folder, str) else None
