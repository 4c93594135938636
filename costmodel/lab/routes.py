"""A route of a workload file as the text of controls, and back."""

from collections.abc import Iterator, Mapping, Sequence
from typing import cast

from costmodel.errors import InputError
from costmodel.lab.controls import DURATIONS, ON, Check, Control, choice, dial, log_steps, switch, text
from costmodel.lab.pages.breakeven import ARRIVALS
from costmodel.planning.workloads import LAYER_NUMBERS, NUMBERS, RANGE_ENDS, Parser, parse_hours, parse_uncertain

Fields = dict[str, object]
ROUTE, _MORE, _RANGE = "route.", "More inputs", ".."
OF_RANGE, _RANGES = "_range", "Ranges, where you are unsure"
_DIALS = {
    "conversations": ("Conversations", log_steps(10, 10**8, ()), "In the month"),
    "turns": ("Turns", log_steps(10, 1000, range(1, 10)), "Requests in each conversation"),
    "gap": ("Mean gap", DURATIONS, "From one turn to the next"),
    "growth": ("Growth", log_steps(10, 50_000), "Tokens that each turn adds to the history"),
    "tail": ("Tail", log_steps(10, 200_000), "Tokens that differ in each request"),
    "output": ("Output", log_steps(10, 50_000), "Tokens of each reply"),
}
_RARE = {
    "spread": ("Burstiness", "1.5, for bursty gaps"),
    "hit_rate": ("Hit rate", "100% of live entries"),
    "batch_hit_rate": ("Batch hit rate", "50% of live entries"),
    "crowding": ("Crowding", "1: conversations start at random"),
    "auto_ttl": ("Auto lifetime", "the catalog's assumption"),
    "min_prefix": ("Minimum prefix", "the model's"),
}
_LAYER_DIALS = {
    "tokens": (log_steps(100, 10**6), "The length of this layer"),
    "variants": (log_steps(10, 10**6, range(1, 10)), "1 if everyone shares it, or how many tenants or documents"),
    "skew": ([f"{n / 10:g}" for n in range(21)], "0 if all variants are as popular, 1 if the second is half as"),
}
_UNSET = {"turns": "1", "variants": "1", "arrivals": "poisson"} | dict.fromkeys(
    ("growth", "tail", "output", "skew"), "0"
)


def layers_of(route: Mapping[str, object]) -> list[Fields]:
    return cast("list[Fields]", route.get("prefix") or [])


def route_controls(route: Mapping[str, object]) -> Iterator[Control]:
    """A dial holds a number's likely value, and a box in a fold its range."""
    for name, (label, steps, hint) in _DIALS.items():
        yield from _number(ROUTE + name, label, steps, hint, NUMBERS[name])
    for i, layer in enumerate(layers_of(route)):
        for name, (steps, hint) in _LAYER_DIALS.items():
            label = f"{str(layer.get('name') or f'layer {i + 1}').capitalize()} {name}"
            yield from _number(f"{ROUTE}{i}.{name}", label, steps, hint, LAYER_NUMBERS[name])
    yield choice(ROUTE + "arrivals", "Arrivals", ARRIVALS)
    yield switch(ROUTE + "can_wait", "Can wait for a batch or off-peak hours")
    yield text(ROUTE + "hours", "Hours", "even, or 24 weights from midnight", _MORE, _check_hours)
    yield text(ROUTE + "modifiers", "Modifiers", "such as fast", _MORE)
    yield from (text(ROUTE + name, *words, _MORE, _checker(NUMBERS[name])) for name, words in _RARE.items())


def _number(key: str, label: str, steps: Sequence[str], hint: str, parse: Parser) -> Iterator[Control]:
    def check_range(typed: str, label: str) -> None:
        ends = [parse(end, label) for end in typed.split(_RANGE)] if typed.count(_RANGE) == 1 else []
        if not ends or ends[0] > ends[1]:
            raise InputError(f"{label} must be a low value, two dots and a high one, such as 4..8.")

    yield dial(key, label, steps, "", hint, parse, not key.endswith("gap"))
    yield text(key + OF_RANGE, f"{label} range", "low..high", _RANGES, check_range)


def text_of(route: Fields, key: str) -> str:
    holder, name = _place(route, key)
    value = holder.get(name)
    if key.endswith(OF_RANGE):
        return f"{value['low']}{_RANGE}{value['high']}" if isinstance(value, Mapping) else ""
    if name == "can_wait":
        return ON * (str(value).lower() in ("true", "yes"))
    if isinstance(value, Mapping) and name not in _RARE:
        return str(value["likely"])
    shown = _UNSET.get(name, "") if value is None else _as_text(value)
    return shown.strip().lower() if name == "arrivals" else shown


def put(route: Fields, key: str, typed: str) -> None:
    holder, name = _place(route, key)
    if name in _DIALS or name in _LAYER_DIALS:
        dial_key = key.removesuffix(OF_RANGE)
        likely, ends = (typed if each == key else text_of(route, each) for each in (dial_key, dial_key + OF_RANGE))
        holder[name] = _around(likely, ends, (NUMBERS | LAYER_NUMBERS)[name]) if likely and ends else likely
    else:
        holder[name] = bool(typed) if name == "can_wait" else _weights(typed) if name == "hours" else _from_text(typed)
    if not holder[name]:
        del holder[name]


def _around(likely: str, ends: str, parse: Parser) -> dict[str, str]:
    """A range widens to hold its likely value."""
    low, *_, high = sorted([likely, *map(str.strip, ends.split(_RANGE))], key=lambda each: parse(each, ""))
    return dict(zip(RANGE_ENDS, (low, likely, high), strict=True))


def _place(route: Fields, key: str) -> tuple[Fields, str]:
    layer, _, name = key.removeprefix(ROUTE).removesuffix(OF_RANGE).rpartition(".")
    return layers_of(route)[int(layer)] if layer else route, name


def _as_text(value: object) -> str:
    if isinstance(value, Mapping):
        return _RANGE.join(str(value[end]) for end in RANGE_ENDS)
    return ", ".join(map(_as_text, value)) if isinstance(value, list) else str(value)


def _from_text(typed: str) -> object:
    parts = [part.strip() for part in typed.split(_RANGE)]
    return dict(zip(RANGE_ENDS, parts, strict=True)) if len(parts) == len(RANGE_ENDS) else typed


def _weights(typed: str) -> list[object]:
    return [_from_text(weight) for weight in typed.replace(",", " ").split()]


def _check_hours(typed: str, label: str) -> None:
    parse_hours(_weights(typed), [], label)


def _checker(parse: Parser) -> Check:
    def check(typed: str, label: str) -> None:
        if typed.count(_RANGE) not in (0, 2):
            raise InputError(f"{label}: a range has three numbers, low..likely..high.")
        parse_uncertain(_from_text(typed), label, parse, [])

    return check
