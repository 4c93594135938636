"""A generated agent conversation, with switches for the faults that break real caches."""

import json
import random
from collections.abc import Collection
from typing import Any

from costmodel.files import PathLike, replacing

KILLERS = {
    "clock": "A clock in the system prompt",
    "nonce": "A request id in the system prompt",
    "tool_order": "Tools in a changing order",
    "key_order": "JSON keys in a changing order",
    "tool_list": "A tool added mid-session",
    "sliding": "A sliding history window",
    "rewrite": "Old tool results trimmed",
    "wide_turn": "A turn of over 20 blocks",
    "thinking": "Thinking effort changed",
    "short": "A prefix below the minimum",
    "parallel": "All requests sent at once",
    "pause": "A two-hour pause",
}
_WORDS = "order refund invoice parcel address policy stock return credit account delivery warranty".split()  # noqa: SIM905
_TURNS = 8


def sample_requests(killers: Collection[str] = (), model: str = "claude-sonnet-4-6") -> list[dict[str, Any]]:
    """Eight generated requests in Anthropic's shape, 40 seconds apart."""
    rng = random.Random(5)

    def text(words: int) -> str:
        return " ".join(rng.choices(_WORDS, k=words // 60 if "short" in killers else words))

    rules = "Generated sample. " + text(3600)
    tools = [{"name": name, "description": text(260)} for name in ("find_order", "refund", "track", "escalate")]
    history: list[dict[str, Any]] = []
    requests = []
    for turn in range(_TURNS):
        late = turn >= _TURNS // 2
        parts = 24 if "wide_turn" in killers and turn == _TURNS // 2 else 1
        history.append(
            {"role": "user", "content": [{"type": "text", "text": text(720 // parts)} for _ in range(parts)]}
        )
        if "rewrite" in killers and late:
            history[2 * (turn - 4)] = {"role": "user", "content": "[trimmed]"}
        fields = [("order", {"type": "string"}), ("reason", {"type": "string"})]
        schema = {"type": "object", "properties": dict(fields[:: -1 if "key_order" in killers and turn % 2 else 1])}
        offered = [tool | {"input_schema": schema} for tool in tools[: 4 if "tool_list" in killers and late else 3]]
        header = f"The time is 09:{turn:02}:17. " if "clock" in killers else ""
        header += f"Request {0x9E3779B9 * (turn + 1):x}. " if "nonce" in killers else ""
        shift = turn % 3 * ("tool_order" in killers)
        body = {
            "model": model,
            "tools": offered[shift:] + offered[:shift],
            "system": [{"type": "text", "text": header + rules, "cache_control": {"type": "ephemeral"}}],
            "messages": history[-5:] if "sliding" in killers else list(history),
            "cache_control": {"type": "ephemeral"},
        }
        if "thinking" in killers:
            body["output_config"] = {"effort": "max" if late else "low"}
        seconds = 0 if "parallel" in killers else 40 * turn + 7200 * ("pause" in killers and late)
        requests.append({"time": seconds, "request": body})
        history.append({"role": "assistant", "content": text(180)})
    return requests


def write_sample_requests(path: PathLike) -> int:
    """The conversation with a clock in its system prompt, so that there is a fault to find."""
    requests = sample_requests(["clock"])
    with replacing(path) as scratch:
        scratch.write_text("".join(json.dumps(request) + "\n" for request in requests), encoding="utf-8")
    return len(requests)
