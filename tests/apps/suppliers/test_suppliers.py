from datetime import timedelta
from itertools import count

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from apps.capa.models import Nonconformance
from apps.capa.services.training import as_cases
from apps.drivers.table import gather, made_in
from apps.inspections.services import investigations
from apps.products.models import Batch
from apps.products.services import specifications
from apps.suppliers import services
from apps.suppliers.models import Qualification, Receipt, Scheme, Supplier
from frame.audit.verification import verify
from frame.records.acting import acting
from frame.setup.appearance import optional_apps
from frame.site.models import SiteSettings
from harness.fixtures.cases import in_queue
from harness.fixtures.people import take, take_step
from harness.fixtures.trails import exceptions_in
from qms import sdk

MAJOR = {"code": "major", "stage": "incoming", "rule": "sampling", "aql": "1.0", "inspection_level": "II"}


def in_days(days):
    return timezone.localdate() + timedelta(days)


class Goods:
    """Cartons, of which a lot of 5,000 has the plans 200/5/6, 200/3/4 if tightened, and 80/2/5 if reduced."""

    def __init__(self, people, plant, lab):
        self.people, self.lab, self.numbers = people, lab, count(1)
        self.material = plant.product("CARTON", [MAJOR])
        add = sdk.step_named(Supplier, "add").service
        self.supplier, self.other = (
            add(people.analyst, code=code, name=code) for code in ("PRINT-A", "PRINT-B")
        )

    def draft(self, days=365, by=None):
        fields = {"material": self.material, "valid_until": in_days(days), "basis": "Audit."}
        return services.qualify(by or self.people.analyst, self.supplier, **fields)

    def qualify(self, days=365):
        return take(self.people.qa, self.draft(days), "approve")

    def lot(self, counted=None, **fields):
        fields = {"supplier": self.supplier, "units": 5000, "number": f"L{next(self.numbers)}"} | fields
        lot = services.receive(self.people.analyst, material=self.material, **fields).batch
        if counted:
            self.lab.send(lot, "major", counted)
        return lot

    def ready(self, **fields):
        lot = self.lot("0 of 200", **fields)
        self.lab.review(lot)
        return lot

    @property
    def scheme(self):
        return Scheme.objects.get(supplier=self.supplier)


@pytest.fixture
def goods(people, plant, lab):
    return Goods(people, plant, lab)


def test_seven_defects_pass_in_a_large_sample_and_fail_in_a_small_one(goods, lab):
    large, small = goods.lot("7/315", units=20_000), goods.lot("7 of 13", units=80)
    passed = lab.reportable(large, "major")
    assert (passed.verdict, passed.text, passed.limit.requirement) == (
        "pass",
        "7 of 315",
        "AQL 1.0, level II",
    )
    assert passed.note == "normal inspection: sample 315, accept 7, reject 8"
    assert lab.reportable(small, "major").verdict == "fail" and small.standing_holds.exists()
    case = lab.failures(small)[0].nonconformance
    assert as_cases(Nonconformance.objects.all())[case.pk][0]["supplier"] == "PRINT-A"


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("5 of 200", "pass"),
        ("6 of 200", "fail"),
        ("0 of 199", "sample is short"),
        ("6 of 20", "fail"),
        ("5 of 500", "pass"),
        ("6 of 500", "undetermined"),
        ("0 of 900000", "undetermined"),
        ("3", "2 of 125"),
        ("-1 of 200", "2 of 125"),
        ("200/3", "defective ones first"),
    ],
)
def test_a_count_is_judged_only_by_a_sample_that_can_decide(goods, lab, text, outcome):
    lot = goods.lot()
    if outcome in ("pass", "fail", "undetermined"):
        assert lab.send(lot, "major", text)[0].verdict == outcome
    else:
        with pytest.raises(sdk.Refused, match=outcome):
            lab.send(lot, "major", text)


def test_a_count_waits_for_the_lots_size_and_follows_its_correction(goods, people, plant, lab):
    lot = plant.batch(goods.material)
    assert lab.send(lot, "major", "1 of 13")[0].verdict == "undetermined"
    assert in_queue(people.analyst, "lots_without_a_receipt") == [lot]
    receipt = services.record_receipt(people.analyst, lot, supplier=goods.supplier, units=5000)
    assert "exactly 200 units" in lab.reportable(lot, "major").note
    take(people.qa, receipt, "correct", units=80, reason="It was 80 boxes.")
    assert (lab.reportable(lot, "major").verdict, len(lab.failures(lot)), receipt.outcome) == (
        "fail",
        1,
        "rejected",
    )


def test_inspection_switches_for_each_supplier_and_stops_after_five_rejections(goods, people, lab):
    goods.qualify()
    waiting, elsewhere, passed = goods.lot(), goods.lot(supplier=goods.other), goods.ready()
    for counted in ("6 of 200", "0 of 200", "6 of 200"):
        goods.lot(counted)
    assert goods.scheme.status == "tightened"
    assert [lab.send(lot, "major", "4 of 200")[0].verdict for lot in (waiting, elsewhere)] == ["fail", "pass"]
    assert Receipt.objects.get(batch=passed).severity == "normal"
    for _more in range(4):
        goods.lot("4 of 200")
    with pytest.raises(sdk.Refused, match="Acceptance has stopped"):
        lab.release(passed, "Urgent.")
    sdk.check_record_type(Scheme, [people.analyst, people.qa, people.auditor])
    take(people.qa, goods.scheme, "resume", reason="A new printing plate.")
    assert lab.release(passed).status == "released"
    for lots in range(5):
        assert (goods.scheme.status, goods.scheme.accepted_in_a_row) == ("tightened", lots)
        goods.lot("3 of 200")
    assert goods.scheme.status == "normal"


def test_qa_grants_reduced_inspection_and_a_count_between_its_numbers_ends_it(goods, people, lab):
    for _lot in range(9):
        goods.lot("0 of 200")
    with pytest.raises(sdk.Refused, match="Ten lots"):
        take(people.qa, goods.scheme, "reduce", reason="Steady.")
    goods.lot("0 of 200")
    take(people.qa, goods.scheme, "reduce", reason="Steady.")
    goods.lot("2 of 80")
    assert goods.scheme.status == "reduced"
    assert lab.reportable(goods.lot("3 of 80"), "major").verdict == "pass"
    assert (goods.scheme.status, goods.scheme.accepted_in_a_row) == ("normal", 0)


def test_a_typing_mistake_that_qa_accepts_undoes_its_switch(goods, lab):
    goods.lot("6 of 200")
    lot = goods.lot()
    (mistyped,) = lab.send(lot, "major", "11 of 200")
    lab.correct(lot, "major", mistyped, "1 of 200")
    assert goods.scheme.status == "tightened"
    lab.sign(investigations.accept_typing_mistake, lab.failures(lot)[0], evidence="The sheet says 1.")
    assert (goods.scheme.status, Receipt.objects.get(batch=lot).outcome) == ("normal", "accepted")


def test_a_lot_from_an_unqualified_supplier_needs_a_signed_justification(goods, people, lab):
    draft = goods.draft(by=people.qa)
    with pytest.raises(sdk.Refused, match="Not qualified for CARTON"):
        lab.release(goods.ready())
    with pytest.raises(sdk.Refused, match="own work"):
        take(people.qa, draft, "approve")
    take(people.qa2, draft, "approve")
    released = lab.release(goods.ready())

    for lot, why in [
        (goods.ready(supplier=goods.other), "Not qualified"),
        (goods.ready(supplier=None), "No supplier"),
    ]:
        with pytest.raises(sdk.Refused, match=why):
            lab.release(lot)
        statement = sdk.Signature.of(lab.release(lot, "Tested in full.")).get().reason
        assert "Tested in full." in statement and why in statement

    renewed = goods.qualify(700)
    take(people.qa, renewed, "withdraw", reason="It failed its audit.")
    assert "Not qualified" in lab.blockers(goods.ready())[0] and lab.blockers(released) == []
    assert verify() == []


def test_a_qualification_comes_up_for_renewal_and_expires(goods, people, lab, monkeypatch):
    qualification, lot = goods.qualify(30), goods.ready()
    assert in_queue(people.qa, "qualifications_to_renew") == [qualification]
    for days, blockers in ((30, 0), (31, 1)):
        with monkeypatch.context() as patch:
            later = timezone.now() + timedelta(days)
            patch.setattr(timezone, "now", lambda later=later: later)
            assert len(lab.blockers(lot)) == blockers
    take(people.analyst, qualification, "renew", valid_until=in_days(900), basis="A new audit.")
    assert in_queue(people.qa, "qualifications_to_renew") == []


def test_lots_plans_and_the_scorecard_through_the_api_and_the_pages(
    goods, people, plant, lab, api_as, pages_as
):
    goods.qualify()
    api, pages = api_as(people.analyst), pages_as(people.qa)
    sent = {
        "material": "CARTON",
        "number": "N1",
        "supplier": "PRINT-A",
        "supplier_lot": "77-A",
        "units": 5000,
    }
    receipt = Receipt.objects.get(pk=api.post("/api/v1/received-lots/", sent).json()["id"])
    (plan,) = api.get(f"/api/v1/received-lots/{receipt.pk}/plans/").json()
    assert (plan["n"], plan["accept"], plan["reject"]) == (200, 5, 6)
    assert dict(plan["curve"])[1.0] == 98.4  # The standard's own table: 99 % at 0.893, 95 % at 1.31.
    assert "operating curve" in pages.get(receipt.get_absolute_url()).text
    assert (
        "sample 200, accept 5"
        in pages_as(people.analyst).get(f"/admin/inspections/enter/{receipt.batch_id}/incoming/").text
    )

    good = lab.release(goods.ready())
    take(people.qa, goods.lot("9 of 200"), "reject", reason="Misprinted.")
    take(people.qa, goods.lot(), "cancel", reason="Registered twice.")
    assert api.get("/api/v1/suppliers/PRINT-A/scorecard/").json() == [
        {
            "material": "CARTON",
            "lots": 3,
            "released": 1,
            "rejected": 1,
            "rejected_percent": 50,
            "failed_samples": 1,
            "cases": 1,
        }
    ]
    assert b"PRINT-A,PRINT-A,3,1,1" in b"".join(pages.get(Supplier.list_url(export="csv")))
    take_step(
        pages, receipt, "correct", supplier="PRINT-B", received_on=in_days(0), units=5000, reason="Mixed up."
    )
    assert goods.other.receipts.get().scheme.supplier == goods.other
    assert "Supplier: PRINT-A → PRINT-B" in exceptions_in(receipt.batch)["receipt.corrected"][0]["values"]

    goods.draft()
    for model in (Supplier, Qualification, Receipt):
        sdk.check_record_type(
            model, [people.reporter, people.analyst, people.qa, people.auditor, people.admin]
        )
    tablets = plant.batch(plant.product(), lots=[good], manufactured_on=in_days(0))
    assert gather(made_in([tablets.product], None, None)).labels["CARTON supplier"] == ["PRINT-A"]
    for sections, subject in [
        (sdk.PackageSection, good),
        (sdk.PackageSection, tablets),
        (sdk.ReviewSection, sdk.Period(tablets.product, in_days(-9), in_days(0))),
    ]:
        (own,) = (each for each in sections.all() if each.app == "suppliers")
        assert "PRINT-A" in str(list(own.blocks(subject)))


def test_pages_take_no_query_for_each_lot(goods, people, pages_as):
    pages, counts = pages_as(people.qa), []
    for lots in (2, 1, 5):
        for _lot in range(lots):
            goods.lot("0 of 200")
        urls = [
            Supplier.list_url(),
            Receipt.list_url(),
            goods.supplier.get_absolute_url(),
            goods.scheme.get_absolute_url(),
        ]
        with CaptureQueriesContext(connection) as queries:
            assert {pages.get(url).status_code for url in urls} == {200}
        counts.append(len(queries))
    assert counts[1] == counts[2]


def test_files_bring_drafts_and_lots_and_history_switches_nothing(goods, load, withdraw):
    load("suppliers", f"Vendor,Name,material,valid_until\nNEW,A new one,carton,{in_days(90)}\n")
    assert Qualification.objects.get().status == "draft"
    head = "material,lot,supplier,received,lot size"
    old = "".join(f"CARTON,H{number},new,2020-01-1{number},5000,rejected\n" for number in (3, 4))
    load("received_lots", f"{head},disposition\n{old}", history="ERP")
    load("results", "product,batch,major\nCARTON,H3,9 of 200\nCARTON,H4,9 of 200\n", history="ERP")
    assert list(Batch.objects.values_list("cards__verdict", flat=True)) == ["fail", "fail"]
    assert (Scheme.objects.get().status, Nonconformance.objects.count()) == ("normal", 0)

    live = load("received_lots", f"{head}\nCARTON,L1,PRINT-A,{in_days(0)},80\n")
    withdraw(load("results", "product,batch,major\nCARTON,L1,0 of 13\n"))
    assert (goods.scheme.accepted_in_a_row, goods.supplier.receipts.get().is_counted) == (0, False)
    withdraw(live)
    assert not goods.supplier.receipts.exists() and verify() == []


def test_a_sampling_rule_comes_in_a_file_of_limits_and_takes_no_other_limit(plant, load):
    load("specifications", "product,test,rule,aql,inspection_level\nCAP,major,sampling,1,S-3\n")
    assert sdk.Limit.objects.get().requirement == "AQL 1.0, level S-3"
    for wrong in ({"upper": "3"}, {"aql": ""}, {"aql": "2"}, {"rule": "each"}):
        with pytest.raises(sdk.Refused) as refusal, acting("test"):
            plant.draft("CAP2", [MAJOR | wrong])
        assert refusal.value.message_dict.keys() & {"rule", "aql"}


def test_the_app_stays_on_while_it_keeps_a_lot_back_or_a_sampling_plan_needs_it(goods, people, plant, lab):
    def switch_off(label):
        others = [app.label for app in optional_apps() if app.label != label]
        return take(people.qa, SiteSettings.objects.get(), "apps", in_use=others, reason="Not used")

    goods.qualify()
    _qualified, unqualified = goods.ready(), goods.ready(supplier=goods.other)
    assert switch_off("stability").switched_off == ["stability"]
    with pytest.raises(sdk.Refused, match="L2 does not meet “From a qualified supplier"):
        switch_off("suppliers")
    lab.release(unqualified, reason="It was tested in full.")
    with pytest.raises(sdk.Refused, match="CARTON v1 has a sampling plan"):
        switch_off("suppliers")
    draft = specifications.draft_specification(people.analyst, goods.material, change="No plan", copy=False)
    counted = goods.material.characteristics.get()
    plant.approve(
        specifications.add_limit(people.analyst, draft, characteristic=counted, stage="incoming", upper="9")
    )
    assert switch_off("suppliers").switched_off == ["suppliers"]
