"""Measure suggestions against the answers that people gave."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from analytics.contract import Suggestion
from analytics.knn.calibration import macro_f1
from analytics.knn.records import Record, as_labels

_BINS = 10


@dataclass(frozen=True)
class Outcome:
    """One entry for each answered case. A suggestion is right if it is any of the case's answers."""

    first: list[str]
    truth: list[list[str]]
    right: np.ndarray
    among_three: np.ndarray
    confidence: np.ndarray
    decided: np.ndarray

    @classmethod
    def of(cls, suggestions: Sequence[Suggestion], cases: Sequence[Record], target: str) -> Self:
        pairs = [
            (suggestion, labels)
            for suggestion, case in zip(suggestions, cases, strict=True)
            if suggestion.ranked and (labels := as_labels(case.get(target)))
        ]
        return cls(
            first=[each.ranked[0][0] for each, _ in pairs],
            truth=[labels for _, labels in pairs],
            right=np.array([each.ranked[0][0] in labels for each, labels in pairs], bool),
            among_three=np.array(
                [any(x in labels for x, _ in each.ranked[:3]) for each, labels in pairs], bool
            ),
            confidence=np.array([each.ranked[0][1] for each, _ in pairs]),
            decided=np.array([each.decided for each, _ in pairs], bool),
        )

    def macro_f1(self) -> float:
        classes = sorted({*self.first, *(label for labels in self.truth for label in labels)})
        chosen = np.array(self.first)[:, None] == np.array(classes)
        return macro_f1(chosen, np.array([[label in labels for label in classes] for labels in self.truth]))

    def found(self, label: str) -> np.ndarray:
        """Return, for each case that had this answer, whether it was the first suggestion: its recall."""
        return np.array(
            [first == label for first, labels in zip(self.first, self.truth, strict=True) if label in labels],
            bool,
        )

    def confident_half(self) -> float:
        return float(
            self.right[np.argsort(-self.confidence, kind="stable")[: (len(self.right) + 1) // 2]].mean()
        )

    def reliability(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the cases, mean confidence and accuracy in each used tenth of the confidence scale."""
        bins = np.minimum((self.confidence * _BINS).astype(int), _BINS - 1)
        _, members, counts = np.unique(bins, return_inverse=True, return_counts=True)
        return (
            counts,
            np.bincount(members, self.confidence) / counts,
            np.bincount(members, self.right) / counts,
        )

    def chance_calibration_error(self) -> float:
        """Return the mean error that so few cases would show if every stated confidence were exactly true."""
        draws = np.random.default_rng(0).random((200, len(self.right))) < self.confidence
        return float(np.mean([replace(self, right=right).calibration_error() for right in draws]))

    def calibration_error(self) -> float:
        counts, stated, observed = self.reliability()
        return float(np.average(np.abs(stated - observed), weights=counts))
