"""The names of what is billed."""

from collections.abc import Iterable

from costmodel.units import parse_duration

UNCACHED, READ, OUTPUT = "uncached_input", "cache_read", "output"
WRITE_PREFIX = "cache_write_"
UNSPLIT_WRITE = "cache_write_unknown"
"""A write whose lifetime was not recorded. Billing moves it to the model's default lifetime."""
STORAGE, SEARCHES = "storage_token_hours", "web_searches"
TOOL_CALLS = "paid_tool_calls"
"""Uses of a provider's other tools, such as making an image. No rate is known, so they are listed as unpriced."""
METERS = (STORAGE, SEARCHES, TOOL_CALLS)


def is_write(name: str) -> bool:
    return name.startswith(WRITE_PREFIX)


def is_input(name: str) -> bool:
    return name in (UNCACHED, READ) or is_write(name)


def is_billable(name: str) -> bool:
    return is_input(name) or name == OUTPUT or name in METERS


def write_seconds(bucket: str) -> float:
    return float("inf") if bucket == UNSPLIT_WRITE else parse_duration(bucket.removeprefix(WRITE_PREFIX), bucket)


def bucket_label(name: str) -> str:
    """`cache_write_5m` is "Cache write, 5 min"."""
    if is_write(name) and name != UNSPLIT_WRITE:
        length = name.removeprefix(WRITE_PREFIX)
        return f"Cache write, {length[:-1]} {length[-1].replace('m', 'min')}"
    return {UNSPLIT_WRITE: "Cache write", STORAGE: "Storage (token-hours)"}.get(name) or name.replace(
        "_", " "
    ).capitalize()


def in_order(names: Iterable[str]) -> list[str]:
    """Input, read, writes from short to long, output, meters."""
    rank = {UNCACHED: 0, READ: 1, OUTPUT: 3, STORAGE: 4, SEARCHES: 5, TOOL_CALLS: 6}
    return sorted(set(names), key=lambda n: (rank.get(n, 2), write_seconds(n) if is_write(n) else 0))
