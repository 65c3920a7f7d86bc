"""Read a case's values. None, NaN, a blank and a missing key all mean "not known"."""

import math
from collections.abc import Mapping
from typing import Any

from analytics.contract import UnusableData

Record = Mapping[str, Any]
COLLECTIONS = (list, tuple, set, frozenset)


def as_text(value: Any) -> str:
    unknown = value is None or (isinstance(value, float) and math.isnan(value))
    return "" if unknown else str(value).strip()


def as_labels(value: Any) -> list[str]:
    """Return the distinct labels in a single value or a collection of them."""
    values = value if isinstance(value, COLLECTIONS) else [value]
    return sorted({label for label in map(as_text, values) if label})


def read_number(record: Record, field: str) -> float:
    """Return the field's number, or NaN where it is not known."""
    text = as_text(record.get(field))
    try:
        number = float(text or "nan")
    except ValueError:
        raise UnusableData(f"“{field}” must be a number, not “{text[:40]}”.") from None
    if math.isinf(number):
        raise UnusableData(f"“{field}” must be a finite number, not “{text[:40]}”.")
    return number
