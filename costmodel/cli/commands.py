"""The commands. `costmodel.NAME` imports its module only when it is used, so each loads what it needs."""

import json
from pathlib import Path
from typing import Any

import click

import costmodel
from costmodel.cli.options import PATH, PATHS, PRICING, option, output_file
from costmodel.cli.running import Done, app, command
from costmodel.display import to_text
from costmodel.errors import InputError

__all__ = ["app"]
_WORKLOAD = "prefix! tail reads gap arrivals spread hit_rate output growth parallel keep_alive ping_every"
_ASSUMED = "auto_ttl min_prefix modifiers hours"
_OTHER_MODEL = option("model", "Use this model instead of the recorded one.")


@command(
    click.Argument(["folder"], required=False, type=Path, metavar="[DIR]"),
    click.Option(["--port"], type=click.IntRange(1, 65535), help="Default: the first free one from 8888."),
    click.Option(["--browser/--no-browser"], default=True, help="Open a browser."),
    "prices",
)
def lab(**inputs: Any) -> None:
    """Open the lab. With DIR, keep editable notebooks there."""
    from costmodel.lab.server import serve

    serve(**inputs)


@command(
    "model! ttl",
    _WORKLOAD,
    "ping_tail ping_output after_tail simple",
    _ASSUMED,
    click.Option(
        ["-o", "--page"], type=Path, metavar="FILE.html", help="Also write a page whose sliders need no Python."
    ),
    PRICING,
)
def breakeven(page: Path | None = None, **inputs: Any) -> Any:
    """Price one scenario and find where caching starts to pay."""
    if page:
        costmodel.share(page, **inputs)
        click.echo(f"Wrote {page}.", err=True)
    return costmodel.breakeven(**inputs)


@command(option("model!", "One model, or several with commas between.", "NAMES"), _WORKLOAD, _ASSUMED, PRICING)
def compare(model: str, **inputs: Any) -> Any:
    """Rank one model's caching options, or several models."""
    several = [name for name in model.split(",") if name.strip()]
    return costmodel.compare_models(several, **inputs) if "," in model else costmodel.compare_options(model, **inputs)


@command(
    click.Argument(["model"], required=False),
    "history since check schema import_litellm",
    output_file("Where the imported overlay goes.", required=False),
    PRICING,
)
def prices(history: bool, schema: bool, model: str | None = None, **inputs: Any) -> Any:
    """List rates and ratios, a model's history, or what changed."""
    from costmodel.catalog.catalog import check_price_file
    from costmodel.catalog.schema import json_schema

    since, check, source, output = (inputs.pop(name, None) for name in ("since", "check", "import_litellm", "output"))
    if schema:
        return Done(json.dumps(json_schema(), indent=1), json_schema())
    if check:
        version = check_price_file(check)
        return Done(f"{check} is valid. With it the catalog version is {version}.", {"prices_version": version})
    if source or output:
        if not (source and output):
            raise InputError("--import-litellm FILE and -o FILE.yaml go together.")
        count = costmodel.import_litellm(source, output)
        return Done(f"Wrote {count:,} models. Use them with --prices {output}.", {"models": count})
    if history and not model:
        raise InputError("--history needs a model: costmodel prices MODEL --history.")
    if since:
        return costmodel.price_changes(since, inputs.get("on"), model, **inputs)
    return costmodel.price_history(model, **inputs) if history and model else costmodel.prices(model, **inputs)


@command(PATHS, "by tz columns overlap teams", PRICING)
def bill(**inputs: Any) -> Any:
    """What was spent, and what caching saved."""
    return costmodel.bill(**inputs)


@command(PATHS, output_file("The .parquet archive to add to.", "archive"), "columns overlap thread edited keep json")
def collect(**inputs: Any) -> Any:
    """Add new calls to an archive, without double counting."""
    return costmodel.collect(**inputs)


@command(output_file("A .csv gets usage, and a .jsonl requests."), "json")
def sample(output: Path) -> Any:
    """Write a generated sample to try the other commands on."""
    from costmodel.prefix.sample import write_sample_requests
    from costmodel.usage.sample import write_sample

    write = {".csv": write_sample, ".jsonl": write_sample_requests}.get(output.suffix)
    if write is None or output.exists():
        raise InputError(f"{output}: name a new .csv file for usage, or a new .jsonl file for requests.")
    count = write(output)
    return Done(f"Wrote {count:,} generated calls to {output}.", {"requests": count})


@command(
    PATHS,
    "ttl keep_alive ping_every",
    _OTHER_MODEL,
    "token_ratio auto_ttl break_rate thread columns overlap",
    option("on", "Price every call as on this date."),
    "currency fx prices json",
)
def replay(**inputs: Any) -> Any:
    """The same traffic under another lifetime, date or model."""
    return costmodel.replay_usage(**inputs)


@command(
    PATHS,
    option("by", "Tags that make a segment. Default: model,agent."),
    "break_rate thread columns overlap teams",
    PRICING,
)
def advise(**inputs: Any) -> Any:
    """Rank every cache policy on your traffic."""
    return costmodel.advise(**inputs)


@command(PATHS, "top thread columns overlap", PRICING)
def explain(**inputs: Any) -> Any:
    """Why calls missed the cache, and what each cause cost."""
    return costmodel.explain(**inputs)


@command(PATH, _OTHER_MODEL, "ttl rules calls", PRICING)
def simulate(**inputs: Any) -> Any:
    """Predict the hits and bill of request bodies or a trace."""
    return costmodel.simulate(**inputs)


@command(
    click.Argument(["a"], type=Path),
    click.Argument(["b"], type=Path, required=False),
    _OTHER_MODEL,
    "fail_on_break",
    PRICING,
)
def diff(a: Path, **inputs: Any) -> Any:
    """Where request B stops reusing A, or all breaks in one file."""
    return (costmodel.diff if "b" in inputs else costmodel.find_breaks)(a, **inputs)


@command(PATH, _OTHER_MODEL, PRICING)
def breakpoints(**inputs: Any) -> Any:
    """Propose the breakpoints and lifetimes that cost least."""
    return costmodel.place_breakpoints(**inputs)


@command(
    PATHS,
    "invoice! period columns overlap",
    option("tz", "Time zone of days. Default: the invoice's."),
    option("currency", "Default: the invoice's."),
    "on fx prices json",
)
def reconcile(**inputs: Any) -> Any:
    """Our figure against the provider's, by day and model."""
    return costmodel.reconcile(**inputs)


@command(PATHS, "before! after! tz columns overlap", PRICING)
def variance(**inputs: Any) -> Any:
    """Why spend moved between two periods."""
    return costmodel.variance(**inputs)


@command(
    PATHS,
    option("growth", "Growth a month, such as 5%. Default: none.", "RATE"),
    "months budget thread columns overlap",
    PRICING,
)
def forecast(**inputs: Any) -> Any:
    """The coming months: as now, as advised, and with the cache broken."""
    return costmodel.forecast(**inputs)


@command(PATHS, option("by", "Tags to allocate by. Default: team."), "period teams tz columns overlap", PRICING)
def showback(**inputs: Any) -> Any:
    """Spend by team or any tag, in rounded parts that add up."""
    return costmodel.showback(**inputs)


@command(
    PATHS,
    output_file("An .html page, an .xlsx workbook, or a FOCUS .csv."),
    "by period invoice teams tz thread columns overlap",
    PRICING,
)
def report(**inputs: Any) -> Any:
    """Write a report that finance can sign."""
    result = costmodel.report(**inputs)
    return Done(to_text([f"Wrote {inputs['output']}. {result.verdict()}", *result.evidence()]), result.to_dict())
