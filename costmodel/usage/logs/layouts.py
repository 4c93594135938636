"""Usage objects as data. The layout decides what a count means; the model's name never does."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from costmodel.billing.caveats import Caveat
from costmodel.usage.logs.rows import LIFETIMES, Counts

MAX_COUNT = 10**13


@dataclass(frozen=True)
class Layout:
    """Each field lists dotted paths, with spaces between. The first that is not zero counts."""

    input: str
    output: str
    read: str = ""
    write: str = ""
    write_by_lifetime: Mapping[str, str] = field(default_factory=dict)
    includes_cache: bool = True
    extra_input: str = ""
    extra_output: str = ""
    reasoning: str = ""
    total: str = ""
    searches: str = ""
    other_modality: str = ""
    omits_zeros: bool = False


_SEARCHES = (
    "server_tool_use.web_search_requests server_tool_use_details.web_search_requests "
    "server_side_tool_usage_details.web_search_calls"
)


def _openai(input: str, output: str) -> Layout:
    details = f"{input}_details"
    return Layout(
        input=input,
        output=output,
        read=f"{details}.cached_tokens prompt_tokens_details.cached_tokens prompt_cache_hit_tokens cached_tokens "
        "cache_read_input_tokens num_cached_tokens cached_input_tokens input_cached_tokens "
        "cache_read_tokens input_token_details.cache_read input_token_details.cached_tokens",
        write=f"{details}.cache_write_tokens {details}.cache_creation_tokens {details}.cache_creation_input_tokens "
        "prompt_tokens_details.cache_creation_input_tokens cache_creation_input_tokens cache_write_input_tokens "
        "x_details.0.prompt_tokens_details.cache_creation_input_tokens input_cache_write_tokens "
        "cache_write_tokens cache_creation_tokens input_token_details.cache_creation",
        write_by_lifetime={
            ttl: f"{details}.cache_write_tokens_details.ttl_{ttl}_tokens input_cache_write_{ttl}_tokens "
            f"{details}.cache_creation_token_details.ephemeral_{ttl}_input_tokens "
            f"{details}.cache_creation.ephemeral_{ttl}_input_tokens cache_creation.ephemeral_{ttl}_input_tokens "
            f"input_token_details.ephemeral_{ttl}_input_tokens"
            for ttl in LIFETIMES
        },
        reasoning=f"{output}_details.reasoning_tokens reasoning_tokens",
        total="total_tokens",
        searches=_SEARCHES,
        other_modality=f"{details}.audio_tokens {output}_details.audio_tokens {output}_details.image_tokens "
        "input_audio_tokens output_audio_tokens",
    )


def _otel(name: str) -> str:
    forms = ("{}.input_tokens", "{}_input_tokens", "{}_tokens", "details.{}_tokens", "details.{}_input_tokens")
    return " ".join(form.format(name) for form in forms)


LAYOUTS = (
    Layout(
        "uncached_input_tokens",
        "output_tokens",
        "cache_read_input_tokens",
        write_by_lifetime={ttl: f"cache_creation.ephemeral_{ttl}_input_tokens" for ttl in LIFETIMES},
        includes_cache=False,
        searches=_SEARCHES,
    ),
    _openai("prompt_tokens", "completion_tokens"),
    _openai("input_tokens", "output_tokens"),
    Layout(
        "inputTokens",
        "outputTokens",
        "cacheReadInputTokens cacheReadInputTokenCount",
        "cacheWriteInputTokens cacheWriteInputTokenCount",
        {ttl: f"cacheDetails.ttl={ttl}.inputTokens" for ttl in LIFETIMES},
        includes_cache=False,
        omits_zeros=True,
    ),
    Layout(
        "promptTokenCount prompt_token_count",
        "candidatesTokenCount candidates_token_count responseTokenCount",
        "cachedContentTokenCount cached_content_token_count",
        extra_input="toolUsePromptTokenCount tool_use_prompt_token_count",
        extra_output="thoughtsTokenCount thoughts_token_count",
        other_modality="promptTokensDetails.modality=AUDIO.tokenCount "
        "candidatesTokensDetails.modality=IMAGE.tokenCount",
        omits_zeros=True,
    ),
    Layout(
        "total_input_tokens",
        "total_output_tokens",
        "total_cached_tokens",
        extra_input="total_tool_use_tokens",
        extra_output="total_thought_tokens",
        omits_zeros=True,
    ),
    Layout("billed_units.input_tokens", "billed_units.output_tokens", includes_cache=False),
)
OPEN_TELEMETRY = Layout(
    "input_tokens prompt_tokens",
    "output_tokens completion_tokens",
    f"{_otel('cache_read')} input_tokens.cached cached_tokens",
    f"{_otel('cache_creation')} {_otel('cache_write')} input_tokens.cache_write",
)
"""Attribute names after `gen_ai.usage.`, whose dots are part of the name."""


def layout_of(usage: Mapping[str, Any]) -> Layout | None:
    return next((x for x in LAYOUTS if any(dig(usage, steps) is not None for _, steps in _parsed(x.input))), None)


def counts_of(usage: Mapping[str, Any], layout: Layout) -> tuple[Counts, int]:
    """Disjoint buckets and caveats. Raise ValueError for counts that cannot be true."""
    prompt, output = _count(usage, layout.input) or 0, _count(usage, layout.output) or 0
    read, written = _count(usage, layout.read), _count(usage, layout.write)
    caveats = Caveat.CACHE_NOT_REPORTED.value if read is None and not layout.omits_zeros else 0
    caveats |= Caveat.WRITES_NOT_REPORTED.value if written is None and layout.includes_cache else 0
    caveats |= Caveat.OTHER_MODALITY.value if _count(usage, layout.other_modality) else 0
    split = [_count(usage, layout.write_by_lifetime.get(ttl, "")) or 0 for ttl in LIFETIMES]
    read, written = read or 0, written or sum(split)
    if sum(split) > written:
        raise ValueError("its writes by lifetime add up to more than its writes")
    # What the total holds beyond prompt and completion shows what those two leave out.
    beyond = (_count(usage, layout.total) or 0) - prompt - output
    reasoning = _count(usage, layout.reasoning) or 0
    if reasoning and (reasoning == beyond or reasoning > output):
        output += reasoning
    elif beyond > 0 and beyond in (read + written, written):
        prompt += beyond
    elif beyond > 0 and _count(usage, layout.output) is not None:
        output, caveats = output + beyond, caveats | Caveat.HIDDEN_OUTPUT.value
    if layout.includes_cache:
        if read == written and read <= prompt < read + written and not any(split):
            written, caveats = 0, caveats | Caveat.READ_AND_WRITTEN.value
        if read + written > prompt:
            raise ValueError(f"its {read + written:,} cached tokens are more than its {prompt:,} input tokens")
        prompt -= read + written
    prompt += _count(usage, layout.extra_input) or 0
    output += _count(usage, layout.extra_output) or 0
    return (prompt, read, written - sum(split), *split, output, _count(usage, layout.searches) or 0), caveats


def _count(usage: Mapping[str, Any], paths: str) -> int | None:
    found = None
    for path, steps in _parsed(paths):
        value = usage.get(path)
        if value is None and steps[0] in usage:
            value = dig(usage, steps)
        if value is not None and (found := whole_count(value, path)):
            break
    return found


def whole_count(value: Any, name: str) -> int:
    try:
        if 0 <= (number := float(value)) <= MAX_COUNT and number == int(number) and not isinstance(value, bool):
            return int(number)
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"{name} is {str(value)[:30]}, which is not a whole number from 0 to {MAX_COUNT:,}")


@functools.cache
def _parsed(paths: str) -> list[tuple[str, list[str]]]:
    return [(path, path.split(".")) for path in dict.fromkeys(paths.split())]


def dig(value: Any, steps: list[str]) -> Any:
    """Follow keys. In a list, `0` is the first item and `name=text` the first with that field."""
    for step in steps:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list):
            name, _, text = step.partition("=")
            value = next((x for x in value if isinstance(x, dict) and (step == "0" or x.get(name) == text)), None)
        else:
            return None
    return value
