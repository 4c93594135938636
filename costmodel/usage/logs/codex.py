"""Codex rollouts: running totals, repeated events, and forks that open with their parent's history."""

import math
from typing import Any

from costmodel.billing.caveats import Caveat
from costmodel.usage.logs.claude_code import project_name
from costmodel.usage.logs.layouts import counts_of, dig, layout_of, whole_count
from costmodel.usage.logs.rows import Rows
from costmodel.usage.request import Findings
from costmodel.usage.times import read_time

ROW_TYPES = ("session_meta", "turn_context", "event_msg", "compacted", "response_item")
_BURST = 0.25
"""History is copied in one go, with far less than this many seconds between rows. No real call is as quick."""
_FORK_DELAY = 0.9
_COPIED = "Forked Codex sessions open with {rows} of their parents' history, which are not counted again."


class Rollout:
    """The calls of one file."""

    def __init__(self, rows: Rows, findings: Findings) -> None:
        self._rows, self._findings = rows, findings
        self._tags: dict[str, Any] = {}
        self._parent, self._is_fork, self._resets = "", False, 0
        self._seen: list[Any] = []
        self._copied_until = -math.inf
        self._total: dict[str, int] = {}
        self._caveats = 0

    def take(self, record: dict[str, Any]) -> None:
        kind, payload = record["type"], record["payload"]
        time = read_time(record.get("timestamp")).seconds
        is_copy = time < self._copied_until + _BURST
        if is_copy:
            self._copied_until = max(self._copied_until, time)
        if kind == "session_meta" and not is_copy and payload.get("id") not in self._seen:
            self._total, self._parent = {}, self._parent_of(payload)
            self._seen += [payload.get("id"), *filter(None, [self._parent])]
            subagent = dig(payload, ["source", "subagent"])
            self._tags |= {"thread": payload.get("id"), "agent": "subagent" if subagent else "main"}
            self._tags["project"] = project_name(payload.get("cwd"))
            self._is_fork = bool(payload.get("forked_from_id"))
            self._copied_until = time + _FORK_DELAY * self._is_fork if self._parent else -math.inf
        elif kind == "turn_context":
            self._tags |= {"model": payload.get("model"), "service_tier": payload.get("service_tier")}
        elif kind == "compacted":
            self._caveats = Caveat.COMPACTED.value
        elif payload.get("type") == "token_count" and isinstance(payload.get("info"), dict):
            self._count(payload["info"], time, is_copy)

    @staticmethod
    def _parent_of(payload: dict[str, Any]) -> str:
        spawner = dig(payload, ["source", "subagent", "thread_spawn", "parent_thread_id"])
        return str(payload.get("forked_from_id") or spawner or "")

    def _count(self, info: dict[str, Any], time: float, is_copy: bool) -> None:
        before, total = self._total, _numbers(info.get("total_token_usage"))
        if total and all(total.get(name) == before.get(name) for name in ("input_tokens", "output_tokens")):
            return
        self._total = total or before
        grew = total.get("input_tokens", 0) >= before.get("input_tokens", 0)
        self._resets += not grew
        step = {name: count - before.get(name, 0) * grew for name, count in total.items()}
        usage = _numbers(info.get("last_token_usage")) or step
        layout = layout_of(usage)
        if not layout or not (usage["input_tokens"] or usage.get("output_tokens")):
            return
        if is_copy:
            self._findings.notes[_COPIED] += 1
            return
        counts, caveats = counts_of(usage, layout)
        session, state = self._tags.get("thread"), f"{sorted(total.items()) or time}{counts}{self._resets}"
        caveats |= self._caveats | (Caveat.PROVISIONAL.value if self._is_fork else 0)
        tags = tuple((name, str(value)) for name, value in self._tags.items() if value)
        key, slot = f"{session}{state}" if session else f"{time}{state}", f"{self._parent or session}{state}"
        self._rows.add(key, self._rows.tagged(tags), counts, time, caveats=caveats, slot=slot)
        self._caveats = 0


def _numbers(usage: Any) -> dict[str, int]:
    given = usage.items() if isinstance(usage, dict) else ()
    return {name: whole_count(count, name) for name, count in given if name.endswith("_tokens") and count is not None}
