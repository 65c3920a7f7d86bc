"""How much better a factor explains the outcome than drift does: a Bayes factor in a linear mixed model.

A factor's coefficients are random, with a standard deviation among `SIZES` times that of drift and noise together.
One number and a hundred lots are thus weighed on one scale, and each pays for the freedom that it takes.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import linalg

from analytics.drivers.drift import Drift, drifts
from analytics.drivers.inputs import Batches, Factor

SIZES = np.array([0.25, 0.5, 1.0, 3.0])
_SIZE_PRIOR = np.log([0.25, 0.45, 0.25, 0.05])


@dataclass(frozen=True)
class Remainder:
    """Some outcomes, whitened for one drift, and what a model's own columns leave of them."""

    drift: Drift
    basis: np.ndarray
    outcomes: np.ndarray
    """Shape (batches, outcomes), with the model's fit taken out."""
    squares: np.ndarray
    log_determinant: float
    freedom: int

    def likelihood(self, explained: np.ndarray | float = 0, cost: np.ndarray | float = 0) -> np.ndarray:
        """Return the log marginal likelihood once further columns explain so much, at that cost in log determinant."""
        left = np.maximum(self.squares - explained, 1e-12 * self.squares)
        return -0.5 * (self.log_determinant + cost + self.freedom * np.log(left))

    def each_alone(self, columns: np.ndarray) -> np.ndarray:
        """Return the likelihood with each column by itself: (columns, outcomes)."""
        white = self.drift.whiten(columns)
        lengths = (white**2).sum(axis=0) - ((self.basis.T @ white) ** 2).sum(axis=0)
        # Most of a study's time is spent here, and single precision is ample for a ratio.
        variances = (SIZES**2)[:, None, None].astype(np.float32)
        spread = 1 + variances * lengths[:, None].astype(np.float32)
        shares = ((white.T @ self.outcomes) ** 2 / self.squares).astype(np.float32) * (variances / spread)
        gains = -0.5 * self.freedom * np.log((1 - shares).clip(1e-7))
        gains += (_SIZE_PRIOR[:, None, None] - 0.5 * np.log(spread)).astype(np.float32)
        return self.likelihood() + _log_sum(gains, axis=0)

    def together(
        self, columns: np.ndarray, sizes: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Add all the columns. Return the likelihood (sizes, outcomes), and what gives their coefficients.

        That is: the principal directions, each one's posterior variance (sizes, directions), and its moment with
        each outcome.
        """
        white = self.drift.whiten(columns)
        shared = self.basis.T @ white
        lengths, directions = np.linalg.eigh(white.T @ white - shared.T @ shared)
        moments = directions.T @ (white.T @ self.outcomes)
        spread = 1 + sizes[:, None] ** 2 * lengths.clip(0)
        variances = sizes[:, None] ** 2 / spread
        likelihood = self.likelihood(variances @ moments**2, np.log(spread).sum(axis=1, keepdims=True))
        return likelihood, directions, variances, moments


@dataclass(frozen=True)
class Model:
    """Each product's own level, drift, noise, and the factors that have been found so far."""

    drifts: list[Drift]
    columns: np.ndarray
    precisions: np.ndarray
    """Of each column's coefficient beforehand. A product's level is free."""

    @classmethod
    def of(cls, batches: Batches) -> Self:
        levels = batches.products[:, None] == np.unique(batches.products)
        return cls(drifts(batches), levels.astype(float), np.zeros(levels.shape[1]))

    def adding(self, columns: np.ndarray, size: float = 1.0) -> Self:
        precisions = np.append(self.precisions, np.full(columns.shape[1], size**-2))
        return replace(self, columns=np.hstack([self.columns, columns]), precisions=precisions)

    def remainders(self, outcomes: np.ndarray) -> Iterator[Remainder]:
        freedom = len(outcomes) - int(np.sum(self.precisions == 0))
        for drift in self.drifts:
            own, white = drift.whiten(self.columns), drift.whiten(outcomes)
            root = linalg.cholesky(own.T @ own + np.diag(self.precisions), lower=True)
            basis = linalg.solve_triangular(root, own.T, lower=True).T
            left = white - basis @ (basis.T @ white)
            log_determinant = drift.log_determinant + 2 * np.log(root.diagonal()).sum()
            yield Remainder(
                drift, basis, left, (white * left).sum(axis=0).clip(1e-20), log_determinant, freedom
            )

    def evidence(self, outcomes: np.ndarray, factors: Sequence[Factor]) -> np.ndarray:
        """Return the log Bayes factor for adding each factor: (factors, outcomes)."""
        numeric = [place for place, factor in enumerate(factors) if factor.is_numeric]
        forms = [form for place in numeric for form in factors[place].forms]
        numbers = np.hstack(forms) if forms else None
        without, each = (
            np.full(outcomes.shape[1], -np.inf),
            np.full((len(factors), outcomes.shape[1]), -np.inf),
        )
        for remainder in self.remainders(outcomes):
            without = np.logaddexp(without, remainder.likelihood())
            found = np.empty_like(each)
            if numbers is not None:
                by_form = remainder.each_alone(numbers).reshape(len(numeric), -1, outcomes.shape[1])
                found[numeric] = _log_sum(by_form, axis=1) - np.log(by_form.shape[1])
            for place, factor in enumerate(factors):
                if not factor.is_numeric:
                    by_size = remainder.together(factor.forms[0], SIZES)[0] + _SIZE_PRIOR[:, None]
                    found[place] = _log_sum(by_size, axis=0)
            each = _log_sum(np.array([each, found]), axis=0)
        return each - without

    def including(self, factor: Factor, outcome: np.ndarray) -> Self:
        """Return the model with the factor in it, at the size that suits the outcome best."""
        columns = np.hstack(factor.forms)
        by_size = [
            remainder.together(columns, SIZES)[0][:, 0] for remainder in self.remainders(outcome[:, None])
        ]
        # Where its value is unknown it still acts, and no other factor may be credited with that.
        unknown = np.arange(len(outcome))[:, None] == np.array(factor.gaps)
        return self.adding(np.hstack([columns, unknown]), SIZES[_log_sum(np.array(by_size), axis=0).argmax()])

    def imitations(self, outcome: np.ndarray, count: int) -> np.ndarray:
        """Return outcomes that drift as this one does, and that no factor drives: (batches, count)."""
        random = np.random.default_rng(0)
        fits = np.array([remainder.likelihood()[0] for remainder in self.remainders(outcome[:, None])])
        counts = random.multinomial(count, np.exp(fits - _log_sum(fits, axis=0)))
        noises = (random.standard_normal((len(outcome), many)) for many in counts)
        return np.hstack(
            [drift.draw(noise) for drift, noise in zip(self.drifts, noises, strict=True) if noise.size]
        )


def _log_sum(logs: np.ndarray, axis: int) -> np.ndarray:
    """As scipy's `logsumexp`, which is several times slower."""
    most = logs.max(axis=axis, keepdims=True)
    return np.squeeze(most, axis) + np.log(np.exp((logs - most).clip(-50)).sum(axis=axis))
