"""The controls of prices and currency, which every page shares."""

from pathlib import Path

from costmodel.catalog.catalog import Catalog, in_force, load_catalog
from costmodel.catalog.tariff import Pricing, Tariff, open_tariff
from costmodel.errors import InputError
from costmodel.lab.controls import Control, Options, listed, text
from costmodel.lab.form import Form
from costmodel.lab.workspace import Workspace
from costmodel.units import parse_moment

FOLD = "Prices and currency"
DATE = text("on", "Price date", "today", check=parse_moment)
CONTROLS = (
    text("currency", "Currency", "USD", FOLD),
    text("fx", "Exchange rate", "such as USD/CNY=7.1", FOLD),
    Control("prices", "Your prices", "files", hint="A path to a price file", fold=FOLD),
)


def files_of(key: str, workspace: Workspace, form: Form) -> list[Path]:
    try:
        return workspace.paths(form[key], form[f"{key}.uploads"])
    except InputError as error:
        form.messages[key] = str(error)
        raise


def catalog_of(workspace: Workspace, form: Form) -> Catalog:
    try:
        return workspace.catalog(files_of("prices", workspace, form))
    except InputError as error:
        form.messages["prices"] = str(error)
        return load_catalog()  # the page stops at the message, but its menus still have their models


def models_of(workspace: Workspace, form: Form) -> Options:
    return listed(catalog_of(workspace, form).listings)


def pricing_of(workspace: Workspace, form: Form, model: str = "") -> Pricing:
    """With no currency chosen, a `model` that has no price in USD is shown in its own."""
    pricing = Pricing(prices=catalog_of(workspace, form), fx=form["fx"] or None, currency=form["currency"] or "USD")
    pricing["on"] = form["on"] or None if "on" in form.controls else None
    tariff = open_tariff(**pricing)
    if model and not form["currency"] and not form["fx"]:
        prices = tariff.catalog.require(model, tariff.moment).listing.all_prices()
        sold_in = [price.currency for price in prices if in_force(prices, tariff.moment, price.currency)]
        pricing["currency"] = "USD" if "USD" in sold_in or not sold_in else sold_in[0]
    form.stamp = {
        "currency": pricing["currency"].upper(),
        "price date": tariff.on if "on" in form.controls else "each call's own",
    }
    form.stamp["catalog version"] = tariff.catalog.version
    return pricing


def tariff_of(workspace: Workspace, form: Form) -> Tariff:
    return open_tariff(**pricing_of(workspace, form))
