"""Commands on a described workload."""

from typing import Annotated

from typer import Option

from costmodel.cli.options import Currency, Fx, Json, KeepAlive, On, PingEvery, Prices, Ttl, text
from costmodel.cli.output import arguments, emit

Prefix = Annotated[str, text("Stable tokens before the breakpoint, such as 20k.", "TOKENS")]
Tail = Annotated[str, text("Tokens after the breakpoint that differ in each request.", "TOKENS")]
Reads = Annotated[str, text("Requests after the first.", "N")]
Gap = Annotated[str | None, text("Mean time between requests. Without it nothing expires.", "DURATION")]
Arrivals = Annotated[str | None, text("poisson (default), fixed or lognormal.", "KIND")]
Spread = Annotated[str | None, text("Deviation of the log of lognormal gaps. Default: 1.5.", "NUMBER")]
HitRate = Annotated[str | None, text("Chance that a live entry is found. Default: 1.", "SHARE")]
Output = Annotated[str | None, text("Output tokens of each request.", "TOKENS")]
Growth = Annotated[str | None, text("Tokens that each request appends to the history.", "TOKENS")]
Parallel = Annotated[str | None, text("Requests that start before any write can be read.", "M")]
AutoTtl = Annotated[str | None, text("Assumed lifetime of a cache that the provider manages.", "DURATION")]
MinPrefix = Annotated[str | None, text("Assumed minimum cacheable prefix.", "TOKENS")]
Modifiers = Annotated[str | None, text("Price modifiers, such as batch or fast,us.", "NAMES")]


def breakeven(
    model: Annotated[str, text("Model id. `costmodel prices` lists them.", "NAME")],
    prefix: Prefix,
    tail: Tail = "0",
    reads: Reads = "1",
    ttl: Ttl = None,
    gap: Gap = None,
    arrivals: Arrivals = None,
    spread: Spread = None,
    hit_rate: HitRate = None,
    output: Output = None,
    growth: Growth = None,
    parallel: Parallel = None,
    keep_alive: KeepAlive = None,
    ping_every: PingEvery = None,
    ping_tail: Annotated[str | None, text("Plain input tokens in each ping.", "TOKENS")] = None,
    ping_output: Annotated[str | None, text("Output tokens of each ping.", "TOKENS")] = None,
    after_tail: Annotated[bool, Option("--after-tail", help="Leave the breakpoint after the tail.")] = False,
    simple: Annotated[bool, Option("--simple", help="Use the textbook formula, which overstates savings.")] = False,
    auto_ttl: AutoTtl = None,
    min_prefix: MinPrefix = None,
    modifiers: Modifiers = None,
    on: On = None,
    currency: Currency = "USD",
    fx: Fx = None,
    prices: Prices = None,
    json: Json = False,
) -> None:
    """Price one scenario and find where caching starts to pay."""
    inputs = arguments(locals())
    from costmodel.scenario.outcome import breakeven

    emit(breakeven(**inputs), json)


def compare(
    model: Annotated[str, text("One model, to compare its options, or several with commas between.", "NAMES")],
    prefix: Prefix,
    tail: Tail = "0",
    reads: Reads = "1",
    gap: Gap = None,
    arrivals: Arrivals = None,
    spread: Spread = None,
    hit_rate: HitRate = None,
    output: Output = None,
    growth: Growth = None,
    parallel: Parallel = None,
    keep_alive: KeepAlive = None,
    auto_ttl: AutoTtl = None,
    min_prefix: MinPrefix = None,
    modifiers: Modifiers = None,
    on: On = None,
    currency: Currency = "USD",
    fx: Fx = None,
    prices: Prices = None,
    json: Json = False,
) -> None:
    """Rank every caching option of a model, or several models, for one scenario."""
    inputs = arguments(locals(), "model")
    from costmodel.scenario.options import compare_models, compare_options

    emit(compare_models(model.split(","), **inputs) if "," in model else compare_options(model, **inputs), json)
