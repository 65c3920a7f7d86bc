"""Fits a monitor plugin on an array, the way that the host does."""

import numpy as np

from analytics.contract import Series, State


def series(values, restarts=None):
    values = np.asarray(values, dtype=float)
    values = values[:, None] if values.ndim == 1 else values
    return Series([f"v{j}" for j in range(values.shape[1])], values, restarts)


class Fitted:
    def __init__(self, plugin, history, restarts=None, **settings):
        parameters = plugin.parameters_model(**settings)
        fit = plugin.fit(series(history, restarts), parameters, 0, lambda done: None)
        self.report = fit.report
        self.figures = {figure.name: figure for figure in fit.report.figures}
        self.plugin = plugin(parameters, State.from_bytes(fit.state.to_bytes()))

    def __call__(self, values, restarts=None, memory=None):
        return self.plugin.monitor(series(values, restarts), memory)
