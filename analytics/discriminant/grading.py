"""From a boundary to a grade: the score, the class or "undecided", and what each input added."""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np

from analytics.contract import Grade, State
from analytics.discriminant.rule import Rule, probabilities


@dataclass(frozen=True)
class Grader:
    rule: Rule
    features: list[str]
    classes: list[str]
    good: int | None
    min_confidence: float
    reach: list[float] | None = None
    """How far from its mean each input may lie, in standard deviations. A state from 0.1.0 has no such bounds."""

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(Rule(**state.arrays), **state.values)

    def to_state(self) -> State:
        values = asdict(self)
        arrays = values.pop("rule")
        return State(values, arrays)

    @property
    def favoured(self) -> int | None:
        """The class that a high score speaks for. None stands for each card's likeliest."""
        return 1 if self.good is None and len(self.classes) == 2 else self.good

    def scores(self, log_scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each card's score, and the two classes that it sets against each other."""
        rows = np.arange(len(log_scores))
        first = log_scores.argmax(axis=1) if self.favoured is None else np.full(len(rows), self.favoured)
        rivals = log_scores.copy()
        rivals[rows, first] = -np.inf
        return log_scores[rows, first] - rivals.max(axis=1), np.column_stack([first, rivals.argmax(axis=1)])

    def unfamiliar(self, values: np.ndarray, log_scores: np.ndarray) -> np.ndarray:
        """Mark the values that are too far from all that was learned to vouch for a card. They may still warn."""
        if self.reach is None:
            return np.zeros(values.shape, dtype=bool)
        is_far = np.abs((values - self.rule.centre) * self.rule.gain) > self.reach
        if self.good is not None:
            is_far[log_scores.argmax(axis=1) != self.good] = False
        return is_far

    def decided(self, values: np.ndarray, log_scores: np.ndarray) -> np.ndarray:
        # Priors alone can be confident, but a card with no usable value has earned no grade.
        measured = ~np.isnan(values[:, self.rule.gain > 0]).all(axis=1)
        familiar = ~self.unfamiliar(values, log_scores).any(axis=1)
        return measured & familiar & (probabilities(log_scores).max(axis=1) >= self.min_confidence)

    def grade(self, values: np.ndarray) -> list[Grade]:
        values = np.asarray(values, dtype=float)
        log_scores = self.rule.log_scores(values)
        scores, pairs = self.scores(log_scores)
        parts = np.empty(values.shape)
        for pair in np.unique(pairs, axis=0):
            rows = (pairs == pair).all(axis=1)
            parts[rows] = self.rule.contributions(values[rows], *pair)
        decided, confidences = self.decided(values, log_scores), probabilities(log_scores).max(axis=1)
        far = [
            [self.features[at] for at in np.flatnonzero(row)] for row in self.unfamiliar(values, log_scores)
        ]
        return [
            Grade(
                label=self.classes[code] if decided[row] else None,
                score=scores[row],
                confidence=confidences[row],
                contributions=dict(zip(self.features, parts[row].tolist(), strict=True)),
                statement="A value lies far outside those that the model learned from." if far[row] else "",
                notes=dict.fromkeys(far[row], "Far outside the learned values"),
            )
            for row, code in enumerate(log_scores.argmax(axis=1))
        ]
