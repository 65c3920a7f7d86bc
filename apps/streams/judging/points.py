"""What the readings of a judged point mean."""

import numpy as np

from analytics.contract import Monitoring

STATISTIC, UPPER, LOWER, ALARM, SPREAD, SPREAD_UPPER, SPREAD_LOWER = LINES = range(7)
KEPT_CONTRIBUTIONS = 5
COLUMNS = range(len(LINES), len(LINES) + KEPT_CONTRIBUTIONS)
CONTRIBUTIONS = range(COLUMNS.stop, COLUMNS.stop + KEPT_CONTRIBUTIONS)
EVERYTHING = range(CONTRIBUTIONS.stop)


def readings_of(judged: Monitoring) -> np.ndarray:
    """Keep the chart's lines, the statistic again where it alarms, and the largest contributions."""
    readings = np.full((len(judged.statistic), len(EVERYTHING)), np.nan)
    in_alarm = np.where(judged.alarm, judged.statistic, np.nan)
    lines = [judged.statistic, judged.upper, judged.lower, in_alarm]
    if spread := judged.companion:
        lines += [spread.statistic, spread.upper, spread.lower]
    readings[:, : len(lines)] = np.column_stack(lines)
    largest = np.argsort(-np.abs(judged.contributions), axis=1, kind="stable")[:, :KEPT_CONTRIBUTIONS]
    kept = largest.shape[1]
    readings[:, COLUMNS[:kept]] = largest
    readings[:, CONTRIBUTIONS[:kept]] = np.take_along_axis(judged.contributions, largest, axis=1)
    return readings
