"""Every option, once. Values stay text, so that the engine parses `20k` and `4m30s` in one place."""

from pathlib import Path
from typing import Any

import click

_FLAG = ""
_OPTIONS = {
    "json": (_FLAG, "Print one JSON object."),
    "on": ("DATE", "Price date, or a time with a zone. Default: today."),
    "currency": ("CODE", "Which native price list to use. Default: USD."),
    "fx": ("RATE", "Convert other lists at your rate, such as USD/CNY=7.1."),
    "prices": ("FILE", "Overlay your own rates. Can be repeated."),
    # A described workload
    "model": ("NAME", "Model id. `costmodel prices` lists them."),
    "prefix": ("TOKENS", "Stable tokens before the breakpoint, such as 20k."),
    "tail": ("TOKENS", "Tokens after the breakpoint that differ in each request. Default: 0."),
    "reads": ("N", "Requests after the first. Default: 1."),
    "ttl": ("DURATION", "Cache lifetime, such as 5m, 1h, auto or none."),
    "gap": ("DURATION", "Mean time between requests. Without it nothing expires."),
    "arrivals": ("KIND", "poisson (default), fixed or lognormal."),
    "spread": ("NUMBER", "Deviation of the log of lognormal gaps. Default: 1.5."),
    "hit_rate": ("SHARE", "Chance that a live entry is found. Default: 1."),
    "output": ("TOKENS", "Output tokens of each request."),
    "growth": ("TOKENS", "Tokens that each request appends to the history."),
    "parallel": ("M", "Requests that start before any write can be read."),
    "keep_alive": ("K", "Send up to this many pings after each request."),
    "ping_every": ("DURATION", "Time between pings. Default: 90% of the TTL."),
    "ping_tail": ("TOKENS", "Plain input tokens in each ping."),
    "ping_output": ("TOKENS", "Output tokens of each ping."),
    "after_tail": (_FLAG, "Leave the breakpoint after the tail."),
    "simple": (_FLAG, "Use the textbook formula, which overstates savings."),
    "auto_ttl": ("DURATION", "Assumed lifetime of a cache that the provider manages."),
    "min_prefix": ("TOKENS", "Assumed minimum cacheable prefix."),
    "modifiers": ("NAMES", "Price modifiers, such as batch or fast,us."),
    # The catalog
    "history": (_FLAG, "Show every price that the model has had."),
    "since": ("DATE", "Show what changed between this date and --on."),
    "check": ("FILE", "Check a price file."),
    "schema": (_FLAG, "Print the JSON Schema of price files."),
    "import_litellm": ("FILE", "Turn LiteLLM's price JSON into an overlay."),
    # Recorded usage
    "by": ("KEYS", "Group by model, day, month, thread or any tag, with commas between."),
    "tz": ("ZONE", "Time zone of days and months, such as Asia/Shanghai. Default: UTC."),
    "columns": ("MAP", "Map your table's columns, such as input_with_cache=prompt,cache_read=cached,output=out."),
    "thread": ("COLUMN", "The column that names each conversation."),
    "teams": ("FILE", "A table that maps a tag, such as a key or project, to teams."),
    "edited": ("HOW", "For a file edited since it was collected: replace its earlier rows, or add to them."),
    "overlap": ("HOW", "For files that cover the same calls or period: copies, where the fuller counts, or separate."),
    "keep": ("COLUMN", "Store this tag as it is, not as fingerprints. Can be repeated."),
    "token_ratio": ("NUMBER", "The new model's tokens for each recorded one."),
    "break_rate": ("SHARE", "Share of expired prefixes that had changed too. Default: from the log."),
    "top": ("N", "How many of the costliest misses to list. Default: 10."),
    # Requests
    "rules": ("NAME", "provider (default), or ideal: any common prefix and any TTL."),
    "calls": (_FLAG, "List each call's tokens."),
    "fail_on_break": (_FLAG, "Exit 1 if the cache breaks, for CI."),
    # Finance
    "invoice": ("FILE", "The provider's cost export."),
    "before": ("PERIOD", "A month, a day, or FIRST..LAST."),
    "after": ("PERIOD", "The period to compare it with."),
    "period": ("PERIOD", "Only this month, day or FIRST..LAST."),
    "months": ("N", "How many months. Default: 6."),
    "budget": ("AMOUNT", "What there is to spend over those months."),
}
_REPEATED = ("prices", "keep")
PRICING = "on currency fx prices json"
PATHS = click.Argument(["source"], nargs=-1, required=True, type=Path, metavar="PATH...")
PATH = click.Argument(["source"], type=Path, metavar="PATH")


def option(name: str, help: str = "", metavar: str = "") -> click.Option:
    """A name that ends in `!` is required. `help` and `metavar` replace the usual ones."""
    bare = name.removesuffix("!")
    usual_metavar, usual_help = _OPTIONS[bare]
    settings: dict[str, Any] = {"metavar": metavar or usual_metavar} if usual_metavar else {"is_flag": True}
    flag = "--" + bare.replace("_", "-")
    return click.Option([flag], help=help or usual_help, required=name != bare, multiple=bare in _REPEATED, **settings)


def output_file(help: str, name: str = "output", required: bool = True) -> click.Option:
    return click.Option(["-o", "--output", name], help=help, required=required, type=Path, metavar="FILE")
