"""Write a workload file, and read one or say which route and field is wrong."""

import functools
import json
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import UTC, date, datetime
from pathlib import Path

import yaml

from costmodel.billing.periods import month_after, time_zone
from costmodel.catalog.yaml_text import comma_hint, read_documents
from costmodel.errors import InputError, did_you_mean
from costmodel.files import PathLike, replacing
from costmodel.planning.routes import HISTORY, Layer, Product, Route, Uncertain
from costmodel.scenario.inputs import MAX_TOKENS, PARSERS
from costmodel.units import parse_count, parse_duration, parse_number

SCHEMA = 1
MAX_ROUTES, MAX_LAYERS, MAX_TURNS, MAX_VARIANTS, MAX_CONVERSATIONS = 200, 8, 10**5, 10**12, 10**12

Document = Mapping[str, object]
Parser = Callable[[str, str], float]
_TOKENS = functools.partial(parse_number, high=MAX_TOKENS)
_SHARE = functools.partial(parse_number, high=1)
NUMBERS: dict[str, Parser] = {
    "conversations": functools.partial(parse_number, high=MAX_CONVERSATIONS),
    "turns": functools.partial(parse_number, low=1, high=MAX_TURNS),
    "gap": parse_duration,
    **dict.fromkeys(("growth", "tail", "output"), _TOKENS),
    **dict.fromkeys(("hit_rate", "batch_hit_rate"), _SHARE),
    "crowding": functools.partial(parse_number, low=1, high=10**6),
    **{name: PARSERS[name] for name in ("spread", "min_prefix", "auto_ttl")},
}
LAYER_NUMBERS: dict[str, Parser] = {
    "tokens": _TOKENS,
    "variants": functools.partial(parse_count, low=1, high=MAX_VARIANTS),
    "skew": functools.partial(parse_number, high=10),
}
_WORDS = ("model", "hours", "arrivals", "prefix", "can_wait", "modifiers", "note")
RANGE_ENDS = ("low", "likely", "high")
_SWITCH = {"true": True, "yes": True, "false": False, "no": False}


def read_product(source: PathLike | Document) -> Product:
    if isinstance(source, Mapping):
        return parse_product(source)
    document = read_document(source)
    try:
        return parse_product(document)
    except InputError as error:
        raise InputError(f"{source}: {error}") from None


def read_document(path: PathLike) -> Document:
    documents = read_documents(Path(path))
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise InputError(f"{path}: a workload is one document, with `schema: 1` and a mapping of `routes:`.")
    return documents[0]


def workload_text(document: Document) -> str:
    given = {name: value for name, value in document.items() if value is not None}
    return yaml.safe_dump(
        json.loads(json.dumps(given)), sort_keys=False, default_flow_style=None, allow_unicode=True, width=120
    )


def write_workload(document: Document, file: PathLike) -> None:
    """People edit these files, so one that exists is never replaced."""
    if Path(file).suffix.lower() not in (".yaml", ".yml", ".json") or Path(file).exists():
        raise InputError(f"{file}: name a new .yaml or .json file for the workload.")
    with replacing(file) as scratch:
        is_json = Path(file).suffix.lower() == ".json"
        scratch.write_text(json.dumps(document, indent=1) if is_json else workload_text(document), encoding="utf-8")


def parse_product(document: Document) -> Product:
    given = _fields(document, ("schema", "month", "time_zone", "routes", "note"), ("routes",), "the workload")
    if str(given.get("schema", SCHEMA)) != str(SCHEMA):
        raise InputError(f"schema: this release reads workloads of schema {SCHEMA}, not {given['schema']}.")
    routes = given["routes"]
    if not isinstance(routes, Mapping) or not 0 < len(routes) <= MAX_ROUTES:
        raise InputError(f"routes must give from 1 to {MAX_ROUTES} routes, each under its name.")
    time_zone(zone := str(given.get("time_zone", "UTC")), "time_zone")
    parsed = tuple(_named_route(str(name), fields) for name, fields in routes.items())
    return Product(parsed, parse_month(given.get("month"), "month"), zone, str(given.get("note", "")))


def parse_month(value: object, name: str) -> date:
    """None is next month."""
    if value is None:
        return month_after(datetime.now(UTC).date())
    if not (found := re.fullmatch(r"(2\d{3})-(0?[1-9]|1[0-2])(-01)?", str(value).strip())):
        raise InputError(f"{name}: {str(value)!r} is not a month. Write it like 2026-11.")
    return date(int(found[1]), int(found[2]), 1)


def _named_route(name: str, fields: object) -> Route:
    try:
        return parse_route(name, fields)
    except InputError as error:
        raise InputError(f"route {name}: {error}") from None


def parse_route(name: str, fields: object) -> Route:
    given, ranges = _fields(fields, (*NUMBERS, *_WORDS), ("model", "conversations"), "a route"), list[Uncertain]()
    values: dict[str, object] = {
        field: parse_uncertain(given[field], field, parse, ranges) for field, parse in NUMBERS.items() if field in given
    }
    values |= {field: PARSERS[field](_text(given[field], field), field) for field in {"arrivals"} & given.keys()}
    if "modifiers" in given:
        names = given["modifiers"]
        values["modifiers"] = PARSERS["modifiers"](map(str, names) if isinstance(names, list) else str(names), "")
    if "hours" in given:
        values["hours"] = parse_hours(given["hours"], ranges)
    if (can_wait := _SWITCH.get(str(given.get("can_wait", False)).lower())) is None:
        raise InputError(f"can_wait must be true or false, not {given['can_wait']!r}.")
    values |= {"prefix": _layers(given.get("prefix", []), ranges), "can_wait": can_wait, "ranges": tuple(ranges)}
    route = Route(name, _text(given["model"], "model"), note=str(given.get("note", "")), **values)  # type: ignore[arg-type]
    if "gap" not in given and max([route.turns, *(each.high for each in ranges if each.field == "turns")]) > 1:
        raise InputError("gap: with several turns, give the mean time from one to the next, such as 90s.")
    return route


def _fields(fields: object, known: Iterable[str], needed: Iterable[str], what: str) -> dict[str, object]:
    if not isinstance(fields, Mapping):
        raise InputError(f"{what} is a mapping of fields, such as {', '.join(needed)}.")
    for name in (str(name) for name in fields if name not in known):
        hint = did_you_mean(name, known) or f" It has: {', '.join(known)}."
        raise InputError(f"{what} has no field named {name!r}{comma_hint(name)}.{hint}")
    for name in (name for name in needed if fields.get(name) is None):
        raise InputError(f"{what} needs the field {name}.")
    return {name: value for name, value in fields.items() if value is not None}


def _text(value: object, name: str) -> str:
    if isinstance(value, Mapping | list | tuple):
        raise InputError(f"{name} must be one value.")
    return str(value)


def parse_uncertain(
    value: object, field: str, parse: Parser, ranges: list[Uncertain], index: int | None = None, label: str = ""
) -> float:
    """The likely value. A range is added to `ranges`."""
    label = label or field
    if not isinstance(value, Mapping):
        return parse(_text(value, label), label)
    ends = _fields(value, RANGE_ENDS, RANGE_ENDS, f"{label}: a range")
    low, likely, high = (parse(_text(ends[end], label), label) for end in RANGE_ENDS)
    if not low <= likely <= high:
        raise InputError(f"{label} must have low, likely and high in rising order.")
    ranges += [Uncertain(field, low, high, index)] * (low < high)
    return likely


def parse_hours(value: object, ranges: list[Uncertain], label: str = "hours") -> tuple[float, ...]:
    if not isinstance(value, list | tuple) or len(value) != 24:
        count = f", not {len(value)}" if isinstance(value, list | tuple) else ""
        raise InputError(f"{label} must be a list of 24 weights from midnight{count}.")
    weights = tuple(
        parse_uncertain(weight, "hours", parse_number, ranges, hour, label) for hour, weight in enumerate(value)
    )
    lows = {each.place: each.low for each in ranges if each.field == "hours"}
    if not any(lows.get(hour, weight) for hour, weight in enumerate(weights)):
        raise InputError(f"{label} cannot all be zero.")
    return weights


def _layers(value: object, ranges: list[Uncertain]) -> tuple[Layer, ...]:
    if not isinstance(value, list | tuple) or len(value) > MAX_LAYERS:
        raise InputError(f"prefix must be a list of up to {MAX_LAYERS} layers, such as [{{name: system, tokens: 8k}}].")
    layers: list[Layer] = []
    for i, fields in enumerate(value):
        given = _fields(fields, ("name", *LAYER_NUMBERS), ("tokens",), f"prefix: layer {i + 1}")
        name = _text(given.get("name", f"layer {i + 1}"), "prefix: a name")
        if name in (*(layer.name for layer in layers), HISTORY):  # a policy names its layers
            name += f" (layer {i + 1})"
        numbers = {
            field: parse_uncertain(given[field], field, parse, ranges, i, f"prefix: {name}: {field}")
            for field, parse in LAYER_NUMBERS.items()
            if field in given
        }
        layers.append(Layer(name, **numbers))
    return tuple(layers)
