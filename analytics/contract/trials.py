"""Trying a plugin on its latest data, where its own report does not say how it compares with guessing."""

from dataclasses import replace
from typing import Any

import numpy as np

from analytics.contract.advisor import Advisor, CaseHistory
from analytics.contract.classifier import Classifier, LabelledCards
from analytics.contract.plugin import Plugin, UnusableData
from analytics.contract.skill import Skill

MOST_CASES_TRIED = 300


def tried_skill(plugin: type[Plugin], data: Any, parameters: Any, seed: int) -> Skill | None:
    """Fit on the earlier data and answer for the later. Monitors and selectors give no answers, and get None."""

    def fitted(earlier: Any) -> Any:
        return plugin(parameters, plugin.fit(earlier, parameters, seed, lambda share: None).state)

    try:
        if issubclass(plugin, Classifier):
            return _of_classifier(fitted, data)
        return _of_advisor(fitted, data) if issubclass(plugin, Advisor) else None
    except UnusableData:
        return Skill()  # There is too little to hold any out, so nothing is shown.


def _of_classifier(fitted: Any, cards: LabelledCards) -> Skill:
    """Hold out the latest quarter of each class."""
    classes, codes = np.unique(cards.labels, return_inverse=True)
    later = np.zeros(len(codes), bool)
    for code in range(len(classes)):
        rows = np.flatnonzero(codes == code)
        later[rows[round(0.75 * len(rows)) :]] = True
    if not later.any():
        return Skill()
    model = fitted(replace(cards, values=cards.values[~later], labels=classes[codes[~later]].tolist()))
    counts = np.zeros((len(classes), len(classes)))
    for code, grade in zip(codes[later], model.grade(cards.values[later]), strict=True):
        counts[code] += (
            1 / len(classes) if grade.label is None else classes == grade.label
        )  # Undecided is a guess.
    return Skill.of_classes(counts, classes.tolist())


def _of_advisor(fitted: Any, history: CaseHistory) -> Skill:
    """Hold out the later half, and judge the first suggestion for each target."""
    cut = max(len(history.cases) // 2, len(history.cases) - MOST_CASES_TRIED)
    model, later = fitted(replace(history, cases=history.cases[:cut])), history.cases[cut:]
    model.encoder = history.encoder
    answers = {*history.targets, history.remedy, "effective", "ineffective"}
    questions: dict[str, list[tuple[list[str], str | None]]] = {target: [] for target in history.targets}
    later = [case for case in later if any(map(case.get, history.targets))]
    for case in later:
        advice = model.advise({key: value for key, value in case.items() if key not in answers}, {})
        for target in filter(case.get, history.targets):
            true = [case[target]] if isinstance(case[target], str) else case[target]
            ranked = advice.targets[target].ranked if target in advice.targets else []
            questions[target].append((true, ranked[0][0] if ranked else None))
    return Skill.of_answers(list(questions.values()), len(later))
