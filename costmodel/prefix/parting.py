"""Where two requests part, and the likely cause."""

import json
import os
import re
from dataclasses import dataclass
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
    resent: bool = True
    """Whether B goes on to repeat what A had, which tells a broken prefix from a new conversation."""


def find_parting(a: Served, b: Served) -> Parting | None:
    """None if one prompt is the start of the other."""
    index = next((i for i, (x, y) in enumerate(zip(a.chain.hashes, b.chain.hashes, strict=False)) if x != y), None)
    if index is None:
        return None
    if a.rules.model != b.rules.model:
        return Parting(0, "model", "model_changed")
    old, new = a.chain.blocks[index], b.chain.blocks[index]
    if (old.text, old.role) == (new.text, new.role):
        settings = [served.request.prompt.settings for served in (a, b)]
        for name, section in a.rules.matching.settings.items():
            was, now = (own.get(name, ("", None)) for own in settings)
            if was[1] != now[1] and SECTIONS[section] <= old.section:
                inner = _difference(was[1], now[1], now[0] or was[0])[0]
                return Parting(index, inner if name == "thinking" else now[0] or was[0], "setting_changed")
    olds, news = a.chain.blocks[index:], b.chain.blocks[index:]
    path, x, y = _difference(old.value, new.value, new.path if new.section <= old.section else old.path)
    if "tools" in (old.role, new.role) and (cause := _tool_cause(olds, news)):
        return Parting(index, new.path if new.role == "tools" else old.path, cause)
    if old.value == new.value and old.role == new.role:
        return Parting(index, path, "key_order", len(os.path.commonprefix([old.text, new.text])))
    x, y = (side if isinstance(side, str) else json.dumps(side, ensure_ascii=False) for side in (x, y))
    at = len(os.path.commonprefix([x, y]))
    excerpts = (x[max(at - _AROUND, 0) : at + _AROUND], y[max(at - _AROUND, 0) : at + _AROUND])
    alike = at + len(os.path.commonprefix([x[at:][::-1], y[at:][::-1]])) > len(x) / 2
    later = {block.text for block in news[1:] if len(block.text) > _AROUND} & {block.text for block in olds[1:]}
    cause = _slid(olds, news) or _volatile(x, y, at) or _by_section(old, new)
    return Parting(
        index, path, cause, at, excerpts, alike or bool(later) or cause == "history_slid" or old.section < MESSAGES
    )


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
    was, now = ([_tool_name(block.value) for block in blocks if block.role == "tools"] for blocks in (olds, news))
    if was == now:
        return None
    return "tool_order" if sorted(was) == sorted(now) else "tool_list_changed"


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
