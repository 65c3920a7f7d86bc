"""The part of a report that says how much each input counts, and why."""

import numpy as np

from analytics.contract import Chart, Table, Trace
from analytics.discriminant.grading import Grader
from analytics.discriminant.moments import Moments
from analytics.discriminant.sample import Sample
from analytics.wording import significant

_CHARTED = 15


def weight_tables(grader: Grader, sample: Sample) -> list[Table]:
    """Return the weights of a linear boundary, and each class's profile, which is all a curved one has."""
    profiles = _profiles(grader, sample)
    if not grader.rule.linear:
        return [profiles]
    covariance = np.linalg.inv(grader.rule.precisions[0])
    return [*(_weights(grader, covariance, *pair) for pair in _pairs(grader)), profiles]


def weight_chart(grader: Grader) -> list[Chart]:
    if not grader.rule.linear or len(grader.classes) > 2:
        return []
    together, alone = _standardised(grader, np.linalg.inv(grader.rule.precisions[0]), *_pairs(grader)[0])
    shown = _by_size(grader, together)[:_CHARTED]
    names = [grader.features[feature] for feature in shown]
    return [
        Chart(
            title="How correlation changed the weights",
            x_label="Input",
            y_label="Weight per standard deviation",
            traces=[
                Trace(name=name, style="bars", x=names, y=[significant(weight) for weight in weights[shown]])
                for name, weights in (("Without correlation", alone), ("As fitted", together))
            ],
            help="Inputs that move together share their weight, so that one thing is not counted twice.",
        )
    ]


def _pairs(grader: Grader) -> list[tuple[int, int]]:
    """Set one class against each other. Any other pair's weights are the difference of two of these."""
    first = grader.favoured or 0
    return [(first, other) for other in range(len(grader.classes)) if other != first]


def _standardised(
    grader: Grader, covariance: np.ndarray, first: int, second: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the weights per standard deviation within a class: as fitted, and were nothing correlated."""
    deviations, gap = np.sqrt(covariance.diagonal()), grader.rule.means[first] - grader.rule.means[second]
    return grader.rule.precisions[0] @ gap * deviations, gap / deviations


def _by_size(grader: Grader, weights: np.ndarray) -> list[int]:
    return [
        feature for feature in np.argsort(-np.abs(weights), kind="stable") if grader.rule.gain[feature] > 0
    ]


def _weights(grader: Grader, covariance: np.ndarray, first: int, second: int) -> Table:
    weights = grader.rule.weights(first, second)
    together, alone = _standardised(grader, covariance, first, second)
    deviations = np.sqrt(covariance.diagonal())
    correlations = covariance / np.outer(deviations, deviations) - np.eye(len(deviations))
    rows: list[list[str | int | float | None]] = []
    for feature in _by_size(grader, together):
        partner = np.abs(correlations[feature]).argmax()
        correlation = correlations[feature, partner]
        rows.append(
            [
                grader.features[feature],
                significant(weights[feature], 8),
                significant(together[feature], 3),
                significant(alone[feature], 3),
                _change(alone[feature], together[feature]),
                f"{grader.features[partner]} ({correlation:+.2f})" if abs(correlation) >= 0.1 else None,
            ]
        )
    return Table(
        title=f"Weights: “{grader.classes[first]}” against “{grader.classes[second]}”",
        columns=[
            "Input",
            "Weight per unit",
            "Per standard deviation",
            "The same without correlation",
            "Correlation has",
            "Most correlated with",
        ],
        rows=rows,
        help=f"With a positive weight, a high value speaks for “{grader.classes[first]}”. Compare inputs by "
        "their weight per standard deviation. A reversed weight corrects for another input: it does not "
        "mean that the input itself works the other way.",
    )


def _change(alone: float, together: float) -> str:
    if abs(together - alone) <= max(0.1 * abs(alone), 0.05):
        return "changed it little"
    if alone * together < 0:
        return "reversed it"
    return "raised it" if abs(together) > abs(alone) else "lowered it"


def _profiles(grader: Grader, sample: Sample) -> Table:
    moments = Moments(sample)
    means = grader.rule.in_units(moments.means[0])
    deviations = grader.rule.in_units(np.sqrt(moments.variances[0])) - sample.centre
    return Table(
        title="Each class, as the model sees it",
        columns=["Input", *(f"“{label}”" for label in grader.classes)],
        rows=[
            [
                grader.features[feature],
                *(
                    f"{m:.5g} ± {s:.2g}"
                    for m, s in zip(means[:, feature], deviations[:, feature], strict=True)
                ),
            ]
            for feature in np.flatnonzero(sample.gain)
        ],
        help="Mean ± standard deviation.",
    )
