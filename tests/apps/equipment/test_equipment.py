from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from apps.capa.models import Nonconformance
from apps.capa.services.training import as_cases
from apps.drivers.table import gather, made_in
from apps.equipment import services
from apps.equipment.models import Doubt, Equipment, LogEntry
from apps.inspections.models import Result
from apps.stability.samples import STABILITY, TimePoint
from apps.stability.services import draft_report
from frame.audit.verification import verify
from frame.documents.models import IssuedDocument
from frame.workflow.revisions import revision
from harness.fixtures.documents import text_of
from harness.fixtures.people import take, take_step
from harness.fixtures.process import Press
from harness.fixtures.samples import LONG_TERM, Stability
from harness.fixtures.trails import exceptions_in
from qms import sdk


def ago(days):
    return timezone.now() - timedelta(days)


@pytest.fixture
def register(people):
    def registered(code="HPLC-1", due_in=100, **fields):
        due = {"calibration_days": 180, "calibration_due_on": timezone.localdate() + timedelta(due_in)}
        return services.register_equipment(
            people.analyst, code=code, name=f"Instrument {code}", **due | fields
        )

    return registered


@pytest.fixture
def tested(plant, lab):
    """Make a batch with a reviewed card, whose assay names the equipment."""
    product = plant.product()

    def batch(number, days_ago=0, equipment="HPLC-1", assay="99.5"):
        made = plant.batch(product, number)
        lab.send(made, "assay", assay, equipment=equipment, measured_at=ago(days_ago))
        lab.send(made, "impurity_total", "0.20")
        lab.review(made)
        return made

    return batch


def fail(user, equipment, **fields):
    services.record_calibration(user, equipment, outcome="failed", text="The flow was 8 % low.", **fields)
    return equipment.logbook.filter(kind="calibration_failed").latest("pk")


def calibrate(user, equipment, **fields):
    return services.record_calibration(user, equipment, outcome="passed", text="In order.", **fields)


def doubted():
    return sorted(Doubt.still_open().values_list("batch__number", "cause"))


def queues(client):
    return {each["key"]: each["count"] for each in client.get("/api/v1/dashboard/work/").json()["queues"]}


def test_a_failed_calibration_opens_one_case_for_all_since_the_last_good_one(
    people, register, tested, lab, pages_as
):
    hplc, _other = register(), register("HPLC-2")
    calibrate(people.analyst, hplc, at=ago(20))
    before, shipped, waiting = tested("B1", 30), tested("B2", 10), tested("B3", 5, "hplc-1")
    elsewhere = tested("B4", 5, "HPLC-2")
    lab.release(shipped)

    case = fail(people.analyst, hplc).nonconformance
    assert fail(people.analyst, hplc).nonconformance == case == Nonconformance.objects.get()
    assert (hplc.status, case.equipment) == ("out_of_service", "HPLC-1")
    assert doubted() == [("B2", "failed_calibration"), ("B3", "failed_calibration")]
    assert [batch.standing_holds.count() for batch in (before, shipped, waiting, elsewhere)] == [0, 1, 1, 0]
    page = pages_as(people.qa).get(case.get_absolute_url()).text
    assert "PARA-500 B2, Assay: 99.5" in page and "Left: 2" in page

    late = tested("B5", 3)
    assert ("B5", "failed_calibration") in doubted() and late.standing_holds.exists()
    assert Doubt.objects.count() == 3


def test_qa_signs_each_result_as_standing_or_void(people, register, tested, lab, pages_as):
    hplc = register()
    first, second, third = (tested(f"B{number}", 2) for number in (1, 2, 3))
    lab.release(third)
    case = fail(people.analyst, hplc).nonconformance
    link = case.affected.get(batch=third)
    with pytest.raises(sdk.Refused, match="standing or void"):
        take(people.qa, link, "decide", decision="in_error", reason="None.")

    pages = pages_as(people.qa)
    take_step(pages, third.doubts.get(), "void", reason="Its peak areas were low.")
    take_step(pages, first.doubts.get(), "stands", reason="Its standards bracketed it.", all_listed="on")
    assert [batch.doubts.get().status for batch in (first, second, third)] == ["stands", "stands", "void"]
    assert exceptions_in(second)["doubt.decided"][0]["values"] == ["Status: In doubt → Stands"]
    assert lab.reportable(third, "assay") is None and third.cards.get().status == "changed"
    with pytest.raises(sdk.Refused, match="Repeat the test"):
        take(people.qa, link, "decide", decision="in_error", reason="None.")

    take(people.qa, second.doubts.get(), "void", reason="Signed too fast.")
    assert any("Still needs: Assay" in each for each in lab.blockers(second))
    assert verify() == []


def test_a_page_goes_stale_when_another_result_joins_its_list(people, register, tested):
    hplc = register()
    batch = tested("B1", 2)
    fail(people.analyst, hplc)
    seen = revision(batch.doubts.get())
    tested("B2", 1)
    assert revision(batch.doubts.get()) != seen


def test_a_failure_is_not_ended_by_signing_it_void(people, register, tested, lab):
    hplc = register()
    batch = tested("B1", 2, assay="91.0")
    (failure,) = lab.failures(batch)
    assert failure.nonconformance.equipment == "HPLC-1"
    assert as_cases(Nonconformance.objects.all())[failure.nonconformance_id][0]["equipment"] == "HPLC-1"
    fail(people.analyst, hplc)
    with pytest.raises(sdk.Refused, match=failure.number):
        take(people.qa, batch.doubts.get(), "void", reason="Low flow.")
    lab.invalidate(failure)
    assert take(people.qa, batch.doubts.get(), "void", reason="Low flow.").status == "void"


def test_nobody_signs_for_their_own_result(people, register, plant, lab):
    register(due_in=-3)
    batch = plant.batch(plant.product())
    lab.send(batch, "assay", "99.5", equipment="HPLC-1", analyst=people.qa.username)
    with pytest.raises(sdk.Refused, match="own work"):
        take(people.qa, batch.doubts.get(), "stands", reason="Fine.")


def test_a_result_from_overdue_equipment_is_stored_and_blocks_release(people, register, tested, lab):
    hplc = register(due_in=-3)
    on_the_last_day, late = tested("B1", 3), tested("B2", 2)
    calibrate(people.analyst, hplc, at=ago(1))
    tested("B3")
    assert doubted() == [("B2", "calibration")]
    assert hplc.calibration_due_on == timezone.localdate(ago(1)) + timedelta(180)
    lab.release(on_the_last_day)
    with pytest.raises(sdk.Refused, match="Calibration overdue"):
        lab.release(late)
    take(people.qa, late.doubts.get(), "stands", reason="It passed as found, a day later.")
    assert lab.release(late).status == "released"


def test_withdrawing_a_calibration_brings_back_the_due_date_and_flags_what_it_covered(
    people, register, tested, lab
):
    hplc = register(due_in=-5)
    calibrate(people.analyst, hplc, at=ago(6))
    batch = lab.release(tested("B1", 2))
    take(people.qa, hplc.logbook.get(kind="calibration_passed"), "withdraw", reason="It was of HPLC-2.")
    hplc.refresh_from_db()
    assert hplc.is_overdue and doubted() == [("B1", "calibration")]
    take(people.qa2, batch.standing_holds.get(), "lift", reason="Assessed.")


def test_out_of_service_counts_from_when_it_was_unfit_until_its_return(people, register, tested):
    hplc = register()
    tested("B1", 3), tested("B2", 1)
    take(people.analyst, hplc, "take-out", reason="It leaks.", at=ago(2))
    tested("B3")
    take(people.qa, hplc, "return", reason="New seal.")
    tested("B4")
    assert doubted() == [("B2", "out_of_service"), ("B3", "out_of_service")]


def test_no_one_person_ends_a_failed_calibration(people, register):
    hplc = register()
    entry = fail(people.qa, hplc)
    with pytest.raises(sdk.Refused, match="own work"):
        take(people.qa, entry, "withdraw", reason="Never happened.")
    with pytest.raises(sdk.Refused, match="Withdraw it first"):
        take(people.qa, entry.nonconformance, "cancel", reason="Never happened.")
    with pytest.raises(sdk.Refused, match="last calibration failed"):
        take(people.qa2, hplc, "return", reason="Needed.")
    calibrate(people.qa, hplc)
    with pytest.raises(sdk.Refused, match="own work"):
        take(people.qa, hplc, "return", reason="Adjusted.")
    assert take(people.qa2, hplc, "return", reason="Adjusted.").status == "in_service"


def test_a_machines_failure_holds_the_batches_that_ran_on_it(people, register, plant):
    machine, press = register("PRESS-9"), Press(people, silent_minutes=None, equipment="Instrument PRESS-9")
    batch = plant.batch(plant.product())
    press.run(3, batch)
    assert list(fail(people.analyst, machine).nonconformance.batches) == [batch]
    assert gather(made_in([batch.product], None, None)).labels["Made on"] == ["Instrument PRESS-9"]


def test_results_name_equipment_by_page_and_api_and_an_unknown_code_is_refused(
    people, register, plant, api_as, pages_as
):
    batch, api, pages = plant.batch(plant.product()), api_as(people.analyst), pages_as(people.analyst)
    register(), register("HPLC-2")
    row = {"product": "PARA-500", "batch": "B001", "characteristic": "assay", "value": "99.5"}
    refused = api.post("/api/v1/results/", {"results": [row | {"equipment": "HPLC-7"}]})
    assert refused.status_code == 400 and "no equipment" in refused.text

    url = f"/admin/inspections/enter/{batch.pk}/release/"
    page = pages.get(url)
    assert '<option value="HPLC-2">' in page.text
    assay = batch.product.characteristics.get(code="assay")
    typed = {
        "assay-1": "99.5",
        "impurity_total-1": "0.1",
        "equipment": "hplc-1",
        f"equipment_{assay.pk}": "HPLC-2",
    }
    pages.post(url, typed | {"seen": page.context["seen"]})
    found = api.get("/api/v1/results/?equipment=hplc-2").json()["results"]
    assert [(each["characteristic"], each["equipment"]) for each in found] == [("assay", "HPLC-2")]
    assert gather(made_in([batch.product], None, None)).labels["Instrument for Assay"] == ["HPLC-2"]

    wrong = Result.objects.get(equipment="HPLC-1")
    take_step(pages, wrong, "correct", value="0.1", equipment="HPLC-2", reason="The other one.")
    assert wrong.corrections.get().equipment == "HPLC-2"


def test_naming_equipment_costs_three_queries_however_many_results(register, plant, lab):
    register()
    product, counts = plant.product(), []
    for number, equipment in enumerate([None, None, "HPLC-1"]):
        batch = plant.batch(product, f"B{number}")
        with CaptureQueriesContext(connection) as queries:
            lab.send(batch, "assay", "99.5", equipment=equipment)
        counts.append(sum("equipment_" in query["sql"] for query in queries))
    assert counts == [0, 0, 3]


def test_the_record_types_conform_and_have_their_queues_and_documents(
    people, register, tested, api_as, pages_as
):
    hplc, _soon, _late = register(), register("BAL-1", 5), register("BAL-2", -1)
    take(people.qa, register("OLD", -9), "retire", reason="Sold.")
    take(people.analyst, register("PH-1"), "take-out", reason="Broken electrode.")
    batches = [tested(f"B{number}", 1) for number in range(3)]
    services.add_note(people.analyst, hplc, kind="use", text="Assay run.", batch=batches[0])
    case = fail(people.analyst, hplc).nonconformance
    take(people.qa, batches[0].doubts.get(), "stands", reason="Bracketed by standards.")
    take(people.qa, batches[1].doubts.get(), "void", reason="Low areas.")
    waiting = queues(api_as(people.qa))
    keys = ("calibrations_due", "overdue_equipment", "equipment_to_return", "results_in_doubt")
    assert [waiting[key] for key in keys] == [3, 1, 1, 1]
    for model in (Equipment, LogEntry, Doubt):
        sdk.check_record_type(
            model, [people.reporter, people.analyst, people.qa, people.auditor, people.admin]
        )

    pages = pages_as(people.qa)
    assert "Assay run." in text_of(pages.get(f"/admin/print/equipment.equipment/{hplc.pk}/"))
    assert b"BAL-2" in b"".join(pages.get(Equipment.list_url(export="csv", overdue="true")))
    today = timezone.localdate()
    for sections, subject in [
        (sdk.PackageSection, batches[0]),
        (sdk.ReportSection, case),
        (sdk.ReviewSection, sdk.Period(batches[0].product, today - timedelta(9), today)),
    ]:
        (own,) = (each for each in sections.all() if each.app == "equipment")
        assert "Bracketed by standards." in str(list(own.blocks(subject)))


def test_the_register_and_logbooks_come_from_files_and_history_opens_nothing(people, load, withdraw, tested):
    due_on = timezone.localdate() + timedelta(30)
    load(
        "equipment", f"Instrument,Name,calibration_days,Next calibration\nHPLC-1,Chromatograph,180,{due_on}\n"
    )
    hplc = Equipment.objects.get()
    head, old, good, bad = "equipment,kind,date\n", *(f"{ago(days):%Y-%m-%d}" for days in (300, 20, 1))
    load(
        "logbook",
        f"{head}hplc-1,Calibration failed,{old}\nhplc-1,Calibration passed,{good}\n",
        history="CMMS",
    )
    tested("B1", 30), tested("B2", 10)
    hplc.refresh_from_db()
    assert (hplc.status, hplc.calibration_due_on, Nonconformance.objects.count()) == ("in_service", due_on, 0)

    live = load("logbook", f"{head}HPLC-1,calibration_failed,{bad}\n")
    assert doubted() == [("B2", "failed_calibration")]
    take(people.qa2, live, "ask-withdrawal", reason="Of another instrument.")
    withdraw(live)
    hplc.refresh_from_db()
    assert (hplc.status, hplc.has_failed, doubted(), verify()) == ("in_service", False, [], [])


def test_a_file_of_results_names_instruments(register, plant, load):
    register(due_in=-2), plant.batch(plant.product())
    load("results", "product,batch,Instrument,assay\nPARA-500,B001,hplc-1,99.5\n")
    assert (Result.objects.get().equipment, doubted()) == ("HPLC-1", [("B001", "calibration")])


@pytest.fixture
def on_stability(people, plant):
    """Start a study today, and return a function that sends its initial assay from HPLC-1."""
    product = plant.product()
    study = Stability(people, product).study(plant.batch(product, "S1"), days=0)

    def measure():
        place = TimePoint(product.code, "S1", LONG_TERM, 0)
        results = [
            (place, sdk.Submission("-", "-", "assay", "99.5", equipment="HPLC-1")),
            (place, sdk.Submission("-", "-", "impurity_total", "0.10")),
        ]
        sdk.record_sample_results(people.analyst, kind=STABILITY, results=dict(enumerate(results)))
        return study

    return measure


def test_no_stability_report_is_signed_over_a_result_in_doubt(people, register, on_stability):
    equipment, study = register(), on_stability()
    take(people.qa, sdk.InspectionCard.objects.get(batch=None), "review")
    report = draft_report(people.analyst, study.protocol, conclusion="Stable so far.")
    fail(people.analyst, equipment)
    with pytest.raises(sdk.Refused, match="Sign the result as standing, or as void"):
        take(people.qa, report, "approve")
    take(people.qa, Doubt.objects.get(), "stands", reason="The standard ran at the same flow.")
    assert take(people.qa, report, "approve").status == "approved"


def test_a_later_doubt_flags_the_signed_stability_report_that_rests_on_it(people, register, on_stability):
    equipment, study = register(), on_stability()
    take(people.qa, sdk.InspectionCard.objects.get(batch=None), "review")
    report = take(people.qa, draft_report(people.analyst, study.protocol, conclusion="Stable."), "approve")
    assert not IssuedDocument.issued_for(report).get().is_flagged
    fail(people.analyst, equipment)
    issued = IssuedDocument.issued_for(report).get()
    assert "FLAGGED" in issued.file_name and "HPLC-1" in issued.flags.get().reason
    assert verify() == []


def test_a_samples_result_is_in_doubt_as_it_arrives(people, register, on_stability):
    case = fail(people.analyst, register(), at=ago(1)).nonconformance
    on_stability()
    assert [(each.result.value, each.nonconformance) for each in Doubt.objects.all()] == [("99.5", case)]


def test_signing_many_doubts_takes_no_more_queries_than_signing_a_few(people, register, tested, pages_as):
    pages, counts = pages_as(people.qa), []
    for code, results in (("A", 2), ("B", 2), ("C", 6)):  # The first fills the caches.
        instrument = register(code)
        for number in range(results):
            tested(f"{code}{number}", 1, code)
        fail(people.analyst, instrument)
        doubt = instrument.doubts.first()
        with CaptureQueriesContext(connection) as queries:
            pages.get(doubt.url("stands"))
            take_step(pages, doubt, "stands", reason="Its standards bracketed it.", all_listed="on")
        counts.append(len(queries))
    assert counts[2] <= counts[1]
    assert sdk.Signature.objects.filter(code="doubt.stands").count() == 10 and verify() == []
