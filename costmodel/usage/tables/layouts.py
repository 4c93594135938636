"""Column layouts as data: which header means which column of the usage table."""

import difflib
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from costmodel.billing.rates import SELECTORS
from costmodel.catalog.buckets import METERS, OUTPUT, READ, UNCACHED, UNSPLIT_WRITE
from costmodel.errors import InputError, did_you_mean
from costmodel.units import DAY

WITH_CACHE = "input_with_cache"
"""An input count that includes the cached tokens."""
ALL_WRITES = "cache_write"
"""All writes, those in the columns for single lifetimes included."""
SETTINGS = ("dates", "sheet", "decimal", "ignore")
TIMES = ("time", "end", "started")
MONEY = ("reported_cost", "upstream_cost")
_COUNTS = (UNCACHED, WITH_CACHE, READ, ALL_WRITES, UNSPLIT_WRITE, OUTPUT, *METERS)
_OWN = (*_COUNTS, *TIMES, "model", "thread", "requests", "reported_cost", *SELECTORS)
_TIME_NAMES = "time timestamp datetime date day created_at created start_time starttime time_utc date_utc"
_COUNT_LIKE = re.compile(r"cached?_(read|write|creation|hit|tokens|input)|cached$|^(input|output)s?$|_tokens$|^tokens_")
_NOT_BILLED = re.compile(
    r"^total_tokens$|^tokens_total$|(?:^|_)(?:reasoning|thinking|max|cost|price|rate|usd|ratio)(?:_|$)|^cache_hit$"
)
_REQUEST_NAMES = "requests calls request_count num_requests api_requests api_calls"


@dataclass(frozen=True)
class Layout:
    """`columns` maps our name to theirs, with spaces between alternatives. All of `needs` must be present."""

    needs: str
    columns: Mapping[str, str]
    drop: str = ""
    """A pattern for columns that must not become tags."""
    period: float = 0
    """The length of a row's period, if rows are sums and no column gives their end."""


DEEPSEEK = Layout(
    "model type price amount",
    {"time": "start_time_iso utc_date", "end": "end_time_iso", "amount": "amount", "price": "price"},
    drop="user_id|api_key",
    period=DAY,
)
LAYOUTS = (
    Layout(
        "usage_date_utc usage_input_tokens_no_cache",
        {
            "time": "usage_date_utc",
            "model": "model_version model",
            UNCACHED: "usage_input_tokens_no_cache",
            READ: "usage_input_tokens_cache_read",
            "cache_write_5m": "usage_input_tokens_cache_write_5m",
            "cache_write_1h": "usage_input_tokens_cache_write_1h",
            ALL_WRITES: "usage_input_tokens_cache_write",
            OUTPUT: "usage_output_tokens",
            "web_searches": "web_search_count",
            "service_tier": "usage_type",
        },
        period=DAY,
    ),
    Layout(
        "num_model_requests input_tokens",
        {
            "time": "start_time start_time_iso",
            "end": "end_time end_time_iso",
            "requests": "num_model_requests",
            WITH_CACHE: "input_tokens",
            READ: "input_cached_tokens",
            ALL_WRITES: "input_cache_write_tokens",
            "cache_write_30m": "input_cache_write_30m_tokens",
            "cache_write_12h": "input_cache_write_12h_tokens",
            OUTPUT: "output_tokens",
        },
        drop=".*_tokens|.*_time_iso",
        period=DAY,
    ),
    DEEPSEEK,
    Layout(
        "generation_id tokens_prompt",
        {
            "time": "created_at",
            "id": "generation_id",
            "model": "model_permaslug",
            WITH_CACHE: "tokens_prompt",
            READ: "tokens_cached",
            OUTPUT: "tokens_completion",
            "reported_cost": "cost_total",
            "upstream_cost": "byok_usage_inference",
            "host": "provider_name",
            "service_tier": "variant",
        },
        drop="(cost|tokens|finish_reason)_.*|.*_ms|cancelled|streamed",
    ),
    Layout(
        "input_tokens cache_read_input_tokens",
        {
            UNCACHED: "input_tokens",
            READ: "cache_read_input_tokens",
            ALL_WRITES: "cache_creation_input_tokens",
            "cache_write_5m": "ephemeral_5m_input_tokens cache_creation_ephemeral_5m_input_tokens",
            "cache_write_1h": "ephemeral_1h_input_tokens cache_creation_ephemeral_1h_input_tokens",
            OUTPUT: "output_tokens",
        },
    ),
    Layout(
        "prompt_tokens completion_tokens",
        {
            WITH_CACHE: "prompt_tokens",
            READ: "prompt_tokens_details_cached_tokens prompt_cache_hit_tokens",
            ALL_WRITES: "prompt_tokens_details_cache_write_tokens",
            OUTPUT: "completion_tokens",
            "total": "total_tokens",
            "reasoning": "reasoning_tokens completion_tokens_details_reasoning_tokens",
            "cache_hit": "cache_hit",
            "reported_cost": "spend",
        },
        drop="prompt_cache_miss_tokens|(prompt|completion)_tokens_details_.*",
    ),
    Layout("input_tokens output_tokens", {WITH_CACHE: "input_tokens", OUTPUT: "output_tokens"}),
)


def normal(header: Any) -> str:
    """`Cache Read ` and `cache-read` are `cache_read`."""
    return re.sub(r"[\W_]+", "_", str(header).lower()).strip("_")


def is_count(name: str) -> bool:
    return name in _COUNTS or bool(re.fullmatch(r"cache_write_[1-9]\d{0,4}[smhd]", name))


def parse_mapping(mapping: str | Mapping[str, str] | None) -> dict[str, str]:
    if isinstance(mapping, str):
        if not all("=" in pair for pair in mapping.split(",")):
            raise InputError(f"columns: write {mapping!r} like {WITH_CACHE}=prompt,cache_read=cached,output=out.")
        mapping = dict(pair.split("=", 1) for pair in mapping.split(","))
    parsed = {normal(ours): theirs.strip() for ours, theirs in (mapping or {}).items()}
    for name in parsed:
        if name not in (*_OWN, *SETTINGS) and not is_count(name):
            hint = f" Say {UNCACHED} if it leaves cached tokens out, or {WITH_CACHE}." if "input" in name else ""
            raise InputError(f"columns: {name!r} is not a usage column.{hint or did_you_mean(name, _OWN)}")
    return {name: theirs if name in SETTINGS else normal(theirs) for name, theirs in parsed.items()}


def is_own_record(record: Mapping[str, Any], mapping: Mapping[str, str]) -> bool:
    """Whether a JSON record is a row of a plain table."""
    mapped = {theirs for ours, theirs in mapping.items() if is_count(ours)}
    numbers = (normal(name) for name, value in record.items() if isinstance(value, int | float))
    return any(name in mapped or is_count(name) for name in numbers)


def layout_for(names: Collection[str], mapping: Mapping[str, str]) -> Layout | None:
    """The layout that a header is in, if it is the header of usage at all."""
    mapped = {ours: theirs for ours, theirs in mapping.items() if ours not in SETTINGS}
    if any(is_count(ours) and theirs in names for ours, theirs in mapped.items()):
        return Layout("", mapped)
    known = next((layout for layout in LAYOUTS if all(name in names for name in layout.needs.split())), None)
    if UNCACHED in names or WITH_CACHE in names or (not known and any(map(is_count, names))):
        known = Layout("", {})
    return known and Layout(known.needs, {**known.columns, **mapped}, known.drop, known.period)


def roles(names: Collection[str], layout: Layout, mapping: Mapping[str, str]) -> dict[str, str]:
    """Our name for each column that is kept."""
    usual = {"time": _TIME_NAMES, "model": "model model_name model_id", "requests": _REQUEST_NAMES}
    found = {"date": "clock_date"} if "date" in names and "time" in names and "time" not in mapping else {}
    for ours, choices in (usual | dict(layout.columns)).items():
        if theirs := next((name for name in choices.split() if name in names), None):
            found[theirs] = ours
        elif ours in mapping:
            raise InputError(f"it has no column {choices!r}.{did_you_mean(choices, names)}".rstrip("."))
    dropped = f"{layout.drop}|{'|'.join(normal(name) for name in mapping.get('ignore', '').split('+'))}"
    rest = [name for name in names if name not in found and not re.fullmatch(dropped, name)]
    if not layout.period:
        _refuse_unclear(rest, found.values(), any(map(is_count, mapping)))
    return found | {name: name for name in rest if name not in found.values()}


def _refuse_unclear(rest: Collection[str], taken: Collection[str], mapped: bool) -> None:
    """A count that quietly became a tag would be missing from the bill."""
    for name in (name for name in rest if name not in _OWN or is_count(name)):
        if is_count(name):
            unclear = WITH_CACHE in taken and "cache" in name and not mapped
        elif mapped:
            is_write = re.search("write|creation", name)
            covered = (
                any(role.startswith(ALL_WRITES) for role in (*taken, *rest)) if is_write else READ in (*taken, *rest)
            )
            unclear = bool("cache" in name and _COUNT_LIKE.search(name) and not covered)
        else:
            unclear = bool(
                difflib.get_close_matches(name, [*_COUNTS, "cache_write_5m"], 1, 0.85) or _COUNT_LIKE.search(name)
            )
        if unclear and not _NOT_BILLED.search(name):
            raise InputError(
                f"the meaning of column {name!r} is ambiguous. Map the counts with --columns, such as "
                f"{WITH_CACHE}=NAME,cache_read=NAME,output=NAME, or {UNCACHED}=NAME if input leaves cached tokens "
                "out. Or give ignore=NAME"
            )
