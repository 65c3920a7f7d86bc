"""The linear discriminant against scikit-learn's, on the same folds: `python -m benchmarks.discriminant`."""

import numpy as np
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

from analytics import FisherDiscriminant
from analytics.discriminant.plugin import FisherClassifier, QuadraticClassifier
from benchmarks.grading_trials import PluginFit, Split, print_growth, splits, try_out
from benchmarks.tables import print_heading, print_row
from harness.labelled_sets import SETS
from harness.reference_data import skip_without_them

REPEATS = 10


def few_cards(folds: list[Split], labels: np.ndarray, each: int) -> list[Split]:
    """Keep at most so many training cards of each class."""
    rng = np.random.default_rng(0)
    return [
        (
            np.hstack([rng.permutation(rows[labels[rows] == label])[:each] for label in np.unique(labels)]),
            test,
        )
        for rows, test in folds
    ]


def compare(name: str, values: np.ndarray, labels: np.ndarray, folds: list[Split]) -> None:
    counts = np.unique(labels[folds[0][0]], return_counts=True)[1]
    lda = LinearDiscriminantAnalysis(priors=np.full(len(counts), 1 / len(counts)))
    peer = try_out(make_pipeline(SimpleImputer(keep_empty_features=True), lda), values, labels, folds)
    ours = try_out(FisherDiscriminant(), values, labels, folds)
    accuracies = (f"{trial.accuracies.mean():.1f}" for trial in (ours, peer))
    print_row(name, values.shape[1], counts.min(), *accuracies, ours.lead_over(peer))


def main() -> None:
    skip_without_them()
    columns = "Data", "Inputs", "Cards in the smallest class", "Ours, %", "scikit-learn, %", "Lead"
    sets = {name: load() for name, load in SETS.items()}
    with threadpool_limits(1):
        print_heading("Balanced accuracy", *columns)
        for name, (values, labels) in sets.items():
            compare(name, values, labels, splits(labels, REPEATS))
        print_heading("With two cards of a class for every three inputs", *columns)
        for name, (values, labels) in sets.items():
            compare(
                name, values, labels, few_cards(splits(labels, REPEATS), labels, values.shape[1] * 2 // 3)
            )
        print_growth(
            {
                "FisherDiscriminant": FisherDiscriminant(),
                "Linear plugin": PluginFit(FisherClassifier),
                "Quadratic plugin": PluginFit(QuadraticClassifier),
            }
        )


if __name__ == "__main__":
    main()
