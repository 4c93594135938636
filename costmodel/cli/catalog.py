"""The command on the catalog."""

import json as json_text
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from costmodel.cli.options import Currency, Fx, Json, On, Prices, text
from costmodel.cli.output import emit
from costmodel.errors import InputError


def prices(
    model: Annotated[str | None, Argument(help="Show one model, with its tiers and sources.")] = None,
    history: Annotated[bool, Option("--history", help="Show every price that the model has had.")] = False,
    since: Annotated[str | None, text("Show what changed between this date and --on.", "DATE")] = None,
    check: Annotated[Path | None, text("Check a price file.", "FILE")] = None,
    schema: Annotated[bool, Option("--schema", help="Print the JSON Schema of price files.")] = False,
    import_litellm: Annotated[Path | None, text("Turn LiteLLM's price JSON into an overlay.", "FILE")] = None,
    output: Annotated[Path | None, text("Where the imported overlay goes.", "FILE", "-o", "--output")] = None,
    on: On = None,
    currency: Currency = "USD",
    fx: Fx = None,
    prices: Prices = None,
    json: Json = False,
) -> None:
    """List rates and ratios, a model's history, or what changed."""
    from costmodel.catalog import litellm, views
    from costmodel.catalog.catalog import check_price_file
    from costmodel.catalog.schema import json_schema
    from costmodel.catalog.tariff import Pricing

    pricing = Pricing(prices=prices, on=on, currency=currency, fx=fx)
    if schema:
        print(json_text.dumps(json_schema(), indent=1))
    elif check:
        version = check_price_file(check)
        valid = {"valid": True, "prices_version": version}
        print(json_text.dumps(valid) if json else f"{check} is valid. With it the catalog version is {version}.")
    elif import_litellm:
        if output is None:
            raise InputError("--import-litellm needs -o FILE.yaml to write to.")
        count = litellm.import_litellm(import_litellm, output)
        print(
            json_text.dumps({"models": count}) if json else f"Wrote {count:,} models. Use them with --prices {output}."
        )
    elif history:
        if model is None:
            raise InputError("--history needs a model: costmodel prices MODEL --history.")
        emit(views.price_history(model, **pricing), json)
    elif since:
        emit(views.price_changes(since, on, model, **pricing), json)
    else:
        emit(views.prices(model, **pricing), json)
