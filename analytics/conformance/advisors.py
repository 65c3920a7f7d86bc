"""The rules for advisors."""

from dataclasses import replace
from typing import Any

from analytics.conformance.subject import Kind, Subject, finite, require, same
from analytics.contract import Advice, Advisor, CaseHistory

_PROBLEMS = [
    ("Tablets chip at the edge", "production", "equipment", ["replace the punches"]),
    ("The wrong leaflet is in the carton", "packaging", "labelling", ["clear the line", "retrain"]),
    ("Assay is low in the retained sample", "laboratory", "method", ["recalibrate"]),
]


def example_history(plugin: type) -> CaseHistory:
    cases = [
        {
            "id": f"NC-{number}",
            "description": f"{text}, on line {number % 4}",
            "source": source,
            "batches": number % 5,
            "category": category,
            "actions": actions,
        }
        for number, (text, source, category, actions) in enumerate(_PROBLEMS * 20)
    ]
    return CaseHistory(cases, ["description"], ["source"], ["batches"], ["category", "actions"])


def advice_is_sound(subject: Subject) -> None:
    model, history = subject.loaded(), subject.data
    unheard_of = dict.fromkeys([*history.text, *history.categorical], "Qzx 未知")
    for case in (*_reported(history), unheard_of, {}):
        _check_advice(model.advise(case, {}), history)
    confirmed = {history.targets[0]: sorted(_labels(history, history.targets[0]))[:1]}
    _check_advice(model.advise(_reported(history)[0], confirmed), history, confirmed)


def advice_ignores_a_cases_own_answers(subject: Subject) -> None:
    model, history = subject.loaded(), subject.data
    case = _reported(history)[0]
    answers = {target: history.cases[-1].get(target) for target in history.targets}
    require(
        same(model.advise(case | answers, {}), model.advise(case, {})),
        "Only a case's features and its confirmed answers may change the advice.",
    )


def too_little_is_refused(subject: Subject) -> None:
    subject.require_refusal(replace(subject.data, cases=[]), "no cases")


def awkward_history_is_fitted_or_refused(subject: Subject) -> None:
    history = subject.data
    keys, last = (
        [*history.text, *history.categorical, *history.numeric, *history.targets],
        history.targets[-1],
    )
    gapped = [_without(case, keys[number % len(keys)]) for number, case in enumerate(history.cases)]
    unanswered = [_without(case, last) for case in history.cases]
    for what, cases in (("absent fields", gapped), ("a target that no case answers", unanswered)):
        if fit := subject.fit_or_refusal(replace(history, cases=cases), what):
            require(finite(fit.report), f"Given {what}, its report holds NaN or infinity.")
            _check_advice(subject.loaded(fit).advise(_reported(history)[0], {}), history)


def _without(case: dict[str, Any], key: str) -> dict[str, Any]:
    return {name: value for name, value in case.items() if name != key}


def _reported(history: CaseHistory) -> list[dict[str, Any]]:
    """Return some cases as they were when reported."""
    features = [*history.text, *history.categorical, *history.numeric]
    return [{key: case[key] for key in features if key in case} for case in history.cases[:3]]


def _labels(history: CaseHistory, target: str) -> set[str]:
    answers = [case[target] for case in history.cases if case.get(target)]
    used = {label for answer in answers for label in ([answer] if isinstance(answer, str) else answer)}
    return used.union(history.labels.get(target, ()))


def _check_advice(
    advice: Advice, history: CaseHistory, confirmed: dict[str, list[str]] | None = None
) -> None:
    require(
        isinstance(advice, Advice) and finite(advice), "advise() must return an Advice of finite numbers."
    )
    require({*advice.targets, *(confirmed or {})} == set(history.targets), "Advice must cover every target.")
    require(advice.conclusion.strip(), "Advice needs a conclusion.")
    cited = [*advice.similar, *(case for each in advice.targets.values() for case in each.neighbours)]
    require(
        {case.id for case in cited} <= {str(case["id"]) for case in history.cases},
        "A neighbour must be a case of the history.",
    )
    for target, suggestion in advice.targets.items():
        labels, recommended = dict(suggestion.ranked), set(suggestion.recommended)
        # A close case of the most serious grade moves the least serious one off the first place.
        confidences = [
            1,
            *(sorted(labels.values(), reverse=True) if suggestion.serious else labels.values()),
            0,
        ]
        require(confidences == sorted(confidences, reverse=True), "Confidences must fall from 1 to 0.")
        require(recommended <= set(labels) <= _labels(history, target), "Labels must come from the history.")
        require(suggestion.decided == bool(recommended), "Labels are recommended if, and only if, decided.")
        require(not recommended & set(suggestion.ineffective), "An ineffective label cannot be recommended.")


def _advise(model: Advisor, history: CaseHistory) -> list[Advice]:
    return [model.advise(case, {}) for case in _reported(history)]


ADVISORS = Kind(
    example_history,
    _advise,
    [
        advice_is_sound,
        advice_ignores_a_cases_own_answers,
        too_little_is_refused,
        awkward_history_is_fitted_or_refused,
    ],
)
