import csv
import hashlib
import io
import re
import shlex
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pytest
from django.core.management import call_command
from django.db import DatabaseError, transaction

from apps.capa.services import flow
from apps.drivers import services
from apps.drivers.models import Citation, Study
from apps.drivers.studying import carry_out
from apps.products.models import Batch, Characteristic, Product
from frame.records.acting import acting
from frame.records.refusals import Refused
from harness.fixtures.documents import content_of, text_of
from harness.fixtures.people import take_step

COUNT, BAD_LOT = 48, "=<b>S5"


@pytest.fixture
def load(tmp_path, people):
    def load(content, *options):
        path = tmp_path / "file.csv"
        path.write_bytes(content)
        call_command(
            "import_file", "results", path, "--user", people.qa.username, *options, stdout=io.StringIO()
        )

    return load


@pytest.fixture
def dissolution(load):
    """Four dozen batches, out of order in the file. Hard tablets dissolve slowly, and so do those of one starch lot."""
    random, lines = np.random.default_rng(0), []
    for n in range(COUNT):
        hardness, lot = random.normal(60, 5), f"S{n % 6}".replace("S5", BAD_LOT)
        value = 90 - 0.6 * (hardness - 60) - 6 * (lot == BAD_LOT) + random.normal(0, 0.7)
        day = date(2025, 1, 1) + timedelta(days=n // 3 * 7)
        made = f"TAB,{n + 1},{day},{lot},{3 + n % 2},{hardness:.1f},{random.normal(9):.2f},{'AB'[n % 5 % 2]}"
        lines.append(f"{made},{value:.1f},{value - 3:.1f}")
    header = "product,batch,manufactured_on,starch,water,hardness,force,shift,dissolution,slowest"
    maps = [
        "starch=lot:STARCH",
        "water=lot:STARCH:water",
        "hardness=in_process:hardness",
        "force=summary:force",
        "shift=label:shift",
    ]
    content = "\n".join([header, *reversed(lines)]).encode()
    load(
        content,
        "--history",
        "Old",
        "--set",
        "propose_tests=true",
        *(word for each in maps for word in ("--map", each)),
    )
    return Characteristic.objects.get(code="dissolution")


def finished(study):
    carry_out(study.pk)
    return Study.objects.get(pk=study.pk)


def rows_of(response):
    return list(csv.DictReader(io.StringIO(content_of(response).decode("utf-8-sig"))))


def test_a_study_finds_the_in_process_result_and_the_lot_and_draws_them(dissolution, people, pages_as):
    pages = pages_as(people.analyst)
    assert dissolution.url("drivers") in pages.get(dissolution.get_absolute_url()).text
    address = take_step(pages, dissolution, "drivers", batch="6").url
    assert "weighing the factors" in pages.get(address).text
    study = finished(Study.objects.get())
    assert pages.get(f"{address}progress/")["HX-Refresh"] == "true"
    findings = study.outcome.findings
    assert findings.drivers == ["hardness (in-process)", "STARCH lot", "STARCH water"]
    assert (findings.factors[1].effect.low, findings.factors[1].rivals) == (BAD_LOT, ["STARCH water"])
    assert {factor.name for factor in findings.factors[2:]} == {"force", "shift"}
    page = pages.get(address).text
    assert page.count("<rect") >= 6
    assert page.count('<figure class="chart">') >= 2
    assert "How TAB 6 differs from the good batches" in page
    assert "<b>S5" not in page
    assert study.summary.splitlines()[0] in pages.get(dissolution.get_absolute_url()).text


def test_other_results_of_the_same_stage_are_factors_only_on_request(dissolution, people):
    study = finished(services.study_result(people.qa, dissolution, with_same_stage=True))
    assert study.outcome.findings.drivers == ["slowest"]


def test_too_short_a_period_fails_in_words(dissolution, people, pages_as):
    study = finished(services.study_result(people.qa, dissolution, ends_on=date(2025, 1, 8)))
    assert re.search(
        "It takes 12 batches.*There are 6", pages_as(people.qa).get(study.get_absolute_url()).text
    )
    with pytest.raises(Refused, match="ends before"):
        services.study_result(people.qa, dissolution, starts_on=date(2025, 2, 1), ends_on=date(2025, 1, 1))


def test_the_export_has_one_row_for_each_batch_in_order_of_manufacture(dissolution, people, pages_as):
    pages, address = pages_as(people.auditor), f"/admin/drivers/product/{dissolution.product_id}/batches/"
    assert address in pages.get(dissolution.product.get_absolute_url()).text
    assert "Download" in pages.get(address).text
    rows = rows_of(pages.get(address, {"type": "csv"}))
    assert [row["batch"] for row in rows] == [str(n + 1) for n in range(COUNT)]
    assert (rows[5]["STARCH lot"], rows[5]["STARCH water"], rows[5]["shift"]) == (f"'{BAD_LOT}", "4.0", "A")
    assert float(rows[5]["dissolution"]) == dissolution.reportables.get(card__batch__number="6").number
    assert len(rows_of(pages.get(address, {"type": "csv", "starts_on": "2025-04-16"}))) == 3
    assert content_of(pages.get(address, {"type": "xlsx"})).startswith(b"PK")


def test_an_export_with_too_many_values_is_refused(dissolution, people, pages_as, monkeypatch):
    monkeypatch.setattr("apps.drivers.admin.MOST_EXPORTED_VALUES", COUNT)
    address = f"/admin/drivers/product/{dissolution.product_id}/batches/?type=csv"
    assert "too many values for one file" in pages_as(people.auditor).get(address).text


def test_an_attached_study_is_frozen_and_prints_in_the_report(dissolution, cases, people, pages_as, api_as):
    case, api = cases.investigating(product=dissolution.product), api_as(people.analyst)
    asked = api.post(
        f"/api/v1/nonconformances/{case}/drivers/",
        {"characteristic": dissolution.pk, "batch": ["6"]},
        content_type="application/json",
    )
    study = Study.objects.get(pk=asked.json()["id"])
    with pytest.raises(Refused, match="Only a finished study"):
        services.attach_study(people.analyst, case, study=study)
    study, pages = finished(study), pages_as(people.analyst)
    assert f"{case.url('attach-study')}?study={study.pk}" in pages.get(study.get_absolute_url()).text
    assert pages.get(case.url("attach-study")).text.count("what drives") == 1
    take_step(pages, case, "attach-study", study=study.pk)
    with pytest.raises(Exception, match="attached to it already"):
        services.attach_study(people.analyst, case, study=study)
    report = text_of(api.get(f"/api/v1/nonconformances/{case}/report/"))
    for words in (
        "STARCH lot goes with the result",
        "How TAB 6 differs",
        hashlib.sha256(study.file.read()).hexdigest(),
    ):
        assert words in report
    assert len(api.get(f"/api/v1/driver-studies/{study.pk}/findings/").json()["table"]["rows"]) == COUNT
    assert len(rows_of(pages.get(f"{study.get_absolute_url()}batches/"))) == COUNT

    services.detach_study(people.analyst, case, study=study, reason="The wrong one")
    services.attach_study(people.analyst, case, study=study)
    flow.conclude_investigation(people.analyst, case)
    with pytest.raises(Refused, match="This step is taken at"):
        services.detach_study(people.qa, case, study=study, reason="Too late")
    for change in (Citation.objects.all().delete, lambda: Study.objects.update(summary="Other")):
        with pytest.raises(DatabaseError), transaction.atomic(), acting(people.qa):
            change()


def test_the_form_starts_from_a_cases_failed_test_and_batch(plant, lab, people, pages_as):
    batch = plant.batch(plant.product())
    lab.send(batch, "assay", "91.0")
    [failure] = lab.failures(batch)
    page = pages_as(people.qa).get(failure.nonconformance.url("drivers")).text
    assert f'value="{failure.characteristic_id}" selected' in page
    assert f'value="{batch.full_number}"' in page


def test_across_the_real_products_the_source_cannot_be_told_from_the_product(
    load, reference_data, people, pages_as
):
    manual = Path("docs/integrators/file-kinds.md").read_text().replace("\\\n", "")
    options = shlex.split(re.search(r"qms import results Laboratory.csv --user qa (.*)", manual)[1])
    header, *lines = (reference_data / "tablets/Laboratory.csv").read_bytes().splitlines(True)
    load(
        b"".join([header, *(line for line in lines if line.split(b";")[1] in (b"17", b"23", b"13"))]),
        *options,
    )
    test = Characteristic.objects.get(product__code="23", code="impurities_total")
    others = Product.objects.filter(code__in=["17", "13"])
    study = finished(services.study_result(people.qa, test, other_products=others))
    assert study.outcome.findings.batches == Batch.objects.filter(product__kind="product").count() == 525
    assert "api_code and the product cannot be told apart" in study.summary
    assert "api_code" not in study.outcome.findings.drivers
    assert "<h3>api_code</h3>" in pages_as(people.qa).get(study.get_absolute_url()).text
