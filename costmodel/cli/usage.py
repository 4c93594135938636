"""Commands that bill and keep recorded usage."""

from pathlib import Path
from typing import Annotated

from costmodel.cli.options import By, Columns, Currency, Fx, Json, On, Paths, Prices, Teams, Thread, Tz, text
from costmodel.cli.output import arguments, emit
from costmodel.errors import InputError


def bill(
    paths: Paths,
    by: By = "",
    tz: Tz = "UTC",
    columns: Columns = None,
    teams: Teams = None,
    on: On = None,
    currency: Currency = "USD",
    fx: Fx = None,
    prices: Prices = None,
    json: Json = False,
) -> None:
    """What was spent, and what caching saved."""
    inputs = arguments(locals())
    from costmodel.usage.bills import bill

    emit(bill(paths, **inputs), json)


def collect(
    paths: Paths,
    archive: Annotated[Path, text("The archive to add to.", "FILE.parquet", "-o", "--output")],
    columns: Columns = None,
    thread: Thread = None,
    json: Json = False,
) -> None:
    """Add new calls to a Parquet archive, without double counting."""
    inputs = arguments(locals())
    from costmodel.usage.archive import collect

    emit(collect(paths, **inputs), json)


def sample(
    output: Annotated[Path, text("A .csv gets usage, and a .jsonl requests.", "FILE", "-o", "--output")],
) -> None:
    """Write a generated sample to try the other commands on."""
    from costmodel.prefix.sample import write_sample_requests
    from costmodel.usage.sample import write_sample

    write = {".csv": write_sample, ".jsonl": write_sample_requests}.get(output.suffix)
    if write is None:
        raise InputError(f"{output}: name a .csv file for usage, or a .jsonl file for requests.")
    print(f"Wrote {write(output):,} generated calls to {output}.")
