import csv
import re

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from analytics import IterativeKNN
from analytics.contract import UnusableData

SIEVE, DETECTOR, RETRAIN = "Replace the torn sieve", "Add a metal detector", "Retrain the operators"
OTHERS = [{"problem": f"Logbook {n} unsigned", "action": "Add a signature box"} for n in range(8)]


def wires(count, action, **more):
    return [{"problem": f"Metal wire in tablets of lot {n}", "action": action, **more} for n in range(count)]


def remedies(cases, problem="Metal wire found in tablets", confirmed=None, **options):
    knn = IterativeKNN(["problem"], remedy="action", **options).fit(cases)
    return knn.suggest([{"problem": problem}], confirmed)[0]["action"]


def texts(suggestion):
    return [text for text, _ in suggestion.ranked]


def test_remedies_are_distinct_from_close_cases_and_in_their_own_words():
    suggestion = remedies(wires(4, SIEVE) + wires(1, "replace torn sieve.") + wires(2, DETECTOR) + OTHERS)
    assert texts(suggestion) == suggestion.recommended == [SIEVE, DETECTOR]
    assert 1 >= suggestion.ranked[0][1] > suggestion.ranked[1][1] > 0
    assert {each.id for each in suggestion.cases[SIEVE]} == {"0", "1", "2", "3", "4"}


def test_there_are_at_most_three_and_a_case_may_have_several():
    suggestion = remedies(wires(3, [SIEVE, DETECTOR, "Audit a supplier", "Slow down milling"]))
    assert len(set(texts(suggestion))) == 3


def test_one_that_proved_ineffective_is_a_warning_however_common():
    failed = wires(1, RETRAIN, ineffective=[RETRAIN], id="NC-9")
    suggestion = remedies(wires(7, RETRAIN) + failed + wires(1, SIEVE, effective=[SIEVE]) + OTHERS)
    assert (texts(suggestion), suggestion.effective, suggestion.ineffective) == ([SIEVE], [SIEVE], [RETRAIN])
    assert (suggestion.cases[RETRAIN][0].id, suggestion.cases[RETRAIN][0].outcome) == ("NC-9", "ineffective")


def test_where_all_that_was_tried_failed_nothing_is_recommended():
    suggestion = remedies(wires(3, RETRAIN, ineffective=[RETRAIN]) + OTHERS)
    assert (suggestion.recommended, suggestion.ineffective) == ([], [RETRAIN])


def test_a_failure_at_another_problem_is_no_warning():
    elsewhere = [case | {"action": RETRAIN, "ineffective": [RETRAIN]} for case in OTHERS]
    suggestion = remedies(wires(2, RETRAIN) + elsewhere)
    assert (suggestion.recommended, suggestion.ineffective) == ([RETRAIN], [])


@pytest.mark.parametrize(("cause", "first"), [("wear", SIEVE), ("supplier", DETECTOR)])
def test_a_confirmed_cause_decides_between_remedies(cause, first):
    cases = wires(4, SIEVE, cause="wear") + wires(4, DETECTOR, cause="supplier")
    assert texts(remedies(cases, confirmed=[{"cause": cause}], targets=["cause"]))[0] == first


@pytest.mark.parametrize("problem", ["Forklift battery flat", ""])
def test_nothing_is_recommended_for_a_problem_unlike_any_other(problem):
    suggestion = remedies(wires(3, SIEVE) + OTHERS, problem)
    assert (suggestion.decided, suggestion.recommended, suggestion.neighbours) == (False, [], [])


def test_one_case_is_enough_and_none_is_refused():
    assert texts(remedies(wires(1, "?"))) == ["?"]
    with pytest.raises(UnusableData, match="action"):
        remedies(wires(3, None))


def test_on_real_maintenance_the_first_beats_the_nearest_cases_by_a_fifth(reference_data):
    def read(name):
        with (reference_data / "maintenance" / name).open(encoding="utf-8") as file:
            return list(csv.DictReader(file))

    def mean_f1(offered):
        sets = [
            [set(re.findall("[A-Z]{2,}", text)) for text in (o, c["action"])]
            for o, c in zip(offered, test, strict=True)
        ]
        return np.mean([2 * len(one & other) / (len(one) + len(other)) for one, other in sets])

    train, test = read("train.csv"), read("test.csv")
    words = TfidfVectorizer()
    stored = words.fit_transform(case["problem"] for case in train)
    nearest = (words.transform(case["problem"] for case in test) @ stored.T).toarray().argmax(axis=1)
    ours = IterativeKNN(["problem"], remedy="action").fit(train).suggest(test)
    assert mean_f1(texts(each["action"])[0] for each in ours) >= 1.2 * mean_f1(
        train[at]["action"] for at in nearest
    )
