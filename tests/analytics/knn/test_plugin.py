import random
import subprocess
import sys

import pytest

from analytics import IterativeKNN
from analytics.contract import CaseHistory, State, UnusableData
from analytics.knn.plugin import IterativeKNNAdvisor
from harness.advisor_cases import FIELDS, generate_cases

PARAMETERS = IterativeKNNAdvisor.parameters_model()
CASES = generate_cases(150)


def fit(cases, progress=lambda done: None):
    return IterativeKNNAdvisor.fit(CaseHistory(cases, **FIELDS), PARAMETERS, 0, progress)


def load(fitted):
    return IterativeKNNAdvisor(PARAMETERS, State.from_bytes(fitted.state.to_bytes()))


def figures(fitted):
    return {figure.name: figure.value for figure in fitted.report.figures}


@pytest.fixture(scope="module")
def fitted():
    return fit(CASES)


def test_a_saved_state_advises_exactly_as_the_estimator_does(fitted):
    [case] = generate_cases(1, seed=1)
    confirmed = {"category": ["category 2"]}
    expected = IterativeKNN(**FIELDS).fit(CASES).suggest([case], [confirmed])[0]
    assert load(fitted).advise(case, confirmed).targets == expected


def test_ten_cases_fit_repeatably_with_progress_and_a_warning():
    steps = []
    one, other = fit(CASES[:10], steps.append), fit(CASES[:10])
    assert one.state.to_bytes() == other.state.to_bytes()
    assert steps == sorted(steps)
    assert steps[-1] == 1
    assert "Risk: too few held-out cases (2) for the figures to be trusted." in one.report.warnings


def test_nine_cases_are_refused():
    with pytest.raises(UnusableData, match="needs 10 closed cases, and has 9"):
        fit(CASES[:9])


def test_the_report_shows_error_falling_as_the_history_grows(fitted):
    chart = next(chart for chart in fitted.report.charts if chart.title == "Error against history size")
    assert [trace.name for trace in chart.traces] == ["Category", "Risk", "Root cause", "Actions"]
    for trace in chart.traces:
        assert trace.x[-1] == 120
        assert trace.y[-1] < trace.y[0]
        assert figures(fitted)[f"{trace.name}: right first"] == pytest.approx(100 - trace.y[-1])


def test_the_figures_come_from_cases_that_were_not_learned():
    chance = random.Random(0)
    cases = [case | {"risk": chance.choice("abcde")} for case in CASES]
    assert figures(fit(cases))["Risk: right first"] < 45


def test_each_target_is_judged_on_its_own_latest_cases():
    imported = [
        {key: case[key] for key in ("id", "description", "category")} for case in generate_cases(100, 2)
    ]
    fitted = fit([case | {"actions": []} for case in CASES[:50]] + imported)
    assert "category in" in fitted.report.summary
    assert "of 30, risk in" in fitted.report.summary
    assert fitted.report.summary.endswith("of 10.")
    assert "Actions: fewer than 3 cases have an answer, so none is suggested." in fitted.report.warnings


def test_the_conclusion_gives_the_evidence():
    failed = {"correct 3": {"effective": ["correct 3"], "ineffective": ["prevent 1"]}}
    cases = [case | failed.get(case["actions"][0], {}) for case in CASES]
    case = next(case for case in cases if "effective" in case)
    advice = load(fit(cases)).advise(case, {"risk": ["critical"]})
    assert advice.similar[0].id == case["id"]
    for words in (
        "Category: probably “category 1”",
        "Risk: confirmed as “critical”.",
        "In similar cases, “correct 3” proved effective.",
        "Not recommended, as ineffective in similar cases: “prevent 1”.",
    ):
        assert words in advice.conclusion


def test_the_conclusion_says_when_nothing_is_similar(fitted):
    advice = load(fitted).advise({"title": "天气", "description": "今天天气很好", "product": "P1"}, {})
    assert (advice.similar, advice.conclusion) == (
        [],
        "No past case is like this one, so no answer is recommended.",
    )


def test_importing_the_plugin_loads_no_heavy_library():
    code = "import sys, analytics.knn.plugin; print([m for m in ('scipy', 'sklearn') if m in sys.modules])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"


def test_twelve_clear_cases_show_skill_and_random_answers_do_not():
    kinds = [
        ("Tablets chip at press", "a"),
        ("Wrong leaflet in carton", "b"),
        ("Logbook unsigned on shift", "c"),
    ]
    cases = [{"id": n, "text": f"{kinds[n % 3][0]} {n}", "category": kinds[n % 3][1]} for n in range(12)]
    chance = random.Random(0)
    mixed = [case | {"category": chance.choice("abc")} for case in cases * 5]
    skills = [
        IterativeKNNAdvisor.fit(
            CaseHistory(each, ["text"], [], [], ["category"]), PARAMETERS, 0, lambda done: None
        ).report.skill
        for each in (cases, mixed)
    ]
    assert [(skill.cases, skill.beats_guessing) for skill in skills] == [(8, True), (42, False)]
