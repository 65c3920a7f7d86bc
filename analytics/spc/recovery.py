"""The trend of counts that are mostly zero: how often anything grows, rather than how much."""

from collections.abc import Sequence
from math import comb
from typing import NamedTuple

WINDOW, BASELINE = 20, 200
LEVEL = 0.01


class Recovery(NamedTuple):
    """The samples with growth among the latest ones, and among those before them."""

    recent: int
    recent_total: int
    earlier: int
    earlier_total: int

    @property
    def p(self) -> float:
        """The chance of so many of all growths among the latest samples: Fisher's exact test, one-sided."""
        grown, total = self.recent + self.earlier, self.recent_total + self.earlier_total
        counts = range(self.recent, min(grown, self.recent_total) + 1)
        ways = sum(comb(grown, count) * comb(total - grown, self.recent_total - count) for count in counts)
        return ways / comb(total, self.recent_total)

    @property
    def is_rising(self) -> bool:
        return self.p < LEVEL


def recovery(has_growth: Sequence[bool]) -> Recovery:
    """Compare the latest 20 samples with up to 200 before them."""
    recent, earlier = has_growth[-WINDOW:], has_growth[-WINDOW - BASELINE : -WINDOW]
    return Recovery(sum(recent), len(recent), sum(earlier), len(earlier))


def rolling_rates(has_growth: Sequence[bool]) -> list[float | None]:
    """Return, at each sample, the share with growth among the latest 20. The first 19 have none."""
    return [
        sum(has_growth[end - WINDOW : end]) / WINDOW if end >= WINDOW else None
        for end in range(1, len(has_growth) + 1)
    ]
