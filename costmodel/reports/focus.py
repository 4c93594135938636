"""A CSV in the columns of FOCUS 1.2, with one row for each day, tag, price and bucket."""

import csv
import json
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from functools import cache
from pathlib import Path
from typing import Any

from costmodel.billing.periods import next_month, time_zone
from costmodel.catalog.buckets import OUTPUT, READ, SEARCHES, STORAGE, TOOL_CALLS, UNCACHED, is_write
from costmodel.display import SAMPLE, spreadsheet_text
from costmodel.reports.statement import Item, Statement

VERSION = "1.2"
EMPTY = ("BillingAccountId", "BillingAccountName", "ChargeClass", "InvoiceId")
_UNITS = {STORAGE: "Token-Hours", SEARCHES: "Requests", TOOL_CALLS: "Requests"}


def write(statement: Statement, path: Path) -> None:
    zone, stamp = time_zone(statement.bill.tz), statement.stamp
    constant = {
        "BillingCurrency": stamp["Currency"],
        "ChargeCategory": "Usage",
        "ChargeFrequency": "Usage-Based",
        "ServiceCategory": "AI and Machine Learning",
        "ServiceSubcategory": "Generative AI",
        **dict.fromkeys(EMPTY, ""),
        "x_FocusVersion": VERSION,
        "x_CatalogVersion": stamp["Catalog version"],
        "x_Period": stamp["Period"],
        "x_TimeZone": stamp["Time zone"] if stamp["Time zone"][0].isalpha() else f"UTC{stamp['Time zone']}",
        "x_Complete": str(statement.bill.complete).lower(),
    }
    sample = {"x_Note": SAMPLE} if SAMPLE in statement.bill.assumptions else {}
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        for number, item in enumerate(statement.items()):
            row = sample | _periods(item.day, zone) | _charge(item, statement) | constant
            writer.writerows([row.keys()] if number == 0 else [])
            writer.writerow(
                format(v.normalize(), "f") if isinstance(v, Decimal) else spreadsheet_text(v) for v in row.values()
            )


@cache
def _periods(day: str, zone: tzinfo) -> dict[str, str]:
    names = ("BillingPeriodStart", "BillingPeriodEnd", "ChargePeriodStart", "ChargePeriodEnd")
    if not day:
        return dict.fromkeys(names, "")
    start = date.fromisoformat(day)
    edges = (start.replace(day=1), next_month(start), start, start + timedelta(1))
    moments = (datetime.combine(edge, time(), zone).astimezone(UTC) for edge in edges)
    return {name: f"{moment:%Y-%m-%dT%H:%M:%SZ}" for name, moment in zip(names, moments, strict=True)}


def _charge(item: Item, statement: Statement) -> dict[str, Any]:
    card, bucket, amount = item.card, item.bucket, Decimal(repr(item.amount))
    rate, unit = card.rates.get(bucket), _UNITS.get(bucket, "Tokens")
    # With the user's own rates or discount, the list price is not known here.
    is_list = card.entry is not None and card.entry.confidence != "user" and "% off" not in card.variant
    action = "Read" if bucket == READ else "Write" if is_write(bucket) else "Uncached" if bucket == UNCACHED else None
    details = {
        "x_TokenDirection": "Input" if action else "Output" if bucket == OUTPUT else None,
        "x_TokenCacheAction": action,
    }
    return {
        **dict.fromkeys(("BilledCost", "EffectiveCost", "ContractedCost"), item.cost),
        "ListCost": item.cost if is_list else None,
        "ContractedUnitPrice": rate,
        "ListUnitPrice": rate if is_list else None,
        "PricingQuantity": amount / 10**6,
        "PricingUnit": f"1000000 {unit}",
        "ConsumedQuantity": amount,
        "ConsumedUnit": unit,
        "ChargeDescription": ", ".join(filter(None, [card.model, bucket, card.variant])),
        **dict.fromkeys(("ProviderName", "PublisherName", "InvoiceIssuerName"), card.provider),
        "ServiceName": card.model,
        "SkuId": f"{card.model}/{bucket}",
        "SkuPriceId": "/".join(
            filter(None, [card.model, bucket, card.variant, card.entry.start if card.entry else ""])
        ),
        "SkuMeter": bucket,
        "SkuPriceDetails": json.dumps({name: value for name, value in details.items() if value}),
        "Tags": json.dumps(dict(zip(statement.by, item.tags, strict=True)), ensure_ascii=False) if item.tags else "",
        "x_CostWithoutCache": item.cost_without_cache,
        "x_Unpriced": "" if item.cost is not None else card.unpriced_because or "no rate is known",
    }
