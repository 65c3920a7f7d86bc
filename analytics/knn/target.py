"""Answer one target from the neighbours, the class scores and the answers to the targets before it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from analytics.knn.answers import Answers
from analytics.knn.calibration import EVIDENCE, confidence
from analytics.knn.names import LabelNames
from analytics.knn.neighbours import Neighbours
from analytics.knn.records import Record
from analytics.knn.scores import ClassScores

Earlier = list[tuple[Answers, np.ndarray]]
"""For each earlier target, the history's answers and the belief in each class: (cases, classes)."""

_ADDED_WORTH = 0.15
_CLOSE_SHARE = 0.5
_CLOSE_CASES = 20


@dataclass
class Target:
    answers: Answers
    worth: np.ndarray
    """Each view's share of the similarity."""
    main_worth: np.ndarray
    """The shares within the main field alone. What the other fields say can go stale as time passes."""
    scores: ClassScores
    main_scores: ClassScores
    k: int = 1
    errors: np.ndarray = field(default_factory=lambda: np.empty(0))
    """The leave-one-out error at each k, from 1."""
    weights: np.ndarray = field(default_factory=lambda: np.empty(0))
    coefficients: np.ndarray = field(default_factory=lambda: np.empty(0))
    """Row n is the calibration for when n of the earlier answers are confirmed."""
    names: LabelNames | None = None
    severity: list[str] = field(default_factory=list)
    """Where the classes are grades of risk: their order, the most serious first."""

    @property
    def answered(self) -> np.ndarray:
        return self.answers.answered

    def class_scores(self, cosines: np.ndarray, cases: Sequence[Record]) -> np.ndarray:
        """Return (new, classes, 4) from the cosines (views, new, stored)."""
        prior = self.names.prior(cases) if self.names else None
        pairs = ((self.scores, self.worth), (self.main_scores, self.main_worth))
        return np.dstack(
            [each(np.tensordot(worth, cosines, 1), self.answers.labels, prior) for each, worth in pairs]
        )

    def voters(self, near: Neighbours, earlier: Earlier) -> Neighbours:
        near = with_earlier_answers(near, earlier)
        return near.where(self.answers.labelled[near.rows]).first(self.k)

    def outcomes(self, near: Neighbours) -> tuple[np.ndarray, np.ndarray]:
        """Return, by class, the net share of close cases where it worked, and whether it mostly failed."""
        near = near.first(_CLOSE_CASES)
        say = near.similarity**2 * (near.similarity >= _CLOSE_SHARE * near.similarity[:, :1])
        answers = self.answers
        tried, worked, failed = (
            near.total(say, marks) for marks in (answers.given, answers.effective, answers.ineffective)
        )
        return np.maximum(worked - failed, 0) / np.maximum(tried, 1e-12), (failed > 0) & (failed >= worked)

    def evidence(
        self, near: Neighbours, weights: np.ndarray, scores: np.ndarray, earlier: Earlier, before: int
    ) -> np.ndarray:
        """Return (cases, classes, kinds), knowing the history before a row. `weights` are the voters'."""
        labels = self.answers.labels
        voters = self.voters(near, earlier)
        votes = voters.similarity * weights
        follows = np.zeros(scores.shape[:2])
        for answers, belief in earlier:
            lift = belief @ self.answers.following(answers, before) + 1e-6
            follows += np.log(lift / (belief.sum(axis=1, keepdims=True) + 1e-6))
        kinds = {
            "votes": voters.total(votes, labels) / (votes.sum(axis=1, keepdims=True) + 0.2),
            "nearest": (
                near.first(_CLOSE_CASES).similarity[..., None] * labels[near.rows[:, :_CLOSE_CASES]]
            ).max(1),
            "score": _log_share(scores[..., 0]),
            "peers": _log_share(scores[..., 1]),
            "main score": _log_share(scores[..., 2]),
            "main peers": _log_share(scores[..., 3]),
            "frequency": np.log(self.answers.frequency(before)),
            "follows": follows,
            "effective": self.outcomes(near)[0],
            "constant": np.ones(1),
        }
        return np.stack(np.broadcast_arrays(*(kinds[kind] for kind in EVIDENCE)), axis=2)

    def confidence(self, evidence: np.ndarray, confirmed: int) -> np.ndarray:
        # Laplace's rule: however well n cases agree, the next may have an answer not yet seen.
        ceiling = 1 - 1 / (np.count_nonzero(self.answers.labelled) + 2)
        return ceiling * confidence(evidence, self.coefficients[confirmed], self.answers.several)


def _log_share(share: np.ndarray) -> np.ndarray:
    """Return the logarithm of a rough probability, which may be 0 or less."""
    return np.log(np.logaddexp(0, 20 * share) / 20 + 0.02)


def with_earlier_answers(near: Neighbours, earlier: Earlier) -> Neighbours:
    """Add each earlier answer to the similarity as one more feature, where both cases have it."""
    total, worth = near.similarity.copy(), np.ones_like(near.similarity)
    for answers, belief in earlier:
        agreement = np.einsum("ic,ijc->ij", belief, answers.labels[near.rows])
        total += _ADDED_WORTH * np.minimum(agreement, 1)
        worth += _ADDED_WORTH * (answers.labelled[near.rows] & belief.any(axis=1, keepdims=True))
    return near.rescored(total / worth * (near.similarity > 0))
