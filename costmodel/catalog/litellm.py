"""Turn LiteLLM's price JSON into an overlay, for the models that the catalog lacks."""

import re
from datetime import UTC, datetime
from decimal import Decimal
from pathlib import Path
from typing import Any

import msgspec
import yaml

from costmodel.catalog.catalog import load_catalog
from costmodel.catalog.validation import parse_provider
from costmodel.errors import InputError
from costmodel.files import PathLike, replacing

MAX_BYTES = 64 * 2**20
_RATES = {
    "input": "input_cost_per_token",
    "output": "output_cost_per_token",
    "read": "cache_read_input_token_cost",
}
_WRITES = {"5m": "cache_creation_input_token_cost", "1h": "cache_creation_input_token_cost_above_1hr"}


def import_litellm(source: PathLike, output: PathLike) -> int:
    """Write the overlay and return how many models it adds. Its prices are undated and marked secondary."""
    now, catalog = datetime.now(UTC), load_catalog()
    evidence = {
        "from": "unknown",
        "source": "LiteLLM price file",
        "checked": str(now.date()),
        "confidence": "secondary",
    }
    models = {
        name.strip().lower(): {"prices": [evidence | rates]}
        for name, entry in _read(Path(source)).items()
        if isinstance(entry, dict) and not catalog.find(name, now.timestamp()) and (rates := _entry(entry))
    }
    if not models:
        raise InputError(f"{source}: it has no token prices for models that the catalog lacks.")
    document = {"schema": 1, "provider": "litellm", "models": models}
    parse_provider(document, str(source))
    with replacing(output) as scratch:
        text = yaml.dump(document, Dumper=yaml.CSafeDumper, default_flow_style=None, sort_keys=False, width=400)
        scratch.write_text(text, encoding="utf-8")
    return len(models)


def _read(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path}: a LiteLLM price file may be at most {MAX_BYTES >> 20} MiB.")
        return msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=dict[str, Any])
    except (OSError, ValueError, RecursionError, msgspec.DecodeError) as error:
        raise InputError(f"{path}: cannot read it as LiteLLM's price JSON in UTF-8 ({error}).") from None


def _entry(entry: dict[str, Any]) -> dict[str, Any] | None:
    rates = _rates(entry, _RATES)
    # LiteLLM writes zero where it knows no price, and tiers in a second layout that has no cache rates.
    if "input" not in rates or not any(map(float, rates.values())) or "tiered_pricing" in entry:
        return None
    overs = {int(m[1]) for key in entry if (m := re.fullmatch(r"input_cost_per_token_above_(\d+)k_tokens", key))}
    tiers = [
        {"over": over * 1000, "input": "unknown", "output": "1x"} | _rates(entry, _RATES, f"_above_{over}k_tokens")
        for over in sorted(overs)
    ]
    writes = {ttl: rate for ttl, rate in _rates(entry, _WRITES).items() if float(rate)}
    return {"output": "unknown"} | rates | ({"write": writes} if writes else {}) | ({"tiers": tiers} if tiers else {})


def _rates(entry: dict[str, Any], names: dict[str, str], suffix: str = "") -> dict[str, str]:
    found = {ours: entry.get(theirs + suffix) for ours, theirs in names.items()}
    usable = {ours: rate for ours, rate in found.items() if isinstance(rate, int | float) and 0 <= rate < 1}
    return {ours: format((Decimal(repr(rate)) * 10**6).normalize(), "f") for ours, rate in usable.items()}
