"""What broke the cache: between two requests, or over a file of them."""

import itertools
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any, Unpack

from costmodel.catalog.buckets import READ, UNCACHED, is_write
from costmodel.catalog.tariff import Pricing, Tariff, open_tariff
from costmodel.display import Block, Grid, Notes, Result
from costmodel.errors import InputError
from costmodel.prefix.parting import FIXES, Parting, find_parting
from costmodel.prefix.requests import Request, Requests, records_in, requests_in
from costmodel.prefix.shapes import MESSAGES
from costmodel.prefix.simulator import Served, Simulator
from costmodel.prefix.tally import ESTIMATES, cost_of
from costmodel.units import format_amount, format_money
from costmodel.usage.request import Findings

_MUCH_TEXT = 1000
_RECENT = 64
"""How many conversations a file's requests are compared with."""


@dataclass(frozen=True, repr=False)
class Break(Result):
    """Whether B loses anything that A cached. `cost` is what resending it costs above reading it."""

    breaks: bool
    path: str | None = None
    cause: str | None = None
    tokens_lost: int = 0
    fix: str | None = None
    character: int | None = None
    excerpts: tuple[str, str] | None = None
    cost: float | None = 0.0
    currency: str = "USD"
    assumptions: tuple[str, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    def records(self) -> Iterator[dict[str, object]]:
        yield {name: getattr(self, name) for name in ("breaks", "cause", "path", "character", "tokens_lost", "cost")}

    def blocks(self) -> list[Block]:
        notes = Notes("Assumptions", self.assumptions)
        if not self.breaks:
            return [
                f"A cached nothing ({self.cause}). {self.fix}" if self.cause else "B reads all that A cached.",
                notes,
            ]
        place = f"{self.path}" + ("" if self.character is None else f", character {self.character:,}")
        money = "unpriced" if self.cost is None else f"{format_money(self.cost, self.currency)} extra"
        shown = [f"A: {self.excerpts[0]!r}\nB: {self.excerpts[1]!r}"] if self.excerpts else []
        lost = f"About {self.tokens_lost:,} cached tokens are lost ({money})."
        return [f"B breaks the cache at {place}: {self.cause}. {lost}", *shown, f"Fix: {self.fix}", notes]


@dataclass(frozen=True, repr=False)
class Breaks(Result):
    """Each cause over a file, costliest first, with its first example."""

    causes: dict[str, dict[str, Any]]
    currency: str
    assumptions: tuple[str, ...]

    @property
    def breaks(self) -> bool:
        return any(
            row["tokens"]
            for name, row in self.causes.items()
            if name not in ("expired", "race", "prefix_not_yet_stored")
        )

    def to_dict(self) -> dict[str, Any]:
        return {"breaks": self.breaks} | asdict(self)

    def records(self) -> Iterator[dict[str, object]]:
        rows = self.causes or {"none": {"requests": 0, "tokens": 0, "cost": 0.0}}
        return ({"cause": name, **row} for name, row in rows.items())

    def blocks(self) -> list[Block]:
        rows = [
            [name, f"{row['first']}: {row['path']}", f"{row['requests']:,}", f"{row['tokens']:,}"]
            + ["unpriced" if row["cost"] is None else format_amount(row["cost"])]
            for name, row in self.causes.items()
        ]
        grid = Grid(["cause", "first seen", "requests", "lost tokens", f"extra {self.currency}"], rows, labels=2)
        fixes = Notes("Fixes", [f"{name}: {row['fix']}" for name, row in self.causes.items()])
        verdict = f"The costliest cause is {rows[0][0]}." if rows else "No request loses what an earlier one cached."
        return [
            verdict,
            grid if rows else "",
            fixes,
            Notes("Assumptions", self.assumptions),
        ]


def diff(a: Requests, b: Requests, model: str | None = None, **pricing: Unpack[Pricing]) -> Break:
    """Where request `b` stops reusing request `a`, as if sent straight after it. Each is a path or a body."""
    tariff = open_tariff(**pricing)
    simulator = Simulator(tariff, model)
    first, second = (simulator.serve(_only_request(source)) for source in (a, b))
    notes = [note for note in Findings(notes=simulator.notes).note_lines() if "output" not in note]
    return replace(judge(first, second, tariff), assumptions=(ESTIMATES, *notes))


def _only_request(source: Requests) -> Request:
    found = list(itertools.islice(requests_in(records_in(source, Findings())), 2))
    if len(found) != 1:
        raise InputError(f"{source} must hold one request. To check a file of many, give it alone.")
    # A recorded length would scale the two estimates differently.
    return replace(found[0], time=float("nan"), is_start=False, total=None)


def judge(a: Served, b: Served, tariff: Tariff) -> Break:
    lost, parting = a.cached - b.read, find_parting(a, b)
    if not a.cached and (a.marks or a.rules.matching.automatic != "none") and a.rules.minimum:
        path = a.chain.blocks[a.marks[-1][0] if a.marks else -1].path
        return Break(False, path, "below_minimum", 0, FIXES["below_minimum"], currency=tariff.currency)
    if lost <= 0 or not (parting := _as_break(a, b, parting, lost)):
        return Break(False, currency=tariff.currency)
    resent = min(lost, b.chain.total - b.read)
    paid, ideal = cost_of(tariff, b, [b.amounts, _with_more_read(b.amounts, resent)])
    cost = None if paid is None or ideal is None else paid - ideal
    fix = FIXES[parting.cause]
    return Break(
        True, parting.path, parting.cause, lost, fix, parting.character, parting.excerpts, cost, tariff.currency
    )


def _as_break(a: Served, b: Served, parting: Parting | None, lost: int) -> Parting | None:
    """Name what lost the tokens, or None where only a tail differs."""
    blocks, end = a.chain.blocks, a.marks[-1][0] if a.marks else len(a.chain.blocks) - 1
    if parting is None or parting.index > end:
        if len(b.chain.blocks) <= end:
            return Parting(end, blocks[len(b.chain.blocks)].path, "history_edited") if b.read < b.cached else None
        later = [index for index, _ in b.marks if index >= end]
        cause = "lookback_overrun" if later else "breakpoint_moved" if a.marks else "expired"
        return Parting(end, b.chain.blocks[later[0] if later else end].path, cause)
    block = blocks[parting.index]
    in_tail = block.section == MESSAGES and block.message == blocks[-1].message and parting.character is not None
    if not in_tail or parting.cause == "key_order":
        return parting
    if a.marks:
        if not a.request.prompt.explicit_only and a.rules.matching.automatic == "message_ends" and _reads_marked(a, b):
            return None
        # A clock in the marked block, with much that is stable after it, is the fault. A breakpoint cannot help.
        stable_after = parting.resent and len(block.text) - (parting.character or 0) > _MUCH_TEXT
        in_stable_text = parting.cause.endswith("_prefix") and (
            stable_after or (parting.resent and parting.index < end)
        )
        return parting if in_stable_text else replace(parting, cause="breakpoint_after_changing_text")
    if any(offer.warms_up for offer in a.rules.sold) and not parting.resent:
        return (
            replace(parting, cause="prefix_not_yet_stored")
            if b.read < 0.9 * a.chain.tokens_at(parting.index - 1)
            else None
        )
    return parting if parting.resent and lost >= max(a.rules.minimum, 2 * a.rules.matching.step, 256) else None


def _reads_marked(a: Served, b: Served) -> bool:
    """Whether B read up to A's last breakpoint of its own, so that only the provider's implicit one is lost."""
    own = [index for index, block in enumerate(a.chain.blocks) if block.marker is not None]
    return bool(own) and b.read >= 0.99 * a.chain.tokens_at(own[-1])


def _with_more_read(amounts: dict[str, float], tokens: float) -> dict[str, float]:
    """Resent tokens come first among the writes, the longest lifetime first, and then among plain input."""
    moved = dict(amounts) | {READ: amounts.get(READ, 0) + tokens}
    for name in [*filter(is_write, amounts), UNCACHED]:
        moved[name] -= (taken := min(tokens, moved[name]))
        tokens -= taken
    return moved


def find_breaks(source: Requests, model: str | None = None, **pricing: Unpack[Pricing]) -> Breaks:
    """Rank by money what broke the cache over a file of requests."""
    tariff, findings = open_tariff(**pricing), Findings()
    simulator = Simulator(tariff, model)
    causes: dict[str, dict[str, Any]] = {}
    count = 0
    for served, found in judged(map(simulator.serve, requests_in(records_in(source, findings))), tariff):
        count += 1
        if found.cause:
            example = {"first": served.request.where.rpartition(", ")[2], "path": found.path, "fix": found.fix}
            row = causes.setdefault(found.cause, {"requests": 0, "tokens": 0, "cost": 0.0} | example)
            row["requests"] += 1
            row["tokens"] += found.tokens_lost
            row["cost"] = None if found.cost is None or row["cost"] is None else row["cost"] + found.cost
    if not count:
        raise InputError(f"{source} holds no requests.")
    ranked = dict(sorted(causes.items(), key=lambda item: (-(item[1]["cost"] or 0), -item[1]["tokens"])))
    notes = [note for note in Findings(notes=simulator.notes).note_lines() if "output" not in note]
    return Breaks(ranked, tariff.currency, (ESTIMATES, *notes, *findings.problem_lines()))


def judged(calls: Iterable[Served], tariff: Tariff) -> Iterator[tuple[Served, Break]]:
    """Judge each request against the recent one that it has most in common with."""
    recent: deque[tuple[Served, set[int]]] = deque(maxlen=_RECENT)
    for served in calls:
        own = {hash(block.text) for block in served.chain.blocks}
        found = Break(False)
        if recent:
            position = max(
                range(len(recent)), key=lambda i: (2 * len(own & recent[i][1]) - 0.01 * len(recent[i][1]), i)
            )
            earlier = recent[position][0]
            found = _in_sequence(earlier, served, tariff)
            if found.cause != "breakpoint_after_changing_text" and recent[position][1] <= own:
                del recent[position]
        recent.append((served, own))
        yield served, found


def _in_sequence(a: Served, b: Served, tariff: Tariff) -> Break:
    """As `judge`, but time passes, and a request may belong to another conversation."""
    parting = find_parting(a, b)
    gap = b.request.time - a.request.time
    lifetime = a.marks[-1][1].seconds if a.marks else a.rules.offer("", False).seconds if a.rules.sold else 0
    late, early = gap > lifetime, b.request.is_start and gap < a.rules.matching.readable_after
    if parting and not parting.resent:
        # Only what the two share could have been read.
        shared = a.chain.tokens_at(parting.index - 1)
        if shared < a.rules.minimum or b.read >= 0.9 * shared:
            return Break(False)
        a = replace(a, cached=min(a.cached, shared))
    found = judge(a, b, tariff)
    # What changed in the cached text would have missed at any time.
    changed = parting and parting.resent and found.path == parting.path
    cause = found.cause if changed else "expired" if late else "race" if early else found.cause
    if parting and not parting.resent and a.marks and cause == "history_edited":
        cause = "breakpoint_after_changing_text"
    return replace(found, cause=cause, fix=FIXES[cause]) if found.breaks and cause else found
