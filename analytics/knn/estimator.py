"""The estimator: fit on past cases, suggest for new ones."""

import warnings
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from analytics.contract import Encoder, Suggestion, UnusableData
from analytics.knn.answers import ACTIONS, Answers
from analytics.knn.history import History
from analytics.knn.index import ViewIndex
from analytics.knn.meaning import MeaningIndex, with_meaning
from analytics.knn.names import LabelNames
from analytics.knn.records import Record, as_labels, as_text
from analytics.knn.remedies import Remedies
from analytics.knn.settings import KNNParameters
from analytics.knn.similarity import default_worth
from analytics.knn.suggesting import suggest_from_names, suggest_remedies, suggest_targets
from analytics.knn.target import Target
from analytics.knn.training import fit_targets
from analytics.knn.views import make_views

MIN_ANSWERS = 3
_GRADES = ("critical", "major", "minor")
# What was done depends on what happened far more than on where, so the other fields count for little.
_REMEDY_OTHERS = 0.1
_BATCH = 500
_DEFAULT = KNNParameters()


class IterativeKNN(BaseEstimator):
    """Suggest answers for a case from the past cases most like it.

    A case is a dict. `text`, `categorical` and `numeric` name its features, and `targets` its answers in
    the order in which they are given: each answer becomes a feature for the next. An answer is a label or
    a list of labels. Any value may be missing.

    - `remedy` names the free text of what was done. Up to three past ones are suggested, in their own words.
    - `encoder` is an ONNX sentence model, as a hub name or a folder. Without one, only spelling is matched.
      It reads the `text` fields, or those in `meaning`.
    - `labels` gives a target's possible answers. Their names rank them before any case is known.
    - `severity` gives a target's grades of risk, the most serious first. "critical", "major" and "minor" need none.

    `KNNParameters` describes the other settings.

    After `fit`, `k_` holds each target's k, `weights_` its weight for each past case, and `field_weights_`
    each field's share of its similarity.
    """

    history_: History | None
    targets_: dict[str, Target]
    remedies_: Remedies | None

    def __init__(
        self,
        text: Sequence[str] = (),
        categorical: Sequence[str] = (),
        numeric: Sequence[str] = (),
        targets: Sequence[str] = (),
        *,
        remedy: str | None = None,
        encoder: str | PathLike[str] | Encoder | None = None,
        meaning: Sequence[str] | None = None,
        labels: Mapping[str, Sequence[str]] | None = None,
        severity: Mapping[str, Sequence[str]] | None = None,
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
        self.remedy = remedy
        self.encoder = encoder
        self.meaning = meaning
        self.labels = labels
        self.severity = severity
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

        Under `effective` and `ineffective`, a case may list those of its `actions` and remedies that proved so.
        """
        settings, cases = self._settings(), _as_cases(records)
        self._check_names(cases)
        self.encoder_ = None if self.encoder is None else Encoder.load(self.encoder)
        cases = self._with_meaning(cases)
        every = {name: Answers.read(cases, name, (self.labels or {}).get(name, ())) for name in self.targets}
        self.names_ = self._read_names(every, cases)
        answers = {name: each for name, each in every.items() if each.labelled.sum() >= MIN_ANSWERS}
        has_remedies = self.remedy and any(as_labels(case.get(self.remedy)) for case in cases)
        self.history_, self.targets_, self.remedies_ = None, {}, None
        if not answers and not has_remedies:
            if not self.names_.keys() & (self.labels or {}):
                asked = ", ".join(self._questions())
                raise UnusableData(f"At least {MIN_ANSWERS} cases need an answer for one of: {asked}.")
            return self
        self.history_ = history = self._index(cases)
        if answers:
            self.targets_ = fit_targets(history, cases, answers, self.names_, settings)
        for name, target in self.targets_.items():
            target.severity = self._severity(name, target.answers.classes)
        if self.remedy and has_remedies:
            worth, _ = default_worth([index.view for index in history.indexes], others=_REMEDY_OTHERS)
            self.remedies_ = Remedies.read(cases, self.remedy, list(self.text), worth)
        return self

    def suggest(
        self, records: Iterable[Record], confirmed: Sequence[Record] | None = None
    ) -> list[dict[str, Suggestion]]:
        """Return, for each case, a suggestion for each target and for the remedy.

        Answers inside `records` are ignored. `confirmed` holds, for each case, the answers that a person
        has given; the later targets build on those in place of the advisor's own.
        """
        if not hasattr(self, "targets_"):
            raise NotFittedError("Call fit before suggest.")
        cases = _as_cases(records)
        known = [{}] * len(cases) if confirmed is None else _as_cases(confirmed)
        if len(known) != len(cases):
            raise ValueError(f"There are {len(cases)} cases, but confirmed answers for {len(known)}.")
        suggestions = []
        for at in range(0, len(cases), _BATCH):
            batch = self._with_meaning(cases[at : at + _BATCH])
            found = self._answer(batch, known[at : at + _BATCH])
            suggestions += [
                {name: found[name][case] if name in found else _unanswered() for name in self._questions()}
                for case in range(len(batch))
            ]
        return suggestions

    def _answer(self, cases: list[Record], known: list[Record]) -> dict[str, list[Suggestion]]:
        answers = {
            name: list(suggest_from_names(names, cases))
            for name, names in self.names_.items()
            if name not in self.targets_
        }
        if self.history_ is None:
            return answers
        history, targets, settings = self.history_, self.targets_, self._settings()
        remedy = {self.remedy: self.remedies_} if self.remedy and self.remedies_ else {}
        found = history.search(cases, {**targets, **remedy})
        answers |= suggest_targets(history, targets, settings, found, known)
        for name, remedies in remedy.items():
            answers[name] = list(
                suggest_remedies(history, remedies, targets, settings, found[name], cases, known)
            )
        return answers

    def _index(self, cases: list[Record]) -> History:
        views = make_views(
            cases, list(self.text), list(self.categorical), list(self.numeric), self._meaning()
        )
        built = ((MeaningIndex if view.kind == "meaning" else ViewIndex).build(view, cases) for view in views)
        indexes = [index for index in built if index.filled.any()]
        if not indexes:
            raise UnusableData(f"No case has a value for any of: {', '.join(self._features())}.")
        return History(
            np.array([as_text(case.get("id")) or str(row) for row, case in enumerate(cases)]), indexes
        )

    def _meaning(self) -> list[str]:
        return list(self.text if self.meaning is None else self.meaning) if self.encoder_ else []

    def _with_meaning(self, cases: list[Record]) -> list[Record]:
        return with_meaning(cases, self._meaning(), self.encoder_) if self.encoder_ else cases

    def _read_names(self, answers: dict[str, Answers], cases: list[Record]) -> dict[str, LabelNames]:
        """Grades of risk are left out, as a "minor leak" need not be of minor risk.

        So are actions, unless their labels are given: their names describe the cure, and a report the illness.
        """
        fields = self._meaning() or list(self.text)
        return {
            name: LabelNames.read(each.classes, fields, cases, self.encoder_ if self._meaning() else None)
            for name, each in answers.items()
            if fields
            and each.classes
            and ((self._meaning() and name != ACTIONS) or name in (self.labels or {}))
            if not self._severity(name, each.classes)
        }

    def _severity(self, target: str, classes: list[str]) -> list[str]:
        if self.severity and target in self.severity:
            return list(self.severity[target])
        known = {label.casefold(): label for label in classes}
        return [known.get(grade, grade) for grade in _GRADES] if known and known.keys() <= {*_GRADES} else []

    @property
    def k_(self) -> dict[str, int]:
        return {name: target.k for name, target in self.targets_.items()}

    @property
    def weights_(self) -> dict[str, np.ndarray]:
        return {name: target.weights for name, target in self.targets_.items()}

    @property
    def field_weights_(self) -> dict[str, dict[str, float]]:
        shares = {name: dict.fromkeys([*self._features(), *self._meaning()], 0.0) for name in self.targets_}
        for name, target in self.targets_.items():
            for index, worth in zip(
                self.history_.indexes if self.history_ else [], target.worth, strict=True
            ):
                for field in index.view.fields:
                    shares[name][field] += float(worth) / len(index.view.fields)
        return shares

    def _settings(self) -> KNNParameters:
        return KNNParameters(**{name: getattr(self, name) for name in KNNParameters.model_fields})

    def _features(self) -> list[str]:
        return [*self.text, *self.categorical, *self.numeric]

    def _questions(self) -> list[str]:
        return [*self.targets, self.remedy] if self.remedy else list(self.targets)

    def _check_names(self, cases: list[Record]) -> None:
        for kind in ("text", "categorical", "numeric", "targets", "meaning"):
            if isinstance(getattr(self, kind), str):
                raise TypeError(f"{kind} must be a list of names, not one string.")
        for kind in ("labels", "severity"):
            for name, labels in (getattr(self, kind) or {}).items():
                if name not in self.targets or isinstance(labels, str):
                    raise ValueError(f"{kind} must give a list for each of some targets. Check “{name}”.")
        if self.remedy in self.targets:
            raise ValueError(f"“{self.remedy}” cannot be both a target and the remedy.")
        if not self._questions() or not self._features():
            raise ValueError(
                "Name at least one target or a remedy, and one text, categorical or numeric field."
            )
        if both := sorted(set(self._questions()) & set(self._features())):
            raise ValueError(f"A target cannot also be a feature: {', '.join(both)}.")
        absent = [
            name
            for name in (*self._features(), *self._questions())
            if all(name not in case for case in cases)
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
