"""Commands that replay recorded usage."""

from typing import Annotated

from typer import Option

from costmodel.cli.options import (
    Columns,
    Currency,
    Fx,
    Json,
    KeepAlive,
    Model,
    On,
    Paths,
    PingEvery,
    Prices,
    Teams,
    Thread,
    Ttl,
    text,
)
from costmodel.cli.output import arguments, emit
from costmodel.cli.scenario import AutoTtl

BreakRate = Annotated[
    str | None, text("Share of expired prefixes that had changed too. Default: from the log.", "SHARE")
]


def replay(
    paths: Paths,
    ttl: Ttl = None,
    keep_alive: KeepAlive = None,
    ping_every: PingEvery = None,
    model: Model = None,
    token_ratio: Annotated[str | None, text("The new model's tokens for each recorded one.", "NUMBER")] = None,
    auto_ttl: AutoTtl = None,
    break_rate: BreakRate = None,
    thread: Thread = None,
    columns: Columns = None,
    on: Annotated[str | None, text("Price every call as on this date.", "DATE")] = None,
    currency: Currency = "USD",
    fx: Fx = None,
    prices: Prices = None,
    json: Json = False,
) -> None:
    """The same traffic under another lifetime, date, model or provider."""
    inputs = arguments(locals())
    from costmodel.replay.bills import replay_usage

    emit(replay_usage(paths, **inputs), json)


def advise(
    paths: Paths,
    by: Annotated[str | None, text("Tags that make a segment. Default: model,agent.", "KEYS")] = None,
    break_rate: BreakRate = None,
    thread: Thread = None,
    columns: Columns = None,
    teams: Teams = None,
    on: On = None,
    currency: Currency = "USD",
    fx: Fx = None,
    prices: Prices = None,
    json: Json = False,
) -> None:
    """Rank every cache policy on your traffic."""
    inputs = arguments(locals())
    from costmodel.replay.advice import advise

    emit(advise(paths, **inputs), json)


def explain(
    paths: Paths,
    top: Annotated[int, Option(help="How many of the costliest misses to list.", min=0)] = 10,
    thread: Thread = None,
    columns: Columns = None,
    on: On = None,
    currency: Currency = "USD",
    fx: Fx = None,
    prices: Prices = None,
    json: Json = False,
) -> None:
    """Why calls missed the cache, and what each cause cost."""
    inputs = arguments(locals())
    from costmodel.replay.causes import explain

    emit(explain(paths, **inputs), json)
