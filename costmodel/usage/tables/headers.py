"""What each column of a table is: a count, a field of the call, or a tag."""

import functools
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

from costmodel.billing.caveats import Caveat
from costmodel.billing.rates import SELECTORS
from costmodel.catalog.buckets import OUTPUT
from costmodel.usage.counts.calls import Call, IdKind
from costmodel.usage.counts.layouts import HARMLESS, TABLE_LAYOUTS, meaning_of
from costmodel.usage.counts.names import FIELDS, INPUTS, TIER_COLUMNS, ignored, is_count, is_count_like, may_count
from costmodel.usage.privacy import TEXT_COLUMNS, WELL_KNOWN
from costmodel.usage.request import Wanted

_USUAL = {
    "time": "time timestamp datetime date day created_at created start_time starttime time_utc date_utc timestamp_utc "
    "usage_date ts hour week month",
    "model": "model model_name model_id",
    "requests": "requests calls request_count num_requests api_requests api_calls n_requests n_calls call_count",
    "id": "response_id message_id generation_id call_id request_id id",
    "started": "started",
    "reported_cost": "reported_cost spend",
    "batch": "is_batch",
    "ttl": "ttl cache_ttl",
    "span": "_span",
    "caveats": "_caveats",
}
_DETAILS = ("requests", "end", "started", "reported_cost", "upstream_cost", "span", "caveats", "date")


@dataclass(frozen=True)
class Export:
    """A provider's own table. `fields` maps our name to theirs, with spaces between alternatives."""

    needs: str
    fields: Mapping[str, str] = field(default_factory=dict)
    drop: str = ""
    """A pattern for columns that must not become tags."""
    has_periods: bool = True


DEEPSEEK = Export(
    "model type price amount",
    {"time": "start_time_iso utc_date", "end": "end_time_iso", "type": "type", "amount": "amount", "price": "price"},
    drop="api_key",
)
EXPORTS = (
    Export(
        "usage_date_utc usage_input_tokens_no_cache",
        {"time": "usage_date_utc", "model": "model_version model", "service_tier": "usage_type"},
    ),
    Export(
        "num_model_requests input_tokens",
        {"time": "start_time start_time_iso", "end": "end_time end_time_iso", "requests": "num_model_requests"},
        drop=".*_time_iso",
    ),
    DEEPSEEK,
    Export(
        "generation_id tokens_prompt",
        {
            "model": "model_permaslug",
            "reported_cost": "cost_total",
            "upstream_cost": "byok_usage_inference",
            "host": "provider_name",
            "service_tier": "variant",
        },
        drop="(cost|finish_reason)_.*|.*_ms|cancelled|streamed",
        has_periods=False,
    ),
)


@dataclass(frozen=True)
class Header:
    """The columns to read. Each mapping gives the table's own name for one of ours."""

    fields: Mapping[str, str]
    counts: tuple[str, ...]
    tags: Mapping[str, str]
    export: Export | None

    @property
    def columns(self) -> list[str]:
        return list(dict.fromkeys([*self.fields.values(), *self.counts, *self.tags.values()]))


def export_of(names: Collection[str]) -> Export | None:
    return next((export for export in EXPORTS if all(name in names for name in export.needs.split())), None)


def is_usage(names: Collection[str], mapping: Mapping[str, str]) -> bool:
    """Whether these are the columns of a table of usage."""
    if any(re.fullmatch(r"\d[\d_tz]{3,}", name) for name in names):  # a row of data, with a date or an amount
        return False
    if not any(is_count_like(name) or name in mapping.values() or name == "amount" for name in names):
        return False
    roles = meaning_of(names, mapping, TABLE_LAYOUTS).roles
    return bool(export_of(names)) or any(
        role in INPUTS or (is_count(role) and (is_count(name) or name in mapping.values()))
        for name, role in roles.items()
    )


def header_of(names: tuple[str, ...], wanted: Wanted) -> Header:
    return _header(names, tuple(wanted.columns.items()), wanted.tags, wanted.detail)


@functools.lru_cache(maxsize=2**8)
def _header(names: tuple[str, ...], pairs: tuple[tuple[str, str], ...], asked: tuple[str, ...], detail: bool) -> Header:
    mapping, export = dict(pairs), export_of(names)
    usable = [name for name in names if name not in ignored(mapping)]
    mapped = {ours: theirs for ours, theirs in pairs if ours in FIELDS and theirs in names}
    unclaimed = [name for name in usable if name not in mapping.values()]
    choices = _USUAL | dict(export.fields if export else {})
    found = {ours: next((n for n in theirs.split() if n in unclaimed), "") for ours, theirs in choices.items()}
    fields = {ours: theirs for ours, theirs in (found | mapped).items() if theirs}
    if fields.get("time") in ("time", "hour") and (day := next((n for n in ("date", "day") if n in unclaimed), "")):
        fields["date"] = day
    rest = [n for n in names if n not in fields.values() and not (export and re.fullmatch(export.drop, n))]
    roles = meaning_of(rest, mapping, TABLE_LAYOUTS).roles
    is_billed = {name: role != HARMLESS for name, role in roles.items()}
    is_suspect = is_count_like if OUTPUT in roles.values() or export else may_count
    counts = [n for n in rest if is_billed.get(n, is_suspect(n) and n not in (*SELECTORS, *WELL_KNOWN))]
    everything = detail or bool(export and export.has_periods)
    tags = {
        name: name
        for name in rest
        if name in (*asked, *SELECTORS, *TIER_COLUMNS, "cache_hit", "unit", "units")
        or (
            everything
            and not _is_noise(name)
            and not (name in roles and is_count_like(name))
            and not is_billed.get(name)
        )
    }
    tags |= {name: name for name in asked if name in fields.values() and name not in (*FIELDS, "day", "month", "hour")}
    tags |= {ours: fields.pop(ours) for ours in list(fields) if ours in (*SELECTORS, "thread", "host", "ttl")}
    return Header(fields, tuple(counts), tags, export)


def _is_noise(name: str) -> bool:
    return name in (*TEXT_COLUMNS, OUTPUT) or name.startswith("unnamed_")


def call_of(columns: Mapping[str, object], header: Header) -> Call:
    """A row, or whole columns, as a named record."""
    fields = {ours: columns[theirs] for ours, theirs in header.fields.items()}
    details = {name: fields[name] for name in _DETAILS if name in fields}
    if header.export and header.export.has_periods:
        details["caveats"] = Caveat.EXPORTED.value
    elif header.fields.get("time") in ("hour", "week", "month"):
        details[header.fields["time"]] = True
    if header.export or header.fields.get("time", "").endswith("_utc"):
        details["in_utc"] = True
    kind = IdKind.WITH_TIME if header.fields.get("id") == "id" or header.export else IdKind.WITH_SIZE
    return Call(
        fields.get("model"),
        {name: columns[name] for name in header.counts},
        fields.get("time"),
        fields.get("id"),
        kind,
        {ours: columns[theirs] for ours, theirs in header.tags.items()},
        TABLE_LAYOUTS,
        details=details,
    )
