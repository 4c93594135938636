"""Round parts so that they still add up."""

from collections.abc import Sequence
from decimal import ROUND_FLOOR, ROUND_HALF_UP, Decimal


def rounded_parts(parts: Sequence[Decimal], places: int = 2, total: Decimal | None = None) -> list[Decimal]:
    """Round each part down, then give what the rounded total still needs to the largest remainders."""
    unit = Decimal(1).scaleb(-places)
    if total is None:
        total = sum(parts, Decimal(0)).quantize(unit, ROUND_HALF_UP)
    floors = [part.quantize(unit, ROUND_FLOOR) for part in parts]
    order = sorted(range(len(parts)), key=lambda i: (floors[i] - parts[i], -abs(parts[i])))
    each, extra = divmod(int((total - sum(floors)) / unit), len(parts) or 1)
    for rank, i in enumerate(order):
        floors[i] += unit * (each + (rank < extra))
    return floors
