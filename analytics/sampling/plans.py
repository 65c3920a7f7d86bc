"""The sample size and the acceptance number for a lot.

The standard's tables have a row for each code letter and a column for each AQL. Both grow by the same factor, so
the acceptance number depends only on the diagonal: the row's index plus the column's. A cell with no plan of its
own takes the nearest one in its column, in the direction of the table's arrow.
"""

import math
from bisect import bisect_left
from decimal import Decimal, InvalidOperation
from numbers import Integral
from typing import NamedTuple

NORMAL, TIGHTENED, REDUCED = SEVERITIES = ("normal", "tightened", "reduced")
AQLS = (
    *(
        "0.010",
        "0.015",
        "0.025",
        "0.040",
        "0.065",
        "0.10",
        "0.15",
        "0.25",
        "0.40",
        "0.65",
        "1.0",
        "1.5",
        "2.5",
    ),
    *("4.0", "6.5", "10", "15", "25", "40", "65", "100", "150", "250", "400", "650", "1000"),
)
HIGHEST_PERCENT = 10
"""An AQL above this counts defects per hundred units, and no longer defective units."""
LETTERS = "ABCDEFGHJKLMNPQRS"
_LARGEST_LOTS = (8, 15, 25, 50, 90, 150, 280, 500, 1200, 3200, 10_000, 35_000, 150_000, 500_000)
LEVELS = {
    "I": "AABCCDEFGHJKLMN",
    "II": "ABCDEFGHJKLMNPQ",
    "III": "BCDEFGHJKLMNPQR",
    "S-1": "AAAABBBBCCCCDDD",
    "S-2": "AAABBBCCCDDDEEE",
    "S-3": "AABBCCDDEEFFGGH",
    "S-4": "AABCCDEEFGGHJJK",
}
"""Each inspection level's code letter, from the smallest lots to the largest."""

_SIZES = (2, 3, 5, 8, 13, 20, 32, 50, 80, 125, 200, 315, 500, 800, 1250, 2000, 3150)
_ZERO_AT = {NORMAL: 14, TIGHTENED: 15, REDUCED: 14}
"""The diagonal that accepts only a sample with no defect. The next two have no plans; then `_NUMBERS` follow."""
_NUMBERS = {
    NORMAL: [(accept, accept + 1) for accept in (1, 2, 3, 5, 7, 10, 14, 21, 30, 44)],
    TIGHTENED: [(accept, accept + 1) for accept in (1, 2, 3, 5, 8, 12, 18, 27, 41)],
    REDUCED: [(0, 2), (1, 3), (1, 4), (2, 5), (3, 6), (5, 8), (7, 10), (10, 13), (14, 17), (21, 24)],
}
_LAST_DIAGONAL, _LAST_OF_LARGE_SAMPLES = 26, 24
_COLUMNS = {Decimal(aql): column for column, aql in enumerate(AQLS)}


class SamplingPlan(NamedTuple):
    n: int
    """How many units to inspect."""
    accept: int
    """The highest count that accepts the lot outright."""
    reject: int
    """The lowest count that rejects it. One between the two accepts the lot, and ends reduced inspection."""
    counts_defects: bool = False
    """Whether a unit can add more than one to the count."""

    def chance_of_acceptance(self, percent: float) -> float:
        """Return a point of the operating curve, for a process that makes `percent` defects in a hundred units.

        The count is binomial, or Poisson where it counts defects.
        """
        share, accepted = percent / 100, range(self.reject)
        if not 0 <= share <= (math.inf if self.counts_defects else 1):
            raise ValueError(f"{percent} is no possible share of defects.")
        if self.counts_defects:
            mean = share * self.n
            return min(1, sum(math.exp(-mean) * mean**count / math.factorial(count) for count in accepted))
        terms = (
            math.comb(self.n, k) * share**k * (1 - share) ** (self.n - k) for k in accepted if k <= self.n
        )
        return min(1, sum(terms))


def sampling_plan(lot_size: int, aql: float | str, level: str = "II", severity: str = NORMAL) -> SamplingPlan:
    """Return the single plan for a lot of so many units. A sample as large as the lot is the whole lot.

    >>> sampling_plan(5000, 1.0)[:3]
    (200, 5, 6)
    """
    if not isinstance(lot_size, Integral) or lot_size < 1:
        raise ValueError(f"The lot size must be a whole number above zero, not {lot_size!r}.")
    if level not in LEVELS:
        raise ValueError(f"The level must be one of {', '.join(LEVELS)}, not {level!r}.")
    plan = plan_of_letter(LEVELS[level][bisect_left(_LARGEST_LOTS, lot_size)], aql, severity)
    return plan._replace(n=min(plan.n, int(lot_size)))


def standard_aql(aql: float | str) -> str:
    """Return an AQL as the standard writes it."""
    try:
        return AQLS[_COLUMNS[Decimal(str(aql))]]
    except (InvalidOperation, KeyError, TypeError):
        raise ValueError(f"The AQL must be one of {', '.join(AQLS)}, not {aql!r}.") from None


def plan_of_letter(letter: str, aql: float | str, severity: str = NORMAL) -> SamplingPlan:
    if severity not in SEVERITIES:
        raise ValueError(f"The severity must be one of {', '.join(SEVERITIES)}, not {severity!r}.")
    aql = standard_aql(aql)
    column, zero = AQLS.index(aql), _ZERO_AT[severity]
    row = _row_with_a_plan(LETTERS.index(letter), column, severity)
    accept, reject = (0, 1) if row + column == zero else _NUMBERS[severity][row + column - zero - 3]
    if severity == REDUCED:
        # Rows A to C all sample two units, so the first two cannot follow the diagonals at high AQLs.
        if (row, aql) in ((1, "40"), (1, "65")):
            accept, reject = accept + 1, accept + 3
        elif row < 2 and column >= AQLS.index("100" if row else "25"):
            return plan_of_letter("A", aql)
        row = max(row - 2, 0)
    return SamplingPlan(_SIZES[row], accept, reject, Decimal(aql) > HIGHEST_PERCENT)


def _row_with_a_plan(row: int, column: int, severity: str) -> int:
    """Follow the table's arrows."""
    zero = _ZERO_AT[severity] - column
    one, last = zero + 3, LETTERS.index("S" if severity == TIGHTENED else "R")
    has_zero = column < AQLS.index("10")
    if row <= zero and has_zero:
        return zero
    if row < one:
        points_up = (row == zero + 1 and has_zero and severity != TIGHTENED) or one > last
        return zero if points_up else one
    # Only the samples up to letter E reach the last two diagonals.
    return min(row, max(_LAST_OF_LARGE_SAMPLES - column, min(LETTERS.index("E"), _LAST_DIAGONAL - column)))
