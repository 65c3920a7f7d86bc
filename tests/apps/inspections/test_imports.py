"""Results from files."""

import csv
from datetime import date
from decimal import ROUND_HALF_UP, Decimal
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from apps.capa.models import Nonconformance
from apps.inspections.models import InspectionCard, ReportableResult, Result
from apps.products.models import Batch, Characteristic, Hold
from apps.records.models import Event, Notice
from tests.apps.inspections.test_cards import DISSOLUTION, IMPURITIES, MEAN

HISTORY = ("--history", "Old LIMS")


@pytest.fixture
def run(tmp_path, people):
    def import_file(content, *options, kind="results", user="analyst"):
        path, output = tmp_path / "file.csv", StringIO()
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        call_command(
            "import_file", kind, path, "--user", getattr(people, user).username, *options, stdout=output
        )
        return output.getvalue()

    return import_file


def by_place(rows, *fields):
    """Return each row's batch number, test and fields. Joined here, as a test's tables have no statistics."""
    numbers = dict(Batch.objects.values_list("pk", "number"))
    cards = {pk: numbers[batch] for pk, batch in InspectionCard.objects.values_list("pk", "batch")}
    tests = dict(Characteristic.objects.values_list("pk", "code"))
    return sorted(
        (cards[card], tests[test], *rest)
        for card, test, *rest in rows.values_list("card", "characteristic", *fields)
    )


def stored():
    return by_place(Result.objects, "replicate", "value")


def test_long_and_wide_files_give_the_same_results_and_live_failures_hold(run, plant):
    product = plant.product(
        limits=[MEAN | {"unit": "%"}, {"code": "water", "upper": "3.0", "aliases": ["LOD"]}]
    )
    batch = plant.batch(product, "007")
    wide = "Product;Batch;Assay #1 (%);assay 2;lod\nPARA-500;007;94,0;97,0;<0,05\n"
    assert "results added: 3" in run(wide, "--dry-run")
    assert not stored()
    run(wide)
    assert stored() == [
        ("007", "assay", 1, "94.0"),
        ("007", "assay", 2, "97.0"),
        ("007", "water", 1, "<0.05"),
    ]
    assert batch.standing_holds.get().record == Nonconformance.objects.get()
    long = "product,batch,test,replicate,result\nPARA-500,007,assay,1,94.0\nPARA-500,007,LOD,,<0.05\n"
    assert "results already stored: 2" in run(long)
    assert len(stored()) == 3


def test_equal_rows_are_separate_units_and_a_longer_export_adds_only_what_is_new(run, batch_with, lab):
    batch = batch_with(DISSOLUTION)
    header, unit = "product,batch,characteristic,value\n", "PARA-500,B001,dissolution,90\n"
    run(header + unit * 4)
    assert "results added: 2" in run(header + unit * 6)
    assert lab.reportable(batch, "dissolution").verdict == "pass"


def test_every_bad_cell_is_named_and_nothing_is_imported(run, batch):
    content = (
        "product,batch,assay (mg),impurity_total,colour,stage\n"
        "PARA-500,B001,99,high,red,\nPARA-500,B404,,0.1,,\nPARA-500,B001,,0.1,,final\n"
    )
    with pytest.raises(CommandError) as refusal:
        run(content)
    places = {line.strip().partition(":")[0] for line in str(refusal.value).splitlines()[1:]}
    assert places == {
        *["row 2, column assay (mg)", "row 2, column impurity_total", "row 2, column colour"],
        *["row 3, column batch", "row 4, column stage"],
    }
    assert not InspectionCard.objects.exists()


def test_live_data_registers_batches_only_when_asked_and_brings_no_disposition(run, plant):
    plant.product()
    content = "product,batch,manufactured,assay\nPARA-500,B7,2026-01-31,99\n"
    with pytest.raises(CommandError, match="Register it first"):
        run(content)
    with pytest.raises(CommandError, match="QA signs it"):
        run(content, "--set", "register_batches=true", "--set", "disposition=released")
    with pytest.raises(CommandError, match="roles"):
        run(content, "--set", "register_batches=true", user="qa")
    run(content, "--set", "register_batches=true")
    assert Batch.objects.values_list("status", "manufactured_on").get() == ("in_progress", date(2026, 1, 31))


def test_history_brings_its_batches_and_lots_and_sets_nothing_off(run, plant, lab):
    plant.product(limits=IMPURITIES), plant.product("API")
    run(
        "product,batch,manufactured,disposition,released on,lots,lot:API,a,b,total\n"
        "PARA-500,H1,2019-05-20,Released,2019-06-20,API:L1|API:L2,,0.1,0.2,\n"
        "PARA-500,H2,2019-05-21,rejected,2019-06-21,,L1,0.4,0.2,0.61\n",
        *HISTORY,
        user="qa",
    )
    run("product,batch,disposition,assay\nAPI,L1,released,99\n", *HISTORY)
    h1, h2, lot = (Batch.objects.get(number=number) for number in ("H1", "H2", "L1"))
    assert (h1.status, h1.decided_on, h2.status, lot.status) == (
        "released",
        date(2019, 6, 20),
        "rejected",
        "released",
    )
    assert (h1.lots.count(), h2.lots.get()) == (2, lot)
    totals = [lab.reportable(batch, "total") for batch in (h1, h2)]
    assert [(total.text, total.verdict, total.measured_at.date().day) for total in totals] == [
        ("0.30", "pass", 20),
        ("0.61", "fail", 21),
    ]
    assert set(InspectionCard.objects.values_list("status", flat=True)) == {"history"}
    assert not (Nonconformance.objects.exists() or Hold.objects.exists() or Event.objects.exists())
    assert not Notice.objects.exclude(text__contains="reconcile").exists()
    assert lab.send(h1, "a", "0.9")[0].nonconformance  # A failure found today is live, whatever the batch.


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("B001,,,99", "live batch"),
        ("H1,released,,99\nPARA-500,H1,rejected,,98", "earlier row"),
        ("H1,perhaps,,99", "not one of"),
        ("H1,,L1,99", "PRODUCT:NUMBER"),
        ("H1,,PARA-500:H2,99\nPARA-500,H2,,PARA-500:H1,99", "made from it"),
    ],
)
def test_history_that_contradicts_itself_or_live_data_is_refused(run, batch, rows, cause):
    with pytest.raises(CommandError, match=cause):
        run(f"product,batch,disposition,lots,assay\nPARA-500,{rows}\n", *HISTORY)
    assert Batch.objects.count() == 1


EXAMPLE_LIMITS = {
    "api_water": ("", "2.0"),
    "api_content": ("93.8", "96.0"),
    "dissolution_av": ("85", ""),
    "dissolution_min": ("78", ""),
    "impurities_total": ("", "0.40"),
    "tbl_rsd_weight": ("", "2.0"),
}


def test_the_real_tablet_laboratory_file_is_imported_as_it_is(run, reference_data):
    path = reference_data / "tablets" / "Laboratory.csv"
    with path.open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter=";"))
    tests = list(rows[0])[10:]
    limits = "".join(f"TABLET,{test},{','.join(EXAMPLE_LIMITS.get(test, ('', '')))}\n" for test in tests)
    run(f"product,characteristic,lower,upper\n{limits}", *HISTORY, kind="specifications")
    ignored = "code,strength,start,api_code,api_batch,smcc_batch,lactose_batch,starch_batch"
    run(path.read_bytes(), *HISTORY, "--set", "product=TABLET", "--map", "size=quantity", "--ignore", ignored)

    cells = {(row["batch"], test): row[test].strip() for row in rows for test in tests}
    filled = {place: text for place, text in cells.items() if text not in ("", "#N/A")}

    def fails(test, text):
        lower, upper = EXAMPLE_LIMITS.get(test, ("", ""))
        shown = Decimal(text).quantize(Decimal(lower or upper or 1), ROUND_HALF_UP)
        return not Decimal(lower or "-inf") <= shown <= Decimal(upper or "inf")

    failing = {place for place, text in filled.items() if fails(place[1], text)}
    with_blanks = {number for number, _test in cells.keys() - filled.keys()}
    assert len(failing) > 50 and with_blanks
    assert {(number, test): value for number, test, _replicate, value in stored()} == filled
    failed = ReportableResult.objects.filter(verdict="fail")
    assert set(by_place(failed)) == failing
    expected = {row["batch"]: "pass" for row in rows} | dict.fromkeys(with_blanks, "incomplete")
    expected |= {number: "fail" for number, _test in failing}
    assert dict(InspectionCard.objects.values_list("batch__number", "verdict")) == expected
    assert len(expected) == 1005
    assert not Nonconformance.objects.exists()


VERSIONS = "product,effective_on,test,upper\nP1,2020-01-01,water,4.0\nP1,2022-01-01,water,3.0\n"


def test_history_without_a_date_of_manufacture_is_judged_as_when_it_was_first_tested(run):
    run(VERSIONS, *HISTORY, kind="specifications")
    run("product,batch,date,water\nP1,OLD,2021-06-01,3.5\nP1,NEW,2023-06-01,3.5\n", *HISTORY)
    assert by_place(Result.objects, "verdict") == [("NEW", "water", "fail"), ("OLD", "water", "pass")]


def test_a_lot_that_an_earlier_file_only_named_is_judged_by_the_version_of_its_time(run, plant):
    plant.product()
    run(VERSIONS, *HISTORY, kind="specifications")
    run("product,batch,lots,assay\nPARA-500,H1,P1:MADE|P1:TESTED,99\n", *HISTORY)
    run(
        "product,batch,manufactured,date,disposition,water\n"
        "P1,MADE,2021-12-30,2022-01-05,released,3.5\nP1,TESTED,,2021-06-01,,3.5\n",
        *HISTORY,
    )
    assert set(Result.objects.values_list("verdict", flat=True)) == {"pass"}


def test_history_that_a_second_person_imports_again_is_not_doubled(run, plant):
    plant.product()
    export = "external_id,product,batch,characteristic,value\nR1,PARA-500,H1,assay,99\n"
    run(export, *HISTORY)
    run(export + "R2,PARA-500,H2,assay,98\n", *HISTORY, user="qa")
    assert stored() == [("H1", "assay", 1, "99"), ("H2", "assay", 1, "98")]
