"""The passes of one call. Anthropic lists compactions, advisors and fallbacks apart, each with its own price."""

from collections.abc import Iterator

from costmodel.usage.counts.calls import Call
from costmodel.usage.counts.layouts import ANTHROPIC, OBJECT_LAYOUTS
from costmodel.usage.logs.records import Record, dig, objects_in

_ANTHROPIC_ONLY = (ANTHROPIC,)


def passes(model: object, usage: Record, response: Record, tags: Record) -> Iterator[Call]:
    """The final answer comes first. The top level leaves some passes out and sums others, so it is not billed."""
    is_message = response.get("type") == "message" and "input_tokens" in usage and "prompt_tokens" not in usage
    layouts = _ANTHROPIC_ONLY if is_message else OBJECT_LAYOUTS
    whole = {name: value for name, value in usage.items() if name != "iterations"}
    steps = objects_in(usage.get("iterations"))
    if len(steps) <= 1 and dig(steps, 0, "type") in ("message", None):
        steps = [whole]
    last = max(steps[::-1], key=lambda step: step.get("type") in ("message", "fallback_message"))
    refused = (
        {"refused_as": _category(response.get("stop_details"))} if response.get("stop_reason") == "refusal" else {}
    )
    answer = {**last, "server_tool_use": whole.get("server_tool_use")}
    yield Call(last.get("model") or model, answer, tags={**tags, **refused}, layouts=layouts)
    triggers = [
        dig(block, "trigger") for block in objects_in(response.get("content")) if block.get("type") == "fallback"
    ]
    for number, step in enumerate((step for step in steps if step is not last), 1):
        gave_way = last.get("type") == "fallback_message" and step.get("type") in ("message", "fallback_message")
        trigger = triggers.pop(0) if gave_way and triggers else None
        own = {**tags, "refused_as": _category(trigger)} if dig(trigger, "type") == "refusal" else tags
        details = {"step": number, "requests": 0}
        yield Call(step.get("model") or model, step, tags=own, layouts=layouts, details=details)


def _category(refusal: object) -> object:
    return dig(refusal, "category") or "uncategorized"
