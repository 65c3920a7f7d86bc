import pytest
from django.utils import timezone
from scipy.stats import fisher_exact

from analytics.spc.recovery import recovery
from apps.environment.models import Isolate, MissedSample, SamplingPoint
from apps.environment.tasks import find_missed_samples, tell_of_rising_growth
from apps.environment.trends import trends_of
from apps.products.documents.package import PackageSection
from apps.products.documents.review import Period, ReviewSection
from frame.audit.verification import verify
from harness.fixtures.cases import in_queue
from harness.fixtures.people import take
from harness.fixtures.samples import Rooms, days_ago, imported, noon
from qms import sdk


@pytest.fixture
def rooms(people, plant):
    return Rooms(people, plant.product())


def test_an_action_failure_opens_a_case_that_names_the_batches_made_there(rooms, plant, lab, people, api_as):
    point, (product,) = rooms.point(every_days=None), rooms.products
    made = {
        days: plant.batch(product, f"B{days}", manufactured_on=days_ago(days)) for days in (15, 14, 9, 3, 1)
    }
    plant.batch(plant.product("OTHER"), manufactured_on=days_ago(9))
    rooms.send(point, {14: 0, 2: 1})
    row = {
        "point": "air-1",
        "taken_at": noon(days_ago(7)).isoformat(),
        "characteristic": "count",
        "value": "TNTC",
    }
    row |= {"external_id": "P1", "measured_at": timezone.now().isoformat()}
    sent = api_as(people.lims).post("/api/v1/sampling-points/results/", {"results": [row]})
    assert sent.json()["results"][0]["verdict"] == "fail"
    case = sdk.Nonconformance.objects.get()
    assert (case.area, set(case.batches)) == (rooms.area, {made[14], made[9], made[3]})
    late = plant.batch(product, "LATE", manufactured_on=days_ago(8))
    assert "in doubt" in str(lab.blockers(late))
    assert not any("in doubt" in str(lab.blockers(batch)) for batch in made.values())
    with pytest.raises(sdk.Refused, match="failure of this sample stands"):
        take(people.qa, point.samples.get(cards__verdict="fail"), "cancel", reason="Unwanted")

    period = Period(product, days_ago(30), days_ago(0))
    figures = {each.key: str(each) for section in ReviewSection.all() for each in section.figures(period)}
    assert (figures["environment.samples"], figures["environment.failures"]) == ("3", "1")
    failure = sdk.LabInvestigation.objects.get()
    assert failure.number in str(list(ReviewSection.blocks_of(period)))
    assert "By the filler" in str(list(PackageSection.blocks_of(late)))
    lab.invalidate(failure)
    assert not made[9].standing_holds and "in doubt" not in str(lab.blockers(late))
    assert verify() == []


def test_a_batch_with_no_date_of_manufacture_does_not_escape_a_failure(rooms, plant, lab, monkeypatch):
    point, (product,) = rooms.point(every_days=None), rooms.products
    undated, long_released = plant.batch(product, "B1"), plant.batch(product, "B2")
    lab.fill(long_released)
    lab.review(long_released)
    a_month_ago = days_ago(30)
    with monkeypatch.context() as then:
        then.setattr(timezone, "localdate", lambda *moment: a_month_ago)
        lab.release(long_released)
    rooms.send(point, {14: 0, 7: "TNTC", 2: 0})
    assert list(sdk.Nonconformance.objects.get().batches) == [undated]
    late = plant.batch(product, "B3")
    assert "Give its date of manufacture" in str(lab.blockers(late))
    take(lab.people.analyst, late, "edit", manufactured_on=days_ago(1), lots=[], reason="It was left out.")
    assert "in doubt" not in str(lab.blockers(late))


def test_an_alert_waits_for_qa_and_opens_nothing(rooms, people):
    rooms.send(rooms.point(), {1: 7})
    (card,) = in_queue(people.qa, "results_to_assess")
    assert not sdk.Nonconformance.objects.exists()
    take(people.qa, card, "assess", reason="The room was cleaned.")
    assert not in_queue(people.qa, "results_to_assess")


def test_a_period_without_a_sample_is_missed_until_one_turns_up(rooms, people):
    point = rooms.point(days=23)
    rooms.send(point, {23: 0, 3: 0})
    for _time in range(2):
        find_missed_samples()
    (miss,) = in_queue(people.qa, "missed_samples")
    assert (miss.first_day, miss.last_day) == (days_ago(16), days_ago(10))
    assert in_queue(people.analyst, "points_to_sample") == [point]
    take(people.analyst, point, "take-sample", taken_at=noon(days_ago(2)))
    assert not in_queue(people.analyst, "points_to_sample")
    sample = take(people.analyst, point, "take-sample", taken_at=noon(days_ago(10)))
    assert not in_queue(people.qa, "missed_samples")
    take(people.analyst, sample, "correct", taken_at=noon(days_ago(9)), reason="Mistyped")
    assert in_queue(people.qa, "missed_samples") == [miss]
    take(people.qa, miss, "assess", reason="The room was shut.")

    other = rooms.point("AIR-2", days=8)
    take(people.qa, other, "retire", reason="The filler moved.")
    assert other.missed.count() == 1
    take(people.analyst, sample, "add-organism", organism="Micrococcus luteus")
    for model in (SamplingPoint, MissedSample, Isolate):
        sdk.check_record_type(model, [people.reporter, people.analyst, people.qa, people.auditor])
    assert verify() == []


def test_an_objectionable_organism_opens_a_case_whatever_the_count(rooms, plant, people, pages_as):
    point, batch = rooms.point(), plant.batch(rooms.products[0], manufactured_on=days_ago(1))
    rooms.send(point, {2: 1})
    take(
        people.qa, point.samples.get(), "add-organism", organism="Burkholderia cepacia", is_objectionable=True
    )
    assert "Burkholderia cepacia found" in batch.standing_holds.get().reason
    assert "Burkholderia" in pages_as(people.qa).get(point.get_absolute_url()).text
    with pytest.raises(sdk.Refused, match="own work"):
        take(people.qa, Isolate.objects.get(), "withdraw", reason="Wrong plate")


def test_more_frequent_growth_is_a_trend_although_no_count_nears_a_limit(rooms, people, pages_as):
    point = rooms.point(every_days=None)
    rooms.send(point, {days: "1" if days % 30 == 0 else "<1" for days in range(21, 101)})
    assert str(trends_of(point)[0].row()[-1]) == "No rise"
    tell_of_rising_growth()
    told = people.qa.notices.filter(code="point.rising")
    assert not told.exists()
    rooms.send(point, {days: int(days % 3 == 0) for days in range(1, 21)})
    assert trends_of(point)[0].row()[2:-1] == [100, 0, 0, "6 of 20", "3 of 80"]
    tell_of_rising_growth()
    tell_of_rising_growth()
    assert [notice.record_id for notice in told] == [point.pk]
    assert "Rising" in pages_as(people.qa).get(point.get_absolute_url()).text
    assert (
        point.samples.latest("pk").number in pages_as(people.qa).get(sdk.Sample.list_url(point="AIR-1")).text
    )
    found = recovery([True] * 3 + [False] * 77 + [True] * 6 + [False] * 14)
    assert found.p == pytest.approx(fisher_exact([[6, 14], [3, 77]], "greater").pvalue)


def test_points_results_and_organisms_come_by_file_and_history_sets_nothing_off(rooms, people, withdraw):
    points = "code,name,room,medium,programme,every_days,products\nA1,Door,fill,air,AIR-C,7,PARA-500\n"
    results = "point,sampled,Total count\nA1,2024-03-04 09:00,0\nA1,2024-03-11 09:00,25\n"
    organisms = "point,sampled,organism,objectionable\nA1,2024-03-11 09:00,Aspergillus niger,yes\n"
    files = {"sampling_points": points, "environment_results": results, "organisms": organisms}
    records = [imported(people.qa, kind, text, "Old") for kind, text in files.items()]
    assert [record.problems for record in records] == [[]] * 3
    assert sorted(sdk.InspectionCard.objects.values_list("verdict", flat=True)) == ["fail", "pass"]
    assert Isolate.objects.exists() and not sdk.Nonconformance.objects.exists()
    assert "no sampling point" in str(
        imported(people.qa, "environment_results", results.replace("A1", "A2"), "Old").problems
    )
    for record in reversed(records):
        withdraw(record, people.qa2)
    assert not (sdk.Sample.objects.exists() or SamplingPoint.objects.exists()) and verify() == []
