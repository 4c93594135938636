"""The shape of a price file. Prices are per million tokens."""

from datetime import date
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta, field

from costmodel.catalog.values import ALWAYS, NEVER, Amount, Moment, Rate, Seconds, Share

Confidence = Literal["official", "official (quoted)", "two catalogues", "secondary", "user"]
Count = Annotated[int, Meta(ge=0, le=10**9)]
Text = Annotated[str, Meta(min_length=1)]
Hours = Annotated[str, Meta(pattern=r"^([01]\d|2[0-3]):[03]0-([01]\d|2[0-4]):[03]0$")]


class Record(msgspec.Struct, forbid_unknown_fields=True, frozen=True, kw_only=True):
    pass


class Dated(Record, frozen=True, kw_only=True):
    """In force from `from`, inclusive, to `until`, exclusive."""

    start: Moment = field(name="from", default_factory=lambda: ALWAYS)
    until: Moment = field(default_factory=lambda: NEVER)
    note: str = ""

    def covers(self, moment: float) -> bool:
        return self.start <= moment < self.until


class Adjustment(Record, frozen=True, kw_only=True):
    """A change of rates. Here a multiple refers to the same bucket's rate before the change.

    `input` scales reads and writes with it, unless `read` is given. `all` is `input` and `output`.
    """

    all: Rate | None = None
    input: Rate | None = None
    read: Rate | None = None
    output: Rate | None = None


class Tier(Adjustment, frozen=True, kw_only=True):
    """Reprices the whole request when its prompt is strictly longer than `over` tokens."""

    over: Count


class Price(Dated, frozen=True, kw_only=True):
    """One list price. Append an entry; never edit history. Multiples refer to `input`."""

    start: Moment = field(name="from")
    currency: Annotated[str, Meta(pattern="^[A-Z]{3}$")] = "USD"
    input: Amount
    output: Amount
    read: Rate | None = None
    explicit_read: Rate | None = None
    write: dict[str, Rate] = {}
    storage: Amount | None = None
    tiers: list[Tier] | None = None
    off_peak: Adjustment | None = None
    source: Text
    checked: date
    confidence: Confidence = "user"


class Modifier(Dated, frozen=True, kw_only=True):
    """Batch, flex, fast or regional pricing. Modifiers multiply each other."""

    names: list[Text]
    models: list[Text] = []
    rates: Adjustment
    cache_prices: bool = True
    long_context: Literal["applies", "waived", "unknown"] = "applies"
    excludes: list[Text] = []
    source: Text
    confidence: Confidence = "user"


class Lifetime(Dated, frozen=True, kw_only=True):
    """A lifetime that is sold, or under the key `auto` a cache that the provider manages."""

    write: Rate | None = None
    renews: bool = True
    read_keeps: Seconds | None = None
    storage: bool = False
    any_length: bool = False
    assumed: Seconds | None = None
    fades: tuple[Seconds, Seconds] | None = None
    detects_prefix: bool = False
    retentions: dict[str, Seconds] = {}
    setting: str = ""


class Matching(Record, frozen=True, kw_only=True):
    """How a request finds cached text. See docs/prices.md."""

    automatic: Literal["none", "message_ends", "common_prefix", "whole_units"] = "none"
    breakpoints: Count = 0
    marker: str = "breakpoint"
    excess_breakpoints: Literal["rejected", "last_apply"] = "last_apply"
    lookback: Count = 20
    lookup_first: Count = 0
    lookup_latest: Count = 0
    merges_tool_runs: bool = False
    marks_tools: bool = True
    longest_ttl_first: bool = False
    step: Annotated[int, Meta(ge=1)] = 1
    unit_interval: Count = 0
    holdback: Count = 0
    tool_overhead: Count = 0
    readable_after: Seconds = field(default_factory=lambda: Seconds(0))
    setting_defaults: dict[str, str] = {}
    settings: dict[str, Literal["tools", "system", "messages"]] = {}


class Cache(Record, frozen=True, kw_only=True):
    """Cache rules. The first lifetime is the provider's default."""

    lifetimes: dict[str, Lifetime]
    read: Rate | None = None
    explicit_read: Rate | None = None
    breakpoint_after_tail: bool = False
    matching: Matching = field(default_factory=Matching)
    source: str = ""
    note: str = ""


class Model(Record, frozen=True, kw_only=True):
    prices: list[Price] = []
    aliases: list[Text] = []
    min_prefix: Count | None = None
    cache: Cache | None = None
    strips_thinking: bool = False
    retired: Moment | None = None
    note: str = ""


class Alias(Dated, frozen=True, kw_only=True):
    """A name that bills as another model for a time."""

    name: Text
    model: Text


class Spelling(Record, frozen=True, kw_only=True):
    """How a host wraps model ids: one of `prefixes`, then the id, then one of `suffixes` or nothing."""

    prefixes: list[str]
    suffixes: list[str] = []
    host: str = ""
    modifier: str = ""
    dated_aliases: bool = True


class PeakHours(Dated, frozen=True, kw_only=True):
    """When the list price applies. At all other times an entry's `off_peak` does."""

    utc_offset_hours: Annotated[float, Meta(ge=-12, le=14)]
    hours: list[Hours]
    weekends: bool = True
    holidays: list[date] = []
    holidays_known_until: Moment = field(default_factory=lambda: NEVER)
    source: Text
    confidence: Confidence = "user"


class Discount(Dated, frozen=True, kw_only=True):
    """Comes off the provider's list prices, or off any price of the `models` named."""

    discount: Share
    models: list[Text] = []


class Provider(Record, frozen=True, kw_only=True):
    schema: Annotated[int, Meta(ge=1, le=1)]
    provider: Text
    shared: list[Any] = []
    cache: Cache | None = None
    web_search_per_thousand: Amount | None = None
    unbilled_refusals: list[Text] | None = None
    total_hides_reasoning: bool | None = None
    spellings: list[Spelling] = []
    aliases: list[Alias] = []
    modifiers: list[Modifier] = []
    peak_hours: list[PeakHours] = []
    discounts: list[Discount] = []
    models: dict[str, Model] = {}


def json_schema() -> dict[str, Any]:
    """The JSON Schema that editors check price files against."""
    schema = msgspec.json.schema(Provider, schema_hook=lambda kind: dict(kind.json_schema))  # type: ignore[attr-defined]
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
