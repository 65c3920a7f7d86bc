"""What a result does by itself: it drifts as an AR(1) process, and has noise on top.

How slow and how large the drift is cannot be known well from a few hundred batches. So every calculation is made
for each of a grid of drifts, and the results are averaged by how well each explains the data.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from analytics.drivers.inputs import Batches

_PERSISTENCES = (0.6, 0.85, 0.95, 0.99)
_SHARES = (0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99)


@dataclass(frozen=True)
class Drift:
    """A covariance `share · φ^|i − j| + (1 − share) · I` within each product.

    Taking φ times the batch before from each batch leaves a tridiagonal covariance, so whitening takes linear time.
    """

    carried: np.ndarray
    """φ for each batch, and 0 for a product's first."""
    factor: np.ndarray
    """The Cholesky factor of that tridiagonal covariance, in banded form."""

    @classmethod
    def make(cls, batches: Batches, persistence: float, share: float) -> "Drift":
        carried = np.full(len(batches.rows), persistence)
        carried[[run.start for run in batches.runs]] = 0
        diagonal = share * (1 - carried**2) + (1 - share) * (1 + carried**2)
        below = -(1 - share) * np.roll(carried, -1)
        return cls(carried, linalg.cholesky_banded(np.array([diagonal, below]), lower=True))

    @property
    def log_determinant(self) -> float:
        return float(2 * np.log(self.factor[0]).sum())

    def whiten(self, columns: np.ndarray) -> np.ndarray:
        differenced = np.array(columns, float, order="F")
        differenced[1:] -= self.carried[1:, None] * columns[:-1]
        return linalg.lapack.dtbtrs(self.factor, differenced, uplo="L", overwrite_b=True)[0]

    def draw(self, noise: np.ndarray) -> np.ndarray:
        """Undo `whiten`: turn white noise into results that only drift."""
        differenced = self.factor[0, :, None] * noise
        differenced[1:] += self.factor[1, :-1, None] * noise[:-1]
        bands = np.array([np.ones(len(noise)), -np.roll(self.carried, -1)])
        return linalg.lapack.dtbtrs(bands, differenced, uplo="L")[0]


def drifts(batches: Batches) -> list[Drift]:
    grid = [(0.0, 0.0), *((persistence, share) for persistence in _PERSISTENCES for share in _SHARES)]
    return [Drift.make(batches, persistence, share) for persistence, share in grid]
