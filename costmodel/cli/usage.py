"""Commands that bill and keep recorded usage."""

from pathlib import Path
from typing import Annotated

from costmodel.cli.options import By, Columns, Currency, Fx, Json, On, Paths, Prices, Teams, Thread, Tz, text
from costmodel.cli.output import arguments, emit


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


def sample(output: Annotated[Path, text("Where to write it.", "FILE.csv", "-o", "--output")]) -> None:
    """Write a generated usage log to try the other commands on."""
    from costmodel.usage.sample import write_sample

    print(f"Wrote {write_sample(output):,} generated calls to {output}.")
