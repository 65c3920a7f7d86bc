import csv
import io
import zipfile
from datetime import timedelta

import pytest
from django.db import DatabaseError, connection, transaction
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from apps.inspections.capability import latest_trends
from apps.inspections.models import InspectionCard, LabInvestigation, ReportableResult, Result, Sample
from apps.products.conditions import review
from apps.products.documents.review import Period, ReviewSection
from apps.stability import chambers, services, trending
from apps.stability.evaluation import evaluate, series_of
from apps.stability.models import Protocol, Pull, Report, Study, TrendWarning
from frame.audit.verification import verify
from frame.site.current import held_site
from frame.workflow.revisions import revision
from harness.fixtures.cases import in_queue
from harness.fixtures.documents import content_of, text_of
from harness.fixtures.people import take, take_step
from harness.fixtures.samples import ACCELERATED, LONG_TERM, Stability, days_ago, imported, noon
from qms import sdk


@pytest.fixture
def stability(people, released):
    return Stability(people, released.product)


@pytest.fixture
def aged(stability, plant):
    def study(number="S1", days=400, **fields):
        return stability.study(plant.batch(stability.product, number, **fields), days)

    return study


def release_data(batch):
    tests = batch.product.characteristics.all()
    return (
        list(ReportableResult.objects.filter(characteristic__in=tests).order_by("pk").values()),
        list(batch.cards.values()),
        [trend.points.tobytes() for trend in latest_trends(batch.product, 60)],
        [str(blocker) for _title, found in review(batch) for blocker in found],
    )


def row(months, value, **more):
    place = {"product": "PARA-500", "batch": "S1", "condition": "25C/60RH", "months": months}
    return (
        place
        | {
            "characteristic": "assay",
            "value": value,
            "external_id": f"R{months}",
            "measured_at": timezone.now().isoformat(),
        }
        | more
    )


def test_an_accelerated_failure_is_investigated_and_leaves_the_release_alone(
    stability, aged, lab, people, api_as
):
    study = aged()
    lab.fill(study.batch)
    lab.review(study.batch)
    before, rows = release_data(study.batch), [row(6, "94.1", condition="accelerated")]
    lims = api_as(people.lims)
    tried = lims.post("/api/v1/stability-pulls/results/", {"results": rows, "dry_run": True})
    assert (tried.status_code, Sample.objects.count()) == (200, 0), tried.json()
    (answer,) = lims.post("/api/v1/stability-pulls/results/", {"results": rows}).json()["results"]
    assert lims.post("/api/v1/stability-pulls/results/", {"results": rows}).json()["results"] == [answer]
    failure = LabInvestigation.objects.get()
    assert (answer["verdict"], answer["nonconformance"]) == ("fail", failure.nonconformance.number)
    assert failure.nonconformance.title.startswith("Significant change of Assay")
    assert release_data(study.batch) == before
    sent = lims.get(f"/api/v1/results/{answer['id']}/").json()
    assert (sent["batch"], sent["of_sample"]) == (None, Sample.objects.get().number)
    lab.conclude(lab.phase_two(failure), "confirmed")
    assert lab.release(study.batch).status == "released"
    assert verify() == []


def test_a_long_term_failure_flags_its_batch_until_it_is_invalidated(stability, aged, lab):
    study = aged()
    lab.fill(study.batch)
    lab.review(study.batch)
    batch = lab.release(study.batch)
    stability.send(study, 12, assay="94.0")
    assert batch.standing_holds.count() == 1
    lab.invalidate(failure := LabInvestigation.objects.get())
    failure.nonconformance.refresh_from_db()
    assert (batch.standing_holds.count(), failure.nonconformance.status) == (0, "closed")
    assert stability.send(study, 12, assay="98.0")[0].verdict == "pass"


def test_postgres_keeps_samples_and_batches_apart(stability, aged, released, plant):
    stability.send(aged(), 3, assay="99")
    sample = Sample.objects.get()
    copy = {"record_table": "x", "record_id": 1, "taken_at": sample.taken_at, "number": "X"}
    for write in (
        lambda: InspectionCard.objects.create(batch=released, stage="sample"),
        lambda: InspectionCard.objects.filter(sample=sample).update(
            sample=None, batch=released, stage="incoming"
        ),
        lambda: Sample.objects.create(product=released.product, specification=released.specification, **copy),
    ):
        with pytest.raises(DatabaseError), transaction.atomic():
            write()
    with pytest.raises(sdk.Refused, match="no batches"):
        plant.batch(sample.product)


def test_a_row_that_names_no_time_point_is_refused_with_what_it_could_be(aged, people, api_as):
    aged()
    rows = [
        row(3, "99"),
        row(4, "99"),
        row(6, "99", condition="30C"),
        row(9, "99", batch="X"),
        row(24, "99"),
        row(12, "99", stage="release"),
        7,
    ]
    answer = api_as(people.lims).post("/api/v1/stability-pulls/results/", {"results": rows})
    assert answer.status_code == 400
    for words in (
        "1.months",
        "0, 3, 6, 9",
        "2.condition",
        "3.batch",
        "not due until",
        "5.stage",
        "results.6",
    ):
        assert words in answer.text
    assert not Sample.objects.exists()


def test_pulls_fall_due_and_overdue_and_a_wrong_one_has_a_way_back(aged, people, pages_as):
    study, analyst = aged(days=92), pages_as(people.analyst)
    initial, third, _accelerated = study.pulls.order_by("months", "pk")[:3]
    assert len(in_queue(people.analyst, "pulls_due")) == 3 and in_queue(people.qa, "overdue_pulls") == [
        initial
    ]
    with pytest.raises(sdk.Refused, match="window is still open"):
        take(people.qa, third, "miss", reason="Forgotten")
    with pytest.raises(sdk.Refused, match="Say why"):
        take(people.analyst, initial, "pull", taken_at=timezone.now())
    take(people.qa, initial, "miss", reason="Forgotten")
    take_step(analyst, third, "pull", taken_at=timezone.now().isoformat())
    sample = Sample.objects.get()
    url = f"/admin/inspections/enter/{sample.pk}/sample/"
    typed = {"seen": analyst.get(url).context["seen"], "assay-1": "99.0", "impurity_total-1": "0.2"}
    assert "99.0" in analyst.post(url, typed, follow=True).text
    take(people.analyst, Result.objects.get(value="99.0"), "correct", value="98.0", reason="Mistyped")
    assert sample.cards.get() in in_queue(people.qa, "cards_to_review")
    assert "98.0" in analyst.get(study.get_absolute_url()).text
    take(people.qa, sample, "cancel", reason="Another study's")
    assert third in in_queue(people.analyst, "pulls_due") and not in_queue(people.qa, "cards_to_review")
    assert not series_of(study.protocol) and verify() == []


def test_a_passing_result_warns_against_its_own_line_earlier_batches_and_expiry(stability, aged, people):
    noise = [0.1, -0.1, 0.0, 0.1, -0.1]
    for number in (1, 2):
        earlier = aged(f"E{number}", 500)
        for months, off in zip((0, 3, 6, 9, 12), noise, strict=True):
            stability.send(earlier, months, assay=round(100 - 0.05 * months + off * (-1) ** number, 2))
    assert not TrendWarning.objects.exists()
    study = aged(expires_on=days_ago(400) + timedelta(1096))
    for months, value in ((0, 100), (3, 99.1), (6, 98.2)):
        stability.send(study, months, assay=value)
    warning = TrendWarning.objects.latest("pk")
    assert "off the slope of earlier batches" in warning.text and "at month 16.7" in warning.text
    assert people.qa.notices.filter(text__contains="month 16.7").exists()
    take(people.qa, warning, "assess", reason="A nonconformance is reported.")
    stability.send(study, 6, impurity_total="0.1")
    assert TrendWarning.objects.filter(pull=warning.pull).count() == 1

    other = aged("S2")
    for months, value in ((0, 100), (3, 99.9), (6, 99.7), (9, 96.5)):
        (answer,) = stability.send(other, months, assay=value)
    jump = TrendWarning.objects.get(pull__study=other)
    assert "off the batch's own line" in jump.text
    take(people.analyst, Result.objects.get(pk=answer.id), "correct", value="99.5", reason="Mistyped")
    jump.refresh_from_db()
    assert jump.status == "lapsed"


def test_only_the_latest_earlier_studies_with_that_test_are_read(stability, aged, monkeypatch):
    studies = [aged(f"E{number}", 500 - number) for number in range(6)]
    for study, test in zip(
        studies, ("assay", "assay", "assay", "impurity_total", "assay", "assay"), strict=True
    ):
        stability.send(study, 0, **{test: "100" if test == "assay" else "0.1"})
    monkeypatch.setattr(trending, "EARLIER_BATCHES", 2)
    assert trending._with_those_before([studies[4]]) == {studies[place].pk for place in (1, 2, 4)}


def test_warnings_wait_for_whoever_did_not_measure_them_at_no_query_for_each(
    stability, aged, people, django_assert_max_num_queries
):
    people.qa.roles = [*people.qa.roles, "analyst"]
    people.qa.save()
    for number, by in enumerate((people.analyst, people.analyst, people.qa)):
        study = aged(f"W{number}")
        stability.send(study, 0, assay="104.0")
        stability.send(study, 6, ACCELERATED, by=by, assay="98.0")
    assert [len(in_queue(user, "stability_warnings")) for user in (people.qa2, people.qa)] == [3, 2]
    with held_site(), django_assert_max_num_queries(2):
        in_queue(people.qa2, "stability_warnings")


def test_five_per_cent_of_the_assay_is_a_significant_change_and_ends_extrapolation(stability, aged):
    study = aged()
    for months in (0, 3, 6, 9, 12):
        stability.send(study, months, assay="104.0")
    assert [each.supports for each in evaluate(series_of(study.protocol))] == [24]
    assert stability.send(study, 6, ACCELERATED, assay="98.0")[0].verdict == "pass"
    assert "Significant change: -5.8 %" in TrendWarning.objects.get().text
    assert [each.supports for each in evaluate(series_of(study.protocol))] == [12]
    younger = aged("S2")
    for months in (0, 3, 6):
        stability.send(younger, months, assay="104.0")
    assert [each.supports for each in evaluate(series_of(study.protocol))] == [6]


def test_published_history_comes_by_file_sets_nothing_off_and_gives_its_shelf_life(
    people, plant, reference_data, withdraw
):
    product = plant.product("TAB", [{"code": "assay", "unit": "%", "lower": "95"}])
    rows = csv.DictReader((reference_data / "stability/leblond_potency.csv").read_text().splitlines())
    rows = [each for each in rows if each["batch"] in ("b4", "b5", "b8")]
    stability = Stability(people, product, sorted({float(each["month"]) for each in rows}))
    studies = "".join(
        f"{stability.protocol},{plant.batch(product, name).number},Bottle,2020-01-01\n"
        for name in ("b4", "b5", "b8")
    )
    assert (
        imported(people.qa, "stability_studies", f"protocol,batch,pack,start\n{studies}", "Old").problems
        == []
    )
    text = "product,batch,condition,month,Assay (%)\n"
    text += "".join(f"TAB,{each['batch']},{LONG_TERM},{each['month']},{each['value']}\n" for each in rows)
    record = imported(people.qa, "stability_results", text, "Old")
    assert (record.problems, Result.objects.filter(card__batch=None).count()) == ([], len(rows))
    (estimate,) = evaluate(series_of(stability.protocol))
    assert (estimate.fit.model, estimate.fit.batch, estimate.supports) == ("separate", "b8", 15)
    assert estimate.fit.months == pytest.approx(15.606, abs=0.01)
    assert not (TrendWarning.objects.exists() or in_queue(people.qa, "pulls_due"))
    withdraw(record, people.qa2)
    assert not Sample.objects.exists() and set(Pull.objects.values_list("status", flat=True)) == {"earlier"}
    assert verify() == []


def test_a_file_sent_twice_adds_nothing_and_a_wrong_unit_is_refused(aged, people):
    aged()
    text = "product,batch,condition,months,test,result,unit\nPARA-500,S1,long term,3,assay,99.0,%\n"
    for _time in range(2):
        assert imported(people.analyst, "stability_results", text + "\n" * _time).problems == []
    assert Result.objects.filter(card__batch=None).count() == 1
    assert imported(
        people.analyst, "stability_results", text.replace("%", "mg").replace(",3,", ",6,")
    ).problems


def test_a_report_is_signed_only_on_settled_results_and_for_no_more_than_they_support(
    stability, aged, people, lab, pages_as
):
    study, qa = aged(), pages_as(people.qa)
    for months, assay in ((0, 100.1), (3, 99.8), (6, 99.8), (9, 99.5)):
        stability.send(study, months, assay=assay, impurity_total="0.10")
    report = services.draft_report(people.analyst, study.protocol, conclusion="Stable.", proposed_months=24)
    with pytest.raises(sdk.Refused, match=r"review its results.*was missed.*supports only 18 months"):
        take(people.qa, report, "approve")
    seen = revision(report)
    stability.send(study, 12, assay=99.4, impurity_total="0.10")
    assert revision(report) != seen
    for card in InspectionCard.objects.filter(batch=None):
        take(people.qa, card, "review")
    for pull in in_queue(people.qa, "overdue_pulls"):
        take(people.qa, pull, "miss", reason="The chamber was down.")
    assert "95 % bound" in qa.get(report.get_absolute_url()).text
    assert take_step(qa, report, "approve").status_code == 302
    printed = text_of(qa.get(f"/api/v1/stability-reports/{report}/pdf/"))
    assert all(words in printed for words in ("Stable.", "Stability report approved", "99.4", "Missed"))

    package = zipfile.ZipFile(io.BytesIO(content_of(qa.get(f"/api/v1/batches/{study.batch.code}/package/"))))
    assert "These are not release results" in text_of(package.read("batch.pdf"))
    period = Period(stability.product, days_ago(500), days_ago(0))
    assert study.number in str(list(ReviewSection.blocks_of(period)))
    figures = {each.key: str(each) for section in ReviewSection.all() for each in section.figures(period)}
    assert figures["stability.results"] == "10 (Pass: 10)"

    stability.send(aged("S2"), 0, assay=104)
    stability.send(Study.objects.latest("pk"), 3, assay=96)
    services.draft_report(people.analyst, study.protocol, conclusion="Too long.", proposed_months=60)
    services.draft_protocol(people.analyst, product=stability.product, title="Bottles")
    everyone = [people.reporter, people.analyst, people.qa, people.auditor]
    for model in (Protocol, Study, Pull, TrendWarning, Report, Sample):
        sdk.check_record_type(model, everyone)
    assert verify() == []


def test_pages_take_as_many_queries_for_many_studies_as_for_two(stability, aged, people, pages_as):
    qa, counts = pages_as(people.qa), []
    urls = [
        stability.protocol.get_absolute_url(),
        *(model.list_url() for model in (Study, Pull, Sample, InspectionCard, Result)),
    ]
    for numbers in (range(2), range(2, 6)):
        for number in numbers:
            study = aged(f"S{number}")
            for months in (0, 3, 6):
                stability.send(study, months, assay=100 - months / 10)
        qa.get(urls[0])
        with CaptureQueriesContext(connection) as queries:
            assert [qa.get(url).status_code for url in urls] == [200] * len(urls)
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_a_chambers_temperature_is_weighted_by_time_and_says_what_it_covers(people, pages_as, api_as):
    stream = sdk.step_named(sdk.Stream, "add").service(people.analyst, code="CH-1", name="Chamber")
    with sdk.acting(people.analyst):
        variable = sdk.save(sdk.Variable(stream=stream, position=0, name="air", unit="°C"))
    start = noon(days_ago(2))
    times = [(start + timedelta(hours=hour)).isoformat() for hour in range(12)]
    readings = {"variables": ["air"], "times": times, "values": [[20]] * 9 + [[40]] * 3}
    sent = api_as(people.lims).post("/api/v1/streams/CH-1/observations/", readings)
    assert sent.status_code < 300, sent.text
    # Nine hours at 20 °C and three at 40 °C, by Haynes's formula.
    assert chambers.temperature_row(variable, days_ago(2), days_ago(2))[3:] == [
        "29.63 °C",
        "20.0 °C",
        "40.0 °C",
        "50%",
    ]
    url = f"/admin/stability/temperature/{variable.pk}/"
    assert url in pages_as(people.qa).get(stream.get_absolute_url()).text
    assert "40.0 °C" in pages_as(people.qa).get(url).text


def test_a_chamber_is_chosen_by_its_stream(people, plant, pages_as):
    stream = sdk.step_named(sdk.Stream, "add").service(people.analyst, code="CH-1", name="Cold room")
    with sdk.acting(people.analyst):
        sdk.save(sdk.Variable(stream=stream, position=0, name="air", unit="°C"))
    protocol = services.draft_protocol(people.analyst, product=plant.product(), title="Vials")
    assert "CH-1 Cold room: air" in pages_as(people.analyst).get(protocol.url("add-condition")).text
