"""The stored cases under every view, and the search among them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from analytics.knn.index import ViewIndex
from analytics.knn.meaning import MeaningIndex
from analytics.knn.neighbours import Neighbours
from analytics.knn.records import Record
from analytics.knn.remedies import Remedies
from analytics.knn.similarity import similarity
from analytics.knn.target import Target

Question = Target | Remedies
_PAIRS_AT_ONCE = 2_000_000
_TEXT_MATTERS = 0.2


@dataclass(frozen=True)
class Found:
    """What the history says of some cases, for one target."""

    near: Neighbours
    scores: np.ndarray
    closeness: np.ndarray
    """How like its most similar stored case each one is, from 0 to 1."""


@dataclass
class History:
    ids: np.ndarray
    indexes: list[ViewIndex | MeaningIndex]

    @cached_property
    def filled(self) -> np.ndarray:
        """Shape (views, stored cases): 1 where the case has something in the view."""
        return np.array([index.filled for index in self.indexes], np.float32)

    def search(self, cases: Sequence[Record], questions: Mapping[str, Question]) -> dict[str, Found]:
        """Search for new cases. The result holds each target's class scores too."""
        vectors, filled = zip(*(index.encode(cases) for index in self.indexes), strict=True)
        parts: dict[str, list[tuple[np.ndarray, ...]]] = {name: [] for name in questions}
        for part, cosines in self._cosines(vectors):
            has = np.array(filled)[:, part]
            for name, question in questions.items():
                near = Neighbours.shortlist(self._similarity(question, cosines, has))
                closeness = self._closeness(near, question.worth, cosines, has)
                scores = (
                    question.class_scores(cosines, cases[part])
                    if isinstance(question, Target)
                    else closeness[:0]
                )
                parts[name].append((near.rows, near.similarity, scores, closeness))
        found = {}
        for name, each in parts.items():
            rows, alike, scores, closeness = map(np.concatenate, zip(*each, strict=True))
            found[name] = Found(Neighbours(rows, alike), scores, closeness)
        return found

    def neighbours_of(
        self, rows: np.ndarray, vectors: Sequence[Any], targets: dict[str, Target]
    ) -> dict[str, Neighbours]:
        """Search for stored cases, given by their rows and their vectors in each view. None finds itself."""
        parts: dict[str, list[tuple[np.ndarray, ...]]] = {name: [] for name in targets}
        for part, cosines in self._cosines(vectors):
            for name, target in targets.items():
                alike = self._similarity(target, cosines, self.filled[:, rows[part]])
                alike[np.arange(len(alike)), rows[part]] = 0
                # A control case is judged from its past, which hundreds of later copies must not crowd out.
                near = Neighbours.shortlist(alike, latest=False)
                parts[name].append((near.rows, near.similarity))
        return {
            name: Neighbours(*map(np.concatenate, zip(*each, strict=True))) for name, each in parts.items()
        }

    def among(self, worth: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Return the similarity of some stored cases with each other."""
        overlap = np.tensordot(worth, [index.among(rows) for index in self.indexes], 1)
        return similarity(worth, overlap, self.filled[:, rows], self.filled[:, rows])

    def _cosines(self, vectors: Sequence[Any]) -> Iterator[tuple[slice, np.ndarray]]:
        """Yield the cosines (views, some of the cases, stored cases), as many cases at a time as memory allows."""
        step = max(_PAIRS_AT_ONCE // len(self.ids), 1)
        for at in range(0, vectors[0].shape[0], step):
            part = slice(at, at + step)
            yield (
                part,
                np.array([i.cosines(each[part]) for i, each in zip(self.indexes, vectors, strict=True)]),
            )

    def _similarity(self, question: Question, cosines: np.ndarray, filled: np.ndarray) -> np.ndarray:
        overlap = np.tensordot(question.worth, cosines, 1)
        return similarity(question.worth, overlap, filled, self.filled) * question.answered

    def _closeness(
        self, near: Neighbours, worth: np.ndarray, cosines: np.ndarray, filled: np.ndarray
    ) -> np.ndarray:
        """Return the best similarity, or that of the text alone where it is lower and text matters.

        Sharing a product and a department does not make a report like those that describe something else.
        """
        text = worth * [index.view.is_text for index in self.indexes]
        overlap = np.tensordot(text, np.take_along_axis(cosines, near.rows[None], axis=2), 1)
        shared = np.einsum("vi,vij->ij", filled * text[:, None], self.filled[:, near.rows])
        in_words = np.where(shared > 0, overlap / np.maximum(shared, 1e-12), 1)
        return np.minimum(near.similarity, in_words if text.sum() >= _TEXT_MATTERS else 1).max(axis=1)

    def spread(self, worth: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Multiply `values` by the overlap of all pairs of stored cases."""
        total = np.zeros_like(values)
        for share, index in zip(worth, self.indexes, strict=True):
            if share:
                total += share * index.spread(values)
        return total
