"""Each plugin here has one fault, which the suite must name."""

from dataclasses import replace
from itertools import count

import numpy as np
import pytest

from analytics.conformance import BrokenContract, check_plugin
from analytics.contract import Figure, Fit, Report, Selector, State, UnusableData
from analytics.discriminant.plugin import FisherClassifier
from analytics.knn.plugin import IterativeKNNAdvisor
from analytics.spc.ewma import EWMAChart

calls = count()


class First(Selector):
    key = title = description = version = "first"

    @classmethod
    def fit(cls, data, parameters, seed, progress):
        if len(set(data.labels)) < 2:
            cls.refuse()
        return Fit(State(cls.learn(data)), cls.report())

    @staticmethod
    def refuse():
        raise UnusableData("Two classes are needed.")

    @staticmethod
    def learn(data):
        return {"chosen": data.features[:1]}

    @staticmethod
    def report():
        return Report(summary="The first input.")

    def selected(self):
        return self.state.values["chosen"]


def first_but(**changes):
    return type("Faulty", (First,), changes)


def overwrite(data):
    data.values[0] = 0
    return First.learn(data)


class GradesOnACurve(FisherClassifier):
    def grade(self, values):
        return super().grade(values + np.nan_to_num(values).std(axis=0))


class Guesses(FisherClassifier):
    def grade(self, values):
        return [grade.model_copy(update={"label": grade.label or "good"}) for grade in super().grade(values)]


class LetsGapsThrough(FisherClassifier):
    def grade(self, values):
        grades = zip(super().grade(values), values.sum(axis=1), strict=True)
        return [grade.model_copy(update={"score": total}) for grade, total in grades]


class Forgets(EWMAChart):
    def monitor(self, series, memory):
        return super().monitor(series, None)


class GivesNoCause(EWMAChart):
    def monitor(self, series, memory):
        return replace(super().monitor(series, memory), causes=[""] * len(series.values))


class Peeks(IterativeKNNAdvisor):
    def advise(self, case, confirmed):
        return super().advise(case, confirmed).model_copy(update={"conclusion": str(case.get("category"))})


def test_a_sound_plugin_passes():
    check_plugin(First)


@pytest.mark.parametrize(
    ("plugin", "message"),
    [
        (dict, "must be a subclass"),
        (Selector, "must define fit, selected"),
        (first_but(version=2), "needs a version"),
        (first_but(learn=lambda data: First.learn(data) | {"run": next(calls)}), "must give the same state"),
        (first_but(learn=overwrite), "must not change its data"),
        (
            first_but(
                learn=lambda data: {0: None},
                selected=lambda self: ["assay" if 0 in self.state.values else "water"],
            ),
            "after it is saved and loaded",
        ),
        (first_but(refuse=lambda: None), "must refuse no cards"),
        (first_but(refuse=lambda: 1 / 0), "ZeroDivisionError.* rather than UnusableData"),
        (first_but(selected=lambda self: ["colour"]), "one or more of the features"),
        (
            first_but(report=lambda: Report(summary="No.", figures=[Figure(name="J", value=np.inf)])),
            "use None",
        ),
        (GradesOnACurve, "must not depend on the cards graded with it"),
        (Guesses, "no values must be undecided"),
        (LetsGapsThrough, "missing values, a grade holds NaN"),
        (Forgets, "depends on how the points are delivered"),
        (GivesNoCause, "needs its cause"),
        (Peeks, "Only a case's features"),
    ],
)
def test_a_fault_is_named(plugin, message):
    with pytest.raises(BrokenContract, match=message):
        check_plugin(plugin)
