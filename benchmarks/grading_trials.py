"""Side-by-side trials of classifiers, for the discriminant's and the selector's benchmarks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import RepeatedStratifiedKFold

from analytics.contract import LabelledCards, Plugin
from benchmarks.processor import cpu_seconds, on_all_cores
from benchmarks.tables import print_heading, print_row

Split = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Trial:
    accuracies: np.ndarray
    """Balanced, in percent, for each split."""
    seconds: float
    """The mean processor time of a fit."""

    def lead_over(self, peer: "Trial") -> str:
        """Return the mean lead, with a standard error that allows for overlap (Nadeau and Bengio's)."""
        leads = self.accuracies - peer.accuracies
        return f"{leads.mean():+.1f} ± {np.sqrt(leads.var(ddof=1) * (1 / len(leads) + 1 / 4)):.1f}"


def splits(labels: np.ndarray, repeats: int) -> list[Split]:
    return list(RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=0).split(labels, labels))


def _try_fold(
    model: BaseEstimator, values: np.ndarray, labels: np.ndarray, fold: Split
) -> tuple[float, float]:
    fitted, (training, test) = clone(model), fold
    seconds = cpu_seconds(fitted.fit, values[training], labels[training])
    return 100 * balanced_accuracy_score(labels[test], fitted.predict(values[test])), seconds


def try_out(
    model: BaseEstimator,
    values: np.ndarray,
    labels: np.ndarray,
    folds: Sequence[Split],
    timed: int | None = None,
) -> Trial:
    """Time the first `timed` folds, by default all, with the machine to themselves. The rest share it."""
    calls = [partial(_try_fold, model, values, labels, fold) for fold in folds]
    alone = np.array([call() for call in calls[:timed]])
    shared = on_all_cores(calls[timed:]) if timed else []
    return Trial(np.vstack([alone, *shared])[:, 0], float(alone[:, 1].mean()))


def print_growth(fits: dict[str, BaseEstimator]) -> None:
    print_heading("Time to fit, by cards (30 inputs, 2% missing)", "Cards", *(f"{name}, ms" for name in fits))
    for cards in (1000, 10_000, 100_000):
        rng = np.random.default_rng(0)
        bad = rng.random(cards) < 0.2
        values = rng.normal(size=(cards, 30)) + np.outer(bad, 1 / np.arange(1, 31))
        values[rng.random(values.shape) < 0.02] = np.nan
        labels = np.where(bad, "bad", "good")
        best = [min(cpu_seconds(model.fit, values, labels) for _ in range(2)) for model in fits.values()]
        print_row(f"{cards:,}", *(f"{1000 * seconds:,.0f}" for seconds in best))


class PluginFit(BaseEstimator):
    """A plugin's whole fit, with its held-out trial and its report."""

    def __init__(self, plugin: type[Plugin]) -> None:
        self.plugin = plugin

    def fit(self, values: np.ndarray, labels: np.ndarray) -> None:
        cards = LabelledCards([f"input {n}" for n in range(values.shape[1])], values, labels.tolist(), "good")
        self.plugin.fit(cards, self.plugin.parameters_model(), 0, lambda share: None)
