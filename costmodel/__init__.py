"""Decide whether, and how, LLM prompt caching pays. Each name here loads only what it needs."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # so that editors see each name's signature
    from costmodel.catalog.litellm import import_litellm as import_litellm
    from costmodel.catalog.views import price_changes as price_changes
    from costmodel.catalog.views import price_history as price_history
    from costmodel.catalog.views import prices as prices
    from costmodel.errors import InputError as InputError
    from costmodel.errors import Question as Question
    from costmodel.finance.allocation import showback as showback
    from costmodel.finance.bridge import variance as variance
    from costmodel.finance.projection import forecast as forecast
    from costmodel.finance.reconciliation import reconcile as reconcile
    from costmodel.planning.fitting import fit_workload as fit_workload
    from costmodel.planning.planner import plan as plan
    from costmodel.prefix.breaks import diff as diff
    from costmodel.prefix.breaks import find_breaks as find_breaks
    from costmodel.prefix.placement import place_breakpoints as place_breakpoints
    from costmodel.prefix.sample import sample_requests as sample_requests
    from costmodel.prefix.simulation import simulate as simulate
    from costmodel.replay.advice import advise as advise
    from costmodel.replay.bills import replay_usage as replay_usage
    from costmodel.replay.causes import explain as explain
    from costmodel.reports.export import report as report
    from costmodel.reports.share import share as share
    from costmodel.reports.shared_plan import share_plan as share_plan
    from costmodel.scenario.decisions import batch_or_cache as batch_or_cache
    from costmodel.scenario.decisions import compact_or_continue as compact_or_continue
    from costmodel.scenario.decisions import pad_prefix as pad_prefix
    from costmodel.scenario.decisions import switch_model as switch_model
    from costmodel.scenario.decisions import warm_up as warm_up
    from costmodel.scenario.options import compare_models as compare_models
    from costmodel.scenario.options import compare_options as compare_options
    from costmodel.scenario.outcome import breakeven as breakeven
    from costmodel.scenario.sweeps import sweep as sweep
    from costmodel.usage.archive.collect import collect as collect
    from costmodel.usage.bills import bill as bill
    from costmodel.usage.bills import read_usage as read_usage
    from costmodel.usage.sample import sample_usage as sample_usage

_HOMES = {
    "InputError": "errors",
    "Question": "errors",
    "prices": "catalog.views",
    "price_history": "catalog.views",
    "price_changes": "catalog.views",
    "import_litellm": "catalog.litellm",
    "breakeven": "scenario.outcome",
    "compare_options": "scenario.options",
    "compare_models": "scenario.options",
    "share": "reports.share",
    "share_plan": "reports.shared_plan",
    "sweep": "scenario.sweeps",
    "plan": "planning.planner",
    "fit_workload": "planning.fitting",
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


if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return importlib.import_module("importlib.metadata").version("prompt-cache-lab")
        if name not in _HOMES:
            raise AttributeError(f"module 'costmodel' has no attribute {name!r}")
        from costmodel.signatures import spelled_out

        found = getattr(importlib.import_module(f"costmodel.{_HOMES[name]}"), name)
        globals()[name] = found if isinstance(found, type) else spelled_out(found)
        return globals()[name]


def __dir__() -> list[str]:
    return __all__
