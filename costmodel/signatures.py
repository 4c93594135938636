"""Give a public function a signature and a docstring that name every input, and a clear error for a mistyped one."""

import functools
import inspect
from collections.abc import Callable
from typing import ParamSpec, TypeVar, get_args

from costmodel.errors import InputError, did_you_mean
from costmodel.keywords import KEYWORDS

P = ParamSpec("P")
R = TypeVar("R")
_UNITS = {
    "TOKENS": 'tokens, or text such as "20k"',
    "DURATION": 'seconds, or text such as "5m"',
    "SHARE": 'from 0 to 1, or text such as "80%"',
    "SECONDS": "seconds",
}


def spelled_out(function: Callable[P, R]) -> Callable[P, R]:
    """Editors read `**options: Unpack[Options]`, but Shift+Tab and `help` need each of its keys as a parameter."""
    signature = inspect.signature(function)
    parameters = {name: p for name, p in signature.parameters.items() if p.kind is not p.VAR_KEYWORD}
    optional = {
        name: inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
        for rest in signature.parameters.values()
        if rest.kind is rest.VAR_KEYWORD
        for name, kind in get_args(rest.annotation)[0].__annotations__.items()
        if name not in parameters
    }
    parameters |= optional

    @functools.wraps(function)
    def checked(*args: P.args, **given: P.kwargs) -> R:
        for name in given.keys() - parameters.keys():
            hint = did_you_mean(name, parameters) or f" It takes: {', '.join(parameters)}."
            raise InputError(f"{function.__name__} has no input named {name!r}.{hint}")
        return function(*args, **{name: v for name, v in given.items() if v is not None or name not in optional})  # type: ignore[arg-type]

    checked.__signature__ = signature.replace(parameters=list(parameters.values()))  # type: ignore[attr-defined]
    checked.__module__ = "costmodel"
    # An input that the function's own docstring explains may mean something else there.
    text = inspect.getdoc(function) or ""
    lines = [
        _described(name) for name in parameters if name in KEYWORDS and (name in optional or f"`{name}`" not in text)
    ]
    checked.__doc__ = "\n".join([text, "", "Inputs", "------", *lines] if lines else [text])
    return checked


def _described(name: str) -> str:
    unit, meaning = KEYWORDS[name]
    return f"{name}: {meaning}" + (f" In {_UNITS[unit]}." if unit in _UNITS else "").replace("In from", "From")
