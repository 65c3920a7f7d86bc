"""How many features to keep: the divergence threshold, the error gate, and the retry with the next set."""

from dataclasses import dataclass

import numpy as np

from analytics.contract import Progress, UnusableData
from analytics.discriminant.error_rates import Confusion
from analytics.discriminant.sample import FOLDS, Sample
from analytics.divergence.growing import GrowingModels
from analytics.divergence.search import Path, search


@dataclass(frozen=True)
class Selection:
    """Set number i is the first i + 1 features of the path."""

    path: Path
    confusions: list[Confusion]
    """Held out, for each set."""
    threshold: float
    gate: float
    chosen_without: dict[int, list[int]]
    """For each fold, the features that the search found without it."""

    @property
    def errors(self) -> np.ndarray:
        return np.array([confusion.balanced_error.share for confusion in self.confusions])

    @property
    def reaches_threshold(self) -> np.ndarray:
        return self.path.divergences >= self.threshold

    @property
    def passes_gate(self) -> np.ndarray:
        return self.errors <= self.gate + 1e-12

    @property
    def best_size(self) -> int:
        """The smallest set that meets both conditions; failing that, where the error stops falling."""
        if (both := self.reaches_threshold & self.passes_gate).any():
            return int(both.argmax()) + 1
        least = self.confusions[self.errors.argmin()].balanced_error
        # A gain of under half a standard error is not worth another measurement.
        near = self.errors <= least.share + np.sqrt(least.share * (1 - least.share) / least.cards) / 2
        return int((near & self.passes_gate if self.passes_gate.any() else near).argmax()) + 1


def largest_set(sample: Sample, n_features: int | None, max_features: int) -> int:
    if n_features is None:
        return min(max_features, int(np.count_nonzero(sample.gain)))
    if n_features > len(sample.gain):
        raise UnusableData(f"{n_features} inputs cannot be chosen from {len(sample.gain)}.")
    return n_features


def select(
    sample: Sample, size: int, threshold: float, gate: float, progress: Progress = lambda share: None
) -> Selection:
    """Search for sets of up to `size` features, and judge each size on cards that took no part in its search.

    The errors that guide a search flatter it, most of all among many features. So the whole search is
    repeated without each fold, and that fold judges it.
    """
    folds = sample.folds()
    graded = np.empty((size, len(folds)), dtype=int)
    chosen_without = {}
    for fold in np.unique(folds).tolist():
        training = folds != fold
        models = GrowingModels(sample, training[None], np.flatnonzero(~training)[None], size)
        chosen_without[fold] = search(sample.rows(training), size).features
        for step, feature in enumerate(chosen_without[fold]):
            models.add(feature)
            graded[step, ~training] = models.log_scores[0].argmax(axis=0)
        progress((fold + 1) / (FOLDS + 1))
    confusions = [Confusion.of(sample.codes, grades, len(sample.classes)) for grades in graded]
    return Selection(search(sample, size), confusions, threshold, gate, chosen_without)
