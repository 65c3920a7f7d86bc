import pytest
from django.db import connection

from apps.capa.models import Nonconformance
from apps.capa.search import matching, similar_cases, similar_to
from apps.capa.services import related
from frame.records.refusals import Refused
from harness.past_cases import PAST_CASES

TEXTS = {
    "en": "Black specks were found in the granulate after milling",
    "de": "Überfüllte Fläschchen an der Abfülllinie",
    "ru": "Обнаружены трещины на таблетках после прессования",
    "zh": "压片后发现药片表面有黑点，批号B12",
    "hi": "गोलियों पर काले धब्बे मिले",
}


@pytest.fixture
def reports(cases):
    return {language: cases.reported(title=text, description=text) for language, text in TEXTS.items()}


def test_words_are_found_in_any_language_case_and_spelling_of_accents(reports):
    searches = {
        "en": ["BLACK granul", reports["en"].number],
        "de": ["überfüllte", "FLASCHCHEN"],
        "ru": ["ТАБЛЕТК трещин"],
        "zh": ["黑点", "药片表面", "点", "批号 b12"],
        "hi": ["धब्बे"],
        None: ["black vial", "白点", "' | ! & \\ :*", ""],
    }
    for language, queries in searches.items():
        for words in queries:
            assert list(matching(Nonconformance.objects.all(), words)) == (
                [reports[language]] if language else []
            ), words


def test_the_search_can_use_its_index(reports):
    with connection.cursor() as cursor:
        cursor.execute("SET LOCAL enable_seqscan = off")
    assert "nonconformance_terms" in matching(Nonconformance.objects.all(), "黑点").explain()


def test_a_case_is_found_by_its_batch_and_its_investigation(cases, plant, people, api_as):
    case = cases.investigating(batches=[plant.batch(plant.product(), "X77")])
    cases.reported()
    for query in ("search=x77", "search=punch+tips", "batch=x77", "root_cause=Equipment wear or failure"):
        found = api_as(people.lims).get(f"/api/v1/nonconformances/?{query}").json()["results"]
        assert [each["number"] for each in found] == [case.number]


def test_a_reworded_report_is_a_likely_duplicate_and_another_event_is_not(reports):
    for language, text in [
        ("en", "found black speck in granulate, after the milling"),
        ("ru", "Трещина на таблетке после прессования"),
        ("zh", "压片后药片表面有黑点"),
    ]:
        best = similar_to(text, Nonconformance.objects.all())[0]
        assert (best.case, best.is_likely_duplicate) == (reports[language], True)
    other = similar_to(
        "The balance in the weighing room was found out of level", Nonconformance.objects.all()
    )
    assert not any(each.is_likely_duplicate for each in other)


def test_the_form_warns_only_of_cases_that_its_writer_may_see(reports, people, pages_as):
    def warning(user):
        return pages_as(user).post("/admin/capa/nonconformance/duplicates/", {"title": TEXTS["en"]}).text

    assert reports["en"].number in warning(people.analyst)
    assert not warning(people.admin).strip()


def test_a_person_confirms_a_recurrence_and_the_later_case_is_marked(cases, people, pages_as, api_as):
    earlier, later, qa = cases.closed(), cases.reported(), people.qa
    assert "Recurrence?" in pages_as(qa).get(later.get_absolute_url()).text
    related.link_case(qa, earlier, other=later, kind="recurrence")
    marked = api_as(qa).get("/api/v1/nonconformances/?recurrence=true").json()["results"]
    assert [each["number"] for each in marked] == [later.number]
    with pytest.raises(Refused, match="linked already"):
        related.link_case(qa, later, other=earlier, kind="related")
    with pytest.raises(Refused, match="to itself"):
        related.link_case(qa, later, other=later, kind="related")
    related.unlink_case(qa, later, other=earlier, reason="Another press")
    with pytest.raises(Refused, match="linked"):
        related.unlink_case(qa, later, other=earlier, reason="Again")


def test_a_trouble_that_is_common_at_the_site_still_finds_its_like(load, cases, people):
    load(PAST_CASES)
    case = cases.reported(description="Chipped tablets with broken edges at the big press")
    found = similar_cases(case, people.qa)[:5]
    assert [each.case.description[:7] for each in found] == ["Chipped"] * 5
