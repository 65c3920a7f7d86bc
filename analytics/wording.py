"""Names and numbers as a report or a refusal gives them."""

from collections.abc import Iterable
from itertools import compress

import numpy as np


def listed(names: Iterable[str], chosen: np.ndarray | None = None, most: int = 10) -> str:
    """List the first few names, or of those where `chosen` is true, and count the rest."""
    kept = list(names if chosen is None else compress(names, chosen))
    return ", ".join(kept[:most]) + (f" and {len(kept) - most} more" if len(kept) > most else "")


def significant(number: float, digits: int = 4) -> float:
    return float(f"{number:.{digits}g}")
