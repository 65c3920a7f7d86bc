"""Picks out the batches of a history that should not be learned from."""

import numpy as np

from analytics.batches.behaviour import Behaviour, batches_in, behaviour_of, stretched
from analytics.batches.machine import MachineChart
from analytics.batches.robust import median, quantiles
from analytics.contract import Series
from analytics.monitoring.scaling import rounding_noise

_LEAST_BATCHES, _TIMES_AS_FAR = 5, 2.5


def odd_batches(history: Series) -> np.ndarray:
    """For each batch in order, whether something happened during it, or it lies far from most others."""
    batches = batches_in(history)
    if len(batches) < _LEAST_BATCHES:
        return np.zeros(len(batches), bool)
    behaviour, moving = behaviour_of(history)
    if behaviour == Behaviour.MACHINE:
        chart = MachineChart(MachineChart.fit(history, None, lambda done: None).state)
        return np.array(
            [chart.monitor(Series(history.variables, batch), None).alarm.any() for batch in batches]
        )
    length = min(100, int(np.median([len(batch) for batch in batches])))
    values = np.array([stretched(batch, length) for batch in batches])
    if behaviour == Behaviour.SET_POINTS:
        values -= np.where(moving, median(values, axis=1), 0)[:, None]
    # Medians throughout, since the odd batches are still among those measured.
    distances = np.abs(values - median(values))
    usual = np.fmax(median(distances), np.fmax(median(median(distances)), rounding_noise(median(values))))
    farthest = np.fmax.reduce(quantiles(distances / usual, [0.97], axis=1)[0], axis=1)
    return farthest > _TIMES_AS_FAR * median(farthest)
