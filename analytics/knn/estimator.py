"""The estimator: fit on past cases, suggest for new ones."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from analytics.contract import Suggestion, UnusableData
from analytics.knn.answers import Answers
from analytics.knn.history import History
from analytics.knn.index import ViewIndex
from analytics.knn.records import Record, as_text
from analytics.knn.settings import KNNParameters
from analytics.knn.suggesting import suggest_targets
from analytics.knn.training import fit_targets
from analytics.knn.views import make_views

MIN_ANSWERS = 3
_BATCH = 500
_DEFAULT = KNNParameters()


class IterativeKNN(BaseEstimator):
    """Suggest answers for a case from the past cases most like it.

    A case is a dict. `text`, `categorical` and `numeric` name its features, and `targets` its answers in
    the order in which they are given: each answer becomes a feature for the next. An answer is a label or
    a list of labels. Any value may be missing. `KNNParameters` describes the other settings.

    After `fit`, `k_` holds each target's k, `weights_` its weight for each past case, and `field_weights_`
    each field's share of its similarity.
    """

    def __init__(
        self,
        text: Sequence[str] = (),
        categorical: Sequence[str] = (),
        numeric: Sequence[str] = (),
        targets: Sequence[str] = (),
        *,
        min_confidence: float = _DEFAULT.min_confidence,
        min_similarity: float = _DEFAULT.min_similarity,
        max_k: int = _DEFAULT.max_k,
        error_threshold: float | None = _DEFAULT.error_threshold,
        max_added_features: int = _DEFAULT.max_added_features,
        case_weights: bool = _DEFAULT.case_weights,
        field_weights: bool = _DEFAULT.field_weights,
        class_scores: bool = _DEFAULT.class_scores,
        balance: bool = _DEFAULT.balance,
    ) -> None:
        self.text = text
        self.categorical = categorical
        self.numeric = numeric
        self.targets = targets
        self.min_confidence = min_confidence
        self.min_similarity = min_similarity
        self.max_k = max_k
        self.error_threshold = error_threshold
        self.max_added_features = max_added_features
        self.case_weights = case_weights
        self.field_weights = field_weights
        self.class_scores = class_scores
        self.balance = balance

    def fit(self, records: Iterable[Record]) -> Self:
        """Learn from past cases, oldest first. A neighbour is known by its `id`, or else by its position.

        Under `effective` and `ineffective`, a case may list those of its `actions` that proved so.
        """
        settings, cases = self._settings(), _as_cases(records)
        self._check_names(cases)
        answers = {name: Answers.read(cases, name) for name in self.targets}
        answers = {name: each for name, each in answers.items() if each.labelled.sum() >= MIN_ANSWERS}
        if not answers:
            raise UnusableData(
                f"At least {MIN_ANSWERS} cases need an answer for one of: {', '.join(self.targets)}."
            )
        views = make_views(cases, list(self.text), list(self.categorical), list(self.numeric))
        indexes = [index for view in views if (index := ViewIndex.build(view, cases)).filled.any()]
        if not indexes:
            raise UnusableData(f"No case has a value for any of: {', '.join(self._features())}.")
        ids = np.array([as_text(case.get("id")) or str(row) for row, case in enumerate(cases)])
        self.history_ = History(ids, indexes)
        self.targets_ = fit_targets(self.history_, answers, settings)
        return self

    def suggest(
        self, records: Iterable[Record], confirmed: Sequence[Record] | None = None
    ) -> list[dict[str, Suggestion]]:
        """Return, for each case, a suggestion for each target.

        Answers inside `records` are ignored. `confirmed` holds, for each case, the answers that a person
        has given; the later targets build on those in place of the advisor's own.
        """
        if not hasattr(self, "targets_"):
            raise NotFittedError("Call fit before suggest.")
        cases = _as_cases(records)
        known = [{}] * len(cases) if confirmed is None else _as_cases(confirmed)
        if len(known) != len(cases):
            raise ValueError(f"There are {len(cases)} cases, but confirmed answers for {len(known)}.")
        settings, suggestions = self._settings(), []
        for at in range(0, len(cases), _BATCH):
            batch = slice(at, at + _BATCH)
            found = suggest_targets(self.history_, self.targets_, settings, cases[batch], known[batch])
            suggestions += [
                {name: found[name][case] if name in found else _unanswered() for name in self.targets}
                for case in range(len(cases[batch]))
            ]
        return suggestions

    @property
    def k_(self) -> dict[str, int]:
        return {name: target.k for name, target in self.targets_.items()}

    @property
    def weights_(self) -> dict[str, np.ndarray]:
        return {name: target.weights for name, target in self.targets_.items()}

    @property
    def field_weights_(self) -> dict[str, dict[str, float]]:
        shares = {name: dict.fromkeys(self._features(), 0.0) for name in self.targets_}
        for name, target in self.targets_.items():
            for index, worth in zip(self.history_.indexes, target.worth, strict=True):
                for field in index.view.fields:
                    shares[name][field] += float(worth) / len(index.view.fields)
        return shares

    def _settings(self) -> KNNParameters:
        return KNNParameters(**{name: getattr(self, name) for name in KNNParameters.model_fields})

    def _features(self) -> list[str]:
        return [*self.text, *self.categorical, *self.numeric]

    def _check_names(self, cases: list[Record]) -> None:
        for kind in ("text", "categorical", "numeric", "targets"):
            if isinstance(getattr(self, kind), str):
                raise TypeError(f"{kind} must be a list of names, not one string.")
        if not self.targets or not self._features():
            raise ValueError("Name at least one target, and one text, categorical or numeric field.")
        if both := sorted(set(self.targets) & set(self._features())):
            raise ValueError(f"A target cannot also be a feature: {', '.join(both)}.")
        absent = [
            name for name in (*self._features(), *self.targets) if all(name not in case for case in cases)
        ]
        if cases and absent:  # Not an error, since a missing key is also a way to say "not known".
            warnings.warn(f"No case has the field {', '.join(absent)}. Check the spelling.", stacklevel=3)


def _unanswered() -> Suggestion:
    return Suggestion(ranked=[], recommended=[], decided=False, neighbours=[])


def _as_cases(records: Iterable[Record]) -> list[Record]:
    cases = list(records)
    if not all(hasattr(case, "keys") for case in cases):
        raise TypeError("Cases must be given as a list of dicts.")
    return cases
