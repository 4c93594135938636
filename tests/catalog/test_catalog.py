import hashlib
import json
from decimal import Decimal
from pathlib import Path

import jsonschema
import pytest
import yaml

from costmodel import InputError, breakeven, import_litellm, price_changes, price_history, prices
from costmodel.catalog.catalog import BUNDLED, load_catalog
from costmodel.catalog.schema import json_schema
from costmodel.catalog.yaml_text import read_documents

ENTRY = "{from: 2026-01-01, input: 2, output: 8, source: contract, checked: 2026-01-01"
OVERLAY = "schema: 1\nprovider: anthropic\nmodels:\n  %s:\n    prices:\n      - " + ENTRY + "%s}\n"


def rates(model, **pricing):
    return prices(model, **pricing).rows[0]["rates"]


@pytest.mark.parametrize(("on", "ratio"), [("2026-07-07", 50), ("2026-08-27", 31.43), ("2026-09-11", 50)])
def test_deepseeks_ratio_comes_out_of_the_prices(on, ratio):
    assert 1 / prices("deepseek-v4-flash", on=on).rows[0]["ratios"]["cache_read"] == pytest.approx(ratio, abs=0.01)


def test_history_and_changes():
    assert [row["rates"]["cache_read"] for row in price_history("claude-sonnet-5-5").rows] == [
        Decimal("0.2"),
        Decimal("0.1"),
    ]
    (change,) = price_changes("2026-10-06", "2026-10-07", "claude-sonnet-5-5").rows
    assert (change["bucket"], change["before"], change["after"]) == (
        "cache_read",
        Decimal("0.2"),
        Decimal("0.1"),
    )


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("claude-haiku-4-5-20251001", "claude-haiku-4-5"),
        ("anthropic/claude-sonnet-4.5", "claude-sonnet-4-5"),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", "claude-sonnet-4-5"),
        ("Claude Sonnet 5", "claude-sonnet-5"),
        ("deepseek-chat", "deepseek-v4-flash"),
        ("gpt-5.4-mini-turbo", None),
        ("my-claude-sonnet-5", None),
    ],
)
def test_names_resolve_exactly_or_not_at_all(name, model):
    match = load_catalog().find(name, 1_780_000_000)
    assert (match and match.listing.id) == model


def test_an_overlay_adds_a_model_sets_rates_or_discounts(write):
    assert rates("ours", prices=write("new.yaml", OVERLAY % ("ours", ", read: 0")))["cache_read"] == 0
    contract = rates("claude-sonnet-4-6", prices=write("contract.yaml", OVERLAY % ("claude-sonnet-4-6", "")))
    assert (contract["cache_read"], contract["cache_write_1h"]) == (Decimal("0.2"), 4)
    discount = write("discount.yaml", "schema: 1\nprovider: anthropic\ndiscounts: [{discount: 10%}]")
    result = breakeven("claude-sonnet-4-6", "20k", 500, 9, on="2026-08-27", prices=discount)
    assert result.cost == Decimal("0.1296")
    assert result.prices_version != load_catalog().version


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_an_overlay_as_an_editor_saves_it(write, encoding):
    text = (OVERLAY % ("ours", "")).replace("\n", "\r\n")
    assert rates("ours", prices=write("p.yaml", text.encode(encoding)))["output"] == 8


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (OVERLAY % ("ours", ", input: 3"), "line 6.*duplicate key 'input'"),
        (OVERLAY % ("ours", ", raed: 3"), "model ours, field prices.*raed"),
        (OVERLAY % ("ours", ", read: -1"), r"model ours, field prices\[0\].read"),
        (OVERLAY % ("ours", ", read: .nan"), "not a rate"),
        (OVERLAY % ("ours", "}\n      - " + ENTRY), "model ours.*overlaps"),
        ("models: [", "broken YAML"),
        ("", "empty"),
        ("a: " + "[" * 30 + "]" * 30, "limit"),
        (
            "a0: &a0 [x, x]\n" + "".join(f"a{i}: &a{i} [*a{i - 1}, *a{i - 1}]\n" for i in range(1, 40)),
            "limit",
        ),
    ],
    ids=range(9),
)
def test_a_bad_file_is_named_with_its_cause(write, text, message):
    with pytest.raises(InputError, match=f"bad.yaml.*{message}"):
        load_catalog(write("bad.yaml", text))


def test_currencies_are_separate_lists():
    assert rates("deepseek-flash", on="2026-10-15", currency="CNY")["uncached_input"] == 2
    with pytest.raises(InputError, match="--fx"):
        rates("claude-opus-5", currency="CNY")
    assert rates("claude-opus-5", currency="CNY", fx="USD/CNY=7")["uncached_input"] == 35


def test_the_published_schema_is_current_and_accepts_the_bundled_files():
    schema = json.loads((BUNDLED / "schema.json").read_text())
    assert schema == json_schema(), "run: costmodel prices --schema > pricing/schema.json"
    for path in BUNDLED.glob("*.yaml"):
        jsonschema.validate(json.loads(json.dumps(yaml.safe_load(path.read_text()), default=str)), schema)


def fingerprints():
    """One line for each price entry and modifier, leaving out the evidence, which may be refreshed."""
    for path in sorted(BUNDLED.glob("*.yaml")):
        (document,) = read_documents(path)
        entries = [(name, price) for name, model in document["models"].items() for price in model["prices"]]
        entries += [(f"{path.stem}:{rule['names'][0]}", rule) for rule in document.get("modifiers", [])]
        for name, entry in entries:
            figures = {k: v for k, v in entry.items() if k not in ("source", "checked", "confidence", "note", "models")}
            cache = document["models"].get(name, {}).get("cache") or document["cache"]
            multiples = [cache.get("read"), cache.get("explicit_read")]
            multiples += [life.get("write") for life in cache["lifetimes"].values()]
            digest = hashlib.sha256(json.dumps([figures, multiples], sort_keys=True).encode()).hexdigest()[:10]
            yield f"{name} {entry.get('currency', 'USD')} {entry.get('from', 'unknown')} {digest}"


def test_released_history_is_not_edited_unnoticed():
    released = Path(__file__).with_name("released_prices.txt").read_text().splitlines()
    current = list(fingerprints())
    assert not set(released) - set(current), "append an entry instead, or correct released_prices.txt on purpose"
    assert not set(current) - set(released), "add these new entries to released_prices.txt"


def test_litellm_prices_become_a_secondary_overlay(write, tmp_path):
    listing = {
        "sample_spec": {"input_cost_per_token": "a description"},
        "claude-sonnet-4-6": {"input_cost_per_token": 9e-6, "output_cost_per_token": 9e-6},
        "unknown-price": {"input_cost_per_token": 0, "output_cost_per_token": 0},
        "Long-Tail": {
            "input_cost_per_token": 3e-7,
            "output_cost_per_token": 1.2e-6,
            "cache_read_input_token_cost": 3e-8,
            "input_cost_per_token_above_128k_tokens": 6e-7,
        },
    }
    overlay = tmp_path / "overlay.yaml"
    assert import_litellm(write("litellm.json", json.dumps(listing)), overlay) == 1
    base, long = prices("long-tail", prices=overlay).rows
    assert (base["confidence"], base["rates"]["cache_read"]) == ("secondary", Decimal("0.03"))
    assert (long["variant"], long["rates"]["uncached_input"]) == ("over 128,000", Decimal("0.6"))
    assert rates("claude-sonnet-4-6", prices=overlay)["uncached_input"] == 3
