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

    @functools.cached_property
    def paths(self) -> dict[str, tuple[str, int]]:
        """The field of each path, and its place among that field's paths."""
        fields = {name: paths for name, paths in vars(self).items() if isinstance(paths, str)}
        listed = (fields | dict(self.write_by_lifetime)).items()
        return {path: (name, rank) for name, paths in listed for rank, path in enumerate(paths.split())}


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


_BY_INPUT = [(path.split("."), layout) for layout in LAYOUTS for path in layout.input.split()]


def layout_of(usage: Mapping[str, Any]) -> Layout | None:
    for steps, layout in _BY_INPUT:
        if steps[0] in usage and dig(usage, steps) is not None:
            return layout
    return None


def counts_of(usage: Mapping[str, Any], layout: Layout) -> tuple[Counts, int]:
    """Disjoint buckets and caveats. Raise ValueError for counts that cannot be true."""
    found = _fields(usage, layout)
    prompt, output = found.get("input", 0), found.get("output", 0)
    read, written = found.get("read"), found.get("write")
    caveats = Caveat.CACHE_NOT_REPORTED.value if read is None and not layout.omits_zeros else 0
    caveats |= Caveat.WRITES_NOT_REPORTED.value if written is None and layout.includes_cache else 0
    caveats |= Caveat.OTHER_MODALITY.value if found.get("other_modality") else 0
    split = [found.get(ttl, 0) for ttl in LIFETIMES]
    read, written = read or 0, written or sum(split)
    if sum(split) > written:
        raise ValueError("its writes by lifetime add up to more than its writes")
    # What the total holds beyond prompt and completion shows what those two leave out.
    beyond = (found.get("total", 0)) - prompt - output
    reasoning = found.get("reasoning", 0)
    if reasoning and (reasoning == beyond or reasoning > output):
        output += reasoning
    elif beyond > 0 and beyond in (read + written, written):
        prompt += beyond
    elif beyond > 0 and found.get("output") is not None:
        output, caveats = output + beyond, caveats | Caveat.HIDDEN_OUTPUT.value
    if layout.includes_cache:
        if read == written and read <= prompt < read + written and not any(split):
            written, caveats = 0, caveats | Caveat.READ_AND_WRITTEN.value
        if read + written > prompt:
            raise ValueError(f"its {read + written:,} cached tokens are more than its {prompt:,} input tokens")
        prompt -= read + written
    prompt += found.get("extra_input", 0)
    output += found.get("extra_output", 0)
    return (prompt, read, written - sum(split), *split, output, found.get("searches", 0)), caveats


def _fields(usage: Mapping[str, Any], layout: Layout) -> dict[str, int]:
    """The counts that a usage object has, by field. It has far fewer paths than a layout, so it leads."""
    found: dict[str, int] = {}
    ranks: dict[str, int] = {}
    for path, value in _flattened(usage, "", []):
        if (known := layout.paths.get(path)) and value is not None:
            (name, rank), count = known, whole_count(value, path)
            if not found.get(name) or (count and rank < ranks[name]):
                found[name], ranks[name] = count, rank
    return found


def _flattened(value: Mapping[str, Any], prefix: str, into: list[tuple[str, Any]]) -> list[tuple[str, Any]]:
    """In a list, `0` is the first item, and `name=text` the one with that field."""
    for name, inner in value.items():
        into.append((path := f"{prefix}{name}", inner))
        if type(inner) is dict:
            _flattened(inner, f"{path}.", into)
        elif type(inner) is list:
            for i, item in enumerate(item for item in inner if type(item) is dict):
                step = next((f"{key}={item[key]}" for key in ("ttl", "modality") if key in item), i)
                _flattened(item, f"{path}.{step}.", into)
    return into


def whole_count(value: Any, name: str) -> int:
    if type(value) is int and 0 <= value <= MAX_COUNT:
        return value
    try:
        if 0 <= (number := float(value)) <= MAX_COUNT and number == int(number) and not isinstance(value, bool):
            return int(number)
    except (TypeError, ValueError, OverflowError):
        pass
    raise ValueError(f"{name} is {str(value)[:30]}, which is not a whole number from 0 to {MAX_COUNT:,}")


def dig(value: Any, steps: list[str]) -> Any:
    """Follow keys, and `0` for the first item of a list. None where they lead nowhere."""
    for step in steps:
        if isinstance(value, dict):
            value = value.get(step)
        elif isinstance(value, list) and value and step == "0":
            value = value[0]
        else:
            return None
    return value
