"""What a response says of money outside its token counts."""

from collections.abc import Sequence

from costmodel.catalog.buckets import SEARCHES, TOOL_CALLS
from costmodel.usage.logs.records import Record, Stack, dig, each, first, is_number, leaves, object_at, tally

_PAID_TOOLS = ("image_generation_call", "code_interpreter_call", "file_search_call")


def tool_fees(chain: Sequence[Record]) -> dict[str, object]:
    """Counts to add to the usage object. Those that no layout knows are named, like any other."""
    usage, response = chain[:2]
    if usage.keys() & {"server_tool_use_details", "server_side_tool_usage_details"}:
        return {}  # it counts its tools itself
    fees = dict(leaves(object_at(response, "tool_usage"), "tool_usage."))
    if "output" in response:
        stated = fees.pop("tool_usage.web_search.num_requests", None)
        fees[SEARCHES] = tally(response["output"], _is_search, b"web_search_call") if stated is None else stated
        fees[TOOL_CALLS] = tally(response["output"], lambda item: item.get("type") in _PAID_TOOLS, b'_call"')
    if "candidates" in response:
        fees[SEARCHES] = tally(response["candidates"], _queries, b"grounding")
    return {
        name.replace("tool_usage.web_search.num_requests", SEARCHES): count for name, count in fees.items() if count
    }


def _is_search(item: Record) -> bool:
    """Opening a page or finding text in one is not a search."""
    return item.get("type") == "web_search_call" and dig(item, "action", "type") in ("search", None)


def _queries(candidate: Record) -> int:
    found = dig(candidate, "groundingMetadata", "webSearchQueries")
    found = found or dig(candidate, "grounding_metadata", "web_search_queries")
    return len(found) if isinstance(found, list) else 0


def reported_cost(chain: Sequence[Record]) -> dict[str, object]:
    usage = chain[0]
    if is_number(ticks := usage.get("cost_in_usd_ticks")):
        return {"reported_cost": each(ticks, lambda count: count / 1e10)}  # type: ignore[operator]
    cost = usage.get("cost", chain[-1].get("spend", chain[-1].get("response_cost")))
    if not is_number(cost):
        return {}
    # With the customer's own key the vendor bills separately, and `cost` is only the gateway's fee.
    own_key, upstream = first([usage], ["is_byok"]), dig(usage, "cost_details", "upstream_inference_cost")
    if isinstance(own_key, Stack) and isinstance(upstream, Stack):
        upstream = Stack(paid if flag else 0 for flag, paid in zip(own_key.values, upstream.values, strict=True))
    return {"reported_cost": cost, "upstream_cost": upstream if own_key else 0}
