"""The loaded catalog: the bundled providers with a user's overlays on top, and how names resolve."""

import functools
import hashlib
import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from costmodel.catalog.schema import Cache, Dated, Lifetime, Model, Price, Provider, Spelling
from costmodel.catalog.validation import parse_provider
from costmodel.catalog.values import Seconds
from costmodel.catalog.yaml_text import read_documents
from costmodel.errors import InputError, did_you_mean
from costmodel.files import PathLike

BUNDLED = Path(__file__).parent.parent / "pricing"


@dataclass(eq=False)
class Listing:
    """All that is known of one model. `layers` holds price histories, the newest overlay first."""

    id: str
    provider: str
    model: Model
    layers: list[list[Price]] = field(default_factory=list)
    listed: list[Price] = field(default_factory=list)

    def all_prices(self) -> list[Price]:
        return [price for history in (self.listed, *reversed(self.layers)) for price in history]


@dataclass(frozen=True)
class Match:
    listing: Listing
    spelling: Spelling | None = None


def in_force(history: Sequence[Price], moment: float, currency: str) -> Price | None:
    started = [price for price in history if price.currency == currency and price.start <= moment]
    return started[-1] if started and started[-1].covers(moment) else None


class Catalog:
    """Providers, models and names. Build one with `load_catalog`."""

    def __init__(self, bundled: Sequence[Path], overlays: Sequence[Path] = ()) -> None:
        self.providers: dict[str, Provider] = {}
        self.listings: dict[str, Listing] = {}
        self._ids: dict[str, str] = {}
        digest = hashlib.sha256()
        for path in (*bundled, *overlays):
            documents = read_documents(path)
            if not documents:
                raise InputError(f"{path}: the price file is empty.")
            for document in documents:
                self._add(parse_provider(document, str(path)), str(path), is_overlay=path not in bundled)
                digest.update(json.dumps(document, default=str).encode())
        self.version = digest.hexdigest()[:12]

    def _add(self, added: Provider, file: str, is_overlay: bool) -> None:
        name = added.provider.lower()
        if not added.models and name not in self.providers:
            raise InputError(f"{file}: unknown provider {name!r}.{did_you_mean(name, self.providers)}")
        self.providers[name] = _merged(self.providers.get(name), added)
        for written, model in added.models.items():
            self._add_model(written, model, name, f"{file}: model {written}", is_overlay)
        for models in [rule.models for rule in added.modifiers] + [rule.models for rule in added.discounts]:
            self._check_ids(models, name, file)
        self._check_ids([alias.model for alias in added.aliases], None, file)

    def _add_model(self, written: str, model: Model, provider: str, where: str, is_overlay: bool) -> None:
        listing = self.listings.get(self._ids.get(written, written))
        if listing is None:
            if not model.prices:
                raise InputError(f"{where}: a new model needs `prices`.{did_you_mean(written, self._ids)}")
            listing = self.listings[written] = Listing(written, provider, model)
        elif listing.provider != provider or not is_overlay:
            raise InputError(f"{where}: it is already listed under provider {listing.provider}.")
        else:
            given = {f: getattr(model, f) for f in ("min_prefix", "cache", "retired")}
            listing.model = replace(listing.model, **{f: v for f, v in given.items() if v is not None})
        if is_overlay:
            listing.layers.insert(0, model.prices)
        else:
            listing.listed = model.prices
        for alias in (written, *model.aliases):
            owner = self._ids.setdefault(alias.lower(), listing.id)
            if owner != listing.id:
                raise InputError(f"{where}, field aliases: {alias} already names {owner}.")

    def _check_ids(self, ids: Sequence[str], provider: str | None, file: str) -> None:
        for name in ids:
            if name not in self.listings or provider not in (None, self.listings[name].provider):
                raise InputError(f"{file}: {name!r} is not one of its models.{did_you_mean(name, self.listings)}")

    def find(self, name: str, moment: float) -> Match | None:
        """Resolve by exact id, dated alias or a host's known spelling. Never by substring or nearness."""
        name = name.strip().lower()
        # Bedrock also names a model or an inference profile by its ARN.
        for bare, provider, spelling in self._readings(name.rpartition("/")[2] if name.startswith("arn:") else name):
            dated = spelling is None or spelling.dated_aliases
            listing = self.listings.get((dated and self._alias(bare, moment)) or self._ids.get(bare, ""))
            if listing and provider in (None, listing.provider):
                return Match(listing, spelling)
        return None

    def require(self, name: str, moment: float) -> Match:
        if match := self.find(name, moment):
            return match
        hint = did_you_mean(name.lower(), self.listings) or " `costmodel prices` lists the models."
        raise InputError(f"Unknown model {name!r}.{hint} A --prices file can add one.")

    def _alias(self, name: str, moment: float) -> str | None:
        names = (name, self._ids.get(name))
        aliases = (alias for provider in self.providers.values() for alias in provider.aliases)
        return next((a.model for a in aliases if a.name.lower() in names and a.covers(moment)), None)

    def _readings(self, name: str) -> Iterator[tuple[str, str | None, Spelling | None]]:
        yield name, None, None
        for key, provider in self.providers.items():
            for spelling in provider.spellings:
                for prefix in filter(name.startswith, spelling.prefixes):
                    for suffix in filter(name.endswith, ["", *spelling.suffixes]):
                        bare = name.removeprefix(prefix).removesuffix(suffix)
                        # Hosts write claude-opus-5.5, claude-opus-4-5@20251101 or "Claude Opus 5.5".
                        dashed = bare.replace(" ", "-").replace("@", "-")
                        for reading in (bare, dashed, dashed.replace(".", "-")):
                            yield reading, key, spelling

    def cache_rules(self, listing: Listing) -> Cache:
        return listing.model.cache or self.providers[listing.provider].cache or _assumed_rules(listing)

    @functools.cached_property
    def changes(self) -> list[float]:
        """Every moment at which some price or rule changes. Between two of them, none does."""
        dated: list[Dated] = []
        for provider in self.providers.values():
            dated += [*provider.aliases, *provider.modifiers, *provider.peak_hours, *provider.discounts]
        for listing in self.listings.values():
            dated += [*listing.all_prices(), *self.cache_rules(listing).lifetimes.values()]
        moments = {moment for entry in dated for moment in (entry.start, entry.until)}
        moments |= {hours.holidays_known_until for p in self.providers.values() for hours in p.peak_hours}
        return sorted(float(moment) for moment in moments if math.isfinite(moment))

    @functools.cached_property
    def thresholds(self) -> list[int]:
        """Every prompt length past which some model changes tier."""
        prices = (price for listing in self.listings.values() for price in listing.all_prices())
        return sorted({tier.over for price in prices for tier in price.tiers or []})


def _merged(old: Provider | None, new: Provider) -> Provider:
    """Later rules come first, since the first that applies wins."""
    if old is None:
        return new
    lists = ("spellings", "aliases", "modifiers", "discounts")
    singles = ("cache", "web_search_per_thousand", "unbilled_refusals", "total_hides_reasoning")
    return replace(
        old,
        **{name: getattr(new, name) + getattr(old, name) for name in lists},
        **{name: getattr(new, name) for name in singles if getattr(new, name) is not None},
        peak_hours=new.peak_hours or old.peak_hours,
    )


def _assumed_rules(listing: Listing) -> Cache:
    """Rules for a user's model that came with prices alone."""
    sold = {ttl: Lifetime() for price in listing.all_prices() for ttl in price.write}
    return Cache(
        lifetimes=sold or {"auto": Lifetime(assumed=Seconds(300))},
        note="Its price file gives no `cache` rules, so a read is assumed to renew the lifetime.",
    )


Prices = Catalog | PathLike | Sequence[PathLike] | None


def load_catalog(prices: Prices = None) -> Catalog:
    """The bundled catalog, with the overlay files in `prices` on top. Edits to any file are picked up."""
    if isinstance(prices, Catalog):
        return prices
    given = prices if isinstance(prices, list | tuple) else [prices] if prices else []
    overlays = tuple(Path(path).expanduser() for path in given)  # type: ignore[arg-type]
    bundled = tuple(sorted(BUNDLED.glob("*.yaml")))
    stats = (path.stat() for path in (*bundled, *overlays) if path.exists())
    return _load(bundled, overlays, tuple((s.st_ino, s.st_mtime_ns, s.st_size) for s in stats))


@functools.lru_cache(maxsize=8)
def _load(bundled: tuple[Path, ...], overlays: tuple[Path, ...], _stamps: object) -> Catalog:
    return Catalog(bundled, overlays)


def check_price_file(path: PathLike) -> str:
    """Validate an overlay, or an edit to a bundled file, and return the catalog version that it gives."""
    return load_catalog(
        None if Path(path).resolve().parent == BUNDLED.resolve() and Path(path).exists() else path
    ).version
