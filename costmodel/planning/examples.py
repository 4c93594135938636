"""Made-up workloads to start from."""

from costmodel.planning.workloads import SCHEMA

_OFFICE = [0.15] * 7 + [1] * 11 + [0.4] * 6
_CHAT = {
    "model": "claude-sonnet-4-6",
    "conversations": {"low": "30k", "likely": "60k", "high": "120k"},
    "hours": _OFFICE,
    "turns": {"low": 4, "likely": 6, "high": 8},
    "gap": "90s",
    "arrivals": "lognormal",
    "prefix": [{"name": "system", "tokens": 8000}],
    "growth": 500,
    "tail": 200,
    "output": 300,
}
_DOCUMENTS = {
    "model": "claude-sonnet-4-6",
    "conversations": "30k",
    "hours": _OFFICE,
    "turns": 3,
    "gap": "2m",
    "prefix": [
        {"name": "system", "tokens": 2000},
        {"name": "document", "tokens": {"low": "25k", "likely": "40k", "high": "60k"}, "variants": 200, "skew": 1},
    ],
    "tail": 150,
    "output": 400,
}
_TAGGING = {
    "model": "claude-haiku-4-5",
    "conversations": "200k",
    "prefix": [{"name": "system", "tokens": 6000}],
    "tail": 800,
    "output": 50,
    "can_wait": True,
}
_AGENT = {
    "model": "claude-sonnet-4-6",
    "conversations": 2000,
    "turns": 60,
    "gap": "90s",
    "arrivals": "lognormal",
    "prefix": [{"name": "tools", "tokens": "15k"}, {"name": "repository", "tokens": 5000, "variants": 40}],
    "growth": 1500,
    "output": 400,
}
NEW_ROUTE = {"model": "claude-sonnet-4-6", "conversations": "10k", "prefix": [{"name": "system", "tokens": 4000}]}
EXAMPLES: dict[str, dict[str, object]] = {
    name: {"schema": SCHEMA, "routes": routes}
    for name, routes in {
        "Help desk": {"chat": _CHAT, "documents": _DOCUMENTS, "tagging": _TAGGING},
        "Support chat": {"chat": _CHAT},
        "Document Q&A": {"documents": _DOCUMENTS},
        "Coding agent": {"agent": _AGENT},
    }.items()
}
