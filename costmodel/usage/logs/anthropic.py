"""Anthropic's usage object, whose input count leaves the cache out. Typed, because agent logs are large."""

from typing import Annotated

import msgspec

from costmodel.usage.logs.rows import Counts

Count = Annotated[int, msgspec.Meta(ge=0, le=10**13)] | None


class Writes(msgspec.Struct, gc=False):
    ephemeral_5m_input_tokens: Count = 0
    ephemeral_1h_input_tokens: Count = 0


class ServerTools(msgspec.Struct, gc=False):
    web_search_requests: Count = 0


class Usage(msgspec.Struct, gc=False):
    input_tokens: Count = None
    cache_creation_input_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    cache_creation: Writes | None = None
    output_tokens: Count = 0
    service_tier: str | None = None
    inference_geo: str | None = None
    speed: str | None = None
    server_tool_use: ServerTools | None = None
    iterations: "list[Usage] | None" = None
    type: str | None = None
    model: str | None = None


def passes(usage: Usage, model: str) -> list[tuple[str, Counts]]:
    """The model and counts of each pass of a call, its final answer first.

    The top level leaves out compaction and advisors, and sums the other passes, whose tiers may differ.
    """
    searches = (usage.server_tool_use.web_search_requests or 0) if usage.server_tool_use else 0
    steps = usage.iterations
    if not steps or (len(steps) == 1 and steps[0].type in ("message", None)):
        return [(model, _counts(usage, searches))]
    last = max(steps[::-1], key=lambda step: step.type == "message")
    others = [(step.model or model, _counts(step, 0)) for step in steps if step is not last]
    return [(last.model or model, _counts(last, searches)), *others]


def _counts(usage: Usage, searches: int) -> Counts:
    split, written = usage.cache_creation, usage.cache_creation_input_tokens
    short, long = (split.ephemeral_5m_input_tokens or 0, split.ephemeral_1h_input_tokens or 0) if split else (0, 0)
    unsplit = written - short - long if written else 0
    if unsplit < 0:
        raise ValueError("its writes by lifetime add up to more than its writes")
    plain, read = usage.input_tokens or 0, usage.cache_read_input_tokens or 0
    return plain, read, unsplit, short, long, 0, 0, usage.output_tokens or 0, searches
