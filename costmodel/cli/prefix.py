"""Commands on request bodies and traces."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from costmodel.cli.options import Currency, Fx, Json, Model, On, Prices, Ttl
from costmodel.cli.output import arguments, emit

Requests = Annotated[Path, Argument(help="JSON Lines of request bodies.", metavar="PATH")]


def simulate(
    source: Annotated[Path, Argument(help="JSON Lines of request bodies, or a block-hash trace.", metavar="PATH")],
    model: Model = None,
    ttl: Ttl = None,
    rules: Annotated[
        str, Option(help="provider, or ideal: any common prefix and any TTL.", metavar="NAME")
    ] = "provider",
    calls: Annotated[bool, Option("--calls", help="List each call's tokens.")] = False,
    on: On = None,
    currency: Currency = "USD",
    fx: Fx = None,
    prices: Prices = None,
    json: Json = False,
) -> None:
    """Predict hits and the bill under a provider's rules."""
    inputs = arguments(locals())
    from costmodel.prefix.simulation import simulate

    emit(simulate(**inputs), json)


def diff(
    a: Annotated[Path, Argument(help="A request body, or JSON Lines of many.", metavar="A")],
    b: Annotated[Path | None, Argument(help="The request that follows A.", metavar="[B]")] = None,
    model: Model = None,
    fail_on_break: Annotated[bool, Option("--fail-on-break", help="Exit 1 if the cache breaks, for CI.")] = False,
    on: On = None,
    currency: Currency = "USD",
    fx: Fx = None,
    prices: Prices = None,
    json: Json = False,
) -> None:
    """Where B stops reusing A. With one file, rank its breaks by money."""
    inputs = arguments(locals(), "a", "b", "fail_on_break")
    from costmodel.prefix.breaks import diff, find_breaks

    result = diff(a, b, **inputs) if b else find_breaks(a, **inputs)
    emit(result, json)
    if fail_on_break and result.breaks:
        raise Exit(1)


def breakpoints(
    source: Requests,
    model: Model = None,
    on: On = None,
    currency: Currency = "USD",
    fx: Fx = None,
    prices: Prices = None,
    json: Json = False,
) -> None:
    """Propose the breakpoints and lifetimes that cost least."""
    inputs = arguments(locals())
    from costmodel.prefix.placement import place_breakpoints

    emit(place_breakpoints(**inputs), json)
