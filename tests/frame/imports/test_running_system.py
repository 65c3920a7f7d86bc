"""Imports on a real system: from a browser through a worker, and by `qms import`."""

import pytest

from harness.fixtures.pages import click, log_in
from harness.fixtures.people import PASSWORD

LIMITS = "Grenzwerte 2026\n\nProduct;Prüfung;Min;Max;Unit;Visum\nIMP-1;assay;95,0;105,0;%;ab\nIMP-1;water;-;0,50;%;ab\n"
LIMITS += "IMP-1;ash;0;offen;%;ab\n"


@pytest.fixture(scope="module")
def system(served_system):
    served_system.tokens("qa", "qa2")
    return served_system


def test_history_is_uploaded_mapped_imported_by_the_worker_and_reconciled(system, page):
    page.set_default_timeout(120_000)
    log_in(page, "qa", f"{system.url}/admin/files/import/add/")
    page.select_option("[name=kind]", "specifications")
    page.set_input_files(
        "[name=file]", {"name": "limits.csv", "mimeType": "", "buffer": LIMITS.encode("cp1252")}
    )
    page.fill("[name=history_from]", "Old LIMS")
    click(page, "Upload and preview")
    click(page, "Correct the mapping")
    page.select_option("[name=value_encoding]", "cp1252")
    click(page, "Save")
    click(page, "Dry run")
    click(page, "Start")
    page.wait_for_selector("td:has-text('which holds “ab”, is not recognised')")

    click(page, "Correct the mapping")
    page.get_by_label("Import Prüfung as", exact=True).select_option("characteristic")
    page.get_by_label("Read Max: offen as", exact=True).fill("-")
    page.get_by_label("Import Visum as", exact=True).select_option(label="Ignore")
    click(page, "Save")
    click(page, "Import")
    click(page, "Start")
    page.wait_for_selector(".badge:text-is('Awaits reconciliation')")

    log_in(page, "qa2", page.url)
    click(page, "Reconcile the counts")
    page.fill("[name=rows_in_source]", "3")
    page.fill("[name=password]", PASSWORD)
    click(page, "Sign")
    page.wait_for_selector(".badge:text-is('Reconciled')")
    with system.sql() as database:
        limits = database.execute(
            "SELECT l.lower::text, l.upper::text FROM products_limit l "
            "JOIN products_characteristic c ON c.id = l.characteristic_id "
            "JOIN products_product p ON p.id = c.product_id WHERE p.code = 'IMP-1' ORDER BY l.id"
        )
        assert [(lower or None, upper) for lower, upper in limits] == [
            ("95.0", "105.0"),
            (None, "0.50"),
            ("0", ""),
        ]

    page.goto(f"{system.url}/admin/files/import/add/")
    page.select_option("[name=kind]", "results")
    results = "Product;Batch;Assay (%);Water\nIMP-1;007;105,05;<0,05\n"
    page.set_input_files(
        "[name=file]", {"name": "old.csv", "mimeType": "", "buffer": results.encode("utf-16")}
    )
    page.fill("[name=history_from]", "Old LIMS")
    click(page, "Upload and preview")
    click(page, "Import")
    click(page, "Start")
    page.wait_for_selector(".badge:text-is('Awaits reconciliation')")
    with system.sql() as database:
        judged = database.execute(
            "SELECT reported, verdict FROM inspections_result WHERE source_system = 'Old LIMS' ORDER BY id"
        )
        assert judged.fetchall() == [("105.1", "fail"), ("<0.05", "pass")]


def test_qms_import_exits_with_an_error_on_a_refusal(system, tmp_path):
    (tmp_path / "limits.csv").write_text("product;characteristic;upper\nIMP-2;weight;1,234\n")
    command = ["import", "specifications", tmp_path / "limits.csv", "--user", "qa"]
    refused = system.run(*command, check=False)
    assert refused.returncode == 1
    assert "row 2, column upper: “1,234” may be 1.234 or 1234" in refused.stderr
    assert "limits added: 1" in system.run(*command, "--decimal-mark", "comma").stdout
