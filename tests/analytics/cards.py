"""Generated cards, and a card plugin fitted on them the way that the host does it."""

import numpy as np

from analytics.contract import LabelledCards, State


def normal_cards(count, shift, covariance=None, seed=0):
    """Good cards have the mean `shift`, and bad ones 0. They alternate."""
    covariance = np.eye(len(shift)) if covariance is None else covariance
    good = np.arange(count) % 2 == 0
    noise = np.random.default_rng(seed).multivariate_normal(np.zeros(len(shift)), covariance, count)
    return noise + np.outer(good, shift), np.where(good, "good", "bad")


class FittedOnCards:
    def __init__(self, plugin, values, labels, good="good", **settings):
        cards = LabelledCards([f"x{j}" for j in range(values.shape[1])], values, list(map(str, labels)), good)
        parameters = plugin.parameters_model(**settings)
        fit = plugin.fit(cards, parameters, 0, lambda share: None)
        self.model, self.report = plugin(parameters, State.from_bytes(fit.state.to_bytes())), fit.report
        self.figures = {figure.name: figure for figure in fit.report.figures}
        self.charts = {
            chart.title: {trace.name: trace for trace in chart.traces} for chart in fit.report.charts
        }
        self.warnings = " ".join(fit.report.warnings)

    def table(self, title):
        """Return the rows, as dicts by column, under their first cell."""
        table = next(table for table in self.report.tables if table.title.startswith(title))
        return {row[0]: dict(zip(table.columns, row, strict=True)) for row in table.rows}
