"""What the labels' own names say of a case, before any past case is consulted."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy.special import softmax

from analytics.contract import Encoder
from analytics.knn.meaning import meanings, unit
from analytics.knn.records import Record
from analytics.knn.views import View

_SPELLING = 0.25
_TRUST = 0.55
_CENTRE_CASES = 2000
# With no cases, names proved right about as often as a softmax of this sharpness says.
_SHARPNESS = 8


@dataclass
class LabelNames:
    classes: list[str]
    fields: list[str]
    """The texts that the names are compared with."""
    vectors: np.ndarray | None
    """The names' meanings, where there is an encoder."""
    centre: np.ndarray | None
    """The meaning that the history's reports share. A name that is near it would fit every case."""

    @classmethod
    def read(
        cls, classes: list[str], fields: list[str], cases: Sequence[Record], encoder: Encoder | None
    ) -> Self:
        if encoder is None:
            return cls(classes, fields, None, None)
        vectors = encoder.encode(classes)
        reports = _reports(cases[-_CENTRE_CASES:], fields, vectors.shape[1])
        return cls(classes, fields, vectors, reports.sum(axis=0) / np.float32(reports.any(axis=1).sum() + 5))

    def affinity(self, cases: Sequence[Record]) -> np.ndarray:
        """Return how much better each name fits each case than the mean name does: (cases, classes)."""
        spelt = [
            [len(own & name) / max(len(name), 1) for name in self._names]
            for own in map(self._fragments, cases)
        ]
        fit = _SPELLING * np.array(spelt, np.float32).reshape(len(cases), len(self.classes))
        if self.vectors is not None:
            reports = _reports(cases, self.fields, self.vectors.shape[1])
            fit += unit(reports - self.centre) @ self.vectors.T * reports.any(axis=1, keepdims=True)
        return fit - fit.mean(axis=1, keepdims=True)

    def prior(self, cases: Sequence[Record]) -> np.ndarray:
        """Return each class's score before any past case is consulted. A case's scores add up to 1."""
        return _TRUST * self.affinity(cases) + 1 / len(self.classes)

    def confidence(self, cases: Sequence[Record]) -> np.ndarray:
        return softmax(_SHARPNESS * self.affinity(cases), axis=1)

    @cached_property
    def _names(self) -> list[set[str]]:
        return [self._fragments({self.fields[0]: name}) for name in self.classes]

    def _fragments(self, case: Record) -> set[str]:
        view = View("fragments", self.fields)
        return {fragment for term in view.terms(case) for fragment in view.features(term)}


def _reports(cases: Sequence[Record], fields: list[str], dimensions: int) -> np.ndarray:
    return unit(np.sum([meanings(cases, field, dimensions) for field in fields], axis=0))
