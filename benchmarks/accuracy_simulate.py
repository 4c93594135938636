"""How well `simulate` predicts real recordings that start cold.

Usage: python -m benchmarks.accuracy_simulate DATA_FOLDER
"""

import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import costmodel
from costmodel.catalog.catalog import load_catalog
from costmodel.display import Grid, to_text
from costmodel.prefix.requests import records_in, requests_in
from costmodel.usage.request import Findings


def family(model: str) -> str:
    catalog = load_catalog()
    match = catalog.find(model, 0)
    if match is None:
        return "not in the catalog"
    newer = catalog.cache_rules(match.listing).matching.automatic == "message_ends"
    return match.listing.provider + (" 5.6 and later" if newer else "")


def pairs(folder: Path) -> Iterator[tuple[str, Path, float, float]]:
    """The family, file, recorded read and predicted read of each call."""
    for path in sorted((folder / "sequences").glob("*/*")):
        records = list(records_in(path, Findings()))
        billed = [record for _, record in records if "cachedContents" not in record["url"]]
        recorded = [costmodel.bill([record]).tokens.get("cache_read", 0) for record in billed]
        if recorded[0] and len(billed) == len(records):
            continue
        calls = costmodel.simulate(path, calls=True).calls or ()
        kept = [
            (request, call)
            for request, call, (_, r) in zip(requests_in(records), calls, records, strict=True)
            if r in billed
        ]
        for (request, call), read in zip(kept, recorded, strict=True):
            yield family(request.prompt.model), path, read, call["cache_read"]


def agreement(folder: Path) -> dict[str, dict[str, float]]:
    found = defaultdict(list)
    for name, _, recorded, predicted in pairs(folder):
        found[name].append((recorded, predicted))
    return {
        name: {
            "calls": len(rows),
            "right": sum((r > 0) == (p > 0) for r, p in rows) / len(rows),
            "hits": sum(r > 0 for r, _ in rows),
            "close": sum(r > 0 and abs(p - r) <= 0.05 * r for r, p in rows),
            "error": sum(p for _, p in rows) / (sum(r for r, _ in rows) or 1) - 1,
        }
        for name, rows in sorted(found.items())
    }


if __name__ == "__main__":
    rows = [
        [name, f"{s['calls']}", f"{s['right']:.1%}", f"{s['close']} of {s['hits']}", f"{s['error']:+.1%}"]
        for name, s in agreement(Path(sys.argv[1])).items()
    ]
    print(to_text([Grid(["provider", "calls", "hit or miss right", "hits within 5%", "total reads"], rows)]))
