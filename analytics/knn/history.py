"""The stored cases under every view, and the search among them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from analytics.knn.index import ViewIndex
from analytics.knn.neighbours import Neighbours
from analytics.knn.similarity import similarity
from analytics.knn.target import Target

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
    indexes: list[ViewIndex]

    @cached_property
    def filled(self) -> np.ndarray:
        """Shape (views, stored cases): 1 where the case has something in the view."""
        return np.array([index.filled for index in self.indexes], np.float32)

    def search(
        self,
        vectors: list[sparse.csr_array],
        filled: np.ndarray,
        targets: dict[str, Target],
        own_rows: np.ndarray | None = None,
    ) -> dict[str, Found]:
        """Search for some cases, given by their vectors in each view and by which views they have filled.

        Cases that are themselves stored give their `own_rows`, to be left out.
        """
        parts: dict[str, list[tuple[np.ndarray, ...]]] = {name: [] for name in targets}
        step = max(_PAIRS_AT_ONCE // len(self.ids), 1)
        for at in range(0, filled.shape[1], step):
            part = slice(at, at + step)
            cosines = np.array([i.cosines(each[part]) for i, each in zip(self.indexes, vectors, strict=True)])
            for name, target in targets.items():
                overlap = np.tensordot(target.worth, cosines, 1)
                alike = similarity(target.worth, overlap, filled[:, part], self.filled)
                alike *= target.answers.answered
                if own_rows is not None:
                    alike[np.arange(len(alike)), own_rows[part]] = 0
                # A control case is judged from its past, which hundreds of later copies must not crowd out.
                near = Neighbours.shortlist(alike, latest=own_rows is None)
                closeness = self._closeness(near, target.worth, cosines, filled[:, part])
                scores = target.class_scores(cosines)
                parts[name].append((near.rows, near.similarity, scores, closeness))
        found = {}
        for name, each in parts.items():
            rows, alike, scores, closeness = map(np.concatenate, zip(*each, strict=True))
            found[name] = Found(Neighbours(rows, alike), scores, closeness)
        return found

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
