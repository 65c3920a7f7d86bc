"""Takes a batch's own set point out of its values."""

from dataclasses import replace

import numpy as np

from analytics.contract import Series, State
from analytics.monitoring.series import batch_starts, batches_of, restarts_of, stretches_of


def centred(series: Series, moving: np.ndarray, memory: State | None) -> tuple[Series, np.ndarray, State]:
    """Return the recursive residuals of the `moving` variables, the means taken from them, and the memory.

    A recursive residual is a value less the mean of the n before it in its batch, times √(n / (n + 1)). Those of
    independent points are independent and equally spread, so a chart's limit holds from a batch's second point.
    """
    memory = memory or State({"batch": None}, {"totals": np.zeros((2, moving.sum()))})
    starts, totals = batch_starts(series, memory.values["batch"]), memory.arrays["totals"]
    values, means = np.array(series.values, dtype=float), np.zeros(np.shape(series.values))
    for rows in stretches_of(starts):
        own = values[rows, moving]
        added = np.stack([np.nan_to_num(own), ~np.isnan(own)], axis=1)
        running = np.cumsum(np.concatenate([[totals * ~starts[rows.start]], added]), axis=0)
        sums, counts, totals = running[:-1, 0], running[:-1, 1], running[-1]
        means[rows, moving] = sums / np.where(counts > 0, counts, np.nan)
        values[rows, moving] = (own - means[rows, moving]) * np.sqrt(counts / (counts + 1))
    batch = int(batches_of(series)[-1]) if len(values) else memory.values["batch"]
    residuals = replace(series, values=values, restarts=restarts_of(series) | starts)
    return residuals, means, State({"batch": batch}, {"totals": totals})
