"""The one comparison behind every verdict: round once, half up, to the limit's decimals, then compare inclusively."""

from decimal import Decimal
from typing import NamedTuple

from apps.inspections.judging.values import BELOW, EXACT, Value

PASS, FAIL, UNDETERMINED = "pass", "fail", "undetermined"
rounded = EXACT.quantize
"""`rounded(number, limit)` has the decimals in which the limit is written."""


class Bounds(NamedTuple):
    lower: Decimal | None = None
    upper: Decimal | None = None

    def verdict(self, value: Value) -> str:
        lower, upper = self
        _text, number, sign = value
        if number is None and sign == ">":  # Too numerous to count.
            return UNDETERMINED if upper is None else FAIL
        if lower is None and upper is None:
            return PASS
        if sign:
            return self._of_below(number, sign) if sign in BELOW else self._of_above(number, sign)
        if number is None:
            return UNDETERMINED
        is_low = lower is not None and rounded(number, lower) < lower
        return FAIL if is_low or (upper is not None and rounded(number, upper) > upper) else PASS

    def _of_below(self, bound: Decimal | None, sign: str) -> str:
        lower, upper = self
        if bound is None:
            return FAIL if lower is not None and lower > 0 else UNDETERMINED
        if lower is not None and (rounded(bound, lower) < lower or (sign == "<" and bound <= lower)):
            return FAIL
        # An amount is never negative, so a lower limit of zero asks nothing of it.
        is_within = not lower and (upper is None or rounded(bound, upper) <= upper)
        return PASS if is_within else UNDETERMINED

    def _of_above(self, bound: Decimal | None, sign: str) -> str:
        lower, upper = self
        assert bound is not None
        if upper is not None:
            return FAIL if rounded(bound, upper) > upper or (sign == ">" and bound >= upper) else UNDETERMINED
        return PASS if lower is None or rounded(bound, lower) >= lower else UNDETERMINED

    def reported(self, value: Value) -> str:
        """Write a value in its limits' decimals. What is not a plain number stays as it was entered."""
        lower, upper = self
        text, number, sign = value
        if sign or number is None:
            return text
        if lower is None or upper is None or lower.same_quantum(upper):
            limit = upper if lower is None else lower
            return text if limit is None else written(rounded(number, limit))
        # With 95–105.0, 94.6 passes as 95: the finer decimals must not make it look like a failure.
        coarse, fine = sorted((lower, upper), key=lambda limit: limit.as_tuple().exponent, reverse=True)
        shown = rounded(number, fine)
        is_misleading = not lower <= shown <= upper and self.verdict(value) == PASS
        return written(rounded(number, coarse) if is_misleading else shown)


def written(number: Decimal) -> str:
    """Write a number with no exponent, and a zero with no minus sign."""
    return f"{number or number.copy_abs():f}"


def exactly(number: Decimal) -> Value:
    return Value(written(number), number)
