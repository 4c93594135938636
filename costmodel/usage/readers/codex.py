"""Codex rollouts: running totals, repeated events, and forks that open with their parent's history."""

import math
from collections.abc import Iterator

from costmodel.billing.caveats import Caveat
from costmodel.usage.counts.calls import Call, IdKind
from costmodel.usage.counts.layouts import CODEX
from costmodel.usage.counts.times import read_time
from costmodel.usage.logs.records import Record, dig, object_at
from costmodel.usage.readers.base import Log, Reader
from costmodel.usage.readers.claude_code import project_name

_ROW_TYPES = ("session_meta", "turn_context", "event_msg", "compacted", "response_item", "token_usage_record")
_BURST = 0.25
"""History is copied in one go, with far less than this many seconds between rows. No real call is as quick."""
_FORK_DELAY = 0.9
_COPIED = "Forked Codex sessions open with {rows} of their parents' history, which are not counted again."
_LAYOUTS = (CODEX,)


class Rollout(Reader):
    def __init__(self, log: Log) -> None:
        super().__init__(log)
        self._model: object = None
        self._tags: dict[str, object] = {}
        self._parent, self._is_fork, self._resets = "", False, 0
        self._seen: list[object] = []
        self._copied_until = -math.inf
        self._total: dict[str, int] = {}
        self._recorded: list[tuple[object, object]] = []
        """The sizes of the usage records that a running total has yet to repeat."""
        self._caveats = 0

    def recognises(self, record: Record) -> bool:
        return record.get("type") in _ROW_TYPES and isinstance(record.get("payload"), dict)

    def read(self, record: Record) -> Iterator[Call]:
        kind, payload = record["type"], object_at(record, "payload")
        time = read_time(record.get("timestamp")).seconds
        is_copy = time < self._copied_until + _BURST
        if is_copy:
            self._copied_until = max(self._copied_until, time)
        if kind == "session_meta" and not is_copy and payload.get("id") not in self._seen:
            self._start(payload, time)
        elif kind == "turn_context" or payload.get("type") == "thread_settings_applied":
            settings = object_at(payload, "thread_settings") or payload
            self._model = settings.get("model") or self._model
            if "service_tier" in settings or kind != "turn_context":
                self._tags["service_tier"] = settings.get("service_tier")
        elif kind == "compacted":
            self._caveats = Caveat.COMPACTED.value
        elif kind == "token_usage_record":
            self._recorded.append(_size(usage := object_at(payload, "usage")))
            yield from self._call(usage, time, is_copy, str(payload.get("response_id") or f"{time}{usage}"), "")
        elif payload.get("type") == "token_count" and (usage := self._step(object_at(payload, "info"))):
            repeats, self._recorded = _size(usage) in self._recorded, []
            session, state = (
                self._tags.get("thread"),
                f"{sorted(self._total.items()) or time}{_size(usage)}{self._resets}",
            )
            if not repeats:
                yield from self._call(
                    usage, time, is_copy, f"{session or time}{state}", f"{self._parent or session}{state}"
                )

    def _start(self, payload: Record, time: float) -> None:
        subagent = dig(payload, "source", "subagent")
        self._parent = str(payload.get("forked_from_id") or dig(subagent, "thread_spawn", "parent_thread_id") or "")
        self._total, self._is_fork = {}, bool(payload.get("forked_from_id"))
        self._seen += [payload.get("id"), *filter(None, [self._parent])]
        self._tags |= {"thread": payload.get("id"), "agent": "subagent" if subagent else "main"}
        self._tags["project"] = project_name(payload.get("cwd"))
        self._copied_until = time + _FORK_DELAY * self._is_fork if self._parent else -math.inf

    def _step(self, info: Record) -> Record:
        """The usage of the call that moved the running total, if one did."""
        before = self._total
        total = {name: n for name, n in object_at(info, "total_token_usage").items() if isinstance(n, int)}
        if total and _size(total) == _size(before):
            return {}
        self._total = total or before
        grew = total.get("input_tokens", 0) >= before.get("input_tokens", 0)
        self._resets += not grew
        usage = object_at(info, "last_token_usage") or {
            name: n - before.get(name, 0) * grew for name, n in total.items()
        }
        return usage if any(_size(usage)) else {}

    def _call(self, usage: Record, time: float, is_copy: bool, name: str, slot: str) -> Iterator[Call]:
        if is_copy:
            self.log.findings.notes[_COPIED] += 1
            return
        details = {"slot": slot, "caveats": self._caveats | Caveat.PROVISIONAL.value * bool(self._is_fork and slot)}
        yield Call(self._model, usage, time, name, IdKind.UNIQUE, dict(self._tags), _LAYOUTS, details=details)
        self._caveats = 0


def _size(usage: Record) -> tuple[object, object]:
    return usage.get("input_tokens"), usage.get("output_tokens")
