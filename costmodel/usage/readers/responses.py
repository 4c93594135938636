"""API responses, and the envelopes that loggers put around them."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import unquote

import msgspec

from costmodel.usage.counts.calls import Call, IdKind
from costmodel.usage.counts.names import is_count, names_tokens, normal
from costmodel.usage.logs.records import (
    TEXT_LISTS,
    Record,
    dig,
    each,
    first,
    is_number,
    is_text,
    leaves,
    object_at,
    objects_in,
)
from costmodel.usage.privacy import TEXT_COLUMNS
from costmodel.usage.readers.base import Reader
from costmodel.usage.readers.fees import reported_cost, tool_fees
from costmodel.usage.readers.passes import passes
from costmodel.usage.request import Wanted

Chain = Sequence[Record]
"""A usage object, then each object around it, outermost last."""

NO_USAGE = "it is a finished response with no usage, so its cost is unknown"
_USAGE = ("usage", "usageMetadata", "usage_metadata", "usage_object", "token_usage")
_ENVELOPES = ("response", "body", "result", "message", "metadata", "data", "x_groq", "interaction", "chunk")
_MODEL = ("model", "modelVersion", "model_version", "modelId", "model_id", "model_name", "request_model")
_CREATED = ("created", "created_at")
_TIME: tuple[str, ...] = (
    *_CREATED,
    "createTime",
    "create_time",
    "startTime",
    "time",
    "timestamp",
    "recorded_at",
    "ts",
    "datetime",
)
_TIME += ("@timestamp", "createdAt", "start_time", "date")
_ID = ("id", "responseId", "response_id", "request_id", "requestId")
_TAGS = {
    "thread": ("thread", "thread_id", "session_id", "sessionId", "conversation_id"),
    "service_tier": ("service_tier", "serviceTier", "trafficType", "traffic_type"),
    **{name: (name,) for name in ("speed", "inference_geo", "completion_window", "cache_mode", "cache_hit", "batch")},
    **{name: (name,) for name in ("team", "team_id", "project", "workspace", "user", "end_user", "api_key", "feature")},
}
_NOT_TAGS = {*_MODEL, *_TIME, *_ID, *_ENVELOPES, *TEXT_COLUMNS, "url", "custom_id", "endTime", "requests", "started"}
_NOT_TAGS |= {"uuid", "refused_as"}
_DEEPEST = 4


class Responses(Reader):
    stateless = True

    def recognises(self, record: Record) -> bool:
        return bool(self.chains(record)) or any(map(_is_finished, enveloped(record)))

    def chains(self, record: Record) -> list[Chain]:
        if (own := find_usage(record)) is None:
            return []
        # A record may hold further responses, such as a retry. Their ids tell them from copies.
        others = _nested({name: v for name, v in record.items() if name not in _ENVELOPES}, ()) if len(own) > 2 else ()
        return [own, *(chain for chain in others if "id" in chain[1] and "id" in own[1])]

    def read(self, record: Record) -> Iterator[Call]:
        if not (chains := self.chains(record)):
            raise ValueError(NO_USAGE)
        self.log.findings.columns |= set(map(normal, record)) if self.log.wanted.columns else set()
        used = {id(part) for chain in chains for part in (chain[0], chain[1].get("tool_usage"), record.get("request"))}
        echoes = {name: value for name, value in leaves(record, "", used) if is_number(value) and names_tokens(name)}
        for chain in chains:
            yield from calls_of(chain, self.log.wanted, echoes if chain is chains[0] else {})


class NestedResponses(Responses):
    """Responses under any other name. Only usage that has a model beside it is taken for a call."""

    def chains(self, record: Record) -> list[Chain]:
        return list(_nested(record, ()))


def find_usage(record: Record, around: tuple[Record, ...] = ()) -> Chain | None:
    """The record's own usage object, or else that of a response inside it."""
    chain = (record, *around)
    for name in _USAGE:
        if isinstance(usage := record.get(name), dict) and usage:
            return [usage, *chain]
    for name in _ENVELOPES if len(around) < _DEEPEST else ():
        inner = record.get(name)
        if isinstance(inner, str) and inner.startswith("{") and '"usage' in inner and isinstance(record, dict):
            inner = record[name] = msgspec.json.decode(inner)
        if isinstance(inner, dict) and (found := find_usage(inner, chain)):
            return found
    return None


def enveloped(record: Record, depth: int = 0) -> Iterator[Record]:
    """The record, and each object that it wraps."""
    yield record
    for name in _ENVELOPES if depth < _DEEPEST else ():
        if isinstance(inner := record.get(name), dict):
            yield from enveloped(inner, depth + 1)


def _is_finished(response: Record) -> bool:
    if response.get("object") == "response":
        return response.get("status") not in ("queued", "in_progress", "failed")
    is_message = response.get("type") == "message" and "model" in response
    has_reply = response.get("object") in ("chat.completion", "text_completion") or "candidates" in response
    return is_message or has_reply or bool(first([response], _MODEL) and response.keys() & {"choices", *_USAGE})


def _nested(value: object, around: tuple[Record, ...]) -> Iterator[Chain]:
    if isinstance(value, list):
        yield from (chain for item in objects_in(value) for chain in _nested(item, around))
    elif isinstance(value, dict) and first([value], _MODEL) and (chain := find_usage(value, around)):
        yield chain
    elif isinstance(value, dict) and len(around) < _DEEPEST:
        for name in value.keys() - TEXT_LISTS:
            yield from _nested(value[name], (value, *around))


def model_of(chain: Chain) -> object:
    sides = (object_at(chain[-1], name) for name in ("response", "request", "response_metadata"))
    return first(chain[1:], _MODEL) or first([chain[0], *sides], _MODEL) or each(chain[-1].get("url"), _model_in_url)


def _model_in_url(url: object) -> str:
    found = re.search(r"/model/(.+)/(?:converse|invoke)|/models/([^/:]+):", str(url))
    return unquote(found[1] or found[2]).rpartition("/")[2] if found else ""


def calls_of(chain: Chain, wanted: Wanted, echoes: Record) -> Iterator[Call]:
    """The call of one response, in as many rows as it has passes."""
    usage, response, outermost = chain[0], chain[1], chain[-1]
    mapped = {
        ours: v for ours, theirs in wanted.columns.items() for name, v in outermost.items() if normal(name) == theirs
    }
    tags = dict(_tags(chain, wanted)) | {name: v for name, v in mapped.items() if name in _TAGS}
    name, time = mapped.get("id") or first(chain[1:], _ID), mapped.get("time") or first(chain[1:], _TIME)
    has_own_id = bool(response.keys() & {"object", "type"} and first([response], _ID))
    kind = IdKind.WITH_SIZE if has_own_id and not first([response], _CREATED) else IdKind.WITH_TIME
    # Each of Gemini's chunks has the counts so far.
    kind = IdKind.UNIQUE if "id" not in response and first([response], ("responseId", "response_id")) else kind
    for call in passes(mapped.get("model") or model_of(chain), usage, response, tags):
        call.time, call.id, call.id_kind = time, name, kind
        if "step" not in call.details:
            call.usage, call.echoes = {**call.usage, **tool_fees(chain)}, echoes
            call.details = reported_cost(chain)
            if is_number(requests := first(chain, ["requests"])):  # some frameworks add up a run's calls
                call.usage = {name: count for name, count in call.usage.items() if name != "requests"}
                call.details = {**call.details, "requests": requests}
        yield call


def _tags(chain: Chain, wanted: Wanted) -> Iterator[tuple[str, object]]:
    extras = [extra for record in chain for name in ("tags", "metadata") if (extra := object_at(record, name))]
    if wanted.detail:
        # A response's own fields are not tags, but those of the user's record around it are.
        wrappers = [record for record in chain[1:] if not record.keys() & {"object", "type", "candidates"}]
        for name, value in (item for record in wrappers + extras for item in record.items()):
            if is_text(value) and name not in _NOT_TAGS and not is_count(name):
                yield name, value
    records = [*chain, *extras]
    present = {name for record in records for name in record}
    for tag, names in ({name: (name,) for name in wanted.tags if name != "model"} | _TAGS).items():
        if not present.isdisjoint(names) and (value := first(records, names)):
            yield tag, each(value, _tier) if tag == "service_tier" else value
    if tier := dig(chain[1], "serviceTier", "type"):
        yield "service_tier", tier
    if "custom_id" in chain[-1] and len(chain) > 2:
        yield "service_tier", "batch"
    details = object_at(chain[0], "prompt_tokens_details") or object_at(
        chain[0], "x_details", 0, "prompt_tokens_details"
    )
    if mode := first([details], ("cache_type", "cache_creation_input_tokens")):
        yield "cache_mode", each(mode, _cache_mode)
    if reason := dig(chain[1], "diagnostics", "cache_miss_reason", "type"):
        yield "miss_reason", reason


def _cache_mode(given: object) -> str:
    """Alibaba names the kind of cache, or shows it by reporting writes."""
    return "implicit" if given == "implicit" else "explicit" if given else ""


def _tier(given: object) -> str:
    return str(given).lower().removeprefix("on_demand_")
