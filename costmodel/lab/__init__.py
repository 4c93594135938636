"""The lab: one app for the browser, and each of its pages as a widget for notebooks."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from costmodel.lab.notebook import BreakEvenLab, DecisionLab, FinanceLab, Lab, PlanLab, PrefixLab, UsageLab

__all__ = ["BreakEvenLab", "DecisionLab", "FinanceLab", "Lab", "PlanLab", "PrefixLab", "UsageLab"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module 'costmodel.lab' has no attribute {name!r}")
    return getattr(importlib.import_module("costmodel.lab.notebook"), name)
