"""scikit-learn's classifiers, answering in the advisor's form so that one measure judges them all."""

from collections.abc import Callable

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from analytics.contract import Suggestion
from analytics.knn.evaluation import Outcome
from harness.advisor_cases import Case


def default_knn(train: list[Case], test: list[Case], target: str) -> Outcome:
    model = make_pipeline(TfidfVectorizer(), KNeighborsClassifier())
    model.fit([case["description"] for case in train], [case[target] for case in train])
    shares = model.predict_proba([case["description"] for case in test])
    return _outcome(model.classes_, shares, test, target)


def tuned_svc(train: list[Case], test: list[Case], target: str, fields: list[str], balanced: bool) -> Outcome:
    """Fit words and character n-grams, with C chosen on the last fifth of the training cases."""

    def texts(cases: list[Case]) -> list[str]:
        return [" ".join(case[field] for field in fields) for case in cases]

    vectoriser = make_union(
        TfidfVectorizer(sublinear_tf=True, ngram_range=(1, 2)),
        TfidfVectorizer(sublinear_tf=True, analyzer="char_wb", ngram_range=(3, 5), min_df=2),
    )
    vectors, labels = vectoriser.fit_transform(texts(train)), [case[target] for case in train]

    def fit(c: float, count: int) -> LinearSVC:
        model = LinearSVC(C=c, class_weight="balanced" if balanced else None, random_state=0)
        return model.fit(vectors[:count], labels[:count])

    cut = len(train) * 4 // 5
    merit: Callable[[Outcome], float] = Outcome.macro_f1 if balanced else lambda each: each.right.mean()

    def validate(c: float) -> float:
        model = fit(c, cut)
        return merit(_outcome(model.classes_, model.decision_function(vectors[cut:]), train[cut:], target))

    model = fit(max((0.03, 0.1, 0.3, 1.0), key=validate), len(train))
    return _outcome(model.classes_, model.decision_function(vectoriser.transform(texts(test))), test, target)


def _outcome(classes: np.ndarray, scores: np.ndarray, cases: list[Case], target: str) -> Outcome:
    rankings = [[(classes[at], row[at]) for at in np.argsort(-row, kind="stable")] for row in scores]
    suggestions = [Suggestion(ranked=each, recommended=[], decided=True, neighbours=[]) for each in rankings]
    return Outcome.of(suggestions, cases, target)
