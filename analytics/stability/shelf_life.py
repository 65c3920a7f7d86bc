"""Shelf life by ICH Q1E: test whether batches can be pooled, then see where the bound of the mean meets a limit."""

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from analytics.stability.lines import Fit, Line, fit_lines

POOLING_LEVEL = 0.25
CONFIDENCE = 0.95


class FTest(NamedTuple):
    f: float
    p: float


@dataclass(frozen=True)
class ShelfLife:
    months: float
    """Unrounded and uncapped: 0 if the bound starts beyond a limit, and infinite if it never meets one."""
    model: str
    """`pooled`, `common_slope` or `separate`."""
    batch: Any
    """The batch whose bound meets the limit first. None for the pooled model."""
    side: str
    """`lower` or `upper`: the limit that is met first."""
    slopes: FTest | None
    """The test of equal slopes. One batch alone has no tests."""
    intercepts: FTest | None
    """The test of equal intercepts, made only where the slopes can be pooled."""
    lines: dict[Any, Line]
    """By batch."""
    margin: float
    """Student's t times the standard deviation of the error."""
    observed: float
    """The latest month with a result."""

    def bound(self, month: float, side: str = "") -> float:
        """Return the confidence bound of the mean, on the line that decides."""
        line = self.lines[self.batch] if self.model != "pooled" else next(iter(self.lines.values()))
        sign = -1 if (side or self.side) == "lower" else 1
        return line.at(month) + sign * self.margin * math.sqrt(line.leverage(month))


def shelf_life(
    months: ArrayLike,
    values: ArrayLike,
    batches: Iterable[Hashable] | None = None,
    lower: float | None = None,
    upper: float | None = None,
) -> ShelfLife:
    """Estimate the shelf life from one result in each row. Raise `ValueError` if the data cannot give one.

    Slopes, then intercepts, are pooled unless they differ at the 0.25 level. The 95 % bound is one-sided for one
    limit and two-sided for two, and every batch shares one error term.
    """
    x, y = np.asarray(months, dtype=float), np.asarray(values, dtype=float)
    labels = [None] * x.size if batches is None else list(batches)
    limits = {side: float(end) for side, end in (("lower", lower), ("upper", upper)) if end is not None}
    _check(x, y, labels, limits)
    numbers = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    batch = np.array([numbers[label] for label in labels])
    for label, number in numbers.items():
        if np.ptp(x[batch == number]) == 0:
            raise ValueError(f"Batch {label} has results at only one time point.")
    separate = fit_lines(x, y, batch, common_slope=False)
    if separate.freedom < 1:
        raise ValueError("There are too few results to estimate their error. A batch needs three.")
    common, pooled = (fit_lines(x, y, each, common_slope=True) for each in (batch, np.zeros_like(batch)))
    model, fit, slopes, intercepts = "pooled", pooled, None, None
    if len(numbers) > 1:
        noise = (1e-12 * float(np.abs(y).max())) ** 2 * len(y)
        slopes = _f_test(common, separate, noise)
        if slopes.p < POOLING_LEVEL:
            model, fit = "separate", separate
        elif (intercepts := _f_test(pooled, common, noise)).p < POOLING_LEVEL:
            model, fit = "common_slope", common
    t = special.stdtrit(fit.freedom, 1 - (1 - CONFIDENCE) / len(limits))
    margin = float(t) * math.sqrt(fit.variance)
    lines = {label: fit.lines[number % len(fit.lines)] for label, number in numbers.items()}
    first, worst, side = min(
        (
            (_crossing(line, margin, side, end), label, side)
            for label, line in lines.items()
            for side, end in limits.items()
        ),
        key=lambda found: found[0],
    )
    deciding = None if model == "pooled" else worst
    return ShelfLife(first, model, deciding, side, slopes, intercepts, lines, margin, float(x.max()))


def _check(months: np.ndarray, values: np.ndarray, labels: list[Any], limits: dict[str, float]) -> None:
    if months.ndim != 1 or months.shape != values.shape or len(labels) != len(months) or not labels:
        raise ValueError("Give a month, a value and a batch for each result.")
    if not (np.isfinite(months).all() and np.isfinite(values).all()) or months.min() < 0:
        raise ValueError("Months and values must be finite numbers, and no month is negative.")
    if any(label != label for label in labels):
        raise ValueError("A result has no batch.")
    if not limits or not all(map(math.isfinite, limits.values())):
        raise ValueError("Give a lower limit, an upper limit or both, as finite numbers.")
    if limits.get("lower", -math.inf) >= limits.get("upper", math.inf):
        raise ValueError("The lower limit must be below the upper one.")


def _f_test(reduced: Fit, full: Fit, noise: float) -> FTest:
    """A sum of squares below `noise` is only the rounding of floats."""
    gain, terms = reduced.squares - full.squares, reduced.freedom - full.freedom
    if gain <= noise:
        return FTest(0.0, 1.0)
    f = gain / terms / full.variance if full.squares > noise else math.inf
    return FTest(f, float(special.fdtrc(terms, full.freedom, f)))


def _crossing(line: Line, margin: float, side: str, limit: float) -> float:
    """Return the first month at which the bound is beyond the limit.

    With u the months past the centre, it solves room + rise * u = margin * sqrt(1/n + u²/spread). The left side
    less the right is concave, so from inside the limit it crosses at most once.
    """
    sign = 1 if side == "lower" else -1
    room, rise = sign * (line.level - limit), sign * line.slope
    if room - rise * line.centre < margin * math.sqrt(line.leverage(0)):
        return 0.0
    widening, floor = margin**2 / line.spread, margin**2 / line.count
    if rise >= math.sqrt(widening):
        return math.inf
    root = math.sqrt(max(floor * (rise**2 - widening) + widening * room**2, 0))
    # Two forms of the same root, each of which keeps its digits where the other would divide by nearly zero.
    if room * rise < 0:
        return line.centre + (room**2 - floor) / (root - room * rise)
    return line.centre + (room * rise + root) / (widening - rise**2)
