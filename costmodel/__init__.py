"""Decide whether, and how, LLM prompt caching pays. Each name here loads only what it needs."""

import importlib
from typing import Any

_HOMES = {
    "InputError": "errors",
    "prices": "catalog.views",
    "price_history": "catalog.views",
    "price_changes": "catalog.views",
    "import_litellm": "catalog.litellm",
    "breakeven": "scenario.outcome",
    "compare_options": "scenario.options",
    "compare_models": "scenario.options",
    "sweep": "scenario.sweeps",
    "bill": "usage.bills",
    "read_usage": "usage.bills",
    "collect": "usage.archive.collect",
    "sample_usage": "usage.sample",
    "replay_usage": "replay.bills",
    "advise": "replay.advice",
    "explain": "replay.causes",
    "simulate": "prefix.simulation",
    "diff": "prefix.breaks",
    "find_breaks": "prefix.breaks",
    "place_breakpoints": "prefix.placement",
    "sample_requests": "prefix.sample",
    "variance": "finance.bridge",
    "reconcile": "finance.reconciliation",
    "forecast": "finance.projection",
    "showback": "finance.allocation",
    "report": "reports.export",
    "compact_or_continue": "scenario.decisions",
    "switch_model": "scenario.decisions",
    "pad_prefix": "scenario.decisions",
    "warm_up": "scenario.decisions",
    "batch_or_cache": "scenario.decisions",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'costmodel' has no attribute {name!r}")
    return getattr(importlib.import_module(f"costmodel.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
