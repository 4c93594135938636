"""Layouts as data: what each name of a count means. They serve usage objects and the columns of tables alike."""

import functools
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from costmodel.catalog.buckets import OUTPUT, READ, SEARCHES, TOOL_CALLS, UNCACHED, WRITE_PREFIX
from costmodel.usage.counts.names import ALL_WRITES, INPUT, INPUTS, WITH_CACHE, ignored, is_count, normal

BY_LIFETIME = WRITE_PREFIX + "{ttl}"
TOTAL, REASONING = "total", "reasoning"
"""Reasoning is part of the output unless the total shows otherwise."""
EXTRA_INPUT, EXTRA_OUTPUT, OTHER_MODALITY = "extra_input", "extra_output", "other_modality"
STATED_UNCACHED = "stated_uncached"
"""Not billed, but it must equal what the other counts leave."""
HARMLESS = "harmless"
"""A subset of a billed count, or not a count at all."""
_IN_ANY_LAYOUT = {
    SEARCHES: "server_tool_use(_details)?_web_search_requests server_side_tool_usage_details_web_search_calls",
    TOOL_CALLS: "server_side_tool_usage_details_.*_calls num_sources_used",
    HARMLESS: "service_?tier.* traffic_?type speed inference_geo type model is_byok (.*_)?cost(_.*)? cache_discount "
    "(queue|prompt|completion|total)_time server_tool_use_web_fetch_requests server_tool_use_details_tool_calls_.* "
    "num_server_side_tools_used",
}
# These say nothing of whether the input includes them, so they count only where a layout lacks the role.
_NEUTRAL = {
    READ: "cached?_?(read_?)?(input_?)?tokens cache_hit_tokens",
    ALL_WRITES: "cache_?(write|creation)_?(input_?)?tokens",
    BY_LIFETIME: "cache_(?:write|creation)_{ttl}_(input_)?tokens",
    OUTPUT: "(output|completion)_?tokens",
    TOTAL: "total_?tokens tokens_total",
    REASONING: "(output_)?(reasoning|thinking)_?(output_)?tokens",
}


@dataclass(frozen=True, eq=False)
class Layout:
    """`names` gives each role its patterns, with spaces between. They match names in lower case, joined by `_`."""

    names: Mapping[str, str]
    includes_cache: bool | None = None
    """What INPUT does unless a total shows otherwise. None if the layout does not say."""
    omits_zeros: bool = False
    has_true_total: bool = True


@dataclass(frozen=True)
class Meaning:
    """What a set of names means."""

    layout: Layout
    roles: Mapping[str, str]
    """The role of each name that is understood."""
    includes_cache: bool | None

    def has(self, *roles: str) -> bool:
        return any(role in roles for role in self.roles.values())


def _openai(given: str, made: str, read: str = "", written: str = "") -> dict[str, str]:
    details = "(?:x_details_0_)?(?:prompt|input)_tokens?_details"
    made_details = "(completion|output)_tokens?_details"
    return {
        INPUT: given,
        OUTPUT: made,
        READ: f"{details}_(cached_tokens|cache_read) input_cached_tokens {read}",
        ALL_WRITES: f"{details}_cache_(write|creation)((_input)?_tokens)? input_cache_write_tokens {written}",
        BY_LIFETIME: f"{details}_(?:.*_)?(?:ttl|ephemeral)_{{ttl}}_(input_)?tokens input_cache_write_{{ttl}}_tokens",
        STATED_UNCACHED: "prompt_cache_miss_tokens input_uncached_tokens",
        REASONING: f"{made_details}_reasoning(_tokens)?",
        OTHER_MODALITY: f"{details}_audio(_tokens)? {made_details}_(audio|image)(_tokens)? "
        "input_(cached_)?audio_tokens output_(audio|image)_tokens",
        HARMLESS: f"{details}_((text|image|video)_tokens|cache_type) {made_details}_(text|.*_prediction)_tokens "
        "(input|output)_(cached_)?(text|image)_tokens (image|video)_tokens context_details_.* x_details_.* "
        "(prompt|completion)_tokens_details",
    }


ANTHROPIC = Layout(
    {
        INPUT: "input_tokens",
        UNCACHED: "uncached_input_tokens",
        READ: "cache_read_input_tokens",
        ALL_WRITES: "cache_creation_input_tokens",
        BY_LIFETIME: "(?:cache_creation_)?ephemeral_{ttl}_input_tokens",
        OUTPUT: "output_tokens",
        HARMLESS: "output_tokens_details_thinking_tokens",
    },
    includes_cache=False,
)
_CHAT = _openai(
    "prompt_?tokens",
    "completion_?tokens",
    "prompt_cache_hit_tokens (num_)?cached_tokens cache_read_input_tokens",
    "cache_creation_input_tokens",
)
RESPONSES = Layout(_openai("input_tokens", "output_tokens"), includes_cache=True)
TABLE_LAYOUTS = (
    ANTHROPIC,
    Layout(_CHAT | {BY_LIFETIME: f"{_CHAT[BY_LIFETIME]} {ANTHROPIC.names[BY_LIFETIME]}"}, includes_cache=True),
    RESPONSES,
    Layout(  # Bedrock Converse
        {
            INPUT: "inputtokens inputtokencount",
            READ: "cachereadinputtoken(s|count)",
            ALL_WRITES: "cachewriteinputtoken(s|count)",
            BY_LIFETIME: "cachedetails_{ttl}_inputtokens",
            OUTPUT: "outputtokens outputtokencount",
        },
        includes_cache=False,
        omits_zeros=True,
        has_true_total=False,
    ),
    Layout(  # Vercel's AI SDK, from version 6
        {
            INPUT: "inputtokens",
            READ: "inputtokendetails_cachereadtokens",
            ALL_WRITES: "inputtokendetails_cachewritetokens",
            STATED_UNCACHED: "inputtokendetails_nocachetokens",
            OUTPUT: "outputtokens",
            HARMLESS: "outputtokendetails_.* raw_.*",
        },
        includes_cache=True,
    ),
    Layout(  # Gemini generateContent
        {
            INPUT: "prompt_?token_?count",
            READ: "cached_?content_?token_?count",
            OUTPUT: "(candidates|response)_?token_?count",
            EXTRA_INPUT: "tool_?use_?prompt_?token_?count",
            EXTRA_OUTPUT: "thoughts_?token_?count",
            TOTAL: "total_?token_?count",
            OTHER_MODALITY: ".*details_audio_.* (candidates|response).*details_image_.*",
            HARMLESS: ".*tokens?_?details_.*",
        },
        includes_cache=True,
        omits_zeros=True,
    ),
    Layout(  # Gemini Interactions
        {
            INPUT: "total_input_tokens",
            READ: "total_cached_tokens",
            OUTPUT: "total_output_tokens",
            EXTRA_INPUT: "total_tool_use_tokens",
            EXTRA_OUTPUT: "total_thought_tokens",
            OTHER_MODALITY: ".*_by_modality_audio_tokens output_tokens_by_modality_image_tokens",
            HARMLESS: ".*_by_modality_.*",
        },
        includes_cache=True,
        omits_zeros=True,
    ),
    Layout(  # Cohere
        {
            UNCACHED: "billed_units_input_tokens",
            OUTPUT: "billed_units_output_tokens",
            HARMLESS: "tokens_(in|out)put_tokens cached_tokens",
        }
    ),
    Layout(  # Anthropic's Console
        {
            UNCACHED: "usage_input_tokens_no_cache",
            READ: "usage_input_tokens_cache_read",
            ALL_WRITES: "usage_input_tokens_cache_write",
            BY_LIFETIME: "usage_input_tokens_cache_write_{ttl}",
            OUTPUT: "usage_output_tokens",
            SEARCHES: "web_search_count",
        }
    ),
    Layout(  # OpenRouter's activity export
        {INPUT: "tokens_prompt", READ: "tokens_cached", OUTPUT: "tokens_completion", HARMLESS: "tokens_reasoning"},
        includes_cache=True,
    ),
)
# DashScope and Codex include these in their input. In a user's table they might mean either.
CODEX = Layout(_openai("input_tokens", "output_tokens", "cached_(input_)?tokens", "cache_write_input_tokens"), True)
OBJECT_LAYOUTS = (*TABLE_LAYOUTS, CODEX)
_NO_LAYOUT = Layout({})


def meaning_of(names: Collection[str], mapping: Mapping[str, str], layouts: tuple[Layout, ...]) -> Meaning:
    """Read the names in the layout that explains most of them. The user's mapping adds to that, and wins."""
    return _meaning(tuple(names), tuple(mapping.items()), layouts)


@functools.lru_cache(maxsize=2**10)
def _meaning(names: tuple[str, ...], pairs: tuple[tuple[str, str], ...], layouts: tuple[Layout, ...]) -> Meaning:
    mapped = {name: ours for ours, theirs in pairs for name in names if is_count(ours) and normal(name) == theirs}
    readings = {layout: _roles(names, layout.names) for layout in layouts}
    fitting = {layout: roles for layout, roles in readings.items() if {INPUT, UNCACHED} & set(roles.values())}
    best = [layout for layout, roles in fitting.items() if len(roles) == max(map(len, fitting.values()))]
    layout = best[0] if best else _NO_LAYOUT
    roles = _roles(names, _IN_ANY_LAYOUT) | fitting.get(layout, {})
    own = {name: normal(name) for name in names if is_count(normal(name))}
    # A column of replies may well be called `output`.
    roles |= {name: role for name, role in own.items() if role != OUTPUT or OUTPUT not in roles.values()}
    roles = _roles(names, _NEUTRAL) | roles
    agreed = len({each.includes_cache for each in best}) == 1
    if (
        agreed and layouts is not TABLE_LAYOUTS
    ):  # a map that is meant for a table must not change a provider's own names
        mapped = {name: role for name, role in mapped.items() if name not in fitting[layout]}
    chosen = {*mapped.values(), *(INPUTS if {UNCACHED, WITH_CACHE} & set(mapped.values()) else ())}
    chosen |= {STATED_UNCACHED} if UNCACHED in chosen else set()
    roles = {name: HARMLESS if role in chosen else role for name, role in roles.items()} | mapped
    roles |= {name: HARMLESS for name in names if normal(name) in ignored(dict(pairs))}
    return Meaning(layout, roles, layout.includes_cache if agreed else None)


def _roles(names: Collection[str], patterns: Mapping[str, str]) -> dict[str, str]:
    roles = {}
    for name in names:
        spellings = dict.fromkeys([normal(name), re.sub("^(response_)?usage_(metadata_)?", "", normal(name))])
        matches = ((role, _match(listed, each)) for role, listed in patterns.items() for each in spellings)
        if first := next(((role, found) for role, found in matches if found), None):
            roles[name] = first[0].format(**first[1].groupdict())
    return roles


def _match(patterns: str, name: str) -> re.Match[str] | None:
    # Compiling is most of a small bill's time, so a pattern is tried only if its plain start fits.
    likely = (each for each in patterns.split() if name.startswith(re.split(r"\w?\?|\W", each, maxsplit=1)[0]))
    found = (re.fullmatch(each.replace("{ttl}", r"(?P<ttl>[1-9]\d{0,4}[smhd])"), name) for each in likely)
    return next(filter(None, found), None)
