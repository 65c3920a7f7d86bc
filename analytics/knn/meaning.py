"""The stored cases as a sentence encoder sees them. It answers the same questions as `ViewIndex`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from analytics.contract import Encoder
from analytics.knn.records import Record, as_text
from analytics.knn.views import View

# A long history keeps only its main directions, which makes a search four times as quick and no less accurate.
_LONG_HISTORY = 3000
_DIRECTIONS = 96
# Part of what all reports share is taken out. Taking all of it would leave only noise among reports of one kind.
_CENTRING = 0.5


def with_meaning(cases: Sequence[Record], fields: Sequence[str], encoder: Encoder) -> list[Record]:
    """Return the cases with the vector of each of those fields that has any text."""
    return [
        {**case, **{_key(name): encoder.vector(text) for name in fields if (text := as_text(case.get(name)))}}
        for case in cases
    ]


def meanings(cases: Sequence[Record], field: str, dimensions: int = 0) -> np.ndarray:
    """Return (cases, dimensions) from cases that went through `with_meaning`. A blank text has zeros."""
    found = [case.get(_key(field)) for case in cases]
    blank = np.zeros(dimensions or max(len(each) for each in found if each is not None), np.float16)
    return np.array([blank if each is None else each for each in found], np.float32).reshape(-1, len(blank))


def _key(field: str) -> str:
    return f"meaning of {field}"


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)


@dataclass
class MeaningIndex:
    view: View
    centre: np.ndarray
    directions: np.ndarray | None
    """Shape (the encoder's dimensions, those kept)."""
    cases: np.ndarray
    """Vectors of length 1, or of zeros."""

    @classmethod
    def build(cls, view: View, records: Sequence[Record]) -> Self:
        vectors = meanings(records, view.fields[0])
        centre = _CENTRING * vectors.sum(axis=0) / np.float32(vectors.any(axis=1).sum())
        directions = None
        if len(records) > _LONG_HISTORY:
            directions = np.ascontiguousarray(np.linalg.eigh(vectors.T @ vectors)[1][:, -_DIRECTIONS:])
        index = cls(view, centre, directions, vectors)
        return replace(index, cases=index._placed(vectors))

    @cached_property
    def filled(self) -> np.ndarray:
        return np.asarray(self.cases.any(axis=1))

    def encode(self, records: Sequence[Record]) -> tuple[np.ndarray, np.ndarray]:
        vectors = self._placed(meanings(records, self.view.fields[0], len(self.centre)))
        return vectors, np.asarray(vectors.any(axis=1))

    def only(self, rows: np.ndarray) -> Self:
        return replace(self, cases=self.cases[rows])

    def vectors(self) -> np.ndarray:
        return self.cases

    def cosines(self, vectors: np.ndarray) -> np.ndarray:
        return vectors @ self.cases.T

    def among(self, rows: np.ndarray) -> np.ndarray:
        return self.cases[rows] @ self.cases[rows].T

    def spread(self, values: np.ndarray) -> np.ndarray:
        return self.cases @ (self.cases.T @ values)

    def _placed(self, vectors: np.ndarray) -> np.ndarray:
        centred = vectors - self.centre
        centred[~vectors.any(axis=1)] = 0
        return unit(centred if self.directions is None else centred @ self.directions)
