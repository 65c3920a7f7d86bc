"""An example classifier plugin: a card goes to the class with the nearest centre."""

from typing import Literal

import numpy as np
from pydantic import Field

from analytics.contract import (
    Classifier,
    Figure,
    Fit,
    Grade,
    LabelledCards,
    Parameters,
    Progress,
    Report,
    State,
    Table,
    UnusableData,
)

MIN_CARDS = 4


class CentreParameters(Parameters):
    centre: Literal["median", "mean"] = Field(default="median", title="Centre of a class")
    margin: float = Field(
        default=0.5,
        ge=0,
        title="Lead needed",
        description="A card whose nearest class leads by no more than this is undecided.",
    )


class NearestCentre(Classifier):
    key = "nearest_centre"
    title = "Nearest centre"
    description = "Gives a card the class whose typical card it is most like."
    version = "1.0"
    parameters_model = CentreParameters

    @classmethod
    def fit(cls, data: LabelledCards, parameters: CentreParameters, seed: int, progress: Progress) -> Fit:
        labels = np.array(data.labels)
        classes, counts = np.unique(labels, return_counts=True)
        if len(classes) < 2 or counts.min() < MIN_CARDS:
            raise UnusableData(f"Two or more classes are needed, each with at least {MIN_CARDS} cards.")

        # The report's figure comes from the latest quarter of each class, which the trial model never sees.
        later = [
            np.flatnonzero(labels == label)[-(n // 4) :] for label, n in zip(classes, counts, strict=True)
        ]
        trial = cls(parameters, _learn(data, np.delete(np.arange(len(labels)), np.hstack(later)), parameters))
        right = [
            [grade.label == labels[rows[0]] for grade in trial.grade(data.values[rows])] for rows in later
        ]
        accuracy = 100 * float(np.mean([np.mean(each) for each in right]))
        progress(0.5)

        state = _learn(data, np.arange(len(labels)), parameters)
        centres = zip(data.features, state.arrays["centres"].T.round(4).tolist(), strict=True)
        report = Report(
            summary=f"It predicted {accuracy:.0f}% of the latest cards rightly, each class counting the same.",
            figures=[Figure(key="balanced_accuracy", name="Balanced accuracy", value=accuracy, unit="%")],
            tables=[
                Table(title="Centres", columns=["Input", *classes], rows=[[n, *row] for n, row in centres])
            ],
        )
        return Fit(state, report)

    def grade(self, values: np.ndarray) -> list[Grade]:
        return [self._grade(card) for card in values]

    def _grade(self, card: np.ndarray) -> Grade:
        learned, arrays = self.state.values, self.state.arrays
        # A missing value is no nearer to one class than to another.
        distances = np.nan_to_num(((card - arrays["centres"]) / arrays["spread"]) ** 2 / 2)
        nearest, second = np.argsort(distances.sum(axis=1), kind="stable")[:2]
        leads = distances[second] - distances[nearest]
        return Grade(
            label=learned["classes"][nearest] if leads.sum() > self.parameters.margin else None,
            score=leads.sum(),
            confidence=1 / (1 + np.exp(-leads.sum())),
            contributions=dict(zip(learned["features"], leads.tolist(), strict=True)),
        )


def _learn(data: LabelledCards, rows: np.ndarray, parameters: CentreParameters) -> State:
    values, labels = np.ma.masked_invalid(data.values[rows]), np.array(data.labels)[rows]
    classes = np.unique(labels).tolist()
    middle = np.ma.median if parameters.centre == "median" else np.ma.mean
    centres = np.ma.array([middle(values[labels == label], axis=0) for label in classes])
    # An infinite spread silences an input that is constant, or that some class lacks.
    useless = (np.ma.ptp(values, axis=0).filled(0) == 0) | np.ma.getmaskarray(centres).any(axis=0)
    spread = np.where(useless, np.inf, values.std(axis=0).filled(1))
    return State(
        {"classes": classes, "features": data.features}, {"centres": centres.filled(0), "spread": spread}
    )
