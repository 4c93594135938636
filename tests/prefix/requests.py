"""Generated request bodies."""

import random


def words(count, seed=0):
    return " ".join(random.Random(seed).choices(["cache", "token", "price", "prompt", "model", "reply"], k=count))


def text(content, ttl=None, key="cache_control"):
    marker = {} if ttl is None else {key: {"type": "ephemeral"} | ({"ttl": ttl} if ttl else {})}
    return {"type": "text", "text": content} | marker


def chat(model, *turns, **more):
    """Messages that alternate from the user. A turn may also be a (role, content) pair."""
    roles = [turn if isinstance(turn, tuple) else (("user", "assistant")[i % 2], turn) for i, turn in enumerate(turns)]
    return {"model": model, "messages": [{"role": role, "content": content} for role, content in roles], **more}
