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
    ) -> dict[str, tuple[Neighbours, np.ndarray]]:
        """Return each target's shortlist and class scores for some cases, given by their vectors by view.

        Cases that are themselves stored give their `own_rows`, to be left out.
        """
        found: dict[str, list[tuple[np.ndarray, ...]]] = {name: [] for name in targets}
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
                near = Neighbours.shortlist(alike)
                found[name].append(
                    (near.rows, near.similarity, target.scores(overlap, target.answers.labels))
                )
        joined = {
            name: [np.vstack(each) for each in zip(*parts, strict=True)] for name, parts in found.items()
        }
        return {name: (Neighbours(rows, alike), scores) for name, (rows, alike, scores) in joined.items()}

    def spread(self, worth: np.ndarray, values: np.ndarray) -> np.ndarray:
        """Multiply `values` by the overlap of all pairs of stored cases."""
        total = np.zeros_like(values)
        for share, index in zip(worth, self.indexes, strict=True):
            total += share * index.spread(values)
        return total
