"""The rules for every kind of plugin, and the function that runs them all."""

import re
from copy import deepcopy
from dataclasses import replace
from inspect import isabstract
from typing import Any

import numpy as np

from analytics.conformance.advisors import ADVISORS
from analytics.conformance.cards import CLASSIFIERS, SELECTORS
from analytics.conformance.monitors import MONITORS
from analytics.conformance.subject import BrokenContract, Kind, Subject, finite, require, same
from analytics.contract import (
    Advisor,
    CaseHistory,
    Classifier,
    Fit,
    LabelledCards,
    Monitor,
    Parameters,
    Plugin,
    Report,
    Selector,
)

_KINDS = {Classifier: CLASSIFIERS, Selector: SELECTORS, Monitor: MONITORS, Advisor: ADVISORS}


def check_plugin(plugin: type[Plugin], data: Any = None, parameters: Parameters | None = None) -> None:
    """Raise `BrokenContract`, listing each rule that the plugin breaks.

    Give `data` if the plugin cannot be fitted on the suite's own example, and `parameters` to try others
    than the defaults.
    """
    kind = _kind_of(plugin)
    _check_declaration(plugin)
    subject = Subject(
        plugin, kind.example(plugin) if data is None else data, parameters or plugin.parameters_model()
    )
    # Every other check needs this fit, so its error is left to surface once, with its traceback.
    require(isinstance(subject.fitted, Fit), "fit() must return a Fit.")
    broken: list[tuple[str, Exception]] = []
    for check in (
        fitting_is_repeatable,
        state_survives_saving,
        report_can_be_drawn,
        skill_is_shown_honestly,
        *kind.checks,
    ):
        try:
            check(subject)
        except Exception as error:
            broken.append((check.__name__.replace("_", " "), error))
    if broken:
        lines = [
            f"- {rule}: {error if isinstance(error, BrokenContract) else repr(error)}"
            for rule, error in broken
        ]
        raise BrokenContract("\n".join([f"{plugin.__name__} breaks the contract:", *lines])) from broken[0][1]


def fitting_is_repeatable(subject: Subject) -> None:
    data = deepcopy(subject.data)
    shares: list[float] = []
    again = subject.fit(data, shares.append)
    require(same(data, subject.data), "fit() must not change its data.")
    require(
        again.state.to_bytes() == subject.fitted.state.to_bytes()
        and same(again.report, subject.fitted.report),
        "The same data, parameters and seed must give the same state and report.",
    )
    require([0, *shares, 1] == sorted([0, *shares, 1]), "Progress must run from 0 to 1, and never back.")


def state_survives_saving(subject: Subject) -> None:
    act, data = _kind_of(subject.plugin).act, deepcopy(subject.data)
    model = subject.loaded()
    first = act(model, data)
    require(same(data, subject.data), "A model must not change what it is given.")
    require(same(act(model, data), first), "A model must give the same output each time.")
    require(model.state.to_bytes() == subject.loaded().state.to_bytes(), "A model must not learn in use.")
    unsaved = subject.plugin(subject.parameters, subject.fitted.state)
    require(same(act(unsaved, data), first), "A state must act the same after it is saved and loaded.")


def skill_is_shown_honestly(subject: Subject) -> None:
    """Shuffle the answers among the cases, so that there is nothing to learn. Luck may win once, but not often."""
    if subject.fitted.report.skill and isinstance(subject.data, LabelledCards | CaseHistory):
        shuffles = (_shuffled(subject.data, np.random.default_rng(seed)) for seed in range(3))
        fits = (subject.fit_or_refusal(data, "shuffled answers") for data in shuffles)
        require(
            not all(fit and fit.report.skill and fit.report.skill.beats_guessing for fit in fits),
            "Its skill must come from held-out data: it claims to beat guessing on shuffled answers.",
        )


def _shuffled(data: LabelledCards | CaseHistory, rng: np.random.Generator) -> Any:
    if isinstance(data, LabelledCards):
        return replace(data, labels=rng.permutation(data.labels).tolist())
    others = [data.cases[row] for row in rng.permutation(len(data.cases))]
    answers = [{target: other.get(target) for target in data.targets} for other in others]
    return replace(data, cases=[case | answer for case, answer in zip(data.cases, answers, strict=True)])


def report_can_be_drawn(subject: Subject) -> None:
    report = subject.fitted.report
    require(isinstance(report, Report) and report.summary.strip(), "A fit needs a Report with a summary.")
    require(finite(report), "A report cannot hold NaN or infinity: use None.")
    names = [figure.name for figure in report.figures]
    require(len(set(names)) == len(names), "Each figure needs a name of its own.")
    keys = [figure.key for figure in report.figures if figure.key]
    require(len(set(keys)) == len(keys), "No two figures may share a key.")
    for table in report.tables:
        require(
            all(len(row) == len(table.columns) for row in table.rows),
            f"Each row of “{table.title}” needs a cell for each column.",
        )
    for chart in report.charts:
        require(
            all(len(trace.x) == len(trace.y) for trace in chart.traces),
            f"Each trace of “{chart.title}” needs a y for each x.",
        )


def _kind_of(plugin: type[Plugin]) -> Kind:
    for base, kind in _KINDS.items():
        if issubclass(plugin, base):
            require(plugin.kind == base.kind, f"A {base.__name__} must keep the kind “{base.kind}”.")
            return kind
    raise BrokenContract("A plugin must be a subclass of Classifier, Selector, Monitor or Advisor.")


def _check_declaration(plugin: type[Plugin]) -> None:
    require(not isabstract(plugin), f"It must define {', '.join(sorted(plugin.__abstractmethods__))}.")
    for name in ("key", "title", "description", "version"):
        text = getattr(plugin, name, None)
        require(isinstance(text, str) and text.strip(), f"It needs a {name}, as text.")
    require(re.fullmatch(r"[\w.-]+", plugin.key), "Its key must be a valid name for an entry point.")
    require(isinstance(plugin.state_format, int), "Its state_format must be a whole number.")
    require(issubclass(plugin.parameters_model, Parameters), "Its parameters_model must extend Parameters.")
    plugin.parameters_model.model_json_schema()
