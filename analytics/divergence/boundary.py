"""A picture of the quadratic boundary, on the first one or two chosen features."""

import numpy as np

from analytics.contract import Chart, Trace
from analytics.discriminant.fitting import fit_quadratic
from analytics.discriminant.rule import Rule, probabilities
from analytics.discriminant.sample import Sample
from analytics.wording import significant

_GRID = 120
_MOST_POINTS = 200


def boundary_chart(features: list[str], sample: Sample, chosen: list[int]) -> Chart:
    shown = sample.columns(chosen[:2])
    rule = fit_quadratic(shown, np.zeros(len(sample.classes)))
    values = rule.in_units(shown.values)
    axes = [_axis(column) for column in values.T]
    if len(chosen) == 1:
        chances = 100 * probabilities(rule.log_scores(axes[0][:, None]))
        return Chart(
            title="The boundary",
            x_label=features[chosen[0]],
            y_label="Probability of the class (%)",
            traces=[
                Trace(name=label, x=_numbers(axes[0]), y=chance.round(1).tolist())
                for label, chance in zip(sample.classes.tolist(), chances.T, strict=True)
            ],
            help="A card goes to the class whose curve is highest: the boundary is where they cross.",
        )
    traces = []
    for code, label in enumerate(sample.classes.tolist()):
        cards = values[(sample.codes == code) & ~np.isnan(values).any(axis=1)]
        traces.append(_points(label, cards[:: len(cards) // _MOST_POINTS + 1]))
    traces.append(_points("Boundary", _crossings(rule, axes)))
    rest = " The other chosen inputs are not shown." if len(chosen) > 2 else ""
    return Chart(
        title="The boundary",
        x_label=features[chosen[0]],
        y_label=features[chosen[1]],
        traces=[trace for trace in traces if trace.x],
        help=f"Up to {_MOST_POINTS} cards of each class, and the boundary that these two inputs give.{rest}",
    )


def _axis(values: np.ndarray) -> np.ndarray:
    known = values[~np.isnan(values)]
    low, high = (known.min(), known.max()) if len(known) else (0, 0)
    return np.linspace(low - (high - low) / 20, high + (high - low) / 20, _GRID)


def _crossings(rule: Rule, axes: list[np.ndarray]) -> np.ndarray:
    """Return the points midway between neighbours on a grid that go to different classes."""
    grid = np.stack(np.meshgrid(*axes), axis=-1)
    classes = rule.log_scores(grid.reshape(-1, 2)).argmax(axis=1).reshape(_GRID, _GRID)
    down = ((grid[1:] + grid[:-1]) / 2)[classes[1:] != classes[:-1]]
    across = ((grid[:, 1:] + grid[:, :-1]) / 2)[classes[:, 1:] != classes[:, :-1]]
    return np.concatenate([down, across])


def _points(name: str, points: np.ndarray) -> Trace:
    x, y = points[np.argsort(points[:, 0], kind="stable")].T
    return Trace(name=name, style="points", x=_numbers(x), y=[*_numbers(y)])


def _numbers(values: np.ndarray) -> list[float]:
    return [significant(value, 8) for value in values]
