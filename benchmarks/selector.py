"""The divergence selector against scikit-learn's wrapper search: `python -m benchmarks.selector`.

Both choose their features inside each training fold, and are judged on the same test folds.
"""

import numpy as np
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from threadpoolctl import threadpool_limits

from analytics import DivergenceSelector
from analytics.divergence.plugin import DivergenceSelection
from benchmarks.grading_trials import PluginFit, print_growth, splits, try_out
from benchmarks.tables import print_heading, print_row
from harness.labelled_sets import SETS
from harness.reference_data import skip_without_them

# Features to choose, and repeats of five folds. The peer's time sets both.
PLAN = {
    "Steel plates": (8, 1),
    "Red wine": (4, 2),
    "Red wine, six grades": (4, 2),
    "SECOM": (2, 1),
    "Tablets": (5, 2),
}


def wrapper_search(features: int, classes: int) -> Pipeline:
    # Unregularised, it refuses a feature that is constant within a class.
    qda = QuadraticDiscriminantAnalysis(priors=np.full(classes, 1 / classes), reg_param=0.01)
    search = SequentialFeatureSelector(qda, n_features_to_select=features, scoring="balanced_accuracy")
    return make_pipeline(SimpleImputer(), StandardScaler(), search, qda)


def main() -> None:
    skip_without_them()
    with threadpool_limits(1):
        print_heading(
            "Balanced accuracy and time to fit",
            *("Data", "Features", "Folds", "Ours, %", "scikit-learn, %", "Lead"),
            *("Ours, ms", "scikit-learn, ms", "Faster by", "Ours, choosing the number too: %", "ms"),
        )
        for name, (features, repeats) in PLAN.items():
            values, labels = SETS[name]()
            folds = splits(labels, repeats)
            ours = try_out(DivergenceSelector(features), values, labels, folds)
            # It makes the same number of fits on every fold, so one fold gives its time.
            peer = try_out(wrapper_search(features, len(set(labels))), values, labels, folds, timed=1)
            free = try_out(DivergenceSelector(), values, labels, folds)
            print_row(
                *(name, features, len(folds)),
                *(f"{trial.accuracies.mean():.1f}" for trial in (ours, peer)),
                ours.lead_over(peer),
                *(f"{1000 * trial.seconds:,.0f}" for trial in (ours, peer)),
                f"{peer.seconds / ours.seconds:.0f}×",
                f"{free.accuracies.mean():.1f}",
                f"{1000 * free.seconds:,.0f}",
            )
        print_growth({"Choosing 8": DivergenceSelector(8), "Selector plugin": PluginFit(DivergenceSelection)})


if __name__ == "__main__":
    main()
