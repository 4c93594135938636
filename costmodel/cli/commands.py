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
    click.Argument(["paths"], nargs=-1, required=True, type=Path, metavar="FILE"),
    option("model", "Try these models, with commas between, in place of each route's own.", "NAMES"),
    option("ttl", "Force one lifetime on every layer, with no pings."),
    "fit",
    output_file("An .html page whose sliders need no Python, or with --fit a new .yaml file.", required=False),
    option("tz", "With --fit: the zone of the workload's hours. Default: UTC."),
    "thread columns overlap currency fx prices json",
)
def plan(paths: tuple[Path, ...], fit: bool, output: Path | None = None, **inputs: Any) -> Any:
    """A product's monthly cost and best policy, from a workload file."""
    of_usage = {name: inputs.pop(name) for name in ("tz", "thread", "columns", "overlap") if name in inputs}
    reading = {name: inputs.pop(name) for name in ("progress", "workers")}
    if fit:
        if not output or inputs.keys() & {"model", "ttl"}:
            raise InputError(
                "--fit needs -o FILE.yaml, and takes no --model or --ttl. Give those when you plan the file."
            )
        found = costmodel.fit_workload(paths, output, **inputs, **of_usage, **reading)
        return Done(f"Wrote {output}. {found['note']}", found)
    if len(paths) > 1 or of_usage:
        raise InputError("A plan takes one workload file. To describe usage, add --fit and -o FILE.yaml.")
    result = costmodel.plan(paths[0], **inputs)
    if output:
        click.echo(f"Wrote {costmodel.share_plan(result, output)}.", err=True)
    return result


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


@command(output_file("A .csv gets usage, a .jsonl requests, and a .yaml a workload."), "json")
def sample(output: Path) -> Any:
    """Write a generated sample to try the other commands on."""
    from costmodel.prefix.sample import write_sample_requests
    from costmodel.usage.sample import write_sample

    if output.suffix == ".yaml":
        from costmodel.planning.examples import EXAMPLES
        from costmodel.planning.workloads import write_workload

        write_workload(example := {"note": "This workload is a made-up example."} | EXAMPLES["Help desk"], output)
        return Done(f"Wrote a made-up workload to {output}.", example)
    write = {".csv": write_sample, ".jsonl": write_sample_requests}.get(output.suffix)
    if write is None or output.exists():
        raise InputError(f"{output}: name a new .csv file for usage, .jsonl for requests, or .yaml for a workload.")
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
