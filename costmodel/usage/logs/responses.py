"""API responses and the envelopes that loggers put around them."""

import math
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

import msgspec

from costmodel.billing.caveats import Caveat
from costmodel.usage.logs import anthropic
from costmodel.usage.logs.layouts import counts_of, dig, layout_of
from costmodel.usage.logs.rows import COUNTED, Counts, Rows
from costmodel.usage.privacy import holds_text
from costmodel.usage.request import GATEWAY_ANSWERS, Findings, Wanted
from costmodel.usage.times import read_time

Record = dict[str, Any]
Chain = list[Record]
"""A usage object, then each object around it, outermost last."""

_USAGE = ("usage", "usageMetadata", "usage_metadata", "usage_object", "token_usage")
_ENVELOPES = ("response", "body", "result", "message", "metadata", "data", "x_groq", "interaction", "chunk")
_MODEL = ("model", "modelVersion", "model_version", "modelId", "model_id", "model_name", "request_model")
_TIME = ("created", "created_at", "createTime", "create_time", "startTime", "time", "timestamp", "recorded_at")
_ID = ("id", "responseId", "response_id", "request_id", "requestId")
_TAGS = {
    "thread": ("thread", "thread_id", "session_id", "sessionId", "conversation_id"),
    "service_tier": ("service_tier", "serviceTier", "trafficType", "traffic_type"),
    **{name: (name,) for name in ("speed", "inference_geo", "completion_window", "cache_mode")},
    **{name: (name,) for name in ("team", "team_id", "project", "workspace", "user", "end_user", "api_key", "feature")},
}
_NOT_TAGS = {*_MODEL, *_TIME, *_ID, *_ENVELOPES, *COUNTED, "url", "custom_id", "endTime", "requests", "started", "uuid"}
_INCLUSIVE = frozenset(("prompt_tokens", "input_tokens_details", "prompt_tokens_details", "input_token_details"))
_INCLUSIVE |= {"cached_tokens", "cached_input_tokens", "input_cached_tokens"}


def find_usage(record: Record, around: tuple[Record, ...] = ()) -> Chain | None:
    """The record's own usage object, or else that of a response inside it."""
    chain = (record, *around)
    for name in _USAGE:
        if isinstance(usage := record.get(name), dict) and usage:
            return [usage, *chain]
    for name in _ENVELOPES if len(around) < 4 else ():
        inner = record.get(name)
        if isinstance(inner, str) and inner.startswith("{") and '"usage' in inner:
            inner = msgspec.json.decode(inner)
        if isinstance(inner, dict) and (found := find_usage(inner, chain)):
            return found
    return None


def nested_usage(value: Any, around: tuple[Record, ...]) -> Iterator[Chain]:
    """Responses under any other name. Only usage that has a model beside it is taken for a call."""
    if isinstance(value, dict) and first([value], _MODEL) and (chain := find_usage(value, around)):
        yield chain
    elif isinstance(value, dict | list) and len(around) < 4:
        for inner in value.values() if isinstance(value, dict) else value:
            yield from nested_usage(inner, (value, *around) if isinstance(value, dict) else around)


def first(chain: Chain, names: tuple[str, ...]) -> Any:
    for record in chain:
        for name in names:
            if name in record and (value := record[name]) and not isinstance(value, dict | list):
                return value
    return None


def model_of(chain: Chain) -> str:
    sides = (side for name in ("response", "request") if isinstance(side := chain[-1].get(name), dict))
    if model := first(chain[1:], _MODEL) or first([chain[0], *sides], _MODEL):
        return str(model)
    in_url = re.search(r"/model/(.+)/(?:converse|invoke)|/models/([^/:]+):", str(chain[-1].get("url", "")))
    return unquote(in_url[1] or in_url[2]).rpartition("/")[2] if in_url else ""


def passes_of(chain: Chain, model: str) -> tuple[list[tuple[str, Counts]], int]:
    """The model and counts of each pass of a call, and its caveats."""
    steps, caveats = _passes(chain, model)
    if len(steps) == 1 and not any(steps[0][1][1:-2]):
        counters = (name for name, count in chain[0].items() if "ache" in name and isinstance(count, int) and count)
        for name in (name for name in counters if not re.search("uncached|miss|discount|cost", name.lower())):
            raise ValueError(f"it is ambiguous whether its input count includes {name[:40]}")
    return steps, caveats


def _passes(chain: Chain, model: str) -> tuple[list[tuple[str, Counts]], int]:
    usage = chain[0]
    is_message = len(chain) > 1 and chain[1].get("type") == "message" and "prompt_tokens" not in usage
    if "input_tokens" in usage and (is_message or not _INCLUSIVE & usage.keys()):
        typed = msgspec.convert(usage, anthropic.Usage, strict=False)
        silent = typed.cache_read_input_tokens is None or "cache_read_input_tokens" not in usage
        return anthropic.passes(typed, model), Caveat.CACHE_NOT_REPORTED.value if silent else 0
    if layout := layout_of(usage):
        counts, caveats = counts_of(usage, layout)
        return [(model, counts)], caveats
    if not any(isinstance(count, int | float) and count for count in usage.values()):
        return [], 0
    raise ValueError(f"its usage has no known layout ({', '.join(list(usage)[:4])[:80]})")


class Responses:
    """The responses of one file, in order, since a stream spreads one call over several events."""

    def __init__(self, rows: Rows, findings: Findings, wanted: Wanted) -> None:
        self._rows, self._findings, self._all_tags = rows, findings, wanted.detail
        self._tag_names = _TAGS | {name: (name,) for name in wanted.tags if name not in _TAGS and name != "model"}
        self._tagging = {name for names in self._tag_names.values() for name in names}
        self._streams: dict[Any, tuple[Chain, int]] = {}

    def take(self, chain: Chain) -> None:
        kinds = [record.get("type") for record in chain[1:]]
        stream = first(chain[-1:], ("request_id", "requestId"))
        if "message_delta" in kinds:
            if stream not in self._streams:
                raise ValueError("it continues a stream whose message_start is missing")
            # Counts in a delta are totals so far, and only the opening event splits writes by lifetime.
            (usage, *around), _ = self._streams[stream]
            self._streams[stream] = [usage | {name: v for name, v in chain[0].items() if v is not None}, *around], 0
        elif "message_start" in kinds:
            earlier, self._streams[stream] = self._streams.get(stream), (chain, Caveat.PARTIAL_OUTPUT.value)
            if earlier:
                self._add(*earlier)
        elif str(chain[-1].get("cache_hit")).lower() == "true":
            self._findings.notes[GATEWAY_ANSWERS] += 1
        else:
            self._add(chain, 0)

    def finish(self) -> Iterator[str]:
        """Add the streams that are still open, and yield why any could not be."""
        for stream in self._streams.values():
            try:
                self._add(*stream)
            except (ValueError, msgspec.DecodeError) as error:
                yield str(error)

    def _add(self, chain: Chain, flags: int) -> None:
        model = model_of(chain)
        steps, caveats = passes_of(chain, model)
        when = read_time(first(chain[1:], _TIME))
        caveats |= flags | (0 if when.zoned else Caveat.NO_ZONE.value)
        tags, cost, requests = dict(self._tags(chain)), _reported_cost(chain), 1
        key = _identity(chain, model, steps)
        for step_model, counts in steps:
            named = self._rows.tagged(tuple((tags | {"model": step_model}).items()))
            self._rows.add(key, named, counts, when.seconds, requests, caveats, when.span, reported_cost=cost)
            key, cost, requests, caveats = key and key + "+", math.nan, 0, 0

    def _tags(self, chain: Chain) -> Iterator[tuple[str, str]]:
        extras = [extra for record in chain for n in ("tags", "metadata") if isinstance(extra := record.get(n), dict)]
        records = chain + extras
        if self._all_tags:
            # A response's own fields are not tags, but those of the user's record around it are.
            wrappers = [record for record in chain[1:] if not record.keys() & {"object", "type", "candidates"}]
            for name, value in (item for record in wrappers + extras for item in record.items()):
                if isinstance(value, str) and name not in _NOT_TAGS and not holds_text(name) and len(value) <= 64:
                    yield name, value
        present = {name for record in records for name in record.keys() & self._tagging}
        for tag, names in self._tag_names.items() if present else ():
            if not present.isdisjoint(names) and (value := first(records, names)):
                yield tag, re.sub("^on_demand_", "", str(value).lower()) if tag == "service_tier" else str(value)
        if "custom_id" in chain[-1] and len(chain) > 2:
            yield "service_tier", "batch"
        details = chain[0].get("prompt_tokens_details") or dig(chain[0], ["x_details", "0", "prompt_tokens_details"])
        if isinstance(details, dict) and (details.get("cache_type") or details.get("cache_creation_input_tokens")):
            yield "cache_mode", "implicit" if details.get("cache_type") == "implicit" else "explicit"
        if len(chain) > 1 and (reason := dig(chain[1], ["diagnostics", "cache_miss_reason", "type"])):
            yield "miss_reason", str(reason)


def _identity(chain: Chain, model: str, steps: list[tuple[str, Counts]]) -> str:
    """Recorders blank ids out and tests reuse them, so two whole responses must also agree on time and size."""
    name = first(chain[1:], _ID)
    if not name or not steps:
        return ""
    is_chunk = str(chain[1].get("object")).endswith("chunk") or first(chain[1:], ("responseId", "response_id"))
    is_response = chain[1].keys() & {"object", "type"} and first(chain[1:2], _ID)
    time = first(chain, _TIME[:2] if is_response else _TIME)
    return f"{name} {model}" if is_chunk else f"{name} {model} {time} {sum(steps[0][1][:-2])}"


def _reported_cost(chain: Chain) -> float:
    usage = chain[0]
    if isinstance(ticks := usage.get("cost_in_usd_ticks"), int):
        return ticks / 1e10
    cost = usage.get("cost", chain[-1].get("spend", chain[-1].get("response_cost")))
    if not isinstance(cost, int | float):
        return math.nan
    # With the customer's own key the vendor bills separately, and `cost` is only the gateway's fee.
    upstream = dig(usage, ["cost_details", "upstream_inference_cost"]) if usage.get("is_byok") else None
    total = cost + (upstream if isinstance(upstream, int | float) else 0)
    return total if abs(total) < 1e15 else math.nan
