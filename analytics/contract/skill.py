"""The evidence that a model is better than guessing. Without it, a classifier or an advisor is not approved."""

from collections import Counter
from collections.abc import Collection, Sequence
from statistics import NormalDist
from typing import Self

import numpy as np
from pydantic import BaseModel, Field


def wilson_interval(share: float, cases: float, tries: int = 1) -> tuple[float, float]:
    """Return the 95% interval of a share. It stays honest when every case was right, or none.

    For the best of several `tries` it is wider, by Bonferroni's rule.
    """
    pull = NormalDist().inv_cdf(1 - 0.025 / tries) ** 2 / cases
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    low, high = np.clip((share + pull / 2 + np.array([-reach, reach])) / (1 + pull), 0, 1)
    return float(low), float(high)


def balanced_error(counts: np.ndarray) -> tuple[float, float]:
    """Return the mean of the classes' error rates, and the number of cases that would make a plain rate as sure.

    Rows of `counts` are the true classes, and columns the answers.
    """
    cases = counts.sum(axis=1)
    right, cases = counts.diagonal()[cases > 0], cases[cases > 0]
    return float(np.mean((cases - right) / cases)), float(len(cases) ** 2 / np.sum(1 / cases))


class Skill(BaseModel):
    """How a model did on cases that took no part in its fit. Shares run from 0 to 1."""

    right: float = Field(default=0, ge=0, le=1)
    cases: float = Field(default=0, ge=0)
    guessing: float = Field(default=0, ge=0, le=1)
    """The share that a guess would get right."""
    tries: int = Field(default=1, ge=1)
    """How many models were compared on these same cases to choose this one."""
    by_answer: dict[str, tuple[float, float]] = {}
    """For each answer: how often it was right, and how often it was given."""

    @classmethod
    def of_classes(cls, counts: np.ndarray, classes: Sequence[str]) -> Self:
        """Count each class the same. Rows of `counts` are the true classes, and columns the answers."""
        error, cases = balanced_error(counts)
        given = zip(counts.diagonal().tolist(), counts.sum(axis=0).tolist(), strict=True)
        guessing = 1 / int(np.count_nonzero(counts.sum(axis=1)))
        return cls(
            right=1 - error, cases=cases, guessing=guessing, by_answer=dict(zip(classes, given, strict=True))
        )

    @classmethod
    def of_answers(
        cls, questions: Sequence[Sequence[tuple[Collection[str], str | None]]], cases: int
    ) -> Self:
        """Take, for each question, every case's true answers and the answer given.

        A guess deals the same answers out at random, so always naming the commonest one is no better.
        """
        asked, right, by_chance = sum(map(len, questions)), 0, 0.0
        for pairs in questions:
            holders = Counter(label for true, _given in pairs for label in set(true))
            right += sum(given in true for true, given in pairs)
            by_chance += sum(holders[given] / len(pairs) for _true, given in pairs if given is not None)
        return cls(right=right / asked, cases=cases, guessing=min(by_chance / asked, 1)) if asked else cls()

    @property
    def lowest(self) -> float:
        """The least share that the held-out cases make likely."""
        return wilson_interval(self.right, self.cases, self.tries)[0] if self.cases else 0

    @property
    def beats_guessing(self) -> bool:
        return self.lowest > self.guessing + 1e-9

    def ceiling(self, answer: str | None = None) -> float:
        """Return the most confidence that the record supports, overall and for this answer.

        By Laplace's rule: after `right` of `given`, the next is right with (right + 1) / (given + 2).
        """
        overall = (self.right * self.cases, self.cases)
        return min(
            (right + 1) / (given + 2) for right, given in (overall, self.by_answer.get(answer or "", overall))
        )
