"""Results files as instruments and sites lay them out."""

import csv
import re
import shlex
from datetime import date
from pathlib import Path

import pytest
from django.core.files.base import ContentFile
from django.core.management import CommandError

from apps.inspections.models import ReportableResult, Result
from apps.products import process_data
from apps.products.models import Batch, Consumption, ProcessSummary, Product, Specification
from frame.imports.services.preparing import upload_file
from tests.apps.inspections.test_cards import DISSOLUTION
from tests.apps.inspections.test_imports import HISTORY, run, stored  # noqa: F401
from tests.frame.imports.test_tables import workbook

# ruff: noqa: F811

ONE_BATCH = ("--set", "product=PARA-500", "--set", "batch=B001")
TESTS = [
    {"code": "lead", "unit": "ppm", "upper": "5"},
    {"code": "hardness", "unit": "N", "lower": "5"},
    {"code": "impurity", "unit": "%", "upper": "5"},
    {"code": "count", "name": "Particles 10 um", "upper": "5"},
    {"code": "oven", "unit": "°C", "upper": "5"},
    {"code": "tamc", "unit": "CFU/g", "upper": "100"},
]


def test_whatever_a_header_says_of_the_unit_is_checked(run, batch_with):
    batch_with(*TESTS)

    def outcome(header, target):
        try:
            run(
                f'sample,"{header}"\n1,2\n',
                *ONE_BATCH,
                "--dry-run",
                *(["--map", f"{header}={target}"] if target else []),
            )
        except CommandError as refusal:
            return next(
                word
                for word in ("is measured in", "not a known unit", "no such", "several units")
                if word in str(refusal)
            )
        return "read"

    expected = {
        "is measured in": [
            *[
                (header, "lead")
                for header in ("Pb mg/g", "Blei in %", "Pb [µg/mL] ICP", "pb_mg_g", "Pb / ppb", "PB MG")
            ],
            *[
                (header, "hardness")
                for header in ("Hardness, kp", "Härte Kp", "Bruch (SC)", "Force kN (mean)")
            ],
            *[
                (header, "tamc")
                for header in ("TAMC x1000", "Count (10³ CFU/g)", "log TAMC", "TAMC (thousands)")
            ],
            *[(header, "tamc") for header in ("TAMC x10³", "TAMC (x10)", "tamc_x1000", "log_tamc")],
            *[(header, "tamc") for header in ("TAMC 1E3", "TAMC (E+03)", "TAMC (k CFU/g)", "TAMC lg")],
            *[(header, "tamc") for header in ("TAMC per 100 mL", "Count /10g", "Count per mL")],
            *[("LeadPpb", "lead"), ("Blei in Prozent", "lead"), ("Oven Fahrenheit", "oven")],
            *[("Lead, ppb", ""), ("Hardness kp", ""), ("lead %", "")],
        ],
        "several units": [("Pb mg/g", "lead (ppm)")],
        "not a known unit": [("Bruch (Grade)", "hardness"), ("TAMC (1:100)", "tamc")],
        "no such": [("Particles 1.0 um", ""), ("Particles >10 um", ""), ("Impurity A", ""), ("Lead 30", "")],
        "read": [
            *[
                (header, "lead")
                for header in ("Pb", "Pb mg/kg", "Lead (ICP-MS)", "Blei (µg/g)", "Lead at 25 °C")
            ],
            *[
                ("Verunreinigung A", "impurity"),
                ("Hardness min", "hardness"),
                ("Hardness (blister 2 x 10)", "hardness"),
                ("HardnessMin", "hardness"),
                ("Oven Celsius", "oven"),
                ("TAMC (per g)", "tamc"),
                ("Count per 1 g", "tamc"),
                ("Count per USP", "tamc"),
                ("Count E1", "tamc"),
                ("Bruch (Grade)", "hardness (N)"),
            ],
            *[
                ("Hardness, N", ""),
                ("lead_ppm", ""),
                ("particles_10um", ""),
                ("TAMC cfu/g", ""),
                ("Impurity (% w/w)", ""),
            ],
        ],
    }
    wanted = {case: word for word, cases in expected.items() for case in cases}
    assert {case: outcome(*case) for case in wanted} == wanted


@pytest.mark.parametrize("how", [("--map", "Cell=sample"), ("--map", "Cell=replicate"), ("--ignore", "Cell")])
def test_an_instruments_statistics_are_no_units(run, batch_with, how):
    batch = batch_with(DISSOLUTION)
    units = "".join(f"{unit},9{unit}\n" for unit in range(1, 7))
    printed = run(
        f"Cell,dissolution\n{units}Average,93.5\nS.D.,1.9\nMinimum,91\nRSD (%),2.0\n", *ONE_BATCH, *how
    )
    assert "Row 11 (“RSD (%)”) is a summary" in printed
    assert len(stored()) == 6 and not batch.standing_holds.exists()


@pytest.mark.parametrize("word", ["MW", "Stdev.S", "Limit", "Keskiarvo"])
def test_any_word_below_numbered_units_is_a_question(run, batch, word):
    text = f"sample,assay\n1,99\n2,98\n{word},0.7\n"
    with pytest.raises(CommandError, match="may sum up other rows"):
        run(text, *ONE_BATCH)
    run(text, *ONE_BATCH, "--summary-rows", "leave_out")
    assert len(stored()) == 2


def test_a_row_of_limits_is_no_batch(run, plant):
    plant.product()
    with pytest.raises(CommandError, match="is no record"):
        run("batch,assay\nSpecification,95.0\nA,99\n", "--set", "product=PARA-500", *HISTORY)


def test_a_name_that_sounds_like_a_statistic_is_kept(run, batch):
    run("By,sample,assay\nEva,Top,99\nMax,Bottom,98\nSD,Middle,97\n", *ONE_BATCH, "--ignore", "By")
    assert len(stored()) == 3


def test_a_month_alone_is_made_on_its_first_day_and_expires_on_its_last(run, plant):
    plant.product()
    months = [(date(2026, 2, 1), "mmm-yy"), (date(2028, 2, 1), "mm/yyyy")]
    rows = [["batch", "mfg date", "expiry", "assay"], ["A", *months, 99], ["B", "Feb 2026", "02/28", 99]]
    rows.append(["C", "2026年2月", "2028년 2월", 99])
    run(workbook(Data=rows), "--set", "product=PARA-500", *HISTORY)
    assert set(Batch.objects.values_list("manufactured_on", "expires_on")) == {
        (date(2026, 2, 1), date(2028, 2, 29))
    }


def test_one_uncountable_plate_holds_its_batch(run, batch_with):
    batch = batch_with(*TESTS)
    run("test,qualifier,result\ntamc,,TNTC\nlead,<,2\n", *ONE_BATCH)
    assert batch.standing_holds.exists() and ("B001", "lead", 1, "<2") in stored()


def test_the_preview_says_what_the_run_would_refuse_in_the_headers(batch, people, pages_as):
    file = ContentFile(b"product,batch,Assay (mg),Colour,impurity_total\nPARA-500,B001,99,red,0.1\n", "a.csv")
    record = upload_file(people.analyst, kind="results", file=file)
    assert {problem["column"] for problem in record.foreseen} == {"Assay (mg)", "Colour"}
    page = pages_as(people.analyst).get(record.get_absolute_url()).content.decode()
    assert "There is no such characteristic" in page and "measured in “%”" in page


WIDE = (
    "batch;made;API lot;api_water;core_weight;Assay (%);Look;Speed (rpm);Line\n"
    "1;mar.21;L1;1,5;250;99,1;White;80;2\n2;jan.21;L1;1,5;251;98,7;white;82,5;3\n3;maj.21;L2;;249;100,2;White;;2\n"
)
WIDE_MAPPING = (
    *(
        "--set",
        "product=TAB",
        "--set",
        "propose_tests=true",
        "--map",
        "made=manufactured_on",
        "--map",
        "API lot=lot:API",
    ),
    *("--map", "api_*=lot:API:*", "--map", "core_*=in_process:*", "--map", "Speed (rpm)=summary:speed"),
    *("--map", "Line=label:line", *HISTORY),
)


def test_one_row_gives_a_batch_its_lots_their_results_its_own_and_its_summaries(run):
    run(WIDE, *WIDE_MAPPING)
    assert [row for row in stored() if row[0] in ("1", "L1", "L2")] == [
        *[("1", "Assay", 1, "99.1"), ("1", "Look", 1, "White"), ("1", "weight", 1, "250")],
        ("L1", "water", 1, "1.5"),
    ]
    assert Result.objects.get(characteristic__code="water").measured_at.date() == date(2021, 1, 1)
    drafts = Specification.objects.filter(status="draft").order_by("product__code")
    assert [
        (draft.product.kind, limit.characteristic.code, limit.stage, limit.characteristic.unit)
        for draft in drafts
        for limit in draft.limits.all()
    ] == [
        ("material", "water", "incoming", ""),
        ("product", "weight", "in_process", ""),
        ("product", "Assay", "release", "%"),
        ("product", "Look", "release", ""),
    ]
    second = Batch.objects.get(number="2")
    assert [lot.number for lot in second.lots.all()] == ["L1"]
    assert list(second.summaries.order_by("id").values_list("name", "unit", "text", "number")) == [
        ("speed", "rpm", "82.5", 82.5),
        ("line", "", "3", None),
    ]
    assert process_data.figures([second.pk], process_data.offered(second.product)) == {
        second.pk: {"summary:speed": 82.5}
    }
    before = stored()
    assert "summaries already stored: 5" in run(WIDE + "\n", *WIDE_MAPPING, "--set", "look_alikes=same")
    assert stored() == before
    with pytest.raises(CommandError, match=r"has “82\.5” here already"):
        run(WIDE.replace("82,5", "83"), *WIDE_MAPPING, "--set", "look_alikes=same")


def test_the_published_tablet_files_go_in_by_the_commands_of_the_manual(run, reference_data):
    manual = Path("docs/integrators/file-kinds.md").read_text().replace("\\\n", "")
    for name in ("Laboratory.csv", "Process.csv"):
        options = shlex.split(re.search(rf"qms import results {name} --user qa (.*)", manual)[1])
        content = (reference_data / "tablets" / name).read_bytes()
        run(
            content if name == "Process.csv" else b"".join(content.splitlines(True)[:3]),
            *options,
            "--dry-run",
        )
        run(content, *HISTORY, "--mapping", options[options.index("--save-mapping") + 1])
    with (reference_data / "tablets" / "Laboratory.csv").open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter=";"))
    materials = ("api", "smcc", "lactose", "starch")
    codes = dict(Batch.objects.values_list("pk", "code"))
    assert {(codes[batch], codes[lot]) for batch, lot in Consumption.objects.values_list("batch", "lot")} == {
        (f"{row['code']}:{row['batch']}", f"{each.upper()}:{row[f'{each}_batch']}")
        for row in rows
        for each in materials
    }
    assert Product.objects.count() == 25 + 4
    assert Batch.objects.filter(manufactured_on=date(2019, 8, 1)).count() == sum(
        row["start"] == "avg.19" for row in rows
    )
    assert (
        ReportableResult.objects.get(card__batch__code="25:1", characteristic__code="dissolution_av").number
        == 93.83
    )
    assert (
        ReportableResult.objects.get(card__batch__code="LACTOSE:2", characteristic__code="sieve015").number
        == 50
    )
    assert ProcessSummary.objects.filter(name="tbl_speed_mean").count() == 1005
