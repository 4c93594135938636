"""The names of columns and counts, and how to tell a name that holds tokens from one that does not."""

import functools
import re
from collections.abc import Mapping

from costmodel.billing.periods import time_zone
from costmodel.billing.rates import SELECTORS
from costmodel.catalog.buckets import METERS, OUTPUT, READ, UNCACHED, UNSPLIT_WRITE
from costmodel.errors import InputError, did_you_mean
from costmodel.usage.request import check_choice

INPUT = "input"
"""An input count whose layout or total must show whether it includes the cached tokens."""
WITH_CACHE = "input_with_cache"
ALL_WRITES = "cache_write"
"""All writes, those counted under single lifetimes included."""
INPUTS = (INPUT, UNCACHED, WITH_CACHE)
COUNTS = (UNCACHED, WITH_CACHE, READ, ALL_WRITES, UNSPLIT_WRITE, OUTPUT, *METERS)
FIELDS = ("time", "end", "started", "model", "id", "thread", "requests", "reported_cost", *SELECTORS)
TIER_COLUMNS = ("tier", "usage_type", "mode")
_CHOICES = {"dates": ("dmy", "mdy"), "decimal": ("comma", "point"), "rows": ("calls", "sums")}
SETTINGS = (*_CHOICES, "sheet", "ignore", "zone")

_TOKENS = re.compile(r"token|(?:^|_)toks?(?:_|$)|令牌|(?:^|_)cache_?(?:read|write|creation)")
_COUNTED = re.compile(
    r"cache|input|output|prompt|completion|reasoning|thinking|thought|searches|search_(?:count|requests|calls)"
    r"|(?:^|_)(?:in|out|sent|received|generated|reads?|writes?|written|hits?|miss(?:es)?|reused|answer|reply|gen)(?:_|$)"
    r"|^response$|输入|输出|缓存|命中|提示|补全"
)
_NOT_A_COUNT = re.compile(
    r"max|limit|budget|estimate|remaining|quota|threshold|cost|price|tokenizer|latency|duration|expir|百分|率|费|价|金额"
    r"|(?:^|_)(?:min|rate|ratio|pct|percent|share|usd|cny|eur|per|ms|s|secs?|seconds|time|at|ttl|window|ids?|version|key"
    r"|hash|name|type|chars|characters|words|bytes|status|index|score|enabled|is|has|access|refresh|auth|api)(?:_|$)"
    r"|^cache_hit$"
)
_NUMBER_IN_TEXT = re.compile(
    r"""(?i)\b([\w.]{0,40}token[\w.]{0,40})\\*["']?(?:, ?["']value["'])?\s*[:=]\s*"""  # a name,
    r"""(?:\{[^{}]{0,200}?[:=]\s*)?(?:\\*["'])?[1-9]\d*(?![\w-])"""  # then a number or an object that has one
    r"|\b[1-9][\d,]* (?:\w+ )?(tokens)\b"
)


@functools.lru_cache(maxsize=2**12)
def normal(name: str) -> str:
    """`Cache Read `, `cache-read` and `cache.read` are `cache_read`."""
    return re.sub(r"[\W_]+", "_", name.lower()).strip("_")


def words_of(name: str) -> str:
    """Like `normal`, and `cacheRead` is `cache_read` too."""
    return normal(re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name))


def is_count(name: str) -> bool:
    """Whether it is one of the usage table's own counts."""
    return name in COUNTS or bool(re.fullmatch(r"cache_write_[1-9]\d{0,4}[smhd]", name))


@functools.lru_cache(maxsize=2**12)
def names_tokens(name: str) -> bool:
    """Whether a number under this name, wherever it stands, counts tokens that were used."""
    return bool(_TOKENS.search(words_of(name))) and not _NOT_A_COUNT.search(words_of(name))


@functools.lru_cache(maxsize=2**12)
def is_count_like(name: str) -> bool:
    """The looser test for a column of a table of usage."""
    return names_tokens(name) or (bool(_COUNTED.search(words_of(name))) and not _NOT_A_COUNT.search(words_of(name)))


def may_count(name: str) -> bool:
    """The loosest test, for a table in which no column is known to be the output."""
    return not _NOT_A_COUNT.search(words_of(name)) and not re.search("^unnamed|year|code|number|^no$|^n$|^row", name)


def tokens_named_in(text: str) -> str:
    """The name of the first token count in any text, or nothing."""
    for mention in re.finditer("(?i)token", text):
        found = _NUMBER_IN_TEXT.search(text, max(mention.start() - 40, 0), mention.end() + 260)
        if found and names_tokens(name := found[1] or found[2]):
            return name
    return ""


def parse_mapping(mapping: str | Mapping[str, str] | None) -> dict[str, str]:
    """The `columns` option: our name for some of the user's columns, and settings."""
    if isinstance(mapping, str):
        if not all("=" in pair for pair in mapping.split(",")):
            raise InputError(f"columns: write {mapping!r} like {WITH_CACHE}=prompt,cache_read=cached,output=out.")
        mapping = dict(pair.split("=", 1) for pair in mapping.split(","))
    parsed = {normal(ours): theirs.strip() for ours, theirs in (mapping or {}).items()}
    for name in parsed:
        if name not in (*FIELDS, *SETTINGS) and not is_count(name):
            hint = f" Say {UNCACHED} if it leaves cached tokens out, or {WITH_CACHE}." if "input" in name else ""
            near = did_you_mean(name, (*COUNTS, *FIELDS, *SETTINGS))
            raise InputError(f"columns: {name!r} is not a usage column.{hint or near}")
    parsed = {name: value if name in ("sheet", "ignore", "zone") else normal(value) for name, value in parsed.items()}
    for name, choices in _CHOICES.items():
        check_choice(f"columns: {name}", parsed.get(name), choices)
    time_zone(parsed.get("zone", "UTC"), "columns: zone")
    return parsed


def ignored(mapping: Mapping[str, str]) -> set[str]:
    return {normal(name) for name in mapping.get("ignore", "").split("+")}
