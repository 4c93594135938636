"""The scalar values of a price file: rates, moments and durations, each read from text."""

import math
from datetime import time
from decimal import Decimal
from typing import Any, ClassVar, Self

from costmodel.units import parse_duration, parse_moment


class Rate:
    """A price (`0.30`), a multiple of another price (`0.1x`), or `unknown`. Zero is a price."""

    json_schema: ClassVar[dict[str, Any]] = {
        "anyOf": [{"type": "number", "minimum": 0}, {"type": "string", "pattern": r"^([0-9.]+x?|unknown)$"}]
    }

    def __init__(self, amount: Decimal | None, relative: bool = False) -> None:
        self.amount, self.relative = amount, relative

    @classmethod
    def parse(cls, text: str) -> Self:
        if text == "unknown":
            return cls(None)
        try:
            amount = Decimal(text.removesuffix("x"))
            if 0 <= amount <= 10**9:
                return cls(amount, text.endswith("x"))
        except ArithmeticError:
            pass
        raise ValueError(f"{text!r} is not a rate: write a price such as 0.30, a multiple such as 0.1x, or unknown")

    def of(self, base: Decimal | None) -> Decimal | None:
        """The price, given the one that a multiple refers to. None where either is unknown."""
        if not self.relative or self.amount is None:
            return self.amount
        return None if base is None else self.amount * base


class Amount(Rate):
    """A rate that has nothing to be a multiple of."""

    @classmethod
    def parse(cls, text: str) -> Self:
        if text.endswith("x"):
            raise ValueError(f"{text!r} must be a price, not a multiple")
        return super().parse(text)


class Share(float):
    """A percentage, written with its sign so that 15 and 0.15 cannot be confused."""

    json_schema: ClassVar[dict[str, Any]] = {"type": "string", "pattern": r"^[0-9.]+ ?%$"}

    @classmethod
    def parse(cls, text: str) -> Self:
        if not text.endswith("%") or not 0 <= float(text[:-1]) <= 100:
            raise ValueError(f"{text!r} is not a percentage between 0% and 100%, such as 15%")
        return cls(text[:-1])


class Moment(float):
    """A date (its start, in UTC) or a time with a zone. `unknown` lies before every date."""

    json_schema: ClassVar[dict[str, Any]] = {"type": "string", "pattern": r"^(\d{4}-\d\d-\d\d.*|unknown)$"}

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(-math.inf if text == "unknown" else parse_moment(text, "date", time(0))[0])


class Seconds(float):
    json_schema: ClassVar[dict[str, Any]] = {"type": "string", "pattern": r"^([0-9.]+[smhd])+$"}

    @classmethod
    def parse(cls, text: str) -> Self:
        return cls(parse_duration(text, "duration"))


ALWAYS, NEVER = Moment(-math.inf), Moment(math.inf)
