"""How far a fitted workload's cost for each request is from a replay's, on public logs."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import cast

import costmodel
from costmodel.planning.estimates import Plan

LIFETIMES = {"claude-code": ("5m", "1h", "none"), "codex": (None, "none")}


def errors(data: Path) -> Iterator[tuple[str, int, dict[str, float]]]:
    """Each set of logs, its number of routes, and its error under each lifetime."""
    for agent, lifetimes in LIFETIMES.items():
        for folder in sorted(path for path in (data / "transcripts" / agent).iterdir() if path.is_dir()):
            workload, found = costmodel.fit_workload(folder), {}
            for ttl in lifetimes:
                replayed = costmodel.replay_usage(folder, ttl=ttl)
                bills = [_planned(workload, name, ttl) for name in _routes(workload)]
                each = sum(float(bill.cost or 0) for bill in bills) / sum(bill.requests for bill in bills)
                priced = replayed.requests - sum(line.requests for line in replayed.unpriced)
                found[ttl or "default"] = each / (float(replayed.cost or 0) / priced) - 1
            yield f"{folder.name.replace('__', '/')} ({agent})", len(bills), found


def _routes(workload: dict[str, object]) -> dict[str, dict[str, str]]:
    return cast("dict[str, dict[str, str]]", workload["routes"])


def _planned(workload: dict[str, object], name: str, ttl: str | None) -> Plan:
    """One route, under a lifetime or else its model's default."""
    route = _routes(workload)[name]
    default = costmodel.breakeven(route["model"], 0).ttl
    return costmodel.plan(workload | {"routes": {name: route}}, ttl=ttl or default)


if __name__ == "__main__":
    for name, routes, by_lifetime in errors(Path(sys.argv[1])):
        print(name, f"{routes} routes", *(f"{ttl} {error:+.1%}" for ttl, error in by_lifetime.items()), sep=" | ")
