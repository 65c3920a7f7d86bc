"""Whether a batch's stability results are out of trend, before any of them fails."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import special

from analytics.stability.lines import Fit, fit_lines

Series = Sequence[tuple[float, float]]
"""One batch's (month, value) pairs, in order."""
LEVEL = 0.995
"""Of each prediction interval. Two are tried, so about 1 sound result in 100 is flagged."""
LEAST_FREEDOM = 2


class Range(NamedTuple):
    low: float
    high: float


def by_own_line(before: Series, month: float, others: Sequence[Series], step: float = 0) -> Range | None:
    """Predict a result from the line through the batch's earlier ones. Other batches only tell the scatter.

    `step` is the resolution of the values. Equal values then do not pass for a method without error.
    """
    if len(before) < 3:
        return None
    return _predicted(_fit([before, *others], common_slope=False), month, step)


def by_earlier_batches(
    before: Series, month: float, others: Sequence[Series], step: float = 0
) -> Range | None:
    """Predict a result from the batch's own level, with the slope and the scatter of earlier batches alone."""
    usable = [series for series in others if len(series) > 1]
    if not (before and usable):
        return None
    fit, (centre, level) = _fit(usable, common_slope=True), np.mean(before, axis=0).tolist()
    line = replace(fit.lines[0], centre=centre, level=level, count=len(before))
    return _predicted(replace(fit, lines=[line]), month, step)


def crossing(series: Series, lower: float | None, upper: float | None) -> float | None:
    """Return the month at which the batch's line meets a limit, if its slope is significant (one-sided, 5 %)."""
    if len(series) < 3:
        return None
    fit = _fit([series], common_slope=False)
    line = fit.lines[0]
    limit = lower if line.slope < 0 else upper
    doubt = special.stdtrit(fit.freedom, 0.95) * math.sqrt(fit.variance / line.spread)
    if limit is None or abs(line.slope) <= max(doubt, 1e-12 * abs(line.level)):
        return None
    return max(line.centre + (limit - line.level) / line.slope, 0)


def _fit(batches: Sequence[Series], *, common_slope: bool) -> Fit:
    first, *others = batches
    usable = [first, *(series for series in others if len(series) > 1)]
    rows = np.array([(*pair, number) for number, series in enumerate(usable) for pair in series], dtype=float)
    return fit_lines(rows[:, 0], rows[:, 1], rows[:, 2].astype(np.intp), common_slope=common_slope)


def _predicted(fit: Fit, month: float, step: float) -> Range | None:
    if fit.freedom < LEAST_FREEDOM:
        return None
    line, variance = fit.lines[0], max(fit.variance, step**2 / 12)
    half = float(special.stdtrit(fit.freedom, (1 + LEVEL) / 2)) * math.sqrt(
        variance * (1 + line.leverage(month))
    )
    half = max(half, 1.5 * step, 1e-9 * abs(line.level))
    return Range(line.at(month) - half, line.at(month) + half)
