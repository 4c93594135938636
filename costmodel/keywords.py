"""What each input means, once, for the command line's help and the functions' docstrings."""

from typing import NamedTuple


class Keyword(NamedTuple):
    unit: str
    """What a value is, as the command line shows it. A flag has none."""
    meaning: str


FLAG = ""
_MEANINGS = {
    "json": (FLAG, "Print one JSON object."),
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
    "after_tail": (FLAG, "Leave the breakpoint after the tail."),
    "simple": (FLAG, "Use the textbook formula, which overstates savings."),
    "auto_ttl": ("DURATION", "Assumed lifetime of a cache that the provider manages."),
    "min_prefix": ("TOKENS", "Assumed minimum cacheable prefix."),
    "modifiers": ("NAMES", "Price modifiers, such as batch or fast,us."),
    "hours": ("HOURS", "For peak pricing: all (a date's default), peak, off-peak, or '09:00-18:00 Asia/Shanghai'."),
    "gaps": ("SECONDS", "A log's real gaps, in place of `arrivals`."),
    "hypothetical": (FLAG, "Price a lifetime that is not sold as the shortest that covers it."),
    "models": ("NAMES", "Model ids."),
    # Decisions
    "context": ("TOKENS", "Tokens in the conversation now."),
    "compacted": ("TOKENS", "Tokens in it after compaction."),
    "kept": ("TOKENS", "The head that compaction leaves untouched."),
    "summary": ("TOKENS", "Output tokens of the call that summarises."),
    "turns": ("N", "Requests still to come."),
    "to": ("NAME", "The model to switch to."),
    "requests": ("N", "Requests that share the prefix."),
    "jobs": ("N", "Requests in the run."),
    "batch_hit_rate": ("SHARE", "The share of a batch that you expect to hit."),
    # Plans
    "fit": (FLAG, "Write the workload that describes the usage under these paths."),
    # The catalog
    "history": (FLAG, "Show every price that the model has had."),
    "since": ("DATE", "Show what changed between this date and --on."),
    "check": ("FILE", "Check a price file."),
    "schema": (FLAG, "Print the JSON Schema of price files."),
    "import_litellm": ("FILE", "Turn LiteLLM's price JSON into an overlay."),
    # Recorded usage
    "source": ("PATHS", "Files, folders, a DataFrame, responses, or a list of any."),
    "workers": ("N", "How many work at once."),
    "progress": ("FUNCTION", "Called with the bytes read so far, and the bytes in all."),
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
    "calls": (FLAG, "List each call's tokens."),
    "fail_on_break": (FLAG, "Exit 1 if the cache breaks, for CI."),
    # Finance
    "invoice": ("FILE", "The provider's cost export."),
    "before": ("PERIOD", "A month, a day, or FIRST..LAST."),
    "after": ("PERIOD", "The period to compare it with."),
    "period": ("PERIOD", "Only this month, day or FIRST..LAST."),
    "months": ("N", "How many months. Default: 6."),
    "budget": ("AMOUNT", "What there is to spend over those months."),
}
KEYWORDS = {name: Keyword(*parts) for name, parts in _MEANINGS.items()}
