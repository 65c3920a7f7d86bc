"""Turn the evidence for each class into a confidence that matches how often it proves right."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit, log_softmax, softmax

# For each kind of evidence: its coefficient before any case is seen, and the least that it may become.
EVIDENCE = {
    "votes": (2.0, 0.5),
    "nearest": (3.0, 0.0),
    "score": (4.0, 0.0),
    "frequency": (0.2, -1.0),
    "follows": (0.5, 0.0),
    "effective": (1.5, 1.5),
    "constant": (-2.5, -20.0),
}
_START, _LEAST = np.array(list(EVIDENCE.values())).T
_FREQUENCY = list(EVIDENCE).index("frequency")
_PULL = 0.3
_BALANCES = (0.0, 0.25, 0.5, 0.75)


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

    def calibrate(self, balance: bool) -> np.ndarray:
        """Return the coefficients under which the right answers are most likely."""
        if not len(self.truth):
            return _START
        bounds = [(least, None) for least in _LEAST]
        coefficients = minimize(self._loss, _START, jac=True, bounds=bounds, options={"ftol": 1e-5}).x
        return self._balanced(coefficients) if balance and not self.several else coefficients

    def _loss(self, coefficients: np.ndarray) -> tuple[float, np.ndarray]:
        logits = self.evidence @ coefficients
        if self.several:
            loss = (np.logaddexp(0, logits) - logits * self.truth).sum()
        else:
            loss = -log_softmax(logits, axis=1)[self.truth].sum()
        excess = confidence(self.evidence, coefficients, self.several) - self.truth
        moved = coefficients - _START
        return loss + _PULL * moved @ moved, np.tensordot(excess, self.evidence, 2) + 2 * _PULL * moved

    def _balanced(self, coefficients: np.ndarray) -> np.ndarray:
        """Discount how common a class is, as far as that pays, then make the first confidence true again."""
        options = [coefficients - share * (np.arange(len(_START)) == _FREQUENCY) for share in _BALANCES]
        best = max(options, key=self._merit)
        logits = self.evidence @ best
        right = self.truth[np.arange(len(logits)), logits.argmax(axis=1)]

        def loss(log_scale: float) -> float:
            stated = softmax(np.exp(log_scale) * logits, axis=1).max(axis=1).clip(1e-6, 1 - 1e-6)
            return -np.log(np.where(right, stated, 1 - stated)).sum() + 10 * log_scale**2

        return best * np.exp(minimize_scalar(loss, bounds=(-1, 1), options={"xatol": 0.01}).x)

    def _merit(self, coefficients: np.ndarray) -> float:
        """Return accuracy plus macro-F1."""
        first = (self.evidence @ coefficients).argmax(axis=1)
        chosen = first[:, None] == np.arange(self.truth.shape[1])
        return (chosen & self.truth).sum() / len(first) + macro_f1(chosen, self.truth)


def macro_f1(chosen: np.ndarray, truth: np.ndarray) -> float:
    """Average F1 over the classes that were chosen or true. Both arrays are yes/no, (cases, classes)."""
    mentions = chosen.sum(axis=0) + truth.sum(axis=0)
    return float(np.mean(2 * (chosen & truth).sum(axis=0)[mentions > 0] / mentions[mentions > 0]))
