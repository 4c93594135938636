"""Commands for closing a month."""

from pathlib import Path
from typing import Annotated

from costmodel.cli.options import By, Columns, Currency, Fx, Json, On, Paths, Prices, Teams, Thread, Tz, text
from costmodel.cli.output import arguments, emit
from costmodel.display import to_text

Period = Annotated[str | None, text("Only this month, day or FIRST..LAST.", "PERIOD")]


def reconcile(
    paths: Paths,
    invoice: Annotated[Path, text("The provider's cost export.", "FILE")],
    tz: Annotated[str | None, text("Time zone of days. Default: the invoice's.", "ZONE")] = None,
    columns: Columns = None,
    on: On = None,
    currency: Annotated[str | None, text("Default: the invoice's.", "CODE")] = None,
    fx: Fx = None,
    prices: Prices = None,
    json: Json = False,
) -> None:
    """Our figure against the provider's, by day and model."""
    inputs = arguments(locals())
    from costmodel.finance.reconciliation import reconcile

    emit(reconcile(paths, **inputs), json)


def variance(
    paths: Paths,
    before: Annotated[str, text("A month, a day, or FIRST..LAST.", "PERIOD")],
    after: Annotated[str, text("The period to compare it with.", "PERIOD")],
    tz: Tz = "UTC",
    columns: Columns = None,
    on: On = None,
    currency: Currency = "USD",
    fx: Fx = None,
    prices: Prices = None,
    json: Json = False,
) -> None:
    """Why spend moved between two periods."""
    inputs = arguments(locals())
    from costmodel.finance.bridge import variance

    emit(variance(paths, **inputs), json)


def forecast(
    paths: Paths,
    growth: Annotated[str, text("Growth a month, such as 5%. Default: none.", "RATE")] = "0",
    months: Annotated[str, text("How many months. Default: 6.", "N")] = "6",
    budget: Annotated[str | None, text("What there is to spend over those months.", "AMOUNT")] = None,
    thread: Thread = None,
    columns: Columns = None,
    on: On = None,
    currency: Currency = "USD",
    fx: Fx = None,
    prices: Prices = None,
    json: Json = False,
) -> None:
    """The coming months: as now, as advised, and with the cache broken."""
    inputs = arguments(locals())
    from costmodel.finance.projection import forecast

    emit(forecast(paths, **inputs), json)


def showback(
    paths: Paths,
    by: By = "team",
    period: Period = None,
    teams: Teams = None,
    tz: Tz = "UTC",
    columns: Columns = None,
    on: On = None,
    currency: Currency = "USD",
    fx: Fx = None,
    prices: Prices = None,
    json: Json = False,
) -> None:
    """Spend by team or any tag, in rounded parts that add up."""
    inputs = arguments(locals())
    from costmodel.finance.allocation import showback

    emit(showback(paths, **inputs), json)


def report(
    paths: Paths,
    output: Annotated[
        Path, text("An .html page, an .xlsx workbook, or a .csv in FOCUS columns.", "FILE", "-o", "--output")
    ],
    by: By = "",
    period: Period = None,
    teams: Teams = None,
    tz: Tz = "UTC",
    thread: Thread = None,
    columns: Columns = None,
    on: On = None,
    currency: Currency = "USD",
    fx: Fx = None,
    prices: Prices = None,
    json: Json = False,
) -> None:
    """Write a report that finance can sign."""
    inputs = arguments(locals())
    from costmodel.reports.export import report

    bill = report(paths, **inputs)
    emit(bill if json else f"Wrote {output}. {to_text([bill.verdict(), *bill.evidence()[:2]])}", json)
