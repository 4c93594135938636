"""Write a seeded, generated Claude Code folder, and return its true totals.

It has what a reader must get right: a row for each content block, placeholder output counts, subagents,
resumed sessions that copy their history, usage quoted in tool results, and half-written last lines.
"""

import json
import math
import random
import uuid
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

_START = datetime(2026, 10, 1, tzinfo=UTC).timestamp()
_WORDS = ["test", "file", "cache", "value", 'get("id")', "return", "\n", "\t", "config", "the", "of", "命中"]


class _Writer:
    def __init__(self, root: Path, seed: int) -> None:
        self.root, self.rng, self.size = root, random.Random(seed), 0
        self.truth: Counter[str] = Counter()
        self.pool = " ".join(self.rng.choices(_WORDS, [20] * 6 + [12, 6, 20, 20, 20, 0.2], k=200_000))

    def text(self, median: int) -> str:
        length = min(int(self.rng.lognormvariate(math.log(median), 1.1)), 90_000)
        start = self.rng.randrange(len(self.pool) - length)
        return self.pool[start : start + length]

    def name(self) -> str:
        return str(uuid.UUID(int=self.rng.getrandbits(128)))

    def save(self, path: str, lines: list[str]) -> None:
        torn = '{"parentUuid":null,"message":{"usage":{"input_tok' if self.rng.random() < 0.05 else ""
        (file := self.root / "projects/generated" / path).parent.mkdir(parents=True, exist_ok=True)
        self.size += file.write_bytes(("\n".join(lines) + "\n" + torn).encode())

    def thread(self, session: str, now: float, turns: int, agent: str = "") -> list[str]:
        rng, lines = self.rng, []
        model = rng.choice(["claude-opus-4-6", "claude-sonnet-4-6", "claude-haiku-4-5-20251001"])
        ttl, seconds = rng.choice([("5m", 300), ("1h", 3600)])
        cached, fresh = 0, rng.randint(9000, 24_000)

        def row(kind: str, **body: Any) -> None:
            time = datetime.fromtimestamp(now, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")
            head = {"parentUuid": self.name(), "isSidechain": bool(agent)} | ({"agentId": agent} if agent else {})
            foot = {"type": kind, "uuid": self.name(), "timestamp": time, "cwd": "/generated", "sessionId": session}
            lines.append(
                json.dumps(head | body | foot | {"version": "2.1.140"}, separators=(",", ":"), ensure_ascii=False)
            )

        for _ in range(turns):
            output = rng.randint(50, 900)
            counts = {"requests": 1, "uncached_input": 3, "cache_read": cached, "output": output}
            self.truth.update(counts | {f"cache_write_{ttl}": fresh})
            split = {
                "ephemeral_5m_input_tokens": 0,
                "ephemeral_1h_input_tokens": 0,
                f"ephemeral_{ttl}_input_tokens": fresh,
            }
            usage = {"input_tokens": 3, "cache_creation_input_tokens": fresh, "cache_read_input_tokens": cached}
            usage |= {"cache_creation": split, "output_tokens": output, "service_tier": "standard"}
            call = self.name()
            for left in reversed(range(rng.randint(1, 3))):
                now += 2
                message = {"model": model, "id": f"msg_{call}", "type": "message", "role": "assistant"}
                message |= {
                    "content": [{"type": "text", "text": self.text(500)}],
                    "stop_reason": None if left else "tool_use",
                }
                row(
                    "assistant",
                    message=message | {"usage": usage | {"output_tokens": 8} if left else usage},
                    requestId=f"req_{call}",
                )
            quoted = {"usage": usage} if not agent and rng.random() < 0.02 else {}
            if quoted:
                child = self.name()[:16]
                self.save(
                    f"{session}/subagents/agent-{child}.jsonl", self.thread(session, now, rng.randint(3, 35), child)
                )
            now += (gap := rng.lognormvariate(2, 2))
            result = {"type": "tool_result", "content": self.text(2500)}
            row(
                "user",
                message={"role": "user", "content": [result]},
                toolUseResult={"file": self.text(3000)} | quoted,
            )
            context = (cached + fresh) % 180_000
            cached = context if gap <= seconds and rng.random() > 0.005 else 0
            fresh = context - cached + output + rng.randint(100, 2000)
        return lines


def write_transcripts(root: Path, megabytes: float, seed: int) -> Counter[str]:
    writer, lines = _Writer(root, seed), []
    while writer.size < megabytes * 1e6:
        rng, session = writer.rng, writer.name()
        copied = lines if rng.random() < 0.08 else []
        lines = writer.thread(
            session, _START + rng.uniform(0, 85 * 86400), min(int(rng.lognormvariate(4, 1.2)) + 2, 1500)
        )
        writer.save(f"{session}.jsonl", copied + lines)
    return writer.truth
