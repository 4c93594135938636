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
from costmodel.usage.logs.rows import Counts, Rows
from costmodel.usage.request import Findings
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
_INCLUSIVE = frozenset(("prompt_tokens", "input_tokens_details", "prompt_tokens_details", "input_token_details"))
_INCLUSIVE |= {"cached_tokens", "cached_input_tokens", "input_cached_tokens"}
_GATEWAY_ANSWERS = "A gateway answered {rows} from its own cache. They never reached a provider and are not counted."


def find_usage(record: Record, around: tuple[Record, ...] = ()) -> Chain | None:
    """The record's own usage object, or else that of a response inside it."""
    chain = (record, *around)
    for name in _USAGE:
        if isinstance(usage := record.get(name), dict) and usage:
            return [usage, *chain]
    for name in _ENVELOPES if len(around) < 4 else ():
        inner = record.get(name)
        if name == "metadata" and isinstance(inner, str) and inner.startswith("{"):
            inner = msgspec.json.decode(inner)
        if isinstance(inner, dict) and (found := find_usage(inner, chain)):
            return found
    return None


def first(chain: Chain, names: tuple[str, ...]) -> Any:
    for record in chain:
        for name in names:
            if (value := record.get(name)) and not isinstance(value, dict | list):
                return value
    return None


def model_of(chain: Chain) -> str:
    sides = [side for name in ("response", "request") if isinstance(side := chain[-1].get(name), dict)]
    if model := first(chain + sides, _MODEL):
        return str(model)
    in_url = re.search(r"/model/(.+)/(?:converse|invoke)|/models/([^/:]+):", str(chain[-1].get("url", "")))
    return unquote(in_url[1] or in_url[2]).rpartition("/")[2] if in_url else ""


def passes_of(chain: Chain, model: str) -> tuple[list[tuple[str, Counts]], int]:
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

    def __init__(self, rows: Rows, findings: Findings, tags: tuple[str, ...]) -> None:
        self._rows, self._findings = rows, findings
        self._tag_names = _TAGS | {name: (name,) for name in tags if name not in _TAGS and name != "model"}
        self._stream: Chain | None = None
        self._stream_ended = False

    def take(self, chain: Chain) -> None:
        kinds = [record.get("type") for record in chain[1:]]
        if "message_delta" in kinds:
            if self._stream is None:
                raise ValueError("it continues a stream whose message_start is missing")
            # Counts in a delta are totals so far, and only the opening event splits writes by lifetime.
            self._stream[0] = self._stream[0] | {name: v for name, v in chain[0].items() if v is not None}
            self._stream_ended = True
        elif "message_start" in kinds:
            self.finish()
            self._stream, self._stream_ended = chain, False
        elif str(chain[-1].get("cache_hit")).lower() == "true":
            self._findings.notes[_GATEWAY_ANSWERS] += 1
        else:
            self._add(chain, 0)

    def finish(self) -> None:
        chain, self._stream = self._stream, None
        if chain:
            self._add(chain, 0 if self._stream_ended else Caveat.PARTIAL_OUTPUT.value)

    def _add(self, chain: Chain, flags: int) -> None:
        model = model_of(chain)
        steps, caveats = passes_of(chain, model)
        when = read_time(first(chain, _TIME))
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
        present = set().union(*records)
        for tag, names in self._tag_names.items():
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
    return f"{name} {model}" if is_chunk else f"{name} {model} {first(chain, _TIME[:2])} {sum(steps[0][1][:-2])}"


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
