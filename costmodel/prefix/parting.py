"""Where two requests part, and the likely cause."""

import json
import os
import re
from dataclasses import dataclass, replace
from typing import Any

from costmodel.prefix.shapes import MESSAGES, SECTIONS, SYSTEM, TOOLS, Block
from costmodel.prefix.simulator import Served

FIXES = {
    "model_changed": "Keep one model for a conversation. Each model has its own cache.",
    "setting_changed": "Keep this setting the same in every request of a conversation.",
    "clock_in_prefix": "Move the timestamp after the last breakpoint, or round it to the day.",
    "id_in_prefix": "Move the changing id after the last breakpoint, or into request metadata.",
    "tool_order": "Send the tools in a fixed order, such as sorted by name.",
    "tool_schema_changed": "Keep tool definitions fixed for a conversation.",
    "tool_list_changed": "Send the same tools every time. Limit their use with tool_choice, or defer their loading.",
    "key_order": "Serialise JSON with its keys in a fixed order.",
    "system_changed": "Keep the system prompt fixed, and put what varies in a later message.",
    "history_slid": "Append to the history. Compact it once in a while rather than dropping a turn each time.",
    "history_edited": "Leave earlier turns as they were sent, and make any trims rarely and together.",
    "thinking_dropped": "Put a breakpoint before the first thinking block, which this model drops at each user turn.",
    "breakpoint_after_changing_text": "Put a breakpoint at the end of the stable text, before the part that changes.",
    "prefix_not_yet_stored": "This provider stores a shared prefix once two requests have shown it. The next one hits.",
    "lookback_overrun": "Add a breakpoint near the end of the previous request, to keep its entry within the lookback.",
    "breakpoint_moved": "Keep a breakpoint at or after the end of what was cached.",
    "below_minimum": "Lengthen the prefix to the model's minimum, or expect no caching.",
    "expired": "Use a longer lifetime, or keep-alive pings.",
    "race": "Wait for the first response to begin before sending the others.",
}
_CLOCK = re.compile(
    r"\d{4}[-/年]\d\d?[-/月]\d\d?|\d\d?:\d\d(?::\d\d(?:\.\d+)?)?|\b1\d{9}(?:\d{3}|\.\d+)?\b|\d\d?/\d\d?/\d{2,4}"
    r"|\b(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]* \d\d?\b|\b(?:Mon|Tues|Wednes|Thurs|Fri|Satur|Sun)day"
)
_ID = re.compile(r"\b(?=[\w-]*\d)(?:[0-9a-fA-F-]{8,}|[\w-]{12,})\b|(?i:id|nonce|token|seed|cch)\W{1,3}[\w-]+")
_AROUND = 40


@dataclass(frozen=True)
class Parting:
    index: int
    """The first of A's blocks that B does not share."""
    path: str
    cause: str
    character: int | None = None
    excerpts: tuple[str, str] | None = None
    resent: bool = False
    """Whether B goes on to repeat what A had, which tells a broken prefix from a new conversation."""


def find_parting(a: Served, b: Served) -> Parting | None:
    """None if one prompt is the start of the other."""
    index = next((i for i, (x, y) in enumerate(zip(a.chain.hashes, b.chain.hashes, strict=False)) if x != y), None)
    if index is None:
        return None
    olds, news = a.chain.blocks[index:], b.chain.blocks[index:]
    parting = _changed_setting(a, b, index) or _changed_block(olds, news, index)
    repeated = {block.text for block in news if len(block.text) > _AROUND} & {block.text for block in olds}
    resent = bool(repeated) or parting.cause == "history_slid" or _alike(olds[0].text, news[0].text)
    return replace(parting, resent=resent)


def _changed_setting(a: Served, b: Served, index: int) -> Parting | None:
    if a.rules.model != b.rules.model:
        return Parting(0, "model", "model_changed")
    old, new = a.chain.blocks[index], b.chain.blocks[index]
    for name, section in a.rules.matching.settings.items() if (old.text, old.role) == (new.text, new.role) else ():
        was, now = (served.request.prompt.settings.get(name, ("", None)) for served in (a, b))
        if was[1] != now[1] and SECTIONS[section] <= old.section:
            path = now[0] or was[0]
            return Parting(
                index, _difference(was[1], now[1], path)[0] if name == "thinking" else path, "setting_changed"
            )
    return None


def _changed_block(olds: list[Block], news: list[Block], index: int) -> Parting:
    old, new = olds[0], news[0]
    if old.kind == "thinking" and new.kind != "thinking":
        return Parting(index, old.path, "thinking_dropped")
    if "tools" in (old.role, new.role) and (cause := _tool_cause(olds, news)):
        was, now = (", ".join(_tool_names(blocks))[: 2 * _AROUND] for blocks in (olds, news))
        return Parting(index, new.path if new.role == "tools" else old.path, cause, None, (was, now))
    path, x, y = _difference(old.value, new.value, new.path if new.section <= old.section else old.path)
    if old.value == new.value and old.role == new.role:
        return Parting(index, path, "key_order", len(os.path.commonprefix([old.text, new.text])))
    x, y = (side if isinstance(side, str) else json.dumps(side, ensure_ascii=False) for side in (x, y))
    at = len(os.path.commonprefix([x, y]))
    excerpts = (x[max(at - _AROUND, 0) : at + _AROUND], y[max(at - _AROUND, 0) : at + _AROUND])
    return Parting(index, path, _slid(olds, news) or _volatile(x, y, at) or _by_section(old, new), at, excerpts)


def _alike(old: str, new: str) -> bool:
    """Whether the new text repeats most of the old from where they part, judged on five samples."""
    at = len(os.path.commonprefix([old, new]))
    if len(old) - at < 10 * _AROUND:
        return 2 * len(os.path.commonprefix([old[at:][::-1], new[at:][::-1]])) > len(old) - at
    starts = (at + (len(old) - at) * sixth // 6 for sixth in range(1, 6))
    return sum(new.find(old[start : start + 2 * _AROUND], at) >= 0 for start in starts) >= 3


def _difference(old: Any, new: Any, path: str) -> tuple[str, Any, Any]:
    """The deepest path at which two JSON values first differ, in content or in the order of their keys."""
    steps: list[tuple[str, Any, Any]] = []
    if isinstance(old, dict) and isinstance(new, dict) and (old != new or list(old) == list(new)):
        steps = [(f"{path}.{key}", old.get(key), new.get(key)) for key in {**new, **old}]
    elif isinstance(old, list) and isinstance(new, list):
        steps = [(f"{path}[{i}]", x, y) for i, (x, y) in enumerate(zip(old, new, strict=False))]
    changed = next((step for step in steps if json.dumps(step[1]) != json.dumps(step[2])), None)
    return _difference(changed[1], changed[2], changed[0]) if changed else (path, old, new)


def _tool_cause(olds: list[Block], news: list[Block]) -> str | None:
    was, now = _tool_names(olds), _tool_names(news)
    if was == now:
        return None
    return "tool_order" if sorted(was) == sorted(now) else "tool_list_changed"


def _tool_names(blocks: list[Block]) -> list[str]:
    return [_tool_name(block.value) for block in blocks if block.role == "tools"]


def _tool_name(tool: dict[str, Any]) -> str:
    inner = tool.get("function") or tool.get("toolSpec") or tool
    return str(inner.get("name", tool.get("type")) if isinstance(inner, dict) else inner)


def _slid(olds: list[Block], news: list[Block]) -> str | None:
    """B goes on from a later message of A, and repeats the rest of A from there."""
    if olds[0].section != MESSAGES:
        return None
    starts = (i for i, block in enumerate(olds) if block.message != olds[0].message and block.text == news[0].text)
    slid = any(all(x.text == y.text for x, y in zip(olds[i:], news, strict=False)) for i in starts)
    return "history_slid" if slid else None


def _volatile(x: str, y: str, at: int) -> str | None:
    for cause, pattern in (("clock_in_prefix", _CLOCK), ("id_in_prefix", _ID)):
        spans = (pattern.finditer(text, max(at - _AROUND, 0), at + _AROUND) for text in (x, y))
        if all(any(found.start() <= at <= found.end() for found in own) for own in spans):
            return cause
    return None


def _by_section(old: Block, new: Block) -> str:
    section = min(old.section, new.section)
    return {TOOLS: "tool_schema_changed", SYSTEM: "system_changed"}.get(section, "history_edited")
