"""Widget pages for JupyterLab and Voila. Each notebook shows one."""

import importlib
from typing import Any

_HOMES = {
    "BreakEvenLab": "breakeven",
    "header": "page",
    "UsageLab": "usage",
    "DecisionLab": "decisions",
    "PrefixLab": "prefix",
    "FinanceLab": "finance",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'costmodel.lab' has no attribute {name!r}")
    return getattr(importlib.import_module(f"costmodel.lab.{_HOMES[name]}"), name)
