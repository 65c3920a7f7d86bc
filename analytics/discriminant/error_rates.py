"""How often cards are graded wrongly, and how sure that figure is."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from analytics.contract import Figure, Skill, Table
from analytics.contract.skill import balanced_error, wilson_interval
from analytics.discriminant.rule import Rule

_SIMULATED_CARDS = 40_000
_SIMULATED_VALUES = 2_000_000


@dataclass(frozen=True)
class Rate:
    """A share of some cards. It is unknown where there are none."""

    share: float
    cards: float

    @classmethod
    def of(cls, count: float, cards: float) -> Self:
        return cls(count / max(cards, 1), cards)

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(self.share, self.cards)

    def figure(self, key: str, name: str, help: str) -> Figure:
        if not self.cards:
            return Figure(key=key, name=name, value=None, unit="%", help=help)
        low, high = self.interval
        value, low, high = (round(100 * float(share), 2) for share in (self.share, low, high))
        return Figure(key=key, name=name, value=value, unit="%", interval=(low, high), help=help)


@dataclass(frozen=True)
class Confusion:
    counts: np.ndarray
    """Rows are the true classes, columns the grades given."""

    @classmethod
    def of(cls, true: np.ndarray, graded: np.ndarray, classes: int) -> Self:
        return cls(np.bincount(true * classes + graded, minlength=classes**2).reshape(classes, classes))

    def missed(self, code: int) -> Rate:
        cards = self.counts[code].sum()
        return Rate.of(cards - self.counts[code, code], cards)

    def let_into(self, code: int) -> Rate:
        others = np.delete(self.counts, code, axis=0)
        return Rate.of(others[:, code].sum(), others.sum())

    @property
    def balanced_error(self) -> Rate:
        return Rate(*balanced_error(self.counts))

    def skill(self, classes: list[str]) -> Skill:
        return Skill.of_classes(self.counts, classes)

    def accuracy_figure(self, judged_on: str) -> Figure:
        error = self.balanced_error
        return Rate(1 - error.share, error.cards).figure(
            "balanced_accuracy",
            "Balanced accuracy",
            f"The share predicted rightly, each class counting the same, on {judged_on}. "
            f"Guessing gives {1 / np.count_nonzero(self.counts.sum(axis=1)):.0%}.",
        )

    def table(self, classes: list[str]) -> Table:
        return Table(
            title="What was predicted for the held-out cards",
            columns=["True class", *(f"Predicted “{label}”" for label in classes)],
            rows=[[label, *row] for label, row in zip(classes, self.counts.tolist(), strict=True)],
        )


def errors_in_theory(rule: Rule, shares: np.ndarray, seed: int) -> Confusion:
    """Return the grades expected of classes of these sizes, were they exactly the fitted normals."""
    classes = len(rule.means)
    if rule.linear and classes == 2:
        distance, lean = max(rule.distance(0, 1), 1e-12), rule.offsets[0] - rule.offsets[1]
        first, second = (NormalDist().cdf(-distance / 2 - side * lean / distance) for side in (1, -1))
        return Confusion(np.array([[1 - first, first], [second, 1 - second]]) * shares[:, None])
    # No closed form exists for a curved boundary, or for more than two classes.
    count = min(_SIMULATED_CARDS, _SIMULATED_VALUES // len(rule.gain))
    noise = np.random.default_rng(seed).standard_normal((count, len(rule.gain)))
    roots = np.linalg.inv(np.linalg.cholesky(rule.precisions))
    rows = []
    for code, mean in enumerate(rule.means):
        cards = rule.in_units(mean + noise @ roots[0 if rule.linear else code])
        rows.append(np.bincount(rule.log_scores(cards).argmax(axis=1), minlength=classes))
    return Confusion(np.array(rows) / count * shares[:, None])
