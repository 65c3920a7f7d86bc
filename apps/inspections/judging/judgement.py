"""What the values of a determination come to."""

from collections.abc import Sequence
from decimal import Decimal
from functools import reduce
from typing import NamedTuple

from apps.inspections.judging.values import EXACT


class Judgement(NamedTuple):
    verdict: str
    text: str
    note: str = ""
    """What stands behind the text, such as the preparations of a mean."""
    number: Decimal | None = None
    """For trends: unrounded."""
    size: int = 1
    """How many values the stage that it has reached takes. Any beyond them were not called for."""
    is_complete: bool = True
    is_out_of_trend: bool = False

    def __str__(self) -> str:
        return f"{self.text} ({self.note})" if self.text and self.note else self.text or self.note


def mean_of(numbers: Sequence[Decimal | None]) -> Decimal | None:
    """Return the mean, or None unless every number is known."""
    known = [number for number in numbers if number is not None]
    if not known or len(known) < len(numbers):
        return None
    return EXACT.divide(reduce(EXACT.add, known), len(known))
