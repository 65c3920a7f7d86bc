"""A checklist learned from cards: each input is one yes/no check with its points, out of 100."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from analytics.contract import Grade, State
from analytics.discriminant.card_design import PERFECT_SCORE


@dataclass(frozen=True)
class Checklist:
    features: list[str]
    classes: list[str]
    good: int
    pass_mark: int
    """A card passes with at least so many points."""
    lower: np.ndarray
    upper: np.ndarray
    """A check is passed between these, both included. An open end is infinite."""
    is_yes_no: np.ndarray
    points: np.ndarray
    pass_rates: np.ndarray
    """Shape (classes, features): the share of each class's cards that pass each check."""

    @classmethod
    def from_state(cls, state: State) -> Self:
        fields: dict[str, Any] = {**state.values, **state.arrays}
        return cls(**fields)

    def to_state(self) -> State:
        fields = asdict(self)
        arrays = {name: value for name, value in fields.items() if isinstance(value, np.ndarray)}
        return State({name: value for name, value in fields.items() if name not in arrays}, arrays)

    def rule(self, check: int) -> str:
        """Say when a check is passed, in the input's own units."""
        lower, upper = self.lower[check], self.upper[check]
        if self.is_yes_no[check]:
            return "yes" if np.isfinite(lower) else "no"
        if np.isinf(lower):
            return f"at most {upper:.12g}"
        return f"at least {lower:.12g}" if np.isinf(upper) else f"{lower:.12g} to {upper:.12g}"

    def passed(self, values: np.ndarray) -> np.ndarray:
        """Return 1 for a check that is passed, 0 for one that is failed, and a half where its value is missing."""
        return np.where(np.isnan(values), 0.5, (values >= self.lower) & (values <= self.upper))

    def answers(self, passed: np.ndarray) -> np.ndarray:
        """Return each card's class. One that misses the pass mark goes to the other class that it is most like."""
        rates = np.clip(self.pass_rates, 0.02, 0.98)
        likelihoods = passed @ np.log(rates).T + (1 - passed) @ np.log(1 - rates).T
        likelihoods[:, self.good] = -np.inf
        return np.where(passed @ self.points >= self.pass_mark, self.good, likelihoods.argmax(axis=1))

    def grade(self, values: np.ndarray) -> list[Grade]:
        passed = self.passed(np.asarray(values, float))
        return [self._grade(row, code) for row, code in zip(passed, self.answers(passed), strict=True)]

    def _grade(self, passed: np.ndarray, code: int) -> Grade:
        least, most = int(self.points[passed == 1].sum()), int(self.points[passed > 0].sum())
        earned = str(least) if least == most else f"{least} to {most}"
        # As the checks are taken to be independent, this is only a guide. The host holds it to the held-out record.
        rates = np.clip(self.pass_rates, 0.02, 0.98)
        logs = np.where(passed == 0.5, 0, np.log(np.where(passed == 1, rates, 1 - rates))) @ (self.points > 0)
        odds = np.exp(logs - logs.max())
        parts = self.points * (passed - (self.pass_mark - 0.5) / PERFECT_SCORE)
        outcomes = {1: "passed: {points} points", 0: "missed: 0 of {points} points", 0.5: "has no value"}
        return Grade(
            label=None if least < self.pass_mark <= most else self.classes[code],
            score=parts.sum(),
            confidence=odds[code] / odds.sum(),
            contributions=dict(zip(self.features, parts.tolist(), strict=True)),
            statement=f"{earned} of {PERFECT_SCORE} points. The pass mark is {self.pass_mark}.",
            notes={
                name: f"Check “{self.rule(check)}” {outcomes[passed[check]].format(points=self.points[check])}"
                for check, name in enumerate(self.features)
                if self.points[check]
            },
        )
