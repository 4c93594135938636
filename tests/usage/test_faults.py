"""Made-up inputs for faults that other cost tools have had. Each case names the public report."""

import gzip
import json
from decimal import Decimal
from pathlib import Path

import pytest

from costmodel import bill, read_usage, reconcile

CASES = [json.loads(line) for line in Path(__file__).with_name("faults.jsonl").read_text().splitlines()]
FLAGS = {
    "write_ttl_assumed": "No lifetime is recorded",
    "cache_not_reported": "Cache use is not reported",
    "tier_unknown_in_aggregate": "hides its long-context tier",
    "cost_incomplete": "This total is incomplete",
}
FREE_READS = """schema: 1
provider: example
models:
  example-free-reads: {prices: [{from: unknown, input: 1, read: 0, output: 2, source: test, checked: 2026-01-01}]}
"""
FORMS = {
    "lines": ("", lambda records: records),
    "carriage returns": ("", lambda records: "\r".join(map(json.dumps, records))),
    "indented array": (".json", lambda records: json.dumps(records, indent=2)),
    "gzip, CRLF and BOM": (
        ".gz",
        lambda records: gzip.compress("\r\n".join(map(json.dumps, records)).encode("utf-8-sig")),
    ),
    "UTF-16, sorted keys": (
        "",
        lambda records: "\n".join(json.dumps(r, sort_keys=True) for r in records).encode("utf-16"),
    ),
}


def five_buckets(tokens):
    short = sum(tokens.get(f"cache_write_{ttl}", 0) for ttl in ("5m", "30m"))
    return {name: tokens.get(name, 0) for name in ("uncached_input", "cache_read", "cache_write_1h", "output")} | {
        "cache_write_short": short
    }


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("case", [case for case in CASES if case["expected"]["tokens"]], ids=lambda case: case["id"])
def test_fault(case, form, write):
    expected, (suffix, saved) = case["expected"], FORMS[form]
    files = case["records"] if "file" in case["records"][0] else [{"file": "log.jsonl", "lines": case["records"]}]
    for file in files:
        write(f"logs/{file['file']}{suffix}", saved(file["lines"]))
    overlay, given = write("prices.yaml", FREE_READS), expected.get("given", {})
    folder = overlay.with_name("logs")
    options = {"currency": given.get("billing_currency", "USD"), "tz": given.get("reporting_timezone", "UTC")}
    result = bill(folder, prices=overlay, on="2026-09-15", **options)

    assert (result.requests, five_buckets(result.tokens)) == (expected["requests"], expected["tokens"])
    for ours, theirs in (("cost", "cost"), ("savings", "net_savings"), ("cost_without_cache", "cost_without_cache")):
        assert theirs not in expected or getattr(result, ours) == Decimal(expected[theirs])
    assert all(FLAGS[flag] in str(result) for flag in expected.get("flags", []))
    assert [line.model for line in result.unpriced] == list(expected.get("unpriced", []))
    for key in ("model", "month"):
        groups = {group.keys[key]: five_buckets(group.tokens) for group in bill(folder, key, **options).groups}
        assert groups == expected.get(f"by_{key}", groups)
    if "conversations" in expected:
        assert len(bill(folder, "thread").groups) == expected["conversations"]
    if "first_seen" in expected:
        assert read_usage(folder)["time"][0].isoformat() == expected["first_seen"].replace("Z", "+00:00")


def records_of(name):
    return next(case["records"] for case in CASES if case["id"] == name)


def test_a_cost_report_is_in_cents(write):
    usage = [{"time": "2026-09-15T01:00Z", "model": "claude-sonnet-4-6", "output": 823_000}]
    result = reconcile(usage, write("cost.json", records_of("cents-as-dollars")))
    assert (result.invoiced, result.matches) == (Decimal("12.345"), True)


def test_reported_cost_adds_the_upstream_charge_only_with_an_own_key():
    assert bill(records_of("byok-reported-cost")).reported_cost == pytest.approx(0.006)
