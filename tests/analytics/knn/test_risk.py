import pytest

from analytics import IterativeKNN

SPECKS = {"text": "Dark specks on tablets of lot 99"}


def risk(critical_text, report=SPECKS, grades=("critical", "major", "minor"), **options):
    top, middle, low = grades
    cases = [{"text": f"Dark specks on tablets of lot {n}", "risk": low} for n in range(12)]
    cases += [{"text": f"Cold room {n} too warm", "risk": middle} for n in range(4)]
    cases.append({"id": "NC-7", "text": critical_text, "risk": top})
    return IterativeKNN(["text"], targets=["risk"], **options).fit(cases).suggest([report])[0]["risk"]


def test_minor_never_leads_when_a_close_case_was_critical():
    suggestion = risk("Dark specks on tablets of lot 50")
    assert [each.id for each in suggestion.serious] == ["NC-7"]
    assert [label for label, _ in suggestion.ranked] == ["critical", "minor", "major"]
    assert suggestion.ranked[1][1] > suggestion.ranked[0][1]  # The confidence stays true to the history.
    assert suggestion.recommended == []


def test_a_critical_case_of_another_kind_changes_nothing():
    suggestion = risk("Wrong leaflet in the carton")
    assert (suggestion.recommended, suggestion.serious) == (["minor"], [])


def test_a_site_may_name_its_own_grades():
    grades = ("I", "II", "III")
    assert risk("Dark specks on tablets of lot 50", grades=grades).ranked[0][0] == "III"
    assert (
        risk("Dark specks on tablets of lot 50", grades=grades, severity={"risk": grades}).ranked[0][0] == "I"
    )


def test_a_grade_is_never_guessed_from_its_name():
    knn = IterativeKNN(
        ["text"], targets=["kind", "risk"], labels={"kind": ["leak"], "risk": ["critical", "minor"]}
    )
    assert knn.fit([]).suggest([{"text": "A minor leak of solvent"}])[0]["risk"].ranked == []


def test_grades_for_an_unknown_target_are_refused():
    with pytest.raises(ValueError, match="rsik"):
        risk("Wrong leaflet", severity={"rsik": ["a", "b"]})
