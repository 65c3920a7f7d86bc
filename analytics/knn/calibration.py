"""Turn the evidence for each class into a confidence that matches how often it proves right."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_softmax, softmax

# For each kind of evidence: its coefficient before any case is seen, and the least that it may become.
EVIDENCE = {
    "votes": (1.5, 0.5),
    "nearest": (3.0, 0.0),
    "score": (1.3, 0.0),
    "peers": (0.2, 0.0),
    "main score": (0.0, 0.0),
    "main peers": (0.0, 0.0),
    "frequency": (-0.2, -1.0),
    "follows": (0.5, 0.0),
    "effective": (1.5, 1.5),
    "constant": (-1.0, -20.0),
}
_START, _LEAST = np.array(list(EVIDENCE.values())).T
_FREQUENCY = list(EVIDENCE).index("frequency")
_PULL = 0.5
# Scores that start from the labels' names are worth more than the votes of a short history, and vary less.
_NAMED = EVIDENCE | {"votes": (0.0, 0.0), "nearest": (1.5, 0.0), "score": (1.6, 0.0)}
_NAMED_START, _NAMED_LEAST = np.array(list(_NAMED.values())).T
_NAMED_PULL = 4.0
_FEW_CLASSES = 5
_BALANCE = 0.3
_MEMORY = 700
# On later cases, the fitted scale proved about this much too bold.
_CAUTION = 0.92


def confidence(evidence: np.ndarray, coefficients: np.ndarray, several: bool) -> np.ndarray:
    """Return (cases, classes) from `evidence` (cases, classes, kinds). Lone answers share a total of 1."""
    logits = evidence @ coefficients
    return expit(logits) if several else softmax(logits, axis=1)


@dataclass(frozen=True)
class Control:
    """Held-out evidence, and the answers that proved right."""

    evidence: np.ndarray
    truth: np.ndarray
    several: bool

    def calibrate(self, balance: bool, has_prior: bool) -> np.ndarray:
        """Return the coefficients under which the right answers are most likely."""
        start, least, pull = (
            (_NAMED_START, _NAMED_LEAST, _NAMED_PULL) if has_prior else (_START, _LEAST, _PULL)
        )
        if not len(self.truth):
            return start
        bounds = [(each, None) for each in least]
        coefficients = minimize(
            self._loss, start, (start, pull), jac=True, bounds=bounds, options={"ftol": 1e-5}
        ).x
        if self.several:
            return coefficients
        # Among many classes, lifting the rare ones crowds the likely ones out of the top three.
        if balance and self.truth.shape[1] <= _FEW_CLASSES:
            coefficients[_FREQUENCY] -= _BALANCE
        return coefficients * self._sharpness(coefficients)

    @property
    def _recency(self) -> np.ndarray:
        return np.exp(-np.arange(len(self.truth))[::-1] / _MEMORY)

    def _loss(self, coefficients: np.ndarray, start: np.ndarray, pull: float) -> tuple[float, np.ndarray]:
        logits = self.evidence @ coefficients
        if self.several:
            losses = np.logaddexp(0, logits) - logits * self.truth
        else:
            losses = -log_softmax(logits, axis=1) * self.truth
        excess = (confidence(self.evidence, coefficients, self.several) - self.truth) * self._recency[:, None]
        moved = coefficients - start
        loss = self._recency @ losses.sum(axis=1) + pull * moved @ moved
        return loss, np.tensordot(excess, self.evidence, 2) + 2 * pull * moved

    def _sharpness(self, coefficients: np.ndarray) -> float:
        """Return the scale at which the first suggestion's confidence is truest."""
        logits = self.evidence @ coefficients
        right = self.truth[np.arange(len(logits)), logits.argmax(axis=1)]

        def loss(log_scale: float) -> float:
            stated = softmax(np.exp(log_scale) * logits, axis=1).max(axis=1)
            return self._recency @ (stated - right) ** 2 + 2 * log_scale**2

        return _CAUTION * float(np.exp(minimize_scalar(loss, bounds=(-1, 1), options={"xatol": 0.01}).x))


def macro_f1(chosen: np.ndarray, truth: np.ndarray) -> float:
    """Average F1 over the classes that were chosen or true. Both arrays are yes/no, (cases, classes)."""
    mentions = chosen.sum(axis=0) + truth.sum(axis=0)
    return float(np.mean(2 * (chosen & truth).sum(axis=0)[mentions > 0] / mentions[mentions > 0]))
