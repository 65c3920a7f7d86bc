"""Weights and a pass mark for a checklist card, from its design alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from analytics.contract import UnusableData

PERFECT_SCORE = 100
MAX_LEVELS = 100
MAX_CHECKS = 100_000
_STEEPNESS = 1.7  # Brings the logistic curve within 0.01 of the normal one.
_MAX_GAP = 20  # Further from a quality than this, a check is passed by all or by none.


@dataclass(frozen=True)
class CardDesign:
    checks: list[int]
    weights: list[float]
    """The points for one passed check at each level."""
    pass_mark: float
    """A card passes with a score above it."""
    good_score: float
    bad_score: float
    """The mean scores of a good and of a bad product."""
    distance: float
    error_probability: float
    """Of failing a good product, and equally of passing a bad one; from 0 to 1."""
    warnings: list[str]

    def score(self, passed: Sequence[int]) -> float:
        """Return the points for a card with so many checks passed at each level."""
        if len(passed) != len(self.checks):
            raise UnusableData(f"Give the number of checks passed at each of the {len(self.checks)} levels.")
        for level, (count, checks) in enumerate(zip(passed, self.checks, strict=True), 1):
            if not 0 <= count <= checks:
                raise UnusableData(f"Level {level} has {checks} checks, so {count} cannot have passed.")
        return float(np.dot(self.weights, passed))

    def passes(self, passed: Sequence[int]) -> bool:
        return self.score(passed) > self.pass_mark


def design_card(
    checks: Sequence[int],
    difficulties: Sequence[float],
    *,
    good_quality: float = 4.0,
    bad_quality: float = 3.0,
    correlations: Mapping[tuple[int, int], float] | None = None,
) -> CardDesign:
    """Weigh each level of a card so as to tell a good product from a bad one best.

    A product of quality θ passes a check of difficulty b with probability `1 / (1 + exp(−1.7 (θ − b)))`.
    `correlations` maps pairs of levels, counted from 0, to the correlation of their numbers passed.
    """
    _check_design(checks, difficulties, good_quality, bad_quality)
    counts = np.array(checks, dtype=float)
    odds = np.exp(_STEEPNESS * np.subtract.outer([good_quality, bad_quality], difficulties))
    good, bad = counts * odds / (1 + odds)
    deviations = np.sqrt(bad / (1 + odds[1]))
    gaps = (good - bad) / deviations
    standard_weights = np.linalg.solve(_correlation_matrix(len(checks), correlations or {}), gaps)
    distance = float(np.sqrt(standard_weights @ gaps))
    weights = standard_weights / deviations
    if weights @ counts <= 0:
        raise UnusableData("With these correlations a perfect card earns no points. Lower them.")
    weights *= PERFECT_SCORE / (weights @ counts)
    return CardDesign(
        checks=list(checks),
        weights=weights.tolist(),
        pass_mark=float(weights @ (good + bad) / 2),
        good_score=float(weights @ good),
        bad_score=float(weights @ bad),
        distance=distance,
        error_probability=NormalDist().cdf(-distance / 2),
        warnings=[
            f"Level {level + 1} repeats other levels so closely that passing its checks loses points. "
            "Merge it with them, or leave it out."
            for level in np.flatnonzero(weights < 0)
        ],
    )


def _check_design(checks: Sequence[int], difficulties: Sequence[float], good: float, bad: float) -> None:
    if not 1 <= len(checks) <= MAX_LEVELS or len(checks) != len(difficulties):
        raise UnusableData(f"Give 1 to {MAX_LEVELS} levels, each with a number of checks and a difficulty.")
    if not all(1 <= count <= MAX_CHECKS and count == int(count) for count in checks):
        raise UnusableData(f"Each level needs a whole number of checks, from 1 to {MAX_CHECKS:,}.")
    if not good > bad:
        raise UnusableData("The quality of a good product must be above that of a bad one.")
    if not all(abs(quality - level) <= _MAX_GAP for quality in (good, bad) for level in difficulties):
        raise UnusableData(
            f"Each difficulty must be within {_MAX_GAP} of both qualities: they share a scale."
        )


def _correlation_matrix(levels: int, correlations: Mapping[tuple[int, int], float]) -> np.ndarray:
    matrix = np.eye(levels)
    for (first, second), correlation in correlations.items():
        if first == second or not (0 <= first < levels and 0 <= second < levels):
            raise UnusableData("A correlation must be between two different levels of the card.")
        if not -1 < correlation < 1:
            raise UnusableData("A correlation must be above −1 and below 1.")
        matrix[first, second] = matrix[second, first] = correlation
    if np.linalg.eigvalsh(matrix)[0] < 1e-9:
        raise UnusableData("These correlations contradict each other: no card can have them all. Lower some.")
    return matrix
