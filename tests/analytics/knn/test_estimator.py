import random

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

from analytics import IterativeKNN
from analytics.contract import UnusableData
from harness.advisor_cases import FIELDS, generate_cases

REPORTS = {
    "English": (
        [
            "Wrong label on the carton",
            "Label misprinted",
            "Smudged print on labels",
            "Carton label missing",
            "Label shows the wrong strength",
        ],
        [
            "Tablets cracked in the press",
            "Broken tablets found",
            "Tablet capping at compression",
            "Chipped tablets",
            "Press punch broke tablets",
        ],
        ("The labels were printed wrongly", "Several tablets are cracked"),
    ),
    "Russian": (
        [
            "Неверная этикетка на пачке",
            "Опечатка на этикетке",
            "Размытая печать этикеток",
            "Нет этикетки на флаконе",
            "Этикетка наклеена криво",
        ],
        [
            "Трещины на таблетках",
            "Найдены расколотые таблетки",
            "Расслоение таблеток при прессовании",
            "Сколы таблеток",
            "Пуансон повредил таблетку",
        ],
        ("ЭТИКЕТКУ напечатали с ошибкой", "Таблетка треснула"),
    ),
    "Chinese": (
        ["纸盒上的标签错误", "标签印刷有误", "标签字迹模糊", "瓶子缺少标签", "标签规格不对"],
        ["压片时片剂破裂", "发现破碎的片剂", "片剂出现顶裂", "片剂边缘缺损", "冲头损坏了片剂"],
        ("发现标签贴错了", "多个片剂有裂纹"),
    ),
}


def first(suggestion):
    return suggestion.ranked[0][0]


def ten_cases(language="English", **shared):
    labelling, tablets, _ = REPORTS[language]
    return [
        {"text": text, "category": category, **shared}
        for texts, category in ((labelling, "labelling"), (tablets, "tablet"))
        for text in texts
    ]


def by_text(cases, targets=("category",), **settings):
    return IterativeKNN(["text"], targets=targets, **settings).fit(cases)


@pytest.fixture(scope="module")
def knn():
    return IterativeKNN(**FIELDS).fit(generate_cases(300))


@pytest.mark.parametrize("language", REPORTS)
@pytest.mark.parametrize("shuffle", [False, True])
def test_ten_cases_are_enough_in_any_language(language, shuffle):
    cases = ten_cases(language)
    if shuffle:
        random.Random(0).shuffle(cases)
    suggestions = by_text(cases).suggest([{"text": text} for text in REPORTS[language][2]])
    assert [each["category"].recommended for each in suggestions] == [["labelling"], ["tablet"]]


@pytest.mark.parametrize("text", ["Сегодня хорошая погода", "zzqx wvvk", "Forklift battery is flat"])
def test_a_report_unlike_any_other_is_undecided_even_with_the_same_pick_lists(text):
    shared = {"type": "detected", "product": "P1", "department": "packing"}
    knn = IterativeKNN(["text"], list(shared), targets=["category"], min_confidence=0).fit(
        ten_cases(**shared)
    )
    suggestion = knn.suggest([{"text": text, **shared}])[0]["category"]
    assert (suggestion.decided, suggestion.recommended, suggestion.neighbours) == (False, [], [])


def test_an_empty_case_is_undecided(knn):
    assert not any(each.decided for each in knn.suggest([{}])[0].values())


@pytest.mark.parametrize("count", [60, 900])
def test_a_case_between_classes_is_undecided(count):
    cases = [{"text": "the mixer stopped", "category": "abc"[row % 3]} for row in range(count)]
    suggestion = by_text(cases).suggest([{"text": "the mixer stopped"}])[0]["category"]
    assert not suggestion.decided
    assert suggestion.ranked[0][1] == pytest.approx(1 / 3, abs=0.1)


def test_a_unanimous_history_is_not_certainty():
    suggestion = by_text(ten_cases(category="other")).suggest([{"text": "Label misprinted"}])[0]["category"]
    assert suggestion.ranked == [("other", pytest.approx(11 / 12))]


def test_answers_inside_a_new_case_are_ignored(knn):
    [case] = generate_cases(1, seed=1)
    bare = {key: value for key, value in case.items() if key not in FIELDS["targets"]}
    assert knn.suggest([case | {"category": "category 5", "risk": "minor"}]) == knn.suggest([bare])


def test_a_case_gets_the_same_answer_alone_and_among_others(knn):
    cases = generate_cases(20, seed=1)
    among, alone = knn.suggest(cases)[7], knn.suggest([cases[7]])[0]
    for target in FIELDS["targets"]:
        assert dict(among[target].ranked) == pytest.approx(dict(alone[target].ranked), abs=1e-4)


def test_a_case_may_have_several_actions(knn):
    cases = generate_cases(100, seed=1)
    pairs = zip(knn.suggest(cases), cases, strict=True)
    assert sum(sorted(each["actions"].recommended) == case["actions"] for each, case in pairs) >= 80


def test_the_neighbours_are_past_cases_nearest_first(knn):
    case = generate_cases(300)[42]
    neighbours = knn.suggest([case])[0]["category"].neighbours
    assert (neighbours[0].id, neighbours[0].labels) == (case["id"], [case["category"]])
    similarities = [each.similarity for each in neighbours]
    assert similarities == sorted(similarities, reverse=True)
    assert similarities[0] == pytest.approx(1, abs=1e-5)


def test_a_confirmed_answer_decides_the_later_ones():
    chance = random.Random(0)
    causes = {"worn punch": "replace the punch", "damp granulate": "dry for longer"}
    cases = [
        {
            "text": f"tablets stick at station {chance.randrange(30)}",
            "root_cause": [cause],
            "actions": [causes[cause]],
        }
        for cause in chance.choices(list(causes), k=60)
    ]
    knn = by_text(cases, ["root_cause", "actions"])
    confirmed = [{"root_cause": [cause]} for cause in causes]
    suggestions = knn.suggest([{"text": "tablets stick"}] * 2, confirmed)
    assert [each["actions"].recommended for each in suggestions] == [[action] for action in causes.values()]
    assert all(each["actions"].ranked[0][1] > 0.85 for each in suggestions)
    assert suggestions[0]["root_cause"] == suggestions[1]["root_cause"]

    unchained = by_text(cases, ["root_cause", "actions"], max_added_features=0)
    one, other = unchained.suggest([{"text": "tablets stick"}] * 2, confirmed)
    assert first(one["actions"]) == first(other["actions"])


def leaks(count, action, **outcome):
    return [{"text": f"The seal of pump {n} leaks", "actions": [action], **outcome} for n in range(count)]


@pytest.mark.parametrize("good", ["new seal", "new pump"])
def test_an_action_that_proved_effective_ranks_higher(good):
    seals, pumps = (leaks(6, each, effective=[good]) for each in ("new seal", "new pump"))
    cases = [case for pair in zip(seals, pumps, strict=True) for case in pair]
    suggestion = by_text(cases, ["actions"]).suggest([{"text": "A pump seal leaks"}])[0]["actions"]
    assert (suggestion.recommended, suggestion.effective) == ([good], [good])


def test_an_action_that_proved_ineffective_is_shown_and_not_recommended_however_common():
    cases = leaks(3, "new seal") + leaks(7, "retrain") + leaks(2, "retrain", ineffective=["retrain"])
    suggestion = by_text(cases, ["actions"]).suggest([{"text": "A pump seal leaks"}])[0]["actions"]
    assert suggestion.ineffective == ["retrain"]
    assert [label for label, _ in suggestion.ranked] == ["new seal", "retrain"]
    assert "retrain" not in suggestion.recommended


def test_an_action_that_failed_elsewhere_is_still_recommended_here():
    logbook = [{"text": f"Logbook entry {n} unsigned", "actions": ["retrain"]} for n in range(6)]
    cases = leaks(4, "retrain", ineffective=["retrain"]) + leaks(3, "new seal") + logbook
    suggestion = by_text(cases, ["actions"]).suggest([{"text": "Unsigned logbook entry"}])[0]["actions"]
    assert (suggestion.recommended, suggestion.ineffective) == (["retrain"], [])


def test_numbers_given_as_text_are_near_by_value():
    cases = [
        {"weight": str(n), "risk": "major" if n > 100 else "minor"} for n in (1, 900, 5, 950, 9, 1000) * 4
    ]
    knn = IterativeKNN(numeric=["weight"], targets=["risk"]).fit([*cases, {"weight": " ", "risk": "minor"}])
    suggestions = knn.suggest([{"weight": 4.5}, {"weight": "960"}, {"weight": 1e9}, {"weight": float("nan")}])
    assert [each["risk"].recommended for each in suggestions] == [["minor"], ["major"], [], []]


def test_a_field_that_either_case_lacks_is_left_out():
    cases = ten_cases(line="A")
    del cases[0]["line"]
    knn = IterativeKNN(["text"], ["line"], targets=["category"]).fit(cases)
    asked = [cases[0] | {"line": "B"}, {"text": cases[1]["text"]}, cases[1] | {"line": "B"}]
    lacking, omitted, differing = (each["category"].neighbours[0].similarity for each in knn.suggest(asked))
    assert (lacking, omitted) == pytest.approx((1, 1), abs=1e-5)
    assert differing < 0.95


def test_each_target_learns_which_fields_matter_to_it():
    cases = [case | {"risk": case["product"]} for case in generate_cases(200)]
    worth = IterativeKNN(**FIELDS).fit(cases).field_weights_
    assert worth["risk"]["product"] > 0.7
    assert worth["category"]["product"] < 0.1
    assert worth["category"]["department"] == 0


def test_mislabelled_cases_lose_their_weight():
    cases = generate_cases(300)
    wrong = np.arange(300) % 10 == 0
    for row in np.flatnonzero(wrong):
        cases[row]["category"] = "category 1" if cases[row]["category"] == "category 0" else "category 0"
    weights = IterativeKNN(["description"], targets=["category"]).fit(cases).weights_["category"]
    assert np.mean(weights[wrong][:, None] < weights[~wrong]) > 0.85


def test_a_target_that_only_old_cases_have_is_still_answered(monkeypatch):
    monkeypatch.setattr("analytics.knn.training.RECENT", 50)
    imported = [
        {"title": c["title"], "description": c["description"], "category": c["category"]}
        for c in generate_cases(500, 2)
    ]
    knn = IterativeKNN(**FIELDS).fit(generate_cases(150) + imported)
    cases = generate_cases(50, seed=1)
    pairs = list(zip(knn.suggest(cases), cases, strict=True))
    assert sum(first(each["root_cause"]) in case["root_cause"] for each, case in pairs) >= 38
    assert sum(first(each["category"]) == case["category"] for each, case in pairs) >= 45


def test_a_target_that_no_case_has_is_undecided():
    suggestion = by_text(ten_cases(risk=None), ["risk", "category"]).suggest([{"text": "Label misprinted"}])[
        0
    ]
    assert (suggestion["risk"].ranked, suggestion["risk"].decided) == ([], False)
    assert suggestion["category"].recommended == ["labelling"]


def test_a_misspelt_field_or_target_is_named_in_a_warning():
    with pytest.warns(UserWarning, match="No case has the field lnie, rsik"):
        IterativeKNN(["text"], ["lnie"], targets=["category", "rsik"]).fit(ten_cases(line="1", risk="minor"))


@pytest.mark.parametrize(
    ("arguments", "cases", "error", "message"),
    [
        ({}, [], UnusableData, "At least 3 cases"),
        ({"text": ["note"]}, ten_cases(note=""), UnusableData, "No case has a value for any of: note"),
        ({}, ten_cases(text="?!"), UnusableData, "No case has a value"),
        ({"numeric": ["n"]}, ten_cases(n="many"), UnusableData, "“n” must be a number, not “many”"),
        ({"numeric": ["n"]}, ten_cases(n="inf"), UnusableData, "finite"),
        ({}, [{"text": "a", "category": n} for n in range(1001)], UnusableData, "1,001 different answers"),
        ({"text": "text"}, ten_cases(), TypeError, "list of names"),
        ({}, ["a report"], TypeError, "list of dicts"),
        ({"categorical": ["category"]}, ten_cases(), ValueError, "cannot also be a feature"),
        ({"targets": []}, ten_cases(), ValueError, "at least one target"),
        ({"max_k": 0}, ten_cases(), ValueError, "max_k"),
    ],
)
def test_bad_input_is_refused_with_its_cause(arguments, cases, error, message):
    with pytest.raises(error, match=message):
        IterativeKNN(**{"text": ["text"], "targets": ["category"]} | arguments).fit(cases)


def test_suggesting_needs_a_fit_and_one_confirmation_for_each_case(knn):
    with pytest.raises(NotFittedError):
        clone(knn).suggest([{}])
    with pytest.raises(ValueError, match="2 cases, but confirmed answers for 1"):
        knn.suggest([{}, {}], [{}])
