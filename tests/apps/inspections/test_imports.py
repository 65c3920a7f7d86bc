"""Results from files."""

import csv
import gc
from datetime import date
from decimal import ROUND_HALF_UP, Decimal
from io import StringIO

import pytest
from django.core.management import CommandError, call_command

from apps.capa.models import Nonconformance
from apps.inspections.models import InspectionCard, ReportableResult, Result
from apps.inspections.services.results import record_results
from apps.inspections.submissions import Submission
from apps.inspections.worksheets.entries import Entry
from apps.products.models import Batch, Characteristic, Hold
from apps.products.services.batches import register_batches
from frame.accounts.services import create_account
from frame.records.models import Event, Notice
from frame.records.tables import select
from harness.fixtures.people import PASSWORD, take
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
    assert "results already stored: 2" in run(long, "--set", "look_alikes=same")
    assert len(stored()) == 3


def test_equal_rows_are_separate_units_and_a_longer_export_adds_only_what_is_new(run, batch_with, lab):
    batch = batch_with(DISSOLUTION)
    header, unit = "product,batch,characteristic,value,date\n", "PARA-500,B001,dissolution,90,2026-01-05\n"
    run(header + unit * 4)
    with pytest.raises(CommandError, match="The value 90 is stored"):
        run(header + unit * 6)
    assert "results added: 2" in run(header + unit * 6, "--set", "look_alikes=same")
    assert lab.reportable(batch, "dissolution").verdict == "pass"


FIRST = {
    "product": "PARA-500",
    "batch": "B001",
    "test": "assay",
    "value": "99.0",
    "date": "2026-01-05 10:30:15",
}


def one_row(**changes):
    row = {name: value for name, value in (FIRST | changes).items() if value}
    return f"{','.join(row)}\n{','.join(row.values())}\n"


@pytest.mark.parametrize(
    ("first", "second", "outcome"),
    [
        ({}, {"stage": "release"}, "same"),
        ({"stage": "release", "sample": "S1"}, {"value": "99 %"}, "same"),
        ({"external_id": "R1"}, {}, "same"),
        ({}, {"date": "2026-01-05 14:00"}, "new"),
        ({"sample": "S1"}, {"sample": "S2"}, "new"),
        ({"external_id": "R1"}, {"external_id": "R2"}, "new"),
        ({"external_id": "R1"}, {"retest_of": "R1"}, "new"),
        ({"date": ""}, {"date": "", "stage": "release"}, "doubt"),
        ({"date": ""}, {}, "doubt"),
        ({}, {"date": "2026-01-05"}, "doubt"),
        ({"date": "2026-01-05"}, {"date": "05.01.2026"}, "doubt"),
        ({"date": "2026-01-05"}, {"date": "2026-01-06"}, "new"),
        ({}, {"date": "2026-01-05 10:30"}, "doubt"),
        ({}, {"external_id": "R1"}, "doubt"),
        ({"analyst": "AB"}, {"analyst": "CD"}, "doubt"),
    ],
)
def test_a_row_without_an_id_is_neither_doubled_nor_lost(run, batch, first, second, outcome):
    run(one_row(**first))
    if outcome == "doubt":
        with pytest.raises(CommandError, match=r"row 2: The value 99\.0 is stored already"):
            run(one_row(**second))
        assert "already stored: 1" in run(one_row(**second), "--set", "look_alikes=same", "--dry-run")
    run(one_row(**second), "--set", f"look_alikes={'new' * (outcome == 'doubt')}")
    assert len(stored()) == (1 if outcome == "same" else 2)


def test_a_day_in_the_files_own_zone_is_no_time_of_day_and_the_same_file_asks_nothing(run, batch):
    tokyo = ("--time-zone", "Asia/Tokyo")
    run(one_row(date="2026-01-05"), *tokyo)
    assert "imported before" in run(one_row(date="2026-01-05"), *tokyo)
    for again in ("05.01.2026", "2026-01-05 14:00"):
        with pytest.raises(CommandError, match="is stored already"):
            run(one_row(date=again), *tokyo)
    assert len(stored()) == 1


def test_a_result_that_someone_else_imported_under_its_id_is_not_doubled(run, batch, people):
    people.colleague = create_account(
        people.admin,
        username="b",
        full_name="B",
        email="b@plant.example",
        roles=["analyst"],
        password=PASSWORD,
    )
    run(one_row(external_id="R1"))
    longer = one_row(external_id="R1") + one_row(external_id="R2").splitlines()[1]
    assert "results already stored: 1" in run(longer, user="colleague")
    assert sorted(Result.objects.values_list("external_id", flat=True)) == ["R1", "R2"]


def test_a_stored_result_stands_for_one_row_of_a_batch_that_fills_several_chunks(run, batch, monkeypatch):
    monkeypatch.setattr("apps.inspections.imports.spool.CHUNK", 1)
    monkeypatch.setattr("apps.inspections.imports.spool.PACKED", 1)
    header, row = one_row().splitlines(keepends=True)
    run(header + row)
    run(header + row * 6)
    assert len(stored()) == 6


def test_a_loaded_chunk_does_not_stay_in_memory(run, batch):
    def entries():
        return sum(type(each) is Entry for each in gc.get_objects())

    gc.collect()
    gc.disable()
    try:
        of_earlier_tests = entries()
        run(one_row())
        assert entries() == of_earlier_tests
    finally:
        gc.enable()


def test_a_last_sample_that_sounds_like_a_footer_is_not_left_out(run, batch):
    constants = ("--set", "product=PARA-500", "--set", "batch=B001")
    with pytest.raises(CommandError, match=r"row 3.*too low"):
        run("sample,assay\nStart of run,99\nEnd of run,too low\n", *constants)


def test_further_units_of_one_run_are_not_taken_for_the_first_ones(run, batch_with):
    batch_with(DISSOLUTION)

    def units(*values):
        return "product,batch,date,dissolution\n" + "".join(
            f"PARA-500,B001,2026-01-05 10:30,{n}\n" for n in values
        )

    run(units(80, 90, 91, 92, 93, 94))
    with pytest.raises(CommandError, match="The value 90 is stored"):
        run(units(90, 85, 86, 87, 88, 89))
    assert "results added: 6" in run(units(90, 85, 86, 87, 88, 89), "--set", "look_alikes=new")


@pytest.mark.parametrize(
    "layout",
    [
        "assay\n,,{}\nPARA-500,B001,99\nMean,,99",
        "Gehalt ({})\nPARA-500,B001,99",
        "test,Result [{}]\nPARA-500,B001,assay,99",
        "unit,assay (%)\nPARA-500,B001,{},99",
        "assay {}\nPARA-500,B001,99",
    ],
)
def test_a_unit_is_checked_wherever_it_stands(run, batch, layout):
    def attempt(unit):
        mapped = ["--map", f"Gehalt ({unit})=assay"] if "Gehalt" in layout else []
        run(f"product,batch,{layout.format(unit)}\n", *mapped)

    with pytest.raises(CommandError, match=r"unit.*‰"):
        attempt("‰")
    attempt("%")
    assert stored() == [("B001", "assay", 1, "99")]


def test_a_test_named_total_is_a_result_and_a_sample_named_mean_is_not(run, batch_with):
    batch_with({"code": "total", "upper": "1.0"})
    constants = ("--set", "product=PARA-500", "--set", "batch=B001")
    with pytest.raises(CommandError, match="no measurement"):
        run("test,sample,value\nTotal,Mean,0.4\n", *constants)
    assert "results added: 1" in run("test,value\nTotal,0.4\n", *constants)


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


def test_the_usual_headers_of_a_lab_export_need_no_mapping(run, batch):
    run(
        "Product,Lot No.,Analysis,Result,Analysis Date,Test Method\nPARA-500,B001,assay,99.0,2026-01-05,HPLC\n"
    )
    result = Result.objects.get()
    assert (result.value, result.measured_at.date(), result.method) == ("99.0", date(2026, 1, 5), "HPLC")


def test_a_file_is_warned_of_a_rejected_batch_also_in_its_dry_run(run, plant, people):
    batch = plant.batch(plant.product())
    plant.batch(batch.product, "B002")
    take(people.qa, batch, "reject", reason="Dropped.")
    content = "product,batch,characteristic,value\nPARA-500,B001,assay,99.5\nPARA-500,B002,assay,99.5\n"
    for options in (["--dry-run"], []):
        output = run(content, *options)
        assert "PARA-500 B001 is rejected" in output and "B002 is rejected" not in output
        assert "results added to a batch that is rejected: 1" in output


def test_each_result_of_a_thousand_at_once_is_whole_on_the_trail(plant, people):
    product = plant.product("WIDE", [{"code": f"t{n}", "upper": "10"} for n in range(20)])
    batches = register_batches(
        people.lims, batches=[Batch(product=product, number=str(n)) for n in range(50)]
    )
    rows = [Submission("WIDE", each.number, f"t{n}", "5") for each in batches.values() for n in range(20)]
    record_results(people.analyst, results=rows)
    alike = select(
        "SELECT count(*) FROM inspections_result AS result JOIN records_auditentry AS entry "
        "ON (table_name, row_id, owner_table, owner_id, operation, actor, new) = ('inspections_result', result.id, "
        "'inspections_inspectioncard', card_id, 'INSERT', 'analyst', to_jsonb(result))"
    )
    assert alike == [(1000,)]
