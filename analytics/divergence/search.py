"""The order in which features are added: divergence shortlists, and held-out error chooses."""

from dataclasses import dataclass

import numpy as np

from analytics.discriminant.sample import FOLDS, Sample
from analytics.divergence.growing import GrowingModels

_SHORTLIST = 12
_MOST_SCORED = 5000  # Cards of one class. More would hardly change which candidate wins.


@dataclass(frozen=True)
class Path:
    features: list[int]
    divergences: np.ndarray
    """J of the first feature, the first two, and so on, for the pair of classes where it is least."""
    own_divergences: np.ndarray
    """Shape (pairs of classes, features): J of each feature alone."""


def saturated(divergences: np.ndarray) -> np.ndarray:
    """Return `−8 log(mean(exp(−J/8)))` over the first axis, that of the pairs of classes.

    It orders sets as the mean of `1 − exp(−J/8)` does, so that one easy pair cannot swamp the others,
    but it is J itself for two classes, and does not round to a tie when J is large.
    """
    least = divergences.min(axis=0)
    return least - 8 * np.log(np.exp((least - divergences) / 8).mean(axis=0))


def search(sample: Sample, size: int) -> Path:
    """Choose `size` features, one at a time."""
    folds = sample.folds()
    held_out, weights = _scored_cards(sample, folds)
    # No card is in fold number FOLDS, so the last model learns from all of them.
    models = GrowingModels(sample, folds != np.arange(FOLDS + 1)[:, None], held_out, size)
    truth = (sample.codes[held_out][:, None] == np.arange(len(sample.classes))[:, None]) * weights[:, None]
    pairs = np.triu_indices(len(sample.classes), 1)
    reached = np.zeros((len(pairs[0]), 1))
    divergences, own = [], models.divergence_gains()[0][pairs]
    free = np.ones(len(sample.gain), dtype=bool)
    for _ in range(size):
        gains, shifts = (gain[pairs] for gain in models.divergence_gains())
        usable = free & (sample.gain > 0)
        candidates = _shortlist(
            np.flatnonzero(usable if usable.any() else free), reached + gains, reached + shifts
        )
        scores = models.log_scores_with(candidates)
        winners = scores == scores.max(axis=1, keepdims=True)
        right = (winners / winners.sum(axis=1, keepdims=True) @ truth[..., None]).sum(axis=(0, 1, 3))
        # Of equals the first wins, which has the greater divergence.
        best = int(candidates[right.round(9).argmax()])
        models.add(best)
        free[best] = False
        reached += gains[:, [best]]
        divergences.append(reached.min())
    return Path(models.chosen, np.array(divergences), own)


def _shortlist(features: np.ndarray, divergences: np.ndarray, shifts: np.ndarray) -> np.ndarray:
    """Return the best by divergence, best first, then the best by its part that is due to the means.

    A few outliers give a feature a huge ratio of variances, and such features alone would fill the list.
    """
    best = [
        features[np.argsort(-saturated(by[:, features]), kind="stable")[:_SHORTLIST]]
        for by in (divergences, shifts)
    ]
    return np.array(list(dict.fromkeys(np.concatenate(best).tolist())))


def _scored_cards(sample: Sample, folds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each fold's rows, padded to one length, and weights that make every class count the same."""
    scored = sample.position_in_class() % (sample.counts // _MOST_SCORED + 1)[sample.codes] == 0
    counts = np.bincount(sample.codes[scored])
    rows = np.zeros((FOLDS, np.bincount(folds[scored]).max()), dtype=int)
    weights = np.zeros(rows.shape)
    for fold in range(FOLDS):
        members = np.flatnonzero(scored & (folds == fold))
        rows[fold, : len(members)] = members
        weights[fold, : len(members)] = 1 / counts[sample.codes[members]]
    return rows, weights
