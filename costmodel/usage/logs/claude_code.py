"""Claude Code transcripts: one call spreads over many rows, and some calls exist only in progress rows."""

import math
import re
from datetime import UTC, datetime
from typing import Any

import msgspec

from costmodel.billing.caveats import Caveat
from costmodel.usage.logs.anthropic import Usage, passes
from costmodel.usage.logs.rows import Rows, Tags
from costmodel.usage.times import EARLIEST, LATEST, read_time

USER_ROW = re.compile(rb'\{"parentUuid":[^{]*+\{(?<="message":\{)"role":"user",')
"""The first object inside the row is a user message, so the row holds no call and need not be decoded."""
QUIET_ROWS = frozenset(("file-history-snapshot", "attachment", "queue-operation", "response_item"))
_EPOCH = datetime.fromtimestamp(0, UTC)
_PARTIAL, _COMPACTED = Caveat.PARTIAL_OUTPUT.value, Caveat.COMPACTED.value


class MissReason(msgspec.Struct, gc=False):
    type: str | None = None


class Diagnostics(msgspec.Struct, gc=False):
    cache_miss_reason: MissReason | None = None


class Message(msgspec.Struct, gc=False):
    model: str | None = None
    id: str | None = None
    stop_reason: str | None = None
    usage: Usage | None = None
    diagnostics: Diagnostics | None = None


class Progress(msgspec.Struct, gc=False, rename="camel"):
    message: "Row | str | None" = None
    agent_id: str | None = None


class Row(msgspec.Struct, gc=False, rename="camel"):
    is_sidechain: bool | None = None
    agent_id: str | None = None
    message: Message | None = None
    request_id: str | None = None
    type: str | None = None
    timestamp: datetime | None = None
    cwd: str | None = None
    session_id: str | None = None
    subtype: str | None = None
    data: Progress | None = None
    parent_tool_use_id: str | None = msgspec.field(default=None, name="parentToolUseID")
    sdk_session_id: str | None = msgspec.field(default=None, name="session_id")


class Transcript:
    """The calls of one file."""

    def __init__(self) -> None:
        self._calls: dict[str, list[Any]] = {}
        self._compacted = 0

    def take(self, row: Row, line: int, started: Any = None) -> bool:
        """Whether this is a transcript row. `started` is the time of the user row before it."""
        message = row.message
        if row.type == "assistant" and message is not None:
            usage = message.usage
            if usage is None:
                return True
            if usage.input_tokens is None:
                return False
            name = message.id or row.request_id or f"\n{line}"
            call = self._calls.get(name)
            if call is None:
                self._calls[name] = [row, message, started, self._compacted, line]
                self._compacted = 0
            elif (usage.output_tokens or 0) >= (call[1].usage.output_tokens or 0):
                message.diagnostics = message.diagnostics or call[1].diagnostics
                message.stop_reason = message.stop_reason or call[1].stop_reason
                call[1] = message
            return True
        if row.type == "progress" and row.data and isinstance(inner := row.data.message, Row):
            inner.session_id, inner.cwd, inner.is_sidechain = row.session_id, row.cwd, True
            inner.agent_id, inner.timestamp = (
                row.data.agent_id or row.parent_tool_use_id,
                inner.timestamp or row.timestamp,
            )
            return self.take(inner, line)
        if row.subtype == "compact_boundary":
            self._compacted = _COMPACTED
        # The Agent SDK's closing `result` row restates the totals of the rows before it.
        closing = row.type == "result" and bool(self._calls)
        return closing or row.type in QUIET_ROWS or (row.type == "user" and message is not None)

    def finish(self, rows: Rows) -> list[tuple[int, str]]:
        """Add the calls to the rows, and return the lines that had to be left out, with the reason."""
        refused: list[tuple[int, str]] = []
        facts, tags = None, 0
        for name, (row, message, started, caveats, line) in self._calls.items():
            if message.model == "<synthetic>":
                continue
            usage, stamp = message.usage, row.timestamp
            try:
                time = (stamp - _EPOCH).total_seconds() if stamp and stamp.tzinfo else read_time(stamp).seconds
                steps = passes(usage, message.model or "")
            except ValueError as error:
                refused.append((line, str(error)))
                continue
            time = time if EARLIEST <= time < LATEST else math.nan
            begun = _start(started, time) if started else math.nan
            caveats |= 0 if message.stop_reason else _PARTIAL
            key, requests = "" if name[0] == "\n" else name, 1
            reason = message.diagnostics and message.diagnostics.cache_miss_reason
            for model, counts in steps:
                place = row.session_id or row.sdk_session_id, row.agent_id, row.is_sidechain, row.cwd
                own = model, place, usage.service_tier, usage.speed, usage.inference_geo, reason
                if own != facts:  # neighbouring calls mostly share their tags
                    facts, tags = own, rows.tagged(_tags(*own))
                rows.add(key, tags, counts, time, requests, caveats, 0, begun)
                key, requests, caveats = key and key + "+", 0, 0
        return refused


def _start(stamp: bytes | datetime, time: float) -> float:
    try:
        started = (stamp if isinstance(stamp, datetime) else datetime.fromisoformat(stamp.decode())).timestamp()
    except ValueError:
        return math.nan
    # No reply takes half an hour to begin, so such a row did not send this request.
    return started if 0 <= time - started < 1800 else math.nan


def _tags(model: str, place: tuple[Any, ...], tier: Any, speed: Any, geo: Any, reason: MissReason | None) -> Tags:
    session, agent, sidechain, cwd = place
    subagent = agent or ("sidechain" if sidechain else None)
    return (
        ("model", model),
        ("thread", f"{session}/{subagent}" if subagent else session),
        ("agent", "subagent" if subagent else "main"),
        ("project", project_name(cwd)),
        ("service_tier", tier),
        ("speed", speed),
        ("inference_geo", geo),
        ("miss_reason", reason.type if reason else None),
    )


def project_name(folder: Any) -> str | None:
    return re.split(r"[\\/]", folder.rstrip("\\/"))[-1] if isinstance(folder, str) else None
