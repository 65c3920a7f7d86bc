"""The linear and the quadratic discriminant, and the checklist, as classifier plugins."""

from typing import ClassVar

import numpy as np

from analytics.contract import Classifier, Fit, Grade, LabelledCards, Parameters, Progress
from analytics.discriminant.checklist import Checklist
from analytics.discriminant.grading import Grader
from analytics.discriminant.parameters import GradingParameters


class _DiscriminantClassifier(Classifier):
    version = "1.0"
    parameters_model = GradingParameters
    linear: ClassVar[bool]

    @classmethod
    def fit(cls, data: LabelledCards, parameters: GradingParameters, seed: int, progress: Progress) -> Fit:
        # Only fitting needs scikit-learn, and the web server never fits.
        from analytics.discriminant.training import train

        return train(data, parameters, seed, progress, linear=cls.linear)

    def grade(self, values: np.ndarray) -> list[Grade]:
        return Grader.from_state(self.state).grade(values)


class FisherClassifier(_DiscriminantClassifier):
    key = "fisher_discriminant"
    title = "Linear discriminant"
    description = "Gives each input a weight, and judges a card by its weighted sum. Start with this one."
    linear = True


class QuadraticClassifier(_DiscriminantClassifier):
    key = "quadratic_discriminant"
    title = "Quadratic discriminant"
    description = (
        "Draws a curved boundary, for classes that differ in spread, as when both too high and too low "
        "are bad. Best on a few chosen inputs."
    )
    linear = False


class ChecklistClassifier(Classifier):
    key = "points_checklist"
    title = "Checklist with points"
    description = (
        "Turns each input into a yes/no check with its points, so that anyone can score a card by hand. "
        "Best on a few chosen inputs."
    )
    version = "1.0"

    @classmethod
    def fit(cls, data: LabelledCards, parameters: Parameters, seed: int, progress: Progress) -> Fit:
        from analytics.discriminant.checklist_training import train  # Only fitting needs SciPy.

        return train(data)

    def grade(self, values: np.ndarray) -> list[Grade]:
        return Checklist.from_state(self.state).grade(values)
